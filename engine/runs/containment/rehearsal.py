"""The interceptor of a model's rehearsal: a contained run that shows what it would send, and can fail on request."""

from collections import Counter
from functools import partial
from typing import Any, cast

from engine.errors import StepError, reword_error
from engine.nodes import Http, Retrieve
from engine.runs.containment.interceptor import ContainingInterceptor
from engine.runs.containment.sharing import SharedCalls
from engine.runs.containment.waits import SkippedWaits
from engine.runtime.definition.built_in_tools import BUILT_IN
from engine.runtime.definition.fields import TEMPLATE
from engine.runtime.definition.node import Node
from engine.runtime.execution.effects import CONTAINED, OR_ALLOW_EFFECTS, Effect, ToolRequest
from engine.runtime.execution.step import Step
from engine.runtime.journal.durable_step import DurableStep
from engine.runtime.journal.signals import Halted
from engine.store.runs.run_store import Containment

WOULD_SEND = "@would send"  # ends the key of the memo that holds a withheld request
WAITS = "@waits"  # likewise for the seconds of a wait, which may be skipped


class RehearsalInterceptor(ContainingInterceptor):
    """If it is sealed, it keeps the run's values in and other people's text out. It still lists a server's tools."""

    def __init__(self, shared: SharedCalls, waits: SkippedWaits, terms: Containment) -> None:
        super().__init__(shared, waits, may_act=False)
        self._is_sealed, self._failures = terms.is_sealed, Counter(terms.failures)

    async def rehearse(self, step: DurableStep, effect: Effect) -> Any:
        await _record_request(cast(Step, step))
        self._fail_if_due(step)
        return await super().rehearse(step, effect)

    async def perform(self, step: DurableStep, effect: Effect) -> Any:
        node = cast(Step, step).node
        if effect.sample and not effect.is_read_only:
            return await self.rehearse(step, effect)
        self._fail_if_due(step)
        if self._is_sealed and isinstance(node, Retrieve):
            return [{"text": "(A sample passage.)", "source": node.collection}]
        if self._is_sealed and _reaches_out(cast(Step, step), effect):
            remedy = 'Give it a "sample". An agent\'s Python function gets one through a Tool node.'
            message = f"{node.title} would call another system, and this rehearsal calls none. {remedy}"
            raise Halted(StepError(CONTAINED, message, node.id))
        try:
            return await super().perform(step, effect)
        except Halted as halt:
            raise Halted(reword_error(halt.error, halt.error.message.replace(OR_ALLOW_EFFECTS, ""), node.id)) from None

    async def sleep(self, step: DurableStep, seconds: float) -> None:
        step.memoize(WAITS, lambda: round(max(seconds, 0), 1))
        await super().sleep(step, seconds)

    async def back_off(self, seconds: float) -> None:
        """A retry follows at once."""

    def _fail_if_due(self, step: DurableStep) -> None:
        if self._failures[step.node.id] > 0:
            self._failures[step.node.id] -= 1
            raise StepError("rehearsed", f"{step.node.title} failed, as the rehearsal asked.")


def _reaches_out(step: Step, effect: Effect) -> bool:
    if isinstance(effect.request, ToolRequest):
        return step.context.tools[effect.request.tool] is not BUILT_IN.get(effect.request.tool)
    return step.node.has_effects and effect.request is not None


async def _record_request(step: Step) -> None:
    """Record the fields that a step's request is made of. A step that has a sample never renders them itself."""
    if not step.node.has_effects or step.recorded("memo", WOULD_SEND):
        return
    node, fields = step.node, {}
    renderers = {
        name: partial(step.arender, template)
        for name, template in node.marked(TEMPLATE).items()
        if template and name not in (*Node.model_fields, "sample")
    }
    for name, render in (
        {"request": partial(node.render_request, step)} if isinstance(node, Http) else renderers
    ).items():
        try:
            fields[name] = step.validate_value(await render())
        except StepError as error:
            step.add_notice(f"unrendered {name}", f'The "{name}" of {node.title} would fail. {error.message}')
    if isinstance(node, Http):  # its parts are escaped, each in its own way
        parts = cast(dict[str, Any], fields.get("request", {}))
        fields = {"method": node.method} | {name: part for name, part in parts.items() if part not in (None, {})}
    if fields:
        step.record("memo", key=WOULD_SEND, value=fields)
