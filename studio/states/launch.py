"""The dialog that starts a run."""

import json
import zlib
from typing import Any

import reflex as rx

from engine.errors import WaylineError
from engine.files import split_files
from engine.files.encoded import decode_example
from engine.flow.document import Document
from engine.runtime.definition.schemas import schema_mismatch
from engine.services import Principal
from engine.services.history import LastInput
from engine.values import to_json
from studio.backend import editor, services
from studio.states.run import RunState
from studio.states.shell import NextEvents, call_service, id_from_url, principal_of
from studio.states.wording import read_json


class LaunchState(rx.State):
    """The Run dialog."""

    # These three are in the browser, so that a restart neither closes the dialog nor redraws it under someone's typing.
    open_on: str = rx.SessionStorage("")  # the flow's id, while it is open
    draft_key: str = rx.SessionStorage("")  # under which the tab keeps what was typed
    input_schema: str = rx.SessionStorage("")  # as JSON, as is the next
    input: str = ""
    last_run: str = ""  # whose files the input may keep
    blockers: list[str] = []
    lacks_model: bool = False
    has_agents: bool = False
    error: str = ""

    @rx.event
    async def on_navigate(self) -> None:
        is_here = self.open_on and self.router.url.path == f"/flows/{self.open_on}"
        if is_here and await call_service(self, services().flows.draft_version, self.open_on):
            await self._fill_and_open_dialog()
        else:
            self.open_on = ""

    @rx.event
    async def open(self) -> None:
        await self._fill_and_open_dialog()

    @rx.event
    async def refresh(self) -> None:
        """Keep what stands in the way of a run current. The input's fields stay as they are."""
        if self.open_on and await call_service(self, services().flows.draft_version, self.open_on):
            await self._load_draft_and_blockers(self.open_on)

    @rx.event
    async def run_again(self, version: int) -> NextEvents:
        """Run again with the last input. The dialog opens only if something stands in the way."""
        await self._fill_and_open_dialog()
        last = await call_service(self, services().history.last_input, id_from_url(self))
        if self.blockers or not last or last.input != self.input or (self.lacks_model and not last.rehearsal):
            return None
        return await self._start_run(version, last.input, last.rehearsal)

    @rx.event
    def close(self) -> None:
        self.open_on = ""

    @rx.event
    async def start(self, form: dict[str, str]) -> NextEvents:
        if not self.open_on:  # the second half of a double click
            return None
        return await self._start_run(int(form["version"]), form["input"], form["action"] == "rehearse")

    async def _fill_and_open_dialog(self) -> None:
        flow_id = id_from_url(self)
        document = await self._load_draft_and_blockers(flow_id)
        self.input_schema = to_json(document.input_schema)
        last = await call_service(self, services().history.last_input, flow_id)
        self.input = await call_service(self, _last_or_sample_input, last, document)
        self.last_run = last.run if last else ""
        self.draft_key = f"{flow_id} {zlib.crc32(self.input_schema.encode())}"  # another schema has other fields
        self.open_on, self.error = flow_id, ""

    async def _load_draft_and_blockers(self, flow_id: str) -> Document:
        """Note whether the draft can run, and return it."""
        draft = await call_service(self, editor().drafts.latest, flow_id)
        document = draft.document
        self.blockers = [problem.message for problem in draft.problems if problem.severity == "error"]
        self.lacks_model = await call_service(self, services().runs.lacks_model, flow_id, document)
        self.has_agents = any(node.calls_model() for _, node in document.in_use(document.nodes))
        return document

    async def _start_run(self, version: int, input: str, rehearse: bool) -> NextEvents:
        try:
            principal, flow_id = await principal_of(self), id_from_url(self)
            marks = await call_service(self, editor().debugging, flow_id)
            run = await services().runs.start(
                principal,
                flow_id,
                int(version),
                read_json(input),
                rehearse=rehearse,
                files_from=self.last_run,
                debugging=marks,
            )
        except WaylineError as error:
            self.error = str(error)
            return None
        self.open_on = ""
        return RunState.show(run)


def _last_or_sample_input(principal: Principal, last: LastInput | None, document: Document) -> str:
    schema: dict[str, Any] = document.input_schema or {}
    if last and schema_mismatch(json.loads(last.input), schema) is None:
        return last.input
    if not (examples := schema.get("examples")):
        return ""
    try:
        example, files = split_files(decode_example(examples[0], schema))
    except WaylineError:  # the form then asks for the file
        return to_json(examples[0])
    for file in files:
        services().files.upload(principal, file)
    return to_json(example)
