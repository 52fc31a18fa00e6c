"""Signing a connection in to a service, with OAuth's authorization code."""

import asyncio
import secrets
import time

from engine.background.notifications import links
from engine.connections import connection_type
from engine.connectors.oauth.client import OAuthError, PendingSignIn, SavedTokens, Tokens
from engine.connectors.oauth.connection import CALLBACK_PATH, OAuthConnection
from engine.errors import NotFound
from engine.services.permissions import Permission, Principal, requires
from engine.store import Store
from engine.values import shorten

SIGN_IN_SECONDS = 15 * 60


def redirect_uri() -> str:
    return links.studio_url() + CALLBACK_PATH


class SignInService:
    """Sends an admin to a service's authorization server, and takes the code that they come back with."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @requires(Permission.MANAGE_CONNECTIONS)
    async def begin(self, principal: Principal, type_name: str, name: str) -> str:
        """The address to open in the browser."""
        connection = await asyncio.to_thread(lambda: self._store.connections.get(connection_type(type_name), name))
        if not (isinstance(connection, OAuthConnection) and connection.oauth):
            raise OAuthError(f'The {connection.noun} "{name}" needs no sign-in. Use it as it is.')
        pending = PendingSignIn(
            client_digest=connection.oauth.digest,
            client=await connection.client_for_sign_in(redirect_uri()),
            redirect_uri=redirect_uri(),
            code_verifier=secrets.token_urlsafe(48),
            account=principal.account,
            expires=time.time() + SIGN_IN_SECONDS,
        )
        return await asyncio.to_thread(self._remember, connection, pending)

    @requires(Permission.MANAGE_CONNECTIONS)
    def finish(self, principal: Principal, state: str, code: str, error: str = "", issuer: str = "") -> str:
        """Exchange the code for tokens, and return the connection's type.

        If that fails, or the server sent an `error`, the connection shows why.
        """
        if not (found := self._store.sign_ins.take(state, principal.account)):
            raise NotFound("This sign-in is used up, has expired, or is another person's. Sign in again, in Settings.")
        type_name, name, pending = found
        of_type = connection_type(type_name)
        try:
            saved = SavedTokens(client_digest=pending.client_digest, tokens=_exchange(pending, code, error, issuer))
        except OAuthError as failure:
            self._store.sign_ins.fail(of_type, name, f"The sign-in failed: {failure} Sign in again.")
        else:
            self._store.sign_ins.finish(of_type, name, saved, principal.account)
        return type_name

    def _remember(self, connection: OAuthConnection, pending: PendingSignIn) -> str:
        from engine.connectors.oauth import endpoints

        self._store.sign_ins.begin(connection, state := secrets.token_urlsafe(32), pending)
        return endpoints.authorization_url(pending, state)


def _exchange(pending: PendingSignIn, code: str, error: str, issuer: str) -> Tokens:
    from engine.connectors.oauth import endpoints

    if issuer and pending.client.issuer not in ("", issuer):
        raise OAuthError("another server answered than the one that was asked.")
    if error or not code:
        raise OAuthError(f"the service gave no code ({shorten(error, 200).rstrip('.') or 'and no reason'}).")
    return endpoints.exchange_code(pending, code)
