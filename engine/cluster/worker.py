"""One worker: it carries on the runs that jobs name, and shares in the sweeping and the duties."""

import asyncio
import logging
import time
from collections.abc import Callable

from engine import thread_pool
from engine.cluster.consumer import consume
from engine.duties import attend
from engine.errors import StoreError
from engine.runs.needs import lack
from engine.runs.runner import Runner
from engine.runs.workshop import WORKER_LEASE_SECONDS
from engine.store.leases import has_live_owner

logger = logging.getLogger(__name__)

MEND_SECONDS = 1


class Worker:
    def __init__(self, runner: Runner, concurrency: int) -> None:
        self._runner, self._store, self._workshop = runner, runner.store, runner.workshop
        self._concurrency = concurrency
        self._stopping, self._hurrying = asyncio.Event(), asyncio.Event()

    def stop(self) -> None:
        """Take no more work, and drain. Asked again, it does not wait for that."""
        (self._hurrying if self._stopping.is_set() else self._stopping).set()

    async def run(self, drain_seconds: float, tell: Callable[[str], None] = logger.info) -> None:
        thread_pool.install()
        sweeping = asyncio.create_task(self._runner.sweep_forever())  # to the last, since it also relays events
        try:
            await self._take_work(sweeping)
            if count := len(self._workshop.tasks()):
                tell(f"Waiting up to {drain_seconds:g} s for the runs under way: {count}.")
            await self._drain(drain_seconds)
            if count := len(self._workshop.tasks()):
                tell(f"Leaving runs to other workers: {count}.")
        finally:
            await self._runner.close()
            sweeping.cancel()
            await asyncio.wait([sweeping])

    async def _take_work(self, sweeping: asyncio.Task[None]) -> None:
        jobs = consume(self._store.database, self._carry_on, self._concurrency)
        tasks = [
            asyncio.create_task(work) for work in (jobs, self._mend(), attend(self._runner), self._stopping.wait())
        ]
        try:
            done, _ = await asyncio.wait([*tasks, sweeping], return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()  # a worker that has lost one of its parts must not look well
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (tasks := self._workshop.tasks()) and time.monotonic() < deadline and not self._hurrying.is_set():
            await asyncio.wait(tasks, timeout=0.1)

    async def _carry_on(self, run: str) -> None:
        """If this is cancelled the work goes on, under its lease."""
        while True:
            self._workshop.carry_on(run)
            row = await self._workshop.left_as(run)
            if row is None:
                return await asyncio.to_thread(self._decline_if_unable, run)
            following = row.thread and await asyncio.to_thread(self._store.threads.next_after, row)
            if not following or following.status != "running":
                return None
            run = following.id

    def _decline_if_unable(self, run: str) -> None:
        row = self._store.runs.get(run)
        if row.status == "running" and not has_live_owner(row) and (reason := lack(row, self._runner.tools)):
            self._store.jobs.decline(run, reason.replace(" here:", " to the worker:"))

    async def _mend(self) -> None:
        while True:
            await asyncio.sleep(MEND_SECONDS)
            try:
                await asyncio.to_thread(self._store.jobs.mend)
            except StoreError:
                await self._outlast_outage()

    async def _outlast_outage(self) -> None:
        """Nobody could renew a lease meanwhile. Owners that are alive get the time to, before they are replaced."""
        while not await asyncio.to_thread(self._store.database.is_reachable):  # noqa: ASYNC110
            await asyncio.sleep(MEND_SECONDS / 4)
        await asyncio.sleep(WORKER_LEASE_SECONDS / 3)
