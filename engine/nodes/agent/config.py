"""An agent's fields, and the objects among them. The modules that run an agent read it through `AgentConfig`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Required, TypedDict

from pydantic import Field, JsonValue, model_validator

from engine.errors import WaylineError
from engine.nodes.agent.params import Params
from engine.nodes.approval_rules import ApprovalRules
from engine.runtime.definition.converters import NodeLike, is_node_like, to_function_name, to_node_name, to_tool_name
from engine.runtime.definition.fields import (
    ADVANCED,
    AGENT,
    CALLABLE,
    EXPRESSION,
    MULTILINE,
    OWN_TOOL,
    SKILL,
    FlowElement,
    FlowHeader,
    ModelName,
    Schema,
    Template,
    Templates,
    converted,
)
from engine.runtime.definition.node import Node
from engine.runtime.definition.schemas import to_schema

Rule = Literal["min_length", "max_length", "contains", "excludes", "regex", "expression", "tool"]
HandoffHistory = Literal["full", "summary", "last"]


class ToolApproval(ApprovalRules):
    """The rules for approving a tool's calls. Its templates see a call's arguments as `args`."""

    when: Annotated[str | None, EXPRESSION] = Field(
        default=None, description="Ask only if this holds, such as args.amount > 100."
    )
    message: Annotated[Template, MULTILINE] = Field(default="", description="What the approver is asked.")


def _to_tool_approval(approval: bool | Mapping[str, Any] | ToolApproval) -> Any:
    # Left to the union, a mistake in the rules would also be reported as not being true or false.
    if isinstance(approval, Mapping):
        return ToolApproval.model_validate(dict(approval))
    if not isinstance(approval, bool | ToolApproval):
        raise ValueError("must be true, false or an object of rules")
    return approval


class ToolUse(FlowElement):
    """One entry of an agent's `tools`."""

    noun: ClassVar[str] = "tool"
    shorthand: ClassVar[str] = "use"

    use: Annotated[str, CALLABLE] = converted(
        converter=to_tool_name, description="A node of this flow, or a Python function."
    )
    approval: bool | ToolApproval = converted(
        converter=_to_tool_approval,
        default=False,
        description="A person sees each call first, and may edit its arguments. An object gives the rules.",
    )
    return_direct: bool = Field(default=False, description="Its result is the agent's, with no further model call.")

    def gates(self) -> list[ToolApproval]:
        """The rules that its calls must pass: one set, or none."""
        return [self.approval] if isinstance(self.approval, ToolApproval) else [ToolApproval()] * self.approval


class ToolUseDict(TypedDict, total=False):
    """A `ToolUse`, as Python code writes it."""

    use: Required[str | NodeLike]
    approval: bool | Mapping[str, Any]
    return_direct: bool


def _to_tool_uses(tools: Sequence[str | NodeLike | ToolUseDict | ToolUse]) -> Any:
    return _wrap_bare_items_in_dicts("use", tools)


def _wrap_bare_items_in_dicts(key: str, items: Any) -> Any:
    """The list, with each bare function, node or flow as a dict that has it under `key`."""
    if not isinstance(items, list | tuple):
        return items
    return [{key: item} if is_node_like(item) else item for item in items]


def _to_agent_name(agent: "str | AgentConfig") -> Any:
    if is_node_like(agent) and not isinstance(agent, AgentConfig):
        what = agent.title if isinstance(agent, Node) else "A function or a flow"
        raise WaylineError(f"{what} cannot take a handoff: only an agent can. Put it in tools instead.")
    return to_node_name(agent)


class Handoff(FlowElement):
    """One entry of an agent's `handoffs`."""

    shorthand: ClassVar[str] = "to"

    to: Annotated[str, AGENT] = converted(converter=_to_agent_name, description="The agent that takes over.")
    history: HandoffHistory = Field(default="full", description="What it gets of the conversation.")

    @property
    def tool_name(self) -> str:
        """The name that a model calls to hand off."""
        return f"transfer_to_{self.to}"


class HandoffDict(TypedDict, total=False):
    """A `Handoff`, as Python code writes it."""

    to: Required["str | AgentConfig"]
    history: HandoffHistory


def _to_handoffs(handoffs: Sequence["str | AgentConfig | HandoffDict | Handoff"]) -> Any:
    return _wrap_bare_items_in_dicts("to", handoffs)


class Stage(FlowElement):
    """Extra instructions and tools that apply while the run's state names this stage."""

    instructions: Annotated[Template, MULTILINE] = Field(default="", description="Added to the agent's own.")
    tools: Annotated[list[ToolUse], CALLABLE] = converted(
        converter=_to_tool_uses, default=[], description="Added to the agent's own."
    )
    sample: Template = Field(default=None, title="Sample answer", description="Its answer in a rehearsal.")


class StageDict(TypedDict, total=False):
    """A `Stage`, as Python code writes it."""

    instructions: JsonValue
    tools: Sequence[str | NodeLike | ToolUseDict]
    sample: JsonValue


def _to_stages(stages: Mapping[str, StageDict | Stage]) -> Any:
    return dict(stages) if isinstance(stages, Mapping) else stages


def _to_check_value(value: str | int | list[str] | Callable[..., Any]) -> Any:
    if isinstance(value, Node | FlowHeader):
        raise WaylineError("A check is a rule or a function. To have a node judge the answer, use Reflexion.")
    return to_function_name(value) if callable(value) else value


class Check(FlowElement):
    """A rule that an agent's answer must pass."""

    rule: Rule = Field(default="min_length", description="What is asked of the answer.")
    value: str | int | list[str] = converted(
        converter=_to_check_value,
        description="A length, a phrase or several, a pattern, an expression on output, or a function's name.",
    )
    feedback: Annotated[str, MULTILINE] = Field(default="", description="What the model is told if it fails.")
    when: Annotated[str | None, EXPRESSION] = Field(default=None, description="Check only if this holds for the input.")

    @property
    def function_name(self) -> str:
        """For the rule "tool", the name of the function."""
        return self.value if isinstance(self.value, str) else str(self.value)

    @model_validator(mode="before")
    @classmethod
    def _infer_rule(cls, fields: Any) -> Any:
        """A function as the value implies the rule "tool"."""
        if not (isinstance(fields, dict) and callable(fields.get("value"))):
            return fields
        if (rule := fields.get("rule", "tool")) != "tool":
            raise WaylineError(f'A check with the rule "{rule}" cannot take a function. Leave the rule out.')
        return {**fields, "rule": "tool"}


class CheckDict(TypedDict, total=False):
    """A `Check`, as Python code writes it."""

    rule: Rule
    value: Required[str | int | list[str] | Callable[..., Any]]
    feedback: str
    when: str | None


def _to_checks(checks: Sequence[Callable[..., Any] | CheckDict | Check]) -> Any:
    return _wrap_bare_items_in_dicts("value", checks)


class SampleCall(FlowElement):
    """A tool call that an agent makes in a rehearsal, where no model chooses one."""

    noun: ClassVar[str] = "sample call"

    tool: Annotated[str, OWN_TOOL] = Field(description="The name that a model would call, such as transfer_to_support.")
    when: Annotated[str | None, EXPRESSION] = Field(default=None, description="Make the call only if this holds.")
    args: Templates = Field(default={}, description="Its arguments. Left empty, a node gets the agent's input.")


def _to_sample_calls(calls: Sequence[dict[str, Any] | SampleCall]) -> Any:
    return list(calls) if isinstance(calls, tuple) else calls


def _to_params(params: Mapping[str, Any] | Params) -> Any:
    return dict(params) if isinstance(params, Mapping) else params


class AgentConfig(Node):
    """The fields of an agent, without the code that runs it."""

    instructions: Annotated[Template, MULTILINE] = Field(default="", description="The system message.")
    model: ModelName = Field(default=None, description="Overrides the flow's model.")
    tools: list[ToolUse] = converted(
        converter=_to_tool_uses, default=[], description="What it may call: any node, or a Python function."
    )
    handoffs: list[Handoff] = converted(
        converter=_to_handoffs, default=[], description="The agents that it may pass the conversation to."
    )
    checks: Annotated[list[Check], ADVANCED] = converted(
        converter=_to_checks, default=[], description="An answer that fails one goes back to the model."
    )
    output_schema: Schema = converted(
        converter=to_schema, default=None, title="Answer", description="With this, the result is checked JSON."
    )
    sample: Annotated[Template, MULTILINE, ADVANCED] = Field(
        default=None,
        title="Sample answer",
        description="Its answer in a rehearsal. It sees results (what its tools gave) and revision (from 0).",
    )
    sample_calls: Annotated[list[SampleCall], ADVANCED] = converted(
        converter=_to_sample_calls, default=[], description="What it calls in a rehearsal."
    )
    stages: Annotated[dict[str, Stage], ADVANCED] = converted(
        converter=_to_stages, default={}, description="Before each call, state chooses one. At first, it is the first."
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
    params: Annotated[Params, ADVANCED] = converted(
        converter=_to_params, default_factory=Params, description="Temperature and the like."
    )


def as_phrases(value: JsonValue | list[str]) -> list[str]:
    """A check's value, as a list of phrases."""
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]
