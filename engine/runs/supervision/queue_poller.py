"""Starting queued runs: those that wait for a place under their flow's limit on runs at once."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from engine.errors import StoreError
from engine.store import Store
from engine.store.db.tables import RunRow
from engine.store.runs.jobs import JobQueue

UNCLAIMED_SECONDS = 5  # after which a queued run that has not taken its turn counts as left behind


class QueuePoller:
    """Dispatches queued runs when their turn has come."""

    def __init__(
        self,
        store: Store,
        jobs: JobQueue | None,
        can_execute: Callable[[RunRow], bool],
        dispatch: Callable[[str], None],
    ) -> None:
        self.out_of_turn: set[str] = set()  # the runs whose next claim passes those that are queued before them
        self._store, self._jobs, self._can_execute, self._dispatch = store, jobs, can_execute, dispatch
        self._due_since: dict[str, float] = {}  # when this process first saw that each run's turn had come
        self._changed: asyncio.Event | None = None  # only while `poll_forever` runs

    async def poll_forever(self, seconds: float) -> None:
        """Dispatch every caller's runs. This is not for a command, which would leave others' runs half done."""
        changed = self._changed = asyncio.Event()
        try:
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds):
                        await changed.wait()
                changed.clear()
                with suppress(StoreError):
                    for run in await self._due():
                        self._dispatch(run)
        finally:
            self._changed = None

    def notify(self) -> None:
        """Poll now: a place is free, or a run has joined a queue."""
        if self._changed:
            self._changed.set()

    async def adopt(self, run: str) -> None:
        """Dispatch one run if its turn has come, unless `poll_forever` will.

        If no process polls, a run that an earlier command has left never takes its turn. This one then passes it.
        """
        if self._changed:
            return
        due, now = await self._due(), time.monotonic()
        self._due_since = {id: self._due_since.get(id, now) for id in due}
        is_stalled = any(now - since >= UNCLAIMED_SECONDS for since in self._due_since.values())
        if is_stalled and run not in due:
            self.out_of_turn.add(run)
        if is_stalled or run in due:
            self._dispatch(run)

    async def _due(self) -> list[str]:
        return await asyncio.to_thread(self._store.run_queue.due, self._can_execute, queue=self._jobs)
