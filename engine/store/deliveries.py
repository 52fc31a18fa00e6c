"""The outbox of notifications."""

from sqlalchemy import Connection, insert
from sqlmodel import select

from engine.runtime.events import Event
from engine.store.database import Database
from engine.store.team_tables import ChannelRow, DeliveryRow


def enqueue(connection: Connection, event: Event) -> None:
    """In the commit that stores an `interrupt`, or the `workflow_end` of a failed run."""
    is_waiting = event.type == "interrupt"
    wanted = select(ChannelRow.name).where(ChannelRow.on_waiting if is_waiting else ChannelRow.on_failure)
    about = {"run_id": event.run, "seq": event["seq"], "interrupt_id": event["id"] if is_waiting else None}
    for channel in connection.scalars(wanted).all():
        times = {"created": event["time"], "due": event["time"], "attempts": 0}
        connection.execute(insert(DeliveryRow).values(channel=channel, **about, **times))


class DeliveryStore:
    def __init__(self, database: Database) -> None:
        self._database = database
