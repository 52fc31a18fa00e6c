"""One's own account, and the audit log. A password passes through a handler, and is never in a state."""

import json
from contextlib import suppress
from dataclasses import dataclass

import reflex as rx

from engine.errors import WaylineError
from engine.labels import in_words
from engine.times import format_time
from studio.backend import services
from studio.states.live import backing_off_refresh
from studio.states.people import describe_token, read_days
from studio.states.shell import NextEvents, ShellState, call_service

_UNSET = (None, "", [])
_PAGE_SIZE = 100


class ProfileState(rx.State):
    """The My account page: one's own password and API tokens."""

    is_loaded: bool = False
    tokens: list[tuple[str, str, str]] = []  # each one's id, label and details
    flows: list[tuple[str, str]] = []  # that a token can be limited to
    email: str = ""
    has_password: bool = True
    has_sign_on: bool = False  # whether the studio has
    is_linked: bool = False
    new_token: str = ""
    error: str = ""

    @rx.event
    async def load(self) -> None:
        await self._reload_and_clear_form()
        self.is_loaded = True

    @rx.event
    async def refresh(self) -> None:
        await self._load_list()

    @rx.event
    async def add_token(self, form: dict[str, str]) -> None:
        flow_id, days = form.get("flow") or None, read_days(form["days"]) if form.get("days") else None
        token = await call_service(self, services().accounts.add_own_token, form["label"], flow_id, days)
        await self._reload_and_clear_form()
        self.new_token = token

    @rx.event
    def forget_token(self) -> None:
        self.new_token = ""

    @rx.event
    async def revoke(self, id: str) -> None:
        await call_service(self, services().accounts.revoke_own_token, id)
        await self._reload_and_clear_form()

    @rx.event
    async def change_password(self, form: dict[str, str]) -> NextEvents:
        try:
            await call_service(self, services().accounts.change_own_password, form["old"], form["new"])
        except WaylineError as error:
            self.error = str(error)
            return None
        return ShellState.refresh  # which finds the session ended

    async def _reload_and_clear_form(self) -> None:
        await self._load_list()
        self.new_token = self.error = ""

    async def _load_list(self) -> None:
        accounts, sign_on = services().accounts, services().single_sign_on
        self.flows = flows = await call_service(self, accounts.runnable_flows)
        rows = await call_service(self, accounts.own_tokens)
        self.tokens = [(row.id, row.label, f"Made {describe_token(row, dict(flows))}") for row in rows]
        if account := await call_service(self, accounts.own):
            self.email, self.has_password = account.email or "", account.has_password
            self.has_sign_on, self.is_linked = bool(sign_on.start_url()), await call_service(self, sign_on.is_linked)


@dataclass
class AuditItem:
    """One line of the audit log."""

    id: int
    when: str
    who: str
    what: str
    detail: str


class AuditState(rx.State):
    """The audit log's page."""

    is_loaded: bool = False
    lines: list[AuditItem] = []
    cursors: list[int] = []  # the last entry of each page before this one
    has_more: bool = False
    text: str = ""

    @rx.event
    async def load(self) -> None:
        self.cursors, self.text = [], ""
        await self._load_list()

    @rx.event
    async def refresh(self) -> None:
        async with backing_off_refresh(self):
            await self._load_list()

    @rx.event
    async def apply_filter(self, form: dict[str, str]) -> None:
        self.cursors, self.text = [], form["text"].strip()
        await self._load_list()

    @rx.event
    async def turn_page(self, is_forward: bool) -> None:
        self.cursors = [*self.cursors, self.lines[-1].id] if is_forward and self.lines else self.cursors[:-1]
        await self._load_list()

    async def _load_list(self) -> None:
        rows = await call_service(
            self, services().accounts.audit_log, _PAGE_SIZE + 1, self.cursors[-1] if self.cursors else None, self.text
        )
        self.lines = [
            AuditItem(
                row.id,
                format_time(row.time, "%Y-%m-%d %H:%M:%S %Z"),
                row.who,
                f"{row.action} {row.subject}",
                _readable_detail(row.detail),
            )
            for row in rows[:_PAGE_SIZE]
        ]
        self.has_more, self.is_loaded = len(rows) > _PAGE_SIZE, True


def _readable_detail(detail: str) -> str:
    """Some entries hold settings as a JSON object."""
    if detail.startswith("{"):
        with suppress(ValueError, RecursionError):
            return in_words({key: value for key, value in json.loads(detail).items() if value not in _UNSET})
    return detail
