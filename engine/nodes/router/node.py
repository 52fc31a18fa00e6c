"""The `router` kind."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar, Literal

from pydantic import JsonValue

from engine.blocking import run_sync
from engine.errors import Problem, StepError
from engine.nodes.matching import pattern_error
from engine.nodes.router import intent
from engine.nodes.router.config import RouterConfig
from engine.runtime.definition.node import Fact, StepOutcome
from engine.runtime.execution.step import Step
from engine.runtime.execution.throttle import Throttle
from engine.templates import rendering
from engine.values import as_text, shorten

_MAX_COMPARED = 100  # routes, so that a router with thousands is still checked in linear time
_VERBS = {"exact": "is", "contains": "contains", "prefix": "starts with", "regex": "matches"}


class Router(RouterConfig):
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

    async def run(self, step: Step) -> StepOutcome:
        text = as_text(step.input if self.on is None else await step.render_once("on", self.on)).strip()
        parts: dict[str, JsonValue] = {}

        async def ask_model() -> list[str]:
            chosen = await intent.ask_model_for_routes(step, self, text)
            parts.update({name: part for name, part in chosen.items() if part and self.split})
            return list(chosen)[:1] if self.select == "first" else list(chosen)

        return StepOutcome(await self._choose_ports(text, step.variables(), ask_model), step.input, parts=parts or None)

    def calls_model(self) -> bool:
        return any(route.match == "intent" for route in self.routes)

    def choose(self, text: str, names: Mapping[str, Any], intended: Collection[str] = ()) -> list[str]:
        """The ports that a text would leave by, if the model chose the intent routes in `intended`. It blocks."""

        async def ask_model() -> list[str]:
            return list(intended)

        return run_sync(lambda: self._choose_ports(text, names, ask_model))

    async def _choose_ports(
        self, text: str, names: Mapping[str, Any], ask_model: Callable[[], Awaitable[list[str]]]
    ) -> list[str]:
        """The ports to leave by. `ask_model` gives the intent routes that fit, and is called only if one is reached."""
        text, intended, ports, throttle = text.strip(), None, {}, Throttle()
        for route in self.routes:
            await throttle.yield_if_due()
            if route.match == "intent" and intended is None:
                intended = await ask_model()
            if (
                route.name in (intended or ())
                if route.match == "intent"
                else await route.amatches(text, self.ignore_case, names)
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
            rendering.as_template(as_text(r.value)) for r in self.routes if r.match == "expression"
        ]
        return {**super().templates(), "routes": expressions}

    def takes_one_port(self) -> bool:
        return self.select == "first"

    def summary(self) -> str:
        return "" if self.on is None else f"Routes by {as_text(self.on)}"

    def facts(self) -> list[Fact]:
        return [Fact("split", "Every match")] if self.select == "all" else []

    def port_rules(self) -> dict[str, str]:
        values: dict[str, dict[str, list[str]]] = {}  # by port, and by how they are compared
        for route in self.routes:
            values.setdefault(route.name, {}).setdefault(route.match, []).append(as_text(route.value))
        rules = {port: [_describe_rule(*each) for each in by_match.items()] for port, by_match in values.items()}
        if self.default:
            rules.setdefault(self.default, []).append("otherwise")
        return {port: " or ".join(texts) for port, texts in rules.items()}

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
            if route.match == "regex" and (error_text := pattern_error(as_text(route.value), self.ignore_case)):
                message = f"{self.title} cannot read the pattern of {route}: {error_text}. Patterns use RE2's syntax."
                yield Problem("error", "invalid-field", self.id, message)
            earlier = self.routes[: min(index, _MAX_COMPARED)] if self.select == "first" else []
            if first := next((r for r in earlier if r.shadows(route, self.ignore_case)), None):
                yield warning("shadowed-route", f"never takes {route}, because {first} matches first. Move it up.")


def _describe_rule(match: str, values: list[str]) -> str:
    """The routes of one port that compare alike, such as: contains “bug”, “crash”."""
    if match not in _VERBS:
        return " or ".join(values)
    return f"{_VERBS[match]} {', '.join(f'“{value}”' for value in values)}"
