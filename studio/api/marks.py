"""The routes by which the editor's page keeps breakpoints and pins. They are not part of the HTTP API."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel

from engine.errors import WaylineError
from engine.services import Principal
from engine.services.debugging import DebuggingService, MarkType
from engine.values import parse_json, to_json
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import editor, services

router = APIRouter(prefix="/editor/{id}", route_class=PooledRoute, include_in_schema=False)


class MarkChange(BaseModel):
    """A change to one node's marks, or with "clear" to all."""

    action: Literal["add", "edit", "remove", "clear"]
    type: MarkType = "breakpoint"
    key: str = ""
    run: str = ""  # for a new pin, these two name the step
    path: str = ""
    output: str = "null"  # for an edit, as JSON


@router.get("/marks")
def list_marks(
    principal: Annotated[Principal, authorized_for(DebuggingService.marks)], id: str
) -> list[dict[str, Any]]:
    return editor().marks(principal, id).view()


@router.get("/pin")
def get_pin(
    principal: Annotated[Principal, authorized_for(DebuggingService.get_pin)], id: str, key: str = ""
) -> dict[str, Any] | None:
    """The output is JSON text, so that its numbers stay as they are."""
    pin = editor().marks(principal, id).pin(key)
    return pin and {"output": to_json(pin.output), "ports": pin.ports, "run": pin.run}


@router.post("/marks")
def change_marks(
    principal: Annotated[Principal, authorized_for(DebuggingService.add_pin)], id: str, change: MarkChange
) -> list[dict[str, Any]]:
    marks, service = editor().marks(principal, id), services().debugging
    match change.action:
        case "add" if change.type == "pin":
            marks.add_pin(change.key, change.run, change.path)
        case "add":
            marks.add_breakpoint(change.key)
        case "edit":
            service.edit_pin(principal, id, change.key, _parse(change.output))
        case "remove":
            service.remove(principal, id, [change.key], change.type)
        case "clear":
            service.remove(principal, id)
    return marks.view()


def _parse(output: str) -> Any:
    try:
        return parse_json(output)
    except ValueError as error:
        raise WaylineError(f"The output {error}.") from None
