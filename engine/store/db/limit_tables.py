"""The tables of flows' limits and spending. A change here needs a revision in migrations/versions."""

from typing import Any

from sqlalchemy import Table
from sqlmodel import Field

from engine.store.db.tables import Row


class FlowLimitRow(Row, table=True):
    """A saved flow's limits. A flow with neither has no row."""

    __tablename__: Any = "flow_limits"

    flow_id: str = Field(primary_key=True, foreign_key="flows.id", ondelete="CASCADE")
    monthly_budget: float | None = None  # in US dollars
    runs_at_once: int | None = None


class SpendingRow(Row, table=True):
    """What a flow has spent on models in one month, in US dollars."""

    __tablename__: Any = "flow_spending"

    flow_id: str = Field(primary_key=True)  # no foreign key: a run outlives its flow
    month: str = Field(primary_key=True)  # in UTC, like 2026-01
    cost: float  # kept up only while the flow has a budget
    pruned: float  # the cost of the month's runs that retention has removed


flow_limits: Table = Row.metadata.tables["flow_limits"]
spending: Table = Row.metadata.tables["flow_spending"]
