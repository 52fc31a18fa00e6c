"""The base of every kind of node. Subclassing it is all that it takes to add a kind."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, JsonValue, SerializeAsAny, field_validator

from engine.errors import Problem, did_you_mean
from engine.runtime.fields import ADVANCED, STEPS, TEMPLATE, Part, Template, has_mark

if TYPE_CHECKING:
    from engine.runtime.step import Step

OUT, FAILED, REJECTED = "out", "failed", "rejected"
KINDS: dict[str, type[Node]] = {}


@dataclass(frozen=True)
class Outcome:
    """A result, with the port that it leaves by."""

    port: str
    value: JsonValue
    rejected_by: str | None = None


class Node(Part):
    """A kind overrides `run`, and whichever of the descriptions below differ for it."""

    icon: ClassVar[str] = "box"
    starter: ClassVar[dict[str, JsonValue]] = {}  # the fields of one that is fresh from the palette
    nestable: ClassVar[bool] = True  # whether it can be one of another node's `steps`
    chooses_port: ClassVar[bool] = False  # whether its edges must name a port

    id: str = Field(description="Its name in edges and templates.")
    kind: str
    label: str = Field(default="", description="The title on the canvas.")
    description: Annotated[str, ADVANCED] = Field(default="", description="A note on what it is for.")
    input: Annotated[Template, ADVANCED] = Field(default=None, description="Replaces the incoming value.")
    require: Annotated[Literal["any", "all"], ADVANCED] = Field(
        default="any", description="With several incoming edges: run on whatever came, or only if every one delivered."
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if isinstance(kind := cls.model_fields["kind"].default, str):
            KINDS[kind] = cls

    @field_validator("id")
    @classmethod
    def _check_id(cls, id: str) -> str:
        if id in ("start", "end"):
            raise ValueError(f'cannot be "{id}", which every flow has already')
        if not re.fullmatch(r"\w+", id):
            raise ValueError("may hold only letters, digits and _")
        return id

    async def run(self, step: Step) -> JsonValue | Outcome:
        """Do the work. A plain value leaves by `out`."""
        raise NotImplementedError

    def summary(self) -> str:
        """One line for the canvas."""
        return ""

    def ports(self) -> list[str]:
        """The ports that its results leave by."""
        return [OUT]

    def side_ports(self) -> list[str]:
        """The ports that are taken only if they have an edge."""
        holds_steps = self.steps_field() is not None
        return [port for port in ([REJECTED, FAILED] if holds_steps else [FAILED]) if port not in self.ports()]

    def approved_port(self) -> str | None:
        """The port that nothing leaves by without a person's yes."""
        return OUT if any(child.approved_port() for child in self.children()) else None

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        """The kind's own checks. `wired` holds its ports that have an edge."""
        yield from ()

    def calls_model(self) -> bool:
        return False

    def lacks_model(self) -> bool:
        """Whether it calls a model, and leaves it to the flow to say which."""
        return self.calls_model() and getattr(self, "model", None) is None

    @property
    def title(self) -> str:
        return f'{self.kind.capitalize()} "{self.id}"'

    @classmethod
    def steps_field(cls) -> str | None:
        return next((name for name, field in cls.model_fields.items() if has_mark(field, STEPS)), None)

    def children(self) -> list[Node]:
        name = self.steps_field()
        return getattr(self, name) if name else []

    def walk(self) -> Iterator[Node]:
        """This node, then every step nested in it."""
        yield self
        for child in self.children():
            yield from child.walk()

    def templates(self) -> dict[str, JsonValue]:
        return {name: getattr(self, name) for name, f in type(self).model_fields.items() if has_mark(f, TEMPLATE)}


def _as_its_kind(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kind = str(value.get("kind"))
    if kind not in KINDS:
        raise ValueError(f'there is no kind "{kind}".{did_you_mean(kind, KINDS)}')
    return KINDS[kind].model_validate(value)


AnyNode = Annotated[SerializeAsAny[Node], BeforeValidator(_as_its_kind)]
Steps = Annotated[list[AnyNode], STEPS]
