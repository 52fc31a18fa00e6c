"""Routes on saved flows."""

import json
import re
from datetime import UTC, datetime
from typing import Annotated, Any, Self
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, JsonValue

from engine.errors import Problem
from engine.flow.checks import check
from engine.flow.reading import read
from engine.flow.skill_files import skill_named, write_skill
from engine.flow.validation import validate
from engine.store.tables import FlowRow
from studio.api.rules import EDITOR
from studio.services import runner

router = APIRouter(prefix="/flows", tags=["flows"], dependencies=[EDITOR])

_TAKES_A_FILE = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}


class FlowEntry(BaseModel):
    id: str
    name: str
    version: int
    updated: datetime

    @classmethod
    def of(cls, row: FlowRow, **more: Any) -> Self:
        updated = datetime.fromtimestamp(row.updated, UTC)
        return cls(id=row.id, name=row.name, version=row.version, updated=updated, **more)


class SavedFlow(FlowEntry):
    flow: dict[str, JsonValue]
    problems: list[Problem]


class Revision(BaseModel):
    """`version` is the one that was changed. What GET gave can be edited and sent back."""

    version: int
    flow: dict[str, JsonValue]


async def _file(request: Request) -> bytes:
    return await request.body()


@router.get("")
def list_flows() -> list[FlowEntry]:
    """The one changed last comes first."""
    return [FlowEntry.of(row) for row in runner().store.flows.all()]


@router.post("", status_code=201, openapi_extra=_TAKES_A_FILE)
def import_flow(file: Annotated[bytes, Depends(_file)]) -> SavedFlow:
    """The body is a flow file. One with problems is saved too, and cannot run until they are mended."""
    return _saved(runner().store.flows.create(read(file)))


@router.get("/{id}")
def get_flow(id: str) -> SavedFlow:
    return _saved(runner().store.flows.get(id))


@router.put("/{id}")
def replace_flow(id: str, revision: Revision) -> SavedFlow:
    """409 if the flow has changed since `version`."""
    return _saved(runner().store.flows.save(id, read(json.dumps(revision.flow)), revision.version))


@router.delete("/{id}", status_code=204)
def delete_flow(id: str) -> None:
    """Its runs stay."""
    runner().store.flows.delete(id)


@router.get("/{id}/export")
def export_flow(id: str) -> Response:
    """The canonical file."""
    row = runner().store.flows.get(id)
    stem = "-".join(re.findall(r"\w+", row.name.lower()))[:80] or "flow"
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(stem)}.json", "Cache-Control": "no-store"}
    return Response(row.document, media_type="application/json", headers=headers)


@router.get("/{id}/skills/{name}")
def export_skill(id: str, name: str) -> Response:
    """One of the flow's skills, as a SKILL.md."""
    document, _ = validate(runner().store.flows.raw(id))
    headers = {"Content-Disposition": "attachment; filename=SKILL.md", "Cache-Control": "no-store"}
    return Response(write_skill(skill_named(document, name)), media_type="text/markdown", headers=headers)


def _saved(row: FlowRow) -> SavedFlow:
    raw = json.loads(row.document)
    return SavedFlow.of(row, flow=raw, problems=check(raw, runner().tools)[1])
