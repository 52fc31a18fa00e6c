"""The run that a page shows. Its events reach the browser by SSE; this only says which run, and when there is news."""

import reflex as rx

from engine.errors import NotFound
from engine.services.history import Filter
from studio.backend import editor, services
from studio.editing.cards import ViewJson
from studio.editing.graph_view import graph_view
from studio.editing.levels import Crumb, level_at_trail
from studio.states.approval import ApprovalState
from studio.states.history import RunListItem
from studio.states.shell import (
    NextEvents,
    ShellState,
    call_service,
    id_from_url,
    principal_of,
    query_param,
    query_with,
    set_query_params,
    trail_from_url,
)
from studio.states.wording import EditableValue

_PAGE_SIZE = 8
_NO_RUN_PARAM = "none"  # in the address, where no `run` at all means the latest
_FLOW_CHANGED_MESSAGE = (
    "The flow has changed since. Resume keeps to the old one; for your edits, select a step and run again from it."
)


class RunState(rx.State):
    """The run that the canvas and the run panel show, and the flow's recent runs."""

    run_id: str = ""
    seq: int = 0
    stall_reason: str = ""
    origin: str = ""
    source: str = ""  # the run that it was forked from
    is_queued: bool = False
    replaced_by: str = ""
    replaces: str = ""
    can_replace: bool = False
    flow_id: str = ""  # in the editor
    recent: list[RunListItem] = []
    cursors: list[str] = []  # the last run of each page of `recent` before this one
    has_older: bool = False

    _follows_latest: bool = False  # the latest run, until a person chooses one
    _auto_opens_requests: bool = True  # whether its requests open by themselves

    @rx.event
    async def show_in_editor(self, flow_id: str) -> NextEvents:
        """Show the run that the address names, or else the flow's latest."""
        named = await query_param(self, "run")
        if (flow_id, named) != (self.flow_id, self.run_id or _NO_RUN_PARAM):
            self.flow_id, self.cursors, self._follows_latest, self._auto_opens_requests = flow_id, [], not named, True
            self.run_id = (
                named if named and await call_service(self, services().history.is_run_of, named, flow_id) else ""
            )
        self.seq = 0
        then = await self._reload()
        self._auto_opens_requests = self._auto_opens_requests and bool(self.run_id)
        if named not in (self.run_id, _NO_RUN_PARAM, "") and not self._follows_latest:
            return ShellState.show_notice("This flow has no run with the id in the link. Choose one under Runs.", True)
        return then

    @rx.event
    async def show(self, run_id: str) -> NextEvents:
        """Show a run in the editor. An empty id hides the run."""
        self.run_id, self.seq, self._follows_latest, self._auto_opens_requests = run_id, 0, False, True
        await set_query_params(self, run=run_id or _NO_RUN_PARAM)
        return await self._reload()

    @rx.event
    async def show_on_run_page(self, run_id: str) -> NextEvents:
        self.run_id, self.seq, self.flow_id, self.recent, self._auto_opens_requests = run_id, 0, "", [], True
        return await self._reload()

    @rx.event
    async def turn_page(self, is_forward: bool) -> None:
        self.cursors = [*self.cursors, self.recent[-1].id] if is_forward and self.has_older else self.cursors[:-1]
        await self._load_recent_runs()

    @rx.event
    async def refresh(self) -> NextEvents:
        return await self._reload()

    @rx.event
    async def stop(self) -> NextEvents:
        await services().runs.cancel(await principal_of(self), self.run_id)
        return await self._reload()

    @rx.event
    async def resume(self) -> NextEvents:
        await services().runs.resume(await principal_of(self), self.run_id)
        return await self._reload()

    @rx.event
    async def rerun_from_step(self, to: dict[str, str]) -> NextEvents:
        """Run again from a step, or try it alone. The editor uses the draft, and a run's page that run's version."""
        version = int(to["version"]) if "version" in to else None
        edit = {"input": EditableValue(is_json=to["kind"] == "json").read(to["input"])} if "input" in to else {}
        principal, alone = await principal_of(self), to["action"] == "alone"
        marks = await call_service(self, editor().debugging, self.flow_id) if self.flow_id and version else None
        run = await services().runs.fork(
            principal, to["run"], to["path"], flow=version, alone=alone, debugging=marks, **edit
        )
        return RunState.show(run) if self.flow_id else rx.redirect(f"/runs/{run}?{query_with(self, {})}".rstrip("?"))

    async def _reload(self) -> NextEvents:
        if self.flow_id and self.router.url.path == f"/flows/{self.flow_id}":
            await self._load_recent_runs()
            await self._follow_latest_run()
        if not self.run_id:
            return ApprovalState.auto_open("")
        run = await call_service(self, services().history.progress, self.run_id)
        self.seq, self.origin, self.source = run.last_seq, run.origin or "", run.forked_from or ""
        self.is_queued, self.can_replace = run.is_queued, run.can_replace
        self.replaced_by, self.replaces = run.replaced_by or "", run.replaces or ""
        self.stall_reason = _FLOW_CHANGED_MESSAGE if run.is_outdated and self.flow_id else run.stall_reason or ""
        return ApprovalState.auto_open(self.run_id if self._auto_opens_requests else "")

    async def _follow_latest_run(self) -> None:
        """Switch to the flow's newest run.

        A run from elsewhere opens no dialog, and never takes the place of one that someone is looking into.
        """
        if not (self._follows_latest and self.recent) or self.cursors or self.recent[0].id == self.run_id:
            return
        is_watching = any(line.id == self.run_id and line.status in ("queued", "running") for line in self.recent)
        if self.run_id and (is_watching or self.router.url.query_parameters.keys() & {"node", "step"}):
            return
        self.run_id, self.seq, self._auto_opens_requests = (
            self.recent[0].id,
            0,
            self._auto_opens_requests and not self.run_id,
        )
        await set_query_params(self, run=self.run_id)

    async def _load_recent_runs(self) -> None:
        page = await call_service(
            self, services().history.page, Filter(self.flow_id), _PAGE_SIZE, "".join(self.cursors[-1:])
        )
        if (recent := [RunListItem.of(run) for run in page.runs]) != self.recent:
            self.recent = recent
        self.has_older = page.has_older
        if self.cursors and not page.has_newer:  # the list has become shorter
            self.cursors = []


class RunPageState(rx.State):
    """A run's own page, which draws the flow as the run pinned it."""

    run_id: str = ""
    is_missing: bool = False
    name: str = ""
    flow_id: str = ""
    table: str = ""
    evaluation: str = ""
    graph: ViewJson = {}
    crumbs: list[Crumb] = []

    @rx.event
    async def load(self) -> NextEvents:
        try:
            run = await call_service(self, services().history.details, id_from_url(self))
        except NotFound:
            self.is_missing = True
            return RunState.show_on_run_page("")
        self.run_id, self.is_missing, self.name = run.id, False, run.flow_name
        self.flow_id, self.table, self.evaluation = run.flow_id or "", run.table or "", run.evaluation or ""
        level = level_at_trail(run.document, trail_from_url(self))
        self.graph, self.crumbs = graph_view(level.document, within=level.trail, model=level.model), level.crumbs
        return RunState.show_on_run_page(run.id)
