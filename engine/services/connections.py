"""Listing, saving, testing and removing saved connections of every type."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from engine.background.notifications.channels import Channel
from engine.connections import Connection, ConnectionReference, connection_type, connection_types
from engine.connectors.http.connection import Secret
from engine.connectors.mail.connection import Mailbox
from engine.connectors.models.connection import ModelConnection
from engine.connectors.models.providers import endpoint_for
from engine.connectors.oauth.connection import OAuthConnection
from engine.connectors.openapi.connection import ApiConnection
from engine.errors import WaylineError
from engine.flow.document import Document
from engine.nodes import Retrieve
from engine.redaction import Redactor
from engine.runtime.definition.fields import MODEL
from engine.runtime.definition.node import Node
from engine.services.apis import with_description_read
from engine.services.dependents import Dependent, flows_using
from engine.services.mail_triggers import flows_started_by
from engine.services.permissions import Permission, Principal, requires
from engine.settings import forced_model
from engine.store import Store
from engine.store.connections import not_found
from engine.store.deliveries import DeliveryStats
from engine.store.destinations import mailbox_queue
from engine.values import pluralize, shorten

TEST_SECONDS = 90  # longer than the limits that the built-in types set themselves


@dataclass(frozen=True)
class ConnectionInfo:
    """All that may be shown of a saved connection."""

    type: str
    name: str
    summary: str
    fields: dict[str, Any]  # those that are not secret
    problem: str | None  # why it cannot be used
    is_default: bool
    can_be_default: bool
    deliveries: DeliveryStats | None  # of a channel, or of a mailbox that has mailed people about requests
    has_test: bool = False
    is_signed_in: bool | None = None  # None unless it needs a sign-in
    token_trouble: str | None = None  # why it last got no OAuth token


@dataclass(frozen=True)
class ConnectionTest:
    """The result of a connection's test that passed."""

    message: str
    details: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SavedConnection:
    """The result of saving a connection."""

    connection: ConnectionInfo
    test: ConnectionTest | None  # if its type is tested before it is saved
    shown_once: str | None = field(repr=False)  # a secret that was generated for it


class ConnectionService:
    """Manages saved connections. Secret fields go in, and never come out."""

    def __init__(self, store: Store) -> None:
        self._store, self._connections = store, store.connections

    @requires(Permission.MANAGE_CONNECTIONS)
    def types(self, principal: Principal) -> list[type[Connection]]:
        return list(connection_types().values())

    @requires(Permission.MANAGE_CONNECTIONS)
    def all(self, principal: Principal, type_name: str) -> list[ConnectionInfo]:
        return [
            self._to_connection_info(connection) for connection in self._connections.all(connection_type(type_name))
        ]

    @requires(Permission.MANAGE_CONNECTIONS)
    def find(self, principal: Principal, type_name: str, name: str) -> ConnectionInfo | None:
        connection = self._connections.find(connection_type(type_name), name)
        return connection and self._to_connection_info(connection)

    @requires(Permission.MANAGE_CONNECTIONS)
    def get(self, principal: Principal, type_name: str, name: str) -> ConnectionInfo:
        if not (found := self.find(principal, type_name, name)):
            raise not_found(connection_type(type_name), name)
        return found

    @requires(Permission.MANAGE_CONNECTIONS)
    def forced_default(self, principal: Principal, type_name: str) -> tuple[str, str] | None:
        """The environment variable that overrides a type's chosen default, and its value."""
        return (
            ("WAYLINE_MODEL", model) if type_name == ModelConnection.type_name and (model := forced_model()) else None
        )

    @requires(Permission.MANAGE_CONNECTIONS)
    async def save(self, principal: Principal, connection: Connection) -> SavedConnection:
        """Add it, or replace the one of its name. If its type asks for a test first, that has to pass."""
        if isinstance(connection, ApiConnection):
            connection = await with_description_read(self._store, principal, connection)
        test = await _run_test(connection) if connection.test_before_saving else None
        await asyncio.to_thread(self._connections.save, connection, principal.account)
        if isinstance(connection, OAuthConnection):  # as it is loaded, it knows where its tokens are
            connection = await asyncio.to_thread(self._connections.get, type(connection), connection.name)
        secret = connection.secret_fields().get(connection.shown_once)
        return SavedConnection(
            await asyncio.to_thread(self._to_connection_info, connection), test, str(secret) if secret else None
        )

    @requires(Permission.MANAGE_CONNECTIONS)
    async def test(self, principal: Principal, type_name: str, name: str) -> ConnectionTest:
        """Raises a WaylineError with the cause if the test fails."""
        return await _run_test(await asyncio.to_thread(lambda: self._connections.get(connection_type(type_name), name)))

    @requires(Permission.MANAGE_CONNECTIONS)
    def make_default(self, principal: Principal, type_name: str, name: str) -> None:
        if not (of_type := connection_type(type_name)).has_default:
            raise WaylineError(f"There is no default {of_type.noun}. Each node names the one that it uses.")
        self._connections.make_default(of_type, name, principal.account)

    @requires(Permission.MANAGE_CONNECTIONS)
    def remove(self, principal: Principal, type_name: str, name: str) -> None:
        self._connections.delete(connection_type(type_name), name, principal.account)

    @requires(Permission.MANAGE_CONNECTIONS)
    def used_by(self, principal: Principal, type_name: str, name: str) -> list[Dependent]:
        """The nodes that name it. Models and channels are also used without being named."""
        of_type = connection_type(type_name)
        found = flows_using(self._store, lambda node, *_: _refers_to(node, of_type.reference(), name))
        if of_type is Secret:
            apis = [api.name for api in self._connections.all(ApiConnection) if api.secret == name]
            return found + [Dependent(api, "This API is called with it.") for api in apis]
        if of_type is Mailbox:
            return found + flows_started_by(self._store, name)
        if of_type is ModelConnection:
            return found + self._model_dependents(name)
        return found + self._channel_dependents(name) if of_type is Channel else found

    def _to_connection_info(self, connection: Connection) -> ConnectionInfo:
        is_signed_in, token_trouble = None, None
        if isinstance(connection, OAuthConnection) and connection.oauth:
            _, tokens, token_trouble = connection.tokens.read()
            is_signed_in = tokens is not None if connection.oauth.needs_sign_in else None
        return ConnectionInfo(
            type=connection.type_name,
            name=connection.name,
            summary="" if connection.problem else connection.summary(),
            fields=connection.public_fields(),
            problem=connection.problem,
            can_be_default=connection.has_default and connection.can_be_default,
            is_default=connection.has_default
            and self._connections.default_name(connection.type_name) == connection.name,
            deliveries=self._delivery_stats(connection),
            has_test=connection.can_be_tested,
            is_signed_in=is_signed_in,
            token_trouble=token_trouble,
        )

    def _delivery_stats(self, connection: Connection) -> DeliveryStats | None:
        if isinstance(connection, Mailbox):
            stats = self._store.deliveries.stats(mailbox_queue(connection.name))
            return stats if stats.sent or stats.pending or stats.given_up else None
        return self._store.deliveries.stats(connection.name) if isinstance(connection, Channel) else None

    def _model_dependents(self, name: str) -> list[Dependent]:
        """What uses a model's connection.

        It also serves the default, and its provider's models that have no connection of their own.
        """
        endpoints = [connection.endpoint for connection in self._connections.all(ModelConnection)]
        default = self._connections.default_model()

        def is_served(wanted: str | None) -> bool:
            endpoint = endpoint_for(wanted, endpoints) if wanted else None
            return endpoint is not None and endpoint.model == name

        def is_user(node: Node, holder: Document, flow: Document) -> bool:
            if isinstance(node, Retrieve):
                return node.rerank == name
            own = next(iter(node.marked(MODEL).values()), None)
            return node.calls_model() and is_served(own or holder.model or flow.model or default)

        embedded = [one.name for one in self._store.collections.all(0) if is_served(one.embedding_model)]
        collections = [Dependent(collection, "This collection is embedded through it.") for collection in embedded]
        primaries = [Dependent(one.model, "It falls back to this.") for one in endpoints if is_served(one.fallback)]
        return flows_using(self._store, is_user) + collections + [one for one in primaries if one.name != name]

    def _channel_dependents(self, name: str) -> list[Dependent]:
        """The notifications that nobody would get without this channel."""
        channels, found = self._connections.all(Channel), []
        waiting = [channel.name for channel in channels if channel.on_waiting]
        failures = [channel.name for channel in channels if channel.on_failure]
        for occasion, told in (("Requests that wait", waiting), ("Runs that fail", failures)):
            if told == [name]:
                found.append(Dependent(occasion, "No other channel is told of them."))
        if pending := self._store.deliveries.stats(name).pending:
            found.append(Dependent(pluralize(pending, "notification"), "Not yet sent."))
        return found


async def _run_test(connection: Connection) -> ConnectionTest:
    """Test a connection, within a time limit.

    Whatever the test says or raises is redacted, since a server or a driver may quote what it was given.
    """
    redact = Redactor(connection.secret_values()).redact_text
    try:
        async with asyncio.timeout(TEST_SECONDS):
            outcome = await connection.test()
    except WaylineError as error:
        failure = redact(str(error))
    except Exception as error:
        cause = "it did not answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        title = f'The {connection.noun} "{connection.name}"'
        failure = f"{title} failed its test: {shorten(redact(cause), 300).rstrip('.')}. Check its set-up."
    else:
        message, details = outcome if isinstance(outcome, tuple) else (outcome or "The test passed.", {})
        return ConnectionTest(redact(message), {redact(term): redact(text) for term, text in details.items()})
    raise WaylineError(failure)  # out here, so that it does not carry the original as its context


def _refers_to(part: object, reference: ConnectionReference, name: str) -> bool:
    """Whether a node, or an object in it, has this name in a field with this mark. Nested steps count on their own."""
    if not isinstance(part, BaseModel):
        return False
    for key, info in type(part).model_fields.items():
        value = getattr(part, key, None)
        items = list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else [value]
        if reference in info.metadata and name in items:
            return True
        if any(_refers_to(item, reference, name) for item in items if not isinstance(item, Node)):
            return True
    return False
