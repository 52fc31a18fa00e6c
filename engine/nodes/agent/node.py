from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.errors import Problem
from engine.nodes.agent.conversation import Conversation
from engine.nodes.agent.params import Params
from engine.nodes.agent.parts import Check, Handoff, SampleCall, Stage, ToolUse
from engine.nodes.agent.review import fault_of
from engine.runtime.fields import ADVANCED, MULTILINE, SKILL, ModelName, Schema, Template
from engine.runtime.node import Node, Use
from engine.runtime.step import Step
from engine.runtime.templates import as_template
from engine.values import as_text


class Agent(Node):
    """Ask a language model, which may call tools.

    The step's input is the user's message, and the model's last answer is its result. The patterns page shows what the
    fields are for.
    """

    icon: ClassVar[str] = "sparkles"
    roles: ClassVar[tuple[str, ...]] = ("tools", "handoffs")

    kind: Literal["agent"] = "agent"
    instructions: Annotated[Template, MULTILINE] = Field(default="", description="The system message.")
    model: ModelName = Field(default=None, description="Overrides the flow's model.")
    tools: list[ToolUse] = Field(default=[], description="What it may call: any node, or a Python function.")
    handoffs: list[Handoff] = Field(default=[], description="The agents that it may pass the conversation to.")
    checks: list[Check] = Field(default=[], description="An answer that fails one goes back to the model.")
    output_schema: Schema = Field(default=None, title="Answer", description="With this, the result is checked JSON.")
    sample: Annotated[Template, MULTILINE] = Field(
        default=None, title="Sample answer", description="Its answer in a rehearsal. It sees results, and revision."
    )
    sample_calls: Annotated[list[SampleCall], ADVANCED] = Field(default=[], description="What it calls in a rehearsal.")
    stages: Annotated[dict[str, Stage], ADVANCED] = Field(
        default={}, description="Before each call, state chooses one. At first, it is the first."
    )
    stage_key: Annotated[str, ADVANCED] = Field(
        default="current_step", description="The variable that names the stage."
    )
    skills: Annotated[list[str], SKILL, ADVANCED] = Field(default=[], description="The flow's skills that it may load.")
    memory: Annotated[bool, ADVANCED] = Field(default=True, description="It sees its earlier turns, in a thread too.")
    max_turns: Annotated[int, ADVANCED] = Field(default=10, gt=0, description="Model calls in one step.")
    max_revisions: Annotated[int, ADVANCED] = Field(default=3, ge=0, description="How often an answer is sent back.")
    max_handoffs: Annotated[int, ADVANCED] = Field(
        default=8, ge=0, description="In one step. Then whoever has it answers."
    )
    concurrency: Annotated[int, ADVANCED] = Field(default=8, gt=0, description="Tool calls that run at once.")
    params: Annotated[Params, ADVANCED] = Field(default_factory=Params, description="Temperature and the like.")

    async def run(self, step: Step) -> JsonValue:
        return await Conversation(step, self).hold()

    def uses(self) -> list[Use]:
        return [
            *(Use("tools", tool.use) for tool in self._every_tool()),
            *(Use("handoffs", handoff.to) for handoff in self.handoffs),
            *(Use("skills", name) for name in self.skills),
            *(Use("function", str(check.value)) for check in self.checks if check.rule == "tool"),
        ]

    def templates(self) -> dict[str, JsonValue]:
        rules = [str(check.value) for check in self.checks if check.rule == "expression"]
        return {
            **super().templates(),
            "stages": [[stage.instructions, stage.sample] for stage in self.stages.values()],
            "checks": [as_template(source) for source in (*rules, *(c.when for c in self.checks)) if source],
            "sample_calls": [[call.args, call.when and as_template(call.when)] for call in self.sample_calls],
        }

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        for number, check in enumerate(self.checks, 1):
            if fault := fault_of(check):
                yield Problem("error", "invalid-field", self.id, f"Check {number} of {self.title} {fault}.")

    def may_ask(self) -> bool:
        return any(tool.approval for tool in self._every_tool())

    def _every_tool(self) -> list[ToolUse]:
        return [*self.tools, *(tool for stage in self.stages.values() for tool in stage.tools)]

    def summary(self) -> str:
        return as_text(self.instructions)

    def calls_model(self) -> bool:
        return True
