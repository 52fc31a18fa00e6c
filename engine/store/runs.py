"""A run's row: its pinned flow, its status, and who owns it."""

import hashlib
import json
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from pydantic import JsonValue
from sqlalchemy import update
from sqlmodel import Session, col, select

from engine.errors import Conflict, NotFound, StoreError
from engine.flow.reading import UNTITLED
from engine.runtime.events import JOURNAL_VERSION, Event
from engine.store.audit import acting
from engine.store.database import Database
from engine.store.journal import insert_events
from engine.store.leases import LEASE_SECONDS, Lease, has_live_owner
from engine.store.tables import WITHDRAWN, InterruptRow, RunRow, SnapshotRow, interrupts, runs
from engine.store.threads import refusal, scope_of, unfinished
from engine.values import to_json


@dataclass(frozen=True)
class Origin:
    """How a run came about, if not by hand: fork, trial, table, webhook, schedule, openai or mcp."""

    kind: str | None = None
    run: str | None = None  # of a fork or a trial, with the `journal` that it takes over
    journal: Sequence[Event] = ()
    batch: str | None = None
    row: int | None = None


BY_HAND = Origin()


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self,
        document: str,
        input: JsonValue,
        *,
        state: dict[str, JsonValue],
        needs: dict[str, list[str]],
        flow_name: str,
        flow_id: str | None = None,
        thread: str | None = None,
        model: str | None = None,
        rehearsal: bool = False,
        idempotency_key: str | None = None,
        origin: Origin = BY_HAND,
    ) -> tuple[str, Lease | None]:
        """A new run, owned by the caller. A repeated `idempotency_key` or row of a batch gives the earlier run.

        There is no lease for that, nor for a run that has to wait for its turn in a thread.
        """
        row = RunRow(
            id=secrets.token_hex(8),
            flow_id=flow_id,
            flow_name=flow_name,
            snapshot=hashlib.sha256(document.encode()).hexdigest(),
            journal_version=JOURNAL_VERSION,
            thread=thread,
            needs=to_json(needs),
            input=to_json(input),
            model=model,
            rehearsal=rehearsal,
            idempotency_key=idempotency_key,
            created=0,
            origin=origin.kind,
            started_by=acting.get(),
            forked_from=origin.run,
            batch_id=origin.batch,
            batch_row=origin.row,
            status="running",
            state=to_json(state),
        )
        row.thread_scope = thread and scope_of(row, flow_has_name=flow_name != UNTITLED)
        with self._database.write() as session:
            if earlier := _with_same_key(session, row):
                return earlier.id, None
            row.created, ahead = time.time(), unfinished(session, row)  # under the lock, so that this is the order
            if ahead and ahead.status == "paused":
                raise Conflict(refusal(session, ahead))
            if session.get(SnapshotRow, row.snapshot) is None:
                session.add(SnapshotRow(digest=row.snapshot, document=document))
                session.flush()
            session.add(row)
            if origin.journal:
                session.flush()
                insert_events(session.connection(), row.id, origin.journal)
            return row.id, None if ahead else _take(row)

    def claim(self, id: str, is_able: Callable[[RunRow], bool]) -> Lease | None:
        """Take on a run that has work to do and no live owner."""
        with self._database.write() as session:
            row = get_run(session, id)
            return _take(row) if row.status == "running" and not has_live_owner(row) and is_able(row) else None

    def renew(self, leases: Collection[Lease]) -> None:
        mine = runs.c.id.in_([lease.run for lease in leases]) & runs.c.owner.in_([lease.owner for lease in leases])
        with self._database.write() as session:
            session.connection().execute(update(runs).where(mine).values(lease_until=time.time() + LEASE_SECONDS))

    def needing_attention(self, leases: Collection[Lease]) -> set[str]:
        """Of these runs, those with a new decision, a request to cancel, or another owner."""
        ids, owners = [lease.run for lease in leases], [lease.owner for lease in leases]
        decided = select(InterruptRow.run_id).where(InterruptRow.status == "decided")
        changed = runs.c.cancel_requested | runs.c.id.in_(decided) | runs.c.owner.not_in(owners)
        with self._database.read() as session:
            return set(session.exec(select(RunRow.id).where(runs.c.id.in_(ids), changed)))

    def abandoned(self) -> list[RunRow]:
        with self._database.read() as session:
            rows = session.exec(select(RunRow).where(RunRow.status == "running"))
            return [row for row in rows if not has_live_owner(row)]

    def wake_due(self, only: str | None = None) -> None:
        """Paused runs whose wait has ended have work to do again."""
        due = [runs.c.wakes <= time.time(), runs.c.status == "paused", *([runs.c.id == only] if only else [])]
        with self._database.read() as session:
            if session.exec(select(RunRow.id).where(*due)).first() is None:
                return
        with self._database.write() as session:
            session.connection().execute(update(runs).where(*due).values(status="running", wakes=None))

    def reopen(self, id: str, model: str | None = None) -> None:
        """Make a failed run ready to be claimed again."""
        with self._database.write() as session:
            row = get_run(session, id)
            if row.status == "failed" and json.loads(row.error)["type"] == "rejected":
                raise Conflict(f"Run {id} was rejected, and a rejection is final. Start a new run.")
            if row.status in ("completed", "cancelled"):
                raise Conflict(f"Run {id} is {row.status}, so there is nothing to resume. Start a new run.")
            if row.status == "failed":
                if other := unfinished(session, row):
                    raise Conflict(refusal(session, other))
                row.status, row.error, row.cancel_requested = "running", "null", False
            row.model = model or row.model

    def request_cancel(self, id: str) -> None:
        """From here on none of its approvals can be decided. Its owner, or the next, ends it."""
        with self._database.write() as session:
            row = get_run(session, id)
            if row.status in ("completed", "failed"):
                raise Conflict(f"Run {id} has {row.status} already, so there is nothing to cancel.")
            if row.status != "cancelled":
                row.status, row.cancel_requested = "running", True
                still_open = (interrupts.c.run_id == id) & (interrupts.c.status == "open")
                session.connection().execute(update(interrupts).where(still_open).values(WITHDRAWN))

    def get(self, id: str) -> RunRow:
        with self._database.read() as session:
            return get_run(session, id)

    def with_interrupts(self, id: str) -> tuple[RunRow, list[InterruptRow]]:
        """The run and what it waits for, as of one moment."""
        with self._database.read() as session:
            return get_run(session, id), _open_interrupts(session, id)

    def recent(self, limit: int, flow_id: str | None = None) -> list[tuple[RunRow, list[InterruptRow]]]:
        query = select(RunRow).order_by(col(RunRow.created).desc()).limit(limit)
        with self._database.read() as session:
            rows = session.exec(query if flow_id is None else query.where(RunRow.flow_id == flow_id)).all()
            return [(row, _open_interrupts(session, row.id)) for row in rows]

    def document_of(self, run: RunRow) -> str:
        with self._database.read() as session:
            return session.exec(select(SnapshotRow.document).where(SnapshotRow.digest == run.snapshot)).one()


def get_run(session: Session, id: str) -> RunRow:
    row = session.get(RunRow, id)
    if row is None:
        raise NotFound(f'There is no run with the id "{id}". `wayline runs` lists them.')
    return row


def _open_interrupts(session: Session, run: str) -> list[InterruptRow]:
    query = select(InterruptRow).where(InterruptRow.run_id == run, InterruptRow.status == "open")
    return list(session.exec(query.order_by(col(InterruptRow.seq))))


def _with_same_key(session: Session, run: RunRow) -> RunRow | None:
    if run.batch_id:
        same_row = select(RunRow).where(RunRow.batch_id == run.batch_id, RunRow.batch_row == run.batch_row)
        return session.exec(same_row).first()
    if run.idempotency_key is None:
        return None
    query = select(RunRow).where(RunRow.flow_id == run.flow_id, RunRow.idempotency_key == run.idempotency_key)
    earlier = session.exec(query).first()
    if earlier and (earlier.input, earlier.rehearsal, earlier.thread) != (run.input, run.rehearsal, run.thread):
        raise Conflict("This Idempotency-Key was used before with another input. Use a new key for a new run.")
    return earlier


def _take(run: RunRow) -> Lease:
    if run.journal_version > JOURNAL_VERSION:
        raise StoreError(f"Run {run.id} was begun by a newer version of Wayline. Upgrade to carry it on.")
    lease = Lease(run.id, run.epoch + 1)
    lease.hold()
    run.owner, run.epoch, run.lease_until = lease.owner, lease.epoch, time.time() + LEASE_SECONDS
    return lease
