"""The runs that this process is working on, with one task each."""

import asyncio
import logging
import time
from contextlib import suppress

from sqlalchemy import URL

from engine.errors import StoreError
from engine.runs.feed import Feed
from engine.runs.keeper import POLL_SECONDS, kept
from engine.runs.needs import lack
from engine.runs.shared_feed import SharedFeed
from engine.runs.stretch import Start, Stretch
from engine.runs.suspects import Suspects
from engine.runtime.tools import Toolbox
from engine.store import Store
from engine.store.leases import LEASE_SECONDS, Lease, LeaseLost, has_live_owner
from engine.store.tables import RunRow

logger = logging.getLogger(__name__)

REST_SECONDS = 60
WORKER_LEASE_SECONDS = 6  # short, since there are others to take over


class Workshop:
    """If runs are `queued`, it works only on those that a job names."""

    def __init__(self, store: Store, tools: Toolbox, pace: float, queued: bool) -> None:
        url = store.database.location
        self.feed, self.is_queued = SharedFeed(url) if queued and isinstance(url, URL) else Feed(), queued
        self.troubles: dict[str, Exception] = {}  # why work on a run stopped without its journal saying so
        self._store, self._tools, self._pace = store, tools, pace
        self._tasks: dict[str, asyncio.Task[RunRow | None]] = {}
        self._stretches: dict[str, Stretch] = {}
        self._asked_again: set[str] = set()
        self._rests_until = 0.0
        self._suspects = Suspects()

    def tasks(self) -> list[asyncio.Task[RunRow | None]]:
        return list(self._tasks.values())

    def is_working_on(self, run: str) -> bool:
        return run in self._tasks

    def is_able(self, run: RunRow) -> bool:
        return lack(run, self._tools) is None

    def volunteers_for(self, run: RunRow) -> bool:
        """Whether it takes on a run that nobody is working on. Ending one needs no worker."""
        return run.cancel_requested if self.is_queued else self.is_able(run)

    def why_not_taken(self, run: RunRow) -> str | None:
        if self.is_queued:
            return None if run.cancel_requested else self._store.jobs.why_not_taken(run.id)
        return str(self.troubles.get(run.id) or "") or lack(run, self._tools)

    def is_resting(self, run: str) -> bool:
        """After trouble with the store, trying again at once would only repeat the call that was in flight."""
        return run in self.troubles and time.monotonic() < self._rests_until

    def carry_on(self, run: str, lease: Lease | None = None, new: Start | None = None) -> None:
        """Work on the run, if it has work to do and no other live owner."""
        if run in self._tasks:
            self._asked_again.add(run)
            if stretch := self._stretches.get(run):
                stretch.poke()
            return
        self.troubles.pop(run, None)
        self._tasks[run] = asyncio.create_task(self._work(run, lease, new))

    async def left_as(self, run: str) -> RunRow | None:
        """Wait while this process works on the run. Gives its row, if that work ended or paused it."""
        if (task := self._tasks.get(run)) is None:
            return None
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    async def interrupt(self, run: str) -> None:
        while task := self._tasks.get(run):
            if stretch := self._stretches.get(run):
                stretch.interrupt()
            await asyncio.wait([task], timeout=POLL_SECONDS)

    async def close(self) -> None:
        """Stop all work. The runs stay `running`, for the next process to take over."""
        tasks, leases = self.tasks(), [stretch.lease for stretch in self._stretches.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if leases and self._store.database.is_shared:
            with suppress(StoreError):  # then they run out
                await asyncio.to_thread(self._store.runs.release, leases)

    async def _work(self, run: str, lease: Lease | None, new: Start | None) -> RunRow | None:
        row = None
        try:
            while True:
                self._asked_again.discard(run)
                if lease := lease or await self._claim(run):
                    row, lease, new = await self._run_stretch(lease, new), None, None
                    if not row or row.status == "running":
                        continue
                if run not in self._asked_again:
                    return row
        except Exception as error:
            if self.is_queued:  # the run gets a new job
                logger.warning("Run %s stopped, and will be taken up again: %s", run, error)
            else:
                self.troubles[run], self._rests_until = error, time.monotonic() + REST_SECONDS
            if not isinstance(error, StoreError):
                logger.exception("Run %s stopped unexpectedly", run)
            return None
        finally:
            del self._tasks[run]
            self._asked_again.discard(run)
            self.feed.stir(run)

    async def _claim(self, id: str) -> Lease | None:
        def claim() -> Lease | RunRow | None:
            run = self._store.runs.get(id)
            if run.status != "running":
                return None
            # A run waits for the one before it in its thread. If that cannot go on, its stretch fails and says why.
            earlier = None if run.cancel_requested else self._store.threads.ahead_of(run)
            if earlier and earlier.status == "running" and (has_live_owner(earlier) or self.is_able(earlier)):
                return earlier
            return self._store.runs.claim(id, self.is_able, WORKER_LEASE_SECONDS if self.is_queued else LEASE_SECONDS)

        found = await asyncio.to_thread(claim)
        if not isinstance(found, RunRow):
            return found
        if not has_live_owner(found) and self.volunteers_for(found):
            self.carry_on(found.id)
        return None

    async def _run_stretch(self, lease: Lease, new: Start | None) -> RunRow | None:
        stretch = self._stretches[lease.run] = Stretch(self._store, lease, self.feed, self._tools, self._pace)
        try:
            with kept(self._store, stretch):
                return await stretch.run(self._suspects, new)
        except LeaseLost:
            return None
        finally:
            del self._stretches[lease.run]
            lease.drop()
