"""What a kind's fields are declared with: the base model, field types, marks and converters."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, dataclass_transform

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PrivateAttr,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic.fields import FieldInfo

from engine import limits
from engine.runtime.definition.schemas import check_schema, to_schema

FORMAT = 1  # the version of the flow file's format


class BoundName(str):
    """A name that remembers the function, node or flow that Python code gave in its place.

    It compares and serialises as the plain name. `engine.flow.linking` finds the targets.
    """

    target: Any

    def __new__(cls, name: str, target: Any = None) -> Self:
        bound = super().__new__(cls, name)
        bound.target = target
        return bound


def converted(*, converter: Callable[[Any], Any], **options: Any) -> Any:
    """Like pydantic's `Field`, for a field that also accepts Python objects, which `converter` turns into JSON.

    Pyright takes the type of the constructor's argument from the converter's parameter.
    """

    def validate(given: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        valid = handler(value := converter(given))  # which turns a BoundName into a plain str
        names = value if isinstance(value, list) else [value]
        return value if any(isinstance(name, BoundName) for name in names) and valid == value else valid

    field = Field(**options)
    field.metadata += [WrapValidator(validate), CONVERTED]
    return field


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass

    @dataclass_transform(kw_only_default=True, field_specifiers=(Field, PrivateAttr, converted))
    class _ElementMeta(ModelMetaclass):
        """Tells type checkers that `converted` declares a field."""

        def __hash__(self) -> int: ...

else:
    _ElementMeta = type(BaseModel)


class FlowElement(BaseModel, metaclass=_ElementMeta):
    """The base of every object in a flow file: a node, an edge, a route and so on."""

    model_config = ConfigDict(
        extra="forbid", strict=True, defer_build=True, validate_by_name=True, serialize_by_alias=True
    )

    noun: ClassVar[str] = ""  # what people call one, if not its class's name
    shorthand: ClassVar[str] = ""  # a text in its place stands for this field

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return cls.spelled_out(value)

    @classmethod
    def spelled_out(cls, value: Any) -> Any:
        """The long form of a value that may be written as a plain text."""
        return {cls.shorthand: value} if cls.shorthand and isinstance(value, str) else value


@dataclass(frozen=True)
class FieldMark:
    """An annotation that says what a field holds. The checks, the inspector and the node reference read it."""

    name: str


TEMPLATE = FieldMark("template")
EXPRESSION = FieldMark("expression")
CODE = FieldMark("code")
SCHEMA = FieldMark("schema")
TOOL = FieldMark("tool")
FLOW = FieldMark("flow")
NODE = FieldMark("node")
AGENT = FieldMark("agent")
CALLABLE = FieldMark("node or function")
OWN_TOOL = FieldMark("own tool")  # one that the agent which holds the field can call
SKILL = FieldMark("skill")
COLLECTION = FieldMark("collection")
HIDDEN = FieldMark("hidden")
STEPS = FieldMark("steps")
MODEL = FieldMark("model")
RERANKER = FieldMark("reranker")
PORT = FieldMark("port")
MULTILINE = FieldMark("multiline")
ADVANCED = FieldMark("advanced")
CONVERTED = FieldMark("converted")  # set by `converted`


def has_mark(field: FieldInfo, mark: FieldMark) -> bool:
    return mark in field.metadata


def default_of(field: FieldInfo) -> Any:
    """A field's default as it would stand in a file."""
    default = field.get_default(call_default_factory=True)
    return {} if isinstance(default, FlowElement) else default


def reject_unsafe_model_name(name: str | None) -> str | None:
    """The validator of a field that names a model."""
    # Some LiteLLM providers read an address out of the name, and a file must never choose where a key is sent.
    if name is not None and (not name or "://" in name or name.split() != [name]):
        raise ValueError('must be a model name such as "openai/gpt-4o-mini", with no address and no space')
    return name


def reject_unsafe_collection_name(name: str) -> str:
    """The validator of a field that names a collection to write to."""
    if not re.fullmatch(r"[\w-][\w -]{0,99}", name):
        raise ValueError("must be a name of letters, digits, spaces, - and _")
    return name


Template = Annotated[JsonValue, TEMPLATE]
ModelName = Annotated[str | None, AfterValidator(reject_unsafe_model_name), MODEL]
Templates = Annotated[dict[str, JsonValue], TEMPLATE]
Schema = Annotated[dict[str, JsonValue] | None, AfterValidator(check_schema), SCHEMA]
Seconds = Annotated[int | float, Field(gt=0, le=limits.MAX_WAIT_SECONDS)]


class FlowHeader(FlowElement):
    """The first fields of a flow. It lets a node accept a `Flow`, whose class depends on the kinds."""

    format: Literal[1] = FORMAT
    editor_schema: str | None = Field(default=None, validation_alias="$schema", serialization_alias="$schema")
    name: str = Field(default="", description="What the flow is called.")
    description: Annotated[str, MULTILINE] = Field(default="", description="What it is for.")
    model: ModelName = Field(default=None, description="The model of every agent that names none.")
    input_schema: Schema = converted(
        converter=to_schema, default=None, title="Input", description="What a run takes. Its form is drawn from this."
    )
