"""The chat beside the canvas. Each message is a run of the flow, in one thread."""

import json
import secrets
from asyncio import to_thread
from dataclasses import dataclass

import reflex as rx

from engine.errors import WaylineError
from engine.flow.validation import validate
from engine.store.tables import RunRow
from engine.values import as_text
from studio.services import runner
from studio.states.run import RunState
from studio.states.shell import Then, id_in_address
from studio.states.side import is_shown

_PREFIX = "chat-"
_SHOWN = 100


@dataclass
class Exchange:
    run: str
    question: str
    status: str
    answer: str

    @classmethod
    def of(cls, run: RunRow) -> "Exchange":
        error = json.loads(run.error)
        answer = error["message"] if error else as_text(json.loads(run.output)) if run.status == "completed" else ""
        return cls(run.id, as_text(json.loads(run.input)), run.status, answer)


class ChatState(rx.State):
    exchanges: list[Exchange] = []
    rehearses: bool = False
    lacks_model: bool = False
    error: str = ""

    _flow_id: str = ""
    _thread: str = ""

    @rx.event
    async def pulse(self) -> Then:
        return await self._refresh()

    @rx.event
    def begin_anew(self) -> Then:
        self._thread, self.exchanges, self.error = _PREFIX + secrets.token_hex(6), [], ""
        return ChatState.pulse

    @rx.event
    def switch_mode(self) -> None:
        self.rehearses = not self.rehearses

    @rx.event
    async def send(self, text: str) -> Then:
        await self._refresh()
        flow = await to_thread(runner().store.flows.raw, self._flow_id)
        try:
            await runner().start(flow, text, thread=self._thread, rehearse=self.rehearses, flow_id=self._flow_id)
            self.error = ""
        except WaylineError as refusal:
            self.error = str(refusal)
        return await self._refresh()

    async def _refresh(self) -> Then:
        """The canvas follows the message whose turn it is."""
        if not is_shown(self, "chat"):
            return None
        store, flow_id = runner().store, id_in_address(self)
        if flow_id != self._flow_id:
            latest = await to_thread(store.threads.latest, flow_id, _PREFIX)
            self._flow_id, self._thread = flow_id, latest or _PREFIX + secrets.token_hex(6)
            self.exchanges, self.rehearses, self.error = [], False, ""
        runs = await to_thread(_runs_of, flow_id, self._thread)
        self.lacks_model = not runs and await to_thread(_lacks_model, flow_id)
        self.rehearses = runs[0].rehearsal if runs else self.rehearses or self.lacks_model
        if (exchanges := [Exchange.of(run) for run in runs]) == self.exchanges:
            return None
        self.exchanges = exchanges
        current = next((run for run in runs if run.status in ("running", "paused")), runs[-1] if runs else None)
        return RunState.show(current.id) if current else None


def _runs_of(flow_id: str, thread: str) -> list[RunRow]:
    store = runner().store
    ids = store.threads.run_ids(flow_id, thread, _SHOWN)
    return [summary.run for summary in store.summaries.listed(ids, ("input", "output", "error"))]


def _lacks_model(flow_id: str) -> bool:
    flows = runner().store.flows
    return bool(flows.version_of(flow_id)) and runner().lacks_model(validate(flows.raw(flow_id))[0])
