"""Stores journals: one row for each event, as JSON."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple, cast

import pydantic_core
from pydantic import JsonValue
from sqlalchemy import Connection, bindparam, func, select

from engine.runtime.journal.event_types import StateDelta, WorkflowEnd, WorkflowStart
from engine.runtime.journal.events import Event, apply_delta
from engine.store.db.bulk import insert_rows, lock_runs
from engine.store.db.database import Database
from engine.store.db.functions import ByteLength
from engine.store.db.group_commit import GroupCommit, OnDone
from engine.store.db.tables import RunRow, events
from engine.store.flows.limits import add_spending
from engine.store.runs.leases import Lease, LeaseLost
from engine.store.runs.projection import is_projected, project, project_model_call, project_session_ends
from engine.values import to_json

_MINE = events.c.run_id == bindparam("run")
_READ = select(events.c.seq, events.c.body).where(_MINE, events.c.seq > bindparam("after")).order_by(events.c.seq)
_SIZES = _READ.with_only_columns(events.c.seq, ByteLength(events.c.body)).limit(2000)
_LAST = select(func.max(events.c.seq)).where(_MINE)
_HIGHEST_SEQ = 2**31 - 1
_PAGE_BYTES = 500_000
_DELTA_FOLLOWS, _TAIL = re.compile(r'"delta_follows": ?\[["\w, ]*\]\}$'), 80


class _Append(NamedTuple):
    """One batch of a run's events that waits for the group commit."""

    lease: Lease
    events: list[Event]
    state: dict[str, JsonValue] | None


class JournalStore:
    """The events table: appends to journals, and reads them back."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._commits: GroupCommit[_Append, RunRow | None] = GroupCommit(database, "leased", _write_appends)

    def append(
        self, lease: Lease, batch: list[Event], state: dict[str, JsonValue] | None = None, on_done: OnDone | None = None
    ) -> asyncio.Future[RunRow | None]:
        """Store a batch of events. The future fails with LeaseLost or StoreError.

        If the batch ends a session, pass the run's `state`, and the future gives the run's row.
        """
        return self._commits.submit(_Append(lease, batch, state), on_done)

    def read(self, run: str, after: int = 0, max_bytes: int | None = None) -> list[Event]:
        """The events after that seq. With `max_bytes`, only a page of about that size, and at least one event."""
        return self._read_page(run, after, max_bytes) if max_bytes else list(self.iterate(run, after))

    def iterate(self, run: str, after: int = 0) -> Iterator[Event]:
        """The events after that seq, read lazily a page at a time."""
        while page := self._read_page(run, after, _PAGE_BYTES):
            after = page[-1]["seq"]
            yield from page

    def _read_page(self, run: str, after: int, max_bytes: int) -> list[Event]:
        """One page of events. Parsing holds the GIL, so a long journal is read in pieces."""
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


def current_state(connection: Connection, run: RunRow) -> str:
    """The state of a running run, as JSON, folded from its journal.

    Its row gets the state only when a session ends, since writing it whole at each change would be quadratic.
    """
    kinds = events.c.type.in_(["workflow_start", "state_delta"])
    state = None
    for _, body in connection.execute(_READ.where(kinds), {"run": run.id, "after": 0}):
        event: WorkflowStart | StateDelta = json.loads(body)
        if event["type"] == "workflow_start":
            state = event.get("state", state)
        elif state is not None:
            apply_delta(state, event)
    return run.state if state is None else to_json(state)


def insert_events(connection: Connection, batches: Sequence[tuple[str, Sequence[Event]]]) -> None:
    """Insert each run's batch of events."""
    rows = [
        (run, event["seq"], event["type"], _encode_body(event, following).decode())
        for run, batch in batches
        for event, following in zip_longest(batch, batch[1:])
    ]
    insert_rows(connection, events, ("run_id", "seq", "type", "body"), rows)


def _encode_body(event: Event, following: Event | None) -> bytes:
    if "delta" not in event and (encoded := getattr(event, "body", None)):
        return encoded
    body = {name: field for name, field in event.items() if name not in ("run", "seq")}
    # A tool's memo holds its changes to the state, as does the state_delta after it. They are stored once.
    if (delta := body.get("delta")) and following and _is_delta_repeated_in(delta, following):
        body["delta_follows"] = list(body.pop("delta"))
    return pydantic_core.to_json(body)  # four times as quick as the standard encoder


def _is_delta_repeated_in(delta: JsonValue, event: Event) -> bool:
    return isinstance(delta, dict) and all(name in event and event[name] is part for name, part in delta.items())


def _write_appends(connection: Connection, appends: list[_Append], is_repeat: bool) -> list[RunRow | LeaseLost | None]:
    """Write one group commit: the events of every batch whose lease still holds, and their projections."""
    epochs = lock_runs(connection, {append.lease.run for append in appends})
    owned = [append for append in appends if epochs.get(append.lease.run) == append.lease.epoch]
    if is_repeat:
        owned = [e for e in owned if (connection.scalar(_LAST, {"run": e.lease.run}) or 0) < e.events[0]["seq"]]
    insert_events(connection, [(append.lease.run, append.events) for append in owned])
    ends, paid = [], []
    for append in owned:
        for event in append.events:
            if is_projected(event):
                project(connection, event)
            elif event["type"] == "workflow_end":
                ends.append((cast(WorkflowEnd, event), append.state))
            elif event["type"] == "model_call" and (flow_id := project_model_call(connection, event)):
                append.lease.has_budget = True  # it may have been set since the session began
                paid.append((flow_id, event))
    if paid:
        add_spending(connection, paid)
    ended = project_session_ends(connection, ends) if ends else {}
    return [ended.get(lease.run) if epochs.get(lease.run) == lease.epoch else LeaseLost() for lease, *_ in appends]
