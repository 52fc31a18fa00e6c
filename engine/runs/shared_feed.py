"""The feed of a cluster: a run that is worked on elsewhere looks as if it were here, streamed text included.

A process says which runs it has listeners for, and only those are sent to it. Whatever goes astray ends the mirror, and
listeners read the store until there is a new one.
"""

import asyncio
import time
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import URL

from engine.runs.feed import Feed, Subscription
from engine.runtime.events import Event
from engine.store.broadcast import Broadcast

ASK_SECONDS = 1
SILENCE_SECONDS = 3  # after which a wish, or a mirror, has lapsed
_LARGEST_SENT = 250_000  # bytes


class SharedFeed(Feed):
    def __init__(self, url: URL) -> None:
        super().__init__()
        self._broadcast = Broadcast(url, self._receive)
        self._wanted: dict[str, float] = {}  # by others, and when they last said so
        self._mirrors: dict[str, float] = {}  # of others' runs, and when their owners were last heard

    async def run(self) -> None:
        await asyncio.gather(self._broadcast.run(), self._keep_asking())

    def begin(self, run: str, seq: int, epoch: int) -> None:
        self._mirrors.pop(run, None)
        super().begin(run, seq, epoch)
        if run in self._wanted:
            self._broadcast.send(["live", run, epoch, seq, []])

    def publish(self, event: Event) -> None:
        super().publish(event)
        if event.run in self._wanted and (live := self._live.get(event.run)):
            if event.seq and event.size > _LARGEST_SENT:
                self._broadcast.send(["end", event.run, live.epoch])  # listeners read it from the store
            else:
                self._broadcast.send(["event", event.run, live.epoch, event])

    def end(self, run: str) -> None:
        if run in self._wanted and (live := self._live.get(run)):
            self._broadcast.send(["end", run, live.epoch])
        super().end(run)

    def subscribe(self, run: str) -> AbstractContextManager[Subscription]:
        if run not in self._live:
            self._broadcast.send(["want", {run: False}])
        return super().subscribe(run)

    async def _keep_asking(self) -> None:
        while True:
            await asyncio.sleep(ASK_SECONDS)
            lapsed = time.monotonic() - SILENCE_SECONDS
            self._wanted = {run: when for run, when in self._wanted.items() if when > lapsed}
            for run in [run for run, when in self._mirrors.items() if when < lapsed or run not in self._subscriptions]:
                self._end_mirror(run)
            if self._subscriptions:
                self._broadcast.send(["want", {run: run in self._mirrors for run in self._subscriptions}])

    def _receive(self, message: list[Any]) -> None:
        match message:
            case ["want", runs]:
                for run, has_mirror in runs.items():
                    self._wanted[run] = time.monotonic()
                    if (live := self._live.get(run)) and run not in self._mirrors:
                        self._broadcast.send(["live", run, live.epoch, live.seq, None if has_mirror else live.so_far()])
            case ["live", run, epoch, *_] if self._is_mirrored(run, epoch):
                self._mirrors[run] = time.monotonic()
            case ["live", run, epoch, seq, list(so_far)] if run in self._subscriptions:
                if run not in self._live or (run in self._mirrors and self._live[run].epoch < epoch):
                    self._mirrors[run] = time.monotonic()
                    super().begin(run, seq, epoch)
                    for delta in so_far:
                        super().publish(Event(delta))
            case ["event", run, epoch, event] if self._is_mirrored(run, epoch):
                if event.get("seq") in (None, self._live[run].seq + 1):
                    super().publish(Event(event))
                else:
                    self._end_mirror(run)
            case ["end", run, epoch] if self._is_mirrored(run, epoch):
                self._end_mirror(run)
            case ["end", run, _]:
                self.stir(run)

    def _is_mirrored(self, run: str, epoch: int) -> bool:
        return run in self._mirrors and self._live[run].epoch == epoch

    def _end_mirror(self, run: str) -> None:
        del self._mirrors[run]
        super().end(run)
