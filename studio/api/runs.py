"""Routes on runs and on what they wait for."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from pydantic import ConfigDict, Field, JsonValue, SkipValidation
from sse_starlette import EventSourceResponse

from engine.periods import parse_period
from engine.runs.decisions import Decision
from engine.runs.results import Interrupt, Result, Status
from engine.services import Principal
from engine.services.history import Filter, HistoryService
from engine.services.inbox import InboxService
from engine.services.runs import RunService
from studio.api.bodies import RequestBody
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.api.streaming import json_list_response, sse_response
from studio.backend import services

router = APIRouter(tags=["runs"], route_class=PooledRoute)

Limit = Annotated[int, Query(ge=1, le=10_000)]
Since = Annotated[str, Query(description="Started then or later: ISO 8601, a Unix time, or an age such as 24h or 7d.")]
Until = Annotated[str, Query(description="Started before then.")]
_SEQ_LIMIT = 2**53


class WaitOption(RequestBody):
    """Whether the response waits for the run."""

    wait: bool = Field(default=False, description="Answer only once the run has ended or paused.")


class StartRequest(WaitOption):
    """A request to run a saved flow."""

    input: SkipValidation[JsonValue] = ""  # the runner checks it, off the event loop
    thread: str | None = None
    rehearse: bool = Field(default=False, description="Agents give their samples; no model is called.")
    draft: bool = Field(default=False, description="Run the draft, even if a version is published.")


class ForkRequest(WaitOption):
    """A request to run again from a step of a past run."""

    step: str = Field(description="A step's path, or a node's id for its first visit.")
    input: JsonValue = Field(default=None, description="Another input for that step. Leave it out to keep its own.")
    draft: bool = Field(default=False, description="Use the flow's draft, not the version that the run pinned.")
    alone: bool = Field(default=False, description="Run that node and nothing else.")


class DecisionRequest(Decision, WaitOption):
    """A decision on an approval or a question."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a body that is built late


@router.post("/flows/{id}/runs")
async def start_run(
    principal: Annotated[Principal, authorized_for(RunService.start)],
    id: str,
    start: StartRequest,
    idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
) -> Result:
    """A repeated Idempotency-Key gives the run that it started before, whatever has become of the flow."""
    version, key = "draft" if start.draft else "published or draft", idempotency_key or None
    run = await services().runs.start(
        principal, id, version, start.input, thread=start.thread, rehearse=start.rehearse, idempotency_key=key
    )
    return await _result_waiting_if_asked(principal, run, start)


async def run_filter(
    flow: Annotated[str, Query(description='A flow\'s id, or "unsaved:" and the name of one that is not saved.')] = "",
    status: Status | None = None,
    text: Annotated[str, Query(description="In the input, the output or the error.")] = "",
    since: Since = "",
    until: Until = "",
    origin: Annotated[str, Query(description='How it began, such as "hand", "schedule" or "evaluation".')] = "",
    node: Annotated[str, Query(description="The node at which it failed.")] = "",
    cause: Annotated[str, Query(description="A `cause` from the overview's failures.")] = "",
    needs_attention: Annotated[bool, Query(description="Failed, and neither rejected nor replaced.")] = False,
    deciders: Annotated[str, Query(description="A `deciders` from what the overview says is waiting.")] = "",
) -> Filter:
    """The query parameters that choose runs."""
    filter = Filter(flow, status or "", text, origin, node=node, cause=cause, deciders=deciders)
    start, end = parse_period(since, until)
    return replace(filter, since=start, until=end, needs_attention=needs_attention)


@router.get("/runs", response_model=list[Result])
async def list_runs(
    principal: Annotated[Principal, authorized_for(HistoryService.results)],
    filter: Annotated[Filter, Depends(run_filter)],
    after: Annotated[str, Query(description="The last run of the page before.")] = "",
    limit: Limit = 100,
) -> Response:
    """Newest first. A large field holds a preview, and is named in `truncated`."""
    return await json_list_response(services().history.results(principal, filter, limit, after))


@router.get("/runs/{id}")
async def get_run(principal: Annotated[Principal, authorized_for(RunService.result)], id: str) -> Result:
    return await services().runs.result(principal, id)


@router.post("/runs/{id}/cancel")
async def cancel_run(principal: Annotated[Principal, authorized_for(RunService.cancel)], id: str) -> Result:
    """Answers once the run has stopped."""
    return await services().runs.wait(principal, await services().runs.cancel(principal, id))


@router.post("/runs/{id}/resume")
async def resume_run(
    principal: Annotated[Principal, authorized_for(RunService.resume)], id: str, options: WaitOption | None = None
) -> Result:
    return await _result_waiting_if_asked(principal, await services().runs.resume(principal, id), options)


@router.post("/runs/{id}/fork")
async def fork_run(
    principal: Annotated[Principal, authorized_for(RunService.fork)], id: str, fork: ForkRequest
) -> Result:
    """A new run, from one of this one's steps."""
    flow, edit = "draft" if fork.draft else None, fork.model_dump(include={"input"}, exclude_unset=True)
    run = await services().runs.fork(principal, id, fork.step, flow=flow, alone=fork.alone, **edit)
    return await _result_waiting_if_asked(principal, run, fork)


@router.get("/runs/{id}/messages/{seq}")
def get_messages(
    principal: Annotated[Principal, authorized_for(HistoryService.messages_sent)], id: str, seq: int
) -> list[dict[str, JsonValue]]:
    """All that the model was sent in the `model_call` event with this seq."""
    return services().history.messages_sent(principal, id, seq)


@router.get("/runs/{id}/events", response_class=EventSourceResponse)
async def run_events(
    principal: Annotated[Principal, authorized_for(RunService.watch)],
    id: str,
    after: Annotated[int, Query(ge=0, le=_SEQ_LIMIT, description="Begin after this seq.")] = 0,
    follow: Annotated[bool, Query(description="Stay open while the run is paused.")] = False,
    last_event_id: Annotated[int, Header(ge=0, le=_SEQ_LIMIT)] = 0,
) -> EventSourceResponse:
    """Past and future events, until the run ends or pauses. A stored event's SSE id is its seq."""
    return sse_response(await services().runs.watch(principal, id, max(after, last_event_id), through_pauses=follow))


@router.get("/interrupts", response_model=list[Interrupt])
async def list_interrupts(
    principal: Annotated[Principal, authorized_for(InboxService.waiting)], limit: Limit = 1000
) -> Response:
    """What waits for a person, oldest first. A large field holds a preview, and is named in `truncated`."""
    return await json_list_response(services().inbox.waiting(principal, limit))


@router.get("/interrupts/{id}")
def get_interrupt(principal: Annotated[Principal, authorized_for(InboxService.get)], id: str) -> Interrupt:
    """One, whole, whether or not it still waits."""
    return services().inbox.get(principal, id).interrupt


@router.post("/interrupts/{id}")
async def decide(
    principal: Annotated[Principal, authorized_for(InboxService.decide)], id: str, decision: DecisionRequest
) -> Result:
    """The first decision wins, and any later one gets 409. A yes that is short of the quorum leaves the run paused."""
    return await _result_waiting_if_asked(principal, await services().inbox.decide(principal, id, decision), decision)


async def _result_waiting_if_asked(principal: Principal, run: str, options: WaitOption | None) -> Result:
    return await (
        services().runs.wait(principal, run) if options and options.wait else services().runs.result(principal, run)
    )
