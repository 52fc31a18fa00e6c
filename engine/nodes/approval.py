"""The `approval` kind, which pauses for a person's decision."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from engine.errors import Problem
from engine.nodes.agent.node import Agent
from engine.nodes.approval_rules import APPROVED, ApprovalRules, describe_people
from engine.runtime.definition.node import REJECTED, Fact, Node, StepOutcome
from engine.runtime.execution.step import Step
from engine.values import as_text, format_duration


class Approval(ApprovalRules, Node):
    """Pause until a person approves, edits or rejects.

    The input, or the approver's edit, leaves by `approved`. A rejection leaves by `rejected`, and each of `choices` by
    a port of its name.
    """

    icon: ClassVar[str] = "user-check"
    only_combines: ClassVar[bool] = True
    chooses_port: ClassVar[bool] = True
    asks_a_person: ClassVar[bool] = True

    kind: Literal["approval"] = "approval"

    async def run(self, step: Step) -> StepOutcome:
        decision = await self.request_decision(step, "approval", "input", step.input)
        return StepOutcome([APPROVED], decision.get("value", step.input))

    def summary(self) -> str:
        return as_text(self.message)

    def facts(self) -> list[Fact]:
        return [Fact("users", describe_people(self))]

    def port_rules(self) -> dict[str, str]:
        if not self.expires_after:
            return {}
        port = APPROVED if self.on_expiry == "approve" else REJECTED
        return {port: f"also after {format_duration(self.expires_after)}"}

    def ports(self) -> list[str]:
        return [APPROVED, REJECTED, *self.choice_ports()]

    def approved_port(self) -> str:
        return APPROVED

    def choice_ports(self) -> list[str]:
        return list(dict.fromkeys(self.choice_names()))

    def largest_quorum(self) -> int:
        return self.quorum

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        for error in self.rule_errors():
            yield Problem("error", "invalid-field", self.id, f"{self.title} {error}")
        for port in (port for port in self.choice_ports() if port not in wired):
            message = (
                f'{self.title} has no edge from its choice "{port}", which so ends the run as rejected. Connect it.'
            )
            yield Problem("warning", "unwired-port", self.id, message)


def approval_rules_of(node: Node) -> list[ApprovalRules]:
    """The rules of an approval, or of each gated tool of an agent."""
    if isinstance(node, Agent):
        return [gate for _, gate in node.gates()]
    return [node] if isinstance(node, Approval) else []
