"""The requests that people have yet to be told of, or reminded of. Each becomes notifications in the outbox, once."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, insert, select

from engine.store import enqueuing
from engine.store.db.database import Database
from engine.store.db.invitation_tables import announcements
from engine.store.db.tables import Row, interrupts, runs
from engine.store.destinations import Destination, Senders

_BATCH_SIZE = 100
_outbox = Row.metadata.tables["deliveries"]


@dataclass(frozen=True)
class Announcement:
    """A request whose time has come to be announced."""

    run: str
    seq: int
    interrupt: str
    is_reminder: bool
    flow_id: str | None
    request: dict[str, Any] | None  # its terms, or None if it no longer waits
    channels: list[Destination]  # those that have been told of it, and are to be reminded
    mailbox: str | None  # the one that tells accounts, unless the request names its own


class AnnouncementStore:
    """The announcements table."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def due(self, now: float) -> list[Announcement]:
        """The first of those that are due."""
        query = select(announcements).where(announcements.c.due <= now).order_by(announcements.c.due)
        with self._database.transaction("read") as connection:
            if not (rows := connection.execute(query.limit(_BATCH_SIZE)).all()):
                return []
            senders = Senders(connection)
            return [_load(connection, senders, row) for row in rows]

    def make(self, made: Iterable[tuple[Announcement, Collection[Destination]]], now: float) -> None:
        """Put each announcement into the outbox, unless another process has, and set the time of its reminder."""
        with self._database.transaction("write") as connection:
            for one, destinations in made:
                this = delete(announcements).filter_by(run_id=one.run, seq=one.seq, is_reminder=one.is_reminder)
                if not connection.execute(this).rowcount or one.request is None:
                    continue
                about = {"run_id": one.run, "seq": one.seq, "interrupt_id": one.interrupt}
                if one.is_reminder:
                    destinations = _without_unsent(connection, one, destinations)
                elif seconds := one.request.get("remind_after"):
                    connection.execute(insert(announcements).values(**about, is_reminder=True, due=now + seconds))
                enqueuing.add(connection, destinations, now, **about, is_reminder=one.is_reminder)


def _load(connection: Connection, senders: Senders, row: Any) -> Announcement:
    query = select(runs.c.flow_id, interrupts.c.request).join(interrupts)
    is_asked = interrupts.c.id == row.interrupt_id, interrupts.c.seq == row.seq, interrupts.c.status == "open"
    flow_id, text = connection.execute(query.where(*is_asked)).first() or (None, None)
    # A batch of whole requests could fill the memory.
    request = text and {key: value for key, value in json.loads(text).items() if key not in ("value", "show")}
    channels = senders.channels(flow_id, "on_waiting") if row.is_reminder else []
    about = row.run_id, row.seq, row.interrupt_id, row.is_reminder
    return Announcement(*about, flow_id, request, channels, senders.mailbox(flow_id))


def _without_unsent(
    connection: Connection, one: Announcement, destinations: Collection[Destination]
) -> list[Destination]:
    """Leave out those whose first message is still on its way. They would get both at once."""
    is_unsent = _outbox.c.interrupt_id == one.interrupt, _outbox.c.seq == one.seq, _outbox.c.due.is_not(None)
    unsent = set(connection.execute(select(_outbox.c.channel, _outbox.c.recipient).where(*is_unsent)))
    return [to for to in destinations if (to.queue, to.recipient) not in unsent]
