"""The routes that the editor's page calls. They are not part of the HTTP API, and may change with any release."""

from dataclasses import asdict
from hashlib import sha256
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from engine.errors import WaylineError
from engine.services import Principal
from engine.services.apis import ApiService
from engine.services.conversations import ConversationMessage, ConversationService
from engine.services.flows import FlowService
from engine.templates.rendering import as_template
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import editor, services
from studio.editing.controls import from_text
from studio.editing.draft import Draft
from studio.editing.edits import Edit
from studio.editing.inspection import hints_for
from studio.editing.template_scope import LONG_PREVIEW_LENGTH, TemplateScope
from studio.editing.view import blank_forms, view_of

router = APIRouter(prefix="/editor/{id}", route_class=PooledRoute, include_in_schema=False)

_LISTED_OPERATIONS = 30


class HintsRequest(BaseModel):
    """The node that hints are wanted for, and the run whose values its previews use."""

    trail: str = ""
    key: str
    run: str = ""
    text_to_try: str = ""


class TemplateRequest(BaseModel):
    """A node's field, the run whose values it is shown with, and for a preview the text that is in it now."""

    trail: str = ""
    key: str
    run: str = ""
    field: str = ""
    control: Literal["template", "json", "expression"] = "template"
    text: str = ""


class OperationsRequest(BaseModel):
    """A search in an API's operations, and the ids of those that a node has chosen."""

    api: str
    text: str = Field("", max_length=500)
    chosen: list[str] = Field([], max_length=1000)


@router.get("/catalog")
def get_catalog(
    principal: Annotated[Principal, authorized_for(FlowService.reference_choices)], id: str, known: str = ""
) -> Response:
    """Null while the catalog has the digest that the page knows."""
    catalog = editor().catalog(principal, id)
    changing = {
        "kinds": catalog.palette(),
        "offers": catalog.saved_choices(),
        "defaultModel": catalog.default_model(),
    }
    digest = sha256(to_json(changing)).hexdigest()
    return _json_response(None if digest == known else {**changing, "digest": digest, "forms": blank_forms()})


@router.get("/view")
def get_view(
    principal: Annotated[Principal, authorized_for(FlowService.get)],
    id: str,
    tab: str = "",
    trail: str = "",
    known: int = 0,
) -> Response:
    """Null while the draft is at the version that the page knows."""
    draft = editor().drafts.latest(principal, id)
    return _json_response(None if draft.stored.version == known else _editor_view(principal, draft, tab, trail))


@router.post("/edits")
def apply_edit(principal: Annotated[Principal, authorized_for(FlowService.save)], id: str, edit: Edit) -> Response:
    outcome = editor().apply(principal, id, edit)
    return _json_response(
        {**vars(outcome), "draft": None, "view": _editor_view(principal, outcome.draft, edit.tab, edit.trail)}
    )


@router.post("/hints")
def get_hints(
    principal: Annotated[Principal, authorized_for(FlowService.get)], id: str, request: HintsRequest
) -> Response:
    flow, run = editor().drafts.latest(principal, id).at(request.trail), request.run
    if not (node := flow.document.node(str(flow.resolve_key(request.key)))):
        return _json_response(None)
    last = services().history.folded_journal(principal, run) if run else None
    return _json_response(asdict(hints_for(flow, node, last, editor().catalog(principal, id), request.text_to_try)))


@router.post("/variables")
def get_variables(
    principal: Annotated[Principal, authorized_for(FlowService.get)], id: str, request: TemplateRequest
) -> Response:
    scope = _template_scope(principal, id, request)
    return _json_response(scope.variables(request.field) if scope else [])


@router.post("/preview")
def get_preview(
    principal: Annotated[Principal, authorized_for(FlowService.get)], id: str, request: TemplateRequest
) -> Response:
    """Empty if there is nothing to show."""
    scope = _template_scope(principal, id, request)
    try:
        template = from_text(request.control, request.text)
    except WaylineError:
        return _json_response("")  # the field itself says what is wrong with its JSON
    if request.control == "expression" and template:
        template = as_template(request.text)
    return _json_response(scope.preview(request.field, template, LONG_PREVIEW_LENGTH) if scope else "")


@router.post("/operations")
def search_operations(
    principal: Annotated[Principal, authorized_for(ApiService.search)], id: str, request: OperationsRequest
) -> Response:
    """`form` is the schema of the arguments, if exactly one operation is chosen."""
    found = services().apis.search(principal, id, request.api, request.text, _LISTED_OPERATIONS, request.chosen)
    only = found.chosen.get(request.chosen[0]) if len(request.chosen) == 1 else None
    return _json_response(
        {
            "matches": [
                {"id": one.id, "method": one.method, "path": one.path, "summary": one.summary} for one in found.matches
            ],
            "total": found.total,
            "unknown": [id for id in request.chosen if id not in found.chosen],
            "form": only and {"id": only.id, "schema": only.schema},
        }
    )


@router.post("/chat")
async def send_message(
    principal: Annotated[Principal, authorized_for(ConversationService.send)], id: str, message: ConversationMessage
) -> str:
    return await services().conversations.send(principal, id, message)


def _template_scope(principal: Principal, id: str, request: TemplateRequest) -> TemplateScope | None:
    flow = editor().drafts.latest(principal, id).at(request.trail)
    if not (node := flow.document.node(str(flow.resolve_key(request.key)))):
        return None
    last = services().history.folded_journal(principal, request.run) if request.run else None
    return TemplateScope(flow.level, node, last)


def _editor_view(principal: Principal, draft: Draft, tab: str, trail: str) -> dict[str, Any]:
    history = editor().undo_history(draft, tab)
    view = view_of(draft.at(trail), editor().catalog(principal, draft.stored.id))
    return view | {"canUndo": bool(history.undoable), "canRedo": bool(history.redoable)}


def _json_response(value: object) -> Response:
    """A JSON response that is never cached.

    FastAPI's own encoder takes ten times as long over a large flow.
    """
    return Response(to_json(value), media_type="application/json", headers={"Cache-Control": "no-store"})
