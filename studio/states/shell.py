"""What every page shows: the inbox's count, and a notice."""

import json
import logging
from asyncio import to_thread
from typing import cast
from urllib.parse import urlencode

import reflex as rx
from reflex.event import EventSpec, EventType

from engine.errors import WaylineError
from engine.flow.document import Raw
from studio.services import runner

logger = logging.getLogger(__name__)

Then = EventType[()] | None  # the events that a handler sets off


class ShellState(rx.State):
    waiting: int = 0
    notice: str = ""
    notice_is_error: bool = False
    account: str = ""  # these two are for showing; gate.py decides
    role: str = ""

    _page: str = ""

    @rx.var
    def badge(self) -> str:
        return f"({self.waiting}) " if self.waiting else ""

    @rx.event
    def arrive(self) -> None:
        page = "/inbox" if self.router.url.path.startswith("/inbox") else self.router.url.path
        if page != self._page:
            self.notice, self._page = "", page

    @rx.event
    async def pulse(self) -> None:
        self.waiting = await to_thread(runner().store.interrupts.count_waiting)

    @rx.event
    def tell(self, notice: str, is_error: bool = False) -> None:
        self.notice, self.notice_is_error = notice, is_error

    @rx.event
    def open_sub_flow(self, node: str) -> Then:
        trail = "/".join(filter(None, [trail_in_address(self), node]))
        return rx.redirect(f"{self.router.url.path}?{urlencode({'in': trail})}")


def report(exception: Exception) -> EventSpec:
    """A handler that does not deal with a refusal itself has it shown as a notice."""
    notice = str(exception)
    if not isinstance(exception, WaylineError):
        logger.error("A page's request failed", exc_info=exception)
        notice = "Something went wrong in Wayline. The terminal that runs it has the details."
    return cast(EventSpec, ShellState.tell(notice, True))


def id_in_address(state: rx.State) -> str:
    """The id in /flows/{id}, /runs/{id} or /inbox/{id}."""
    return state.router.url.path.strip("/").partition("/")[2]


async def flow_at(state: rx.State, version: int | str) -> Raw:
    """The version of the page's flow that an action names. A `DraftButton` or a form has put it into the history."""
    return json.loads(await to_thread(runner().store.versions.document, id_in_address(state), int(version)))


def trail_in_address(state: rx.State) -> str:
    """Which sub-flow is open. It is in the address, so that Back, a reload and a restart all keep to it."""
    return state.router.url.query_parameters.get("in", "")
