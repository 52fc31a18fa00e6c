"""A saved flow's monthly budget, and its limit on runs at once."""

import time
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, computed_field

from engine import limits
from engine.errors import WaylineError
from engine.services.permissions import ANY_PROJECT, FLOW, Permission, Principal, requires
from engine.store import Store
from engine.store.flows.limits import WARNING_SHARE, has_reached, month_of
from engine.values import format_exact_cost

__all__ = ["WARNING_SHARE", "FlowLimits", "LimitService", "LimitSettings"]

_REMEDIES = {
    "monthly_budget": f"A monthly budget is an amount of US dollars, from 0 to {limits.MONTHLY_BUDGET:,}, like 12.50.",
    "runs_at_once": f"The limit on runs at once is a whole number from 1 to {limits.RUNS_AT_ONCE:,}.",
}


class LimitSettings(BaseModel):
    """A flow's limits. Null is no limit."""

    model_config = ConfigDict(extra="forbid")

    monthly_budget: float | None = Field(
        default=None,
        ge=0,
        le=limits.MONTHLY_BUDGET,
        allow_inf_nan=False,
        strict=True,
        description="In US dollars, for each calendar month in UTC.",
    )
    runs_at_once: int | None = Field(default=None, ge=1, le=limits.RUNS_AT_ONCE, strict=True)


class FlowLimits(BaseModel):
    """A flow's limits, and how it stands against them."""

    flow_id: str
    flow: str
    monthly_budget: float | None
    month: str  # like 2026-01
    spent: float
    runs_at_once: int | None
    running: int
    queued: int

    @computed_field
    @property
    def is_used_up(self) -> bool:
        return self.monthly_budget is not None and has_reached(self.spent, self.monthly_budget)

    def describe_spending(self) -> str:
        budget = "" if self.monthly_budget is None else f" of {format_exact_cost(self.monthly_budget)}"
        return f"{format_exact_cost(self.spent)}{budget} spent this month"

    def describe_runs(self) -> str:
        limit = "" if self.runs_at_once is None else f" of {self.runs_at_once:,}"
        return f"{self.running:,}{limit} running, {self.queued:,} waiting"


class LimitService:
    """Reads and sets flows' limits."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @requires(Permission.READ, on=FLOW)
    def of_flow(self, principal: Principal, flow_id: str) -> FlowLimits:
        name, row = self._store.flows.get(flow_id).name, self._store.limits.get(flow_id)
        budget, at_once = (row.monthly_budget, row.runs_at_once) if row else (None, None)
        spent = row.spent if row and budget is not None else self._store.limits.spent_by_runs(flow_id)
        return self._standing(flow_id, name, budget, spent, at_once)

    @requires(Permission.READ, on=ANY_PROJECT)
    def budgets(self, principal: Principal) -> list[FlowLimits]:
        """The flows that have a monthly budget, by name."""
        return [
            self._standing(row.flow_id, row.name, row.monthly_budget, row.spent, row.runs_at_once)
            for row in self._store.limits.all(principal.scope(Permission.READ))
            if row.monthly_budget is not None
        ]

    @requires(Permission.PUBLISH, on=FLOW)
    def set(self, principal: Principal, flow_id: str, changes: dict[str, Any]) -> FlowLimits:
        """Change the limits that are named. None removes one. Numbers may be given as text."""
        try:
            settings = LimitSettings.model_validate(changes, strict=False)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise WaylineError(_REMEDIES.get(name, f"The limits are {' and '.join(_REMEDIES)}.")) from None
        self._store.limits.set(flow_id, settings.model_dump(exclude_unset=True), actor=principal.account)
        return self.of_flow(principal, flow_id)

    def _standing(self, flow_id: str, name: str, budget: float | None, spent: float, at_once: int | None) -> FlowLimits:
        running, queued = self._store.run_queue.counts(flow_id)
        return FlowLimits(
            flow_id=flow_id,
            flow=name,
            monthly_budget=budget,
            month=month_of(time.time()),
            spent=round(spent, 8),
            runs_at_once=at_once,
            running=running,
            queued=queued,
        )
