from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from engine.runtime.fields import Templates
from engine.runtime.node import Node
from engine.runtime.step import Step


class Set(Node):
    """Write shared variables, and pass the input on.

    It reads and writes in one move, so parallel branches lose no update.
    """

    icon: ClassVar[str] = "variable"

    kind: Literal["set"] = "set"
    values: Templates = Field(default={}, description="Each is written to state under its name.")

    async def run(self, step: Step) -> JsonValue:
        # Nothing is awaited between reading and writing, so no other branch's update can be lost.
        if not step.recorded("state_delta", "values"):
            step.write_state("values", {key: step.render(value) for key, value in self.values.items()})
        return step.input

    def summary(self) -> str:
        return ", ".join(f"state.{key}" for key in self.values)
