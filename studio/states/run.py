"""The run that a page shows. Its events reach the browser by SSE; this only says which run, and when there is news."""

import json
from asyncio import to_thread

import reflex as rx

from engine.errors import NotFound
from engine.flow.validation import validate
from engine.store.lists import Filter
from engine.store.tables import RunRow
from engine.workbench import forks
from studio.editing.levels import Crumb, descend
from studio.editing.picture import Picture, picture_of
from studio.services import runner
from studio.states.approval import ApprovalState
from studio.states.history import Listed
from studio.states.shell import Then, flow_at, id_in_address, trail_in_address
from studio.states.wording import Editable

_RECENT = 8
_CHANGED = (
    "The flow has changed since. Resume keeps to the old one; for your edits, select a step and run again from it."
)


class RunState(rx.State):
    run_id: str = ""
    seq: int = 0
    held_up: str = ""
    origin: str = ""
    source: str = ""  # the run that it was forked from
    recent: list[Listed] = []

    _flow_id: str = ""
    _follows: bool = False  # the latest run, until a person chooses one
    _offers: bool = True  # whether its requests open by themselves

    @rx.event
    async def show_latest_of(self, flow_id: str) -> Then:
        is_same_flow, self._flow_id = flow_id == self._flow_id, flow_id
        await self._list_recent()
        if not is_same_flow:
            self.run_id, self._follows, self._offers = next((line.id for line in self.recent), ""), True, True
        self.seq = 0
        return await self._look()

    @rx.event
    async def show(self, run_id: str) -> Then:
        self.run_id, self.seq, self._follows, self._offers = run_id, 0, False, True
        return await self._look()

    @rx.event
    async def show_alone(self, run_id: str) -> Then:
        self._flow_id, self.recent = "", []
        return RunState.show(run_id)

    @rx.event
    async def pulse(self) -> Then:
        return await self._look()

    @rx.event
    async def stop(self) -> Then:
        await runner().cancel(self.run_id)
        return await self._look()

    @rx.event
    async def resume(self) -> Then:
        await runner().resume(self.run_id)
        return await self._look()

    @rx.event
    async def go_back(self, to: dict[str, str]) -> Then:
        """Run again from a step, or try it alone. The editor uses the draft, and a run's page that run's version."""
        flow = await flow_at(self, to["version"]) if "version" in to else None
        edit = {"input": Editable(is_json=to["kind"] == "json").read(to["input"])} if "input" in to else {}
        begin = forks.try_alone if to["action"] == "alone" else forks.fork
        run = await begin(runner(), self.run_id, to["path"], flow, **edit)
        return RunState.show(run) if self._flow_id else rx.redirect(f"/runs/{run}")

    async def _look(self) -> Then:
        if self._flow_id and self.router.url.path.startswith("/flows/"):
            await self._list_recent()
            self._follow_the_latest()
        if not self.run_id:
            return ApprovalState.offer("")
        run = await to_thread(runner().store.runs.get, self.run_id)
        self.seq, self.held_up = await runner().last_seq(run.id), await to_thread(runner().held_up, run) or ""
        self.origin, self.source = run.origin or "", run.forked_from or ""
        if (
            run.status == "failed"
            and not run.forked_from
            and self._flow_id
            and await to_thread(_has_changed_since, run)
        ):
            self.held_up = _CHANGED
        return ApprovalState.offer(run.id if self._offers else "")

    def _follow_the_latest(self) -> None:
        """A run that was started elsewhere is shown, and opens no dialog under the hands of someone who is editing."""
        is_watching = any(line.id == self.run_id and line.status == "running" for line in self.recent)
        if self._follows and self.recent and self.recent[0].id != self.run_id and not is_watching:
            self.run_id, self.seq, self._offers = self.recent[0].id, 0, False

    async def _list_recent(self) -> None:
        found = await to_thread(runner().store.lists.runs, Filter(self._flow_id), _RECENT)
        if (recent := [Listed.of(run) for run in found]) != self.recent:
            self.recent = recent


def _has_changed_since(run: RunRow) -> bool:
    store = runner().store
    if json.loads(run.error)["type"] == "rejected" or not (run.flow_id and store.flows.version_of(run.flow_id)):
        return False
    then, now = (
        json.loads(text) | {"layout": None}
        for text in (store.runs.document_of(run), store.flows.get(run.flow_id).document)
    )
    return then != now


class RunPageState(rx.State):
    """A run's own page draws the flow as the run pinned it."""

    run_id: str = ""
    is_missing: bool = False
    name: str = ""
    flow_id: str = ""
    table: str = ""
    picture: Picture = {}
    crumbs: list[Crumb] = []

    @rx.event
    async def load(self) -> Then:
        store = runner().store
        try:
            run = await to_thread(store.runs.get, id_in_address(self))
        except NotFound:
            self.is_missing = True
            return RunState.show_alone("")
        document, _ = await to_thread(lambda: validate(json.loads(store.runs.document_of(run))))
        self.run_id, self.is_missing, self.name = run.id, False, run.flow_name
        self.flow_id = run.flow_id if run.flow_id and await to_thread(store.flows.version_of, run.flow_id) else ""
        self.table = run.batch_id or ""
        level = descend(document, trail_in_address(self))
        self.picture, self.crumbs = picture_of(level.document, within=level.trail), level.crumbs
        return RunState.show_alone(run.id)
