"""Stores the row of each run: its status, its lease, and requests to resume or cancel it."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, func, update
from sqlmodel import Session, col, select

from engine.errors import Conflict, NotFound, StoreError, no_such
from engine.origins import EVALUATION_ORIGIN
from engine.runtime.journal.events import JOURNAL_VERSION, Event
from engine.store.audit import record
from engine.store.db.bulk import lock_runs
from engine.store.db.database import Database
from engine.store.db.limit_tables import FlowLimitRow
from engine.store.db.tables import WITHDRAWN, EventRow, InterruptRow, RunRow, SnapshotRow, interrupts, runs
from engine.store.debugging import Debugging
from engine.store.flows.limits import OVER_BUDGET, budget_refusal, limits_of
from engine.store.runs.attempts import Attempt
from engine.store.runs.jobs import JobQueue
from engine.store.runs.journal import current_state
from engine.store.runs.leases import LEASE_SECONDS, Lease, has_live_owner
from engine.store.runs.replacements import Recovery, check_not_replaced, check_recoverable
from engine.store.runs.run_queue import take_turn
from engine.store.runs.threads import first_unfinished, lock_thread, why_blocked

_MAX_WOKEN = 1000  # at a time
_WITH_SIGNALS = select(RunRow.id).where(
    runs.c.id.in_(bindparam("ids", expanding=True)),
    runs.c.cancel_requested
    | runs.c.id.in_(select(InterruptRow.run_id).where(InterruptRow.status == "decided"))
    | func.coalesce(runs.c.owner, "").not_in(bindparam("owners", expanding=True)),
)
_ORIGIN = select(RunRow.started_by, RunRow.forked_from).where(runs.c.id == bindparam("id"))
_FIRST_EVENT = select(EventRow.body).where(EventRow.run_id == bindparam("id"), EventRow.seq == 1)
_OWNERS = select(RunRow.id, RunRow.owner, RunRow.lease_until).where(RunRow.status == "running", runs.c.queued.is_(None))
_WITH_LIMITS = (
    select(RunRow, FlowLimitRow.runs_at_once, FlowLimitRow.monthly_budget)
    .outerjoin(
        FlowLimitRow, (runs.c.flow_id == FlowLimitRow.flow_id) & runs.c.origin.is_distinct_from(EVALUATION_ORIGIN)
    )
    .where(runs.c.id == bindparam("id"))
)


@dataclass(frozen=True)
class Containment:
    """The terms of a run that acts on nothing, and ends at its first approval. See `engine.runs.containment`."""

    effects: bool = False  # whether it acts all the same. It still asks and notifies nobody.
    reuse: Sequence[str] = ()  # ended runs whose results answer the same calls of this one
    is_judge: bool = False  # its templates also see the `output` and `row` of its input, and an approval fails it
    decisions: Mapping[str, Any] | None = None  # by node: made-up decisions, with which it goes past those requests
    failures: Mapping[str, int] | None = None  # with `decisions`, by node: how many of its calls fail
    is_sealed: bool = False  # it does not even read from other systems

    @classmethod
    def of(cls, run: RunRow) -> "Containment | None":
        return cls(**json.loads(run.containment)) if run.containment else None


@dataclass(frozen=True)
class Origin:
    """How a run came about, if not by hand: fork, trial, table, webhook, schedule, mail, openai or mcp."""

    kind: str | None = None
    run: str | None = None  # of a fork or a trial, with the `journal` that it takes over
    journal: Sequence[Event] = ()
    batch: str | None = None
    row: int | None = None
    attempt: Attempt | None = None  # of a request that may be retried without an idempotency key
    headers: dict[str, str] | None = None  # of a webhook's request, without credentials
    containment: Containment | None = None
    debugging: Debugging | None = None
    replaces: str | None = None  # a failed run, whose origin this one takes over
    recovery: Recovery | None = None  # with `replaces`


MANUAL = Origin()


class RunStore:
    """The runs table. New rows are added by `StartStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def claim(self, id: str, can_execute: Callable[[RunRow], bool], seconds: float = LEASE_SECONDS) -> Lease | None:
        """Take the lease of a run that has work to do and no live owner, or return None.

        If its flow has no place for it, the run joins the flow's queue.
        """
        lease = None
        try:
            with self._database.write_rows() as session:
                if not lock_runs(connection := session.connection(), [id]):
                    raise no_such_run(id)
                row, limit, budget = session.exec(_WITH_LIMITS, params={"id": id}).one()
                if row.status != "running" or has_live_owner(row) or not can_execute(row):
                    return None
                if row.journal_version > JOURNAL_VERSION:
                    raise StoreError(f"Run {id} was begun by a newer version of Wayline. Upgrade to carry it on.")
                needs_place = not row.cancel_requested and (limit is not None or row.throttled)
                if needs_place and not take_turn(self._database, connection, row, limit, can_execute):
                    return None
                lease = Lease(id, row.epoch + 1, seconds, has_budget=budget is not None, holds_place=needs_place)
                row.queued = None
                lease.mark_in_use()
                row.sqlmodel_update(lease.start_term())
        except StoreError:
            if lease:
                lease.mark_unused()
            raise
        return lease

    def renew_leases(self, leases: Collection[Lease]) -> None:
        """Extend each of these leases that no other process has taken over."""
        for seconds in {lease.seconds for lease in leases}:
            until = time.time() + seconds
            for lease in self._update_leased(
                [lease for lease in leases if lease.seconds == seconds], lease_until=until
            ):
                lease.until = until

    def release_leases(self, leases: Collection[Lease]) -> None:
        """Give up these leases, so that another machine can take over without waiting."""
        self._update_leased(leases, owner=None)

    def _update_leased(self, leases: Collection[Lease], **values: float | None) -> list[Lease]:
        """Update the rows of the runs whose leases still hold, and return those leases."""
        with self._database.transaction("leased", notify=False) as connection:
            epochs = lock_runs(connection, [lease.run for lease in leases])
            held = [lease for lease in leases if epochs.get(lease.run) == lease.epoch]
            connection.execute(update(runs).where(runs.c.id.in_([lease.run for lease in held])).values(values))
        return held

    def with_signals(self, leases: Collection[Lease]) -> set[str]:
        """Of these runs, those with a signal: a new decision, a request to cancel, or another owner."""
        mine = {"ids": [lease.run for lease in leases], "owners": [lease.owner for lease in leases]}
        with self._database.transaction("read") as connection:
            return set(connection.scalars(_WITH_SIGNALS, mine))

    def is_any_executing(self) -> bool:
        """Whether any process is executing any run."""
        with self._database.transaction("read") as connection:
            return any(map(has_live_owner, connection.execute(_OWNERS).all()))

    def orphaned(self) -> list[RunRow]:
        """The runs that have work to do and no live owner, but for those that are queued."""
        with self._database.read() as session:
            return [
                get_run(session, row.id)
                for row in session.connection().execute(_OWNERS).all()
                if not has_live_owner(row)
            ]

    def wake_due(self, only: str | None = None, *, queue: JobQueue | None = None) -> None:
        """Set the paused runs whose timers are due to `running`."""
        due = [runs.c.wakes <= time.time(), *([runs.c.id == only] if only else [])]
        with self._database.read() as session:  # by `wakes` alone, so that no plan goes through every paused run
            ids = session.exec(select(RunRow.id).where(*due).limit(_MAX_WOKEN)).all()
        if ids:
            with self._database.transaction("rows") as connection:
                lock_runs(connection, ids)
                due.append(runs.c.id.in_(ids))
                wake(connection, connection.scalars(select(runs.c.id).where(*due)).all(), queue=queue)
                connection.execute(update(runs).where(*due).values(wakes=None))

    def reopen(
        self, id: str, model: str | None = None, *, queue: JobQueue | None = None, even_if_cancelled: bool = False
    ) -> None:
        """Make a failed run ready to be claimed again."""
        with self._database.write_rows() as session:
            check_not_replaced(row := _lock_run(session, id))
            if row.status == "failed" and json.loads(row.error)["type"] == "rejected":
                raise Conflict(f"Run {id} was rejected, and a rejection is final. Start a new run.")
            if row.status == "completed" or (row.status == "cancelled" and not even_if_cancelled):
                raise Conflict(f"Run {id} is {row.status}, so there is nothing to resume. Start a new run.")
            if row.status in ("failed", "cancelled"):
                lock_thread(self._database, session, row)
                if other := first_unfinished(session, row):
                    raise Conflict(why_blocked(session, other))
                _check_budget_was_raised(session, row)
                row.status, row.error, row.cancel_requested, row.throttled = "running", "null", False, False
                if queue:
                    queue.enqueue(session.connection(), [id])
            row.model = model or row.model

    def reopen_throttled(self, id: str, recovery: Recovery) -> None:
        """Make a failed run one of many that are resumed. It joins its flow's queue, or waits in its thread."""
        with self._database.write_rows() as session:
            check_recoverable(row := _lock_run(session, id), recovery.epoch)
            lock_thread(self._database, session, row)
            other = first_unfinished(session, row)
            if other and (other.status == "paused" or other.created > row.created):
                raise Conflict(why_blocked(session, other))
            _check_budget_was_raised(session, row)
            row.status, row.error, row.cancel_requested = "running", "null", False
            row.throttled, row.queued = True, None if other else time.time()
            record(session, recovery.actor, "resumed a failed run of", row.flow_name, id)

    def request_cancel(self, id: str) -> None:
        """Mark the run to be cancelled, and withdraw its interrupts. Its owner, or the next, ends it."""
        with self._database.write_rows() as session:
            row = _lock_run(session, id)
            if row.status in ("completed", "failed"):
                raise Conflict(f"Run {id} has {row.status} already, so there is nothing to cancel.")
            if row.status != "cancelled":
                row.status, row.cancel_requested, row.queued = "running", True, None
                still_open = (interrupts.c.run_id == id) & (interrupts.c.status == "open")
                session.connection().execute(update(interrupts).where(still_open).values(WITHDRAWN))

    def get(self, id: str) -> RunRow:
        with self._database.read() as session:
            return get_run(session, id)

    def starters_with_ancestors(self, id: str) -> list[str | None]:
        """Who started a run, and then who started each run that it descends from by a fork."""
        names: list[str | None] = []
        with self._database.transaction("read") as connection:
            while run := connection.execute(_ORIGIN, {"id": id}).first():
                names.append(run.started_by)
                if not run.forked_from:
                    break
                # A fork keeps them, since its source may be pruned. One from journal version 1 does not.
                if kept := json.loads(connection.execute(_FIRST_EVENT, {"id": id}).scalar_one()).get("starters"):
                    return names + kept
                id = run.forked_from
        return names

    def with_interrupts(self, id: str) -> tuple[RunRow, list[InterruptRow]]:
        """The run and what it waits for, as of one moment."""
        with self._database.read() as session:
            return _with_open_interrupts(session, get_run(session, id))

    def recent(self, limit: int, flow_id: str | None = None) -> list[tuple[RunRow, list[InterruptRow]]]:
        """The latest runs, newest first, each with its open interrupts."""
        query = select(RunRow).order_by(col(RunRow.created).desc()).limit(limit)
        with self._database.read() as session:
            rows = session.exec(query if flow_id is None else query.where(RunRow.flow_id == flow_id)).all()
            return [_with_open_interrupts(session, row) for row in rows]

    def document_of(self, run: RunRow) -> str:
        """The JSON of the flow as the run pinned it."""
        with self._database.read() as session:
            return session.exec(select(SnapshotRow.document).where(SnapshotRow.digest == run.snapshot)).one()


def get_run(session: Session, id: str) -> RunRow:
    row = session.get(RunRow, id)
    if row is None:
        raise no_such_run(id)
    return row


def no_such_run(id: str) -> NotFound:
    return no_such("run", id)


def wake(connection: Connection, ids: Sequence[str], *, queue: JobQueue | None) -> None:
    """Set those of these locked runs that are paused to `running`."""
    woken = [
        id
        for id in ids
        if connection.execute(
            update(runs).where(runs.c.id == id, runs.c.status == "paused").values(status="running")
        ).rowcount
    ]
    if queue:
        queue.enqueue(connection, woken)


def _check_budget_was_raised(session: Session, run: RunRow) -> None:
    """Refuse to resume a run that its flow's budget stopped, and would stop again at once."""
    if run.flow_id and (json.loads(run.error) or {}).get("type") == OVER_BUDGET:
        limits = limits_of(session.connection(), [run.flow_id])
        if refusal := budget_refusal(limits.get(run.flow_id)):
            raise refusal


def _lock_run(session: Session, id: str) -> RunRow:
    lock_runs(session.connection(), [id])
    return get_run(session, id)


def _with_open_interrupts(session: Session, run: RunRow) -> tuple[RunRow, list[InterruptRow]]:
    if run.status == "running":
        session.expunge(run)
        run.state = current_state(session.connection(), run)
    mine = select(InterruptRow).where(InterruptRow.run_id == run.id, InterruptRow.status == "open")
    return run, list(session.exec(mine.order_by(col(InterruptRow.seq))))
