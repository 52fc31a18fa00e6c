"""The OAuth tokens of saved connections, and the sign-ins that are under way."""

import time
from dataclasses import dataclass
from typing import TypeVar

from pydantic import BaseModel
from sqlmodel import Session, select

from engine.connections import Connection
from engine.connectors.oauth.client import OAuthError, PendingSignIn, SavedTokens
from engine.connectors.oauth.tokens import TokenRecord
from engine.settings import Settings
from engine.store import vault
from engine.store.audit import record
from engine.store.db.connection_tables import OAuthTokenRow
from engine.store.db.database import Database
from engine.store.db.tables import ConnectionRow
from engine.store.digests import digest_of

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class StoredTokens:
    """The `TokenStorage` of one connection. Its version is the ciphertext, which is never the same twice."""

    database: Database
    type_name: str
    name: str

    def read(self) -> TokenRecord:
        with self.database.read() as session:
            row = session.get(OAuthTokenRow, (self.type_name, self.name))
        return (
            TokenRecord(row.sealed, _unseal(SavedTokens, row.sealed), row.trouble)
            if row
            else TokenRecord("", None, None)
        )

    def claim(self, version: str, until: float) -> bool:
        with self.database.read() as session:  # so that those who wait take no write lock
            if not _is_free(session.get(OAuthTokenRow, (self.type_name, self.name)), version):
                return False
        with self.database.write() as session:
            if is_free := _is_free(row := _row_of(session, self.type_name, self.name), version):
                row.leased_until = until
        return is_free

    def release(self, version: str, until: float, saved: SavedTokens | None, trouble: str | None) -> None:
        sealed = saved and _seal(saved)
        with self.database.write() as session:
            if (row := session.get(OAuthTokenRow, (self.type_name, self.name))) and row.sealed == version:
                row.sealed, row.trouble = sealed or row.sealed, trouble
                if sealed or row.leased_until == until:
                    row.leased_until = 0


class SignInStore:
    """Sign-ins with OAuth's authorization code. They are stored, so that any studio can finish one."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, connection: Connection, state: str, pending: PendingSignIn) -> None:
        """Remember a sign-in, in place of any earlier one. The present tokens stay until it has succeeded."""
        sealed = _seal(pending)
        with self._database.write() as session:
            row = _row_of(session, connection.type_name, connection.name)
            row.state_digest, row.sealed_sign_in = digest_of(state), sealed

    def take(self, state: str, account: str | None) -> tuple[str, str, PendingSignIn] | None:
        """The type, the name and the sign-in that this account began with this state. Each is given out once."""
        with self._database.write() as session:
            row = session.exec(select(OAuthTokenRow).filter_by(state_digest=digest_of(state))).first()
            pending = row and _unseal(PendingSignIn, row.sealed_sign_in)
            if not (row and pending and pending.account == account):
                return None
            row.state_digest = row.sealed_sign_in = None
        return (row.type, row.name, pending) if pending.expires > time.time() else None

    def finish(self, of_type: type[Connection], name: str, saved: SavedTokens, actor: str | None) -> None:
        sealed = _seal(saved)
        with self._database.write() as session:
            row = _row_of(session, of_type.type_name, name)
            row.sealed, row.leased_until, row.trouble = sealed, 0, None
            record(session, actor, f"signed in to the {of_type.noun}", name)

    def fail(self, of_type: type[Connection], name: str, trouble: str) -> None:
        with self._database.write() as session:
            _row_of(session, of_type.type_name, name).trouble = trouble


def discard(session: Session, type_name: str, name: str) -> None:
    """Forget a connection's tokens, in the commit that replaces or removes it."""
    if row := session.get(OAuthTokenRow, (type_name, name)):
        session.delete(row)


def secret_values(database: Database) -> list[str]:
    with database.read() as session:
        found = [_unseal(SavedTokens, sealed) for sealed in session.exec(select(OAuthTokenRow.sealed))]
    return [secret for saved in found if saved for secret in saved.tokens.secret_values()]


def _row_of(session: Session, type_name: str, name: str) -> OAuthTokenRow:
    """A connection's row, which is added if it has none yet."""
    if not session.get(ConnectionRow, (type_name, name)):
        raise OAuthError(f'The connection "{name}" has been removed. Add it again.')
    session.add(row := session.get(OAuthTokenRow, (type_name, name)) or OAuthTokenRow(type=type_name, name=name))
    return row


def _is_free(row: OAuthTokenRow | None, version: str) -> bool:
    return row is None or (row.sealed == version and row.leased_until < time.time())


def _seal(value: BaseModel) -> str:
    return vault.encrypt(value.model_dump_json(), Settings().key_file)


def _unseal(model: type[M], sealed: str | None) -> M | None:
    text = vault.decrypt(sealed, Settings().key_file) if sealed else None
    return model.model_validate_json(text) if text else None
