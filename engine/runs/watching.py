"""Following a run: from the feed while this process works on it, and from the store otherwise."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import suppress

from engine.runs.feed import ENDS_A_STREAM
from engine.runs.workshop import Workshop
from engine.runtime.events import Event
from engine.store import Store
from engine.store.leases import has_live_owner
from engine.store.tables import RunRow

TAIL_SECONDS = 0.2
CLUSTER_TAIL_SECONDS = 1  # where the feed tells of all work, and looking is only a safeguard


async def watch(
    store: Store, workshop: Workshop, run: str, after: int, until: Collection[str], take_on: Callable[[str], None]
) -> AsyncGenerator[Event]:
    def read() -> tuple[RunRow, list[Event]]:
        return store.runs.get(run), store.journal.read(run, after)  # in this order, a final status has all its events

    streams_ended: dict[str, int] = {}  # from another machine, text can come after the store has shown its end
    patience = TAIL_SECONDS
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
            for place, event in sorted(past + fresh, key=lambda placed: placed[0]):
                if event.seq == after + 1:
                    after += 1
                    if workshop.is_queued and event.type in ENDS_A_STREAM:
                        streams_ended[event.path] = after
                    yield event
                elif event.seq is None and place >= streams_ended.get(event.path, 0):
                    yield event
            if row and not is_ours and published is None:
                if row.status in until:
                    return
                if trouble := workshop.troubles.get(run):
                    raise trouble
                if row.status == "running" and not has_live_owner(row):
                    if workshop.volunteers_for(row):
                        take_on(run)
                    elif "paused" in until and await asyncio.to_thread(workshop.why_not_taken, row):
                        return  # it waits for a worker, or for a process that has its tools
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await subscription.changed.wait()
            if workshop.is_queued:
                patience = min(patience * 2, CLUSTER_TAIL_SECONDS)
