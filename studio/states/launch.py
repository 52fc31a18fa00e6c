"""The dialog that starts a run."""

import json
from asyncio import to_thread
from typing import Any

import reflex as rx

from engine.errors import WaylineError
from engine.flow.checks import check
from engine.flow.document import Document
from engine.runtime.schemas import misfit
from engine.values import to_json
from studio.services import runner
from studio.states.run import RunState
from studio.states.shell import Then, id_in_address
from studio.states.wording import read_json


class LaunchState(rx.State):
    is_open: bool = False
    input_schema: str = ""  # as JSON, as is the next
    input: str = ""
    blockers: list[str] = []
    lacks_model: bool = False
    has_agents: bool = False
    error: str = ""

    _page: str = ""

    @rx.event
    def arrive(self) -> None:
        if self._page != self.router.url.path:
            self.is_open, self._page = False, self.router.url.path

    @rx.event
    async def open(self) -> None:
        flow_id = id_in_address(self)
        document, problems = await to_thread(check, await to_thread(runner().store.flows.raw, flow_id), runner().tools)
        self.input_schema, self.input = (
            to_json(document.input_schema),
            await to_thread(_last_or_sample_input, flow_id, document),
        )
        self.blockers = [problem.message for problem in problems if problem.severity == "error"]
        self.lacks_model = await to_thread(runner().lacks_model, document)
        self.has_agents = any(node.calls_model() for _, node in document.in_use(document.nodes))
        self.is_open, self.error = True, ""

    @rx.event
    def close(self) -> None:
        self.is_open = False

    @rx.event
    async def start(self, form: dict[str, str]) -> Then:
        if not self.is_open:  # the second half of a double click
            return None
        flow_id, rehearse = id_in_address(self), form["action"] == "rehearse"
        try:
            input = read_json(form["input"])
            run = await runner().start(
                await to_thread(runner().store.flows.raw, flow_id), input, rehearse=rehearse, flow_id=flow_id
            )
        except WaylineError as refusal:
            self.error = str(refusal)
            return None
        self.is_open = False
        return RunState.show(run)


def _last_or_sample_input(flow_id: str, document: Document) -> str:
    schema: dict[str, Any] = document.input_schema or {}
    for run, _ in runner().store.runs.recent(1, flow_id):
        if misfit(json.loads(run.input), schema) is None:
            return run.input
    return next(map(to_json, schema.get("examples", [])), "")
