"""The supervisor of the runs that this process is executing."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from engine.errors import StoreError
from engine.runs.requirements import missing_requirements
from engine.runs.supervision.dispatch import Dispatch
from engine.runs.supervision.heartbeat import HEARTBEAT_SECONDS, keep_lease_alive
from engine.runs.supervision.queue_poller import QueuePoller
from engine.runs.supervision.session import CrashLoopGuard, LoadedRun, RunSession
from engine.runtime.definition.node import Kinds
from engine.runtime.definition.tools import Toolbox
from engine.store import Store
from engine.store.db.tables import RunRow
from engine.store.runs.leases import Lease, LeaseLost, has_live_owner

logger = logging.getLogger(__name__)


class RunSupervisor:
    """Owns the asyncio task of each run that this process is executing.

    The task claims the run's lease and starts a `RunSession`, and does so again while the run has work to do.
    """

    def __init__(self, store: Store, tools: Toolbox, dispatch: Dispatch, pace: float, kinds: Kinds) -> None:
        self.dispatch = dispatch
        self._store, self._tools, self._pace, self._kinds = store, tools, pace, kinds
        self._tasks: dict[str, asyncio.Task[RunRow | None]] = {}
        self._sessions: dict[str, RunSession] = {}
        self._rescheduled: set[str] = set()  # the runs that were scheduled again while they had a task
        self._crash_guard = CrashLoopGuard()
        self._is_closed = False
        self.queues = QueuePoller(store, dispatch.queue, self._can_execute, self._dispatch_if_idle)

    def tasks(self) -> list[asyncio.Task[RunRow | None]]:
        return list(self._tasks.values())

    def is_executing(self, run: str) -> bool:
        return run in self._tasks

    def schedule(self, run: str, lease: Lease | None = None, new: LoadedRun | None = None) -> None:
        """Execute the run in this process, if it has work to do and no other live owner.

        A run that has just been stored comes with its `lease`, and as `new`, so that nothing is read back.
        """
        if self._is_closed:
            return
        if run in self._tasks:
            self._rescheduled.add(run)
            if session := self._sessions.get(run):
                session.wake()
            return
        self.dispatch.errors.pop(run, None)
        self._tasks[run] = asyncio.create_task(self._supervise(run, lease, new))

    async def adopt(self, run: RunRow) -> None:
        """Execute a run that has no owner. One that is queued waits for its turn."""
        if run.queued is None:
            self.schedule(run.id)
        else:
            await self.queues.adopt(run.id)

    async def join(self, run: str) -> RunRow | None:
        """Wait for the run's task, if it has one. Returns the run's row if that task ended or paused it."""
        if (task := self._tasks.get(run)) is None:
            return None
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    async def abort(self, run: str) -> None:
        """Stop executing the run, and leave it as a failure that can be resumed."""
        while task := self._tasks.get(run):
            if session := self._sessions.get(run):
                session.abort()
            await asyncio.wait([task], timeout=HEARTBEAT_SECONDS)

    async def close(self) -> None:
        """Cancel every task, and schedule no more. The runs stay `running`, for the next process to take over."""
        self._is_closed = True
        tasks, leases = self.tasks(), [session.lease for session in self._sessions.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if leases and self._store.database.is_shared:
            with suppress(StoreError):  # then they expire
                await asyncio.to_thread(self._store.runs.release_leases, leases)

    async def _supervise(self, run: str, lease: Lease | None, new: LoadedRun | None) -> RunRow | None:
        row = None
        try:
            while True:
                self._rescheduled.discard(run)
                if lease := lease or await self._claim(run):
                    session = RunSession(self._store, lease, self.dispatch.bus, self._tools, self._pace, self._kinds)
                    self._sessions[run] = session
                    try:
                        with keep_lease_alive(self._store, lease, session.wake):
                            row = await session.run(self._crash_guard, new)
                    except LeaseLost:
                        row = None
                    finally:
                        del self._sessions[run]
                        lease.mark_unused()
                        if lease.holds_place:
                            self.queues.notify()
                    lease = new = None
                    if not row or row.status == "running":
                        continue
                if run not in self._rescheduled:
                    return row
        except Exception as error:
            self.dispatch.report_error(run, error)
            if not isinstance(error, StoreError):
                logger.exception("Run %s stopped unexpectedly", run)
            return None
        finally:
            del self._tasks[run]
            self._rescheduled.discard(run)
            self.queues.out_of_turn.discard(run)
            self.dispatch.bus.notify(run)

    async def _claim(self, id: str) -> Lease | None:
        """Take the run's lease. If an earlier run of its thread must go first and has no owner, schedule that."""

        def may_go(run: RunRow) -> bool:
            return (run.id == id or id not in self.queues.out_of_turn) and self._can_execute(run)

        def claim() -> Lease | RunRow | None:
            run = self._store.runs.get(id)
            if run.status != "running":
                return None
            # If the earlier run cannot continue, this one is claimed all the same: its session fails and says why.
            earlier = None if run.cancel_requested else self._store.threads.blocker_of(run)
            if earlier and earlier.status == "running" and (has_live_owner(earlier) or self._can_execute(earlier)):
                return earlier
            return self._store.runs.claim(id, may_go, self.dispatch.lease_seconds)

        found = await asyncio.to_thread(claim)
        if not isinstance(found, RunRow):
            return found
        if not has_live_owner(found) and self.dispatch.should_adopt(found):
            await self.adopt(found)
        return None

    def _dispatch_if_idle(self, run: str) -> None:
        if run not in self._tasks:
            self.dispatch.submit(partial(self.schedule, run))

    def _can_execute(self, run: RunRow) -> bool:
        return missing_requirements(run, self._tools) is None
