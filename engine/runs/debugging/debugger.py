"""The `Debugger`, which stops a run's steps at breakpoints and answers pinned ones."""

from collections.abc import Callable, Iterable, Sequence

from pydantic import JsonValue

from engine.errors import StepError
from engine.flow.document import Document
from engine.runs.debugging.sign_offs import NodeKey, SignOffs
from engine.runs.debugging.terms import PASSED, locate
from engine.runtime.definition.node import StepOutcome
from engine.runtime.execution.step import Step
from engine.runtime.execution.step_executor import record_start
from engine.runtime.journal.decisions import BREAKPOINT, PASSES
from engine.runtime.journal.events import Event, delta_between
from engine.runtime.journal.signals import Halted
from engine.store.debugging import Address, Debugging


class Debugger:
    """Sees each attempt at a step of a debugged run first. All that it decides is in the journal, and so is durable."""

    def __init__(self, document: Document, terms: Debugging, read_journal: Callable[[], Sequence[Event]]) -> None:
        self._document = document
        self._pins = {key: pin for address, pin in terms.pins for key in self._keys([address])}
        self._sign_offs = SignOffs(document, self._pins, read_journal)
        self._breakpoints = self._first_breakpoints = self._keys(terms.breakpoints)
        self._is_stepping, self._decisions_seen = False, 0

    async def __call__(self, step: Step) -> StepOutcome | None:
        """The step's pinned outcome, or None if it is to run. Raises Suspended while it waits at a breakpoint."""
        key = id(step.scope.graph), step.node.id
        if not step.recorded("memo", PASSED) and (step.recorded("memo", BREAKPOINT) or self._stops_before(step, key)):
            await self._stop(step)
        if (pin := self._pins.get(key)) is None:
            return await self._sign_offs.ask_about_pins(step) if self._pins else None
        await step.context.throttle.admit(step.journal, yields=True)
        if not step.history.is_open(step.path):
            step.record("node_start", kind=step.node.kind, input=step.input)
        await self._sign_offs.ask_about_pins(step)
        if not step.recorded("notice", "pin"):
            step.record("notice", key="pin", pin=step.place, message=f'"{step.place}" is pinned, and did not run.')
        return StepOutcome(pin.ports, pin.output, parts=pin.parts)

    def _keys(self, addresses: Iterable[Address]) -> set[NodeKey]:
        found = (locate(self._document, address) for address in addresses)
        return {(id(level), node.id) for level, node in filter(None, found)}

    def _stops_before(self, step: Step, key: NodeKey) -> bool:
        decisions = step.history.decisions
        if len(decisions) > self._decisions_seen:
            for decision in list(decisions.values())[self._decisions_seen :]:
                if decision["decision"] in PASSES and not decision.get("inherited"):
                    self._is_stepping = decision["decision"] == "step"
                    if "breakpoints" in decision:
                        self._breakpoints = self._keys(decision["breakpoints"])
            self._decisions_seen = len(decisions)
        if start := step.history.started.get(step.path):  # it is under way, unless a fork begins with it
            return "signed" in start and not start.get("inherited") and key in self._first_breakpoints
        return self._is_stepping or key in self._breakpoints

    async def _stop(self, step: Step) -> None:
        """Wait for the designer, and then apply their edits."""
        arrived = step.input
        await record_start(step)
        step.memoize(BREAKPOINT, lambda: None)
        message = f"Stopped before {step.node.title}."
        editable = not step.node.joins_edges  # a join reads its edges, and not its input
        decision = step.interrupt(BREAKPOINT, key=BREAKPOINT, message=message, value=step.input, editable=editable)
        state = decision.get("state", {})
        is_edited = "value" in decision or bool(state)
        if is_edited:
            await self._apply_edits(step, decision, arrived)
        step.record("memo", key=PASSED, value=is_edited)

    async def _apply_edits(self, step: Step, decision: Event, arrived: JsonValue) -> None:
        """Change the step's input and the state. After an approval, those who gave it are asked first."""
        state, input = decision.get("state", {}), decision.get("value", step.input)
        is_given = "value" in decision or step.history.started[step.path].get("edited")
        try:
            if step.node.input is not None and not is_given:  # the template may read what has changed
                names = {"input": arrived, "state": step.history.state | state}
                input = step.validate_value(
                    await step.render_once("edited input", step.node.input, **names), is_combined=True
                )
            step.check_state_size(delta_between(step.history.state, state))
        except StepError as error:  # a retry, a fallback or a "failed" edge would go on as if nothing had been edited
            raise Halted(await step.redacted_error(error)) from None
        shown = {"input": input, "state": state} if state else input
        await self._sign_offs.ask_about_edit(step, shown, changes_state=bool(state))
        step.write_state(BREAKPOINT, state)
        step.record("node_start", kind=step.node.kind, input=input, edited=True)
        step.add_notice(BREAKPOINT, f'A value was edited at the breakpoint of "{step.place}".')
