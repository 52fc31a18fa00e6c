"""`Node`, the base class of every kind of node, and the registry of kinds."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, JsonValue, SerializeAsAny, field_validator, model_validator
from pydantic.fields import FieldInfo

from engine.connections import ConnectionReference
from engine.errors import Problem, did_you_mean
from engine.runtime.definition.fields import (
    ADVANCED,
    COLLECTION,
    EXPRESSION,
    FLOW,
    NODE,
    STEPS,
    TEMPLATE,
    TOOL,
    BoundName,
    FieldMark,
    FlowElement,
    FlowHeader,
    Schema,
    Seconds,
    Template,
    converted,
    has_mark,
)
from engine.runtime.definition.schemas import to_schema
from engine.runtime.definition.subclasses import changes_behaviour, forbid_direct_calls
from engine.runtime.definition.tools import Toolbox, ToolFunction, as_tool_function
from engine.runtime.journal.run_secrets import KINDS_WITH_EFFECTS
from engine.templates.rendering import as_template

OUT, FAILED, REJECTED = "out", "failed", "rejected"
KINDS: dict[str, type[Node]] = {}  # the latest class of each kind
Kinds = Mapping[str, "type[Node]"]  # the classes that one flow was built with, which take precedence over KINDS


@dataclass(slots=True)
class StepOutcome:
    """A step's result, together with the ports that it leaves by."""

    ports: list[str]
    value: JsonValue
    rejected_by: str | None = None
    parts: dict[str, JsonValue] | None = None  # for a port, a value of its own in place of `value`


class Dependency(NamedTuple):
    """A node, function or skill that a node names. A name with the role "tools" is a node's, or else a function's."""

    role: str
    name: str


class Fact(NamedTuple):
    """A few words on a node's card, such as its database or its approvers."""

    icon: str
    text: str


class Node(FlowElement):
    """The base class of every kind of node.

    A subclass declares `kind` and its own fields, and overrides `run`. The class variables and the other methods
    describe the kind to the editor and to the checks, and their defaults suit most kinds.
    """

    caption: ClassVar[str] = ""  # what people call the kind, if not its name with a capital
    icon: ClassVar[str] = "box"
    starter: ClassVar[dict[str, JsonValue]] = {}  # the fields of one that is fresh from the palette
    summary_is_code: ClassVar[bool] = False  # whether its card shows `summary` as source code
    is_in_palette: ClassVar[bool] = True
    nestable: ClassVar[bool] = True  # whether it can be one of another node's `steps`
    chooses_port: ClassVar[bool] = False  # whether its edges must name a port
    asks_a_person: ClassVar[bool] = False
    order: ClassVar[Literal["sequence", "repeated", "side by side"]] = "sequence"  # of its steps
    roles: ClassVar[tuple[str, ...]] = ()  # its fields that link to other nodes
    provides: ClassVar[tuple[str, ...]] = ()  # the names that it gives its steps' templates
    hides_steps: ClassVar[bool] = False  # whether its steps' outputs are out of reach once it has ended
    has_effects: ClassVar[bool] = False  # whether its own `run` acts on the outside world
    always_waits: ClassVar[bool] = False  # whether each `run` gives the event loop a turn
    only_combines: ClassVar[bool] = False  # whether its result holds only the run's own values, and needs no copy
    joins_edges: ClassVar[bool] = False  # whether it reads what each incoming edge brought, in place of one input
    passes_input_on: ClassVar[bool] = False  # whether its result is always its input
    handles_rejections: ClassVar[bool] = False  # whether a rejection inside it is its own to deal with
    span_operation: ClassVar[str | None] = None  # its `gen_ai.operation.name` in a trace
    default_timeout: ClassVar[float | None] = None
    __kind_class__: ClassVar[type[Node] | None] = None  # the class that defines its kind: this one, or a base

    id: str = Field(description="Its name in edges and templates.")
    if TYPE_CHECKING:
        kind: Any  # a type checker would refuse to let a subclass narrow `str` to its own name
    else:
        kind: str
    label: str = Field(default="", description="The title on the canvas.")
    description: Annotated[str, ADVANCED] = Field(
        default="", description="What it is for. A model reads this if the node is its tool."
    )
    input: Annotated[Template, ADVANCED] = Field(default=None, description="Replaces the incoming value.")
    output: Annotated[Template, ADVANCED] = Field(
        default=None, description="Reshapes the result, which this template reads as output."
    )
    save_as: Annotated[str | None, ADVANCED] = Field(
        default=None, min_length=1, description="Also keeps the result in state, under this key."
    )
    require: Annotated[Literal["any", "all"], ADVANCED] = Field(
        default="any", description="With several incoming edges: whether any or all of them must deliver a value."
    )
    retry: Annotated[int, ADVANCED] = Field(default=0, ge=0, le=100, description="Further attempts after a failure.")
    timeout: Annotated[Seconds | None, ADVANCED] = Field(
        default=None, description="Seconds for one attempt. Waiting for a person does not count."
    )
    fallback: Annotated[Template, ADVANCED] = Field(
        default=None, description="The result if every attempt fails. It can read the message as error."
    )
    parameters: Annotated[Schema, ADVANCED] = converted(
        converter=to_schema,
        default=None,
        description="Its arguments as an agent's tool, which become its input. The default is one text.",
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        _register_kind(cls)
        if (guarded := forbid_direct_calls(cls.run)) is not cls.run:
            cls.run = guarded

    @model_validator(mode="before")
    @classmethod
    def _require_id(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and "id" not in fields:
            raise ValueError(f'a node needs an id, by which edges and models name it: {cls.__name__}(id="writer", …)')
        return fields

    @field_validator("id")
    @classmethod
    def _check_id(cls, id: str) -> str:
        if id in ("start", "end"):
            raise ValueError(f'cannot be "{id}", which every flow has already')
        if not re.fullmatch(r"\w+", id):
            raise ValueError("may hold only letters, digits and _")
        return id

    @field_validator("fallback")
    @classmethod
    def _check_fallback(cls, fallback: JsonValue) -> JsonValue:
        if fallback is not None and cls.chooses_port:
            raise ValueError('cannot be set here, since it would have no port to leave by. Wire the "failed" port')
        return fallback

    def port(self, name: str) -> tuple[Node, str]:
        """One of its ports, for `Flow.connect`."""
        return self, name

    @forbid_direct_calls
    async def run(self, step: Any) -> JsonValue | StepOutcome:
        """Execute one step of this node, and return its result. A plain value leaves by the port `out`.

        The engine calls this with a `Step`. To run a node yourself, use `Flow.sequence(node).run(input)`.
        """
        raise NotImplementedError

    def summary(self) -> str:
        """One line for the canvas."""
        return ""

    def facts(self) -> list[Fact]:
        """What its card shows before the summary. By default, the connections and collections that it names."""
        return [Fact(icon, str(value)) for name, icon in _references(type(self)) if (value := getattr(self, name))]

    def port_rules(self) -> dict[str, str]:
        """When each port is taken, in a few words that its card shows beside the port."""
        return {}

    def time_limit(self) -> float | None:
        """The seconds that one attempt may take."""
        return self.timeout or self.default_timeout

    def output_variables(self, step: Any, result: JsonValue) -> dict[str, JsonValue]:
        """What its `output` sees besides the result. A resume may skip `run`, so this reads only what was recorded."""
        return {}

    def ports(self) -> list[str]:
        """The ports that its results leave by."""
        return [OUT]

    def side_ports(self) -> list[str]:
        """The ports that are taken only if they have an edge."""
        can_be_rejected = (
            self.steps_field() or self.asks_a_person or self.marked(FLOW) or self.marked(TOOL) or self.marked(NODE)
        )
        return [port for port in ([REJECTED, FAILED] if can_be_rejected else [FAILED]) if port not in self.ports()]

    def approved_port(self) -> str | None:
        """The port that a value leaves by only after a person has approved it, if there is one."""
        return None

    def choice_ports(self) -> list[str]:
        """The ports of a person's further choices. Like `rejected`, none is an approval."""
        return []

    def largest_quorum(self) -> int:
        """The most people that one of its requests needs."""
        return 1

    def takes_one_port(self) -> bool:
        """Whether leaving by one port rules out the others."""
        return True

    def may_ask(self) -> bool:
        """Whether it can pause to ask a person."""
        return self.asks_a_person

    def races(self) -> bool:
        """Whether one of its steps may be cancelled because another was quicker."""
        return False

    def fewest_steps(self) -> int:
        """The minimum number of steps in one successful run of it, including its own."""
        return 1 if self.hides_steps or self.races() else 1 + sum(child.fewest_steps() for child in self.children())

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        """The kind's own checks. `wired` holds its ports that have an edge."""
        yield from ()

    def uses(self) -> list[Dependency]:
        """The nodes, functions and skills that its fields name."""
        return [Dependency("function", name) for name in self.marked(TOOL).values()]

    def tool_description(self) -> str:
        """What a model reads about it, when an agent lists it as a tool."""
        return self.description or self.label

    async def own_tools(self, step: Any) -> list[Any] | None:
        """The tools that it stands for when an agent lists it, if it is not a tool itself."""
        return None

    def narrowed_to(self, tool: str) -> Self:
        """The node that calls one of `own_tools`."""
        return self

    def tool_problems(self, tools: Toolbox) -> Iterator[Problem]:
        """What is wrong with the way in which it calls these tools."""
        yield from ()

    def functions(self) -> list[ToolFunction[..., Any]]:
        """The Python functions that it was given in place of their names."""
        names = [use.name for use in self.uses() if isinstance(use.name, BoundName)]
        return [name.target for name in names if isinstance(name.target, ToolFunction)]

    def calls_model(self) -> bool:
        """Whether it calls a language model."""
        return False

    @property
    def title(self) -> str:
        """How messages name it, such as `Agent "writer"`."""
        return f'{self.caption or self.kind.capitalize()} "{self.id}"'

    @classmethod
    @cache
    def steps_field(cls) -> str | None:
        """The name of the field that holds its nested steps, if it has one."""
        return next(iter(_fields_marked(cls, STEPS.name)), None)

    def children(self) -> list[Node]:
        """Its nested steps."""
        name = self.steps_field()
        return getattr(self, name) if name else []

    def walk(self) -> Iterator[Node]:
        """This node, then every step nested in it."""
        yield self
        for child in self.children():
            yield from child.walk()

    def templates(self) -> dict[str, JsonValue]:
        """Its templates and expressions, by field."""
        return self.marked(TEMPLATE) | {name: as_template(source) for name, source in self.marked(EXPRESSION).items()}

    def marked(self, mark: FieldMark) -> dict[str, Any]:
        """The values of its fields that have this mark, and are set."""
        return {
            name: value for name in _fields_marked(type(self), mark.name) if (value := getattr(self, name)) is not None
        }


@cache
def _fields_marked(kind: type[Node], mark: str) -> list[str]:
    return [name for name, field in kind.model_fields.items() if has_mark(field, FieldMark(mark))]


@cache
def _references(kind: type[Node]) -> list[tuple[str, str]]:
    """The fields that name something in Settings, each with its icon."""
    return [
        (name, "book-open-text" if has_mark(field, COLLECTION) else "plug")
        for name, field in kind.model_fields.items()
        if has_mark(field, COLLECTION) or ConnectionReference.of(field)
    ]


def _register_kind(cls: type[Node]) -> None:
    """Make a new class the one that runs its kind, in place of any earlier definition.

    A subclass that keeps its base's `kind` but behaves differently becomes a kind of its own, such as "agent.Poet".
    A file that called it "agent" would run as a plain agent.
    """
    kind, base = cls.model_fields["kind"].default, cls.__kind_class__
    if not isinstance(kind, str):
        return
    if base and kind == base.model_fields["kind"].default:
        if not changes_behaviour(cls, base):
            return
        kind = f"{kind}.{cls.__name__}"
        cls.model_fields["kind"] = FieldInfo.from_annotated_attribute(Literal[kind], kind)  # pyright: ignore
        cls.caption = vars(cls).get("caption", cls.__name__)
        if cls.__pydantic_complete__:
            cls.model_rebuild(force=True)
    if base and cls.run is not base.run:  # these promises were about the base's `run`
        cls.only_combines, cls.always_waits = (vars(cls).get(name, False) for name in ("only_combines", "always_waits"))
    if (earlier := KINDS.get(kind)) and _is_built_in(earlier) and not _is_built_in(cls):
        raise TypeError(
            f'{cls.__name__} cannot have the kind "{kind}", which is built in. '
            f"Give it another, or make it a subclass of {earlier.__name__}."
        )
    KINDS[kind] = cls.__kind_class__ = cls
    if cls.has_effects:
        KINDS_WITH_EFFECTS.add(kind)


def _is_built_in(cls: type[Node]) -> bool:
    return cls.__module__.startswith("engine.")


def find_kind(name: str, kinds: Kinds | None = None) -> type[Node] | None:
    """The class of a kind, or None if this process has none."""
    return (kinds or KINDS).get(name) or KINDS.get(name) or all_kinds().get(name)


@cache
def all_kinds() -> dict[str, type[Node]]:
    """Every kind, after loading those that packages add through the entry point group "wayline.kinds"."""
    from importlib.metadata import entry_points

    defined = dict(KINDS)  # packages load late, and must not replace what the program has defined meanwhile
    for entry in entry_points(group="wayline.kinds"):
        try:
            entry.load()
        except Exception as error:
            logging.getLogger(__name__).warning("The kind %s (%s) cannot be loaded: %r", entry.name, entry.value, error)
    KINDS.update(defined)
    return KINDS


def as_node(value: Any) -> Any:
    """The node for a dict of fields, a function or a flow. Anything else is returned as it is."""
    if isinstance(value, FlowHeader):
        return _node_for(value, "flow", value.name.lower() or "flow")
    if callable(value) and not isinstance(value, Node):
        function = as_tool_function(value)
        return _node_for(function, "tool", function.name)
    if not isinstance(value, dict):
        return value
    kind = str(value.get("kind"))
    if not (model := find_kind(kind)):
        raise ValueError(f'there is no kind "{kind}".{did_you_mean(kind, KINDS)}')
    return model.model_validate(value)


def _node_for(target: ToolFunction[..., Any] | FlowHeader, kind: str, name: str) -> Node:
    """The node that runs a function or a flow. Its id is a BoundName, which tells linking that it may be changed."""
    id = re.sub(r"\W", "_", name)
    node = KINDS[kind].model_validate({"id": f"{id}_{kind}" if id in ("start", "end") else id, kind: target})
    node.id = BoundName(node.id, target)
    return node


AnyNode = Annotated[SerializeAsAny[Node], BeforeValidator(as_node)]
Steps = Annotated[list[AnyNode], STEPS]
