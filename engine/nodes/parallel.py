from functools import partial
from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from engine.errors import StepError
from engine.runtime.branches import Branches
from engine.runtime.node import Node, Steps
from engine.runtime.step import Step


class Parallel(Node):
    """Run steps side by side, on the same input."""

    icon: ClassVar[str] = "rows-3"
    order = "side by side"

    kind: Literal["parallel"] = "parallel"
    wait: Literal["all", "first"] = Field(
        default="all", title="Wait for", description="A list of all results in step order, or the first success."
    )
    concurrency: int | None = Field(default=None, gt=0, description="How many run at once. Left out, all do.")
    steps: Steps = Field(default=[], description="The steps.")

    async def run(self, step: Step) -> JsonValue:
        branches = Branches(step.journal, self.concurrency)
        return await (self._all(step, branches) if self.wait == "all" else self._first(step, branches))

    async def _all(self, step: Step, branches: Branches) -> JsonValue:
        results: dict[str, JsonValue] = {}

        async def collect(child: Node) -> None:
            results[child.id] = await step.run(child, step.input)

        await branches.run(partial(collect, child) for child in self.steps)
        return [results[child.id] for child in self.steps]

    async def _first(self, step: Step, branches: Branches) -> JsonValue:
        winners: list[JsonValue] = []
        failures: dict[str, str] = {}

        async def compete(child: Node) -> None:
            try:
                winners.append(await step.run(child, step.input))
                branches.stop()
            except StepError as error:
                failures[child.id] = error.message

        # A winner stops the others before any can finish, so on a resume a finished step is the one that won.
        decided = [child for child in self.steps if f"{step.path}/{child.id}" in step.history.finished]
        await branches.run(partial(compete, child) for child in decided or self.steps)
        if not winners:
            reasons = " ".join(f"{child.id}: {failures[child.id]}" for child in self.steps) or "It has none."
            raise StepError("no-winner", f"{self.title} had no step that succeeded. {reasons}")
        return winners[0]

    def races(self) -> bool:
        return self.wait == "first"

    def summary(self) -> str:
        pace = f"{self.concurrency} at a time" if self.concurrency else "All at once"
        return f"{pace}; the first success wins" if self.races() else pace
