"""Signing in, accounts, API tokens and the audit log."""

import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from engine.errors import Forbidden, WaylineError, no_such
from engine.hosts import is_loopback
from engine.services.dependents import Dependent
from engine.services.named_approvers import flows_naming
from engine.services.permissions import (
    ANONYMOUS,
    FLOW,
    LOCAL_USER,
    Permission,
    Principal,
    Rule,
    checked_role,
    public,
    requires,
)
from engine.settings import Settings
from engine.store import Store
from engine.store.accounts import SESSION_SECONDS, Account, TokenHolder, normalize_name
from engine.store.passwords import PASSWORD_LENGTHS

__all__ = ["PASSWORD_LENGTHS", "SESSION_SECONDS", "Account", "AccountService", "ApiToken", "AuditEntry"]

MAX_TOKEN_DAYS = 3650


@dataclass(frozen=True)
class ApiToken:
    """What is known of an API token. The token itself is shown only when it is made."""

    id: str
    holder: str
    label: str
    created: float
    expires: float | None = None
    flow_id: str | None = None  # the only flow that it may run

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


@dataclass(frozen=True)
class AuditEntry:
    """One line of the audit log."""

    id: int
    time: float
    who: str
    action: str
    subject: str
    detail: str


class AccountService:
    """Identifies callers, and manages accounts and their tokens."""

    def __init__(self, store: Store) -> None:
        self._store, self._accounts, self._audit = store, store.accounts, store.audit

    @public
    def exist(self) -> bool:
        """Whether there are accounts, and so whether people have to sign in."""
        return self._accounts.exist()

    @public
    def authenticate(self, token: str | None) -> Principal:
        """The principal of a request. It is looked up each time, so a revoked token stops working at once."""
        if not self._accounts.exist():
            return LOCAL_USER
        return self._principal_of(self._accounts.holder_of(token) if token else None)

    @public
    def authenticate_page(self, token: str | None) -> Principal:
        """The principal of a page. A token with limits opens none, since it could set a password there."""
        principal = self.authenticate(token)
        return ANONYMOUS if principal.only_flow or principal.token_expires else principal

    @public
    def authenticate_local(self, token: str | None) -> Principal:
        """The principal of a command. Whoever can open the database may do everything; a token only names them."""
        return Principal(self._accounts.local_account(token), LOCAL_USER.role)

    @public
    def sign_in(self, name: str, password: str, address: str) -> str:
        """Start a session, and return its token."""
        return self._accounts.sign_in(name, password, address)

    @public
    def sign_out(self, token: str) -> None:
        self._accounts.sign_out(token)

    @requires(Permission.USE_OWN_ACCOUNT)
    def own(self, principal: Principal) -> Account | None:
        return self._accounts.get(principal.account) if principal.account else None

    @requires(Permission.USE_OWN_ACCOUNT)
    def change_own_password(self, principal: Principal, old: str, new: str) -> None:
        name = account_of(principal)
        self._accounts.check_password(name, old, "a session")
        self._accounts.set_password(name, new, actor=name)

    @requires(Permission.USE_OWN_ACCOUNT)
    def own_tokens(self, principal: Principal) -> list[ApiToken]:
        return self._tokens(principal.account) if principal.account else []

    @requires(Permission.USE_OWN_ACCOUNT)
    def runnable_flows(self, principal: Principal) -> list[tuple[str, str]]:
        """The id and name of each flow that a token of theirs could be limited to."""
        return self._store.lists.flows(principal.scope(Permission.RUN))

    @requires(Permission.USE_OWN_ACCOUNT)
    def add_own_token(
        self, principal: Principal, label: str, flow_id: str | None = None, days: float | None = None
    ) -> str:
        return self._add_token(principal, account_of(principal), label, flow_id, days)

    @requires(Permission.USE_OWN_ACCOUNT)
    def revoke_own_token(self, principal: Principal, id: str) -> None:
        self._accounts.revoke(id, only_of=account_of(principal), actor=principal.account)

    @requires(Permission.MANAGE_ACCOUNTS)
    def all(self, principal: Principal) -> list[Account]:
        return self._accounts.all()

    @requires(Permission.MANAGE_ACCOUNTS)
    def add(
        self, principal: Principal, name: str, password: str | None, role: str | None = None, email: str | None = None
    ) -> Account:
        """Add an account. Without a role, the first is an admin and the others are editors.

        Without a password, it goes to the first person whose single sign-on proves its address.
        """
        if role is None:
            role = "editor" if self._accounts.exist() else "admin"
        return self._accounts.add(name, password, checked_role(role), actor=principal.account, email=email)

    @requires(Permission.MANAGE_ACCOUNTS)
    def add_first(self, principal: Principal, name: str, password: str, email: str | None, address: str) -> str:
        """Add the first account, an admin, and return the token of a session for it.

        Behind a proxy that hides who is calling, a stranger looks like this machine, and must not get there first.
        """
        if (url := Settings().url) and not is_loopback(urlsplit(url).hostname) and not self._accounts.exist():
            raise Forbidden(
                "Others may reach this studio, at WAYLINE_URL. Make its first account with: wayline user add NAME"
            )
        return self._accounts.add_first(name, password, email, address)

    @requires(Permission.MANAGE_ACCOUNTS)
    def set_email(self, principal: Principal, name: str, email: str | None) -> None:
        """Nobody sets their own: an address decides whose invitations and whose single sign-on an account gets."""
        self._accounts.set_email(name, email, actor=principal.account)

    @requires(Permission.MANAGE_ACCOUNTS)
    def set_role(self, principal: Principal, name: str, role: str) -> None:
        self._accounts.set_role(name, checked_role(role), actor=principal.account)

    @requires(Permission.MANAGE_ACCOUNTS)
    def set_password(self, principal: Principal, name: str, password: str) -> None:
        self._accounts.set_password(name, password, actor=principal.account)

    @requires(Permission.MANAGE_ACCOUNTS)
    def remove(self, principal: Principal, name: str) -> None:
        self._accounts.remove(name, actor=principal.account)

    @requires(Permission.MANAGE_ACCOUNTS)
    def used_by(self, principal: Principal, name: str) -> list[Dependent]:
        """The approvals that name an account or one of its groups, those groups, its projects and its API tokens."""
        name = normalize_name(name)
        groups = [f"@{group}" for group in self._store.groups.of(name)]
        projects = [one for one in self._store.projects.all() if name in one.members]
        return [
            *flows_naming(self._store, {name, *groups}),
            *(Dependent(group, "A group of this account.") for group in groups),
            *(Dependent(one.name, f"A project in which it is an {one.members[name]}.") for one in projects),
            *(Dependent(token.label, "An API token of this account.") for token in self._tokens(name)),
        ]

    @requires(Permission.MANAGE_ACCOUNTS)
    def tokens(self, principal: Principal, holder: str | None = None) -> list[ApiToken]:
        """The API tokens of one account, or of all."""
        return self._tokens(holder)

    @requires(Permission.MANAGE_ACCOUNTS)
    def add_token(
        self, principal: Principal, name: str, label: str, flow_id: str | None = None, days: float | None = None
    ) -> str:
        """Make a token that acts as the account. It can be limited to running one flow, and expire in some `days`."""
        return self._add_token(principal, name, label, flow_id, days)

    @requires(Permission.MANAGE_ACCOUNTS)
    def revoke_token(self, principal: Principal, id: str) -> None:
        self._accounts.revoke(id, actor=principal.account)

    @requires(Permission.READ_AUDIT_LOG)
    def audit_log(
        self, principal: Principal, limit: int, before: int | None = None, text: str = ""
    ) -> list[AuditEntry]:
        """Entries that contain `text`, newest first. `before` is an entry's id."""
        return [AuditEntry(**row.model_dump()) for row in self._audit.page(limit, before, text)]

    def _principal_of(self, holder: Account | TokenHolder | None) -> Principal:
        if holder is None:
            return ANONYMOUS
        grants = () if holder.role == "admin" else tuple(sorted(self._store.projects.grants_of(holder.name)))
        if isinstance(holder, TokenHolder):
            return Principal(holder.name, holder.role, grants, holder.only_flow, holder.expires)
        return Principal(holder.name, holder.role, grants)

    def _tokens(self, holder: str | None) -> list[ApiToken]:
        rows = self._accounts.tokens(holder)
        return [ApiToken(row.id, row.holder, row.label or "", row.created, row.expires, row.flow_id) for row in rows]

    def _add_token(self, principal: Principal, name: str, label: str, flow_id: str | None, days: float | None) -> str:
        if principal.token_expires:
            raise Forbidden("A token that expires cannot make tokens. Make one under My account.")
        if flow_id is not None:
            self._check_may_run(principal, name, flow_id)
        expires = None if days is None else expiry_in(days, MAX_TOKEN_DAYS)
        return self._accounts.add_token(name, label, actor=principal.account, flow_id=flow_id, expires=expires)

    def _check_may_run(self, principal: Principal, name: str, flow_id: str) -> None:
        rule = Rule(Permission.RUN, FLOW)
        if not flow_id.isprintable() or self._store.flows.version_of(flow_id) is None:
            raise no_such("flow", flow_id)
        rule.check_target(principal, self._store, flow_id)
        if not rule.allows(holder := self._principal_of(self._accounts.get(name)), self._store, flow_id):
            raise Forbidden(f"{holder.account} may not run that flow. Give them the role editor where it is.")


def expiry_in(days: float, most: int) -> float:
    """The time that is so many days from now."""
    if not 0 < days <= most:
        raise WaylineError(f"Let it expire in more than 0 days, and at most {most:,}.")
    return time.time() + days * 24 * 3600


def account_of(principal: Principal) -> str:
    if principal.account is None:
        raise WaylineError("There are no accounts yet. Make the first with: wayline user add NAME")
    return principal.account
