"""The interceptor of a contained run. It withholds the effects that act, and holds back requests and long waits."""

import asyncio
from typing import Any, NamedTuple, NoReturn, cast

from pydantic import JsonValue

from engine.runs.containment.ordering import position_of
from engine.runs.containment.sharing import SharedCalls
from engine.runs.containment.waits import SkippedWaits
from engine.runtime.execution.effects import (
    MAX_IN_PROCESS_SLEEP,
    Effect,
    EffectInterceptor,
    ToolRequest,
    refuse_to_act,
)
from engine.runtime.execution.scope import ExecutableFlow
from engine.runtime.execution.step import Step
from engine.runtime.journal.durable_step import DurableStep
from engine.runtime.journal.signals import Suspended

MAX_REAL_WAIT = 5  # seconds; a longer wait is skipped
_WITHHELD = {  # by kind: what it would do, and what else would let it run
    "mail": ("send mail", ""),
    "sql": ("write to its database", ""),
    "http": ("send a request other than GET", ""),
    "api": ("send a request other than GET", ""),
    "index": ("change a collection", ""),
    "mcp": ("call a tool that is not marked read-only", ", have its server mark the tool with readOnlyHint"),
}


class Request(NamedTuple):
    """A request that would have been put to a person, and the value that it would have shown."""

    step: Step
    value: JsonValue
    fields: dict[str, Any]  # of the `interrupt` event that it would have been


class ContainingInterceptor(EffectInterceptor):
    """Serves one session of a contained run. A step that runs again asks and waits again, so neither is stored."""

    is_contained = True

    def __init__(self, shared: SharedCalls, waits: SkippedWaits, *, may_act: bool) -> None:
        self._shared, self._waits, self.may_act = shared, waits, may_act
        self._requests: dict[str, Request] = {}  # by the id that their interrupt would have had

    async def perform(self, step: DurableStep, effect: Effect) -> Any:
        if not (effect.is_read_only or self.may_act):
            return await effect.sample() if effect.sample else _refuse(cast(Step, step), effect)
        return await self._shared.perform(cast(Step, step), effect)

    def ask(self, step: DurableStep, request: dict[str, Any]) -> None:
        self._requests[request["id"]] = Request(cast(Step, step), request["value"], request)

    async def sleep(self, step: DurableStep, seconds: float) -> None:
        """A long wait lasts until nothing else can go on, so it does not win a race that it would have lost."""
        if self._waits.is_over(step):
            return None
        if seconds <= MAX_REAL_WAIT:
            return await super().sleep(step, seconds)
        self._waits.add(step, seconds)
        raise Suspended({step.key})

    async def back_off(self, seconds: float) -> None:
        await asyncio.sleep(min(seconds, MAX_IN_PROCESS_SLEEP))

    def first_request(self, flow: ExecutableFlow) -> Request | None:
        """Of the requests whose steps still wait, the one that comes first in the flow."""
        waiting = [one for one in self._requests.values() if one.step.history.is_open(one.step.path)]
        return min(waiting, key=lambda request: position_of(request.step, flow), default=None)

    def forget(self, request: Request) -> None:
        """Drop a request that has been decided, though its step may go on to wait for another."""
        del self._requests[request.fields["id"]]


def _refuse(step: Step, effect: Effect) -> NoReturn:
    if isinstance(effect.request, ToolRequest):
        sample = 'give the node a "sample"' if effect.is_final else 'call it through a Tool node with a "sample"'
        what = f'call the tool "{effect.request.tool}", which is not marked read-only'
        refuse_to_act(step, what, f"Mark it with @tool(read_only=True) if it changes nothing, {sample}")
    if step.node.kind in _WITHHELD:
        what, alternative = _WITHHELD[step.node.kind]
        refuse_to_act(step, what, f'Give it a "sample"{alternative}')
    remedy = 'Give the effect a "sample", pass it read_only=True if it changes nothing'
    refuse_to_act(step, f'perform its effect "{effect.name}"', remedy)
