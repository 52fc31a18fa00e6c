"""The `map` kind, which runs its steps for each item of a list."""

from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from engine import limits
from engine.errors import StepError, reword_error
from engine.runtime.definition.converters import to_steps
from engine.runtime.definition.fields import Template, converted
from engine.runtime.definition.node import Node, Steps
from engine.runtime.execution.branches import BranchGroup
from engine.runtime.execution.fan_out import ResultCollector
from engine.runtime.execution.step import Step
from engine.runtime.journal import paths
from engine.runtime.journal.signals import Suspended
from engine.values import as_text, shorten, to_json

_PROGRESS_REPORTS = 100


class Map(Node):
    """Run steps once for each item of a list.

    The result is a list in item order. An item that waits for a person does not count toward `concurrency`.
    """

    icon: ClassVar[str] = "layers"
    only_combines: ClassVar[bool] = True
    provides: ClassVar[tuple[str, ...]] = ("item", "index")
    hides_steps: ClassVar[bool] = True

    kind: Literal["map"] = "map"
    over: Template = Field(
        default=None, description="The list. The default is the input. Steps can read item, and index from 0."
    )
    concurrency: int = Field(default=8, gt=0, description="How many items are worked on at once.")
    steps: Steps = converted(converter=to_steps, default=[], description="The steps for one item.")

    async def run(self, step: Step) -> JsonValue:
        items = await self._resolve_items(step)
        # If this process saw the map wait before, only the items whose wait is over need to be looked at again.
        results, suspended = step.history.suspended.pop(step.path, None) or (ResultCollector(step), None)

        async def work_on(index: int) -> None:
            suffix = paths.item_suffix(index)
            scope = step.scope.for_item(step.path + suffix, item=items[index], index=index)
            try:
                results.add(index, await step.run_in_order(self.steps, items[index], scope=scope, turn=suffix))
            except StepError as error:
                raise reword_error(error, f'{error.message} (At index {index} of "{self.id}".)') from None
            if (len(items) - len(results)) % (len(items) // _PROGRESS_REPORTS + 1) == 0:
                step.report_progress("item", len(results), len(items))

        step.report_progress("item", 0, len(items))
        branches = BranchGroup(step.journal, work_on, self.concurrency)
        try:
            await branches.run(() if suspended else range(len(items)), suspended)
        except (Suspended, StepError) as stop:
            step.report_progress("item", len(results), len(items))  # it will stand at this count for a while
            if isinstance(stop, Suspended):
                step.history.suspended[step.path] = results, branches.suspended
            raise
        return results.in_order()

    async def _resolve_items(self, step: Step) -> list[JsonValue]:
        """The list to map over, which stays the same on a resume."""
        kept = step.recorded("memo", "items")
        items = kept["value"] if kept else step.input if self.over is None else await step.arender(self.over)
        if not isinstance(items, list):
            got = shorten(to_json(items))
            raise StepError("not-a-list", f'{self.title} needs a list, and got {got}. Point its "over" at one.')
        if not step.recorded("progress", "0"):
            self._check_item_count(step, items)
        return items if self.over is None else step.memoize("items", lambda: items)

    def _check_item_count(self, step: Step, items: list[JsonValue]) -> None:
        """Raise StepError if the items would pass a limit: before any begins, and not after most have been paid for."""
        got = f"{self.title} got {len(items):,} items"
        if len(items) > limits.MAP_ITEMS:
            raise StepError("limit", f"{got}; the limit is {limits.MAP_ITEMS:,}. Split them.")
        steps = len(items) * sum(child.fewest_steps() for child in self.steps)
        if len(step.history.started) + steps > limits.STEPS:
            raise StepError("limit", f"{got}, which would take the run past its {limits.STEPS:,} steps. Split them.")

    def summary(self) -> str:
        return f"For each item of {'its input' if self.over is None else as_text(self.over)}"
