"""The home page: my flows, and the gallery."""

import base64
from asyncio import to_thread
from pathlib import Path

import reflex as rx

from engine import dify
from engine.errors import FlowError
from engine.examples import examples
from engine.flow.document import RawJson
from engine.services.flows import RecentRun
from engine.services.permissions import Permission
from studio import confirmations
from studio.backend import services
from studio.states.confirming import confirm_or_ask
from studio.states.flow_tiles import ExampleGroup, FlowTile, gallery, tiles_of
from studio.states.listing import url_with
from studio.states.live import backing_off_refresh
from studio.states.shell import NextEvents, ShellState, call_service, principal_of, query_param, set_query_params

_EMPTY_FLOW: RawJson = {"name": "Untitled flow", "nodes": [], "layout": {"start": [0, 0], "end": [1040, 0]}}
FLOWS_PER_PAGE = 24


class HomeState(rx.State):
    """The home page: searches, creates, imports, renames, moves and deletes flows."""

    is_loaded: bool = False
    flows: list[FlowTile] = []
    runs: dict[str, list[RecentRun]] = {}  # by flow; apart from the tiles, which are larger and change less often
    gallery: list[ExampleGroup] = []
    is_searching: bool = False
    page: int = 1
    has_more: bool = False
    renaming: FlowTile = FlowTile()
    moving: FlowTile = FlowTile()
    import_error: str = ""
    project: str = ""  # whose flows are shown, and to which new ones go; it is in the address
    projects: list[str] = []  # in which flows can be made
    can_edit_unassigned: bool = False  # what is in no project
    can_manage_project: bool = False

    _is_leaving: bool = False  # for a flow that it has just made

    @rx.event
    async def load(self) -> None:
        self.renaming, self.moving, self.import_error, self._is_leaving = FlowTile(), FlowTile(), "", False
        self.project = await query_param(self, "project")
        await self._load_flows()
        self.is_loaded = True

    @rx.event
    async def refresh(self) -> None:
        async with backing_off_refresh(self):
            await self._load_flows()

    @rx.event
    async def show_project(self, name: str) -> None:
        self.project = name
        await set_query_params(self, project=name, page="")
        await self._load_flows()

    @rx.event
    def turn_page(self, is_forward: bool) -> NextEvents:
        page = self.page + (1 if is_forward else -1)
        return rx.redirect(url_with(self, "/", page=str(page) if page > 1 else ""))

    @rx.event
    async def create(self) -> NextEvents:
        return await self._create_and_open_once(_EMPTY_FLOW)

    @rx.event
    async def open_example(self, name: str) -> NextEvents:
        return await self._create_and_open_once(examples()[name])

    @rx.event
    async def import_file(self, name: str, content: str) -> NextEvents:
        try:
            raw = {"name": Path(name).stem} | (await to_thread(dify.read_or_convert, base64.b64decode(content))).flow
            project = self.project if self.router.url.path == "/" else ""
            return rx.redirect(f"/flows/{(await call_service(self, services().flows.create, raw, project or None)).id}")
        except FlowError as error:
            message = f"“{name}” was not imported. {error}"
            if self.router.url.path != "/":  # it was dropped on another page
                return ShellState.show_notice(message, True)
            self.import_error = message
            return None

    @rx.event
    async def duplicate(self, id: str) -> None:
        await call_service(self, services().flows.duplicate, id)
        await self._load_flows()

    @rx.event
    def begin_renaming(self, id: str, name: str) -> None:
        self.renaming = FlowTile(id, name)

    @rx.event
    def dismiss(self) -> None:
        self.renaming, self.moving, self.import_error = FlowTile(), FlowTile(), ""

    @rx.event
    async def rename(self, form: dict[str, str]) -> None:
        id, self.renaming = self.renaming.id, FlowTile()
        if id:
            await call_service(self, services().flows.rename, id, form["name"])
            await self._load_flows()

    @rx.event
    def begin_moving(self, id: str, name: str, project: str) -> None:
        self.moving = FlowTile(id, name, project=project)

    @rx.event
    async def move(self, form: dict[str, str]) -> None:
        id, self.moving = self.moving.id, FlowTile()
        if id:
            await call_service(self, services().projects.move, id, form["project"] or None)
            await self._load_flows()

    @rx.event
    async def delete(self, id: str, has_confirmed: bool) -> None:
        if await confirm_or_ask(self, has_confirmed, confirmations.prompt_to_delete_flow, id):
            await call_service(self, services().flows.delete, id)
            await self._load_flows()

    async def _create_and_open_once(self, raw: RawJson) -> NextEvents:
        """Create a flow and open it. On a slow line people press again, so a second press does nothing."""
        if self._is_leaving:
            return None
        flow, self._is_leaving = await call_service(self, services().flows.create, raw, self.project or None), True
        return rx.redirect(f"/flows/{flow.id}")

    async def _load_flows(self) -> None:
        principal = await principal_of(self)
        self.projects = await call_service(self, services().projects.editable)
        self.can_edit_unassigned = principal.may_in(None, Permission.EDIT)
        if self.project not in self.projects:
            self.project = "" if self.can_edit_unassigned else next(iter(self.projects), "")
        self.can_manage_project = bool(self.project) and principal.may_in(self.project, Permission.MANAGE_PROJECT)
        text, page = await query_param(self, "text"), await query_param(self, "page")
        await self._load_page(text, max(int(page), 1) if page.isdecimal() and len(page) < 7 else 1)
        self.is_searching = bool(text.strip())
        if (groups := await to_thread(gallery, text)) != self.gallery:
            self.gallery = groups

    async def _load_page(self, text: str, page: int) -> None:
        """Past the last page, it loads the first. Only what has changed is sent to the browser."""
        offset, use_case = (page - 1) * FLOWS_PER_PAGE, services().flows.page
        found = await call_service(self, use_case, FLOWS_PER_PAGE + 1, offset, text=text, project=self.project)
        if page > 1 and not found:
            await self._load_page(text, 1)
            return
        self.page, self.has_more, found = page, len(found) > FLOWS_PER_PAGE, found[:FLOWS_PER_PAGE]
        if (flows := await call_service(self, tiles_of, found)) != self.flows:
            self.flows = flows
        if (runs := {flow.id: flow.runs for flow in found}) != self.runs:
            self.runs = runs
