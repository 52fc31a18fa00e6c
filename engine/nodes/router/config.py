"""A router's fields, and its routes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from engine.blocking import run_sync
from engine.nodes.matching import regex_matches
from engine.runtime.definition.fields import ADVANCED, PORT, FlowElement, ModelName, Template, converted
from engine.runtime.definition.node import Node
from engine.templates import rendering
from engine.values import as_text, shorten

_BY_BREADTH = ["exact", "prefix", "contains"]


class Route(FlowElement):
    """One rule of a router: a text that matches it leaves by the port `name`."""

    name: Annotated[str, PORT] = Field(min_length=1, description="The port that a match leaves by.")
    match: Literal["exact", "contains", "prefix", "regex", "expression", "intent"] = Field(
        default="exact", description="How the text is compared."
    )
    value: str | int | float | bool = Field(
        description="What to look for, an expression that must hold, or for an intent, a description."
    )

    def matches(self, text: str, ignore_case: bool, names: Mapping[str, Any]) -> bool:
        """As `amatches`, for code that does not await."""
        return run_sync(lambda: self.amatches(text, ignore_case, names))

    async def amatches(self, text: str, ignore_case: bool, names: Mapping[str, Any]) -> bool:
        """Whether this route takes the text. Only a model can tell that of an intent route."""
        if self.match == "expression":
            return await rendering.evaluate_condition(as_text(self.value), names)
        if self.match == "regex":
            return await regex_matches(as_text(self.value), text, ignore_case)
        return self._matches_literally(text, ignore_case)

    def _matches_literally(self, text: str, ignore_case: bool) -> bool:
        wanted = as_text(self.value)
        if ignore_case:
            text, wanted = text.casefold(), wanted.casefold()
        return {"exact": text.__eq__, "contains": text.__contains__, "prefix": text.startswith}[self.match](wanted)

    def shadows(self, later: "Route", ignore_case: bool) -> bool:
        """Whether this route takes every text that `later` would."""
        if self.match not in _BY_BREADTH or later.match not in _BY_BREADTH:
            return self.match != "intent" and (self.match, self.value) == (later.match, later.value)
        is_broader = _BY_BREADTH.index(self.match) >= _BY_BREADTH.index(later.match)
        return is_broader and self._matches_literally(as_text(later.value), ignore_case)

    def __str__(self) -> str:
        return f'{self.name} ({self.match} "{shorten(as_text(self.value), 200)}")'


def _to_routes(routes: Sequence[Route | dict[str, Any]]) -> Any:
    return list(routes) if isinstance(routes, tuple) else routes


class RouterConfig(Node):
    """The fields of a router, without the code that runs it."""

    routes: list[Route] = converted(
        converter=_to_routes, default=[], description="Tried from the top. Several may share a name."
    )
    default: Annotated[str | None, PORT] = Field(
        default=None, min_length=1, title="Default route", description="The port to take when no route matches."
    )
    on: Template = Field(default=None, title="Look at", description="The text to match. The default is the input.")
    select: Literal["first", "all"] = Field(default="first", description="Take the first match, or every one at once.")
    ignore_case: bool = Field(default=False, description="Treat upper and lower case alike.")
    split: Annotated[bool, ADVANCED] = Field(
        default=False, description="Each intent route gets its own part of the question."
    )
    history: Annotated[bool, ADVANCED] = Field(
        default=False, description="The model sees the thread's latest messages."
    )
    model: Annotated[ModelName, ADVANCED] = Field(default=None, description="For intent routes; overrides the flow's.")
    sample: Annotated[Template, ADVANCED] = Field(default=None, description="The model's choice, in a rehearsal.")
