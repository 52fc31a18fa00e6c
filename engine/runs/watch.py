"""Streams a run's events to one listener: from the event bus while they are live, and otherwise from the store."""

import asyncio
import sys
from collections import deque
from collections.abc import AsyncGenerator, Collection
from contextlib import suppress

from engine.runs.streaming.event_bus import ENDS_A_STREAM, POLL_SECONDS, Subscription
from engine.runs.supervision.supervisor import RunSupervisor
from engine.runtime.journal.events import Event
from engine.store import Store
from engine.store.db.tables import RunRow
from engine.store.runs.leases import has_live_owner

_PAGE_BYTES = 200_000


async def watch(
    store: Store,
    supervisor: RunSupervisor,
    run: str,
    after: int,
    until: Collection[str],
    *,
    skip_stored: bool = False,
) -> AsyncGenerator[Event]:
    """Yield the events after the seq `after`, in order and without gaps, until the run's status is in `until`.

    A run without an owner is adopted, if the dispatch allows it. With `skip_stored`, events that would have to be read
    from the store are passed over: only the end is of interest.
    """

    def read() -> tuple[RunRow, bool, deque[Event]]:
        """The run, whether this is the last page, and the page. In this order, a final status has all its events."""
        nonlocal after
        row, last = store.summaries.metadata(run), store.journal.last_seq(run)
        if skip_stored:
            after = last
            return row, True, deque()
        page = store.journal.read(run, after, _PAGE_BYTES)
        return row, not page or page[-1]["seq"] >= last, deque(page)

    streams_ended: dict[str, int] = {}  # from another machine, text can come after the store has shown its end
    dispatch, bus, poll_seconds = supervisor.dispatch, supervisor.dispatch.bus, POLL_SECONDS
    with bus.subscribe(run) as subscription:
        while True:
            subscription.changed.clear()
            if subscription.is_dropped:
                bus.sync_subscription(run, subscription)
            is_ours, began_after = supervisor.is_executing(run), after
            is_caught_up = subscription.since is not None and subscription.since <= after
            row, is_last, page = (None, True, deque()) if is_caught_up else await asyncio.to_thread(read)
            # What is stored but not yet published must wait for the unstored events that go before it.
            published = bus.published_up_to(run)
            while page and published is not None and page[-1]["seq"] > published:
                page.pop()
            # Each event is handed over without a name here, so that a listener who stalls does not keep it alive.
            while page or subscription.events:
                place, is_stored = _first_event_position(subscription)
                if page and place > after:
                    ready = [page.popleft()]
                elif place <= after + is_stored:
                    ready = [subscription.take()]
                else:
                    break
                if ready[0].seq == after + 1:
                    after += 1
                    if bus.can_lag and ready[0].type in ENDS_A_STREAM:
                        streams_ended[ready[0].path] = after
                    yield ready.pop()
                elif ready[0].seq is None and place >= streams_ended.get(ready[0].path, 0):
                    yield ready.pop()
            if not is_last and after > began_after:
                continue
            if row and not is_ours and published is None:
                if row.status in until:
                    return
                if error := dispatch.errors.get(run):
                    raise error
                if row.status == "running" and not has_live_owner(row):
                    if dispatch.should_adopt(row):
                        await supervisor.adopt(row)
                    elif "paused" in until and await asyncio.to_thread(dispatch.why_unclaimed, row):
                        return  # it waits for a worker, or for a process that has its tools
            if is_ours and is_caught_up and published is not None:  # every change is announced, so no timer is needed
                await subscription.changed.wait()
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(poll_seconds):
                    await subscription.changed.wait()
            poll_seconds = min(poll_seconds * 2, bus.max_poll_seconds)


def _first_event_position(subscription: Subscription) -> tuple[int, bool]:
    """The place of its first event, and whether that is a stored one."""
    if not subscription.events:
        return sys.maxsize, False
    place, event = subscription.events[0]
    return place, event.seq is not None
