"""Stores visitors' conversations: each message, in order, and the run that it started."""

import json
import secrets
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, case, delete, exists, func, insert, select, update
from sqlmodel import col

from engine import limits
from engine.chunking import chunked
from engine.errors import Conflict, NotFound
from engine.store import share_counters
from engine.store.db.database import Database
from engine.store.db.tables import ThreadRow, interrupts, runs
from engine.store.db.visit_tables import shares, turns, visits
from engine.store.digests import digest_of
from engine.store.share_counters import DAY_SECONDS, LimitReached, Quota
from engine.store.shares import OpenShare

QUEUED, STARTED, REFUSED = "queued", "started", "refused"
UNFINISHED = ("running", "paused")

_IDS_PER_QUERY = 500
_THIS_VISIT, _ITS_TURNS = visits.c.id == bindparam("visit"), turns.c.visit_id == bindparam("visit")
_THIS_TURN = _ITS_TURNS & (turns.c.number == bindparam("turn"))
_WITH_LATEST_RUN = visits.outerjoin(runs, runs.c.id == visits.c.run_id)
_IS_FREE = func.coalesce(runs.c.status, "").not_in(UNFINISHED)
_OPEN_INTERRUPTS = select(func.count()).where(interrupts.c.run_id == visits.c.run_id, interrupts.c.status == "open")

_BY_KEY = select(visits.c.id).where(visits.c.key_digest == bindparam("digest"), visits.c.token == bindparam("link"))
_TOUCH = update(visits).where(_THIS_VISIT).values(revision=visits.c.revision + 1, updated=bindparam("now"))
_NEXT_NUMBER = _TOUCH.values(turns=visits.c.turns + 1).returning(visits.c.turns)
_SENT = select(turns.c.input).where(_ITS_TURNS, turns.c.idempotency_key == bindparam("key"))
_SIZES = select(
    select(visits.c.turns).where(_THIS_VISIT).scalar_subquery(),
    select(func.count().filter(turns.c.status == QUEUED)).where(_ITS_TURNS).scalar_subquery(),
)
_VERSIONS = (
    select(visits.c.id, visits.c.revision, runs.c.status, runs.c.epoch, _OPEN_INTERRUPTS.scalar_subquery())
    .select_from(_WITH_LATEST_RUN.join(shares, shares.c.token == visits.c.token))
    .where(visits.c.id.in_(bindparam("ids", expanding=True)))
)
_TURNS = (
    select(turns, runs.c.status.label("run_status"), runs.c.output, runs.c.snapshot)
    .outerjoin(runs, runs.c.id == turns.c.run_id)
    .where(_ITS_TURNS)
    .order_by(turns.c.number)
)
_ITS_RUNS = interrupts.c.run_id.in_(select(turns.c.run_id).where(_ITS_TURNS))
_INTERRUPTS = (
    select(interrupts.c.id, interrupts.c.run_id, interrupts.c.status, interrupts.c.decision)
    .add_columns(case((interrupts.c.for_visitor, interrupts.c.request)))
    .where(_ITS_RUNS)
    .order_by(interrupts.c.seq)
)
_DUE = (
    select(visits.c.id, visits.c.token, turns.c.number, turns.c.input)
    .select_from(_WITH_LATEST_RUN.join(turns))
    .where(turns.c.status == QUEUED, _IS_FREE)
    .order_by(turns.c.number)
)

Version = tuple[Any, ...]  # of a visit. It changes with all that its visitor can see, except streamed text.


class DueTurn(NamedTuple):
    """A queued message that no other is ahead of."""

    visit: str
    token: str
    number: int
    input: str


class Pause(NamedTuple):
    """An interrupt of a visit's run. Only a question to the visitor comes with its `request`."""

    id: str
    run: str
    status: str
    decision: str | None
    request: dict[str, Any] | None


class StoredVisit(NamedTuple):
    """A visit as of one moment. It has no `version` once its link has ended."""

    version: Version | None
    turns: Sequence[Row[Any]]  # each with its run's `run_status`, `output` and `snapshot`
    pauses: list[Pause]


def thread_of(visit: str) -> str:
    return f"visitor-{visit}"


def no_such_visit() -> NotFound:
    return NotFound("This conversation is no longer available. Please start a new one.")


class VisitStore:
    """The tables of visits and their turns. A visit's key is stored only as a digest."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, share: OpenShare, quotas: Sequence[Quota]) -> str:
        """Add a visit, and return its key."""
        key = secrets.token_urlsafe(24)
        row = {"id": secrets.token_hex(8), "key_digest": digest_of(key), "flow_id": share.flow_id, "token": share.token}
        with self._database.transaction("rows", notify=False) as connection:
            share_counters.spend(connection, share.flow_id, quotas)
            connection.execute(insert(visits), row | {"turns": 0, "revision": 0, "updated": time.time()})
        return key

    def find(self, token: str, key: str) -> str:
        """The id of the visit with this key."""
        with self._database.transaction("read") as connection:
            if id := connection.scalar(_BY_KEY, {"digest": digest_of(key), "link": token}):
                return id
        raise no_such_visit()

    def of_run(self, run: str) -> str | None:
        with self._database.transaction("read") as connection:
            return connection.scalar(select(turns.c.visit_id).where(turns.c.run_id == run))

    def would_add(self, flow_id: str, visit: str, input: str, key: str | None, quotas: Sequence[Quota]) -> bool:
        """Raise as `add_turn` would, but only read. False if the message has been stored before."""
        with self._database.transaction("read") as connection:
            if _is_repeat(connection, visit, input, key):
                return False
            _check_room(connection, visit)
            share_counters.check(connection, flow_id, quotas)
        return True

    def add_turn(self, flow_id: str, visit: str, input: str, key: str | None, quotas: Sequence[Quota]) -> None:
        """Queue a message, and count it against the quotas in the same commit. A repeated key adds nothing."""
        this = {"visit": visit, "now": time.time()}
        with self._database.transaction("rows") as connection:
            if not connection.execute(_TOUCH, this).rowcount:  # which also locks it
                raise no_such_visit()
            if _is_repeat(connection, visit, input, key):
                return
            _check_room(connection, visit)
            share_counters.spend(connection, flow_id, quotas)
            turn = {"visit_id": visit, "number": connection.scalar(_NEXT_NUMBER, this), "flow_id": flow_id}
            turn |= {"input": input, "idempotency_key": key, "status": QUEUED, "created": this["now"]}
            connection.execute(insert(turns), turn)

    def due(self, only: str | None = None) -> list[DueTurn]:
        """The first queued message of each visit, or `only` one, whose latest run has ended."""
        first: dict[str, DueTurn] = {}
        with self._database.transaction("read") as connection:
            for row in connection.execute(_DUE.where(visits.c.id == only) if only else _DUE):
                first.setdefault(row.id, DueTurn(*row))
        return list(first.values())

    def record_start(self, turn: DueTurn, run: str | None) -> None:
        """Take a message off the queue, with its run or as refused. Of several processes, the first run counts."""
        this = {"visit": turn.visit, "turn": turn.number}
        taken = update(turns).where(_THIS_TURN, turns.c.run_id.is_(None))
        with self._database.transaction("rows") as connection:
            connection.execute(_TOUCH, {"visit": turn.visit, "now": time.time()})
            if connection.execute(taken.values(status=STARTED if run else REFUSED, run_id=run), this).rowcount and run:
                connection.execute(update(visits).where(visits.c.id == turn.visit).values(run_id=run))

    def rate(self, visit: str, turn: int, rating: str | None) -> bool:
        """Rate the answer to a message, and say whether it has one."""
        this = {"visit": visit, "turn": turn}
        answered = select(turns.c.rating).join(runs, runs.c.id == turns.c.run_id).where(runs.c.status == "completed")
        with self._database.transaction("read") as connection:
            found = connection.execute(answered.where(_THIS_TURN), this).first()
        if found and found.rating != rating:
            with self._database.transaction("rows") as connection:
                connection.execute(_TOUCH, {"visit": visit, "now": time.time()})
                connection.execute(update(turns).where(_THIS_TURN).values(rating=rating), this)
        return found is not None

    def read(self, visit: str) -> StoredVisit:
        with self._database.transaction("read") as connection:
            version = _versions(connection, [visit]).get(visit)
            rows = connection.execute(_TURNS, {"visit": visit}).all()
            asked = connection.execute(_INTERRUPTS, {"visit": visit}).all() if rows else []
        pauses = [
            Pause(id, run, status, made, request and json.loads(request)) for id, run, status, made, request in asked
        ]
        return StoredVisit(version, rows, pauses)

    def versions(self, ids: Collection[str]) -> dict[str, Version]:
        """The version of each of these visits whose link still works."""
        with self._database.transaction("read") as connection:
            return _versions(connection, ids)

    def stale(self, before: float) -> Sequence[Row[Any, Any]]:
        """The `id` and the unfinished `run`, if any, of each visit that nothing has happened in since that time."""
        run = select(runs.c.id).where(runs.c.id == visits.c.run_id, runs.c.status.in_(UNFINISHED)).scalar_subquery()
        with self._database.transaction("read") as connection:
            return connection.execute(select(visits.c.id, run.label("run")).where(_is_stale(before))).all()

    def remove(self, ids: Collection[str], before: float) -> None:
        """Remove those of these visits that are still stale, with what their threads remember."""
        for some in chunked(sorted(ids), _IDS_PER_QUERY):
            stale = select(visits.c.id, visits.c.flow_id).where(visits.c.id.in_(some), _is_stale(before))
            with self._database.transaction("rows", notify=False) as connection:
                locked = connection.execute(stale.order_by(visits.c.id).with_for_update())
                found = {visit.id: visit.flow_id for visit in locked}
                threads = col(ThreadRow.scope).in_(set(found.values())), col(ThreadRow.id).in_([*map(thread_of, found)])
                connection.execute(delete(ThreadRow).where(*threads))
                connection.execute(delete(turns).where(turns.c.visit_id.in_(found)))
                connection.execute(delete(visits).where(visits.c.id.in_(found)))


def _is_stale(before: float) -> ColumnElement[bool]:
    """The condition that a visit is old. One without a message is so after a day."""
    is_unused = (visits.c.turns == 0) & (visits.c.updated < time.time() - DAY_SECONDS)
    # A lease ends with the work on its run, so a late answer is kept for as long as an early one.
    has_late_answer = exists().where(runs.c.id == visits.c.run_id, runs.c.lease_until >= before)
    return is_unused | ((visits.c.updated < before) & ~has_late_answer)


def _versions(connection: Connection, ids: Collection[str]) -> dict[str, Version]:
    found = (connection.execute(_VERSIONS, {"ids": some}) for some in chunked(sorted(ids), _IDS_PER_QUERY))
    return {id: tuple(version) for rows in found for id, *version in rows}


def _is_repeat(connection: Connection, visit: str, input: str, key: str | None) -> bool:
    earlier = connection.scalar(_SENT, {"visit": visit, "key": key}) if key else None
    if earlier not in (None, input):
        raise Conflict("This Idempotency-Key was used before with another message. Use a new key for a new message.")
    return earlier is not None


def _check_room(connection: Connection, visit: str) -> None:
    sent, queued = connection.execute(_SIZES, {"visit": visit}).one()
    if (sent or 0) >= limits.VISIT_MESSAGES:
        raise LimitReached("length", "This conversation has grown too long. Please start a new one.", DAY_SECONDS)
    if queued >= limits.VISITOR_QUEUED_MESSAGES:
        raise LimitReached("queue", "Several of your messages are waiting. Please send more once they are answered.", 5)
