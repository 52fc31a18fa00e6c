"""The job queue of a cluster, which Procrastinate keeps in PostgreSQL.

A job says "execute this run until it ends or pauses". It only wakes a worker: the run's lease decides who executes it.
So jobs need none of Procrastinate's locks, a second one for the same run does no harm, and one that is lost is made
again from the run's row.
"""

import random
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

from sqlalchemy import Connection, text

from engine.errors import StoreError
from engine.store.db.database import Database

QUEUE, TASK = "wayline", "wayline.carry_on"
STALE_SECONDS = 5  # without a heartbeat, after which a worker counts as gone
NO_WORKER = "No worker is running, so this run waits. Start one on the same database: wayline worker"

_ALIVE = f"SELECT id FROM procrastinate_workers WHERE last_heartbeat > now() - interval '{STALE_SECONDS} seconds'"
_OURS = f"queue_name = '{QUEUE}'"
_SWEEPING = text("SELECT pg_try_advisory_xact_lock(hashtextextended('wayline sweep', 0))")
_DROP_STALLED = text(
    f"DELETE FROM procrastinate_jobs WHERE id IN (SELECT id FROM procrastinate_jobs WHERE {_OURS} AND status = 'doing' "
    f"AND (worker_id IS NULL OR worker_id NOT IN ({_ALIVE})) FOR UPDATE SKIP LOCKED)"
)
_WITH_JOB = f"SELECT args ->> 'run' FROM procrastinate_jobs WHERE {_OURS} AND status = 'todo'"
_WITH_JOB_AMONG = text(f"{_WITH_JOB} AND args ->> 'run' = ANY(:runs)")
_ORPHANS = text(
    "SELECT id FROM runs WHERE status = 'running' AND queued IS NULL AND (owner IS NULL OR lease_until < :now) "
    f"EXCEPT {_WITH_JOB}"
)
_DECLINED = text(
    f"SELECT args ->> 'run', args ->> 'declined' FROM procrastinate_jobs WHERE {_OURS} AND args ->> 'declined' <> ''"
)


def _insert_jobs(connection: Connection, arguments: list[dict[str, Any]], **terms: Any) -> None:
    from procrastinate.exceptions import ConnectorException
    from procrastinate.jobs import Job

    jobs = [
        Job(queue=QUEUE, task_name=TASK, lock=None, queueing_lock=None, task_kwargs=one, **terms) for one in arguments
    ]
    try:
        _job_manager().batch_defer_jobs(jobs, connection=connection.connection.driver_connection)
    except ConnectorException as error:
        connection.invalidate()
        raise StoreError("Cannot add to the workers' queue. Check that PostgreSQL is running.") from error.__cause__


def count_workers(connection: Connection) -> int:
    """How many workers are alive."""
    return len(connection.execute(text(_ALIVE)).all())


class JobQueue:
    """Adds jobs, replaces lost ones, and explains why a run is still waiting."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen_at, self._has_workers, self._declined = -1.0, True, {}

    def enqueue(self, connection: Connection, runs: Sequence[str], *, is_new: bool = False) -> None:
        """Add a job for each run, in the commit that gives it work to do. Runs that have begun go before new ones."""
        if runs:
            _insert_jobs(connection, [{"run": run} for run in runs], priority=0 if is_new else 1)

    def enqueue_missing(self, runs: list[str]) -> None:
        """Add a job for each of these runs that has none."""
        with self._database.transaction("rows", notify=False) as connection:
            have_one = set(connection.scalars(_WITH_JOB_AMONG, {"runs": runs}))
            self.enqueue(connection, [run for run in runs if run not in have_one], is_new=True)

    def requeue_orphans(self) -> None:
        """Drop the jobs of workers that are gone, and make one for each run that has work and no owner or job."""
        with self._database.transaction("rows", notify=False) as connection:
            if connection.scalar(_SWEEPING):
                connection.execute(_DROP_STALLED)
                self.enqueue(connection, connection.scalars(_ORPHANS, {"now": time.time()}).all())

    def decline(self, run: str, reason: str) -> None:
        """Put the run back in the queue for a moment, in case another worker has what it needs."""
        later = datetime.now(UTC) + timedelta(seconds=random.uniform(1, 3))
        with self._database.transaction("rows", notify=False) as connection:
            _insert_jobs(connection, [{"run": run, "declined": reason}], scheduled_at=later)

    def why_unclaimed(self, run: str) -> str | None:
        """Why no worker takes the run, as of at most a second ago. None if one will."""
        if time.monotonic() > self._seen_at + 1:
            with suppress(StoreError), self._database.transaction("read") as connection:
                self._has_workers = connection.scalar(text(_ALIVE)) is not None
                self._declined = {row[0]: row[1] for row in connection.execute(_DECLINED)}
            self._seen_at = time.monotonic()
        return self._declined.get(run) if self._has_workers else NO_WORKER


@cache
def _job_manager() -> Any:
    from procrastinate import SyncPsycopgConnector
    from procrastinate.manager import JobManager

    return JobManager(SyncPsycopgConnector())  # never opened: each call brings its own connection
