"""Tools: the Python functions that a flow calls by name."""

import inspect
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cached_property, lru_cache, partial, update_wrapper
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, Field, JsonValue, PydanticUserError, ValidationError, create_model

from engine.annotations import mentions_class
from engine.errors import WaylineError
from engine.files import File
from engine.runtime.definition.fields import FlowElement
from engine.runtime.definition.tool_context import Context
from engine.values import shorten

P = ParamSpec("P")
R = TypeVar("R")
LAMBDA = "<lambda>"
LAMBDA_HINT = 'Define it with def, or name it: tool(name="…")(lambda …).'


class ToolFunction(Generic[P, R]):
    """A Python function with the name, description and schema that a flow calls it by. `@tool` makes one.

    Calling it calls the function.
    """

    def __init__(self, function: Callable[P, R], name: str | None = None, *, read_only: bool = False) -> None:
        if not (name or hasattr(function, "__name__")):
            raise WaylineError(f"{shorten(repr(function))} is not a named function. Call it from one that has a def.")
        update_wrapper(self, function)
        self.function, self.name, self.read_only = function, name or function.__name__, read_only
        self.is_async = inspect.iscoroutinefunction(function)
        try:
            self._hints = get_type_hints(function, include_extras=True)
        except NameError as error:
            raise WaylineError(
                f'The annotations of the tool "{self.name}" cannot be read: {error}. Import it.'
            ) from None
        except TypeError:
            raise WaylineError(f'The tool "{self.name}" is not a function. Call it from one that has a def.') from None
        every = inspect.signature(function).parameters.values()
        if any(parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY) for parameter in every):
            raise WaylineError(f'The tool "{self.name}" has *args, **kwargs or a "/". Give it plain, named parameters.')
        self.context_parameter = next((parameter.name for parameter in every if self._is_context(parameter)), None)
        self.parameters = {parameter.name: parameter for parameter in every if not self._is_context(parameter)}
        self.first_parameter = list(self.parameters)[:1]
        self.signature = (*self.parameters, len(self.required), *self.required)  # all that a flow's checks ask of it

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    @property
    def description(self) -> str:
        """The first paragraph of its docstring."""
        return " ".join((inspect.getdoc(self.function) or "").partition("\n\n")[0].split())

    @property
    def required(self) -> list[str]:
        """The parameters that have no default."""
        return [name for name, parameter in self.parameters.items() if parameter.default is parameter.empty]

    @cached_property
    def takes_files(self) -> bool:
        """Whether a `File` is anywhere in its parameters."""
        with suppress(NameError):  # of a class that was defined in a function; `bind` reports what it cannot convert
            return any(mentions_class(self._hints.get(name), File) for name in self.parameters)
        return True

    @cached_property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments, from the annotations and from what the docstring says of each."""
        from docstring_parser import parse

        schema = self._arguments_model.model_json_schema()
        notes = {note.arg_name: note.description for note in parse(inspect.getdoc(self.function) or "").params}
        for name, part in schema["properties"].items():
            kept = {key: value for key, value in part.items() if key not in ("title", "default")}
            schema["properties"][name] = kept | ({"description": notes[name]} if notes.get(name) else {})
        return {key: value for key, value in schema.items() if key != "title"}

    def bind(self, arguments: dict[str, JsonValue], files: dict[str, File] | None = None) -> dict[str, Any]:
        """Convert JSON arguments to the annotated types. Raises ValueError, naming those that do not fit."""
        try:
            bound = self._arguments_model.__pydantic_validator__.validate_python(arguments, context=files)
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise ValueError(shorten("; ".join(faults), 300)) from None
        values = dict(zip(self.parameters, vars(bound).values(), strict=True))
        return values if len(values) == len(arguments) else {name: values[name] for name in arguments}

    @cached_property
    def _arguments_model(self) -> type[BaseModel]:
        # Under aliases, because a parameter may be called "schema", "json" or "model_config".
        fields: dict[str, Any] = {
            f"p{index}": (self._hints.get(name, Any), Field(... if name in self.required else None, alias=name))
            for index, name in enumerate(self.parameters)
        }
        try:
            return create_model(self.name, __config__=ConfigDict(extra="forbid"), **fields)
        except PydanticUserError:
            raise ValueError("it has a parameter of a type that cannot be made from JSON") from None

    def _is_context(self, parameter: inspect.Parameter) -> bool:
        hint = self._hints.get(parameter.name)
        return hint in (Context, Context | None) or (hint is None and parameter.name == "ctx")


Toolbox = dict[str, ToolFunction[..., Any]]  # by name
Tools = Iterable[Callable[..., Any]]


@overload
def tool(function: Callable[P, R], /) -> ToolFunction[P, R]: ...
@overload
def tool(*, name: str | None = None, read_only: bool = False) -> Callable[[Callable[P, R]], ToolFunction[P, R]]: ...
def tool(function: Any = None, /, *, name: str | None = None, read_only: bool = False) -> Any:
    """Let flows call this function, sync or async, by its name. An evaluation calls it only if it is `read_only`."""
    wrap = partial(ToolFunction, name=name, read_only=read_only)
    return wrap(function) if function else wrap


def as_tool_function(given: Callable[..., Any]) -> ToolFunction[..., Any]:
    """A function as a tool, whether or not it has `@tool`."""
    if isinstance(given, ToolFunction):
        return given
    if isinstance(given, type) and issubclass(given, FlowElement):
        raise WaylineError(f"{given.__name__} is a class. Give an instance of it: {given.__name__}(…).")
    return _cached_tool_function(given) if isinstance(given, Hashable) else ToolFunction(given)


@lru_cache(maxsize=256)
def _cached_tool_function(function: Callable[..., Any]) -> ToolFunction[..., Any]:
    """Cached, because reading a signature takes longer than a short run does."""
    return ToolFunction(function)


def toolbox(tools: Tools) -> Toolbox:
    """The tools by name. Raises WaylineError if two different functions have the same name."""
    box: Toolbox = {}
    for function in map(as_tool_function, tools):
        if box.setdefault(function.name, function).function == function.function:
            continue
        if function.name == LAMBDA:
            raise WaylineError(
                f"A flow calls a function by its name, so it cannot tell two lambdas apart. {LAMBDA_HINT}"
            )
        raise WaylineError(f'Two tools are called "{function.name}". Rename one, with @tool(name="…").')
    return box
