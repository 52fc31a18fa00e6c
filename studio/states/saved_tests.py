"""A flow's saved tests beside the canvas. They are replayed after every edit."""

from asyncio import to_thread
from dataclasses import dataclass

import reflex as rx

from engine.errors import FlowError
from engine.flow.document import Raw
from engine.runs.blocking import block_on
from engine.runs.world import models_of
from engine.runtime.chat import Models
from engine.workbench.testing import tests_of
from studio.services import runner
from studio.states.shell import Then, id_in_address
from studio.states.side import is_shown


@dataclass
class Verdict:
    name: str
    departure: str


class SavedTestsState(rx.State):
    verdicts: list[Verdict] = []
    is_loaded: bool = False
    is_running: bool = False
    is_live: bool = False

    _checked: str = ""  # which version of which flow

    @rx.event
    async def pulse(self) -> Then:
        if self.is_running or not await is_shown(self, "tests"):
            return None
        id = id_in_address(self)
        version = await to_thread(runner().store.flows.version_of, id)
        if not self._checked.startswith(id):
            self.verdicts, self.is_loaded = [], False
        return SavedTestsState.check(False) if version and f"{id} {version}" != self._checked else None

    @rx.event(background=True)
    async def check(self, live: bool) -> None:
        store = runner().store
        async with self:
            if self.is_running:
                return
            row = await to_thread(store.flows.get, id_in_address(self))
            self.is_running, self.is_live, self._checked = True, live, f"{row.id} {row.version}"
        verdicts = []
        try:
            verdicts = await to_thread(lambda: _verdicts(store.flows.raw(row.id), models_of(store) if live else None))
        finally:
            async with self:
                self.verdicts, self.is_running, self.is_loaded = verdicts, False, True


def _verdicts(flow: Raw, live: Models | None) -> list[Verdict]:
    """On a loop of their own, so that a long replay holds up no page."""
    try:
        return [Verdict(test.name, block_on(lambda test=test: test.departure(live)) or "") for test in tests_of(flow)]
    except FlowError as error:
        return [Verdict(test.name, f"The flow cannot run. {error.problems[0].message}") for test in tests_of(flow)]
