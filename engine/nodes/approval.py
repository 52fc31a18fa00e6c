from typing import Annotated, ClassVar, Literal

from pydantic import Field

from engine.runtime.fields import MULTILINE, Template
from engine.runtime.node import REJECTED, Node, Outcome
from engine.runtime.step import Step
from engine.values import as_text

APPROVED = "approved"


class Approval(Node):
    """Pause until a person approves, edits or rejects."""

    icon: ClassVar[str] = "user-check"
    chooses_port: ClassVar[bool] = True

    kind: Literal["approval"] = "approval"
    message: Annotated[Template, MULTILINE] = Field(default="Approve this?", description="What the approver is asked.")
    editable: bool = Field(default=True, description="The approver may change the value before it goes on.")

    async def run(self, step: Step) -> Outcome:
        message = as_text(step.render_once("message", self.message))
        decision = step.interrupt("approval", message=message, value=step.input, editable=self.editable)
        if decision["decision"] == "approve":
            return Outcome(APPROVED, decision.get("value", step.input))
        return Outcome(REJECTED, {"value": step.input, "comment": decision["comment"]}, rejected_by=self.id)

    def summary(self) -> str:
        return as_text(self.message)

    def ports(self) -> list[str]:
        return [APPROVED, REJECTED]

    def approved_port(self) -> str:
        return APPROVED
