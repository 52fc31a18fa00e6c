"""The `unconverted` kind, which holds the place of another product's node."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.errors import Problem, StepError
from engine.runtime.definition.fields import ADVANCED, CODE, MULTILINE
from engine.runtime.definition.node import OUT, Node
from engine.runtime.execution.step import Step


class Unconverted(Node):
    """A node from Dify that has no equivalent in Wayline. Drop another kind on it to replace it.

    It keeps the original's place, edges and settings. The flow cannot run until you replace it. It is not in the
    palette.
    """

    icon: ClassVar[str] = "puzzle"
    is_in_palette: ClassVar[bool] = False

    kind: Literal["unconverted"] = "unconverted"
    settings: JsonValue = Field(
        default=None, title="Original settings", description="The original settings, without keys and passwords."
    )
    code: Annotated[str, CODE, MULTILINE] = Field(
        default="", title="Original code", description="The original node's code, if it had any."
    )
    original: Annotated[str, ADVANCED] = Field(default="", description="What it was, such as JavaScript code.")
    advice: Annotated[str, MULTILINE, ADVANCED] = Field(default="", description="What to put in its place.")
    branches: Annotated[list[str], ADVANCED] = Field(default=[], description="Its ports, if it has any other than out.")

    async def run(self, step: Step) -> JsonValue:
        raise StepError("value", self._message(), is_permanent=True)

    def ports(self) -> list[str]:
        return self.branches or [OUT]

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        yield Problem("error", "unconverted", self.id, self._message())

    def summary(self) -> str:
        return f"{self.original[:1].upper()}{self.original[1:]}. {self._remedy()}".lstrip(". ")

    def _message(self) -> str:
        return f'"{self.id}" was not converted: it is {self.original or "a node of another product"}. {self._remedy()}'

    def _remedy(self) -> str:
        return self.advice or "Replace it with a node that does the same."
