"""What a studio or a worker does for runs unasked. Any number of them may do it at once."""

import asyncio
from contextlib import suppress

from engine.errors import StoreError
from engine.runs.shared_feed import SharedFeed
from engine.runs.workshop import Workshop
from engine.settings import Settings
from engine.store import Store
from engine.store.tables import RunRow

SWEEP_SECONDS = 0.25  # also how late a timer can be
PRUNE_SECONDS = 60


async def sweep_forever(store: Store, workshop: Workshop) -> None:
    relaying = [workshop.feed.run()] if isinstance(workshop.feed, SharedFeed) else []
    await asyncio.gather(_fire_timers(store, workshop), _prune(store), *relaying)


async def _prune(store: Store) -> None:
    while days := Settings().keep_days:
        with suppress(StoreError):
            await asyncio.to_thread(store.retention.prune, days, PRUNE_SECONDS / 6)
        await asyncio.sleep(PRUNE_SECONDS)


async def _fire_timers(store: Store, workshop: Workshop) -> None:
    """Without workers, this also takes over every run whose owner has died, starting with those of the last crash."""

    def sweep() -> list[RunRow]:
        store.interrupts.expire_due(for_workers=workshop.is_queued)
        store.runs.wake_due(for_workers=workshop.is_queued)
        return [] if workshop.is_queued else store.runs.abandoned()

    while True:
        with suppress(StoreError):
            for run in await asyncio.to_thread(sweep):
                if workshop.is_able(run) and not workshop.is_resting(run.id):
                    workshop.carry_on(run.id)
        await asyncio.sleep(SWEEP_SECONDS)
