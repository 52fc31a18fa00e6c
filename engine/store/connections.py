"""The models that were connected in Settings."""

import time

from sqlmodel import col, select

from engine.models.providers import Connection
from engine.settings import Settings
from engine.store import vault
from engine.store.audit import note
from engine.store.database import Database
from engine.store.tables import ConnectionRow


class ConnectionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, connection: Connection) -> None:
        """The connection becomes the default, and replaces any other to the same model."""
        row = ConnectionRow(
            model=connection.model,
            provider=connection.provider,
            address=connection.address,
            sealed_key=vault.seal(connection.key, Settings().key_file) if connection.key else None,
            chosen=time.time(),
        )
        with self._database.write() as session:
            session.merge(row)
            note(session, "connected the model", row.model)

    def make_default(self, model: str) -> None:
        with self._database.write() as session:
            if row := session.get(ConnectionRow, model):
                row.chosen = time.time()
                note(session, "chose the default model", model)

    def delete(self, model: str) -> None:
        with self._database.write() as session:
            if row := session.get(ConnectionRow, model):
                session.delete(row)
                note(session, "removed the model", model)

    def all(self) -> list[Connection]:
        """The default first."""
        with self._database.read() as session:
            rows = session.exec(select(ConnectionRow).order_by(col(ConnectionRow.chosen).desc())).all()
        return [Connection(row.model, row.provider, row.address, _key_of(row)) for row in rows]

    def default_model(self) -> str | None:
        return Settings().model or next((connection.model for connection in self.all()), None)


def _key_of(row: ConnectionRow) -> str | None:
    return vault.unseal(row.sealed_key, Settings().key_file) if row.sealed_key else ""
