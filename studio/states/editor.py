"""The editor: one open flow, what is selected in it, and the edits that come from the canvas and the inspector."""

import base64
from asyncio import to_thread
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import reflex as rx

from engine.errors import Conflict, NotFound, Problem, WaylineError
from engine.runtime.history import History
from engine.runtime.node import Node
from studio.editing.changes import Arrange
from studio.editing.entries import EditRows, SetField
from studio.editing.inspection import Inspection, inspect, try_text
from studio.editing.levels import Crumb
from studio.editing.open_flow import CHANGED_ELSEWHERE, OpenFlow
from studio.editing.outline import find
from studio.editing.picture import Picture, picture_of
from studio.editing.sub_flows import CopyIn
from studio.editing.supplies import Supplies
from studio.services import runner
from studio.states.run import RunState
from studio.states.shell import ShellState, Then, id_in_address, trail_in_address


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

    _flow: OpenFlow | None = None
    _text_to_try: str = ""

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
    async def change(self, change: dict[str, Any], seen: int) -> None:
        if chosen := await self._edit(lambda flow: flow.edit(_supplies(flow).change(change), seen)):
            self._select(chosen)
        await self._draw(await self._opened())

    @rx.event
    async def set_field(self, entry: dict[str, Any], seen: int) -> None:
        edit = SetField(**entry)
        place = ".".join(map(str, edit.path))
        self.refusals.pop(place, None)
        try:
            renamed = await self._edit(
                lambda flow: flow.edit(_supplies(flow).entry(edit), seen, typing_in=f"{edit.node}/{place}")
            )
        except WaylineError as refusal:
            if type(refusal) is not WaylineError or edit.node != self.selected:
                raise
            self.refusals[place] = str(refusal)
            return
        if renamed and self.selected == edit.node:
            self.selected = renamed
        await self._draw(await self._opened())

    @rx.event
    async def edit_rows(self, field: str, action: str, index: int, seen: int) -> None:
        edit = EditRows.model_validate({"node": self.selected, "path": [field], "action": action, "index": index})
        await self._rewrite(lambda flow: flow.edit(edit, seen))

    @rx.event
    async def update_sub_flow(self, seen: int) -> None:
        def update(flow: OpenFlow, node: str = self.selected) -> None:
            name = find(flow.raw(), node)["flow"]
            if saved := _supplies(flow).saved(name):
                flow.edit(CopyIn(node=node, name=name, saved=saved), seen)

        await self._rewrite(update)

    @rx.event
    async def import_skill(self, content: str, seen: int) -> None:
        await self._rewrite(lambda flow: flow.edit(_supplies(flow).skill(base64.b64decode(content)), seen))

    @rx.event
    async def undo(self, seen: int) -> None:
        await self._rewrite(lambda flow: flow.undo(seen))

    @rx.event
    async def redo(self, seen: int) -> None:
        await self._rewrite(lambda flow: flow.redo(seen))

    @rx.event
    async def try_route(self, text: str) -> None:
        self._text_to_try = text
        flow = await self._opened()
        self.tried = try_text(flow.document, self._selected_node(flow), text)

    async def _opened(self) -> OpenFlow:
        # After a restart, an edit that was waiting for the connection can come before the page's load.
        id = id_in_address(self)
        if self._flow is None or self._flow.row.id != id:
            self._flow = await to_thread(OpenFlow, runner().store.flows, id, runner().tools)
            self._select("")
        if self._flow.go_to(trail_in_address(self)):
            self._select("")
        return self._flow

    async def _edit(self, edit: Callable[[OpenFlow], str | None]) -> str | None:
        flow = await self._opened()
        try:
            return await to_thread(edit, flow)
        except Conflict:
            await to_thread(flow.refresh)
            self._reset_form()
            await self._draw(flow)
            raise

    async def _rewrite(self, edit: Callable[[OpenFlow], str | None]) -> None:
        """For an edit that changes what the inspector's controls should hold."""
        await self._edit(edit)
        self._reset_form()
        await self._draw(await self._opened())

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

        self.inspection, self.tried = await to_thread(look), try_text(flow.document, node, self._text_to_try)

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
