"""Routes that learn from a flow's past runs: how its approvals were decided, and examples for datasets."""

from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from engine.services import Principal
from engine.services.examples import ApprovalCounts, ExampleService, Selection, Source, period_of
from engine.sheets import MAX_ROWS
from studio.api.bodies import RequestBody
from studio.api.datasets import AddedResponse
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(tags=["datasets"], route_class=PooledRoute)


class ApprovalsResponse(BaseModel):
    """How a flow's approvals were decided in a period."""

    since: float | None
    until: float | None
    approvals: list[ApprovalCounts]


class Destination(RequestBody):
    """The dataset that gets the examples."""

    dataset: str | None = Field(default=None, description="Its id. By default, the flow's own for that source.")


class ExamplesRequest(Destination):
    """Which of a flow's runs to make examples of."""

    source: Source = "decisions"
    since: str | float | None = Field(default=None, description="ISO 8601 or a Unix time. By default, 30 days ago.")
    until: str | float | None = None
    step: str | None = Field(default=None, description="Of decisions: only those of this node.")
    rating: Literal["good", "bad"] | None = None
    status: Literal["completed", "failed", "paused", "cancelled"] | None = None
    limit: int = Field(default=MAX_ROWS, ge=1, le=MAX_ROWS, description="Only so many of the latest.")


@router.get("/flows/{id}/approvals")
def count_approvals(
    principal: Annotated[Principal, authorized_for(ExampleService.approval_counts)],
    id: str,
    since: str | None = None,
    until: str | None = None,
) -> ApprovalsResponse:
    """How often each approval was passed unchanged, edited and rejected. By default, in the last 30 days."""
    period = period_of(since, until)
    return ApprovalsResponse(**period._asdict(), approvals=services().examples.approval_counts(principal, id, period))


@router.post("/flows/{id}/examples")
def collect_examples(
    principal: Annotated[Principal, authorized_for(ExampleService.collect)],
    id: str,
    body: ExamplesRequest | None = None,
) -> AddedResponse:
    """Add decisions, ratings or runs to a dataset. With no body, the edits and rejections of the last 30 days."""
    body = body or ExamplesRequest()
    selection = Selection(
        body.source, period_of(body.since, body.until), body.step, body.rating, body.status, body.limit
    )
    return AddedResponse.after(services().examples.collect(principal, id, selection, body.dataset))


@router.post("/runs/{id}/example")
def add_run(
    principal: Annotated[Principal, authorized_for(ExampleService.add_run)], id: str, body: Destination | None = None
) -> AddedResponse:
    """Add this run to a dataset."""
    return AddedResponse.after(services().examples.add_run(principal, id, body.dataset if body else None))
