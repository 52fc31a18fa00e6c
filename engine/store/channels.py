"""Where notifications go."""

import json
import time
from dataclasses import dataclass, field

from sqlalchemy import case, delete, update
from sqlmodel import Session, col, select

from engine.errors import NotFound
from engine.settings import Settings
from engine.store import vault
from engine.store.audit import note
from engine.store.database import Database
from engine.store.team_tables import ChannelRow, DeliveryRow
from engine.values import to_json

APPRISE, WEBHOOK = "apprise", "webhook"
_SEALED = {"service", "address", "secret"}


@dataclass(frozen=True)
class Channel:
    name: str
    kind: str
    on_waiting: bool
    on_failure: bool
    service: str = "Unknown"  # such as Slack: all that is ever shown of the address
    address: str | None = field(default=None, repr=False)  # None if it can no longer be decrypted
    secret: str | None = field(default=None, repr=False)  # signs a webhook

    @property
    def occasions(self) -> str:
        wanted = ["something waits"] * self.on_waiting + ["a run fails"] * self.on_failure
        return f"when {' or '.join(wanted)}"


class ChannelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, channel: Channel) -> None:
        """It replaces one of the same name, and takes over what that has not delivered."""
        sealed = vault.seal(to_json({name: getattr(channel, name) for name in _SEALED}), Settings().key_file)
        occasions = {"on_waiting": channel.on_waiting, "on_failure": channel.on_failure}
        has_failed = col(DeliveryRow.channel) == channel.name, col(DeliveryRow.error).is_not(None)
        error = case((col(DeliveryRow.error).contains("\n"), col(DeliveryRow.error)))  # it says who has got it already
        with self._database.write() as session:
            session.merge(ChannelRow(name=channel.name, kind=channel.kind, sealed=sealed, **occasions))
            session.exec(update(DeliveryRow).where(*has_failed).values(due=time.time(), attempts=0, error=error))
            note(session, "saved the channel", channel.name, f"{channel.service}, {channel.occasions}")

    def all(self) -> list[Channel]:
        with self._database.read() as session:
            return [_opened(row) for row in session.exec(select(ChannelRow).order_by(ChannelRow.name))]

    def get(self, name: str) -> Channel:
        with self._database.read() as session:
            return _opened(_get(session, name))

    def remove(self, name: str) -> None:
        with self._database.write() as session:
            session.delete(_get(session, name))
            session.exec(delete(DeliveryRow).where(col(DeliveryRow.channel) == name))
            note(session, "removed the channel", name)


def _get(session: Session, name: str) -> ChannelRow:
    if name.isprintable() and (row := session.get(ChannelRow, name)):
        return row
    raise NotFound("There is no channel of this name. `wayline channel list` shows those that there are.")


def _opened(row: ChannelRow) -> Channel:
    hidden = json.loads(vault.unseal(row.sealed, Settings().key_file) or "{}")
    return Channel(row.name, row.kind, row.on_waiting, row.on_failure, **hidden)
