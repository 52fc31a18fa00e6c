"""Threads: what one completed run leaves for the next, and whose turn it is."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import JsonValue
from sqlalchemy import ColumnElement, Row, func
from sqlmodel import Session, col, select

from engine.runtime.chat import said
from engine.runtime.events import Event
from engine.runtime.memory import CHAT, Memories, remember
from engine.store.database import Database
from engine.store.tables import EventRow, InterruptRow, RunRow, ThreadRow, runs
from engine.values import as_text, to_json

_REHEARSAL = "\nrehearsal"
_OPENING = 400  # characters


class ThreadStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def legacy_for(self, run: RunRow) -> tuple[dict[str, JsonValue], Memories]:
        """The state and the memories that the run begins with."""
        if not run.thread:
            return {}, {}
        with self._database.read() as session:
            row = session.get(ThreadRow, (run.thread_scope, run.thread))
        return (json.loads(row.state), json.loads(row.memories)) if row else ({}, {})

    def memories_before(self, run: RunRow) -> Memories:
        """What a past run's agents remembered as it began."""
        same = [RunRow.thread_scope == run.thread_scope, RunRow.thread == run.thread, RunRow.created < run.created]
        query = select(RunRow).where(*same, RunRow.status == "completed").order_by(col(RunRow.created))
        memories: Memories = {}
        with self._database.read() as session:
            for earlier in session.exec(query).all() if run.thread else ():
                _learn_from(session, earlier, memories)
        return memories

    def ahead_of(self, run: RunRow) -> RunRow | None:
        if not run.thread:
            return None
        with self._database.read() as session:
            return unfinished(session, run, before=run.created)

    def next_after(self, run: RunRow) -> RunRow | None:
        """The run of the same thread whose turn has come."""
        with self._database.read() as session:
            return unfinished(session, run)

    def refusal(self, blocker: RunRow) -> str:
        with self._database.read() as session:
            return refusal(session, blocker)

    def run_ids(self, flow_id: str, thread: str, limit: int) -> list[str]:
        """The latest, oldest first."""
        query = select(RunRow.id).where(_of_flow(flow_id), RunRow.thread == thread)
        with self._database.read() as session:
            return list(session.exec(query.order_by(col(RunRow.created).desc()).limit(limit)))[::-1]

    def first(self, flow_id: str, thread: str) -> Row[Any] | None:
        """Of the thread's first run, `started_by` and `rehearsal`."""
        query = select(RunRow.started_by, RunRow.rehearsal).where(_of_flow(flow_id), RunRow.thread == thread)
        with self._database.transaction("read") as connection:
            return connection.execute(query.order_by(col(RunRow.created)).limit(1)).first()

    def begun_by(self, account: str | None, flow_id: str, prefix: str, limit: int) -> Sequence[Row[Any]]:
        """Each `thread`, its number of `runs`, when the `latest` began, and the `opening` of its first input."""
        times = func.min(runs.c.created).label("first"), func.max(runs.c.created).label("latest")
        threads = (
            select(runs.c.thread, func.count().label("runs"), *times)
            .where(_of_flow(flow_id), runs.c.thread.startswith(prefix))
            .group_by(runs.c.thread)
            .subquery()
        )
        is_first = _of_flow(flow_id) & (runs.c.thread == threads.c.thread) & (runs.c.created == threads.c.first)
        query = threads.select().add_columns(func.substr(runs.c.input, 1, _OPENING).label("opening"))
        query = query.join(runs, is_first).where(runs.c.started_by == account).order_by(threads.c.latest.desc())
        with self._database.transaction("read") as connection:
            return connection.execute(query.limit(limit)).all()


def _of_flow(flow_id: str) -> ColumnElement[bool]:
    """By scope, whose index holds only the runs of threads together."""
    return runs.c.thread_scope.in_([flow_id, flow_id + _REHEARSAL])


def lock_thread(database: Database, session: Session, run: RunRow) -> None:
    if run.thread:
        database.backend.lock(session.connection(), f"thread {run.thread_scope} {run.thread}")


def unfinished(session: Session, run: RunRow, before: float = float("inf")) -> RunRow | None:
    """The first other run of its thread that has not ended."""
    if run.thread is None:
        return None
    same = [RunRow.thread_scope == run.thread_scope, RunRow.thread == run.thread, RunRow.id != run.id]
    query = select(RunRow).where(*same, col(RunRow.status).in_(["running", "paused"]), RunRow.created < before)
    return session.exec(query.order_by(col(RunRow.created)).limit(1)).first()


def refusal(session: Session, blocker: RunRow) -> str:
    query = select(InterruptRow).where(InterruptRow.run_id == blocker.id, InterruptRow.status == "open")
    if asked := session.exec(query.order_by(col(InterruptRow.seq))).first():
        node = json.loads(asked.request)["node"]
        return f'The thread "{blocker.thread}" waits for a person at "{node}". Decide interrupt {asked.id} first.'
    return f'The thread "{blocker.thread}" has a run that is {blocker.status}: {blocker.id}. Let it end, or cancel it.'


def bequeath(session: Session, run: RunRow) -> None:
    """In the commit that completes the run."""
    row = session.get(ThreadRow, (run.thread_scope, run.thread)) or ThreadRow(
        scope=str(run.thread_scope), id=str(run.thread)
    )
    memories: Memories = json.loads(row.memories)
    _learn_from(session, run, memories)
    began_with = next(_events(session, run, "workflow_start", having="state"))["state"]
    state = _merged(json.loads(row.state), began_with, json.loads(run.state))
    row.state, row.memories = to_json(state), to_json(memories)
    session.add(row)


def _learn_from(session: Session, run: RunRow, memories: Memories) -> None:
    for turns in _events(session, run, "turns", having="messages"):
        remember(memories, turns)
    chat = [said("user", as_text(json.loads(run.input))), said("assistant", as_text(json.loads(run.output)))]
    remember(memories, Event(place=CHAT, messages=chat))


def scope_of(run: RunRow, flow_has_name: bool) -> str:
    """Whose thread it is. What a rehearsal made up must never reach a real conversation."""
    flow = run.flow_id or (run.flow_name if flow_has_name else run.snapshot)
    return flow + _REHEARSAL if run.rehearsal else flow


def _merged(current: dict[str, Any], began_with: dict[str, Any], ended_with: dict[str, Any]) -> dict[str, Any]:
    """A failed run can be resumed after later ones have completed. What they have changed meanwhile stands."""
    return ended_with | {key: value for key, value in current.items() if (key, value) not in began_with.items()}


def _events(session: Session, run: RunRow, type: str, having: str) -> Iterator[Event]:
    is_of_type = col(EventRow.body).startswith(to_json({"type": type}).removesuffix("}"))
    query = select(EventRow.body).where(EventRow.run_id == run.id, is_of_type).order_by(col(EventRow.seq))
    return (event for body in session.exec(query).all() if having in (event := Event(json.loads(body))))
