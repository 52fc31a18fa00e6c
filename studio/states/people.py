"""The People page of Settings. A password passes through a handler, and is never in a state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import uuid4

import reflex as rx

from engine.errors import WaylineError
from engine.services.account_invitations import AccountInvitation
from engine.services.accounts import Account, ApiToken
from engine.services.groups import Group
from engine.times import format_time
from engine.values import shorten
from studio import confirmations
from studio.backend import services
from studio.states.confirming import confirm_or_ask
from studio.states.shell import NextEvents, ShellState, call_service, principal_of
from studio.states.wording import time_ago

MEMBER_FIELD = "member:"  # and an account's name, for each checkbox of a group's form


@dataclass
class Person:
    """One line of the list of accounts."""

    name: str = ""
    role: str = ""
    email: str = ""
    detail: str = ""
    is_linked: bool = False

    @classmethod
    def of(cls, account: Account, is_linked: bool) -> "Person":
        way_in = "Single sign-on" if is_linked else "" if account.has_password else "Waits for single sign-on"
        detail = " · ".join(filter(None, [account.email if account.email != account.name else "", way_in]))
        return cls(account.name, account.role, account.email or "", detail, is_linked)


class PeopleState(rx.State):
    """The accounts and their tokens."""

    is_loaded: bool = False  # of the whole page, whose other parts load first
    people: list[Person] = []
    tokens: list[tuple[str, str, str]] = []  # each one's id, label and details
    resetting: str = ""
    editing: Person = Person()
    error: str = ""
    dialog_error: str = ""
    form_key: str = rx.SessionStorage("")  # a new one empties the form; in the browser, so that a restart does not

    @rx.event
    async def load(self) -> None:
        await self._reload_and_clear_form()
        self.is_loaded = True

    @rx.event
    async def refresh(self) -> None:
        await self._load_list()

    @rx.event
    async def add(self, form: dict[str, str]) -> None:
        if (await principal_of(self)).account is None:  # the first account would lock this page out
            raise WaylineError("There are no accounts yet. Make the first one first.")
        try:
            await call_service(
                self, services().accounts.add, form["name"], form["password"], form["role"], form.get("email")
            )
        except WaylineError as error:
            self.error = str(error)
            return
        self.form_key = uuid4().hex
        await self._reload_and_clear_form()

    @rx.event
    async def set_role(self, name: str, role: str) -> None:
        await call_service(self, services().accounts.set_role, name, role)
        await self._reload_and_clear_form()

    @rx.event
    def open_details(self, name: str) -> None:
        self.editing, self.dialog_error = next((one for one in self.people if one.name == name), Person()), ""

    @rx.event
    async def set_email(self, form: dict[str, str]) -> None:
        try:
            await call_service(self, services().accounts.set_email, self.editing.name, form["email"])
        except WaylineError as error:
            self.dialog_error = str(error)
            return
        await self._reload_and_clear_form()

    @rx.event
    async def unlink(self) -> NextEvents:
        await call_service(self, services().single_sign_on.unlink, name := self.editing.name)
        await self._reload_and_clear_form()
        return ShellState.show_notice(f"{name} is unlinked from single sign-on, and signed out everywhere.")

    @rx.event
    def open_password_reset(self, name: str) -> None:
        self.resetting = name

    @rx.event
    async def remove(self, name: str, has_confirmed: bool) -> None:
        if await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_remove_account, name):
            await call_service(self, services().accounts.remove, name)
            await self._reload_and_clear_form()

    @rx.event
    async def reset_password(self, form: dict[str, str]) -> NextEvents:
        name, self.resetting = self.resetting, ""
        await call_service(self, services().accounts.set_password, name, form["password"])
        return ShellState.show_notice(f"{name} has a new password, and is signed out everywhere.")

    @rx.event
    async def revoke(self, id: str) -> None:
        await call_service(self, services().accounts.revoke_token, id)
        await self._reload_and_clear_form()

    async def _reload_and_clear_form(self) -> None:
        await self._load_list()
        self.error, self.resetting, self.editing = "", "", Person()

    async def _load_list(self) -> None:
        accounts = services().accounts
        linked = await call_service(self, services().single_sign_on.linked_accounts)
        self.people = [Person.of(one, one.name in linked) for one in await call_service(self, accounts.all)]
        tokens = await call_service(self, accounts.tokens)
        flows = dict(await call_service(self, accounts.runnable_flows)) if any(one.flow_id for one in tokens) else {}
        self.tokens = [(one.id, one.label, f"{one.holder} · made {describe_token(one, flows)}") for one in tokens]


@dataclass
class GroupItem:
    """One line of the list of groups."""

    name: str = ""
    detail: str = ""
    by_hand: list[str] = field(default_factory=list)
    by_provider: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, group: Group) -> "GroupItem":
        return cls(group.name, shorten(", ".join(group.members), 200), group.by_hand, group.by_provider)


class GroupsState(rx.State):
    """The groups, and the dialog that sets one's members."""

    groups: list[GroupItem] = []
    is_open: bool = False
    editing: GroupItem = GroupItem()  # a new group has no name
    error: str = ""

    @rx.event
    async def load(self) -> None:
        self.is_open = False
        await self._load_list()

    @rx.event
    async def refresh(self) -> None:
        await self._load_list()

    @rx.event
    def open(self, name: str) -> None:
        self.editing = next((group for group in self.groups if group.name == name), GroupItem())
        self.is_open, self.error = True, ""

    @rx.event
    def close(self) -> None:
        self.is_open = False

    @rx.event
    async def save(self, form: dict[str, str]) -> None:
        members = [key.removeprefix(MEMBER_FIELD) for key in form if key.startswith(MEMBER_FIELD)]
        use_case = services().groups.set if self.editing.name else services().groups.add
        try:
            await call_service(self, use_case, self.editing.name or form.get("name", ""), members)
        except WaylineError as error:
            self.error = str(error)
            return
        self.is_open = False
        await self._load_list()

    @rx.event
    async def remove(self, name: str, has_confirmed: bool) -> None:
        if await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_remove_group, name):
            await call_service(self, services().groups.remove, name)
            await self._load_list()

    async def _load_list(self) -> None:
        self.groups = [GroupItem.of(group) for group in await call_service(self, services().groups.all)]


class InviteState(rx.State):
    """The invitations to colleagues, and the dialog that makes one."""

    invitations: list[tuple[str, str, str]] = []  # each one's id, who it is for, and details
    is_open: bool = False
    new_link: str = ""
    error: str = ""

    @rx.event
    async def load(self) -> None:
        self.is_open, self.new_link = False, ""
        await self._load_list()

    @rx.event
    async def refresh(self) -> None:
        await self._load_list()

    @rx.event
    def open(self) -> None:
        self.is_open, self.new_link, self.error = True, "", ""

    @rx.event
    def close(self) -> None:
        self.is_open, self.new_link = False, ""

    @rx.event
    async def add(self, form: dict[str, str]) -> None:
        if self.new_link:  # a second click, which would make a link that nobody sees
            return
        try:
            self.new_link = await call_service(
                self,
                services().account_invitations.add,
                form["role"],
                form["name"],
                form["email"],
                read_days(form["days"]),
            )
        except WaylineError as error:
            self.error = str(error)
        await self._load_list()

    @rx.event
    async def revoke(self, id: str) -> None:
        await call_service(self, services().account_invitations.revoke, id)
        await self._load_list()

    async def _load_list(self) -> None:
        self.invitations = [
            (one.id, one.name or one.email or "A colleague", _describe_invitation(one))
            for one in await call_service(self, services().account_invitations.all)
        ]


def describe_token(token: ApiToken, flow_names: Mapping[str, str]) -> str:
    """A token's age and limits, to follow the word "made"."""
    flow = token.flow_id and f"only runs {flow_names.get(token.flow_id, 'a flow that is gone')}"
    expiry = token.expires and f"{'expired' if token.has_expired else 'expires'} {_date(token.expires)}"
    return " · ".join(str(part) for part in (time_ago(token.created), flow, expiry) if part)


def read_days(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise WaylineError("Give a whole number of days.")
    return int(text)


def _describe_invitation(invitation: AccountInvitation) -> str:
    role = "Projects only" if invitation.role == "none" else invitation.role.capitalize()
    email = invitation.name and invitation.email
    return " · ".join(filter(None, [role, email, f"expires {_date(invitation.expires)}"]))


def _date(moment: float) -> str:
    return format_time(moment, "%d %b %Y, %H:%M %Z").lstrip("0")
