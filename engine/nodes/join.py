"""The `join` kind, which merges branches."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.runtime.definition.fields import MULTILINE
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step
from engine.values import as_text


class Join(Node):
    """Gather branches into one object, list or text.

    The values are in edge order. It cannot be another node's step.
    """

    icon: ClassVar[str] = "merge"
    only_combines: ClassVar[bool] = True
    joins_edges: ClassVar[bool] = True
    nestable: ClassVar[bool] = False

    kind: Literal["join"] = "join"
    shape: Literal["object", "list", "text"] = Field(
        default="object",
        validation_alias="as",
        serialization_alias="as",
        description="The result's type, even if only one value arrived.",
    )
    separator: Annotated[str, MULTILINE] = Field(
        default="\n\n", description="What is put between texts. The default is a blank line."
    )

    async def run(self, step: Step) -> JsonValue:
        values: dict[str, JsonValue] = dict(step.arrived)
        if self.input is not None:
            values = step.input if isinstance(step.input, dict) else {"input": step.input}
        if self.shape == "text":
            return self.separator.join(map(as_text, values.values()))
        return values if self.shape == "object" else list(values.values())

    def summary(self) -> str:
        return f"Into one {self.shape}"
