"""Routes on saved flows."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, JsonValue

from engine import dify
from engine.errors import Problem
from engine.flow.checks import check
from engine.flow.reading import read
from engine.flow.skill_files import find_skill, format_skill_md
from engine.flow.skill_folders import skill_to_zip
from engine.flow.validation import validate
from engine.flow.writing import export
from engine.services import Principal
from engine.services.flows import FlowService, SavedFlow
from engine.services.publishing import MAX_REASON_LENGTH, PublishingService, PublishWarning
from engine.workbench.exports import ExportFormat, export_as
from studio.api.files import RawBody, download_response, openapi_request_body
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services
from studio.editing.clipboard import copy_selection
from studio.editing.levels import level_at_trail

router = APIRouter(prefix="/flows", tags=["flows"], route_class=PooledRoute)

_EXTENSIONS = {"json": "json", "python": "py", "mermaid": "mmd"}

Version = Annotated[int, Field(ge=1, lt=2**31)]


class FlowSummary(BaseModel):
    """A saved flow, without its file."""

    id: str
    name: str
    version: int
    published: int | None
    updated: datetime
    project: str | None

    @classmethod
    def of(cls, row: SavedFlow, project: str | None, **more: Any) -> Self:
        updated = datetime.fromtimestamp(row.updated, UTC)
        return cls(
            id=row.id,
            name=row.name,
            version=row.version,
            published=row.published,
            updated=updated,
            project=project,
            **more,
        )


class FlowDetail(FlowSummary):
    """A saved flow, with its file and the problems that checking it finds."""

    flow: dict[str, JsonValue]
    problems: list[Problem]


class FlowUpdate(BaseModel):
    """A new draft.

    `version` is the one that was changed. What GET gave can be edited and sent back.
    """

    version: int
    flow: dict[str, JsonValue]


class PublishRequest(BaseModel):
    """The version to publish."""

    version: Version | None = Field(description="Null withdraws it.")
    override: bool = Field(default=False, description="For an admin: publish it though it has not passed its gate.")
    reason: str = Field(default="", max_length=MAX_REASON_LENGTH, description="For the audit log, with an override.")


class PublishResult(FlowSummary):
    """A flow after publishing, with any reasons to think twice about the version."""

    warnings: list[PublishWarning]


class VersionSummary(BaseModel):
    """One entry of a flow's history."""

    version: int
    saved: datetime
    published: datetime | None
    published_by: str | None


class NodeSelection(BaseModel):
    """Some of a flow's nodes and notes, by their ids."""

    nodes: list[str]
    within: str = Field(default="", description="The ids of the `flow` nodes that lead to a sub-flow, joined by /.")


@router.get("")
def list_flows(principal: Annotated[Principal, authorized_for(FlowService.all)]) -> list[FlowSummary]:
    """The one changed last comes first."""
    projects = services().projects.of_flows(principal)
    return [FlowSummary.of(row, projects.get(row.id)) for row in services().flows.all(principal)]


@router.post("", status_code=201, openapi_extra=openapi_request_body("application/json", {"type": "object"}))
def import_flow(
    principal: Annotated[Principal, authorized_for(FlowService.create)], file: RawBody, project: str | None = None
) -> FlowDetail:
    """The body is a flow file or a Dify app. One with problems is saved too, and cannot run until they are mended."""
    return _checked_flow_detail(principal, services().flows.create(principal, dify.read_or_convert(file).flow, project))


@router.get("/{id}")
def get_flow(principal: Annotated[Principal, authorized_for(FlowService.get)], id: str) -> FlowDetail:
    return _checked_flow_detail(principal, services().flows.get(principal, id))


@router.put("/{id}")
def replace_flow(
    principal: Annotated[Principal, authorized_for(FlowService.save)], id: str, revision: FlowUpdate
) -> FlowDetail:
    """409 if the flow has changed since `version`."""
    file = json.dumps(revision.flow, ensure_ascii=False, separators=(",", ":"))  # escapes would count toward the limit
    return _checked_flow_detail(principal, services().flows.save(principal, id, read(file), revision.version))


@router.delete("/{id}", status_code=204)
def delete_flow(principal: Annotated[Principal, authorized_for(FlowService.delete)], id: str) -> None:
    """Its runs stay."""
    services().flows.delete(principal, id)


@router.get("/{id}/export")
def export_flow(
    principal: Annotated[Principal, authorized_for(FlowService.get)],
    id: str,
    version: Annotated[int | None, Query(ge=1, lt=2**31)] = None,
    form: Annotated[ExportFormat, Query(alias="as")] = "json",
) -> Response:
    """The canonical file, of the draft or of an earlier version."""
    row = services().flows.get(principal, id)
    document = services().flows.document(principal, id, version) if version else row.document
    # A program called triage.py could hide a module of that name.
    return download_response(
        export_as(document, form), f"run {row.name}" if form == "python" else row.name, _EXTENSIONS[form]
    )


@router.post("/{id}/excerpt")
def excerpt_of_flow(
    principal: Annotated[Principal, authorized_for(FlowService.get)], id: str, selection: NodeSelection
) -> Response:
    """Some of its nodes and notes, as a flow file of their own."""
    whole = services().flows.get(principal, id).raw()
    part = level_at_trail(validate(whole)[0], selection.within).json_within(whole)
    return Response(export(copy_selection(part, selection.nodes)), media_type="application/json")


@router.get("/{id}/versions")
def list_versions(
    principal: Annotated[Principal, authorized_for(FlowService.history)], id: str
) -> list[VersionSummary]:
    """Newest first, beginning with the draft."""
    return [VersionSummary.model_validate(row, from_attributes=True) for row in services().flows.history(principal, id)]


@router.put("/{id}/published")
def publish_flow(
    principal: Annotated[Principal, authorized_for(PublishingService.publish)], id: str, publication: PublishRequest
) -> PublishResult:
    """422 if the version has errors, and 409 if it has not passed its gate. `warnings` do not stop it."""
    warnings = []
    if publication.version is None:
        services().publishing.withdraw(principal, id)
    else:
        warnings = services().publishing.publish(
            principal, id, publication.version, override=publication.override, reason=publication.reason
        )
    return PublishResult.of(
        services().flows.get(principal, id), services().projects.of_flow(principal, id), warnings=warnings
    )


@router.get("/{id}/skills/{name}")
def export_skill(principal: Annotated[Principal, authorized_for(FlowService.get)], id: str, name: str) -> Response:
    """One of the flow's skills, as a SKILL.md. One that has files is a ZIP archive of its folder."""
    skill = find_skill(validate(services().flows.get(principal, id).raw())[0], name)
    body, file, media_type = (
        (skill_to_zip(skill), "skill.zip", "application/zip")
        if skill.files
        else (format_skill_md(skill), "SKILL.md", "text/markdown")
    )
    headers = {"Content-Disposition": f"attachment; filename={file}", "Cache-Control": "no-store"}
    return Response(body, media_type=media_type, headers=headers)


def _checked_flow_detail(principal: Principal, row: SavedFlow) -> FlowDetail:
    raw = row.raw()
    return FlowDetail.of(
        row, services().projects.of_flow(principal, row.id), flow=raw, problems=check(raw, services().tools)[1]
    )
