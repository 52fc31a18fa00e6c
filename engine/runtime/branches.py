"""Work that goes on side by side, where any part may stop to wait for a person."""

import asyncio
from collections.abc import Awaitable, Callable

from engine.runtime.journal import Journal
from engine.runtime.signals import Rejected, Suspended

Work = Callable[[], Awaitable[None]]


class Branches:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._tasks: dict[Work, asyncio.Task[None]] = {}
        self._parked: dict[Work, Suspended] = {}
        self._error: BaseException | None = None
        self._changed = asyncio.Event()

    def spawn(self, work: Work) -> None:
        """Start `work`, which is called again each time that it was suspended and a decision has come."""
        self._tasks[work] = asyncio.create_task(self._carry(work))

    async def run(self, first: Work) -> None:
        """Run `first` and all that is spawned. Raises the first error, or Suspended if all that is left waits."""
        self.spawn(first)
        try:
            while self._error is None and len(self._tasks) > len(self._parked):
                self._changed.clear()
                await self._changed.wait()
            awaited = {interrupt for parked in self._parked.values() for interrupt in parked.interrupts}
        finally:
            self._cancel_all()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._error:
            raise self._error
        if awaited:
            raise Suspended(awaited)

    async def _carry(self, work: Work) -> None:
        try:
            while suspension := await self._attempt(work):
                self._parked[work] = suspension
                self._changed.set()
                await self._journal.until_decided(suspension.interrupts)
                del self._parked[work]
        except (Exception, Rejected) as error:
            self._error = self._error or error
            self._cancel_all()  # at once, so that no other branch begins anything new
        finally:
            del self._tasks[work]
            self._changed.set()

    async def _attempt(self, work: Work) -> Suspended | None:
        try:
            await work()
        except Suspended as suspension:
            return suspension
        return None

    def _cancel_all(self) -> None:
        for task in self._tasks.values():
            if task is not asyncio.current_task() and not task.cancelling():
                task.cancel()
