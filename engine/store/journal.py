"""Stores journals. Whatever is waiting to be written, from however many runs, shares one commit."""

import json
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, insert, select, update
from sqlmodel import Session

from engine.runtime.events import Event, apply_delta
from engine.store.database import Database
from engine.store.deliveries import enqueue
from engine.store.leases import Lease, LeaseLost
from engine.store.tables import WITHDRAWN, RunRow, events, interrupts, runs
from engine.store.threads import bequeath
from engine.values import to_json

_EPOCH = select(runs.c.epoch).where(runs.c.id == bindparam("run"))
_INSERT = insert(events)
_IN_COLUMNS = ("run", "seq")


class JournalStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: deque[tuple[Lease, list[Event], Future[None]]] = deque()
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="wayline-journal")

    def append(self, lease: Lease, batch: list[Event]) -> Future[None]:
        """Does not block. The future fails with LeaseLost or StoreError."""
        stored: Future[None] = Future()
        stored.set_running_or_notify_cancel()
        self._waiting.append((lease, batch, stored))
        self._writer.submit(self._write_waiting)
        return stored

    def read(self, run: str, after: int = 0) -> list[Event]:
        query = select(events.c.seq, events.c.body).where(events.c.run_id == run, events.c.seq > after)
        with self._database.read() as session:
            rows = session.connection().execute(query.order_by(events.c.seq)).all()
        return [Event(json.loads(body), run=run, seq=seq) for seq, body in rows]

    def last_seq(self, run: str) -> int:
        with self._database.read() as session:
            return session.connection().scalar(select(func.max(events.c.seq)).where(events.c.run_id == run)) or 0

    def _write_waiting(self) -> None:
        group = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if not group:
            return
        try:
            with self._database.write() as session:
                accepted = [_write(session, lease, batch) for lease, batch, _ in group]
        except Exception as error:
            for _, _, stored in group:
                stored.set_exception(error)
            return
        for (_, _, stored), is_owner in zip(group, accepted, strict=True):
            if is_owner:
                stored.set_result(None)
            else:
                stored.set_exception(LeaseLost())


def _write(session: Session, lease: Lease, batch: list[Event]) -> bool:
    connection = session.connection()
    if connection.scalar(_EPOCH, {"run": lease.run}) != lease.epoch:
        return False
    insert_events(connection, lease.run, batch)
    for event in batch:
        _project(connection, event)
    if deltas := [event for event in batch if event.type == "state_delta"]:
        _update_state(connection, lease.run, deltas)
    if any(event.type == "workflow_end" and event["status"] == "completed" for event in batch):
        run = session.get(RunRow, lease.run, populate_existing=True)
        if run and run.thread:
            bequeath(session, run)
    return True


def insert_events(connection: Connection, run: str, batch: Sequence[Event]) -> None:
    connection.execute(_INSERT, [{"run_id": run, "seq": event["seq"], "body": _body(event)} for event in batch])


def _body(event: Event) -> str:
    return to_json({key: value for key, value in event.items() if key not in _IN_COLUMNS})


def _project(connection: Connection, event: Event) -> None:
    """Keep the tables that answer "what waits?" and "how did it end?" in step with the journal."""
    match event.type:
        case "workflow_start" if "state" in event:
            connection.execute(update(runs).where(runs.c.id == event.run).values(state=to_json(event["state"])))
        case "model_call":
            spent = {
                "tokens": runs.c.tokens + sum(event["tokens"].values()),
                "cost": runs.c.cost + (event["cost"] or 0),
            }
            connection.execute(update(runs).where(runs.c.id == event.run).values(spent))
        case "notice":
            _add_notice(connection, event)
        case "interrupt":
            _open_interrupt(connection, event)
            enqueue(connection, event)
        case "decision":
            connection.execute(update(interrupts).where(interrupts.c.id == event["id"]).values(status="applied"))
        case "node_end" if "error" in event:
            mine = (interrupts.c.run_id == event.run) & (interrupts.c.path == event.path)
            connection.execute(update(interrupts).where(mine, interrupts.c.status == "open").values(WITHDRAWN))
        case "workflow_end":
            _end_stretch(connection, event)
            if event["status"] == "failed":
                enqueue(connection, event)


def _add_notice(connection: Connection, event: Event) -> None:
    notices = json.loads(connection.execute(select(runs.c.notices).where(runs.c.id == event.run)).scalar_one())
    connection.execute(
        update(runs)
        .where(runs.c.id == event.run)
        .values(notices=to_json(list(dict.fromkeys([*notices, event["message"]]))))
    )


def _update_state(connection: Connection, run: str, deltas: list[Event]) -> None:
    state = json.loads(connection.execute(select(runs.c.state).where(runs.c.id == run)).scalar_one())
    for delta in deltas:
        apply_delta(state, delta)
    connection.execute(update(runs).where(runs.c.id == run).values(state=to_json(state)))


def _open_interrupt(connection: Connection, event: Event) -> None:
    is_cancelled = connection.scalar(select(runs.c.cancel_requested).where(runs.c.id == event.run))
    standing = WITHDRAWN if is_cancelled else {"status": "open", "expires": event.get("expires")}
    values = {**standing, "seq": event["seq"], "request": _body(event)}
    this = interrupts.c.id == event["id"]
    if connection.scalar(select(exists().where(this))):  # a resumed run asks again, unless it has been answered
        connection.execute(update(interrupts).where(this, interrupts.c.status == "withdrawn").values(values))
    else:
        row = {"id": event["id"], "run_id": event.run, "path": event.path, "created": event["time"]}
        connection.execute(insert(interrupts).values(**row, **values))


def _end_stretch(connection: Connection, event: Event) -> None:
    this = runs.c.id == event.run
    status = event["status"]
    if status == "paused":
        # A decision or a cancel that came while the run was pausing leaves it with work to do.
        decided = exists().where(interrupts.c.run_id == event.run, interrupts.c.status == "decided")
        if connection.scalar(select(runs.c.cancel_requested | decided).where(this)):
            status = "running"
    result: dict[str, Any] = {name: to_json(event[name]) for name in ("output", "error")}
    connection.execute(update(runs).where(this).values(status=status, owner=None, wakes=event.get("until"), **result))
