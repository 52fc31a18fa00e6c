"""The connection type for HTTP credentials: a named secret, and the only hosts that it may be sent to."""

import asyncio
import os
import re
from collections.abc import Mapping
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from engine.connections import Connection
from engine.connectors.http.urls import origin_of
from engine.connectors.oauth.connection import (
    REDIRECT_HELP,
    Audience,
    AuthorizationUrl,
    ClientId,
    ClientSecret,
    OAuthConnection,
    Scope,
    TokenUrl,
    client_from_form,
)
from engine.errors import WaylineError
from engine.redaction import secrets_in_credential, secrets_in_url

DEFAULT_HEADER = "Authorization"


class Secret(OAuthConnection):
    """Keys and sign-ins for web services. A node names one, so no key is ever in a flow's file."""

    type_name = "secret"
    icon = "globe"

    value: SecretStr = SecretStr("")  # empty with OAuth
    origins: list[str] = Field(title="Hosts")
    header: str = DEFAULT_HEADER
    query: str = ""  # the query parameter that carries it, in place of the header
    is_url: bool = False  # whether its value is the request's address

    @field_validator("value")
    @classmethod
    def _trim_value(cls, value: SecretStr) -> SecretStr:
        return SecretStr(value.get_secret_value().strip())

    @model_validator(mode="after")
    def _check_value(self) -> Self:
        text = self.value.get_secret_value()
        if not ((text or self.oauth) and text.isascii() and text.isprintable()):
            raise WaylineError("The secret's value is empty, or holds a character that no header can. Copy it again.")
        if self.query and (self.is_url or self.header != DEFAULT_HEADER):
            raise WaylineError("A secret is sent in a header, in the query, or as the URL. Choose one.")
        return self

    @field_validator("origins")
    @classmethod
    def _check_origins(cls, hosts: list[str]) -> list[str]:
        if not (origins := list(dict.fromkeys(map(origin_of, " ".join(hosts).replace(",", " ").split())))):
            raise WaylineError("Say which hosts the secret may be sent to, such as api.example.com.")
        return origins

    @field_validator("header")
    @classmethod
    def _check_header(cls, header: str) -> str:
        if not re.fullmatch(r"[\w-]+", header := header.strip() or DEFAULT_HEADER, re.ASCII):
            raise WaylineError("Enter the header's name alone, such as X-Api-Key.")
        return header

    @classmethod
    def create(cls, name: str, hosts: str, value: str, header: str = "", query: str = "") -> Self:
        return cls(name=name.strip(), value=SecretStr(value), origins=[hosts], header=header, query=query.strip())

    @classmethod
    def create_url(cls, name: str, url: str) -> Self:
        """A secret that is a whole address, such as that of a chat's incoming webhook."""
        if not (found := re.fullmatch(r"(https?://[^\s/?#@]+)([/?][^\s#]*)?", url.strip())):
            raise WaylineError("Write the secret's URL like https://example.com/hooks/KEY, with no password or space.")
        return cls(name=name.strip(), value=SecretStr(url), origins=[found[1]], is_url=True)

    @classmethod
    def from_environment(cls, name: str) -> Self | None:
        """The secret that WAYLINE_SECRET_NAME and its companions describe."""
        variable = f"WAYLINE_SECRET_{name.upper().replace('-', '_')}"
        value, hosts, header, query = (
            os.environ.get(variable + end, "") for end in ("", "_HOSTS", "_HEADER", "_QUERY")
        )
        if value and not hosts.strip():
            if value.startswith(("http://", "https://")):
                return cls.create_url(name, value)
            raise WaylineError(f'Say which hosts the secret "{name}" may be sent to, in {variable}_HOSTS.')
        return cls.create(name, hosts, value, header, query) if value else None

    @classmethod
    def forms(cls) -> Mapping[str, type[Connection.Form]]:
        return {
            "default": _HeaderForm,
            "query": _QueryForm,
            "url": _SecretUrlForm,
            "client-credentials": _SecretClientCredentialsForm,
            "sign-in": _SecretSignInForm,
        }

    @property
    def can_be_tested(self) -> bool:
        return self.oauth is not None

    async def test(self) -> str:
        """Get a new token. A fixed key has no test, since only a flow knows a harmless request."""
        if not self.oauth:
            raise WaylineError("Only a secret that uses OAuth has a test. Run a flow that uses this one.")
        _, old, _ = await asyncio.to_thread(self.tokens.read)
        if old and self.oauth.needs_sign_in and not old.refresh_token:
            return "It is signed in. The service gave no refresh token, so that lasts only until its token expires."
        await self.tokens.access_token(rejected=old.access_token if old else None)
        return "The service gave it a new token."

    def summary(self) -> str:
        hosts = ", ".join(self.origins)
        if self.is_url:
            return f"An address at {hosts}"
        place = f"the query as {self.query}" if self.query else self.header
        source = f"OAuth token from {urlsplit(self.oauth.token_url).netloc}, sent" if self.oauth else "Sent"
        return f"{source} in {place} to {hosts}"

    def audit_detail(self) -> str:
        return " ".join(self.origins)

    def secret_values(self) -> list[str]:
        value = self.value.get_secret_value()
        if self.oauth:
            return super().secret_values()
        if self.is_url:
            parts = urlsplit(value)
            long_words = (word for word in re.split("[/:]", parts.path) if len(word) >= 16)
            return [value, parts.path if len(parts.path) >= 12 else "", *long_words, *secrets_in_url(value)]
        parts = list(secrets_in_credential(value))
        if self.header.lower() == DEFAULT_HEADER.lower() and not self.query:
            return parts
        return [value, *(part for part in parts if len(part) >= 12)]  # its first word may be no scheme


_Name = Annotated[str, Field(examples=["crm"])]
_Hosts = Annotated[list[str], Field(title="Hosts", description="It is sent to no other.", examples=["api.example.com"])]


class _HeaderForm(Connection.Form):
    """The form for a key that is sent in a header."""

    caption = "A key in a header"

    name: _Name
    value: SecretStr
    origins: _Hosts
    header: str = Field(DEFAULT_HEADER, description="In Authorization, it is sent as a bearer token.")

    def to_connection(self) -> Secret:
        return Secret(**dict(self))


class _QueryForm(Connection.Form):
    """The form for a key that is sent in the query."""

    caption = "A key in the query"

    name: _Name
    value: SecretStr
    origins: _Hosts
    query: str = Field(title="Parameter", min_length=1, examples=["api_key"])

    def to_connection(self) -> Secret:
        return Secret(**dict(self))


class _SecretUrlForm(Connection.Form):
    """The form for an address that is itself the secret."""

    caption = "A secret URL"

    name: _Name
    url: SecretStr = Field(title="URL", description="A node that uses it leaves its own URL empty, or gives a path.")

    def to_connection(self) -> Secret:
        return Secret.create_url(self.name, self.url.get_secret_value())


class _SecretClientCredentialsForm(Connection.Form):
    """The form for OAuth's client credentials."""

    caption = "OAuth: client credentials"

    name: _Name
    origins: _Hosts
    token_url: TokenUrl
    client_id: ClientId
    client_secret: ClientSecret
    scope: Scope = ""
    audience: Audience = ""

    def to_connection(self) -> Secret:
        return Secret(name=self.name, origins=self.origins, oauth=client_from_form(self))


class _SecretSignInForm(Connection.Form):
    """The form for OAuth's authorization code."""

    caption = "OAuth: sign in"

    name: _Name
    origins: _Hosts
    authorization_url: AuthorizationUrl = Field(min_length=1)
    token_url: TokenUrl = Field(min_length=1)
    client_id: ClientId = Field(min_length=1, description=REDIRECT_HELP)
    client_secret: ClientSecret = Field(SecretStr(""), description="If it has one.")
    scope: Scope = ""
    audience: Audience = ""

    def to_connection(self) -> Secret:
        return Secret(name=self.name, origins=self.origins, oauth=client_from_form(self, grant="authorization_code"))
