"""The editor's assistant: two flows, each with its own view of the authoring tools.

A run's data may come from anyone, so it is kept apart from whatever writes. The flow that explains a failure reads a
real run, and has only tools that read. The flow that proposes a change sees no run but its own sealed rehearsals.
"""

import asyncio
import copy
from collections.abc import AsyncGenerator
from itertools import islice
from typing import Any, ClassVar

from engine.errors import WaylineError
from engine.flow.document import RawJson
from engine.flow.reading import read_file
from engine.flow.validation import validate
from engine.flow.weakening import weakened_approvals
from engine.flow.writing import canonical
from engine.runtime.definition.tools import Toolbox, ToolFunction
from engine.runtime.journal.events import Event
from engine.services import Principal, Services
from engine.services.flows import SavedFlow
from engine.values import as_text
from studio.authoring.drafts import problems_of
from studio.authoring.reference import FOLDER
from studio.authoring.tools import READING, AuthoringTools, Json
from studio.editing.comparison import changes_between, graph_diff
from studio.editing.replacement import carried_over, content_digest, without_layout_and_tests

_CHANGES_SHOWN, _ANSWER_LENGTH = 200, 8000
_ACTIVITIES = {
    "describe_kinds": "Read about the kinds of node",
    "list_connections": "Looked up the connections",
    "list_flows": "Listed the flows",
    "get_flow": "Read a flow",
    "get_run": "Read the run",
    "save_draft": "Drafted and checked a change",
    "rehearse": "Rehearsed it",
}
_GAVE_UP = "The model did not finish within the assistant's limits. Ask for less at a time, or connect another model."


class Assistant(AuthoringTools):
    """One task of the assistant, for one draft. `get_run` gives only the runs in `_runs`."""

    flow_file: ClassVar[str]

    def __init__(self, services: Services, principal: Principal, draft: SavedFlow) -> None:
        super().__init__(services, principal)
        self._saved, self._runs = draft, set[str]()

    async def work(self, input: Any) -> AsyncGenerator[Json]:
        """Run the task's flow, and yield each `activity` and then the outcome. Closing this stops the flow."""
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        flow, tokens, cost = await asyncio.to_thread(read_file, FOLDER / self.flow_file), 0, 0.0
        running = asyncio.ensure_future(
            self._services.authoring.assist(
                self._principal, self._saved.id, flow, input, self.toolbox(), events.put_nowait
            )
        )
        running.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                if event.type == "model_call":
                    tokens, cost = tokens + sum(event["tokens"].values()), cost + (event["cost"] or 0)
                elif event.type == "tool_call" and "result" in event:
                    yield {"activity": _ACTIVITIES[event["tool"]]}
        finally:
            running.cancel()
        end: Json = running.result()
        error = end.get("error")
        yield {
            "answer": as_text(end.get("output") or "")[:_ANSWER_LENGTH],
            "error": error and (_GAVE_UP if error["type"] in ("max-turns", "budget") else error["message"]),
            "proposal": await asyncio.to_thread(self._proposal),
            "tokens": tokens,
            "cost": cost,
        }

    def _proposal(self) -> Json | None:
        return None

    def _check_readable(self, run: str) -> None:
        if run not in self._runs:
            raise WaylineError(
                f"Here, get_run gives only these runs: {', '.join(sorted(self._runs)) or 'none so far'}."
            )


class FailureExplainer(Assistant):
    """Explains one run. It can only read, and its outcome is only text."""

    flow_file, names = "explain_failure.json", READING

    def explain(self, run: str) -> AsyncGenerator[Json]:
        self._runs.add(run)
        return self.work(run)


class ChangeProposer(Assistant):
    """Proposes a change to the draft. Its `save_draft` stores nothing, and its rehearsals call no other system."""

    flow_file = "describe_change.json"

    def __init__(self, services: Services, principal: Principal, draft: SavedFlow) -> None:
        super().__init__(services, principal, draft)
        self._before = self._proposed = canonical(draft.raw())

    def propose(self, request: str) -> AsyncGenerator[Json]:
        flow = without_layout_and_tests(self._before)
        return self.work({"id": self._saved.id, "version": self._saved.version, "flow": flow, "request": request})

    def toolbox(self) -> Toolbox:
        return super().toolbox() | {"new_errors": ToolFunction(self._new_errors, "new_errors")}

    def _new_errors(self, answer: str = "") -> list[str]:
        """The errors that the proposal has, and the draft had not."""
        known, found = (problems_of(flow, self._services.tools) for flow in (self._before, self._proposed))
        return [problem["message"] for problem in found if problem["severity"] == "error" and problem not in known]

    def _draft(self, id: str) -> tuple[int, RawJson]:
        return (self._saved.version, copy.deepcopy(self._proposed)) if id == self._saved.id else super()._draft(id)

    def _save(self, flow: RawJson, id: str | None, version: int | None, project: str | None) -> Json:
        self._require_own(id or self._saved.id)
        self._proposed = canonical(carried_over(self._before, without_layout_and_tests(flow)))
        return self._receipt(self._saved.id, self._saved.version, self._proposed)

    async def _start_rehearsal(
        self, id: str, flow: RawJson, input: Any, decisions: Json, failures: dict[str, int], live: bool
    ) -> str:
        self._require_own(id)
        run = await self._services.authoring.rehearse(
            self._principal, id, flow, input, decisions, failures, sealed=True
        )
        self._runs.add(run)
        return run

    def _require_own(self, id: str) -> None:
        if id != self._saved.id:
            raise WaylineError(f"Here, you can change and rehearse only the open flow, whose id is {self._saved.id}.")

    def _proposal(self) -> Json | None:
        """What the page shows of the proposal, and sends back to accept it. None if it changes nothing."""
        old, new = self._before, self._proposed
        if not (changes := list(islice(changes_between(old, new, in_full=True), _CHANGES_SHOWN + 1))):
            return None
        graph = graph_diff(old, new)
        if any(card.get("change") == "added" for card in graph["nodes"]):  # so that it stands in line with the others
            graph["nodes"] = [card | {"position": None} for card in graph["nodes"]]
        return {
            "flow": without_layout_and_tests(new),
            "digest": content_digest(self._saved.raw()),
            "weakened": weakened_approvals(validate(old)[0], validate(new)[0]),
            "problems": problems_of(new, self._services.tools),
            "changes": changes[:_CHANGES_SHOWN],
            "hasMoreChanges": len(changes) > _CHANGES_SHOWN,
            "graph": graph,
        }
