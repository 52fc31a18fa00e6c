from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.errors import Problem, StepError
from engine.nodes.router import intent
from engine.runtime import templates
from engine.runtime.fields import ADVANCED, PORT, ModelName, Part, Template
from engine.runtime.node import Node, Outcome
from engine.runtime.reading import fault_in_pattern, occurs
from engine.runtime.step import Step
from engine.runtime.throttle import Throttle
from engine.values import as_text, shorten

_BY_BREADTH = ["exact", "prefix", "contains"]
_MOST_COMPARED = 100  # routes, so that a router with thousands is still checked in linear time


class Route(Part):
    name: Annotated[str, PORT] = Field(min_length=1, description="The port that a match leaves by.")
    match: Literal["exact", "contains", "prefix", "regex", "expression", "intent"] = Field(
        default="exact", description="How the text is compared."
    )
    value: str | int | float | bool = Field(
        description="What to look for, an expression that must hold, or for an intent, a description."
    )

    async def matches(self, text: str, ignore_case: bool, names: Mapping[str, Any]) -> bool:
        """For any route but an intent."""
        if self.match == "expression":
            return await templates.holds(as_text(self.value), names)
        if self.match == "regex":
            return await occurs(as_text(self.value), text, ignore_case)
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


class Router(Node):
    """Send the input down the first route that matches.

    It looks at the text without its outer whitespace, and passes its input on unchanged. It has a port for each route's
    name, and for `default`. With no match and no default it fails. It cannot be another node's step.
    """

    icon: ClassVar[str] = "split"
    only_combines: ClassVar[bool] = True
    starter: ClassVar[dict[str, JsonValue]] = {
        "routes": [{"name": "yes", "match": "contains", "value": "yes"}],
        "default": "other",
    }
    nestable: ClassVar[bool] = False
    chooses_port: ClassVar[bool] = True

    kind: Literal["router"] = "router"
    routes: list[Route] = Field(default=[], description="Tried from the top. Several may share a name.")
    default: Annotated[str | None, PORT] = Field(
        default=None, min_length=1, title="Default route", description="The port to take when no route matches."
    )
    on: Template = Field(default=None, title="Look at", description="The text to match, if not the input.")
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

    async def run(self, step: Step) -> Outcome:
        text = as_text(step.input if self.on is None else await step.render_once("on", self.on)).strip()
        parts: dict[str, JsonValue] = {}

        async def ask_model() -> list[str]:
            chosen = await intent.choose(step, self, text)
            parts.update({name: part for name, part in chosen.items() if part and self.split})
            return list(chosen)[:1] if self.select == "first" else list(chosen)

        return Outcome(await self.choose(text, step.names(), ask_model), step.input, parts=parts or None)

    def calls_model(self) -> bool:
        return any(route.match == "intent" for route in self.routes)

    async def choose(
        self, text: str, names: Mapping[str, Any], ask_model: Callable[[], Awaitable[list[str]]] | None = None
    ) -> list[str]:
        """The ports to leave by. `ask_model` gives the intent routes that fit, and is called only if one is reached."""
        text, intended, ports, throttle = text.strip(), None, {}, Throttle()
        for route in self.routes:
            await throttle.yield_if_due()
            if route.match == "intent" and intended is None:
                intended = await ask_model() if ask_model else []
            if (
                route.name in (intended or ())
                if route.match == "intent"
                else await route.matches(text, self.ignore_case, names)
            ):
                ports[route.name] = None
                if self.select == "first":
                    break
        if not ports and self.default is None:
            tried = shorten(", ".join(map(str, self.routes)), 2000) or "nothing"
            message = f'{self.title} has no route for "{shorten(text, 200)}". It tried: {tried}. Add a default route.'
            raise StepError("no-route", message)
        return list(ports) or [str(self.default)]

    def templates(self) -> dict[str, JsonValue]:
        expressions: list[JsonValue] = [
            templates.as_template(as_text(r.value)) for r in self.routes if r.match == "expression"
        ]
        return {**super().templates(), "routes": expressions}

    def takes_one_port(self) -> bool:
        return self.select == "first"

    def summary(self) -> str:
        return f"Routes by {'its input' if self.on is None else as_text(self.on)}"

    def ports(self) -> list[str]:
        return list(dict.fromkeys([route.name for route in self.routes] + ([self.default] if self.default else [])))

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        def warning(code: str, message: str) -> Problem:
            return Problem("warning", code, self.id, f"{self.title} {message}")

        if self.default is None:
            yield warning("no-default", "fails on a text that matches no route. Add a default route.")
        for port in self.ports():
            if port not in wired:
                yield warning("unwired-port", f'has no edge from its route "{port}". Connect it, or remove the route.')
        for index, route in enumerate(self.routes):
            if route.match == "regex" and (fault := fault_in_pattern(as_text(route.value), self.ignore_case)):
                message = f"{self.title} cannot read the pattern of {route}: {fault}. Patterns use RE2's syntax."
                yield Problem("error", "invalid-field", self.id, message)
            earlier = self.routes[: min(index, _MOST_COMPARED)] if self.select == "first" else []
            if first := next((r for r in earlier if r.shadows(route, self.ignore_case)), None):
                yield warning("shadowed-route", f"never takes {route}, because {first} matches first. Move it up.")
