"""The saved connections of every type: models, secrets, MCP servers, channels, and those that packages add."""

import json
import re
import time
from typing import Any, TypeVar

from sqlmodel import Session, col, select

from engine.connections import Connection, connection_types
from engine.connections.base import texts_in
from engine.connections.forms import describe_invalid
from engine.connectors.oauth.connection import OAuthConnection
from engine.connectors.openapi.connection import ApiConnection
from engine.errors import NotFound, WaylineError
from engine.settings import Settings, forced_model
from engine.store import api_operations, deliveries, oauth_tokens, vault
from engine.store.audit import record
from engine.store.db.database import Database
from engine.store.db.tables import ConnectionRow
from engine.store.destinations import CHANNEL, MAILBOX

C = TypeVar("C", bound=Connection)
_NEVER = -1.0  # as the time at which one was chosen


class ConnectionStore:
    """Saves connections by type and name, with their secret fields encrypted."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, of_type: type[C], name: str) -> C:
        """A connection that is ready to use. Raises NotFound, or a WaylineError if it cannot be decrypted or read."""
        if (connection := self.find(of_type, name)) is None:
            raise not_found(of_type, name)
        if connection.problem:
            raise WaylineError(connection.problem)
        return connection

    def find(self, of_type: type[C], name: str) -> C | None:
        """A connection, or None. Unlike `get`, this also gives one that has a `problem`."""
        with self._database.read() as session:
            row = _find_row(session, of_type, name)
        return row and self._load(of_type, row)

    def all(self, of_type: type[C]) -> list[C]:
        """A type's connections, by name or with the default first. Any of them may have a `problem`."""
        order = col(ConnectionRow.chosen).desc() if of_type.has_default else col(ConnectionRow.name)
        with self._database.read() as session:
            rows = session.exec(select(ConnectionRow).filter_by(type=of_type.type_name).order_by(order)).all()
        return [self._load(of_type, row) for row in rows]

    def names(self, type_name: str) -> list[str]:
        """A type's names, the one that was saved or chosen last first. Nothing is decrypted."""
        query = select(ConnectionRow.name).filter_by(type=type_name).order_by(col(ConnectionRow.chosen).desc())
        with self._database.read() as session:
            return list(session.exec(query))

    def default_name(self, type_name: str) -> str | None:
        """The one that was saved or chosen last, of those that can be the default."""
        query = select(ConnectionRow.name).filter_by(type=type_name).where(ConnectionRow.chosen != _NEVER)
        with self._database.read() as session:
            return session.exec(query.order_by(col(ConnectionRow.chosen).desc())).first()

    def default_model(self) -> str | None:
        return forced_model() or self.default_name("model")

    def secret_values(self) -> list[str]:
        """The secrets of every connection, for redaction. That includes those whose package is not installed here."""
        with self._database.read() as session:
            rows = session.exec(select(ConnectionRow)).all()
        types, found = connection_types(), oauth_tokens.secret_values(self._database)
        for row in rows:
            connection = _connection_from_row(types[row.type], row) if row.type in types else None
            found += connection.secret_values() if connection and not connection.problem else texts_in(_decrypt(row))
        return found

    def save(self, connection: Connection, actor: str | None = None) -> None:
        """Add it, or replace the one of its type and name. It becomes the default, if its type has one."""
        secrets = connection.secret_fields()
        # With nothing to encrypt, it does not depend on the key file.
        is_blank = all(value in (None, "") for value in secrets.values())
        row = ConnectionRow(
            type=connection.type_name,
            name=connection.name,
            settings=json.dumps(connection.public_fields() | (secrets if is_blank else {})),
            sealed=None if is_blank else vault.encrypt(json.dumps(secrets), Settings().key_file),
            sealed_field=None,
            chosen=time.time() if connection.can_be_default else _NEVER,
        )
        operations = api_operations.rows_of(connection) if isinstance(connection, ApiConnection) else None
        verb = "connected" if connection.test_before_saving else "saved"
        with self._database.write() as session:
            session.merge(row)
            oauth_tokens.discard(session, row.type, row.name)
            if operations is not None:
                api_operations.replace(session, row.name, operations)
            if row.type in (CHANNEL, MAILBOX):
                deliveries.retry_failed(session, row.type, row.name)
            record(session, actor, f"{verb} the {connection.noun}", row.name, connection.audit_detail())

    def make_default(self, of_type: type[Connection], name: str, actor: str | None = None) -> None:
        with self._database.write() as session:
            if not (row := _find_row(session, of_type, name)):
                raise not_found(of_type, name)
            if row.chosen == _NEVER:
                raise WaylineError(f'"{name}" cannot be the default {of_type.noun}. Choose another.')
            row.chosen = time.time()
            record(session, actor, f"chose the default {of_type.noun}", name)

    def delete(self, of_type: type[Connection], name: str, actor: str | None = None) -> None:
        with self._database.write() as session:
            if not (row := _find_row(session, of_type, name)):
                raise not_found(of_type, name)
            session.delete(row)
            oauth_tokens.discard(session, row.type, name)
            if of_type is ApiConnection:
                api_operations.replace(session, name, [])
            if row.type == CHANNEL:
                deliveries.discard(session, name)
            record(session, actor, f"removed the {of_type.noun}", name)

    def _load(self, of_type: type[C], row: ConnectionRow) -> C:
        connection = _connection_from_row(of_type, row)
        if isinstance(connection, OAuthConnection):
            connection.keep_tokens_in(oauth_tokens.StoredTokens(self._database, row.type, row.name))
        if isinstance(connection, ApiConnection):
            return connection.with_operations(api_operations.StoredOperations(self._database, row.name))
        return connection


def not_found(of_type: type[Connection], name: str) -> NotFound:
    """The error for a connection that does not exist.

    It quotes only what looks like a name, since an address with a key may have been given in its place.
    """
    which = f'"{name}"' if re.fullmatch(r"[\w ./-]{1,60}", name) else "of this name"
    listing = f"`wayline connection list {of_type.type_name}` shows those that there are"
    return NotFound(f"There is no {of_type.noun} {which}. Add it in Settings, under {of_type.heading}; {listing}.")


def _find_row(session: Session, of_type: type[Connection], name: str) -> ConnectionRow | None:
    return session.get(ConnectionRow, (of_type.type_name, name)) if name.isprintable() else None


def _decrypt(row: ConnectionRow) -> dict[str, Any] | None:
    """Its secret fields, or None if the key file is missing or is another."""
    if not row.sealed:
        return {}
    if (text := vault.decrypt(row.sealed, Settings().key_file)) is None:
        return None
    return {row.sealed_field: text} if row.sealed_field else json.loads(text)


def _connection_from_row(of_type: type[C], row: ConnectionRow) -> C:
    """Decrypt and validate a row. If either fails, the connection has a `problem`."""
    secrets, title = _decrypt(row), f'The {of_type.noun} "{row.name}"'
    stored = json.loads(row.settings) | (secrets or {}) | {"name": row.name}
    fields = {name: value for name, value in stored.items() if name in of_type.model_fields}
    if secrets is None:
        return of_type.create_unusable(fields, f"{title} cannot be decrypted. Restore secret.key, or save it again.")
    try:
        return of_type.model_validate(fields, strict=False, by_name=True)
    except (ValueError, WaylineError) as error:  # its type has become stricter since
        cause = describe_invalid(error, of_type, {name: value for name, value in secrets.items() if name != "name"})
        return of_type.create_unusable(fields, f"{title} must be saved again. {cause}")
