"""Reads what a flow's past runs can teach: its approvers' decisions, its visitors' ratings, and the runs themselves."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import JsonValue
from sqlalchemy import ColumnElement, Connection, Select, case, func, or_, select

from engine.chunking import chunked
from engine.runtime.journal import paths
from engine.store.db.database import Database
from engine.store.db.search import json_text
from engine.store.db.tables import IS_EVALUATION, events, interrupts, runs
from engine.store.db.visit_tables import turns

APPROVAL_KINDS = ("approval", "tool")
_RUNS_PER_QUERY = 20  # their values may be large
_IS_REAL = ~runs.c.rehearsal & runs.c.forked_from.is_(None) & ~IS_EVALUATION & runs.c.debugging.is_(None)


class Period(NamedTuple):
    """From a Unix time, up to but not including another. None leaves that end open."""

    since: float | None = None
    until: float | None = None

    def conditions(self, time: Any) -> list[ColumnElement[bool]]:
        since = [] if self.since is None else [time >= self.since]
        return since if self.until is None else [*since, time < self.until]


class Request(NamedTuple):
    """A request for approval, and its decision if it has one, as the journal has them."""

    asked: dict[str, Any]
    decision: dict[str, Any] | None


@dataclass(frozen=True)
class PastRun:
    """A run, with what people made of it."""

    id: str
    status: str
    input: JsonValue
    output: JsonValue
    error: str  # its message
    rating: str | None  # a visitor's: good or bad
    requests: list[Request]  # in the order in which they were made


class FlowHistory:
    """Finds a flow's runs, newest first. Rehearsals, forks, debugged runs and evaluations' runs are left out."""

    def __init__(self, database: Database) -> None:
        self._database, self._dialect = database, database.backend.engine.dialect.name

    def count_outcomes(self, flow_id: str, period: Period) -> dict[str, Counter[str]]:
        """How the requests of each approval and each agent's tools were decided, by the node's place.

        The database counts them. Only one request is read for each node, to learn what kind it is.
        """
        decided = self._decided(flow_id, period, interrupts.c.path, interrupts.c.id, self._outcome().label("outcome"))
        found = decided.subquery()
        query = select(found.c.path, found.c.outcome, func.count(), func.min(found.c.id))
        places: dict[tuple[str, ...], str | None] = {}
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        with self._database.transaction("read") as connection:
            for path, outcome, count, id in connection.execute(query.group_by(found.c.path, found.c.outcome)).all():
                if outcome is None:
                    continue
                if (nodes := tuple(map(paths.node_id, paths.with_ancestors(path)))) not in places:
                    request = func.coalesce(interrupts.c.preview, interrupts.c.request)
                    asked = json.loads(connection.execute(select(request).where(interrupts.c.id == id)).scalar_one())
                    places[nodes] = paths.place_of(asked) if asked["kind"] in APPROVAL_KINDS else None
                if place := places[nodes]:
                    counts[place][outcome] += count
        return counts

    def corrected(self, flow_id: str, period: Period) -> list[str]:
        """The ids of the runs in which someone edited or refused something in the period."""
        query = self._decided(flow_id, period, runs.c.id).where(self._outcome().in_(["edited", "rejected", "chosen"]))
        return self._ids(query.group_by(runs.c.id).order_by(func.max(interrupts.c.decided).desc()))

    def rated(self, flow_id: str, period: Period, rating: str | None) -> list[str]:
        """The ids of the runs whose answer a visitor has rated."""
        query = self._started(flow_id, period).join(turns, turns.c.run_id == runs.c.id)
        ratings = [rating] if rating else ["good", "bad"]
        return self._ids(query.where(turns.c.flow_id == flow_id, turns.c.rating.in_(ratings)))

    def started(self, flow_id: str, period: Period, status: str | None, limit: int) -> list[str]:
        """The ids of the runs that started in the period. A replacement stands for the run that it replaced."""
        query = self._started(flow_id, period).where(runs.c.replaced_by.is_(None)).limit(limit)
        return self._ids(query.where(runs.c.status == status) if status else query)

    def read(self, ids: Sequence[str]) -> Iterator[PastRun]:
        """Those of the runs that are still there, in this order, a few at a time."""
        rating = select(turns.c.rating).where(turns.c.run_id == runs.c.id).limit(1).scalar_subquery()
        of_runs = select(runs.c.id, runs.c.status, runs.c.input, runs.c.output, runs.c.error, rating)
        of_requests = select(interrupts.c.run_id, interrupts.c.request, interrupts.c.decision)
        for some in chunked(ids, _RUNS_PER_QUERY):
            with self._database.transaction("read") as connection:
                found = {row.id: row for row in connection.execute(of_runs.where(runs.c.id.in_(some)))}
                requests = _inherited_requests(connection, some)
                query = of_requests.where(interrupts.c.run_id.in_(some)).order_by(interrupts.c.seq)
                for run, request, decision in connection.execute(query):
                    if (asked := json.loads(request))["kind"] in APPROVAL_KINDS:
                        requests[run].append(Request(asked, json.loads(decision or "null")))
            for id, status, input, output, error, rated in filter(None, map(found.get, some)):
                message = (json.loads(error) or {}).get("message", "")
                yield PastRun(id, status, json.loads(input), json.loads(output), message, rated, requests[id])

    def _outcome(self) -> ColumnElement[str | None]:
        """What became of a request. It is null for an answer, and for an edit that others have yet to approve."""
        decision = json_text(self._dialect, interrupts.c.decision, "decision")
        has_value = interrupts.c.decision.contains('"value":')  # which may be null. In a text, its quotes are escaped.
        follows_edit = json_text(self._dialect, interrupts.c.request, "replaces").is_not(None)
        has_quorum = interrupts.c.approvals != "[]"  # this spares reading the other requests
        return case(
            (json_text(self._dialect, interrupts.c.decision, "expired").is_not(None), "expired"),
            (decision == "reject", "rejected"),
            (decision == "choose", "chosen"),
            (decision != "approve", None),
            (or_(has_value, has_quorum & follows_edit), "edited"),
            else_="unchanged",
        )

    def _decided(self, flow_id: str, period: Period, *columns: Any) -> Any:
        query = select(*columns).select_from(interrupts.join(runs)).where(runs.c.flow_id == flow_id, _IS_REAL)
        return query.where(interrupts.c.decided.is_not(None), *period.conditions(interrupts.c.decided))

    def _started(self, flow_id: str, period: Period) -> Select[Any]:
        query = select(runs.c.id).where(runs.c.flow_id == flow_id, _IS_REAL, *period.conditions(runs.c.created))
        return query.order_by(runs.c.created.desc())

    def _ids(self, query: Select[Any]) -> list[str]:
        with self._database.transaction("read") as connection:
            return list(connection.scalars(query))


def _inherited_requests(connection: Connection, ids: Sequence[str]) -> dict[str, list[Request]]:
    """The requests that each replacement or fork has taken over. Only its journal has them."""
    derived = select(runs.c.id).where(
        runs.c.id.in_(ids), runs.c.replaces.is_not(None) | runs.c.forked_from.is_not(None)
    )
    query = select(events.c.run_id, events.c.body).where(events.c.type.in_(["interrupt", "decision"]))
    query = query.where(events.c.run_id.in_(derived)).order_by(events.c.seq)
    found = [(run, event) for run, body in connection.execute(query) if (event := json.loads(body)).get("inherited")]
    decisions = {(run, event["id"]): event for run, event in found if event["type"] == "decision"}
    asked = {(run, event["id"]): event for run, event in found if event.get("kind") in APPROVAL_KINDS}
    requests: dict[str, list[Request]] = defaultdict(list)
    for (run, id), event in asked.items():
        requests[run].append(Request(event, decisions.get((run, id))))
    return requests
