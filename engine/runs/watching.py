"""Following a run: from the feed while this process works on it, and from the store otherwise."""

import asyncio
from collections.abc import AsyncGenerator, Collection
from contextlib import suppress

from engine.runs.workshop import Workshop
from engine.runtime.events import Event
from engine.store import Store
from engine.store.leases import has_live_owner
from engine.store.tables import RunRow

TAIL_SECONDS = 0.2


async def watch(
    store: Store, workshop: Workshop, run: str, after: int, until: Collection[str]
) -> AsyncGenerator[Event]:
    def read() -> tuple[RunRow, list[Event]]:
        return store.runs.get(run), store.journal.read(run, after)  # in this order, a final status has all its events

    with workshop.feed.subscribe(run) as subscription:
        while True:
            subscription.changed.clear()
            is_ours = workshop.is_working_on(run)
            is_caught_up = subscription.since is not None and subscription.since <= after
            row, stored = (None, []) if is_caught_up else await asyncio.to_thread(read)
            # What is stored but not yet published must wait for the unstored events that go before it.
            published = workshop.feed.published_up_to(run)
            past = [(event["seq"], event) for event in stored if published is None or event["seq"] <= published]
            fresh, subscription.events = subscription.events, []
            for _, event in sorted(past + fresh, key=lambda placed: placed[0]):
                if event.seq is None or event.seq == after + 1:
                    after = event.seq or after
                    yield event
            if row and not is_ours and published is None:
                if row.status in until:
                    return
                if trouble := workshop.troubles.get(run):
                    raise trouble
                if row.status == "running" and not has_live_owner(row):
                    if workshop.volunteers_for(row):
                        workshop.carry_on(run)
                    elif "paused" in until and await asyncio.to_thread(workshop.why_not_taken, row):
                        return  # it waits for a worker, or for a process that has its tools
            with suppress(TimeoutError):
                async with asyncio.timeout(TAIL_SECONDS):
                    await subscription.changed.wait()
