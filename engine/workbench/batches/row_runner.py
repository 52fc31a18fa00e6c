"""The loop that batches and evaluations share: so many rows at a time, under a lease, until it is stopped."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Protocol, TypeVar

from engine.errors import Conflict
from engine.runs.results import Result
from engine.runs.runner import Runner
from engine.store.runs.batches import BATCH_LEASE_SECONDS, RowRun

T = TypeVar("T")

_tasks: dict[str, asyncio.Task[None]] = {}


class LeasedStore(Protocol):
    """The store of batches, or that of evaluations."""

    def is_running(self, id: str) -> bool: ...

    def renew_lease(self, id: str) -> None: ...


def has_task(id: str) -> bool:
    """Whether this process is working on the batch or the evaluation."""
    return id in _tasks


def start_task(id: str, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
    """Start work on a batch or an evaluation, once this process's earlier work on it has ended."""
    before = _tasks.get(id)

    async def in_turn() -> None:
        if before:
            await asyncio.wait([before])
        await work()

    task = _tasks[id] = asyncio.create_task(in_turn())
    task.add_done_callback(lambda _: _tasks.get(id) is task and _tasks.pop(id))
    return task


class RowRunner:
    """Executes the runs that have one `batch_id`."""

    def __init__(self, runner: Runner, store: LeasedStore, id: str) -> None:
        self._runner, self._store, self._id = runner, store, id
        self._is_stopped = False

    async def for_each(self, rows: Iterable[T], work: Callable[[T], Awaitable[None]], concurrency: int) -> None:
        """Work on each row, so many at a time, while renewing the lease."""
        waiting = iter(rows)

        async def worker() -> None:
            for row in waiting:
                await work(row)
                if self._is_stopped:
                    return

        async def renew_lease_forever() -> None:
            while True:
                await asyncio.to_thread(self._store.renew_lease, self._id)
                await asyncio.sleep(BATCH_LEASE_SECONDS / 3)

        tasks = [asyncio.create_task(worker()) for _ in range(concurrency)]
        renewing = asyncio.create_task(renew_lease_forever())
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in (renewing, *tasks):
                task.cancel()

    async def execute(
        self, earlier: RowRun | None, start: Callable[[], Awaitable[str]], *, resume: bool
    ) -> Result | None:
        """Start a run unless there is an `earlier` one, and wait until it ends or pauses. None if stopped before.

        So a row that waits for a person gives up its place, and one that waits for a worker keeps it.
        """
        if not await self._is_running():
            return None
        run = earlier.id if earlier else await start()
        if resume:
            with suppress(Conflict):  # someone else has seen it through
                await self._runner.resume(run, even_if_cancelled=True)
        if not await self._is_running():  # a stop in the last moment may have missed this run
            await self._cancel(run)
        while (result := await self._runner.wait(run)).status == "running" and await self._is_running():  # noqa: ASYNC110
            await asyncio.sleep(1)
        return result

    async def cancel_all(self) -> None:
        """End the work of the runs that are running."""
        runs = await asyncio.to_thread(self._runner.store.batches.row_runs, self._id)
        await asyncio.gather(*(self._cancel(run.id) for run in runs.values() if run.status == "running"))

    async def _cancel(self, run: str) -> None:
        with suppress(Conflict):  # it has just ended
            await self._runner.wait(await self._runner.cancel(run))

    async def _is_running(self) -> bool:
        self._is_stopped = not await asyncio.to_thread(self._store.is_running, self._id)
        return not self._is_stopped
