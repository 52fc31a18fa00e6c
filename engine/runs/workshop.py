"""The runs that this process is working on: one task each, with their leases kept alive."""

import asyncio
import logging
import time
from contextlib import suppress

from engine.errors import StoreError
from engine.runs.feed import Feed
from engine.runs.needs import lack
from engine.runs.stretch import Stretch
from engine.runtime.tools import Toolbox
from engine.store import Store
from engine.store.leases import LEASE_SECONDS, Lease, LeaseLost, has_live_owner
from engine.store.tables import RunRow

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.1  # how soon a decision from another process is seen
REST_SECONDS = 60


class Workshop:
    def __init__(self, store: Store, tools: Toolbox, pace: float) -> None:
        self.feed = Feed()
        self.troubles: dict[str, Exception] = {}  # why work on a run stopped without its journal saying so
        self._store, self._tools, self._pace = store, tools, pace
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._stretches: dict[str, Stretch] = {}
        self._asked_again: set[str] = set()
        self._rests_until = 0.0
        self._keeper: asyncio.Task[None] | None = None

    def is_working_on(self, run: str) -> bool:
        return run in self._tasks

    def is_able(self, run: RunRow) -> bool:
        return lack(run, self._tools) is None

    def is_resting(self, run: str) -> bool:
        """After trouble with the store, trying again at once would only repeat the call that was in flight."""
        return run in self.troubles and time.monotonic() < self._rests_until

    def carry_on(self, run: str, lease: Lease | None = None) -> None:
        """Work on the run, if it has work to do and no other live owner."""
        if run in self._tasks:
            self._asked_again.add(run)
            if stretch := self._stretches.get(run):
                stretch.poke()
            return
        self.troubles.pop(run, None)
        self._tasks[run] = asyncio.create_task(self._work(run, lease))
        if self._keeper is None:
            self._keeper = asyncio.create_task(self._keep())

    async def interrupt(self, run: str) -> None:
        while task := self._tasks.get(run):
            if stretch := self._stretches.get(run):
                stretch.interrupt()
            await asyncio.wait([task], timeout=POLL_SECONDS)

    async def close(self) -> None:
        """Stop all work. The runs stay `running`, for the next process to take over."""
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, run: str, lease: Lease | None) -> None:
        try:
            while True:
                self._asked_again.discard(run)
                if lease := lease or await self._claim(run):
                    await self._run_stretch(lease)
                    lease = None
                elif run not in self._asked_again:
                    return
        except Exception as error:
            self.troubles[run], self._rests_until = error, time.monotonic() + REST_SECONDS
            if not isinstance(error, StoreError):
                logger.exception("Run %s stopped unexpectedly", run)
        finally:
            del self._tasks[run]
            self.feed.end(run)
            if not self._tasks and self._keeper:
                self._keeper.cancel()
                self._keeper = None

    async def _claim(self, id: str) -> Lease | None:
        def ahead() -> RunRow | None:
            run = self._store.runs.get(id)
            return None if run.cancel_requested or run.status != "running" else self._store.threads.ahead_of(run)

        # A run waits for the one before it in its thread. If that cannot go on, its stretch fails and says why.
        earlier = await asyncio.to_thread(ahead)
        if earlier and earlier.status == "running" and (has_live_owner(earlier) or self.is_able(earlier)):
            if not has_live_owner(earlier):
                self.carry_on(earlier.id)
            return None
        return await asyncio.to_thread(self._store.runs.claim, id, self.is_able)

    async def _run_stretch(self, lease: Lease) -> None:
        stretch = self._stretches[lease.run] = Stretch(self._store, lease, self.feed, self._tools, self._pace)
        try:
            with suppress(LeaseLost):
                await stretch.run()
        finally:
            del self._stretches[lease.run]
            lease.drop()

    async def _keep(self) -> None:
        renewed = time.monotonic()
        while True:
            await asyncio.sleep(POLL_SECONDS)
            leases = [stretch.lease for stretch in self._stretches.values()]
            with suppress(StoreError):  # each run meets the same trouble at its next write, and reports it
                await asyncio.to_thread(self._store.interrupts.expire_due, [lease.run for lease in leases])
                for run in await asyncio.to_thread(self._store.runs.needing_attention, leases):
                    if stretch := self._stretches.get(run):
                        stretch.poke()
                if time.monotonic() - renewed > LEASE_SECONDS / 6:
                    await asyncio.to_thread(self._store.runs.renew, leases)
                    renewed = time.monotonic()
