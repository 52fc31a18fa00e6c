from functools import partial
from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from engine import limits
from engine.errors import StepError
from engine.runtime.branches import Branches
from engine.runtime.fields import Template
from engine.runtime.node import Node, Steps
from engine.runtime.signals import Suspended
from engine.runtime.step import Step
from engine.values import as_text, shorten, to_json

_REPORTS = 100


class Map(Node):
    """Run steps once for each item of a list.

    The result is a list in item order. An item that waits for a person does not count toward `concurrency`.
    """

    icon: ClassVar[str] = "layers"
    provides: ClassVar[tuple[str, ...]] = ("item", "index")
    hides_steps: ClassVar[bool] = True

    kind: Literal["map"] = "map"
    over: Template = Field(default=None, description="The list, if not the input. Steps see item, and index from 0.")
    concurrency: int = Field(default=8, gt=0, description="How many items are worked on at once.")
    steps: Steps = Field(default=[], description="The steps for one item.")

    async def run(self, step: Step) -> JsonValue:
        items = self._items(step)
        results: dict[int, JsonValue] = {}

        async def work_on(index: int, item: JsonValue) -> None:
            scope = step.scope.for_item(f"{step.path}[{index}]", item=item, index=index)
            try:
                results[index] = await step.run_in_order(self.steps, item, scope=scope, turn=f"[{index}]")
            except StepError as error:
                raise StepError(error.type, f'{error.message} (At index {index} of "{self.id}".)', error.node) from None
            if (len(items) - len(results)) % (len(items) // _REPORTS + 1) == 0:
                step.report("item", len(results), len(items))

        step.report("item", 0, len(items))
        try:
            await Branches(step.journal, self.concurrency).run(partial(work_on, *entry) for entry in enumerate(items))
        except (Suspended, StepError):
            step.report("item", len(results), len(items))  # it will stand at this count for a while
            raise
        return [results[index] for index in range(len(items))]

    def _items(self, step: Step) -> list[JsonValue]:
        kept = step.recorded("memo", "items")
        items = kept["value"] if kept else step.input if self.over is None else step.render(self.over)
        if not isinstance(items, list):
            got = shorten(to_json(items))
            raise StepError("not-a-list", f'{self.title} needs a list, and got {got}. Point its "over" at one.')
        if len(items) > limits.MAP_ITEMS:
            raise StepError(
                "limit", f"{self.title} got {len(items):,} items; the limit is {limits.MAP_ITEMS:,}. Split them."
            )
        return items if self.over is None else step.remember("items", lambda: items)

    def summary(self) -> str:
        return f"For each item of {'its input' if self.over is None else as_text(self.over)}"
