"""The `loop` kind, which repeats its steps."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.runtime.definition.converters import to_steps
from engine.runtime.definition.fields import EXPRESSION, converted
from engine.runtime.definition.node import Fact, Node, Steps
from engine.runtime.execution.step import Step
from engine.runtime.journal import paths
from engine.values import pluralize


class Loop(Node):
    """Repeat steps, each round feeding the next."""

    icon: ClassVar[str] = "repeat"
    only_combines: ClassVar[bool] = True
    order = "repeated"
    provides: ClassVar[tuple[str, ...]] = ("round",)

    kind: Literal["loop"] = "loop"
    until: Annotated[str | None, EXPRESSION] = Field(
        default=None, description='Stop once this holds. It sees output, and round from 1: "DONE" in output.'
    )
    max_rounds: int = Field(
        default=10,
        gt=0,
        description="The most rounds. The last result is then used, with a notice if until is still false.",
    )
    steps: Steps = converted(converter=to_steps, default=[], description="The steps of one round.")

    async def run(self, step: Step) -> JsonValue:
        value = step.input
        for round in range(1, self.max_rounds + 1):
            step.report_progress("round", round, self.max_rounds)
            scope = step.scope.with_names(round=round)
            value = await step.run_in_order(self.steps, value, scope=scope, turn=paths.visit_suffix(round))
            # If the next round has begun, `until` did not hold at the time, whatever it would say now.
            if not step.recorded("progress", str(round + 1)) and await self._is_done(step, value, round):
                return value
        if self.until:
            message = f"{self.title} ran out of rounds: its condition did not hold after {self.max_rounds}."
            step.add_notice("exhausted", f"{message} The last result went on.")
        return value

    async def _is_done(self, step: Step, output: JsonValue, round: int) -> bool:
        if not self.steps:
            return True
        return bool(self.until) and await step.is_true(str(self.until), output=output, round=round)

    def summary(self) -> str:
        return f"Until {self.until}" if self.until else ""

    def facts(self) -> list[Fact]:
        return [Fact("repeat", pluralize(self.max_rounds, "round") + (" at most" if self.until else ""))]
