"""Removing old runs and their files. What waits or runs is never removed, nor a thread's memory, nor the audit log."""

import math
import time

from sqlalchemy import ColumnElement, delete, exists, func, select

from engine.store.db.bulk import lock_runs
from engine.store.db.database import Database
from engine.store.db.evaluation_tables import evaluations
from engine.store.db.invitation_tables import announcements, invitation_links
from engine.store.db.tables import Row, events, interrupts, runs
from engine.store.files import remove_files_of
from engine.store.flows.limits import keep_spending_of

_BATCH_SIZE = 200  # so that no other writer waits for long
_batches, _deliveries, _snapshots = (Row.metadata.tables[name] for name in ("batches", "deliveries", "snapshots"))
_OF_RUNS = (_deliveries, announcements, invitation_links, interrupts, events)


class Retention:
    """Counts and prunes the runs that ended long enough ago."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, days: float) -> int:
        """How many runs `prune` would remove."""
        with self._database.transaction("read") as connection:
            return connection.execute(select(func.count()).where(_is_removable(_cutoff(days)))).scalar_one()

    def prune(self, days: float, seconds: float = math.inf) -> int:
        """Remove the runs that ended more than so many days ago, for at most `seconds`, and give their number."""
        moment, deadline, removed = _cutoff(days), time.monotonic() + seconds, 0
        # Tables go first, or one could be resumed without its runs.
        with self._database.transaction("write", notify=False) as connection:
            connection.execute(delete(_batches).where(_is_old_batch(moment)))
        while time.monotonic() < deadline and (ids := self._next_batch(moment)):
            with self._database.transaction("rows") as connection:
                lock_runs(connection, ids)
                ids = connection.scalars(select(runs.c.id).where(runs.c.id.in_(ids), _is_old(moment))).all()
                remove_files_of(connection, ids)
                keep_spending_of(connection, ids)
                for column in (*(table.c.run_id for table in _OF_RUNS), runs.c.id):
                    connection.execute(delete(column.table).where(column.in_(ids)))  # pyright: ignore[reportArgumentType]
            removed += len(ids)
        if removed:
            self._prune_snapshots()
        return removed

    def _next_batch(self, moment: float) -> list[str]:
        with self._database.transaction("read") as connection:
            return list(connection.scalars(select(runs.c.id).where(_is_removable(moment)).limit(_BATCH_SIZE)))

    def _prune_snapshots(self) -> None:
        with self._database.transaction("read") as connection:
            unused = connection.scalars(select(_snapshots.c.digest).except_(select(runs.c.snapshot))).all()
        for digest in unused:
            this = _snapshots.c.digest == digest
            with self._database.transaction("rows") as connection:
                connection.execute(select(_snapshots.c.digest).where(this).with_for_update())  # a run may be starting
                connection.execute(delete(_snapshots).where(this, ~exists().where(runs.c.snapshot == digest)))


def _cutoff(days: float) -> float:
    return time.time() - days * 24 * 3600


def _is_old(moment: float) -> ColumnElement[bool]:
    """Whether a run ended before that moment.

    A lease is renewed for as long as a run is worked on, so its end is a few seconds after the run's.
    """
    has_ended = runs.c.status.in_(["completed", "failed", "cancelled"])
    return has_ended & (runs.c.created < moment) & (runs.c.lease_until < moment)


def _is_old_batch(moment: float) -> ColumnElement[bool]:
    has_later_run = exists().where(runs.c.batch_id == _batches.c.id, ~_is_old(moment)).correlate(_batches)
    return (_batches.c.status != "running") & (_batches.c.created < moment) & ~has_later_run


def _is_removable(moment: float) -> ColumnElement[bool]:
    """The condition that a run may be pruned. A table's runs go together, and an evaluation's once it is done."""
    unfinished = select(evaluations.c.id).where(evaluations.c.status != "done")
    kept = select(_batches.c.id).where(~_is_old_batch(moment)).union_all(unfinished)
    return _is_old(moment) & (runs.c.batch_id.is_(None) | runs.c.batch_id.not_in(kept))
