"""The WebSocket on which the editor's page says where it is, and hears where the others are.

It is not an event stream, since a browser has only six HTTP connections to a host for all of its tabs.
"""

import asyncio
from collections.abc import Coroutine
from contextlib import aclosing, suppress
from typing import Annotated

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import BaseModel, Field, ValidationError

from engine.errors import NotFound, StoreError, WaylineError
from engine.services import Principal
from engine.services.presence import Participant
from studio import access
from studio.api.revocation import CHECK_SECONDS
from studio.api.rules import request_token
from studio.backend import services

router = APIRouter()

_MAX_KEYS = 100
_READ_SECONDS = 0.05  # between two messages of one page, which is faster than a page sends them


class Place(BaseModel):
    """Where a page is in a flow."""

    trail: str = Field("", max_length=2000)  # to its sub-flow, as keys
    within: str = Field("", max_length=2000)  # the same as ids, for a link
    keys: list[Annotated[str, Field(max_length=200)]] = Field([], max_length=_MAX_KEYS)  # what it has selected


@router.websocket("/editor/{id}/presence")
async def share_presence(socket: WebSocket, id: str, page: str = "") -> None:
    """The page is present for as long as this is open. The code 1008 tells it that trying again will not help."""
    await socket.accept()  # a browser does not tell a page why a handshake was refused
    code = status.WS_1008_POLICY_VIOLATION
    try:
        with await services().presence.join(await _reader(socket, id), id, page) as participant:
            await _until_first_ends(
                _receive_places(socket, participant), _send_others(socket, participant, id), _watch_access(socket, id)
            )
    except StoreError:
        code = status.WS_1013_TRY_AGAIN_LATER
    except (WaylineError, ValidationError, WebSocketDisconnect):
        pass
    with suppress(RuntimeError, WebSocketDisconnect):  # the page may have closed it
        await socket.close(code)


async def _until_first_ends(*jobs: Coroutine[None, None, None]) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        await next(iter(asyncio.as_completed(tasks)))
    finally:
        for task in tasks:
            task.cancel()


async def _reader(socket: WebSocket, id: str) -> Principal:
    """The caller. Raises unless they may read the flow now."""
    principal = await access.authenticate(request_token(socket))
    if not await asyncio.to_thread(services().flows.draft_version, principal, id):
        raise NotFound("The flow is gone.")
    return principal


async def _receive_places(socket: WebSocket, participant: Participant) -> None:
    while (message := await socket.receive())["type"] == "websocket.receive":
        participant.show(Place.model_validate_json(message.get("text") or "").model_dump())
        await asyncio.sleep(_READ_SECONDS)


async def _send_others(socket: WebSocket, participant: Participant, id: str) -> None:
    async with aclosing(participant.others()) as updates:
        async for others in updates:
            principal = await _reader(socket, id)  # a session may expire, with no change to the database
            await socket.send_json([other | {"isSelf": other["name"] == principal.account} for other in others])


async def _watch_access(socket: WebSocket, id: str) -> None:
    async with aclosing(services().changes.subscribe()) as changes:
        async for _ in changes:
            await _reader(socket, id)
            await asyncio.sleep(CHECK_SECONDS)
