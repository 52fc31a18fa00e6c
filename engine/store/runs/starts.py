"""Storing a new run, with the copy of its flow that it keeps."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Row, bindparam, func, text
from sqlmodel import Session, select

from engine.errors import Conflict, OverBudget
from engine.flow.reading import UNTITLED
from engine.runtime.journal.events import JOURNAL_VERSION, Event
from engine.store.db.admission import DatabaseLocked
from engine.store.db.bulk import insert_rows, lock_runs
from engine.store.db.database import Database
from engine.store.db.group_commit import GroupCommit
from engine.store.db.limit_tables import flow_limits
from engine.store.db.tables import INDEXED_LENGTH, RunRow, SnapshotRow, runs
from engine.store.flows.limits import EXEMPT_ORIGIN, budget_refusal, limits_of
from engine.store.runs.attempts import Attempt, attach_to_earlier_run, mark_delivered
from engine.store.runs.jobs import JobQueue
from engine.store.runs.journal import insert_events
from engine.store.runs.leases import Lease
from engine.store.runs.replacements import take_place
from engine.store.runs.run_store import Origin
from engine.store.runs.threads import first_unfinished, lock_thread, scope_of, why_blocked
from engine.values import to_json

_COLUMNS = runs.c.keys()
_BLANK = {name: None if field.is_required() else field.default for name, field in RunRow.model_fields.items()}
_PINNED = (  # the lock keeps them from being pruned meanwhile
    select(SnapshotRow.digest)
    .where(SnapshotRow.digest.in_(bindparam("digests", expanding=True)))  # pyright: ignore[reportAttributeAccessIssue]
    .with_for_update(read=True, key_share=True)
)
_PINNED_AND_LIMITED = (  # one query, so that a flow without limits pays for none
    _PINNED.subquery()
    .select()
    .union_all(select(flow_limits.c.flow_id).where(flow_limits.c.flow_id.in_(bindparam("flows", expanding=True))))
)
_PIN = text("INSERT INTO snapshots (digest, document) VALUES (:digest, :document) ON CONFLICT DO NOTHING")
# The index begins with the flow, so this steps through it from one flow to the next, and reads no other run.
_IN_ANY_FLOW = text("""
    WITH RECURSIVE seen (flow) AS (
        SELECT min(flow_id) FROM runs
        UNION ALL SELECT (SELECT min(flow_id) FROM runs WHERE flow_id > flow) FROM seen WHERE flow IS NOT NULL
    )
    SELECT flow_id, flow_name, document FROM runs JOIN snapshots ON digest = snapshot
    WHERE id IN (SELECT (SELECT id FROM runs WHERE flow_id = flow AND idempotency_key = :key) FROM seen)
    ORDER BY created
""")


@dataclass(frozen=True)
class Snapshot:
    """A flow's JSON as a run pins it. Runs of the same flow share one, by its digest."""

    document: str

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.document.encode()).hexdigest()


class Started(NamedTuple):
    """The outcome of storing a run.

    There is no lease for an earlier run, for one that is left to workers, or for one that waits its turn.
    """

    run: str
    lease: Lease | None = None
    row: RunRow | None = None  # only if that is all that is stored of it, so that nothing need be read back


@dataclass
class _PendingRun:
    """A run on its way into the store. Either the commit takes it or its caller withdraws it, whichever is first."""

    values: dict[str, Any]
    snapshot: Snapshot
    journal: Sequence[Event]
    queue: JobQueue | None
    is_behind_in_thread: bool = False
    has_budget: bool = False
    is_withdrawn: bool = False
    _is_taken: bool = False
    _decided: Lock = field(default_factory=Lock)

    def take(self) -> bool:
        self._is_taken = self._is_taken or self._decided.acquire(blocking=False)
        return self._is_taken

    def apply_limits(self, limits: Row[Any] | None) -> OverBudget | None:
        """Put the run in its flow's queue, if it needs a place. Returns the refusal if the budget is used up."""
        values = self.values
        limits = None if values["origin"] == EXEMPT_ORIGIN else limits
        self.has_budget = limits is not None and limits.monthly_budget is not None
        if (values["throttled"] or (limits and limits.runs_at_once)) and not self.is_behind_in_thread:
            values |= {"queued": values["created"], "owner": None, "lease_until": 0}
        return None if values["rehearsal"] else budget_refusal(limits)

    def leased(self, lease: Lease | None) -> Lease | None:
        """The lease that the run was stored with, if any."""
        if lease is None or self.values["owner"] is None:
            return None
        lease.has_budget = self.has_budget
        return lease

    def withdraw(self) -> bool:
        self.is_withdrawn = self._decided.acquire(blocking=False)
        return self.is_withdrawn


class _Withdrawn(Exception):
    """Rolls back a commit that holds a withdrawn run. The others in it are then written one by one."""


def new_run_id() -> str:
    return secrets.token_hex(8)


class StartStore:
    """Adds new runs, in group commits where it can, and finds earlier ones by idempotency key."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._commits = GroupCommit(database, "rows", _insert_runs)

    async def add(
        self,
        snapshot: Snapshot,
        origin: Origin,
        *,
        id: str | None = None,
        queue: JobQueue | None = None,
        thread_owner: str | None = None,
        **columns: Any,
    ) -> Started:
        """Store a run, either leased to this process or with a job in the `queue`.

        `columns` are those of RunRow. A repeated `idempotency_key`, attempt or row of a batch gives the earlier run.
        """
        id = id or new_run_id()
        values = {
            **_BLANK,
            **columns,
            "id": id,
            "snapshot": snapshot.digest,
            "journal_version": JOURNAL_VERSION,
            "created": time.time(),
            "origin": origin.kind,
            "headers": to_json(origin.headers) if origin.headers else None,
            "containment": to_json(asdict(origin.containment)) if origin.containment else None,
            "forked_from": origin.run,
            "batch_id": origin.batch,
            "batch_row": origin.row,
            "replaces": origin.replaces,
            "throttled": origin.recovery is not None,
            "status": "running",
        }
        if values["flow_id"] is None:
            values["unsaved_name"] = values["flow_name"][:INDEXED_LENGTH]
        if origin.attempt:
            values["idempotency_key"] = origin.attempt.key_for(id)
        new = _PendingRun(values, snapshot, origin.journal, queue)
        lease = None if queue or origin.replaces else Lease(id, 1)
        started = None
        try:
            if lease:
                lease.mark_in_use()
            if values["thread"] or values["idempotency_key"] is not None or origin.batch or origin.replaces:
                started = await asyncio.to_thread(self._add_with_locks, new, lease, origin, thread_owner)
            else:
                values |= lease.start_term() if lease else {}
                await self._add_to_group_commit(new)
                is_whole = not origin.journal and values["queued"] is None
                started = Started(id, new.leased(lease), RunRow.model_construct(**values) if is_whole else None)
            return started
        finally:
            if lease and not (started and started.lease):
                lease.mark_unused()

    def find_repeat(self, flow_id: str | None, key: str, input: Any, rehearsal: bool, thread: str | None) -> str | None:
        """The run that this idempotency key has started, if any. Raises Conflict if that was another request."""
        with self._database.transaction("read") as connection:
            found = connection.execute(_select_by_key(flow_id, key)).first()
        return _id_if_same_request(found, to_json(input), rehearsal, thread) if found else None

    def find_by_key(self, flow_id: str, key: str) -> str | None:
        """The run that this idempotency key has started, whatever its input was."""
        with self._database.transaction("read") as connection:
            return connection.scalar(_select_by_key(flow_id, key))

    def with_key_in_any_flow(self, key: str) -> Sequence[Row[Any]]:
        """The flow_id, flow_name and pinned document of each run with this key, in deleted flows too."""
        with self._database.transaction("read") as connection:
            return connection.execute(_IN_ANY_FLOW, {"key": key}).all()

    def pinned_document(self, digest: str) -> str:
        """The JSON of the flow in a run's snapshot."""
        with self._database.read() as session:
            return session.exec(select(SnapshotRow.document).where(SnapshotRow.digest == digest)).one()

    def mark_delivered(self, run: str, attempt: Attempt) -> None:
        """Record that the attempt got the run's answer. Even a retry of an equal request then starts a new run."""
        with self._database.transaction("rows", notify=False) as connection:
            mark_delivered(connection, run, attempt)

    async def _add_to_group_commit(self, new: _PendingRun) -> None:
        """Store a run that depends on no other.

        Under a foreign lock each commit waits in turn, so the caller has a time limit of its own.
        """
        backend, stored = self._database.backend, self._commits.submit(new)

        def give_up() -> None:
            if not stored.done() and new.withdraw():
                stored.set_exception(DatabaseLocked(backend.name))

        timer = asyncio.get_running_loop().call_later(backend.lock_seconds, give_up)
        try:
            await stored
        finally:
            timer.cancel()

    def _add_with_locks(
        self, new: _PendingRun, lease: Lease | None, origin: Origin, thread_owner: str | None
    ) -> Started:
        """Store a run that depends on others: one with a thread, an idempotency key, a row or a run to replace."""
        row = RunRow(**new.values)
        row.thread_scope = row.thread and scope_of(row, flow_has_name=row.flow_name != UNTITLED, owner=thread_owner)
        with self._database.write_rows() as session:
            if origin.recovery:
                take_place(session, row, origin.recovery)
            elif earlier := self._lock_and_find_duplicate(session, row, origin.attempt):
                return Started(earlier)
            ahead = None
            if row.thread:
                lock_thread(self._database, session, row)
                row.created, ahead = _next_creation_time(session, row), first_unfinished(session, row)
                if ahead and ahead.status == "paused":
                    raise Conflict(why_blocked(session, ahead))
            lease, new.is_behind_in_thread = None if ahead else lease, ahead is not None
            new.values = row.model_dump() | (lease.start_term() if lease else {})
            if refusal := _insert_runs(session.connection(), [new], is_repeat=False)[0]:
                raise refusal
        return Started(row.id, new.leased(lease))

    def _lock_and_find_duplicate(self, session: Session, run: RunRow, attempt: Attempt | None) -> str | None:
        if attempt:
            self._database.backend.lock(session.connection(), f"attempt {attempt.fingerprint}")
            return attach_to_earlier_run(session.connection(), run.flow_id, attempt)
        if run.batch_id:
            self._database.backend.lock(session.connection(), f"row {run.batch_id} {run.batch_row}")
            same_row = select(RunRow.id).where(RunRow.batch_id == run.batch_id, RunRow.batch_row == run.batch_row)
            return session.exec(same_row).first()
        if run.idempotency_key is None:
            return None
        self._database.backend.lock(session.connection(), f"key {run.flow_id} {run.idempotency_key}")
        found = session.connection().execute(_select_by_key(run.flow_id, run.idempotency_key)).first()
        return _id_if_same_request(found, run.input, run.rehearsal, run.thread) if found else None


def _select_by_key(flow_id: str | None, key: str) -> Executable:
    request = select(runs.c.id, runs.c.input, runs.c.rehearsal, runs.c.thread)
    return request.where(runs.c.flow_id == flow_id, runs.c.idempotency_key == key)


def _id_if_same_request(earlier: Row[Any], input: str, rehearsal: bool, thread: str | None) -> str:
    if (earlier.input, earlier.rehearsal, earlier.thread) != (input, rehearsal, thread):
        raise Conflict("This Idempotency-Key was used before with another input. Use a new key for a new run.")
    return earlier.id


def _next_creation_time(session: Session, run: RunRow) -> float:
    """The `created` of a thread's next run, which is later than any so far even if the machines' clocks differ."""
    same = select(func.max(RunRow.created)).where(RunRow.thread_scope == run.thread_scope, RunRow.thread == run.thread)
    return max(time.time(), (session.exec(same).one() or 0) + 1e-6)


def _insert_runs(connection: Connection, pending: list[_PendingRun], is_repeat: bool) -> list[OverBudget | None]:
    stored = lock_runs(connection, [new.values["id"] for new in pending]) if is_repeat else {}
    absent = [new for new in pending if new.values["id"] not in stored and not new.is_withdrawn]
    snapshots = {new.snapshot.digest: new.snapshot.document for new in absent}
    flows = {new.values["flow_id"] for new in absent} - {None}
    wanted = {"digests": list(snapshots), "flows": list(flows)}
    found = set(connection.scalars(_PINNED_AND_LIMITED if flows else _PINNED, wanted))
    limits = limits_of(connection, flows & found) if flows & found else {}
    refusals = {new.values["id"]: new.apply_limits(limits.get(new.values["flow_id"])) for new in absent}
    absent = [new for new in absent if not refusals[new.values["id"]]]
    for digest in sorted({new.snapshot.digest for new in absent} - found):
        connection.execute(_PIN, {"digest": digest, "document": snapshots[digest]})
    insert_rows(connection, runs, _COLUMNS, [[new.values[name] for name in _COLUMNS] for new in absent])
    insert_events(connection, [(new.values["id"], new.journal) for new in absent])
    if queue := next((new.queue for new in absent if new.queue), None):  # a database has only one
        due = [new.values["id"] for new in absent if new.queue and not new.values["throttled"]]
        queue.enqueue(connection, due, is_new=True)
    if not all(new.take() for new in absent):
        raise _Withdrawn
    return [refusals.get(new.values["id"]) for new in pending]
