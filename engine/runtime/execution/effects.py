"""Effects: the calls that a step makes to the outside world, and the interceptor that each one passes through."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

from pydantic import JsonValue

from engine.errors import StepError
from engine.runtime.journal.durable_step import DurableStep
from engine.runtime.journal.signals import Halted, Suspended

MAX_IN_PROCESS_SLEEP = 60  # seconds; for anything longer, the run pauses
OBSERVED = "$"  # begins the key of each memo that `Step.observe` records
CONTAINED = "contained"  # the type of the error of a run that may not act, and would have
OR_ALLOW_EFFECTS = ", or allow effects (--effects)"

T = TypeVar("T")


@dataclass(slots=True)
class ToolRequest:
    """The request of a call to a Python tool."""

    tool: str
    arguments: dict[str, JsonValue]


@dataclass(slots=True)
class ToolResult:
    """What a Python tool returned, and how it changed the state."""

    value: JsonValue
    delta: dict[str, Any]


@dataclass(slots=True)
class Effect:
    """One call from a step to the outside world."""

    name: str  # tells the calls of one step, or of one part of it, apart
    request: Any  # a ModelRequest, a ToolRequest, or JSON
    perform: Callable[[], Awaitable[Any]]  # gives a ModelResponse, a ToolResult, or JSON, to match
    sample: Callable[[], Awaitable[Any]] | None = None  # takes the place of `perform` in a rehearsal
    is_final: bool = False  # its result is the step's own
    is_read_only: bool = False  # it changes nothing outside the run


class EffectInterceptor:
    """Carries out a run's effects and waits. A subclass can answer for them instead, as a saved test's replay does."""

    is_contained = False  # whether it tells the effects that only read from those that act
    may_act = True

    async def perform(self, step: DurableStep, effect: Effect) -> Any:
        """Commit the journal and perform the effect, so that a crash during it loses nothing that led to it."""
        await step.commit()
        return await effect.perform()

    async def rehearse(self, step: DurableStep, effect: Effect) -> Any:
        """Give the effect's sample in its place."""
        return effect.sample and await effect.sample()

    def observe(self, step: DurableStep, key: str, read: Callable[[], str]) -> str:
        """Read a value that differs from run to run, such as the time."""
        return read()

    async def compute(self, work: Awaitable[T]) -> T:
        """Wait for work that may take long, and that a saved test does again instead of answering for it."""
        return await work

    async def sleep(self, step: DurableStep, seconds: float) -> None:
        """A durable timer. The time to wake is recorded, so a restart does not begin the wait anew."""
        until = step.memoize("until", lambda: time.time() + seconds)
        if until - time.time() > MAX_IN_PROCESS_SLEEP:
            raise Suspended(until=until)
        await asyncio.sleep(until - time.time())

    async def back_off(self, seconds: float) -> None:
        """Wait before a step is retried."""
        if seconds > MAX_IN_PROCESS_SLEEP:
            raise Suspended(until=time.time() + seconds)
        await asyncio.sleep(seconds)

    def ask(self, step: DurableStep, request: dict[str, Any]) -> None:
        """Put a request to people, given the fields of its `interrupt` event. The step is then suspended."""
        step.record("interrupt", **request)


def refuse_to_act(step: DurableStep, what: str, remedy: str) -> NoReturn:
    """Fail a run that may not act. No fallback, failed port or agent can make a result of that."""
    message = f"{step.node.title} would {what}, and this run acts on nothing. {remedy}{OR_ALLOW_EFFECTS}."
    raise Halted(StepError(CONTAINED, message, step.node.id))
