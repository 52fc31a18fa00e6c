"""One visit to one node: what a kind's `run` is handed."""

import asyncio
import copy
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import greenback
from pydantic import JsonValue

from engine import limits
from engine.errors import StepError
from engine.redaction import Redactor
from engine.runtime import templates
from engine.runtime.chat import Models
from engine.runtime.deadlines import Deadlines
from engine.runtime.events import Event, delta_between, sizes_after
from engine.runtime.journal import Journal
from engine.runtime.node import Node
from engine.runtime.outside import Outside
from engine.runtime.perform import perform
from engine.runtime.scope import Scope
from engine.runtime.shared import Budget
from engine.runtime.signals import Halted, Rejected, Suspended
from engine.runtime.stand_in import StandIn
from engine.runtime.throttle import Throttle
from engine.runtime.tools import Toolbox
from engine.values import COMBINED, TOO_LARGE, bounded, checked

LONGEST_AWAKE_WAIT = 60  # seconds; for anything longer, the run pauses


@dataclass(frozen=True)
class Execution:
    """What all the steps of a run share."""

    journal: Journal
    models: Models
    tools: Toolbox
    outside: Outside
    budget: Budget
    rehearsal: bool = False
    pace: float = 0  # seconds that a rehearsed answer takes, for someone who is watching
    stand_in: StandIn | None = None
    deadlines: Deadlines = field(default_factory=Deadlines)
    throttle: Throttle = field(default_factory=Throttle)
    state_lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # for reading and writing the state in one move


def template_names(run: str, run_input: JsonValue, input: JsonValue, nodes: Any, state: Any) -> dict[str, Any]:
    return {"input": input, "run": {"id": run, "input": run_input}, "nodes": nodes, "state": state}


class Step:
    """A kind's `run` may be called again after a pause or a crash, so whatever must not repeat goes through here."""

    def __init__(self, execution: Execution, scope: Scope, node: Node, path: str, input: JsonValue) -> None:
        self.execution, self.scope, self.node, self.path, self.input = execution, scope, node, path, input
        self.journal, self.history = execution.journal, execution.journal.history
        self.arrived: Mapping[str, JsonValue] = {}  # on a graph, the incoming values by source
        self._part = ""

    @property
    def key(self) -> str:
        """The same for every attempt at this step, before and after a crash, and for no other step."""
        return self._digest("")

    @property
    def place(self) -> str:
        """Which node this is, in the whole file."""
        return self.scope.place_of(self.node.id)

    @property
    def part_name(self) -> str:
        return self._part.strip()

    @property
    def attempt_began(self) -> int:
        """The seq at which this attempt began. A pause or a crash does not begin a new one."""
        return (self.history.retried.get(self.path) or self.history.started[self.path])["seq"]

    def part(self, name: str, node: Node | None = None, scope: Scope | None = None) -> "Step":
        """A view for one piece of this step's work, such as a tool call, whose keys are its own."""
        part = copy.copy(self)
        part._part, part.node, part.scope = f"{self._part}{name} ", node or self.node, scope or self.scope
        return part

    async def arender(self, template: JsonValue, **more: JsonValue) -> JsonValue:
        """Render a template with the values of this moment. Raises StepError."""
        return await templates.arender(template, self.names() | more)

    def render(self, template: JsonValue, **more: JsonValue) -> JsonValue:
        """As `arender`, for code that does not await. Other runs go on meanwhile, if `Node.run` calls it itself."""
        names = self.names() | copy.deepcopy(more)  # the sandbox may cache a value, and the caller may change these
        if greenback.has_portal():
            return greenback.await_(templates.arender(template, names))
        return templates.render(template, names)

    async def holds(self, expression: str, **more: JsonValue) -> bool:
        """Whether an expression is true, with the values of this moment."""
        return await templates.holds(expression, self.names() | more)

    async def render_once(self, key: str, template: JsonValue) -> JsonValue:
        """Render, and keep the result, so that a resume goes on with the same."""
        if not any(templates.strings_in(template)):
            return template
        return await self.aremember(key, lambda: self.arender(template))

    def names(self) -> dict[str, Any]:
        run, outputs = self.history, self.scope.outputs(self.history)
        return {**template_names(run.run, run.input, self.input, outputs, run.state), **self.scope.names}

    def remember(self, key: str, make: Callable[[], JsonValue]) -> Any:
        """What `make` gave the first time."""
        return (self.recorded("memo", key) or self.record("memo", key=key, value=make()))["value"]

    async def aremember(self, key: str, make: Callable[[], Awaitable[JsonValue]]) -> Any:
        """As `remember`, for a `make` that is async."""
        return (self.recorded("memo", key) or self.record("memo", key=key, value=await make()))["value"]

    async def once(self, key: str, effect: Callable[[], Awaitable[JsonValue]]) -> Any:
        """Touch the outside world. Once this has returned, it is not done again."""
        if not self.recorded("memo", key):
            await self.commit()
        return await self.aremember(key, effect)

    def write_state(self, key: str, changes: Mapping[str, JsonValue]) -> None:
        values = {name: self.checked(value) for name, value in changes.items()}
        self.apply_delta(key, delta_between(self.history.state, values))

    def checked(self, value: object, *, is_combined: bool = False) -> JsonValue:
        """A value that this step has made, as plain JSON. Raises StepError if it is none, or is past a limit.

        It `is_combined` if it is put together from the run's own values, as a template's result is.
        """
        try:
            return bounded(value) if is_combined else checked(value)
        except ValueError as error:
            raise StepError("value", f"{self.node.title} made a value that {error}.") from None

    def apply_delta(self, key: str, delta: dict[str, Any]) -> None:
        if any(delta.values()) and not self.recorded("state_delta", key):
            self.check_state_size(delta)
            self.record("state_delta", key=key, **delta)

    def check_state_size(self, delta: dict[str, Any]) -> None:
        """Raises StepError if the delta would take a variable, or the whole state, past its limit."""
        sizes = self.history.state_sizes
        after = sizes_after(sizes, delta)
        if name := next((name for name, size in after.items() if size > limits.VALUE_BYTES), None):
            raise StepError("value", f"{self.node.title} made state.{name}, a value that {TOO_LARGE}.")
        if sum(sizes.values()) + sum(after[name] - sizes.get(name, 0) for name in after) > limits.COMBINED_BYTES:
            raise StepError("limit", f"{self.node.title} would take the state past {COMBINED}. Keep less in it.")

    async def sleep(self, seconds: float) -> None:
        """The time to wake is recorded, so a restart does not begin the wait anew."""
        until = self.remember("until", lambda: time.time() + seconds)
        if until - time.time() > LONGEST_AWAKE_WAIT:
            raise Suspended(until=until)
        await asyncio.sleep(until - time.time())

    def interrupt(self, kind: str, *, key: str = "", message: str, value: JsonValue, **terms: JsonValue) -> Event:
        """Return a person's `decision` event. Until there is one this suspends the step, and a "no" ends it."""
        if decision := self.decision(key):
            return decision
        id = self._interrupt_id(key)
        if id not in self.history.asked[self.path]:
            self.record("interrupt", id=id, kind=kind, message=message, value=value, **terms)
        raise Suspended({id})

    def decision(self, key: str) -> Event | None:
        """What was decided about an interrupt, if anything. Raises Rejected for a "no"."""
        if not self.history.decisions:
            return None
        decision = self.history.decisions.get(id := self._interrupt_id(key))
        if decision and decision["decision"] == "reject":
            shown = self.history.asked[self.path].get(id, {}).get("value", self.input)
            raise Rejected(self.node.id, {"value": shown, "comment": decision["comment"]})
        return decision

    async def run(self, child: Node, input: JsonValue, *, scope: Scope | None = None, turn: str = "") -> JsonValue:
        """Run a nested step. Its failure or rejection becomes this step's. `turn` tells its repeats apart."""
        path = f"{self.path}/{child.id}{turn}"
        outcome = await perform(Step(self.execution, scope or self.scope, child, path, input))
        if outcome.rejected_by:
            raise Rejected(outcome.rejected_by, outcome.value)
        return outcome.value

    async def consult(self, node: Node, input: JsonValue) -> JsonValue:
        """Run another node of the flow, afresh, for this part."""
        turn = f"({self.part_name})"
        own_outputs = self.scope.for_item(f"{self.path}{turn}")  # several calls of one frame can be under way
        return await self.run(
            node, input, scope=own_outputs if node.children() else replace(self.scope, is_fresh=True), turn=turn
        )

    async def run_in_order(
        self, children: Sequence[Node], value: JsonValue, *, scope: Scope | None = None, turn: str = ""
    ) -> JsonValue:
        for child in children:
            value = await self.run(child, value, scope=scope, turn=turn)
        return value

    def report(self, unit: str, count: int, total: int) -> None:
        """Tell whoever watches how far it has come."""
        if not self.recorded("progress", str(count)):
            self.record("progress", key=str(count), unit=unit, count=count, total=total)

    def notify(self, key: str, message: str) -> None:
        """Put something on the run's result that is no failure, but that its reader should know."""
        if not self.recorded("notice", key):
            self.record("notice", key=key, message=message)

    def record(self, type: str, /, **fields: Any) -> Event:
        """Add to the journal. With a `key`, `recorded` finds the event again."""
        if self.history.footprint > limits.RUN_BYTES and type != "node_end":
            message = f"The run has recorded {limits.RUN_BYTES // limits.MEGABYTE:,} MB, which is the limit."
            raise Halted(StepError("limit", f"{message} Pass smaller values, or split up the work.", self.node.id))
        if "key" in fields:
            fields["key"] = self._part + fields["key"]
        return self.journal.add(type, self._where(), fields)

    def recorded(self, type: str, key: str) -> Event | None:
        return self.history.keyed.get((type, self.path, self._part + key))

    def announce(self, type: str, /, **fields: Any) -> None:
        self.journal.announce(type, **self._where(), **fields)

    async def redactor(self) -> Redactor:
        """It knows the secrets that the run has come by so far, and those of the environment."""
        secrets = self.history.secrets
        while secrets.unread:
            secrets.read_one()
            await self.execution.throttle.yield_if_due()
        return secrets.redactor()

    async def commit(self) -> None:
        """Await this before touching the outside world."""
        if self.journal.is_durable:
            await self.journal.commit()
            if not self.journal.is_owned():
                await self.journal.until_owned()

    def _where(self) -> dict[str, str]:
        place = {"node": self.node.id, "path": self.path}
        return place | {"within": self.scope.within} if self.scope.within else place

    def _interrupt_id(self, key: str) -> str:
        return self._digest(f"interrupt {key}")[:16]

    def _digest(self, purpose: str) -> str:
        return hashlib.sha256(f"{self.journal.run}/{self.path} {self._part}{purpose}".encode()).hexdigest()[:32]
