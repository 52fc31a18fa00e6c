"""The `parallel` kind, which runs its steps concurrently."""

from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from engine.errors import StepError
from engine.runtime.definition.converters import to_steps
from engine.runtime.definition.fields import converted
from engine.runtime.definition.node import Node, Steps
from engine.runtime.execution.branches import BranchGroup
from engine.runtime.execution.fan_out import ResultCollector
from engine.runtime.execution.step import Step
from engine.runtime.journal import paths


class Parallel(Node):
    """Run steps side by side, on the same input."""

    icon: ClassVar[str] = "rows-3"
    only_combines: ClassVar[bool] = True
    order = "side by side"

    kind: Literal["parallel"] = "parallel"
    wait: Literal["all", "first"] = Field(
        default="all",
        title="Wait for",
        description="Wait for all results, as a list in step order, or for the first success.",
    )
    concurrency: int | None = Field(default=None, gt=0, description="How many run at once. Left out, all do.")
    steps: Steps = converted(converter=to_steps, default=[], description="The steps.")

    async def run(self, step: Step) -> JsonValue:
        return await (self._run_all(step) if self.wait == "all" else self._run_race(step))

    async def _run_all(self, step: Step) -> JsonValue:
        results = ResultCollector(step)

        async def collect(position: int) -> None:
            results.add(position, await step.run(self.steps[position], step.input))

        await BranchGroup(step.journal, collect, self.concurrency).run(range(len(self.steps)))
        return results.in_order()

    async def _run_race(self, step: Step) -> JsonValue:
        """Race the steps, and return the result of the first that succeeds."""
        winners: list[JsonValue] = []
        failures: dict[str, str] = {}

        async def compete(position: int) -> None:
            try:
                winners.append(await step.run(self.steps[position], step.input))
                branches.stop()
            except StepError as error:
                failures[self.steps[position].id] = error.message

        # A winner stops the others before any can finish, so on a resume a finished step is the one that won.
        finished = step.history.finished
        decided = [n for n, child in enumerate(self.steps) if paths.child(step.path, child.id) in finished]
        branches = BranchGroup(step.journal, compete, self.concurrency)
        await branches.run(decided or range(len(self.steps)))
        if not winners:
            reasons = " ".join(f"{child.id}: {failures[child.id]}" for child in self.steps) or "It has none."
            raise StepError("no-winner", f"{self.title} had no step that succeeded. {reasons}")
        return winners[0]

    def races(self) -> bool:
        return self.wait == "first"

    def summary(self) -> str:
        pace = f"{self.concurrency} at a time" if self.concurrency else "All at once"
        return f"{pace}; the first success wins" if self.races() else pace
