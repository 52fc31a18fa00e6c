"""The `reflexion` kind, in which a worker revises its answer until a critic accepts it."""

from dataclasses import replace
from itertools import count
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.errors import StepError
from engine.nodes.reflexion.verdicts import parse_verdict
from engine.runtime.definition.converters import to_node_name
from engine.runtime.definition.fields import ADVANCED, MULTILINE, NODE, Template, converted
from engine.runtime.definition.node import Dependency, Fact, Node
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import Event
from engine.values import as_text, pluralize

_PRESETS = {
    "general": "It answers all of the query, and is correct and clear.",
    "math": "Work the problem out yourself. Every step and every calculation must be right, and the result stated.",
}
_REVISION_PROMPT = "{query}\n\nYour last answer:\n{answer}\n\nAnswer again, following these suggestions:\n{advice}"
_CRITIC_PROMPT = "Judge an answer.\n\nQuery:\n{query}\n\nAnswer:\n{answer}\n\nCriteria: {criteria}\n\n"
_VERDICT_FORMAT = 'Answer with JSON alone: {"satisfactory": true or false, "reason": "…", "suggestions": "…"}'


class Reflexion(Node):
    """Have a worker answer, until a critic is satisfied.

    Both can be any node. The critic's verdict is JSON with `satisfactory`, `reason` and `suggestions`, or the same
    in English or Chinese words.
    """

    icon: ClassVar[str] = "refresh-ccw-dot"
    roles: ClassVar[tuple[str, ...]] = ("worker", "critic")
    starter: ClassVar[dict[str, JsonValue]] = {"worker": "", "critic": ""}

    kind: Literal["reflexion"] = "reflexion"
    worker: Annotated[str, NODE] = converted(converter=to_node_name, description="The node that answers.")
    critic: Annotated[str, NODE] = converted(converter=to_node_name, description="The node that judges each answer.")
    criteria: Annotated[Template, MULTILINE] = Field(default="", description="What a good answer is like.")
    preset: Literal["general", "math"] = Field(
        default="general", description="Built-in criteria that the critic also applies."
    )
    max_rounds: int = Field(default=3, gt=0, description="The most answers that the worker writes.")
    on_exhausted: Literal["last", "fail"] = Field(
        default="last", description="What happens if no answer satisfies the critic."
    )
    evaluation_template: Annotated[Template, MULTILINE, ADVANCED] = Field(
        default=None, description="Replaces the critic's input. It sees query and answer."
    )

    async def run(self, step: Step) -> JsonValue:
        task, rounds = step.input, 0  # only this attempt's rounds count, so a retry or a resume gets fresh ones
        for round in count(1):
            step.report_progress("round", round, round - rounds - 1 + self.max_rounds)
            scope = replace(step.scope.with_names(round=round), revision=round - 1)
            answer, verdict = await self._run_round(step.part(f"round {round}", scope=scope), task)
            rounds += verdict["seq"] > step.attempt_seq or self.on_exhausted == "last"
            if verdict["satisfactory"]:
                return answer
            if rounds == self.max_rounds:
                message = f"{self.title} ran out of rounds: none of its {rounds} answers satisfied the critic."
                if self.on_exhausted == "fail":
                    raise StepError("max-rounds", f"{message} Its last reason: {verdict['reason'] or 'none given'}")
                step.add_notice("exhausted", message)
                return answer
            advice = verdict["suggestions"] or verdict["reason"] or "Check it, and improve it."
            task = _REVISION_PROMPT.format(query=as_text(step.input), answer=as_text(answer), advice=advice)
        raise AssertionError("count() has no end")

    async def _run_round(self, step: Step, task: JsonValue) -> tuple[JsonValue, Event]:
        """Run the worker and then the critic. Returns the answer and the `verdict` event."""
        worker, critic = (step.scope.graph.node(id) for id in (self.worker, self.critic))
        assert worker and critic, "the checks have seen to this"
        answer = await step.part("work").call_node(worker, task)
        if verdict := step.recorded("verdict", "verdict"):
            return answer, verdict
        judging = step.part("judge", scope=step.scope.with_names(query=step.input, answer=answer))
        judged = await judging.call_node(critic, await self._critic_input(judging, answer))
        return answer, step.record("verdict", key="verdict", **parse_verdict(judged))

    async def _critic_input(self, step: Step, answer: JsonValue) -> JsonValue:
        """The critic's input for one answer."""
        if self.evaluation_template is not None:
            return await step.arender(self.evaluation_template, criteria=await step.arender(self.criteria))
        criteria = f"{_PRESETS[self.preset]} {as_text(await step.arender(self.criteria))}".strip()
        return (
            _CRITIC_PROMPT.format(query=as_text(step.input), answer=as_text(answer), criteria=criteria)
            + _VERDICT_FORMAT
        )

    def uses(self) -> list[Dependency]:
        return [Dependency("worker", self.worker), Dependency("critic", self.critic)]

    def summary(self) -> str:
        return as_text(self.criteria)

    def facts(self) -> list[Fact]:
        return [Fact("repeat", f"{pluralize(self.max_rounds, 'round')} at most")]
