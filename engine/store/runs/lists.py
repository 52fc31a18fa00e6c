"""The long lists that people page through: runs, and requests with their decisions."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, or_, select, tuple_
from sqlmodel import col

from engine.store.db.database import Database
from engine.store.db.search import PhraseSearch, json_text
from engine.store.db.tables import IS_FOR_INBOX, FlowRow, SnapshotRow, interrupts, runs
from engine.store.runs.filters import Filter, flow_conditions, run_conditions
from engine.store.runs.summaries import FLOW_NAME
from engine.store.scopes import Scope

__all__ = ["Filter", "ListStore"]

_EXCERPT = 400
_FEW_RUNS = 2000  # so many are quicker to sort than to pick out from among all runs
_LISTED = ("id", "flow_id", "status", "created", "rehearsal", "origin", "started_by", "tokens", "cost")
_LISTED += ("replaced_by", "replaces", "queued", "cause", "batch_id")
_IS_PUBLISHED = exists().where(col(FlowRow.id) == runs.c.flow_id, col(FlowRow.published).is_not(None))
_RUNS = select(
    FLOW_NAME,
    _IS_PUBLISHED.label("is_published"),
    *(runs.c[name] for name in _LISTED),
    *(func.substr(runs.c[name], 1, _EXCERPT).label(name) for name in ("input", "output", "error")),
)
_Searched = tuple[Sequence[ColumnElement[str]], dict[ColumnElement[str], Sequence[str]]]
_IN_RESULT: _Searched = [runs.c.id], {runs.c.input: (), runs.c.output: (), runs.c.error: ()}
_SHOWN: _Searched = [runs.c.id, runs.c.flow_name, runs.c.started_by], _IN_RESULT[1] | {runs.c.error: ("message",)}
_REQUESTS = select(
    FLOW_NAME,
    *(interrupts.c[name] for name in ("id", "run_id", "seq", "created", "decided")),
    *(runs.c[name] for name in ("rehearsal", "origin", "forked_from")),
).select_from(interrupts.join(runs))


class ListStore:
    """Filters, searches and pages the lists of runs and interrupts."""

    def __init__(self, database: Database) -> None:
        self._database, self._dialect = database, database.backend.engine.dialect.name

    def flows(self, scope: Scope) -> list[tuple[str, str]]:
        """The id and name of each flow."""
        query = select(col(FlowRow.id), col(FlowRow.name)).where(*scope.conditions(FlowRow.id))
        with self._database.read() as session:
            return [(id, name) for id, name in session.execute(query.order_by(FlowRow.name))]

    def runs(self, filter: Filter, limit: int, after: str = "", before: str = "") -> Sequence[Row[Any]]:
        """A page of runs, newest first: those that follow the run `after`, or lead up to the run `before`.

        Of input, output and error there is only the beginning. The search is in what a list shows.
        """
        found = self._phrase_conditions(filter.text, *_SHOWN)
        return self._read_page(_RUNS.where(*found), filter, limit, after, before)

    def run_ids(self, filter: Filter, limit: int, after: str = "", *, as_shown: bool = False) -> list[str]:
        """The ids of a page of runs. The search is in their results, or with `as_shown` is that of `runs`."""
        found = self._phrase_conditions(filter.text, *(_SHOWN if as_shown else _IN_RESULT))
        return [id for (id,) in self._read_page(select(runs.c.id).where(*found), filter, limit, after)]

    def flows_with_unfinished_runs(self) -> Iterator[tuple[str, str, int, str]]:
        """Each version of a flow that has unfinished runs: its name, its document, their number, and one of them."""
        query = select(runs.c.snapshot, func.max(runs.c.flow_name), func.count(), func.max(runs.c.id))
        query = query.where(runs.c.status.in_(["running", "paused"])).group_by(runs.c.snapshot)
        with self._database.read() as session:
            for snapshot, name, count, run in session.execute(query).all():
                yield name, session.get_one(SnapshotRow, snapshot).document, count, run

    def runs_of_batch_rows(self, batch: str, rows: Collection[int]) -> Sequence[Row[Any]]:
        """The runs of these rows of a table, as `runs` gives them, and each one's first `interrupt` that waits."""
        waiting = select(interrupts.c.id).where(interrupts.c.run_id == runs.c.id, interrupts.c.status == "open")
        first = waiting.order_by(interrupts.c.seq).limit(1).scalar_subquery().label("interrupt")
        query = _RUNS.add_columns(runs.c.batch_row, first).where(runs.c.batch_id == batch, runs.c.batch_row.in_(rows))
        with self._database.transaction("read") as connection:
            return connection.execute(query.order_by(runs.c.batch_row)).all()

    def _read_page(
        self, query: Select[Any], filter: Filter, limit: int, after: str, before: str = ""
    ) -> Sequence[Row[Any]]:
        """Apply a filter to a query of runs, and read one page of it, newest first."""
        query = query.where(*run_conditions(filter))
        with self._database.transaction("read") as connection:
            narrowed = _narrowed_if_few(connection, filter.scope)
            status = runs.c.status.concat("") if narrowed else runs.c.status  # or SQLite prefers this one's index
            query = query.where(*narrowed, *([status == filter.status] if filter.status else []))
            if before and (created := connection.scalar(select(runs.c.created).where(runs.c.id == before))):
                query = query.where(runs.c.created >= created, tuple_(runs.c.created, runs.c.id) > (created, before))
                return connection.execute(query.order_by(runs.c.created, runs.c.id).limit(limit)).all()[::-1]
            if after and (created := connection.scalar(select(runs.c.created).where(runs.c.id == after))):
                query = query.where(runs.c.created <= created, tuple_(runs.c.created, runs.c.id) < (created, after))
            return connection.execute(query.order_by(runs.c.created.desc(), runs.c.id.desc()).limit(limit)).all()

    def interrupts(self, filter: Filter, limit: int, offset: int = 0, *, decided: bool = False) -> Sequence[Row[Any]]:
        """A page of interrupts without their values: open ones oldest first, or `decided` ones latest first."""
        decision = json_text(self._dialect, interrupts.c.decision, "decision")
        chosen = [
            interrupts.c.decided.is_not(None) if decided else interrupts.c.status == "open",
            IS_FOR_INBOX,
            *filter.scope.conditions(runs.c.flow_id),
            *flow_conditions(filter.flow),
            *([interrupts.c.deciders == filter.deciders] if filter.deciders else []),
            *([decision == filter.status] if filter.status else []),
            *self._phrase_conditions(
                filter.text,
                [runs.c.flow_name],
                {interrupts.c.request: ("message", "value", "node"), interrupts.c.decision: ("value", "comment", "by")},
            ),
        ]
        order = [interrupts.c.decided.desc()] if decided else [interrupts.c.created, interrupts.c.seq]
        with self._database.transaction("read") as connection:
            return connection.execute(_REQUESTS.where(*chosen).order_by(*order).offset(offset).limit(limit)).all()

    def _phrase_conditions(
        self, phrase: str, texts: Sequence[ColumnElement[str]], values: dict[ColumnElement[str], Sequence[str]]
    ) -> list[ColumnElement[bool]]:
        """The conditions that a row contains the phrase.

        `values` are columns of JSON, each with the keys to look under, or with none for all of it.
        """
        if not (search := PhraseSearch(phrase)):
            return []
        in_values = (search.in_json(self._dialect, column, *keys) for column, keys in values.items())
        return [or_(*(search.in_text(self._dialect, column) for column in texts), *in_values)]


def _narrowed_if_few(connection: Connection, scope: Scope) -> list[ColumnElement[bool]]:
    """A condition that finds a scope's runs by their flows, if they are few.

    It changes no result. Without it, a small project's list reads every run of the studio to fill one page.
    """
    if (flows := scope.project_flow_ids()) is None:
        return []
    theirs = runs.alias()
    in_flows = theirs.c.flow_id.in_(flows)
    are_many = connection.scalar(select(theirs.c.flow_id).where(in_flows).offset(_FEW_RUNS).limit(1))
    return [] if are_many else [runs.c.id.in_(select(theirs.c.id).where(in_flows))]
