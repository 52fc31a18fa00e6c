"""The objects among an agent's fields."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.runtime.fields import AGENT, CALLABLE, EXPRESSION, MULTILINE, OWN_TOOL, Part, Template, Templates


class ToolUse(Part):
    noun: ClassVar[str] = "tool"
    shorthand: ClassVar[str] = "use"

    use: Annotated[str, CALLABLE] = Field(description="A node of this flow, or a Python function.")
    approval: bool = Field(default=False, description="A person sees each call first, and may edit its arguments.")
    return_direct: bool = Field(default=False, description="Its result is the agent's, with no further model call.")


class Handoff(Part):
    shorthand: ClassVar[str] = "to"

    to: Annotated[str, AGENT] = Field(description="The agent that takes over.")
    history: Literal["full", "summary", "last"] = Field(default="full", description="What it gets of the conversation.")

    @property
    def tool(self) -> str:
        """The name that a model calls to hand off."""
        return f"transfer_to_{self.to}"


class Stage(Part):
    instructions: Annotated[Template, MULTILINE] = Field(default="", description="Added to the agent's own.")
    tools: Annotated[list[ToolUse], CALLABLE] = Field(default=[], description="Added to the agent's own.")
    sample: Template = Field(default=None, title="Sample answer", description="Its answer in a rehearsal.")


class Check(Part):
    rule: Literal["min_length", "max_length", "contains", "excludes", "regex", "expression", "tool"] = Field(
        default="min_length", description="What is asked of the answer."
    )
    value: str | int | list[str] = Field(
        description="A length, a phrase or several, a pattern, an expression on output, or a function's name."
    )
    feedback: Annotated[str, MULTILINE] = Field(default="", description="What the model is told if it fails.")
    when: Annotated[str | None, EXPRESSION] = Field(default=None, description="Check only if this holds for the input.")


class SampleCall(Part):
    noun: ClassVar[str] = "sample call"

    tool: Annotated[str, OWN_TOOL] = Field(description="The name that a model would call, such as transfer_to_support.")
    when: Annotated[str | None, EXPRESSION] = Field(default=None, description="Make the call only if this holds.")
    args: Templates = Field(default={}, description="Its arguments. Left empty, a node gets the agent's input.")


def phrases(value: JsonValue | list[str]) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]
