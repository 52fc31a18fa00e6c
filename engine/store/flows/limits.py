"""Stores a saved flow's limits, and what it has spent of its monthly budget."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, delete, func, select, text, update
from sqlmodel import col

from engine.errors import OverBudget
from engine.runtime.journal.events import Event
from engine.store.audit import record
from engine.store.db.database import Database
from engine.store.db.limit_tables import FlowLimitRow, flow_limits, spending
from engine.store.db.tables import IS_EVALUATION, FlowRow, runs
from engine.store.enqueuing import enqueue_alert
from engine.store.flows.versions import get_flow
from engine.store.scopes import Scope
from engine.values import format_exact_cost

OVER_BUDGET = "monthly_budget"  # the type of the error with which a run in progress stops
WARNING_SHARE = 0.8

_IN_MONTH = (spending.c.flow_id == flow_limits.c.flow_id) & (spending.c.month == bindparam("month"))
_LIMITS = select(flow_limits, col(FlowRow.name), func.coalesce(spending.c.cost, 0).label("spent")).select_from(
    flow_limits.join(FlowRow).outerjoin(spending, _IN_MONTH)
)
_ADD = text(
    "INSERT INTO flow_spending (flow_id, month, cost, pruned) VALUES (:flow, :month, :cost, :pruned) "
    "ON CONFLICT (flow_id, month) DO UPDATE "
    "SET cost = flow_spending.cost + excluded.cost, pruned = flow_spending.pruned + excluded.pruned"
)


class LimitStore:
    """The tables of limits and spending."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, flow_id: str) -> Row[Any] | None:
        """The flow's `monthly_budget`, `runs_at_once`, `name` and `spent`, if it has a limit."""
        with self._database.transaction("read") as connection:
            return limits_of(connection, [flow_id]).get(flow_id)

    def all(self, scope: Scope) -> Sequence[Row[Any]]:
        """The same for each flow that has a limit, by name."""
        query = _LIMITS.where(*scope.conditions(flow_limits.c.flow_id)).order_by(FlowRow.name)
        with self._database.transaction("read") as connection:
            return connection.execute(query, {"month": month_of(time.time())}).all()

    def spent_by_runs(self, flow_id: str) -> float:
        """What the flow has spent this month, if it has no budget to keep count."""
        with self._database.transaction("read") as connection:
            return _spent_by_runs(connection, flow_id)

    def check_budget(self, flow_id: str | None) -> None:
        """Raise OverBudget if the flow's budget is used up."""
        if flow_id and (refusal := budget_refusal(self.get(flow_id))):
            raise refusal

    def set(self, flow_id: str, changes: dict[str, Any], *, actor: str | None) -> None:
        """Change `monthly_budget`, `runs_at_once` or both. None removes a limit."""
        with self._database.write() as session:
            flow, old = get_flow(session, flow_id), session.get(FlowLimitRow, flow_id) or FlowLimitRow(flow_id=flow_id)
            new, connection = FlowLimitRow(**old.model_dump() | changes), session.connection()
            if new.monthly_budget != old.monthly_budget:
                before, after = (
                    "none" if one is None else format_exact_cost(one)
                    for one in (old.monthly_budget, new.monthly_budget)
                )
                record(session, actor, "set the monthly budget of", flow.name, f"{after}, from {before}")
                if old.monthly_budget is None:
                    _begin_counting(connection, flow_id)
            if new.runs_at_once != old.runs_at_once:
                detail = f"{new.runs_at_once or 'no limit'}, from {old.runs_at_once or 'no limit'}"
                record(session, actor, "set the runs at once of", flow.name, detail)
            if new.monthly_budget is None and new.runs_at_once is None:
                connection.execute(delete(flow_limits).where(flow_limits.c.flow_id == flow_id))
            else:
                session.merge(new)


def month_of(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m}"


def limits_of(connection: Connection, flow_ids: Collection[str]) -> dict[str, Row[Any]]:
    query = _LIMITS.where(flow_limits.c.flow_id.in_(flow_ids))
    return {row.flow_id: row for row in connection.execute(query, {"month": month_of(time.time())})}


def has_reached(spent: float, amount: float) -> bool:
    return round(spent - amount, 9) >= 0  # a sum of floats may fall just short


def budget_refusal(limits: Row[Any] | None) -> OverBudget | None:
    """The error for a flow whose budget is used up, or None."""
    if limits is None or limits.monthly_budget is None or not has_reached(limits.spent, limits.monthly_budget):
        return None
    spent, budget = map(format_exact_cost, (limits.spent, limits.monthly_budget))
    return OverBudget(
        f'"{limits.name}" has used up its monthly budget: {spent} of {budget}. '
        "Raise the budget, or wait for the next month."
    )


def add_spending(connection: Connection, calls: Sequence[tuple[str, Event]]) -> None:
    """Count each `model_call` against its flow's budget, in the commit that stores it.

    The call that passes the warning's share or the budget sets off an alert, so each is told of once.
    """
    for flow_id, call in sorted(calls, key=lambda pair: pair[0]):  # in order, so that writers cannot deadlock
        connection.execute(_ADD, {"flow": flow_id, "month": month_of(time.time()), "cost": call["cost"], "pruned": 0})
        limits = limits_of(connection, [flow_id]).get(flow_id)
        if limits and limits.monthly_budget and (alert := _alert_after(call["cost"], limits)):
            enqueue_alert(connection, flow_id, call, alert)


def keep_spending_of(connection: Connection, ids: Collection[str]) -> None:
    """Remember what these runs of this month have cost, in the commit that prunes them."""
    costs: dict[str, float] = defaultdict(float)
    for run in connection.execute(_paid_runs(runs.c.flow_id, runs.c.cost).where(runs.c.id.in_(ids))):
        costs[run.flow_id] += run.cost
    for flow_id in sorted(costs):
        connection.execute(_ADD, {"flow": flow_id, "month": month_of(time.time()), "cost": 0, "pruned": costs[flow_id]})


def _alert_after(cost: float, limits: Row[Any]) -> dict[str, Any] | None:
    for level, share in (("reached", 1), ("warning", WARNING_SHARE)):
        mark = limits.monthly_budget * share
        if has_reached(limits.spent, mark) and not has_reached(limits.spent - cost, mark):
            spent, budget = map(format_exact_cost, (limits.spent, limits.monthly_budget))
            figures = f"{spent} of its monthly budget of {budget}"
            outcome = "Its runs are refused until the budget is raised." if share == 1 else "At the budget, runs stop."
            amounts = {"spent": round(limits.spent, 8), "monthly_budget": limits.monthly_budget}
            return {"level": level, **amounts, "message": f"has spent {figures}. {outcome}"}
    return None


def _paid_runs(*columns: ColumnElement[Any]) -> Select[Any]:
    """A query of this month's runs of saved flows that cost something. A fork's cost is only that of its own calls."""
    first_day = datetime.strptime(month_of(time.time()), "%Y-%m").replace(tzinfo=UTC).timestamp()
    is_paid = runs.c.cost > 0
    return select(*columns).where(runs.c.created >= first_day, is_paid, runs.c.flow_id.is_not(None), ~IS_EVALUATION)


def _this_month(flow_id: str) -> ColumnElement[bool]:
    return (spending.c.flow_id == flow_id) & (spending.c.month == month_of(time.time()))


def _spent_by_runs(connection: Connection, flow_id: str) -> float:
    kept = connection.scalar(_paid_runs(func.sum(runs.c.cost)).where(runs.c.flow_id == flow_id)) or 0
    counted, pruned = connection.execute(
        select(spending.c.cost, spending.c.pruned).where(_this_month(flow_id))
    ).first() or (0, 0)
    return max(counted, kept + pruned)


def _begin_counting(connection: Connection, flow_id: str) -> None:
    """A new budget counts the whole month, so it begins with what the month's runs have cost."""
    connection.execute(_ADD, {"flow": flow_id, "month": month_of(time.time()), "cost": 0, "pruned": 0})
    connection.execute(update(spending).where(_this_month(flow_id)).values(cost=_spent_by_runs(connection, flow_id)))
