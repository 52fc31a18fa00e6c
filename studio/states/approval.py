"""The dialog for an approval or a question, on whichever page it opens."""

import time
from typing import NamedTuple

import reflex as rx
from reflex.event import EventSpec

from engine.errors import NotFound, WaylineError
from engine.runs.decisions import Decision
from engine.services import Principal
from studio.backend import services
from studio.states.listing import url_with
from studio.states.live import force_refresh
from studio.states.request_view import (
    MessageView,
    QuorumView,
    RequestView,
    load_changes,
    load_conversation,
    load_unsent_mail,
)
from studio.states.shell import NextEvents, ShellState, call_service, principal_of
from studio.states.wording import read_json

_DONE = {"approve": "Approved.", "reject": "Rejected.", "answer": "Answered.", "choose": "Your choice is recorded."}


class _Loaded(NamedTuple):
    """A request, and where it stands."""

    request: RequestView
    quorum: QuorumView
    closed_reason: str
    is_replaced: bool


class ApprovalState(rx.State):
    """The dialog in which a person decides a request."""

    request: RequestView = RequestView()
    quorum: QuorumView = QuorumView()
    conversation: list[MessageView] = []
    unsent_mail: list[str] = []
    closed_reason: str = ""  # who decided first, and what
    is_replaced: bool = False  # whether someone's edit closed it, so that there is a new one to decide
    error: str = ""

    _postponed_at: dict[str, float] = {}  # by run: what it had asked by then does not open by itself again
    _page: str = ""

    @rx.event
    async def open(self, id: str) -> NextEvents:
        """Open a request, or the one that edits have put in its place."""
        try:
            await self._open(await call_service(self, services().inbox.latest_revision, id))
        except NotFound:
            return ShellState.show_notice("Nothing waits under this link. The inbox lists everything that does.", True)
        if self.request.type == "breakpoint":  # which is passed in the run panel
            run, self.request = self.request.run, RequestView()
            return rx.redirect(f"/runs/{run}")
        return None

    @rx.event
    async def auto_open(self, run: str) -> None:
        """Keep the open dialog true, or else open the first request of `run` that was not put off."""
        inbox, since = services().inbox, self._postponed_at.get(run, 0)
        if self.request.id and not self.closed_reason:
            await self._refresh()
        elif run and not self.request.id and (id := await call_service(self, inbox.first_asked_after, run, since)):
            await self._open(id)
            # It may have been decided while this event was on its way, or wait only for others.
            if self.closed_reason or self.request.forbidden_reason or self.quorum.has_own_vote:
                self.request = RequestView()

    @rx.event
    async def postpone(self) -> NextEvents:
        await force_refresh(self)  # the run may have another request to offer
        if not self.closed_reason:
            self._postponed_at[self.request.run] = time.time()
        return [*self._close()]

    @rx.event
    def on_navigate(self) -> None:
        """Close a dialog that was open on another page, or is already decided. A tab's state outlives its page."""
        if self.closed_reason or self._page != self.router.url.path:
            self.request, self.closed_reason, self._page = RequestView(), "", self.router.url.path

    @rx.event
    async def decide(self, form: dict[str, str]) -> NextEvents:
        # The form names its request, so that a click can only ever decide the one that was on screen.
        before = await call_service(self, _load, form["id"])
        is_done = before.closed_reason or before.quorum.has_own_vote
        if is_done and before.request.id != self.request.id:  # the second half of a double click
            return None
        try:
            decision = _decision_in(form, before.request)
            await services().inbox.decide(await principal_of(self), before.request.id, decision)
        except WaylineError as error:
            self._show_standing(await call_service(self, _load, before.request.id))
            self.error = "" if self.closed_reason else str(error)
            return None
        notice = _DONE[decision.decision]
        if decision.decision == "approve" and before.request.quorum > 1:
            after = await call_service(self, _load, before.request.id)
            if missing := after.request.quorum - 1 if after.is_replaced else after.quorum.missing:
                notice = f"Your approval is counted. It needs {missing} more."
        return [*self._close(), ShellState.show_notice(notice), ShellState.refresh]

    async def _open(self, id: str) -> None:
        loaded = await call_service(self, _load, id)
        self.conversation = await call_service(self, load_conversation, loaded.request.run)
        self.unsent_mail = await call_service(self, load_unsent_mail, id)
        self.request, self.error = loaded.request, ""
        self._show_standing(loaded)

    async def _refresh(self) -> None:
        """Read again what can change under the open dialog. The value, which may be large, cannot."""
        request = self.request
        if not await call_service(self, services().inbox.is_open, request.id):
            self._show_standing(await call_service(self, _load, request.id))
            return
        if (quorum := await call_service(self, QuorumView.load, request.id, request.quorum)) != self.quorum:
            self.quorum = quorum
        if (unsent := await call_service(self, load_unsent_mail, request.id)) != self.unsent_mail:
            self.unsent_mail = unsent
        if self.conversation and (now := await call_service(self, load_conversation, request.run)) != self.conversation:
            self.conversation = now

    def _show_standing(self, loaded: _Loaded) -> None:
        self.quorum, self.closed_reason, self.is_replaced = loaded.quorum, loaded.closed_reason, loaded.is_replaced

    def _close(self) -> list[EventSpec]:
        self.request, self.conversation = RequestView(), []
        is_in_url = self.router.url.path.startswith("/inbox/")
        return [rx.redirect(url_with(self, "/inbox"), replace=True)] if is_in_url else []


def _load(principal: Principal, id: str) -> _Loaded:
    details = services().inbox.get(principal, id)
    request = RequestView.of(details.interrupt)
    request.origin, request.forbidden_reason = details.origin or "", details.forbidden_reason or ""
    request.changes = load_changes(principal, id) if details.interrupt.replaces else ""
    return _Loaded(request, QuorumView.load(principal, id, request.quorum), details.closed or "", details.is_replaced)


def _decision_in(form: dict[str, str], request: RequestView) -> Decision:
    """The decision that the dialog's form stands for. Raises WaylineError."""
    (action, _, choice), comment, given = form["action"].partition(" "), form.get("comment", ""), {}
    if action == "answer":
        given["value"] = read_json(form["answer"])
    elif action == "approve" and "value" in form:
        given["value"] = request.value.read(form["value"])
    elif "value" in form:  # only a yes takes an edit, and what was typed must not be lost
        try:
            given["suggestion"] = request.value.read(form["value"])
        except WaylineError:  # unfinished JSON must not stand in the way of a rejection
            given["suggestion"] = form["value"]
    if action == "choose":
        given["value"] = choice
    return Decision.model_validate({"decision": action, "comment": comment, **given})
