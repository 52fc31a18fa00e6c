"""The interceptor of a sealed run: a contained run that does not even read from other systems."""

from typing import Any, cast

from engine.errors import StepError
from engine.nodes import Retrieve
from engine.runs.containment.interceptor import ContainingInterceptor
from engine.runtime.definition.built_in_tools import BUILT_IN
from engine.runtime.execution.effects import CONTAINED, Effect, ToolRequest
from engine.runtime.execution.step import Step
from engine.runtime.journal.durable_step import DurableStep
from engine.runtime.journal.signals import Halted


class SealedInterceptor(ContainingInterceptor):
    """Keeps a rehearsal's values in, and other people's text out. It still lists the tools of a saved connection."""

    async def perform(self, step: DurableStep, effect: Effect) -> Any:
        node = cast(Step, step).node
        if isinstance(node, Retrieve):
            return [{"text": "(A sample passage.)", "source": node.collection}]
        if isinstance(effect.request, ToolRequest):
            reaches_out = cast(Step, step).context.tools[effect.request.tool] is not BUILT_IN.get(effect.request.tool)
        else:
            reaches_out = node.has_effects and effect.request is not None
        if reaches_out:
            remedy = 'Give it a "sample". An agent\'s Python function gets one through a Tool node.'
            message = f"{node.title} would call another system, and this rehearsal calls none. {remedy}"
            raise Halted(StepError(CONTAINED, message, node.id))
        return await super().perform(step, effect)
