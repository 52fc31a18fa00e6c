"""What every page shows: the inbox's count, a notice, and a confirmation."""

import logging
from asyncio import to_thread
from collections.abc import Callable
from itertools import count
from typing import Any, Concatenate, ParamSpec, TypeVar, cast
from urllib.parse import urlencode

import reflex as rx
from reflex.event import EventSpec, EventType

from engine.errors import WaylineError
from engine.services import ANONYMOUS, Principal
from engine.services.permissions import Permission
from studio.backend import services
from studio.confirmations import Confirmation

logger = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")
NextEvents = EventType[()] | None  # the events that a handler sets off

WELCOME_PATH = "/welcome"

_url_change_numbers = count(1)


class ShellState(rx.State):
    """What every page has: who is signed in, the inbox's count, a notice and a confirmation."""

    waiting: int = 0
    notice: str = ""
    notice_is_error: bool = False
    account: str = ""  # these five are for showing; auth_middleware.py decides
    role: str = ""
    may_review: bool = False  # in some project, or outside them
    may_edit: bool = False
    may_manage_project: bool = False  # such a person has more in Settings than their own account
    url_change: dict[str, Any] = {}  # until the browser has made it
    open_confirmation: str = ""  # these four are set in confirming.py
    subject: list[Any] = []
    confirmation: Confirmation = Confirmation()
    hidden_dependents: int = 0

    _page: str = ""
    _principal: Principal = ANONYMOUS  # auth_middleware.py sets it before every event

    @rx.var
    def badge(self) -> str:
        return f"({self.waiting}) " if self.waiting else ""

    @rx.event
    def on_navigate(self) -> None:
        page = "/inbox" if self.router.url.path.startswith("/inbox") else self.router.url.path
        self.open_confirmation = ""  # a reload has emptied the form that it may be about
        if page != self._page:
            self.notice, self._page = "", page

    @rx.event
    async def refresh(self) -> None:
        self.waiting = await call_service(self, services().inbox.count_waiting) if self.may_review else 0

    @rx.event
    async def leave_welcome(self) -> NextEvents:
        """The welcome page is only for those who may open no other."""
        home = home_of(await principal_of(self))
        return None if home == WELCOME_PATH else rx.redirect(home, replace=True)

    @rx.event
    def show_notice(self, notice: str, is_error: bool = False) -> None:
        self.notice, self.notice_is_error = notice, is_error

    @rx.event
    def acknowledge_url_change(self, number: int) -> None:
        if self.url_change.get("number") == number:
            self.url_change = {}

    @rx.event
    def cancel_confirmation(self) -> None:
        self.open_confirmation = ""

    @rx.event
    def open_sub_flow(self, node: str) -> NextEvents:
        trail = "/".join(filter(None, [trail_from_url(self), node]))
        return rx.redirect(f"{self.router.url.path}?{query_with(self, {'in': trail, 'node': '', 'step': ''})}")


async def principal_of(state: rx.State) -> Principal:
    """Whoever sent the event that is being handled."""
    principal = (await state.get_state(ShellState))._principal
    return getattr(principal, "__wrapped__", principal)  # Reflex hands out a proxy


def home_of(principal: Principal) -> str:
    """The first page that someone who is signed in may open."""
    return "/" if principal.may(Permission.READ) else "/inbox" if principal.may(Permission.REVIEW) else WELCOME_PATH


async def call_service(
    state: rx.State, use_case: Callable[Concatenate[Principal, P], R], *args: P.args, **kwargs: P.kwargs
) -> R:
    """Call a blocking use case in a thread, for whoever sent the event."""
    return await to_thread(use_case, await principal_of(state), *args, **kwargs)


def show_exception(exception: Exception) -> EventSpec:
    """Show an exception that a handler did not catch as a notice."""
    notice = str(exception)
    if not isinstance(exception, WaylineError):
        logger.error("A page's request failed", exc_info=exception)
        notice = "Something went wrong in Wayline. The terminal that runs it has the details."
    return cast(EventSpec, ShellState.show_notice(notice, True))


def query_with(state: rx.State, params: dict[str, str]) -> str:
    """The page's query, with these parameters changed. An empty one is left out."""
    return urlencode({name: value for name, value in {**state.router.url.query_parameters, **params}.items() if value})


async def set_query_params(state: rx.State, **params: str) -> None:
    """Say what is being looked at, for Back, a reload and a copied link. The page does not load again."""
    change = {"number": next(_url_change_numbers), "page": state.router.url.path, "params": params}
    (await state.get_state(ShellState)).url_change = change


async def query_param(state: rx.State, name: str) -> str:
    """A query parameter. A change that has been noted counts already, though the browser may not have made it yet."""
    change, url = (await state.get_state(ShellState)).url_change, state.router.url
    noted = change["params"] if change.get("page") == url.path else {}
    return noted.get(name, url.query_parameters.get(name, ""))


def id_from_url(state: rx.State) -> str:
    """The id in /flows/{id}, /runs/{id} or /inbox/{id}."""
    return state.router.url.path.strip("/").partition("/")[2]


def trail_from_url(state: rx.State) -> str:
    """Which sub-flow is open. It is in the address, so that Back, a reload and a restart all keep to it."""
    return state.router.url.query_parameters.get("in", "")
