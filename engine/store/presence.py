"""Who has which flow open. It is kept in memory, and on PostgreSQL the studios tell each other."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncGenerator
from typing import Any

from sqlalchemy import URL

from engine.store.db.broadcast import Broadcast

RENEW_SECONDS = 2
EXPIRY_SECONDS = 6  # after which the pages of a studio that has fallen silent are gone
_CHANNEL = "wayline_presence"

Entry = dict[str, Any]  # JSON that says who a page is and where, with its `id`


class Participant:
    """One connection of a page to a flow. Others see it from its first `show` until it is closed."""

    def __init__(self, registry: "PresenceRegistry", flow: str, identity: Entry) -> None:
        self._registry, self.flow, self._identity = registry, flow, identity
        self.entry: Entry | None = None
        self.changed = asyncio.Event()

    def __enter__(self) -> "Participant":
        self._registry.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._registry.remove(self)

    def show(self, place: Entry) -> None:
        """Tell the others where this page is."""
        self.entry = place | self._identity
        self._registry.announce(self.flow)

    async def others(self) -> AsyncGenerator[list[Entry]]:
        """The other pages on the flow, now and after each change. Changes while the reader is busy count as one."""
        last = None
        while await self.changed.wait():
            self.changed.clear()
            others = [entry for entry in self._registry.entries(self.flow) if entry["id"] != self._identity["id"]]
            if others != last:
                yield (last := others)


class PresenceRegistry:
    """This studio's participants, and the entries that other studios have announced. It lives on the event loop."""

    def __init__(self, url: URL | None) -> None:
        self._participants: dict[str, list[Participant]] = {}
        self._remote: dict[str, dict[str, tuple[float, list[Entry]]]] = defaultdict(dict)  # by flow and studio
        self._broadcast = Broadcast(url, self._receive, _CHANNEL) if url else None
        self._name, self._is_in_use = secrets.token_hex(6), asyncio.Event()

    def add(self, participant: Participant) -> None:
        self._participants.setdefault(participant.flow, []).append(participant)
        participant.changed.set()
        self._is_in_use.set()

    def remove(self, participant: Participant) -> None:
        self._participants[participant.flow].remove(participant)
        if not self._participants[participant.flow]:
            del self._participants[participant.flow]
        self.announce(participant.flow)

    def entries(self, flow: str) -> list[Entry]:
        """One for each page. If it has reconnected before its old connection was found dead, the newer counts."""
        remote = [entry for _, entries in self._remote.get(flow, {}).values() for entry in entries]
        return list({entry["id"]: entry for entry in (*remote, *self._local_entries(flow))}.values())

    def announce(self, flow: str) -> None:
        self._wake(flow)
        if self._broadcast:
            self._broadcast.send([self._name, flow, self._local_entries(flow)])

    async def relay_forever(self) -> None:
        """Exchange entries with the other studios. One whose editor nobody opens needs no connection for that."""
        if self._broadcast and await self._is_in_use.wait():
            await asyncio.gather(self._broadcast.run(), self._renew_forever())

    def _local_entries(self, flow: str) -> list[Entry]:
        return [participant.entry for participant in self._participants.get(flow, ()) if participant.entry]

    def _wake(self, flow: str) -> None:
        for participant in self._participants.get(flow, ()):
            participant.changed.set()

    def _receive(self, message: list[Any]) -> None:
        studio, flow, entries = message
        self._remote[flow][studio] = time.monotonic(), entries
        self._wake(flow)

    async def _renew_forever(self) -> None:
        """A message may be lost and a studio may die, so each repeats what it has, and forgets what is not repeated."""
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            cutoff = time.monotonic() - EXPIRY_SECONDS
            for flow, studios in list(self._remote.items()):
                self._remote[flow] = {studio: heard for studio, heard in studios.items() if heard[0] > cutoff}
                if not self._remote[flow]:
                    del self._remote[flow]
            for flow in self._participants:
                self.announce(flow)
