"""Who is acting, and what they may do. Every rule about roles is in this file or on a `@requires` line."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from engine.errors import Forbidden, NotFound, WaylineError, no_such

if TYPE_CHECKING:
    from engine.store import Store
    from engine.store.scopes import Scope

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")

ROLES = ("none", "approver", "editor", "admin")  # each may do all that those before it may


class Permission(Enum):
    """A group of use cases that are granted together."""

    USE_OWN_ACCOUNT = auto()
    REVIEW = auto()  # see the inbox, open a run by its id, and decide
    READ = auto()  # flows, the lists of runs, and tables
    EDIT = auto()
    PUBLISH = auto()  # and add or remove triggers, and share with visitors
    RUN = auto()
    MANAGE_PROJECT = auto()
    MANAGE_CONNECTIONS = auto()
    MANAGE_ACCOUNTS = auto()
    READ_AUDIT_LOG = auto()
    MANAGE_DATABASE = auto()


LEAST_ROLE = {
    Permission.USE_OWN_ACCOUNT: "none",
    Permission.REVIEW: "approver",
    Permission.READ: "editor",
    Permission.EDIT: "editor",
    Permission.PUBLISH: "editor",
    Permission.RUN: "editor",
    Permission.MANAGE_PROJECT: "admin",
    Permission.MANAGE_CONNECTIONS: "admin",
    Permission.MANAGE_ACCOUNTS: "admin",
    Permission.READ_AUDIT_LOG: "admin",
    Permission.MANAGE_DATABASE: "admin",
}
_NEVER_GRANTED = {  # they are about the whole studio, so no role in a project gives them
    Permission.MANAGE_CONNECTIONS,
    Permission.MANAGE_ACCOUNTS,
    Permission.READ_AUDIT_LOG,
    Permission.MANAGE_DATABASE,
}


class Target(Enum):
    """What a use case acts on, and so which of the principal's roles counts."""

    STUDIO = "studio"  # the account's own role
    ANY_PROJECT = "any project"  # the highest role; the use case keeps to `Principal.scope` by itself
    FLOW = "flow"  # for these, the role in the project of the thing that the first argument names
    RUN = "run"
    REQUEST = "interrupt"
    TABLE = "batch"
    EVALUATION = "evaluation"
    TRIGGER = "trigger"
    DATASET = "dataset"


STUDIO, ANY_PROJECT, FLOW, RUN, REQUEST, TABLE, EVALUATION, TRIGGER, DATASET = Target


class Unauthenticated(Forbidden):
    """The caller is not signed in."""


@dataclass(frozen=True)
class Principal:
    """Whoever a service acts for. Without a role they are signed out; without an account they are at this machine."""

    account: str | None = None
    role: str | None = None
    grants: tuple[tuple[str, str], ...] = ()  # each a project, and a role in it
    only_flow: str | None = None  # if their token is limited to running this one
    token_expires: bool = False  # if it is an API token, and so must not make one that outlasts it

    @property
    def sees_everything(self) -> bool:
        return self.role == "admin" and self.only_flow is None

    def role_in(self, project: str | None) -> str:
        """Their role in a project, or with None for all that is in no project."""
        if project is None or self.role == "admin":
            return self.role or "none"
        return max((role for name, role in self.grants if name == project), key=ROLES.index, default="none")

    def may(self, permission: Permission) -> bool:
        """Whether they have the permission anywhere."""
        return self.role is not None and _gives(self._highest_role(permission), permission)

    def may_in(self, project: str | None, permission: Permission) -> bool:
        return self.role is not None and _gives(self.role_in(project), permission)

    def has_all_rights_of(self, other: Principal) -> bool:
        places = [None, *(project for project, _ in other.grants)]
        is_no_less = (ROLES.index(self.role_in(place)) >= ROLES.index(other.role_in(place)) for place in places)
        return self.account == other.account and all(is_no_less)

    def require(self, permission: Permission, project: str | None = None) -> None:
        """Raise Forbidden unless they have the permission in this project, or with None outside all projects."""
        self._require_role(self.role_in(project), permission, f' in the project "{project}"' if project else "")

    def require_anywhere(self, permission: Permission) -> None:
        self._require_role(self._highest_role(permission), permission, "")

    def scope(self, permission: Permission) -> Scope:
        """The flows on which they have the permission."""
        from engine.store.scopes import Scope

        projects = frozenset(name for name, role in self.grants if _gives(role, permission))
        return Scope(None if self.role == "admin" else projects, self.may_in(None, permission), self.only_flow)

    def _highest_role(self, permission: Permission) -> str:
        granted = () if permission in _NEVER_GRANTED else (role for _, role in self.grants)
        return max([self.role or "none", *granted], key=ROLES.index)

    def _require_role(self, role: str, permission: Permission, where: str) -> None:
        if self.role is None:
            raise Unauthenticated("Sign in first. A program sends an API token, as Authorization: Bearer TOKEN.")
        if not _gives(role, permission):
            has = "has only what projects grant" if role == "none" else f"is an {role}"
            least = LEAST_ROLE[permission]
            raise Forbidden(f"This needs the role {least}{where}, and {self.account} {has}. Ask an admin.")


def checked_role(role: str) -> str:
    if role not in ROLES:
        raise WaylineError(f'There is no role "{role}". Choose one of: {", ".join(ROLES)}.')
    return role


def _gives(role: str, permission: Permission) -> bool:
    return ROLES.index(role) >= ROLES.index(LEAST_ROLE[permission])


ANONYMOUS = Principal()
LOCAL_USER = Principal(role="admin")  # whoever is at this machine


@dataclass(frozen=True)
class Rule:
    """What a use case requires of its principal."""

    permission: Permission
    target: Target = STUDIO
    allows_limited_token: bool = False

    def check(self, principal: Principal) -> None:
        """Refuse a principal whom no arguments could let in."""
        if principal.only_flow and not self.allows_limited_token:
            raise Forbidden("This token can only run one flow, and read its own runs. Use another token.")
        (principal.require if self.target is STUDIO else principal.require_anywhere)(self.permission)

    def check_target(self, principal: Principal, store: Store, id: str) -> None:
        """Refuse a principal who may not act on this one thing. Outside its project, it seems not to exist."""
        if principal.sees_everything:
            return
        found = store.projects.locate(self.target.value, id)
        is_own = self.target is FLOW or found.started_by == principal.account
        is_within_limit = principal.only_flow is None or (principal.only_flow == found.flow_id and is_own)
        if is_within_limit and principal.may_in(found.project, self.permission):
            return
        if not (is_within_limit and found.exists) or principal.role_in(found.project) == "none":
            raise no_such(self.target.value, id)
        principal.require(self.permission, found.project)

    def allows(self, principal: Principal, store: Store, id: str) -> bool:
        try:
            self.check_target(principal, store, id)
        except (Forbidden, NotFound):
            return False
        return True


UseCase = Callable[..., Any]  # a service's method that is marked with `requires` or `public`
_RULE = "required_rule"


def requires(
    permission: Permission, on: Target = STUDIO, *, limited_token: bool = False
) -> Callable[[Callable[Concatenate[S, Principal, P], R]], Callable[Concatenate[S, Principal, P], R]]:
    """Mark a service's method as a use case, and check its principal before it runs.

    If it is `on` one thing, its first argument is that thing or its id, and the service has a `_store`.
    A `limited_token` may call it only if that is said.
    """
    rule = Rule(permission, on, limited_token)

    def decorate(method: Callable[Concatenate[S, Principal, P], R]) -> Callable[Concatenate[S, Principal, P], R]:
        parameters = list(inspect.signature(method).parameters)

        def check_target(service: Any, principal: Principal, *args: Any, **kwargs: Any) -> None:
            target = args[0] if args else kwargs[parameters[2]]
            rule.check_target(principal, service._store, getattr(target, "id", target))

        async def check_then_await(*args: Any, **kwargs: Any) -> Any:
            await asyncio.to_thread(check_target, *args, **kwargs)
            return await method(*args, **kwargs)  # pyright: ignore[reportGeneralTypeIssues]

        @wraps(method)
        def checked(service: S, principal: Principal, /, *args: P.args, **kwargs: P.kwargs) -> R:
            rule.check(principal)
            if on not in (STUDIO, ANY_PROJECT) and not principal.sees_everything:
                if inspect.iscoroutinefunction(method):
                    return check_then_await(service, principal, *args, **kwargs)  # pyright: ignore[reportReturnType]
                check_target(service, principal, *args, **kwargs)
            return method(service, principal, *args, **kwargs)

        setattr(checked, _RULE, rule)
        return checked

    return decorate


def public(method: Callable[P, R]) -> Callable[P, R]:
    """Mark a use case that needs no principal, such as signing in."""
    setattr(method, _RULE, None)
    return method


def rule_of(use_case: UseCase) -> Rule | None:
    """What a use case requires, or None if it is public."""
    return getattr(use_case, _RULE)


def authorize(principal: Principal, use_case: UseCase) -> None:
    """Raise if the use case would, whatever its arguments. With this, a route or a page refuses before reading them."""
    if rule := rule_of(use_case):
        rule.check(principal)
