from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.errors import Problem, StepError
from engine.runtime.fields import PORT, Part, Template
from engine.runtime.node import Node, Outcome
from engine.runtime.step import Step
from engine.values import as_text, shorten


class Route(Part):
    name: Annotated[str, PORT] = Field(min_length=1, description="The port that a match leaves by.")
    match: Literal["exact", "contains", "prefix"] = Field(default="exact", description="How the text is compared.")
    value: str | int | float | bool = Field(description="What to look for.")

    def matches(self, text: str, ignore_case: bool) -> bool:
        wanted = as_text(self.value)
        if ignore_case:
            text, wanted = text.casefold(), wanted.casefold()
        match self.match:
            case "exact":
                return text == wanted
            case "contains":
                return wanted in text
            case "prefix":
                return text.startswith(wanted)

    def shadows(self, later: "Route", ignore_case: bool) -> bool:
        """Whether this route takes every text that `later` would."""
        breadth = ["exact", "prefix", "contains"].index
        return breadth(self.match) >= breadth(later.match) and self.matches(as_text(later.value), ignore_case)

    def __str__(self) -> str:
        return f'{self.name} ({self.match} "{as_text(self.value)}")'


class Router(Node):
    """Send the input down the first route that matches."""

    icon: ClassVar[str] = "split"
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
    ignore_case: bool = Field(default=False, description="Treat upper and lower case alike.")

    async def run(self, step: Step) -> Outcome:
        text = as_text(step.input if self.on is None else step.render(self.on))
        return Outcome(self.choose(text), step.input)

    def choose(self, text: str) -> str:
        text = text.strip()
        port = next((route.name for route in self.routes if route.matches(text, self.ignore_case)), self.default)
        if port is None:
            tried = ", ".join(map(str, self.routes)) or "nothing"
            message = f'{self.title} has no route for "{shorten(text, 200)}". It tried: {tried}. Add a default route.'
            raise StepError("no-route", message)
        return port

    def summary(self) -> str:
        return f"Routes by {'the text of its input' if self.on is None else as_text(self.on)}"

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
            if first := next((r for r in self.routes[:index] if r.shadows(route, self.ignore_case)), None):
                yield warning("shadowed-route", f"never takes {route}, because {first} matches first. Move it up.")
