"""New runs on their way into the store, and the statements that insert them within their flows' limits."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Any

from sqlalchemy import Connection, Row, bindparam, text
from sqlmodel import select

from engine.errors import OverBudget
from engine.origins import EVALUATION_ORIGIN
from engine.runtime.journal.events import Event
from engine.store.db.bulk import insert_rows, lock_runs
from engine.store.db.limit_tables import flow_limits
from engine.store.db.tables import SnapshotRow, runs
from engine.store.flows.limits import budget_refusal, limits_of
from engine.store.runs.jobs import JobQueue
from engine.store.runs.journal import insert_events
from engine.store.runs.leases import Lease

_COLUMNS = runs.c.keys()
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


@dataclass(frozen=True)
class Snapshot:
    """A flow's JSON as a run pins it. Runs of the same flow share one, by its digest."""

    document: str

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.document.encode()).hexdigest()


@dataclass
class PendingRun:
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
        limits = None if values["origin"] == EVALUATION_ORIGIN else limits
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


def insert_runs(connection: Connection, pending: list[PendingRun], is_repeat: bool) -> list[OverBudget | None]:
    """Insert each run that its flow's budget allows, and return the refusal of each other."""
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
