"""The editor: one open flow, what is selected in it, and the edits that come from the canvas and the inspector."""

from asyncio import to_thread
from functools import lru_cache
from typing import Any

import reflex as rx

from engine.errors import Conflict, NotFound, Problem, StoreError, WaylineError
from engine.runtime.history import History
from engine.runtime.node import Node
from studio.editing.changes import Arrange
from studio.editing.inspection import Inspection, inspect, try_text
from studio.editing.levels import Crumb
from studio.editing.open_flow import CHANGED_ELSEWHERE, OpenFlow
from studio.editing.picture import Picture, picture_of
from studio.editing.sent_edits import SentEdit
from studio.editing.supplies import Supplies
from studio.services import runner
from studio.states.run import RunState
from studio.states.shell import ShellState, Then, id_in_address, trail_in_address

_DONE = {
    "restore": "Restored, with the tests as they are now. Undo brings the draft back.",
    "add test": "Saved as a test.",
}


class EditorState(rx.State):
    flow_id: str = ""
    is_missing: bool = False
    name: str = ""
    version: int = 0
    picture: Picture = {}
    crumbs: list[Crumb] = []
    kinds: list[dict[str, Any]] = []
    models: list[str] = []
    problems: list[Problem] = []
    has_errors: bool = False
    can_undo: bool = False
    can_redo: bool = False

    selected: str = ""
    reveals: int = 0  # counts requests to bring the selected node into view
    inspection: Inspection = Inspection()
    form_key: int = 0  # a new key makes the inspector's controls forget what was typed in them
    refusals: dict[str, str] = {}  # why a field's text was not saved, by its path
    tried: str = ""
    receipt: str = ""  # for the last edit that was dealt with

    _flow: OpenFlow | None = None
    _text_to_try: str = ""
    _done: dict[str, int] = {}

    @rx.event
    async def load(self) -> Then:
        try:
            flow = await self._opened()
            self.form_key += await to_thread(flow.refresh)
        except NotFound:
            self.is_missing = True
            return None
        self.is_missing, self.kinds = False, await to_thread(_supplies(flow).palette)
        self.models = [connection.model for connection in await to_thread(runner().store.connections.all)]
        await self._draw(flow)
        return RunState.show_latest_of(flow.row.id)

    @rx.event
    async def pulse(self) -> Then:
        if self._flow is None or self.is_missing:
            return None
        try:
            if not await to_thread(self._flow.refresh):
                return None
        except NotFound:
            self.is_missing = True
            return None
        self._reset_form()
        await self._draw(self._flow)
        return ShellState.tell(CHANGED_ELSEWHERE)

    @rx.event
    async def select(self, id: str) -> Then:
        dropped = " ".join(self.refusals.values()) if id != self.selected else ""
        self._select(id)
        await self._inspect(await self._opened())
        return ShellState.tell(f"What you typed last was not saved. {dropped}", True) if dropped else None

    @rx.event
    async def reveal(self, id: str | None) -> None:
        self._select(id or "")
        self.reveals += 1
        await self._inspect(await self._opened())

    @rx.event
    async def refresh_previews(self) -> None:
        await self._inspect(await self._opened())

    @rx.event
    async def laid_out(self, positions: dict[str, Any]) -> None:
        (await self._opened()).laid_out(Arrange(positions=positions).positions)

    @rx.event
    async def receive(self, sent: dict[str, Any]) -> Then:
        """Every edit comes through here, in order and once."""
        edit, told = SentEdit(**sent), None
        if not edit.is_due(self._done):
            return None
        before, self.receipt = (self.receipt, dict(self._done)), edit.receipt
        self._done[edit.sender] = edit.number
        try:
            told = await self._apply(edit)
        except StoreError:
            self.receipt, self._done = before  # so the page sends it again
            raise
        except WaylineError as refusal:
            told = self._refused(edit, refusal)
        if self.router.url.path == f"/flows/{edit.flow}" and not self.is_missing:
            await self._draw(await self._opened())
        return told

    @rx.event
    async def try_route(self, text: str) -> None:
        self._text_to_try = text
        flow = await self._opened()
        self.tried = await to_thread(try_text, flow.document, self._selected_node(flow), text)

    async def _opened(self) -> OpenFlow:
        flow = await self._flow_of(id_in_address(self))
        if flow.go_to(trail_in_address(self)):
            self._select("")
        return flow

    async def _flow_of(self, id: str) -> OpenFlow:
        # After a restart, an edit that was waiting for the connection can come before the page's load.
        if self._flow is None or self._flow.row.id != id:
            self._flow = await to_thread(OpenFlow, runner().store.flows, id, runner().tools)
            self._select("")
        return self._flow

    async def _apply(self, edit: SentEdit) -> Then:
        flow = await self._flow_of(edit.flow)
        self.refusals.pop(edit.field, None)
        chosen = await to_thread(edit.apply, flow, runner().store, runner().tools)
        if edit.action == "change":
            if chosen or edit.content["op"] in ("paste", "duplicate", "note"):  # what is new has the selection
                self._select(chosen or "")
        elif edit.action != "field":
            self._reset_form()
        elif chosen and self.selected == edit.content["node"]:  # it was renamed
            self.selected = chosen
        if edit.warning:
            return ShellState.tell(edit.warning, True)
        return ShellState.tell(_DONE[edit.action]) if edit.action in _DONE else None

    def _refused(self, edit: SentEdit, refusal: WaylineError) -> Then:
        if edit.action == "field" and type(refusal) is WaylineError and edit.content["node"] == self.selected:
            self.refusals[edit.field] = str(refusal)
            return None
        if isinstance(refusal, Conflict):
            self._reset_form()
        return ShellState.tell(str(refusal), True)

    async def _draw(self, flow: OpenFlow) -> None:
        self.flow_id, self.name, self.version = flow.row.id, flow.row.name, flow.row.version
        self.problems, self.crumbs = (problems := flow.level.locate(flow.problems)), flow.level.crumbs
        self.picture = await to_thread(picture_of, flow.document, problems, flow.level.trail)
        self.has_errors = any(problem.severity == "error" for problem in flow.problems)
        self.can_undo, self.can_redo = bool(flow.undoable), bool(flow.redoable)
        await self._inspect(flow)

    async def _inspect(self, flow: OpenFlow) -> None:
        node, run = self._selected_node(flow), (await self.get_state(RunState)).run_id
        if node is None and self.selected not in ("", "start", "end"):
            self._select("")

        def look() -> Inspection:
            last = _history(run, runner().store.journal.last_seq(run)) if run and node else None
            return inspect(flow, node, last, _supplies(flow))

        self.inspection = await to_thread(look)
        self.tried = await to_thread(try_text, flow.document, node, self._text_to_try)

    def _selected_node(self, flow: OpenFlow) -> Node | None:
        return next((node for node in flow.document.all_nodes() if node.id == self.selected), None)

    def _select(self, id: str) -> None:
        if id != self.selected or not id:
            self.selected = id
            self._reset_form()

    def _reset_form(self) -> None:
        self.form_key += 1
        self.refusals, self._text_to_try = {}, ""


def _supplies(flow: OpenFlow) -> Supplies:
    return Supplies(runner().store, runner().tools, flow)


@lru_cache(maxsize=2)
def _history(run: str, seq: int) -> History:
    """Previews are made anew at each pause in typing, and a journal can be long."""
    return History(runner().store.journal.read(run))
