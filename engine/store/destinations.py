"""Where notifications go: the channels and the mailboxes, and the name of each one's queue in the outbox."""

import json
from typing import NamedTuple

from sqlalchemy import Connection
from sqlmodel import col, select

from engine.store.db.tables import ConnectionRow
from engine.store.projects import kept_connections, project_of

CHANNEL = "channel"  # the type of connection that notifications go to
MAILBOX = "mailbox"  # the type that mail to one person goes through
WEBHOOK = "webhook"  # the kind of channel that gets every event on its own

_MAILBOX_PREFIX = f"{MAILBOX}:"  # no channel's name has a colon
_SENDERS = select(ConnectionRow.type, ConnectionRow.name, ConnectionRow.settings).where(
    col(ConnectionRow.type).in_([CHANNEL, MAILBOX])
)


class Destination(NamedTuple):
    """Where a notification goes: to a channel, or through a mailbox to an account or an invited address."""

    queue: str
    recipient: str | None = None
    is_invitation: bool = False
    is_gathered: bool = True  # with others, and so held back past a rate limit


def mailbox_queue(name: str) -> str:
    return f"{_MAILBOX_PREFIX}{name}"


def mailbox_of(queue: str) -> str | None:
    """The name of the mailbox that a queue belongs to, or None if it is a channel's."""
    return queue.removeprefix(_MAILBOX_PREFIX) if queue.startswith(_MAILBOX_PREFIX) else None


class Senders:
    """The channels, and the mailboxes that notify, as one transaction sees them."""

    def __init__(self, connection: Connection) -> None:
        saved = [(type, name, json.loads(settings)) for type, name, settings in connection.execute(_SENDERS)]
        self._connection = connection
        self._channels = {name: settings for type, name, settings in saved if type == CHANNEL}
        self._mailboxes = sorted(name for type, name, settings in saved if type == MAILBOX and settings.get("notifies"))
        self.exist = bool(self._channels or self._mailboxes)
        self._kept = kept_connections(connection) if self.exist else {}

    def channels(self, flow_id: str | None, occasion: str) -> list[Destination]:
        """The channels that are told of a flow's runs. Anyone may read one, so a project's is restricted to it."""
        project = project_of(self._connection, flow_id)
        return [
            Destination(name, is_gathered=settings["kind"] != WEBHOOK)
            for name, settings in self._channels.items()
            if settings[occasion] and project in self._kept.get((CHANNEL, name), [None])
        ]

    def mailbox(self, flow_id: str | None) -> str | None:
        """The mailbox that tells people of a flow's requests: its project's own, or else one that serves all."""
        project = project_of(self._connection, flow_id)
        own = (name for name in self._mailboxes if project in self._kept.get((MAILBOX, name), []))
        shared = (name for name in self._mailboxes if (MAILBOX, name) not in self._kept)
        return next(own, None) or next(shared, None)
