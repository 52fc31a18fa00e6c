"""The connection type for MCP servers. An admin sets one up, and a flow can only name it."""

import asyncio
import json
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from engine.connections import Connection
from engine.connectors.mcp import client
from engine.connectors.mcp.variables import secrets_in_variable
from engine.connectors.oauth.client import OAuthClient, OAuthError
from engine.connectors.oauth.connection import (
    REDIRECT_HELP,
    AuthorizationUrl,
    ClientId,
    ClientSecret,
    OAuthConnection,
    Scope,
    TokenUrl,
    client_from_form,
)
from engine.errors import WaylineError
from engine.redaction import Redactor, secrets_in_arguments, secrets_in_credential, secrets_in_url
from engine.values import pluralize, shorten

SAMPLE = "sample-clock"
_RESERVED_HEADERS = {
    *("host", "connection", "content-length", "content-type", "transfer-encoding", "accept"),
    *("mcp-session-id", "mcp-protocol-version", "mcp-method", "mcp-name", "last-event-id"),
}
_MIN_HIDDEN_LENGTH = 8  # of a value that may be an ordinary word
_ADVANCED: dict[str, Any] = {"advanced": True}


class McpServer(OAuthConnection):
    """An MCP node gives an agent a server's tools. Add one that runs as a command with: wayline mcp add

    Every field is secret, since a key can be in any part of an address or a command.
    """

    type_name = "mcp"
    noun = "MCP server"
    samples = (SAMPLE,)

    target: list[SecretStr]  # an address, or a command and its arguments
    environment: dict[str, SecretStr] = {}
    token: SecretStr = SecretStr("")
    headers: dict[str, SecretStr] = {}

    @model_validator(mode="after")
    def _check(self) -> Self:
        token = self.token.get_secret_value()
        if not any(self.target) or not (token.isascii() and token.isprintable()):
            raise WaylineError("Give the server's address or its command, and a token of plain characters.")
        with suppress(ValueError):
            if not self.url or ((parts := urlsplit(self.url)).hostname and parts.port != 0 and " " not in parts.netloc):
                return self
        raise WaylineError(f'The address of "{self.name}" cannot be read. Write it like https://example.com/mcp.')

    @model_validator(mode="after")
    def _check_headers(self) -> Self:
        if self.headers and not self.url:
            raise WaylineError("Only a server with an address takes headers. Give a command its settings with --env.")
        for name, value in _reveal_secrets(self.headers).items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII):  # it is not quoted, since it may be the value
                raise WaylineError('Write each header as its name and its value, like "X-Api-Key: value".')
            if name.lower() in _RESERVED_HEADERS:
                raise WaylineError(f'Wayline sets the header "{name}" itself. Remove it.')
            if not (value and value.isascii() and value.isprintable()):
                raise WaylineError(
                    'A header\'s value is empty, or holds a character that none can. Write it like "X-Api-Key: value".'
                )
            if name.lower() == "authorization" and (self.token.get_secret_value() or self.oauth):
                raise WaylineError("The token is sent in the Authorization header. Give only one of the two.")
        return self

    @classmethod
    def create(
        cls,
        name: str,
        target: Sequence[str],
        environment: Mapping[str, str] | None = None,
        token: str = "",
        headers: Mapping[str, str] | None = None,
        oauth: OAuthClient | None = None,
    ) -> Self:
        trimmed = {header.strip(): value.strip() for header, value in (headers or {}).items()}
        fields = {"target": target, "environment": environment or {}, "token": token, "headers": trimmed}
        return cls.model_validate({"name": name, "oauth": oauth, **fields})

    @classmethod
    def from_environment(cls, name: str) -> Self | None:
        """The server that WAYLINE_MCP_NAME describes, or else the sample of that name."""
        if target := os.environ.get(f"WAYLINE_MCP_{name.upper().replace('-', '_')}"):
            return cls.create(name, shlex.split(target))
        if name == SAMPLE:
            return cls.create(name, [sys.executable, "-I", str(Path(__file__).with_name("sample_clock.py"))])
        return None

    @classmethod
    def forms(cls) -> Mapping[str, type[Connection.Form]]:
        return {"url": _McpKeyForm, "sign-in": _McpSignInForm, "client-credentials": _McpClientCredentialsForm}

    @property
    def url(self) -> str | None:
        return self._command[0] if self._command[0].startswith(("http://", "https://")) else None

    async def connect(self, stack: AsyncExitStack) -> client.Client:
        """A client, which stays open as long as `stack` does."""
        await asyncio.to_thread(client.load_sdk)
        connected = client.Client()
        if self.url:
            bearer = {"Authorization": f"Bearer {token}"} if (token := self.token.get_secret_value()) else {}
            headers, tokens = bearer | _reveal_secrets(self.headers), self.tokens if self.oauth else None
            await connected.connect_to_url(stack, self.url, headers, self.redact_error, tokens)
        else:
            redact = self._stderr_redactor().redact_message
            await connected.connect_to_command(stack, self._command, _reveal_secrets(self.environment), redact)
        return connected

    async def client_for_sign_in(self, redirect_uri: str) -> OAuthClient:
        """Its OAuth client. The server is asked for whatever its form left empty."""
        given = await super().client_for_sign_in(redirect_uri)
        if given.client_id and given.authorization_url and given.token_url:
            return given
        authorization = await asyncio.to_thread(import_module, "engine.connectors.mcp.authorization")
        return await authorization.discover_client(self.url, given, redirect_uri)

    async def test(self) -> tuple[str, dict[str, str]]:
        """List the server's tools, and call none."""
        try:
            async with asyncio.timeout(client.CONNECT_SECONDS), AsyncExitStack() as stack:
                tools = await (await self.connect(stack)).list_tools()
        except Exception as error:
            raise WaylineError(self.describe_failure(error)) from None
        redact = Redactor(self.secret_values()).redact_text
        table = {tool.name: shorten(redact(tool.description or ""), 200) for tool in tools}
        return f"It answered, and has {pluralize(len(tools), 'tool')}.", table

    def summary(self) -> str:
        """Its host or program, with its path, which tells servers on one host apart."""
        return self._host_or_program + Redactor(self.secret_values()).redact_text(urlsplit(self.url or "").path)

    def secret_values(self) -> list[str]:
        """Its token, its headers, and what may be a key in its address, its arguments or its variables."""
        found = [self.token.get_secret_value(), *super().secret_values()]
        for name, value in _reveal_secrets(self.environment | self.headers).items():
            found += secrets_in_variable(name, value)
        for value in _reveal_secrets(self.headers).values():
            found += secrets_in_credential(value) if len(value) >= _MIN_HIDDEN_LENGTH else ()
        return [*found, *(secrets_in_url(self.url) if self.url else secrets_in_arguments(self._command[1:]))]

    def redact_error(self, message: str) -> str:
        """Remove secrets from an error's message. Here all of the address after its host counts as secret."""
        parts = urlsplit(self.url or "")
        after_host = (part for part in (parts.path.strip("/"), parts.query) if len(part) >= 8)
        return Redactor([*self.secret_values(), *after_host]).redact_text(message)

    def describe_failure(self, error: BaseException) -> str:
        if isinstance(error := client.first_cause(error), OAuthError):
            return str(error)
        unexplained = "it did not answer in time" if isinstance(error, TimeoutError) else type(error).__name__
        cause = shorten(self.redact_error(str(error) or unexplained), 300).rstrip(".")
        remedy = "Check its set-up." if self.url else "Check its set-up, and what it printed to standard error."
        return f'The MCP server "{self.name}" ({self._host_or_program}) failed: {cause}. {remedy}'

    def _stderr_redactor(self) -> Redactor:
        """A redactor for lines of the process's log. There any variable's value counts as secret, unless a path."""
        secrets = self.secret_values()
        values = [value for value in _reveal_secrets(self.environment).values() if not Path(value).is_absolute()]
        lines = (line.strip() for value in (*secrets, *values) for line in value.splitlines())
        return Redactor([*secrets, *(line for line in lines if len(line) >= _MIN_HIDDEN_LENGTH)])

    @property
    def _command(self) -> list[str]:
        return [part.get_secret_value() for part in self.target]

    @property
    def _host_or_program(self) -> str:
        """Its host or its program. Any other part may hold a key."""
        parts = urlsplit(self.url or "")
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}" if self.url else Path(self._command[0]).name


class _AddressForm(Connection.Form):
    """The base of the forms for a server with an address.

    There is no form for a command, because a page or a request must never be a way to have one run.
    """

    name: str = Field(examples=["tickets"])
    url: str = Field(title="URL", examples=["https://example.com/mcp"])

    def _server_with(self, **fields: Any) -> McpServer:
        if not self.url.startswith(("http://", "https://")):
            raise WaylineError("Enter an http:// or https:// address. A command is set up with `wayline mcp add`.")
        return McpServer.create(self.name, [self.url], **fields)

    @property
    def _resource(self) -> str:
        """What its tokens are asked for. A query may hold a key."""
        return re.split("[?#]", self.url)[0]


class _McpKeyForm(_AddressForm):
    """The form for a server that takes a fixed key, or none."""

    caption = "With a key, or none"

    token: SecretStr = Field(SecretStr(""), description="If it asks for one.")
    headers: SecretStr = Field(
        SecretStr(""), description="If it asks for any. Write X-Api-Key: value, or several as a JSON object."
    )

    @field_validator("headers", mode="before")
    @classmethod
    def _accept_object(cls, headers: Any) -> Any:
        return json.dumps(headers) if isinstance(headers, dict) else headers  # text is what a password input takes

    def to_connection(self) -> McpServer:
        token, headers = self.token.get_secret_value().strip(), _parse_headers(self.headers.get_secret_value())
        return self._server_with(token=token, headers=headers)


class _McpSignInForm(_AddressForm):
    """The form for OAuth's authorization code. Most servers supply the client themselves."""

    caption = "OAuth: sign in"

    client_id: ClientId = Field("", description=f"If it asks for one. {REDIRECT_HELP}", json_schema_extra=_ADVANCED)
    client_secret: ClientSecret = Field(SecretStr(""), json_schema_extra=_ADVANCED)
    authorization_url: AuthorizationUrl = Field("", json_schema_extra=_ADVANCED)
    token_url: TokenUrl = Field("", json_schema_extra=_ADVANCED)
    scope: Scope = Field("", json_schema_extra=_ADVANCED)

    def to_connection(self) -> McpServer:
        return self._server_with(oauth=client_from_form(self, grant="authorization_code", resource=self._resource))


class _McpClientCredentialsForm(_AddressForm):
    """The form for OAuth's client credentials."""

    caption = "OAuth: client credentials"

    token_url: TokenUrl
    client_id: ClientId
    client_secret: ClientSecret
    scope: Scope = ""

    def to_connection(self) -> McpServer:
        return self._server_with(oauth=client_from_form(self, resource=self._resource))


def _parse_headers(text: str) -> dict[str, str]:
    """Read headers from lines of `Name: value`, or from a JSON object."""
    if not text.lstrip().startswith("{"):
        return {name: value for name, _, value in (line.partition(":") for line in text.strip().splitlines())}
    with suppress(ValueError, RecursionError):
        headers = json.loads(text)
        if all(isinstance(value, str) for value in headers.values()):
            return headers
    raise WaylineError('Write the headers as a JSON object of texts, like {"X-Api-Key": "value", "X-Team": "sales"}.')


def _reveal_secrets(values: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in values.items()}
