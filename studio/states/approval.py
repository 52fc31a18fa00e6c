"""The approval dialog, on whichever page it opens."""

from asyncio import to_thread
from dataclasses import dataclass, field

import reflex as rx
from reflex.event import EventSpec

from engine.errors import NotFound, WaylineError
from engine.runs.decisions import Decision
from engine.runs.results import Interrupt
from engine.store.interrupts import why_closed
from studio.services import runner
from studio.states.shell import ShellState, Then
from studio.states.wording import Editable, ago


@dataclass
class Request:
    id: str = ""
    run: str = ""
    flow: str = ""
    node: str = ""
    message: str = ""
    value: Editable = field(default_factory=Editable)
    editable: bool = False
    rehearsal: bool = False
    since: str = ""

    @classmethod
    def of(cls, asked: Interrupt) -> "Request":
        same = asked.model_dump(include={"id", "run", "flow", "node", "message", "editable", "rehearsal"})
        return cls(**same, value=Editable.of(asked.value), since=ago(asked.since.timestamp()))


class ApprovalState(rx.State):
    request: Request = Request()
    too_late: str = ""  # who decided first, and what
    error: str = ""

    _put_off: set[str] = set()
    _page: str = ""

    @rx.event
    async def open(self, id: str) -> Then:
        try:
            await self._open(id)
        except NotFound:
            return ShellState.tell("Nothing waits under this link. The inbox lists everything that does.", True)
        return None

    @rx.event
    async def offer(self, waiting: list[str]) -> None:
        """Keep the open dialog true, or else open the first of `waiting` that was not put off."""
        if self.request.id and not self.too_late:
            self.too_late = (await to_thread(_look_up, self.request.id))[1]
        elif not self.request.id and (fresh := [id for id in waiting if id not in self._put_off]):
            await self._open(fresh[0])
            if self.too_late:  # it was decided while this event was on its way
                self.request = Request()

    @rx.event
    def put_off(self) -> Then:
        self._put_off.add(self.request.id)
        return [*self._close()]

    @rx.event
    def arrive(self) -> None:
        """A tab's state outlives its page. A dialog that was open on another page must not follow."""
        if self._page != self.router.url.path:
            self.request, self._page = Request(), self.router.url.path

    @rx.event
    async def decide(self, form: dict[str, str]) -> Then:
        # The form names its request, so that a click can only ever decide the one that was on screen.
        request, too_late = await to_thread(_look_up, form["id"])
        if too_late and request.id != self.request.id:  # the second half of a double click
            return None
        try:
            is_edit = form["action"] == "approve" and "value" in form
            edit = {"value": request.value.read(form["value"])} if is_edit else {}
            decision = Decision.model_validate({"decision": form["action"], "comment": form["comment"], **edit})
            await runner().decide(request.id, decision)
        except WaylineError as refusal:
            self.too_late = (await to_thread(_look_up, request.id))[1]
            self.error = "" if self.too_late else str(refusal)
            return None
        told = ShellState.tell("Approved." if decision.decision == "approve" else "Rejected.")
        return [*self._close(), told, ShellState.pulse]

    async def _open(self, id: str) -> None:
        self.request, self.too_late = await to_thread(_look_up, id)
        self.error = ""

    def _close(self) -> list[EventSpec]:
        self.request = Request()
        return [rx.redirect("/inbox", replace=True)] if self.router.url.path.startswith("/inbox/") else []


def _look_up(id: str) -> tuple[Request, str]:
    store = runner().store
    row = store.interrupts.get(id)
    return Request.of(Interrupt.of(row, store.runs.get(row.run_id))), "" if row.status == "open" else why_closed(row)
