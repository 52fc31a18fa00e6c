"""The writing end of a run's log. Appending never waits; whatever touches the outside world awaits `commit` first."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pydantic_core import to_json

from engine.errors import StepError
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.runtime.journal.shared_timer import call_within
from engine.runtime.journal.signals import Suspended

Save = Callable[[list[Event], Callable[[asyncio.Future[Any]], None]], None]  # later calls back, with how it went
Withdraw = Callable[[list[str]], Awaitable[None]]  # closes interrupts, and appends any decision that came first
Publish = Callable[[Event], None]

LINGER_SECONDS, DURABLE_LINGER_SECONDS = 0.005, 0.001  # for which events gather, if no step waits for them


class _Batch:
    """The events that are stored in one commit, and the futures that wait for it."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.size = 0
        self.waiters: list[asyncio.Future[None]] = []


class Journal:
    """Appends a run's events, applies them to its history, and stores and publishes them in batches.

    If it is not `durable`, no crash can be recovered from, so steps do not wait for it and it is saved in bulk.
    """

    def __init__(
        self,
        run: str,
        history: History,
        save: Save | None,
        publish: Publish,
        withdraw: Withdraw,
        *,
        durable: bool = True,
    ) -> None:
        self.run, self.history, self.is_durable = run, history, durable
        self.withdraw = withdraw
        self.is_closed = False
        self.is_owned: Callable[[], bool] = lambda: True  # for certain, without asking the store
        self._loop = asyncio.get_running_loop()
        self.write_error: asyncio.Future[Exception] = self._loop.create_future()
        self._save, self._publish = save, publish
        self._pending = _Batch()
        self._saving: _Batch | None = None
        self._is_flush_due = False
        self._linger = DURABLE_LINGER_SECONDS if durable else LINGER_SECONDS
        self.backlog = 0  # bytes that are appended, and not yet stored
        self.on_decision: set[Callable[[str], None]] = set()  # each is called with the interrupt's id

    def append(self, type: str, /, **fields: Any) -> Event:
        """Add an event to the log. Listeners get it once it is safely stored."""
        return self.append_at(type, {}, fields)

    def append_at(self, type: str, place: dict[str, str], fields: dict[str, Any]) -> Event:
        """As `append`, with the fields that locate the step given separately."""
        fields = {"type": type, "time": time.time_ns() // 1_000_000 / 1000, **place, **fields}
        event = Event(fields, run=self.run, seq=self.history.seq + 1)
        try:
            body = event.body = to_json(fields)
        except ValueError:  # here it fails the step that made it, and not the commit that other runs share
            raise StepError("value", f'A value in the "{type}" event cannot be stored as JSON.') from None
        size = event.measure(body)
        self.history.apply(event)
        self._pending.size += size
        self.backlog += size
        self._queue_event(event)
        if type == "decision":
            for listener in self.on_decision:
                listener(event["id"])
        return event

    def broadcast(self, type: str, /, **fields: Any) -> None:
        """Tell listeners something that is not stored, in order with what is."""
        event = Event(type=type, run=self.run, **fields)
        if self._pending.events or self._saving:
            self._queue_event(event)
        elif not self.write_error.done():
            self._publish(event)

    async def commit(self) -> None:
        """Return once everything appended so far is stored."""
        if batch := self._pending if self._pending.events else self._saving:
            batch.waiters.append(stored := self._loop.create_future())
            self._flush()
            await stored
        if self.write_error.done():
            raise self.write_error.result()

    async def wait_until_owned(self) -> None:
        """Wait until this process is sure that it holds the run's lease, or the journal is closed.

        A process that was frozen may have been replaced, so its steps stand still until it knows.
        """
        while not (self.is_owned() or self.is_closed):  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    def cancel_open_steps(self, inside: str = "") -> None:
        """Close the steps that a failure, a stop or a race has left unfinished, innermost first."""
        for path in list(self.history.open.get(inside, ())):
            self.cancel_step(path)

    def cancel_step(self, path: str) -> None:
        """Close an open step as cancelled, after those inside it."""
        self.cancel_open_steps(inside=path)
        start = self.history.started[path]
        place = {name: start[name] for name in ("node", "path", "within") if name in start}
        error = {"type": "cancelled", "node": start.node, "message": "Stopped before it finished."}
        self.append("node_end", **place, error=error)

    def is_suspension_over(self, suspension: Suspended) -> bool:
        """Whether a suspension has ended: its time has come, or one of its interrupts is decided."""
        is_due = suspension.until is not None and suspension.until <= time.time()
        return is_due or not self.history.decisions.keys().isdisjoint(suspension.interrupts)

    def _queue_event(self, event: Event) -> None:
        self._pending.events.append(event)
        if not (self._is_flush_due or self._saving):
            self._flush_soon()

    def _flush_soon(self) -> None:
        # Not `call_soon`: a commit mostly comes first, and the loop's idle pass would then hold up the writing thread.
        if not self._is_flush_due:
            self._is_flush_due = True
            call_within(self._loop, self._linger, self._flush_on_timer)

    def _flush_on_timer(self) -> None:
        self._is_flush_due = False  # a commit leaves the timer running, which is cheaper than setting one for each step
        if self._pending.events:
            self._flush()

    def _flush(self) -> None:
        """Start storing the pending batch. What is appended meanwhile goes into the next, so steps share commits."""
        if self._saving:
            return
        batch = self._saving = self._pending
        self._pending = _Batch()
        if (
            self._save
            and not self.write_error.done()
            and (stored := [event for event in batch.events if "seq" in event])
        ):
            self._save(stored, partial(self._finish_batch, batch))
        else:
            self._loop.call_soon(self._finish_batch, batch, None)

    def _finish_batch(self, batch: _Batch, saving: asyncio.Future[Any] | None) -> None:
        """Publish a stored batch or note the failure to store it, then wake its waiters."""
        try:
            if saving:
                saving.result()
            for event in () if self.write_error.done() else batch.events:
                event.body = None
                self._publish(event)
        except Exception as error:
            self.write_error.set_result(error)
        self._saving = None
        self.backlog -= batch.size
        for waiter in batch.waiters:
            if not waiter.done():
                waiter.set_result(None)
        if self._pending.waiters:
            self._flush()
        elif self._pending.events:
            self._flush_soon()
