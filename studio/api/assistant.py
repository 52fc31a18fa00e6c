"""The routes of the editor's assistant. Like the editor's other routes, they are not part of the HTTP API."""

from asyncio import to_thread
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json
from sse_starlette import EventSourceResponse

from engine.errors import WaylineError, no_such
from engine.services import Principal
from engine.services.authoring import AuthoringService
from engine.services.permissions import Permission
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.authoring.assistant import ChangeProposer, FailureExplainer
from studio.backend import services

router = APIRouter(prefix="/editor/{id}/assistant", route_class=PooledRoute, include_in_schema=False)

Caller = Annotated[Principal, authorized_for(AuthoringService.assist)]


class Task(BaseModel):
    """A change to propose, or else a run to explain."""

    request: str = Field("", max_length=10_000)
    run: str = Field("", pattern=r"^[0-9a-zA-Z]{0,64}$")


@router.get("")
def get_assistant(principal: Caller, id: str) -> dict[str, Any]:
    """The model that it would use, if there is one, and whether the caller could connect one."""
    model = services().authoring.default_model(principal, id)
    return {"model": model, "mayConnect": principal.may(Permission.MANAGE_CONNECTIONS)}


@router.post("")
async def ask_assistant(principal: Caller, id: str, task: Task) -> Response:
    """Streams what the assistant does, and then the outcome. It stops when the caller leaves."""
    updates = await to_thread(_begin, principal, id, task)

    async def messages() -> AsyncIterator[bytes]:
        async with aclosing(updates):
            try:
                async for update in updates:
                    yield b"data: %b\n\n" % to_json(update)
            except WaylineError as error:
                yield b"data: %b\n\n" % to_json({"error": str(error)})

    return EventSourceResponse(messages(), sep="\n")


def _begin(principal: Principal, id: str, task: Task) -> AsyncGenerator[dict[str, Any]]:
    draft = services().flows.get(principal, id)
    if bool(task.run) == bool(task.request.strip()):
        raise WaylineError("Describe a change, or name a run to explain.")
    if task.run and not services().history.is_run_of(principal, task.run, id):
        raise no_such("run", task.run)
    if not services().authoring.default_model(principal, id):
        raise WaylineError("The assistant needs a model. An admin can connect one in Settings.")
    if task.run:
        return FailureExplainer(services(), principal, draft).explain(task.run)
    return ChangeProposer(services(), principal, draft).propose(task.request)
