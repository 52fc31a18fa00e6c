"""A plain HTTP call to a published flow."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from pydantic import JsonValue, SkipValidation

from engine.services import Principal
from engine.services.runs import RunService
from studio.api.bodies import RequestBody
from studio.api.integrations.receipts import UNFINISHED_RESPONSE, Receipt
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(tags=["integrations"], route_class=PooledRoute)


class CallRequest(RequestBody):
    """A request to run the published version."""

    input: SkipValidation[JsonValue] = ""  # the runner checks it, off the event loop
    thread: str | None = None


@router.post("/flows/{id}/published/runs", responses={202: UNFINISHED_RESPONSE})
async def call_published(
    principal: Annotated[Principal, authorized_for(RunService.start)],
    id: str,
    call: CallRequest,
    response: Response,
    wait: Annotated[float, Query(ge=0, le=600, description="Seconds to wait for the run to end or pause.")] = 600,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Receipt:
    """409 while no version is published. A repeated Idempotency-Key starts nothing, and tells how its run stands."""
    runs, key = services().runs, idempotency_key or None
    run = await runs.start(principal, id, "published", call.input, thread=call.thread, idempotency_key=key)
    receipt = Receipt.of(await runs.wait(principal, run, wait))
    response.status_code = receipt.http_status
    return receipt
