"""Counts of runs, failures and waiting requests. Nothing is rolled up: each query scans an index that covers it."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Subquery,
    bindparam,
    func,
    literal_column,
    select,
    union_all,
)
from sqlmodel import col

from engine.previews import parse_partial_json
from engine.store.db.database import Database
from engine.store.db.tables import INDEXED_LENGTH, IS_EVALUATION, IS_FOR_INBOX, FlowRow, interrupts, runs
from engine.store.runs.filters import (
    ANYONE,
    CAUSE,
    IS_FAILED,
    NEEDS_ATTENTION,
    UNSAVED,
)
from engine.store.runs.jobs import count_workers
from engine.store.scopes import Scope

_ERROR_LENGTH = 2000
_FLOW = (runs.c.flow_id, runs.c.unsaved_name)
_IS_RUNNING: ColumnElement[bool] = runs.c.status == literal_column("'running'")
_IN_PERIOD = (runs.c.created >= bindparam("since")) & (runs.c.created < bindparam("until"))


def _grouped(keys: Sequence[Any], *figures: Any) -> Select[*tuple[Any, ...]]:
    return select(*_FLOW, *keys, func.count(), *figures).where(_IN_PERIOD).group_by(*_FLOW, *keys)


_SUMS = _grouped([runs.c.status, IS_EVALUATION.label("is_evaluation")], func.sum(runs.c.tokens), func.sum(runs.c.cost))
# Running runs are not in the index, and so are counted from their rows.
_TOTALS = union_all(_SUMS.where(~_IS_RUNNING), _SUMS.where(_IS_RUNNING)).subquery()
_FAILURES = (
    _grouped([runs.c.failed_node, CAUSE.label("cause_code")], func.min(runs.c.created), func.max(runs.c.created))
    .where(IS_FAILED, ~IS_EVALUATION, runs.c.replaced_by.is_(None))
    .subquery()
)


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
        self._totals = self._in_scope(_TOTALS)  # built once, for all the buckets of a series

    def first_start(self) -> float | None:
        """When the database's oldest run started."""
        return self._connection.scalar(select(func.min(runs.c.created)))

    def totals(self, since: float | None = None, until: float | None = None) -> list[Total]:
        return [Total(_flow_of(row), *row[2:]) for row in self._read(self._totals, since, until)]

    def failures(self, since: float | None, until: float | None) -> list[FailureGroup]:
        """The failures that no run has replaced, rejections included."""
        rows = self._read(self._in_scope(_FAILURES), since, until)
        return [FailureGroup(_flow_of(row), *row[2:]) for row in rows]

    def examples(self, groups: Collection[FailureGroup]) -> dict[FailureGroup, Example]:
        """The latest run of each group that needs attention."""
        columns = (*_FLOW, runs.c.failed_node, CAUSE, runs.c.created, runs.c.id)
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
        query = query.where(interrupts.c.status == "open", IS_FOR_INBOX)
        query = query.where(*scope.conditions(interrupts.c.flow_id))
        return [WaitingGroup(deciders or ANYONE, *rest) for deciders, *rest in self._connection.execute(query)]

    def saved_flows(self) -> dict[str, str]:
        """Each saved flow's name, by its id."""
        query = select(col(FlowRow.id), func.substr(FlowRow.name, 1, INDEXED_LENGTH))
        return dict(self._connection.execute(query.where(*self._scope.conditions(FlowRow.id))).all())

    def published_among(self, flows: Collection[str]) -> set[str]:
        """Those of these flows that have a published version."""
        query = select(col(FlowRow.id)).where(col(FlowRow.id).in_(flows), col(FlowRow.published).is_not(None))
        return set(self._connection.scalars(query)) if flows else set()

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

    def _in_scope(self, groups: Subquery) -> Select[*tuple[Any, ...]]:
        """The scope is applied to groups, which are far fewer than runs."""
        return select(groups).where(*self._scope.conditions(groups.c.flow_id))

    def _read(
        self, query: Select[*tuple[Any, ...]], since: float | None, until: float | None
    ) -> Sequence[Row[*tuple[Any, ...]]]:
        period = {"since": -math.inf if since is None else since, "until": math.inf if until is None else until}
        return self._connection.execute(query, period).all()


def _flow_of(row: Row[*tuple[Any, ...]]) -> str:
    return row.flow_id or f"{UNSAVED}{row.unsaved_name or ''}"
