"""The queue of each flow's runs that wait for a place: under its limit on runs at once, or as one of many recovered.

A place is a live lease. So a run that pauses, ends or loses its process has freed its place, and there is no counter to
keep right. A queued run's status is `running`, and it has no owner.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row, bindparam, func, select

from engine import limits
from engine.store.db.database import Database
from engine.store.db.limit_tables import flow_limits
from engine.store.db.tables import IS_EVALUATION, RunRow, runs
from engine.store.runs.jobs import JobQueue
from engine.store.runs.leases import has_live_owner
from engine.values import pluralize

CanExecute = Callable[[Any], bool]  # of a run's row, of which it reads `id`, `needs` and `cancel_requested`

_IS_QUEUED = runs.c.queued.is_not(None)
_LIMIT = select(flow_limits.c.runs_at_once).where(flow_limits.c.flow_id == runs.c.flow_id).scalar_subquery()
_WITH_QUEUES = select(runs.c.flow_id, _LIMIT).where(_IS_QUEUED).group_by(runs.c.flow_id)
_OWNED = select(runs.c.flow_id, runs.c.owner, runs.c.lease_until, runs.c.throttled).where(
    runs.c.status == "running", runs.c.owner.is_not(None), ~IS_EVALUATION
)
_WAITING = (
    select(runs.c.id, runs.c.queued, runs.c.needs, runs.c.cancel_requested)
    .where(_IS_QUEUED, runs.c.throttled == bindparam("throttled"))
    .order_by(runs.c.queued)
)


class RunQueue:
    """Says whose turn it is, and why the others wait. `RunStore.claim` enforces it."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self, can_execute: CanExecute, *, queue: JobQueue | None = None) -> list[str]:
        """The queued runs for which there is a place now. With a `queue`, each gets a job."""
        with self._database.transaction("read") as connection:
            flows = connection.execute(_WITH_QUEUES).all()
            ids = [id for flow_id, limit in flows for id in _next_in_line(connection, flow_id, limit, can_execute)]
        if queue and ids:
            queue.enqueue_missing(ids)
        return ids

    def counts(self, flow_id: str) -> tuple[int, int]:
        """How many of the flow's runs hold a place, and how many wait for one."""
        with self._database.transaction("read") as connection:
            queued = connection.scalar(select(func.count()).where(runs.c.flow_id == flow_id, _IS_QUEUED))
            return len(_holders(connection, flow_id)), queued or 0

    def why_queued(self, run: RunRow) -> str | None:
        if run.queued is None:
            return None
        with self._database.transaction("read") as connection:
            limit = connection.scalar(select(flow_limits.c.runs_at_once).where(flow_limits.c.flow_id == run.flow_id))
        if run.throttled and (limit is None or limit > limits.RECOVERED_AT_ONCE):
            return f"It waits its turn: failed runs are taken up again {limits.RECOVERED_AT_ONCE} at a time."
        if limit is None:
            return "It waits its turn."
        return f"It waits its turn: this flow is limited to {pluralize(limit, 'run')} at once."


def take_turn(
    database: Database, connection: Connection, run: RunRow, limit: int | None, can_execute: CanExecute
) -> bool:
    """Whether a locked run may be claimed in this commit. If not, it joins the queue.

    One that had begun goes by its age, and so before those that were started while it was paused.
    """
    database.backend.lock(connection, f"places {run.flow_id}")
    joining = run if run.queued is None else None
    run.queued = run.queued or run.created
    if has_turn := run.id in _next_in_line(connection, run.flow_id, limit, can_execute, joining):
        run.queued = None
    elif run.owner:  # which may only be slow, and would go on without a place and end a run that is queued
        run.owner, run.epoch = None, run.epoch + 1
    return has_turn


def _holders(connection: Connection, flow_id: str | None) -> list[Row[Any]]:
    # Not by flow in SQL, or the plan may go through all the runs that the flow has ever had.
    owned: Sequence[Any] = connection.execute(_OWNED).all()
    return [run for run in owned if run.flow_id == flow_id and has_live_owner(run)]


def _next_in_line(
    connection: Connection,
    flow_id: str | None,
    limit: int | None,
    can_execute: CanExecute,
    joining: RunRow | None = None,
) -> list[str]:
    """The first waiting runs, as many as there are free places. One that needs other tools holds up nobody."""
    holders = _holders(connection, flow_id)
    free = limits.RUNS_AT_ONCE if limit is None else limit - len(holders)
    free_to_throttled = min(free, limits.RECOVERED_AT_ONCE - sum(run.throttled for run in holders))
    first: list[tuple[float, str]] = []
    for throttled, places in ((False, free), (True, free_to_throttled)):
        if places > 0:
            waiting = _first_waiting(connection, flow_id, throttled, places, can_execute)
            if joining and joining.throttled == throttled:
                waiting.append((joining.created, joining.id))
            first += sorted(waiting)[:places]
    return [id for _, id in sorted(first)[: max(free, 0)]]


def _first_waiting(
    connection: Connection, flow_id: str | None, throttled: bool, count: int, can_execute: CanExecute
) -> list[tuple[float, str]]:
    query = _WAITING.where(runs.c.flow_id == flow_id)
    rows = connection.execute(query.limit(count), {"throttled": throttled}).all()
    if not all(map(can_execute, rows)):
        rows = connection.execute(query, {"throttled": throttled}).all()
    return [(row.queued, row.id) for row in islice(filter(can_execute, rows), count)]
