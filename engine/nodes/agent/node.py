"""The `agent` kind."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from pydantic import JsonValue

from engine.errors import Problem
from engine.nodes.agent.agent_loop import AgentLoop
from engine.nodes.agent.config import AgentConfig, ToolApproval, ToolUse
from engine.nodes.agent.review import why_check_is_invalid
from engine.runtime.definition.node import Dependency, Fact
from engine.runtime.execution.step import Step
from engine.templates.rendering import as_template
from engine.values import as_text, pluralize


class Agent(AgentConfig):
    """Ask a language model, which may call tools.

    The step's input is the user's message, and the model's last answer is its result.
    """

    icon: ClassVar[str] = "sparkles"
    handles_rejections: ClassVar[bool] = True  # its model is told that the tool call was rejected, and goes on
    span_operation: ClassVar[str | None] = "invoke_agent"
    roles: ClassVar[tuple[str, ...]] = ("tools", "handoffs")

    kind: Literal["agent"] = "agent"

    async def run(self, step: Step) -> JsonValue:
        return await AgentLoop(step, self).run()

    def uses(self) -> list[Dependency]:
        return [
            *(Dependency("tools", tool.use) for tool in self._every_tool()),
            *(Dependency("handoffs", handoff.to) for handoff in self.handoffs),
            *(Dependency("skills", name) for name in self.skills),
            *(Dependency("function", check.function_name) for check in self.checks if check.rule == "tool"),
        ]

    def templates(self) -> dict[str, JsonValue]:
        rules = [str(check.value) for check in self.checks if check.rule == "expression"]
        return {
            **super().templates(),
            "stages": [[stage.instructions, stage.sample] for stage in self.stages.values()],
            "checks": [as_template(source) for source in (*rules, *(c.when for c in self.checks)) if source],
            "sample_calls": [[call.args, call.when and as_template(call.when)] for call in self.sample_calls],
            "tools": [
                [gate.message, gate.show, *gate.approvers, *gate.invite, gate.when and as_template(gate.when)]
                for _, gate in self.gates()
            ],
        }

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        for number, check in enumerate(self.checks, 1):
            if error_text := why_check_is_invalid(check):
                yield Problem("error", "invalid-field", self.id, f"Check {number} of {self.title} {error_text}.")
        for tool, gate in self.gates():
            for error in gate.rule_errors():
                yield Problem("error", "invalid-field", self.id, f'The approval of "{tool}" in {self.title} {error}')

    def may_ask(self) -> bool:
        return bool(self.gates())

    def largest_quorum(self) -> int:
        return max((gate.quorum for _, gate in self.gates()), default=1)

    def gates(self) -> list[tuple[str, ToolApproval]]:
        """Each tool that needs approval, with the rules for that."""
        return [(tool.use, gate) for tool in self._every_tool() for gate in tool.gates()]

    def _every_tool(self) -> list[ToolUse]:
        return [*self.tools, *(tool for stage in self.stages.values() for tool in stage.tools)]

    def summary(self) -> str:
        return as_text(self.instructions or self.input or "")

    def facts(self) -> list[Fact]:
        checks = [Fact("list-checks", pluralize(len(self.checks), "check"))] if self.checks else []
        stages = [Fact("list-ordered", pluralize(len(self.stages), "stage"))] if self.stages else []
        return [*super().facts(), *stages, *checks, *([Fact("braces", "JSON")] if self.output_schema else [])]

    def calls_model(self) -> bool:
        return True
