"""Hands out a connection's access token, and renews it.

A refresh token may be good for one use only, and a second use may revoke the whole sign-in. So one process renews at a
time, under a lease in the store, and the others wait for its result.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from engine.connectors.oauth.client import OAuthClient, OAuthError, SavedTokens, Tokens
from engine.errors import StoreError

LEASE_SECONDS = 45  # longer than a renewal's requests may take
_POLL_SECONDS = 0.1
_SAVE_ATTEMPTS = 3

_renewals: dict[Hashable, Future[Tokens]] = {}  # those under way in this process
_renewals_lock = threading.Lock()


class TokenRecord(NamedTuple):
    """A connection's row of tokens."""

    version: str  # changes whenever the tokens do
    saved: SavedTokens | None
    trouble: str | None  # why the last renewal or sign-in failed


class TokenStorage(Protocol):
    """Where one connection's tokens are kept. Two for the same connection are equal. Its methods block."""

    def read(self) -> TokenRecord: ...

    def claim(self, version: str, until: float) -> bool:
        """Take the lease, unless another holds it or the tokens have changed."""
        ...

    def release(self, version: str, until: float, saved: SavedTokens | None, trouble: str | None) -> None:
        """Give the lease back, with the outcome. That is dropped if the tokens have changed."""
        ...


class TokenSource:
    """The tokens of one saved connection."""

    def __init__(self, title: str, client: OAuthClient, storage: TokenStorage) -> None:
        self._title, self._client, self._storage = title, client, storage
        self.seen: set[str] = set()  # every secret that has passed through here, for redaction

    async def access_token(self, rejected: str | None = None) -> str:
        """A token that has not expired. `rejected` is one that the service has just refused. Raises OAuthError."""
        version, tokens, _ = await asyncio.to_thread(self.read)
        if tokens is None or tokens.needs_renewal or tokens.access_token == rejected:
            key = self._storage, self._client.digest, version
            tokens = await asyncio.wrap_future(_start_once(key, partial(self._renew, version)))
            self.seen.update(tokens.secret_values())
        return tokens.access_token

    def read(self) -> tuple[str, Tokens | None, str | None]:
        """The stored version, tokens and trouble. It blocks."""
        version, saved, trouble = self._storage.read()
        tokens = saved.tokens if saved and saved.client_digest == self._client.digest else None
        self.seen.update(tokens.secret_values() if tokens else ())
        return version, tokens, trouble

    def _renew(self, stale_version: str) -> Tokens:
        deadline = time.monotonic() + 2 * LEASE_SECONDS
        while time.monotonic() < deadline:
            version, tokens, _ = self.read()
            if tokens and version != stale_version:
                return tokens
            request = self._request_for(tokens)
            if self._storage.claim(version, until := time.time() + LEASE_SECONDS):
                return self._request_and_save(request, version, until)
            time.sleep(_POLL_SECONDS)
        raise OAuthError(f"{self._title} is still being renewed by another process. Try again.", is_permanent=False)

    def _request_for(self, old: Tokens | None) -> Callable[[], Tokens]:
        from engine.connectors.oauth import endpoints

        if not self._client.needs_sign_in:
            return partial(endpoints.exchange_client_credentials, old.client if old else self._client)
        if old and old.refresh_token:
            return partial(endpoints.refresh, old)
        state = "has a sign-in that has expired" if old else "is not signed in"
        raise OAuthError(f"{self._title} {state}. An admin can sign in, on its page in Settings.")

    def _request_and_save(self, request: Callable[[], Tokens], version: str, until: float) -> Tokens:
        saved, trouble = None, None
        try:
            saved = SavedTokens(client_digest=self._client.digest, tokens=request())
            return saved.tokens
        except OAuthError as error:
            remedy = (
                "Sign in again, on its page in Settings."
                if self._client.needs_sign_in
                else "Check its client and its scope."
            )
            trouble = f"{error} {remedy}" if error.is_permanent else None
            message = f"{self._title} cannot be used: {trouble or error}"
            raise OAuthError(message, is_permanent=error.is_permanent) from None
        finally:
            self._release(version, until, saved, trouble)

    def _release(self, version: str, until: float, saved: SavedTokens | None, trouble: str | None) -> None:
        """Store the outcome. A busy database is tried again, since the new refresh token may be the only good one."""
        for _ in range(_SAVE_ATTEMPTS - 1):
            with suppress(StoreError):
                return self._storage.release(version, until, saved, trouble)
        return self._storage.release(version, until, saved, trouble)


def _start_once(key: Hashable, renew: Callable[[], Tokens]) -> Future[Tokens]:
    """Start a renewal, or join the one that is under way.

    It has a thread of its own, so that it stores its result even if the step is cancelled or the program ends.
    """

    def run(future: Future[Tokens]) -> None:
        try:
            settle = partial(future.set_result, renew())
        except Exception as error:
            settle = partial(future.set_exception, error)
        with _renewals_lock:
            del _renewals[key]
        settle()

    with _renewals_lock:
        if key not in _renewals:
            future: Future[Tokens] = Future()
            future.set_running_or_notify_cancel()
            threading.Thread(target=run, args=[future], name="wayline-oauth", daemon=False).start()
            _renewals[key] = future
        return _renewals[key]
