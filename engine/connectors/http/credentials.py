"""A secret in use: where in a request it goes, and how it is kept out of what comes back."""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, unquote

import httpx

from engine.connectors.http.connection import DEFAULT_HEADER, Secret
from engine.connectors.http.urls import origin_of, with_query
from engine.connectors.oauth.client import OAuthError
from engine.errors import StepError, WaylineError
from engine.redaction import Redactor


@dataclass(frozen=True)
class Credential:
    """A request's secret, if it has one, with the key or the access token to send."""

    secret: Secret | None = None
    value: str = ""

    @classmethod
    async def load(cls, name: str, saved: Callable[[str], Secret | None]) -> "Credential":
        """The secret of this name. One that uses OAuth has no value until `with_token`. Raises StepError."""
        secret = await asyncio.to_thread(_find_secret, name, saved)
        return cls(secret, secret.value.get_secret_value())

    @property
    def uses_oauth(self) -> bool:
        return bool(self.secret and self.secret.oauth)

    @property
    def is_url(self) -> bool:
        return bool(self.secret and self.secret.is_url)

    @cached_property
    def redactor(self) -> Redactor:
        """A redactor of the secret, since servers often quote what they were sent."""
        return Redactor(self.secret.secret_values() if self.secret else ())

    async def with_token(self) -> "Credential":
        """With a valid access token, if it uses OAuth. If it has one already, that was refused, and is renewed."""
        if not (self.secret and self.secret.oauth):
            return self
        try:
            return Credential(self.secret, await self.secret.tokens.access_token(rejected=self.value or None))
        except OAuthError as error:
            raise StepError("http", str(error), is_permanent=error.is_permanent) from None

    def is_for(self, url: httpx.URL) -> bool:
        return bool(self.secret and origin_of_url(url) in self.secret.origins)

    def resolve(self, url: str) -> str:
        """The address that a node's URL stands for. With a secret that is a URL, the node's is added to that."""
        if not (self.secret and self.secret.is_url):
            return url
        if url[:1] not in ("", "/", "?") or ".." in re.split(r"[/\\;]", unquote(re.split("[?#]", url)[0])):
            message = (
                f'The secret "{self.secret.name}" is a whole URL, and an http node can only add to it. '
                'Leave "url" empty, or give a path such as /items.'
            )
            raise StepError("http", message, is_permanent=True)
        address, _, query = self.value.partition("?")
        names = [name for name, _ in parse_qsl(query, keep_blank_values=True)]
        joined = with_query((address.rstrip("/") if url[:1] == "/" else address) + url.partition("#")[0], [], names)
        return f"{joined}{'&' if '?' in joined else '?'}{query}" if query else joined

    def relative(self, url: str) -> str:
        """The reverse of `resolve`, for an address that a step will see."""
        address = self.value.partition("?")[0].rstrip("/")
        is_below = self.is_url and url.startswith(address) and url[len(address) :][:1] in ("", "/", "?")
        return url.removeprefix(address) if is_below else url

    def sign(self, url: httpx.URL, headers: httpx.Headers) -> httpx.URL:
        """Put the secret into the headers, or into the URL that is returned, if this host may have it."""
        if not self.secret or self.secret.is_url:
            return url
        if name := self.secret.query:
            if self.is_for(url):
                return httpx.URL(with_query(str(url), [(name, self.value)], replacing=[name]))
            is_passed_on = self.value in url.params.get_list(name)  # by a redirect that keeps the query
            return httpx.URL(with_query(str(url), [], replacing=[name])) if is_passed_on else url
        if self.is_for(url):
            # A bare token in Authorization is a bearer token. One with its scheme, as in "Basic …", is sent as it is.
            is_bare = self.secret.header.lower() == DEFAULT_HEADER.lower() and " " not in self.value
            headers[self.secret.header] = f"Bearer {self.value}" if is_bare else self.value
        return url


def origin_of_url(url: httpx.URL) -> str:
    return origin_of(f"{url.scheme}://{url.netloc.decode()}")


def _find_secret(name: str, saved: Callable[[str], Secret | None]) -> Secret:
    try:
        secret = Secret.from_environment(name)
    except WaylineError as error:
        raise StepError("http", str(error), is_permanent=True) from None
    secret = secret or saved(name)
    if secret is None or secret.problem:
        absent = f'There is no secret "{name}". Add it under Secrets in Settings, or with `wayline secret set {name}`.'
        raise StepError("http", (secret and secret.problem) or absent, is_permanent=True)
    return secret
