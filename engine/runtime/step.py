"""One visit to one node: what a kind's `run` is handed."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from engine.runtime import templates
from engine.runtime.chat import Models
from engine.runtime.events import Event
from engine.runtime.journal import Journal
from engine.runtime.node import Node
from engine.runtime.perform import perform
from engine.runtime.requests import Web
from engine.runtime.scope import Scope
from engine.runtime.signals import Rejected, Suspended
from engine.runtime.tools import Toolbox

LONGEST_AWAKE_WAIT = 60  # seconds; for anything longer, the run pauses


@dataclass(frozen=True)
class Execution:
    """What all the steps of a run share."""

    journal: Journal
    models: Models
    tools: Toolbox
    web: Web
    rehearsal: bool = False
    pace: float = 0  # seconds that a rehearsed answer takes, for someone who is watching


def template_names(run: str, run_input: JsonValue, input: JsonValue, nodes: Any, state: Any) -> dict[str, Any]:
    return {"input": input, "run": {"id": run, "input": run_input}, "nodes": nodes, "state": state}


class Step:
    """A kind's `run` may be called again after a pause or a crash, so whatever must not repeat goes through here."""

    def __init__(self, execution: Execution, scope: Scope, node: Node, path: str, input: JsonValue) -> None:
        self.execution, self.scope, self.node, self.path, self.input = execution, scope, node, path, input
        self.journal, self.history = execution.journal, execution.journal.history
        self.arrived: Mapping[str, JsonValue] = {}  # on a graph, the incoming values by source

    @property
    def key(self) -> str:
        """The same for every attempt at this step, before and after a crash, and for no other step."""
        return self._digest("")

    def render(self, template: JsonValue, **more: JsonValue) -> JsonValue:
        """Render with the values of this moment."""
        return templates.render(template, self.names() | more)

    def render_once(self, key: str, template: JsonValue) -> JsonValue:
        """Render, and keep the result, so that a resume goes on with the same."""
        return self.remember(key, lambda: self.render(template)) if any(templates.strings_in(template)) else template

    def names(self) -> dict[str, Any]:
        run, outputs = self.history, self.scope.outputs(self.history)
        return {**template_names(run.run, run.input, self.input, outputs, run.state), **self.scope.names}

    def remember(self, key: str, make: Callable[[], JsonValue]) -> Any:
        """What `make` gave the first time."""
        return (self.recorded("memo", key) or self.record("memo", key=key, value=make()))["value"]

    async def once(self, key: str, effect: Callable[[], Awaitable[JsonValue]]) -> Any:
        """Touch the outside world. Once this has returned, it is not done again."""
        if memo := self.recorded("memo", key):
            return memo["value"]
        await self.commit()
        return self.record("memo", key=key, value=await effect())["value"]

    def write_state(self, key: str, changes: Mapping[str, JsonValue], removed: Sequence[str] = ()) -> None:
        if (changes or removed) and not self.recorded("state_delta", key):
            self.record("state_delta", key=key, changes=changes, **({"removed": removed} if removed else {}))

    async def sleep(self, seconds: float) -> None:
        """The time to wake is recorded, so a restart does not begin the wait anew."""
        until = self.remember("until", lambda: time.time() + seconds)
        if until - time.time() > LONGEST_AWAKE_WAIT:
            raise Suspended(until=until)
        await asyncio.sleep(until - time.time())

    def interrupt(self, kind: str, *, key: str = "", message: str, value: JsonValue, **terms: JsonValue) -> Event:
        """Return a person's `decision` event. Until there is one this suspends the step, and a "no" ends it."""
        id = self._digest(f"interrupt {key}")[:16]
        if decision := self.history.decisions.get(id):
            if decision["decision"] == "reject":
                raise Rejected(self.node.id, {"value": value, "comment": decision["comment"]})
            return decision
        if id not in self.history.asked[self.path]:
            self.record("interrupt", id=id, kind=kind, message=message, value=value, **terms)
        raise Suspended({id})

    async def run(self, child: Node, input: JsonValue, *, scope: Scope | None = None, turn: str = "") -> JsonValue:
        """Run a nested step. Its failure or rejection becomes this step's. `turn` tells its repeats apart."""
        path = f"{self.path}/{child.id}{turn}"
        outcome = await perform(Step(self.execution, scope or self.scope, child, path, input))
        if outcome.rejected_by:
            raise Rejected(outcome.rejected_by, outcome.value)
        return outcome.value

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

    def record(self, type: str, /, **fields: Any) -> Event:
        """Add to the journal. With a `key`, `recorded` finds the event again."""
        return self.journal.append(type, **self._place(), **fields)

    def recorded(self, type: str, key: str) -> Event | None:
        return self.history.keyed.get((type, self.path, key))

    def announce(self, type: str, /, **fields: Any) -> None:
        self.journal.announce(type, **self._place(), **fields)

    async def commit(self) -> None:
        """Await this before touching the outside world."""
        await self.journal.commit()

    def _place(self) -> dict[str, str]:
        place = {"node": self.node.id, "path": self.path}
        return place | {"within": self.scope.within} if self.scope.within else place

    def _digest(self, purpose: str) -> str:
        return hashlib.sha256(f"{self.journal.run}/{self.path} {purpose}".encode()).hexdigest()[:32]
