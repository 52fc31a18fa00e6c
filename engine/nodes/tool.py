"""The `tool` kind, which calls a Python function."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue

from engine import limits
from engine.errors import Problem, did_you_mean
from engine.runtime.definition.converters import to_function_name
from engine.runtime.definition.fields import ADVANCED, TOOL, Template, Templates, converted
from engine.runtime.definition.node import Node
from engine.runtime.definition.tools import Toolbox
from engine.runtime.execution.step import Step
from engine.runtime.execution.tool_calls import call_tool


class Tool(Node):
    """Call one of your Python functions."""

    icon: ClassVar[str] = "wrench"
    summary_is_code: ClassVar[bool] = True
    starter: ClassVar[dict[str, JsonValue]] = {"tool": ""}
    always_waits: ClassVar[bool] = True
    span_operation: ClassVar[str | None] = "execute_tool"
    has_effects: ClassVar[bool] = True
    default_timeout: ClassVar[float | None] = limits.TOOL_SECONDS

    kind: Literal["tool"] = "tool"
    tool: Annotated[str, TOOL] = converted(
        converter=to_function_name, description="The name of a function that has @tool."
    )
    args: Templates = Field(
        default={},
        title="Arguments",
        description="The function's arguments. By default, the input is its first argument.",
    )
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="If set, a rehearsal returns this instead of calling the tool."
    )

    async def run(self, step: Step) -> JsonValue:
        function = step.context.tools[self.tool]
        arguments: Any = (
            await step.render_once("args", self.args)
            if self.args
            else dict.fromkeys(function.first_parameter, step.input)
        )
        return await call_tool(step, function, arguments, self.sample)

    def tool_problems(self, tools: Toolbox) -> Iterator[Problem]:
        if not (function := tools.get(self.tool)):
            return
        for name in self.args:
            if name not in function.parameters:
                remedy = did_you_mean(name, function.parameters) or " Remove it."
                yield Problem("error", "invalid-field", self.id, f'{self.title} takes no argument "{name}".{remedy}')
        given = list(self.args) or function.first_parameter
        if absent := [name for name in function.required if name not in given]:
            yield Problem("error", "invalid-field", self.id, f"{self.title} needs args for: {', '.join(absent)}.")

    @property
    def title(self) -> str:
        return super().title + (f" ({self.tool})" if self.tool not in ("", self.id) else "")

    def summary(self) -> str:
        return self.tool and f"{self.tool}({', '.join(self.args) or 'input'})"
