"""Stores journals: one row for each event, as JSON."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

import pydantic_core
from pydantic import JsonValue
from sqlalchemy import Connection, bindparam, func, select

from engine.runtime.events import Event, apply_delta
from engine.store.bulk import insert_rows, lock_runs
from engine.store.commits import OnDone, SharedCommits
from engine.store.database import Database
from engine.store.leases import Lease, LeaseLost
from engine.store.projection import PROJECTED, end_stretches, project
from engine.store.tables import RunRow, events
from engine.values import to_json

_MINE = events.c.run_id == bindparam("run")
_READ = select(events.c.seq, events.c.body).where(_MINE, events.c.seq > bindparam("after")).order_by(events.c.seq)
_SIZES = _READ.with_only_columns(events.c.seq, func.length(events.c.body)).limit(2000)
_LAST = select(func.max(events.c.seq)).where(_MINE)
_HIGHEST_SEQ = 2**31 - 1
_PAGE_BYTES = 500_000
_DELTA_FOLLOWS, _TAIL = re.compile(r'"delta_follows": ?\[["\w, ]*\]\}$'), 80


class Entry(NamedTuple):
    lease: Lease
    events: list[Event]
    state: dict[str, JsonValue] | None


class JournalStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._commits: SharedCommits[Entry, RunRow | None] = SharedCommits(database, _write)

    def append(
        self, lease: Lease, batch: list[Event], state: dict[str, JsonValue] | None = None, on_done: OnDone | None = None
    ) -> asyncio.Future[RunRow | None]:
        """Fails with LeaseLost or StoreError. If the batch ends a stretch, pass the `state`; it gives the run's row."""
        return self._commits.submit(Entry(lease, batch, state), on_done)

    def read(self, run: str, after: int = 0, max_bytes: int | None = None) -> list[Event]:
        """The events after that seq. With `max_bytes`, only a page of about that size, and at least one event."""
        return self._page(run, after, max_bytes) if max_bytes else list(self.each(run, after))

    def each(self, run: str, after: int = 0) -> Iterator[Event]:
        """The same, read a page at a time."""
        while page := self._page(run, after, _PAGE_BYTES):
            after = page[-1]["seq"]
            yield from page

    def _page(self, run: str, after: int, max_bytes: int) -> list[Event]:
        """Parsing holds Python's lock, so a long journal is read in pieces."""
        terms = {"run": run, "after": min(after, _HIGHEST_SEQ)}
        with self._database.transaction("read") as connection:
            last, total = None, 0
            with connection.execute(_SIZES, terms) as sizes:
                for seq, size in sizes:
                    last, total = seq, total + size
                    if total >= max_bytes:
                        break
            if last is None:
                return []
            rows = connection.execute(_READ.where(events.c.seq <= last), terms).all()
            if _DELTA_FOLLOWS.search(rows[-1].body[-_TAIL:]):
                rows = [*rows, *connection.execute(_READ.limit(1), {"run": run, "after": last})]
        page = []
        for (seq, body), fields in zip(rows, json.loads(f"[{','.join(body for _, body in rows)}]"), strict=True):
            page.append(event := Event(fields, run=run, seq=seq))
            event.measure(body.encode())
        for event, following in pairwise(page):
            if shared := event.pop("delta_follows", None):
                event["delta"] = {name: following[name] for name in shared}
        return page

    def last_seq(self, run: str) -> int:
        with self._database.transaction("read") as connection:
            return connection.scalar(_LAST, {"run": run}) or 0


def state_now(connection: Connection, run: RunRow) -> str:
    """A run's row gets its state only when a stretch ends, since writing it whole at each change would be quadratic."""
    kinds = events.c.body.startswith('{"type": "state_delta"') | events.c.body.startswith('{"type": "workflow_start"')
    state = None
    for _, body in connection.execute(_READ.where(kinds), {"run": run.id, "after": 0}):
        event = Event(json.loads(body))
        if event.type == "workflow_start":
            state = event.get("state", state)
        elif state is not None:
            apply_delta(state, event)
    return run.state if state is None else to_json(state)


def insert_events(connection: Connection, batches: Sequence[tuple[str, Sequence[Event]]]) -> None:
    rows = [(run, seq, body) for run, batch in batches for seq, body in _bodies(batch)]
    insert_rows(connection, events, ("run_id", "seq", "body"), rows)


def _bodies(batch: Sequence[Event]) -> Iterator[tuple[int, str]]:
    for event, following in zip_longest(batch, batch[1:]):
        body = ("delta" not in event and getattr(event, "body", None)) or _encode(event, following)
        yield event["seq"], body.decode().replace(":", ": ", 1)  # queries find a type by the body's beginning


def _encode(event: Event, following: Event | None) -> bytes:
    body = {name: field for name, field in event.items() if name not in ("run", "seq")}
    # A tool's memo holds its changes to the state, as does the state_delta after it. They are stored once.
    if (delta := body.get("delta")) and following and _is_in(delta, following):
        body["delta_follows"] = list(body.pop("delta"))
    return pydantic_core.to_json(body)  # four times as quick as the standard encoder


def _is_in(delta: JsonValue, event: Event) -> bool:
    return isinstance(delta, dict) and all(name in event and event[name] is part for name, part in delta.items())


def _write(connection: Connection, entries: list[Entry], is_repeat: bool) -> list[RunRow | LeaseLost | None]:
    epochs = lock_runs(connection, {entry.lease.run for entry in entries})
    owned = [entry for entry in entries if epochs.get(entry.lease.run) == entry.lease.epoch]
    if is_repeat:
        owned = [e for e in owned if (connection.scalar(_LAST, {"run": e.lease.run}) or 0) < e.events[0]["seq"]]
    insert_events(connection, [(entry.lease.run, entry.events) for entry in owned])
    ends = []
    for entry in owned:
        for event in entry.events:
            if event["type"] in PROJECTED:
                project(connection, event)
            elif event["type"] == "workflow_end":
                ends.append((event, entry.state))
    ended = end_stretches(connection, ends) if ends else {}
    return [ended.get(lease.run) if epochs.get(lease.run) == lease.epoch else LeaseLost() for lease, *_ in entries]
