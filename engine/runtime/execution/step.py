"""`Step`, which a kind's `run` is given, and `ExecutionContext`, which the steps of a run share."""

from __future__ import annotations

import asyncio
import copy
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import greenback
from pydantic import JsonValue

from engine import limits
from engine.errors import StepError, StoreError, reword_error
from engine.files import File, as_reference, split_files
from engine.files.file import ID_KEY
from engine.files.names import safe_name
from engine.redaction import Redactor
from engine.runtime.connectors import C, Connectors
from engine.runtime.definition.flow_parts import Budget
from engine.runtime.definition.node import Node, StepOutcome
from engine.runtime.definition.tools import Toolbox
from engine.runtime.execution.deadlines import Deadlines
from engine.runtime.execution.effects import OBSERVED, Effect, EffectInterceptor
from engine.runtime.execution.scope import Scope
from engine.runtime.execution.throttle import Throttle
from engine.runtime.journal import paths
from engine.runtime.journal.durable_step import DurableStep
from engine.runtime.journal.events import Event, delta_between, state_sizes_after
from engine.runtime.journal.signals import Rejected
from engine.runtime.journal.writer import Journal
from engine.templates import rendering
from engine.times import current_time
from engine.values import COMBINED_LIMIT, TOO_LARGE, as_text, shorten, validate_combined, validate_json

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ExecutionContext:
    """What all the steps of a run share."""

    journal: Journal
    connectors: Connectors
    tools: Toolbox
    budget: Budget
    rehearsal: bool = False
    pace: float = 0  # seconds that a rehearsed answer takes, for someone who is watching
    interceptor: EffectInterceptor = field(default_factory=EffectInterceptor)
    deadlines: Deadlines = field(default_factory=Deadlines)
    throttle: Throttle = field(default_factory=Throttle)
    state_lock: asyncio.Lock = field(default_factory=asyncio.Lock)  # for reading and writing the state in one move
    # Given an interrupt's terms, why too few people could decide it. A saved test has no accounts to ask about.
    why_undecidable: Callable[[dict[str, Any]], Awaitable[str | None]] | None = None
    # In a debugged run, sees each attempt first. It may suspend the step, or give its outcome.
    debugger: Callable[[Step], Awaitable[StepOutcome | None]] | None = None


def template_variables(
    run: str,
    run_input: JsonValue,
    input: JsonValue,
    nodes: Any,
    state: Any,
    clock: Callable[[], str] = current_time,
    headers: dict[str, str] | None = None,
    decisions: Mapping[str, JsonValue] | None = None,
) -> dict[str, Any]:
    """The variables that every template can read."""
    return {
        "input": input,
        "run": {"id": run, "input": run_input, "headers": headers or {}},
        "nodes": nodes,
        "decisions": {} if decisions is None else decisions,
        "state": state,
        "now": clock,
    }


class Step(DurableStep):
    """One execution of one node: its input, and its way to templates, the state and the outside world.

    A kind's `run` is called again after a pause or a crash, so whatever must not repeat goes through `effect`.
    """

    node: Node
    known_now: str | None = None  # `now`, once it has been read, which the node's `input` may do before the start

    def __init__(
        self,
        context: ExecutionContext,
        scope: Scope,
        node: Node,
        path: str,
        input: JsonValue,
        execute: Callable[[Step], Awaitable[StepOutcome]],
    ) -> None:
        super().__init__(context.journal, node, path, scope.within, input)
        self.context, self.scope = context, scope
        self.arrived: Mapping[str, JsonValue] = {}  # on a graph, the incoming values by source
        self._execute = execute  # for its nested steps
        self.used_effect_names: set[str] = set()  # in this call of the kind's `run`

    @property
    def is_rehearsal(self) -> bool:
        """Whether the run is a rehearsal, in which samples take the place of effects."""
        return self.context.rehearsal

    @property
    def is_contained(self) -> bool:
        """Whether the run must know which effects only read, as an evaluation's must."""
        return self.context.interceptor.is_contained

    @property
    def may_act(self) -> bool:
        """Whether effects that change something outside the run are performed."""
        return self.context.interceptor.may_act

    @property
    def place(self) -> str:
        """Which node this is, in the whole file."""
        return self.scope.place_of(self.node.id)

    def part(self, name: str, node: Node | None = None, scope: Scope | None = None) -> Step:
        """A view for one piece of this step's work, such as a tool call, whose keys are its own."""
        part = copy.copy(self)
        part._part, part.node, part.scope = f"{self._part}{name} ", node or self.node, scope or self.scope
        part._location = self._location | {"node": part.node.id}
        return part

    # Effects

    async def effect(
        self,
        name: str,
        request: JsonValue,
        perform: Callable[[Any, str], Awaitable[Any]],
        *,
        sample: JsonValue = None,
        final: bool = False,
        read_only: bool = False,
    ) -> Any:
        """Call the outside world with `await perform(request, key)`, and record the request and the JSON result.

        Once it has returned, it is not performed again. If it failed, or a crash cut it off, it is performed again with
        the same request and idempotency key. A rehearsal renders the template `sample` instead, if there is one, and a
        saved test gives the recorded result. Any exception from `perform` is raised as a StepError.

        If it is `final`, `run` returns its result at once and unchanged, so the step's own events are its record.
        Unless it is `read_only`, an evaluation does not perform it: it renders the `sample`, or fails the row.
        """
        rehearse = None if sample is None else partial(self.arender, sample)
        if final:
            call = partial(perform, request, self.key)
            return await self.intercept(Effect(name, request, call, rehearse, True, read_only))
        if self._part + name in self.used_effect_names:  # it would be given the other's result, and never happen
            raise StepError("effect", f'{self.node.title} has two effects named "{name}". Give each a name of its own.')
        self.used_effect_names.add(self._part + name)
        if done := self.recorded("effect", name):
            return copy.deepcopy(done["result"])
        request = self.memoize(f"{name} request", lambda: self.validate_value(request))
        call, began = partial(perform, copy.deepcopy(request), self._stable_hash(f"effect {name}")), time.monotonic()

        def record(**outcome: Any) -> Event:
            return self.record(
                "effect", name=name, request=request, **outcome, seconds=round(time.monotonic() - began, 3)
            )

        try:
            result = self.validate_value(await self.intercept(Effect(name, request, call, rehearse, False, read_only)))
        except StoreError:
            raise
        except Exception as error:
            unexpected = StepError("effect", f'{self.node.title} failed at "{name}": {type(error).__name__}: {error}')
            failure = await self.redacted_error(error if isinstance(error, StepError) else unexpected)
            record(error=failure.as_json())
            self.used_effect_names.remove(self._part + name)  # the kind may try it again
            raise failure from None
        return copy.deepcopy(record(key=name, result=result)["result"])

    async def once(self, key: str, effect: Callable[[], Awaitable[JsonValue]], *, read_only: bool = False) -> Any:
        """As `effect`, for a call whose request is not worth recording. Its exceptions are raised as they are."""
        return await self.amemoize(key, lambda: self.intercept(Effect(key, None, effect, is_read_only=read_only)))

    async def connection(self, of_type: type[C], name: str) -> C:
        """A saved connection, whose secrets are then removed from the run's errors. Call this inside an effect."""
        connection = await self.context.connectors.load_connection(of_type, name)
        self.history.secrets.add(connection.secret_values())
        return connection

    async def open_file(self, value: JsonValue) -> File:
        """The file that a reference or an id stands for. Call this inside an effect.

        Raises StepError unless the run was given the file, or it was made in the run, its thread or its fork's source.
        """
        if (reference := as_reference(value)) is None:
            message = f"{self.node.title} needs a file, and was given {shorten(as_text(value)) or 'nothing'}."
            raise StepError("file", f"{message} Pass it an upload, an attachment or a download.", is_permanent=True)
        id, name = reference[ID_KEY], reference.get("name")
        if (file := (await self.context.connectors.files.find([id])).get(id)) is None:
            message = f"{self.node.title} cannot open the file {id}, which was not given to this run or made in it."
            raise StepError("file", f"{message} Upload the file, and start a run with it.", is_permanent=True)
        file.name = safe_name(name) if isinstance(name, str) else file.name  # a template may have renamed it
        return file

    async def save_files(self, value: Any) -> Any:
        """Store each `File` in a value, and return the value with references instead. Call this inside an effect."""
        plain, files = await asyncio.to_thread(split_files, value)
        await self.context.connectors.files.save(files)
        return plain

    def intercept(self, effect: Effect) -> Awaitable[Any]:
        """Pass an effect to the interceptor, as every model and tool call does too. The caller records the result."""
        if effect.sample and self.context.rehearsal:
            return self.context.interceptor.rehearse(self, effect)
        return self.context.interceptor.perform(self, effect)

    def _ask(self, request: dict[str, Any]) -> None:
        self.context.interceptor.ask(self, request)

    async def sleep(self, seconds: float) -> None:
        """Wait. A restart does not begin the wait anew, and a long one pauses the run."""
        await self.context.interceptor.sleep(self, seconds)

    def observe(self, name: str, read: Callable[[], str]) -> str:
        """A value that differs from run to run, such as the time. It is read once for the step and all its parts.

        A resume finds it in the journal, and a saved test in its recording.
        """
        key = OBSERVED + name
        if not (memo := self.history.keyed.get(("memo", self.path, key))):
            value = self.context.interceptor.observe(self, key, read)
            if self.path not in self.history.started:  # a step's first event is its start
                return value
            memo = self.journal.append_at("memo", self._location, {"key": key, "value": value})
        return memo["value"]

    def now(self) -> str:
        """The time at which this step first asked for it."""
        self.known_now = self.observe("now", lambda: self.known_now or current_time())
        return self.known_now

    # Templates

    async def arender(self, template: JsonValue, **more: JsonValue) -> JsonValue:
        """Render a template with the run's current values. Raises StepError."""
        return await rendering.arender(template, self.variables() | more)

    def render(self, template: JsonValue, **more: JsonValue) -> JsonValue:
        """As `arender`, for code that does not await. Other runs go on meanwhile, if `Node.run` calls it itself."""
        names = self.variables() | copy.deepcopy(more)  # the sandbox may cache a value, and the caller may change these
        if greenback.has_portal():
            return greenback.await_(rendering.arender(template, names))
        return rendering.render(template, names)

    async def render_once(self, key: str, template: JsonValue, **more: JsonValue) -> JsonValue:
        """Render a template and record the result, so that a resume continues with the same."""
        if not any(rendering.strings_with_tags(template)):
            return template
        return await self.amemoize(key, lambda: self.arender(template, **more))

    async def is_true(self, expression: str, **more: JsonValue) -> bool:
        """Evaluate a condition with the run's current values."""
        return await rendering.evaluate_condition(expression, self.variables() | more)

    def variables(self) -> dict[str, Any]:
        """The variables that this step's templates can read."""
        run, outputs, decisions = self.history, self.scope.outputs(self.history), self.scope.decisions(self.history)
        shared = template_variables(
            run.run, run.input, self.input, outputs, run.state, self.now, run.headers, decisions
        )
        return {**shared, **self.scope.names}

    # Values and state

    def validate_value(self, value: object, *, is_combined: bool = False) -> JsonValue:
        """Validate a value that this step made. Raises StepError if it is not JSON, or is past a limit.

        It `is_combined` if it is put together from the run's own values, as a template's result is.
        """
        try:
            return validate_combined(value) if is_combined else validate_json(value)
        except ValueError as error:
            raise StepError("value", f"{self.node.title} made a value that {error}.") from None

    def write_state(self, key: str, changes: Mapping[str, JsonValue]) -> None:
        """Set variables of the run's state. With the same `key` again, it does nothing."""
        values = {name: self.validate_value(value) for name, value in changes.items()}
        self.apply_delta(key, delta_between(self.history.state, values))

    def apply_delta(self, key: str, delta: dict[str, Any]) -> None:
        """As `write_state`, given the fields of a `state_delta` event."""
        if any(delta.values()) and not self.recorded("state_delta", key):
            self.check_state_size(delta)
            self.record("state_delta", key=key, **delta)

    def check_state_size(self, delta: dict[str, Any]) -> None:
        """Raises StepError if the delta would take a variable, or the whole state, past its limit."""
        sizes = self.history.state_sizes
        after = state_sizes_after(sizes, delta)
        if name := next((name for name, size in after.items() if size > limits.VALUE_BYTES), None):
            raise StepError("value", f"{self.node.title} made state.{name}, a value that {TOO_LARGE}.")
        if sum(sizes.values()) + sum(after[name] - sizes.get(name, 0) for name in after) > limits.COMBINED_BYTES:
            raise StepError("limit", f"{self.node.title} would take the state past {COMBINED_LIMIT}. Keep less in it.")

    # Nested steps

    async def run(self, child: Node, input: JsonValue, *, scope: Scope | None = None, turn: str = "") -> JsonValue:
        """Run a nested step. Its failure or rejection becomes this step's. `turn` tells its repeats apart."""
        path = paths.child(self.path, child.id, turn)
        outcome = await self._execute(Step(self.context, scope or self.scope, child, path, input, self._execute))
        if outcome.rejected_by:
            raise Rejected(outcome.rejected_by, outcome.value)
        return outcome.value

    async def run_in_order(
        self, children: Sequence[Node], value: JsonValue, *, scope: Scope | None = None, turn: str = ""
    ) -> JsonValue:
        """Run nested steps one after another, each on the output of the one before."""
        for child in children:
            value = await self.run(child, value, scope=scope, turn=turn)
        return value

    async def call_node(self, node: Node, input: JsonValue) -> JsonValue:
        """Run another node of the flow as a tool of this part. An agent that is called so begins with no memory."""
        turn = paths.call_suffix(self.part_name)
        own_outputs = self.scope.for_item(self.path + turn)  # several calls of one container can be under way
        return await self.run(
            node, input, scope=own_outputs if node.children() else replace(self.scope, is_fresh=True), turn=turn
        )

    # Errors

    async def redacted_error(self, error: Exception) -> StepError:
        """The error as a StepError without secrets, fit for the journal, the caller and notifications."""
        redactor = await self.up_to_date_redactor()
        if not isinstance(error, StepError):
            logger.error("%s raised an unexpected error\n%s", self.node.title, redactor.redact_traceback(error))
            error = StepError("internal", f"{self.node.title} raised {type(error).__name__}: {error}")
        return reword_error(error, redactor.redact_message(error.message), self.node.id)

    async def up_to_date_redactor(self) -> Redactor:
        """A redactor for the secrets that the run has seen so far, and those of the environment."""
        secrets = self.history.secrets
        while secrets.unscanned:
            secrets.scan_next()
            await self.context.throttle.yield_if_due()
        return secrets.up_to_date_redactor()
