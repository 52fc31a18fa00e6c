"""Work that goes on side by side, where any part may stop to wait for a person or a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import nullcontext

from engine.runtime.journal import Journal
from engine.runtime.signals import Halted, Rejected, Suspended

Work = Callable[[], Awaitable[None]]


class Branches:
    """At most `limit` are at work at once. One that waits gives up its place."""

    def __init__(self, journal: Journal, limit: int | None = None) -> None:
        self._journal = journal
        self._places = asyncio.Semaphore(limit) if limit else nullcontext()
        self._tasks: dict[Work, asyncio.Task[None]] = {}
        self._parked: dict[Work, Suspended] = {}
        self._error: BaseException | None = None
        self._is_stopped = False
        self._changed = asyncio.Event()

    def spawn(self, work: Work) -> None:
        """Start `work`, which is called again each time that it was suspended and its wait is over."""
        self._tasks[work] = asyncio.create_task(self._carry(work))

    def stop(self) -> None:
        """Cancel the other branches at once, so that none begins anything new."""
        self._is_stopped = True
        self._changed.set()
        for task in self._tasks.values():
            if task is not asyncio.current_task() and not task.cancelling():
                task.cancel()

    async def run(self, works: Iterable[Work]) -> None:
        """Run these and all that is spawned. Raises the first error, or Suspended if all that is left waits."""
        for work in works:
            self.spawn(work)
        try:
            while not self._is_stopped and len(self._tasks) > len(self._parked):
                self._changed.clear()
                await self._changed.wait()
            waiting = [] if self._is_stopped else list(self._parked.values())
        finally:
            self.stop()
            if self._tasks:
                await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._error:
            raise self._error
        if waiting:
            raise Suspended.of_all(waiting)

    async def _carry(self, work: Work) -> None:
        try:
            while suspension := await self._attempt(work):
                self._parked[work] = suspension
                self._changed.set()
                await self._journal.until_over(suspension)
                del self._parked[work]
        except (Exception, Rejected, Halted) as error:
            self._error = self._error or error
            self.stop()
        finally:
            del self._tasks[work]
            if len(self._tasks) <= len(self._parked):
                self._changed.set()

    async def _attempt(self, work: Work) -> Suspended | None:
        try:
            async with self._places:
                await work()
        except Suspended as suspension:
            return suspension.with_traceback(None)  # its frames would keep the whole unwound step alive
        return None
