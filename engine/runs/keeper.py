"""Keeps the leases of running stretches alive, and tells them of what other processes have done."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from engine.errors import StoreError
from engine.runs.stretch import Stretch
from engine.store import Store
from engine.store.leases import Lease

POLL_SECONDS = 0.1  # how soon a decision from another process is seen


class _Keeper:
    def __init__(self, store: Store) -> None:
        self.stretches: set[Stretch] = set()
        self.task = asyncio.create_task(self._keep())
        self._store = store

    async def _keep(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(StoreError):  # each run meets the same trouble at its next write, and reports it
                changed = await asyncio.to_thread(self._look, [stretch.lease for stretch in self.stretches])
                for stretch in self.stretches:
                    if stretch.lease.run in changed:
                        stretch.poke()

    def _look(self, leases: list[Lease]) -> set[str]:
        if any(lease.until - time.time() < lease.seconds * 5 / 6 for lease in leases):
            self._store.runs.renew(leases)
        self._store.interrupts.expire_due([lease.run for lease in leases])
        return self._store.runs.needing_attention(leases)


# The library makes a Runner for each run. They share a keeper, so a thousand runs poll no more often than one.
_keepers: dict[tuple[Store, asyncio.AbstractEventLoop], _Keeper] = {}


@contextmanager
def kept(store: Store, stretch: Stretch) -> Iterator[None]:
    key = store, asyncio.get_running_loop()
    keeper = _keepers[key] = _keepers.get(key) or _Keeper(store)
    keeper.stretches.add(stretch)
    try:
        yield
    finally:
        keeper.stretches.remove(stretch)
        if not keeper.stretches:
            _keepers.pop(key).task.cancel()
