"""Counts of runs, failures and waiting requests. Nothing is rolled up: each query scans an index that covers it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, func, literal_column, select, union_all
from sqlmodel import col

from engine.previews import parse_partial_json
from engine.store.db.database import Database
from engine.store.db.tables import INDEXED_LENGTH, FlowRow, interrupts, runs
from engine.store.runs.filters import (
    ANYONE,
    IS_EVALUATION,
    IS_FAILED,
    NEEDS_ATTENTION,
    UNSAVED,
    Filter,
    period_conditions,
    run_conditions,
)
from engine.store.runs.jobs import count_workers
from engine.store.scopes import Scope

_ERROR_LENGTH = 2000
_FLOW = (runs.c.flow_id, runs.c.unsaved_name)
_IS_RUNNING: ColumnElement[bool] = runs.c.status == literal_column("'running'")


class Total(NamedTuple):
    """The runs of one flow that have one status. `flow` is as in a `Filter`, here and below."""

    flow: str
    status: str
    is_evaluation: bool
    runs: int
    tokens: int
    cost: float


class FailureGroup(NamedTuple):
    """The runs of one flow that failed at one node for one cause, and when the first and the last of them started."""

    flow: str
    node: str | None
    cause: str
    runs: int
    first: float
    last: float


class Example(NamedTuple):
    """A failed run, and the beginning of its error."""

    run: str
    type: str
    message: str


class WaitingGroup(NamedTuple):
    """The open requests that the same people may decide, and when the oldest was made."""

    deciders: str
    requests: int
    oldest: float


class TotalStore:
    """Opens readers of totals."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def read(self, scope: Scope) -> Iterator["TotalReader"]:
        """A reader whose answers are all of one moment."""
        with self._database.transaction("read") as connection:
            yield TotalReader(connection, scope)


class TotalReader:
    """The counts of a scope, within one transaction."""

    def __init__(self, connection: Connection, scope: Scope) -> None:
        self._connection, self._scope = connection, scope

    def first_start(self) -> float | None:
        """When the database's oldest run started."""
        return self._connection.scalar(select(func.min(runs.c.created)))

    def totals(self, since: float | None = None, until: float | None = None) -> list[Total]:
        keys = (*_FLOW, runs.c.status, IS_EVALUATION.label("is_evaluation"))
        sums = func.count().label("runs"), func.sum(runs.c.tokens).label("tokens"), func.sum(runs.c.cost).label("cost")
        query = select(*keys, *sums).where(*period_conditions(since, until)).group_by(*keys)
        # Running runs are not in the index, which would otherwise change with each of their model calls.
        groups = union_all(query.where(~_IS_RUNNING), query.where(_IS_RUNNING)).subquery()
        rows = self._connection.execute(select(groups).where(*self._scope.conditions(groups.c.flow_id)))
        return [Total(_flow_of(row), *row[2:]) for row in rows]

    def failures(self, since: float | None, until: float | None) -> list[FailureGroup]:
        """The failures that no run has replaced, rejections included."""
        keys = (*_FLOW, runs.c.failed_node, runs.c.cause)
        chosen = [*run_conditions(Filter(scope=self._scope, since=since, until=until)), runs.c.replaced_by.is_(None)]
        query = select(*keys, func.count(), func.min(runs.c.created), func.max(runs.c.created)).group_by(*keys)
        return [
            FailureGroup(_flow_of(row), *row[2:]) for row in self._connection.execute(query.where(IS_FAILED, *chosen))
        ]

    def examples(self, groups: Collection[FailureGroup]) -> dict[FailureGroup, Example]:
        """The latest run of each group that needs attention."""
        columns = (*_FLOW, runs.c.failed_node, runs.c.cause, runs.c.created, runs.c.id)
        query = select(*columns, func.substr(runs.c.error, 1, _ERROR_LENGTH).label("error"))
        query = query.where(
            IS_FAILED, NEEDS_ATTENTION, ~IS_EVALUATION, runs.c.created.in_({one.last for one in groups})
        )
        rows = {(_flow_of(row), *row[2:5]): row for row in self._connection.execute(query)}
        examples = {}
        for group in groups:
            row = rows[group.flow, group.node, group.cause, group.last]
            error = parse_partial_json(row.error)
            examples[group] = Example(row.id, error.get("type", ""), error.get("message", ""))
        return examples

    def waiting(self, scope: Scope) -> list[WaitingGroup]:
        """What is in the inbox of this scope, with the group that has waited longest first."""
        oldest = func.min(interrupts.c.created)
        query = select(interrupts.c.deciders, func.count(), oldest).group_by(interrupts.c.deciders).order_by(oldest)
        query = query.where(interrupts.c.status == "open", ~interrupts.c.for_visitor)
        if conditions := scope.conditions(runs.c.flow_id):
            query = query.select_from(interrupts.join(runs)).where(*conditions)
        return [WaitingGroup(deciders or ANYONE, *rest) for deciders, *rest in self._connection.execute(query)]

    def saved_flows(self) -> dict[str, str]:
        """Each saved flow's name, by its id."""
        query = select(col(FlowRow.id), func.substr(FlowRow.name, 1, INDEXED_LENGTH))
        return dict(self._connection.execute(query.where(*self._scope.conditions(FlowRow.id))).all())

    def name_in_runs(self, flow: str) -> str:
        """The name of an unsaved or deleted flow, as its latest run has it."""
        if flow.startswith(UNSAVED):
            return flow.removeprefix(UNSAVED)
        query = select(func.substr(runs.c.flow_name, 1, INDEXED_LENGTH)).where(runs.c.flow_id == flow)
        return self._connection.execute(query.order_by(runs.c.created.desc()).limit(1)).scalar_one()

    def queued(self) -> int:
        """How many runs have work to do, and no process that does it."""
        query = select(func.count()).where(_IS_RUNNING, runs.c.owner.is_(None))
        return self._connection.execute(query.where(*self._scope.conditions(runs.c.flow_id))).scalar_one()

    def workers(self) -> int | None:
        """How many workers are alive, or None on SQLite, which has none."""
        return count_workers(self._connection) if self._connection.dialect.name == "postgresql" else None


def _flow_of(row: Row[tuple[object, ...]]) -> str:
    return row.flow_id or f"{UNSAVED}{row.unsaved_name or ''}"
