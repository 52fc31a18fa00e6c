"""Storing a new run, with the copy of its flow that it keeps."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from sqlalchemy import Executable, Row, func, text
from sqlmodel import Session, select

from engine.errors import Conflict
from engine.flow.reading import UNTITLED
from engine.runtime.journal.events import JOURNAL_VERSION
from engine.store.db.admission import DatabaseLocked
from engine.store.db.database import Database
from engine.store.db.group_commit import GroupCommit
from engine.store.db.tables import INDEXED_LENGTH, RUN_DEFAULTS, RunRow, SnapshotRow, detached_run, runs
from engine.store.debugging import pins_used_in
from engine.store.runs.attempts import Attempt, attach_to_earlier_run, mark_delivered
from engine.store.runs.jobs import JobQueue
from engine.store.runs.leases import Lease
from engine.store.runs.pending import PendingRun, Snapshot, insert_runs
from engine.store.runs.replacements import take_place
from engine.store.runs.run_store import Origin
from engine.store.runs.threads import first_unfinished, lock_thread, scope_of, why_blocked
from engine.values import to_json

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


class Started(NamedTuple):
    """The outcome of storing a run.

    There is no lease for an earlier run, for one that is left to workers, or for one that waits its turn.
    """

    run: str
    lease: Lease | None = None
    row: RunRow | None = None  # only if that is all that is stored of it, so that nothing need be read back


def new_run_id() -> str:
    return secrets.token_hex(8)


class StartStore:
    """Adds new runs, in group commits where it can, and finds earlier ones by idempotency key."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._commits = GroupCommit(database, "rows", insert_runs)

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
            **RUN_DEFAULTS,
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
        if origin.debugging:
            values |= {"debugging": origin.debugging.as_json(), "pins": to_json(pins_used_in(origin.journal))}
        if origin.attempt:
            values["idempotency_key"] = origin.attempt.key_for(id)
        new = PendingRun(values, snapshot, origin.journal, queue)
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
                started = Started(id, new.leased(lease), detached_run(values) if is_whole else None)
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

    async def _add_to_group_commit(self, new: PendingRun) -> None:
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
        self, new: PendingRun, lease: Lease | None, origin: Origin, thread_owner: str | None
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
            if refusal := insert_runs(session.connection(), [new], is_repeat=False)[0]:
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
