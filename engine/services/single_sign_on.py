"""Signing people in to the studio through an OpenID provider."""

from __future__ import annotations

import hmac
import logging
import re
import secrets
from asyncio import to_thread
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from engine.background.notifications import links
from engine.connectors.oauth.client import OAuthError
from engine.errors import Conflict, Forbidden, NotFound
from engine.services.accounts import account_of
from engine.services.permissions import Permission, Principal, public, requires
from engine.settings import Settings
from engine.store import Store
from engine.store.identities import SESSION_SECONDS, SIGN_ON_SECONDS, SignOn
from engine.values import shorten

if TYPE_CHECKING:
    from engine.connectors.oauth.openid import Attempt, OpenIdProvider

__all__ = ["SESSION_SECONDS", "SIGN_ON_SECONDS", "Callback", "Outcome", "SingleSignOnService"]

logger = logging.getLogger(__name__)

START_PATH = "/api/sso/start"
CALLBACK_PATH = "/api/sso/callback"
# A browser reads a backslash as a slash, and drops tabs and line breaks. So either could make a path into a host.
_LOCAL_PATH = re.compile(r"/(?!/)[^\\\x00-\x20\x7f]{0,2000}")


@dataclass(frozen=True)
class Callback:
    """What the provider sends a browser back with."""

    state: str = ""
    code: str = ""
    error: str = ""
    issuer: str = ""


@dataclass(frozen=True)
class Outcome:
    """The end of a sign-on."""

    destination: str  # a path in the studio
    session: str | None  # its token; linking an account starts none


class SingleSignOnService:
    """Sends a browser to the provider, and signs in whoever it comes back as.

    `browser` is a secret that only that browser holds. The nonce and PKCE's verifier are derived from it and the state,
    so the database holds neither, and any studio on it can finish what another began.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._identities, self._settings = store, store.identities, Settings()

    @public
    def start_url(self) -> str | None:
        """Where a browser begins a sign-on, or None if there is no provider."""
        return links.studio_url() + START_PATH if self._settings.oidc_issuer else None

    @public
    async def begin(self, browser: str, destination: str = "/", invitation: str | None = None) -> str:
        """The provider's address to open. With the token of an `invitation`, the sign-on accepts that."""
        invitation_id = (await to_thread(self._store.account_invitations.find, invitation)).id if invitation else None
        is_local = destination.isprintable() and _LOCAL_PATH.fullmatch(destination)
        return await self._begin(browser, SignOn(destination if is_local else "/", invitation_id=invitation_id))

    @requires(Permission.USE_OWN_ACCOUNT)
    async def begin_linking(self, principal: Principal, browser: str, password: str) -> str:
        """The same, to link one's own account. The password shows that it is not just someone at an open browser."""
        await to_thread(self._store.accounts.check_password, name := account_of(principal), password, "a session")
        return await self._begin(browser, SignOn("/settings/account", account=name))

    @public
    async def finish(self, browser: str, callback: Callback, signed_in: Principal, address: str) -> Outcome:
        """Check the provider's answer. `signed_in` is whoever the browser is signed in as, which a link must match."""
        provider = await to_thread(lambda: self._provider)
        if not (sign_on := await to_thread(self._identities.take, f"{browser} {callback.state}")):
            raise NotFound(f"This sign-in has expired, or began in another browser. Try again at {links.studio_url()}.")
        if sign_on.account not in (None, signed_in.account):
            raise Forbidden("You were signed out meanwhile. Sign in with your password, and link the account again.")
        with _reporting_failure():
            if callback.issuer not in ("", self._settings.oidc_issuer):  # RFC 9207
                raise OAuthError("another provider answered than the one that was asked.")
            if callback.error or not callback.code:
                raise OAuthError(f"the provider refused ({shorten(callback.error, 200).rstrip('.') or 'no reason'}).")
            identity = await provider.identify(_attempt(browser, callback.state), callback.code)
        if sign_on.account:
            await to_thread(self._identities.link, identity, sign_on.account)
            return Outcome(sign_on.destination, None)
        role = self._settings.oidc_role
        session = await to_thread(self._identities.sign_in, identity, role, address, sign_on.invitation_id)
        return Outcome(sign_on.destination, session)

    @requires(Permission.USE_OWN_ACCOUNT)
    def is_linked(self, principal: Principal) -> bool:
        return principal.account in self._identities.linked_accounts(self._settings.oidc_issuer or "")

    @requires(Permission.MANAGE_ACCOUNTS)
    def linked_accounts(self, principal: Principal) -> set[str]:
        """The accounts that have an identity, at this provider or an earlier one."""
        return self._identities.linked_accounts()

    @requires(Permission.MANAGE_ACCOUNTS)
    def unlink(self, principal: Principal, name: str) -> None:
        self._identities.unlink(name, actor=principal.account)

    @cached_property
    def _provider(self) -> OpenIdProvider:
        if not self._settings.oidc_issuer:
            raise NotFound("This studio has no single sign-on. Sign in with a name and a password.")
        from engine.connectors.oauth.openid import OpenIdProvider

        return OpenIdProvider(self._settings)

    async def _begin(self, browser: str, sign_on: SignOn) -> str:
        provider = await to_thread(lambda: self._provider)  # the first use imports Authlib
        if not await to_thread(self._store.accounts.exist):  # or whoever came first would have to be the admin
            raise Conflict("Single sign-on starts once this studio has its first account. Make that first.")
        attempt = _attempt(browser, secrets.token_urlsafe(24))
        with _reporting_failure():
            url = await provider.authorization_url(attempt)
        await to_thread(self._identities.begin, f"{browser} {attempt.state}", sign_on)
        return url


def _attempt(browser: str, state: str) -> Attempt:
    from engine.connectors.oauth.openid import Attempt

    def derive(purpose: str) -> str:
        return hmac.new(browser.encode(), f"{purpose} {state}".encode(), "sha256").hexdigest()

    return Attempt(links.studio_url() + CALLBACK_PATH, state, derive("nonce"), derive("code_verifier"))


@contextmanager
def _reporting_failure() -> Iterator[None]:
    """Tell the person, and the operator too, since the cause is often in the settings."""
    try:
        yield
    except OAuthError as error:
        logger.warning("Single sign-on failed: %s", error)
        raise Forbidden(f"Single sign-on failed: {error} Try again, or tell an admin.") from None
