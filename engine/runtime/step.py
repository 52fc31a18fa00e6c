"""One visit to one node: what a kind's `run` is handed, and the bookkeeping around it."""

import hashlib
import logging
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from engine.errors import StepError, WaylineError
from engine.runtime import templates
from engine.runtime.chat import Models
from engine.runtime.events import Event
from engine.runtime.journal import Journal
from engine.runtime.node import FAILED, OUT, REJECTED, Node, Outcome
from engine.runtime.signals import Rejected, Suspended
from engine.values import checked

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Execution:
    """What all the steps of a run share."""

    journal: Journal
    input: JsonValue
    models: Models
    state: dict[str, JsonValue] = field(default_factory=dict)
    rehearsal: bool = False
    pace: float = 0  # seconds that a rehearsed answer takes, for someone who is watching


def template_names(run: str, run_input: JsonValue, input: JsonValue, nodes: Any, state: Any) -> dict[str, Any]:
    return {"input": input, "run": {"id": run, "input": run_input}, "nodes": nodes, "state": state}


class Step:
    """A kind's `run` may be called again after a pause or a crash, so whatever must not repeat goes through here."""

    def __init__(self, execution: Execution, node: Node, path: str, input: JsonValue) -> None:
        self.execution, self.node, self.path, self.input = execution, node, path, input
        self._journal, self._history = execution.journal, execution.journal.history

    def render(self, template: JsonValue) -> JsonValue:
        """Render with the values of this moment."""
        run = self.execution
        names = template_names(self._journal.run, run.input, self.input, self._history.outputs, run.state)
        return templates.render(template, names)

    def render_once(self, key: str, template: JsonValue) -> JsonValue:
        """Render, and keep the result, so that a resume goes on with the same."""
        if not any(templates.strings_in(template)):
            return template
        memo = self.recorded("memo", key) or self.record("memo", key=key, value=self.render(template))
        return memo["value"]

    def record(self, type: str, /, **fields: Any) -> Event:
        """Add to the journal. With a `key`, `recorded` finds the event again."""
        return self._journal.append(type, node=self.node.id, path=self.path, **fields)

    def recorded(self, type: str, key: str) -> Event | None:
        return self._history.keyed.get((type, self.path, key))

    def from_earlier_visits(self, type: str) -> list[Event]:
        return [event for event in self._history.by_node[type, self.node.id] if event.path != self.path]

    def announce(self, type: str, /, **fields: Any) -> None:
        self._journal.announce(type, node=self.node.id, path=self.path, **fields)

    async def commit(self) -> None:
        """Await this before touching the outside world."""
        await self._journal.commit()

    def interrupt(self, kind: str, *, message: str, value: JsonValue, editable: bool) -> Event:
        """Return a person's `decision` event. Until there is one, this suspends the step."""
        id = hashlib.sha256(f"{self._journal.run}/{self.path}".encode()).hexdigest()[:16]
        if decision := self._history.decisions.get(id):
            return decision
        if id not in self._history.asked[self.path]:
            self.record("interrupt", id=id, kind=kind, message=message, value=value, editable=editable)
        raise Suspended({id})

    async def run(self, child: Node, input: JsonValue) -> JsonValue:
        """Run a nested step, and return its result. Its failure or rejection becomes this step's."""
        outcome = await Step(self.execution, child, f"{self.path}/{child.id}", input).perform()
        if outcome.rejected_by:
            raise Rejected(outcome.rejected_by, outcome.value)
        return outcome.value

    async def perform(self, *, has_failed_edge: bool = False) -> Outcome:
        """Run the node, unless the journal knows already how that went."""
        if self.path in self._history.finished:
            return self.skip()
        if failure := self._history.failed.get(self.path):
            raise StepError(**failure["error"])
        try:
            self._begin()
            return self._end(self._checked(await self.node.run(self)))
        except Rejected as rejection:
            self._journal.cancel_open_steps(under=f"{self.path}/")
            return self._end(Outcome(REJECTED, rejection.value, rejection.node))
        except WaylineError:
            raise  # the store's trouble is not the step's
        except Exception as error:
            failure = self._as_failure(error)
        self._journal.cancel_open_steps(under=f"{self.path}/")
        if has_failed_edge:
            report = {"error": failure.message, "node": failure.node, "input": self.input}
            return self._end(Outcome(FAILED, report), error=failure.as_json())
        self.record("node_end", error=failure.as_json())
        raise failure

    def skip(self) -> Outcome:
        end = self._history.finished[self.path]
        self.announce("node_skip")
        return Outcome(end["port"], end["output"], end.get("rejected_by"))

    def _begin(self) -> None:
        earlier = self._history.started.get(self.path)
        if earlier and not earlier.get("unrendered"):
            self.input = earlier["input"]
        elif self.node.input is not None:
            try:
                self.input = self._checked(self.render(self.node.input)).value
            except StepError:
                self.record("node_start", kind=self.node.kind, input=self.input, unrendered=True)
                raise
        if self.path not in self._history.open:
            self.record("node_start", kind=self.node.kind, input=self.input)

    def _checked(self, result: JsonValue | Outcome) -> Outcome:
        outcome = result if isinstance(result, Outcome) else Outcome(OUT, result)
        try:
            return Outcome(outcome.port, checked(outcome.value), outcome.rejected_by)
        except ValueError as error:
            raise StepError("value", f"{self.node.title} made a value that {error}.") from None

    def _end(self, outcome: Outcome, **fields: Any) -> Outcome:
        if outcome.rejected_by:
            fields["rejected_by"] = outcome.rejected_by
        self.record("node_end", port=outcome.port, output=outcome.value, **fields)
        return outcome

    def _as_failure(self, error: Exception) -> StepError:
        if not isinstance(error, StepError):
            logger.error("%s raised an unexpected error", self.node.title, exc_info=error)
            error = StepError("internal", f"{self.node.title} raised {type(error).__name__}: {error}")
        error.node = error.node or self.node.id
        return error
