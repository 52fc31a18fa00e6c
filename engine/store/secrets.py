"""The secrets that `http` nodes can name."""

from sqlmodel import select

from engine.errors import NotFound
from engine.settings import Settings
from engine.store import vault
from engine.store.audit import note
from engine.store.database import Database
from engine.store.tables import SecretRow
from engine.web.secrets import Secret


class SecretStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, secret: Secret) -> None:
        sealed = vault.seal(secret.value or "", Settings().key_file)
        with self._database.write() as session:
            session.merge(
                SecretRow(name=secret.name, origins=" ".join(secret.origins), header=secret.header, sealed=sealed)
            )
            note(session, "saved the secret", secret.name, " ".join(secret.origins))

    def find(self, name: str) -> Secret | None:
        return next((secret for secret in self.all() if secret.name == name), None)

    def all(self) -> list[Secret]:
        with self._database.read() as session:
            rows = session.exec(select(SecretRow).order_by(SecretRow.name)).all()
        key_file = Settings().key_file
        return [Secret(r.name, tuple(r.origins.split()), r.header, vault.unseal(r.sealed, key_file)) for r in rows]

    def delete(self, name: str) -> None:
        with self._database.write() as session:
            if not (row := session.get(SecretRow, name)):
                raise NotFound(f'There is no secret "{name}". `wayline secret list` shows those that there are.')
            session.delete(row)
            note(session, "removed the secret", name)
