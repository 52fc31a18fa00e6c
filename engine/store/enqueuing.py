"""Adds notifications to the outbox, in the commit of what they tell of."""

import json
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert
from sqlmodel import select

from engine.runtime.journal.event_types import Interrupt, WorkflowEnd
from engine.runtime.journal.events import Event
from engine.store.db.invitation_tables import announcements
from engine.store.db.tables import Row, runs
from engine.store.db.team_tables import DeliveryRow
from engine.store.destinations import Destination, Senders

# After this many in this many seconds, the rest are gathered until the period ends.
CHANNEL_RATE_LIMIT = 10, 60
SOURCE_RATE_LIMIT = 5, 600  # from one run, or one table

_outbox = Row.metadata.tables[DeliveryRow.__tablename__]


def enqueue(connection: Connection, event: Interrupt | WorkflowEnd) -> None:
    """Add a notification for each channel, in the commit of an `interrupt` or of a failed run's `workflow_end`.

    Finding the people to mail takes too long for that commit, so it only adds an announcement.
    """
    is_waiting, now = event["type"] == "interrupt", event["time"]
    senders = Senders(connection)
    is_announced = is_waiting and any(map(event.get, ("invite", "mailbox", "remind_after")))
    if not (is_announced or senders.exist):
        return
    run = connection.execute(
        select(runs.c.rehearsal, runs.c.origin, runs.c.flow_id, runs.c.containment).where(runs.c.id == event["run"])
    ).one()
    if run.rehearsal or run.containment or run.origin == "trial":
        return
    about = {"run_id": event["run"], "seq": event["seq"], "interrupt_id": event.get("id")}
    add(connection, senders.channels(run.flow_id, "on_waiting" if is_waiting else "on_failure"), now, **about)
    if is_announced or (is_waiting and senders.mailbox(run.flow_id)):
        connection.execute(insert(announcements).values(**about, is_reminder=False, due=now))


def enqueue_alert(connection: Connection, flow_id: str, call: Event, alert: dict[str, Any]) -> None:
    """Add an alert about a flow's budget for each channel that is told of its failures. No rate limit holds it back."""
    channels = [Destination(to.queue, is_gathered=False) for to in Senders(connection).channels(flow_id, "on_failure")]
    add(connection, channels, call["time"], call["run"], seq=call["seq"], alert=json.dumps(alert))


def add(connection: Connection, destinations: Collection[Destination], now: float, run_id: str, **about: Any) -> None:
    """Add a notification about a run for each destination."""
    if not destinations:
        return
    batch = connection.scalar(select(runs.c.batch_id).where(runs.c.id == run_id))
    from_source = _outbox.c.run_id.in_(select(runs.c.id).where(runs.c.batch_id == batch) if batch else [run_id])
    for to in destinations:
        due = _next_allowed_time(connection, to, from_source, now) if to.is_gathered else now
        target = {"channel": to.queue, "recipient": to.recipient, "is_invitation": to.is_invitation}
        connection.execute(insert(_outbox).values(**target, run_id=run_id, **about, created=now, due=due, attempts=0))


def _next_allowed_time(connection: Connection, to: Destination, from_source: ColumnElement[bool], now: float) -> float:
    """When a new notification may be sent: now, or at the end of a period whose rate limit is reached."""
    same = _outbox.c.channel == to.queue, _outbox.c.recipient == to.recipient
    for (most, seconds), among in ((SOURCE_RATE_LIMIT, [from_source]), (CHANNEL_RATE_LIMIT, [])):
        recent = select(_outbox.c.id).where(*same, _outbox.c.created > now - seconds, *among)
        if connection.scalar(recent.offset(most - 1).limit(1)) is not None:
            return (now // seconds + 1) * seconds
    return now
