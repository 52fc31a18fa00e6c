"""Routes that recover failed runs, and that set a flow's limits."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from engine.errors import WaylineError, did_you_mean
from engine.services import Principal
from engine.services.flow_limits import FlowLimits, LimitService, LimitSettings
from engine.services.history import Filter
from engine.services.recovery import RecoveryReport, RecoveryService
from studio.api.bodies import RequestBody
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.api.runs import run_filter
from studio.backend import services

router = APIRouter(tags=["operations"], route_class=PooledRoute)

Recovering = Annotated[Principal, authorized_for(RecoveryService.recover)]
_FILTERS = run_filter.__annotations__.keys() - {"return"}


class RunSelection(RequestBody):
    """Which failed runs to take up."""

    runs: list[Annotated[str, Field(pattern=r"^[!-~]{1,100}$")]] | None = Field(default=None, description="Their ids.")
    all: bool = Field(default=False, description="In place of `runs`: all that need attention and match the query.")

    def chosen(self, request: Request, filter: Filter) -> list[str] | Filter:
        """A misspelt filter is refused, since it would choose every failed run."""
        if self.all == (self.runs is not None):
            raise WaylineError('Give either "runs", a list of ids, or "all": true for the runs that match the query.')
        if unknown := next((name for name in request.query_params if name not in _FILTERS), None):
            raise WaylineError(f'There is no filter "{unknown}".{did_you_mean(unknown, _FILTERS)}')
        if self.runs is not None and request.query_params:
            raise WaylineError('A filter goes with "all": true. With "runs", leave the query out.')
        return filter if self.runs is None else self.runs


class ReplaceRequest(RunSelection):
    """Which failed runs to run again on the published version."""

    repeat_effects: bool = Field(default=False, description="Also those in which a step that has acted may act again.")


@router.post("/runs/resume")
async def resume_runs(
    principal: Recovering, request: Request, filter: Annotated[Filter, Depends(run_filter)], body: RunSelection
) -> RecoveryReport:
    """Resume failed runs, each on the version that it began with. Answers once they are queued."""
    return await services().recovery.recover(principal, body.chosen(request, filter), "resume")


@router.post("/runs/replace")
async def replace_runs(
    principal: Recovering, request: Request, filter: Annotated[Filter, Depends(run_filter)], body: ReplaceRequest
) -> RecoveryReport:
    """Run failed runs again from their failed steps, on the published version. Answers once they are queued."""
    chosen = body.chosen(request, filter)
    return await services().recovery.recover(principal, chosen, "replace", repeat_effects=body.repeat_effects)


@router.get("/budgets")
def list_budgets(principal: Annotated[Principal, authorized_for(LimitService.budgets)]) -> list[FlowLimits]:
    """The flows that have a monthly budget, with what they have spent."""
    return services().limits.budgets(principal)


@router.get("/flows/{id}/limits")
def get_limits(principal: Annotated[Principal, authorized_for(LimitService.of_flow)], id: str) -> FlowLimits:
    return services().limits.of_flow(principal, id)


@router.put("/flows/{id}/limits")
def set_limits(
    principal: Annotated[Principal, authorized_for(LimitService.set)], id: str, settings: LimitSettings
) -> FlowLimits:
    """A limit that is left out stays as it is. Null removes one."""
    return services().limits.set(principal, id, settings.model_dump(exclude_unset=True))
