"""The writing end of a run's log. Appending never waits; whatever touches the outside world awaits `commit` first."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection
from typing import Any

from engine.runtime.events import Event
from engine.runtime.history import History

Save = Callable[[list[Event]], Awaitable[None]]
Publish = Callable[[Event], None]


class Journal:
    def __init__(self, run: str, history: History, save: Save, publish: Publish) -> None:
        self.run, self.history = run, history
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

    def cancel_open_steps(self, under: str = "") -> None:
        """Close the steps that a failure or a stop has left unfinished, innermost first."""
        for path, start in reversed(list(self.history.open.items())):
            if path.startswith(under):
                error = {"type": "cancelled", "node": start.node, "message": "Stopped before it finished."}
                self.append("node_end", node=start.node, path=path, error=error)

    async def until_decided(self, interrupts: Collection[str]) -> None:
        if not any(interrupt in self.history.decisions for interrupt in interrupts):
            sleeper = asyncio.Event()
            for interrupt in interrupts:
                self._sleepers.setdefault(interrupt, set()).add(sleeper)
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
