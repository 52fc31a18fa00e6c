"""The writing end of a run's log. Appending never waits; whatever touches the outside world awaits `commit` first."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from engine.runtime.events import Event
from engine.runtime.history import History
from engine.runtime.signals import Suspended

Save = Callable[[list[Event]], Awaitable[None]]
Withdraw = Callable[[list[str]], Awaitable[None]]  # closes interrupts, and appends any decision that came first
Publish = Callable[[Event], None]


class Journal:
    def __init__(self, run: str, history: History, save: Save, publish: Publish, withdraw: Withdraw) -> None:
        self.run, self.history = run, history
        self.withdraw = withdraw
        self.is_closed = False
        self.broken: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._save, self._publish = save, publish
        self._pending: list[Event] = []
        self._next_flush: asyncio.Task[None] | None = None
        self._last_flush: asyncio.Task[None] | None = None
        self._sleepers: dict[str, set[asyncio.Event]] = {}

    def append(self, type: str, /, **fields: Any) -> Event:
        """Add an event to the log. Listeners get it once it is safely stored."""
        event = Event(type=type, run=self.run, seq=self.history.seq + 1, time=round(time.time(), 3), **fields)
        self.history.apply(event)
        self._queue(event)
        if type == "decision":
            for sleeper in self._sleepers.pop(event["id"], ()):
                sleeper.set()
        return event

    def announce(self, type: str, /, **fields: Any) -> None:
        """Tell listeners something that is not stored, in order with what is."""
        self._queue(Event(type=type, run=self.run, **fields))

    async def commit(self) -> None:
        """Return once everything appended so far is stored."""
        if self._last_flush and not self._last_flush.done():
            await asyncio.shield(self._last_flush)
        if self.broken.done():
            raise self.broken.result()

    def cancel_open_steps(self, inside: str = "") -> None:
        """Close the steps that a failure, a stop or a race has left unfinished, innermost first."""
        for path, start in list(self.history.open.get(inside, {}).items()):
            self.cancel_open_steps(inside=path)
            place = {name: start[name] for name in ("node", "path", "within") if name in start}
            error = {"type": "cancelled", "node": start.node, "message": "Stopped before it finished."}
            self.append("node_end", **place, error=error)

    def is_over(self, suspension: Suspended) -> bool:
        is_due = suspension.until is not None and suspension.until <= time.time()
        return is_due or any(interrupt in self.history.decisions for interrupt in suspension.interrupts)

    async def until_over(self, suspension: Suspended) -> None:
        if self.is_over(suspension):
            return
        sleeper = asyncio.Event()
        for interrupt in suspension.interrupts:
            self._sleepers.setdefault(interrupt, set()).add(sleeper)
        with suppress(TimeoutError):
            async with asyncio.timeout(suspension.until and suspension.until - time.time()):
                await sleeper.wait()

    def _queue(self, event: Event) -> None:
        self._pending.append(event)
        if self._next_flush is None:
            self._next_flush = self._last_flush = asyncio.create_task(self._flush(after=self._last_flush))

    async def _flush(self, after: asyncio.Task[None] | None) -> None:
        # Whatever is appended while one batch is being written goes into the next: steps share commits.
        if after:
            await after
        batch, self._pending, self._next_flush = self._pending, [], None
        if self.broken.done():
            return
        try:
            if stored := [event for event in batch if "seq" in event]:
                await self._save(stored)
        except Exception as error:
            self.broken.set_result(error)
            return
        for event in batch:
            self._publish(event)
