"""Runs concurrent branches, any of which may be suspended to wait for a person or a time."""

import asyncio
import heapq
import time
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from inspect import CORO_CREATED, getcoroutinestate
from itertools import count
from typing import Generic, TypeVar

from engine.runtime.journal.signals import Halted, Rejected, Suspended
from engine.runtime.journal.writer import Journal

T = TypeVar("T", bound=Hashable)

_STARTS_AT_ONCE = 200  # in one pass of the event loop


class BranchGroup(Generic[T]):
    """Calls `work` for each of a number of items, at most `limit` at once.

    A branch that is suspended gives up its place and its task. When its wait is over, `work` is called for it again.
    """

    def __init__(self, journal: Journal, work: Callable[[T], Awaitable[None]], limit: int | None = None) -> None:
        self._journal, self._work, self._limit = journal, work, limit
        self.suspended: dict[T, Suspended] = {}
        self._queued: deque[T] = deque()
        self._tasks: dict[T, asyncio.Task[None]] = {}
        self._restarting: set[T] = set()
        self._by_interrupt: dict[str, T] = {}
        self._timers: list[tuple[float, int, T]] = []  # a heap
        self._numbers = count()
        self._error: BaseException | None = None
        self._is_stopped = False
        self._changed = asyncio.Event()

    def add(self, item: T) -> None:
        """Start another branch, while `run` is under way."""
        self._queued.append(item)
        self._start_one()

    def unfinished(self) -> list[T]:
        """The items whose branches are running, queued or suspended."""
        return [*self._tasks, *self._queued, *self.suspended]

    def restart(self, item: T) -> None:
        """Abandon what a branch is doing or waiting for, and call `work` for it again."""
        if self.suspended.pop(item, None):
            self.add(item)
        elif (task := self._tasks.get(item)) and getcoroutinestate(task.get_coro()) != CORO_CREATED:  # pyright: ignore[reportArgumentType]
            self._restarting.add(item)
            task.cancel()

    def stop(self) -> None:
        """Cancel the other branches at once, so that none begins anything new."""
        self._is_stopped = True
        self._changed.set()
        for task in self._tasks.values():
            if task is not asyncio.current_task() and not task.cancelling():
                task.cancel()

    async def run(self, items: Iterable[T], suspended: Mapping[T, Suspended] | None = None) -> None:
        """Run a branch for each item. Raises the first error, or Suspended if all that are left wait.

        `suspended` holds the branches that are already known to wait.
        """
        for item, suspension in (suspended or {}).items():
            self._suspend(item, suspension)
        self._queued.extend(items)
        self._journal.on_decision.add(self._on_decision)
        try:
            while not self._is_stopped and (self._tasks or self._queued):
                await self._start_and_wait()
            waiting = [] if self._is_stopped else list(self.suspended.values())
        finally:
            self._journal.on_decision.remove(self._on_decision)
            self.stop()
            if self._tasks:
                await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self._error:
            raise self._error
        if waiting:
            raise Suspended.earliest_of(waiting)

    async def _start_and_wait(self) -> None:
        while self._timers and self._timers[0][0] <= time.time():
            self._requeue_if_resumable(heapq.heappop(self._timers)[2])
        self._changed.clear()
        if all(self._start_one() for _ in range(_STARTS_AT_ONCE)):
            await asyncio.sleep(0)
        elif not self._timers:
            await self._changed.wait()
        else:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._timers[0][0] - time.time()):
                    await self._changed.wait()

    def _start_one(self) -> bool:
        if self._is_stopped or not self._queued or len(self._tasks) == self._limit:
            return False
        item = self._queued.popleft()
        self._tasks[item] = asyncio.create_task(self._run_branch(item))
        return True

    async def _run_branch(self, item: T) -> None:
        try:
            await self._work(item)
        except Suspended as suspension:
            self._suspend(item, suspension.with_traceback(None))  # its frames would keep the whole unwound step alive
        except asyncio.CancelledError:
            if item not in self._restarting:
                raise
            self._restarting.remove(item)
            self._queued.append(item)
        except (Exception, Rejected, Halted) as error:
            self._error = self._error or error
            self.stop()
        finally:
            del self._tasks[item]
            if not (self._start_one() or self._tasks):
                self._changed.set()

    def _suspend(self, item: T, suspension: Suspended) -> None:
        if self._journal.is_suspension_over(suspension):
            self._queued.append(item)
            return
        self.suspended[item] = suspension
        for interrupt in suspension.interrupts:
            self._by_interrupt[interrupt] = item
        if suspension.until is not None:
            heapq.heappush(self._timers, (suspension.until, next(self._numbers), item))
            self._changed.set()

    def _on_decision(self, interrupt: str) -> None:
        if interrupt in self._by_interrupt:
            self._requeue_if_resumable(self._by_interrupt.pop(interrupt))

    def _requeue_if_resumable(self, item: T) -> None:
        if item in self.suspended and self._journal.is_suspension_over(self.suspended[item]):
            del self.suspended[item]
            self._queued.append(item)
            self._changed.set()
