"""Hands the events of the runs that this process is working on to its listeners."""

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from engine.runtime.events import Event

ENDS_A_STREAM = ("model_call", "retry", "node_end")


@dataclass
class Live:
    seq: int  # of the last event published
    epoch: int  # of the lease that it is worked on under
    streams: dict[str, list[Event]] = field(default_factory=dict)  # the deltas of each call in flight

    def so_far(self) -> list[Event]:
        """The text of each call in flight, as one delta marked `whole`."""
        return [
            Event(some[0], text="".join(delta["text"] for delta in some), whole=True) for some in self.streams.values()
        ]


@dataclass(eq=False)
class Subscription:
    since: int | None  # everything after this seq comes here; None while the run is not being worked on here
    events: list[tuple[int, Event]] = field(default_factory=list)  # each with its seq, or the one that it follows
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Feed:
    def __init__(self) -> None:
        self._live: dict[str, Live] = {}
        self._subscriptions: dict[str, set[Subscription]] = {}

    def begin(self, run: str, seq: int, epoch: int) -> None:
        self._live[run] = Live(seq, epoch)
        for subscription in self._subscriptions.get(run, ()):
            subscription.since = seq
        self.stir(run)

    def end(self, run: str) -> None:
        self._live.pop(run, None)
        for subscription in self._subscriptions.get(run, ()):
            subscription.since = None
        self.stir(run)

    def stir(self, run: str) -> None:
        """Have its listeners look again."""
        for subscription in self._subscriptions.get(run, ()):
            subscription.changed.set()

    def published_up_to(self, run: str) -> int | None:
        return live.seq if (live := self._live.get(run)) else None

    def publish(self, event: Event) -> None:
        run, type = event["run"], event["type"]
        live = self._live.get(run)
        if live is None:
            return
        live.seq = event.get("seq", live.seq)
        if type == "model_delta":
            live.streams.setdefault(event.path, []).append(event)
        elif live.streams and type in ENDS_A_STREAM:
            live.streams.pop(event.path, None)
        for subscription in self._subscriptions.get(run, ()):
            subscription.events.append((live.seq, event))
            subscription.changed.set()

    def subscribe(self, run: str) -> AbstractContextManager[Subscription]:
        """Someone who joins in mid-answer first gets the text so far."""
        return self._subscribed(run)

    @contextmanager
    def _subscribed(self, run: str) -> Iterator[Subscription]:
        subscription = Subscription(self.published_up_to(run))
        if live := self._live.get(run):
            subscription.events += [(live.seq, delta) for delta in live.so_far()]
        self._subscriptions.setdefault(run, set()).add(subscription)
        try:
            yield subscription
        finally:
            self._subscriptions[run].remove(subscription)
            if not self._subscriptions[run]:
                del self._subscriptions[run]
