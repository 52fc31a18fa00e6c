"""The sweeper: periodic upkeep of runs, in a studio or a worker. Any number of processes may sweep at once."""

import asyncio
from contextlib import suppress

from engine.errors import StoreError
from engine.runs.supervision.supervisor import RunSupervisor
from engine.settings import Settings
from engine.store import Store

SWEEP_SECONDS = 0.25  # also how late a timer can be
PRUNE_SECONDS = 60


async def sweep_forever(store: Store, supervisor: RunSupervisor) -> None:
    """Fire timers, take over orphaned runs, start queued ones, prune old ones, and relay events between processes."""
    await asyncio.gather(
        _poll_timers_and_orphans(store, supervisor),
        supervisor.queues.poll_forever(SWEEP_SECONDS),
        _prune_periodically(store),
        supervisor.dispatch.bus.relay_forever(),
    )


async def _prune_periodically(store: Store) -> None:
    days = Settings().keep_days
    while True:
        with suppress(StoreError):
            await asyncio.to_thread(store.files.prune_expired)
            if days:
                await asyncio.to_thread(store.retention.prune, days, PRUNE_SECONDS / 6)
        await asyncio.sleep(PRUNE_SECONDS)


async def _poll_timers_and_orphans(store: Store, supervisor: RunSupervisor) -> None:
    dispatch = supervisor.dispatch

    def fire_timers() -> None:
        store.interrupts.expire_due(queue=dispatch.queue)
        store.runs.wake_due(queue=dispatch.queue)

    while True:
        with suppress(StoreError):
            await asyncio.to_thread(fire_timers)
            for run in await dispatch.orphans():  # which include those that a timer has just woken
                supervisor.schedule(run)
        await asyncio.sleep(SWEEP_SECONDS)
