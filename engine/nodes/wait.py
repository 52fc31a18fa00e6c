"""The `wait` kind, which is a durable timer."""

import time
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine import limits
from engine.errors import Problem, StepError
from engine.runtime.definition.fields import TEMPLATE
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step
from engine.templates.rendering import strings_with_tags
from engine.times import parse_time
from engine.values import format_duration, shorten, to_json


class Wait(Node):
    """Hold the branch for a while, or until a given time, then pass the input on."""

    icon: ClassVar[str] = "timer"
    passes_input_on: ClassVar[bool] = True
    only_combines: ClassVar[bool] = True
    starter: ClassVar[dict[str, JsonValue]] = {"seconds": 5}

    kind: Literal["wait"] = "wait"
    seconds: int | float | None = Field(
        default=None, ge=0, le=limits.MAX_WAIT_SECONDS, description="How long. A restart does not reset it."
    )
    until: Annotated[str | None, TEMPLATE] = Field(
        default=None,
        description="In place of seconds: a time such as 2030-01-31T09:00+01:00. Without an offset, it is in UTC.",
    )

    async def run(self, step: Step) -> JsonValue:
        if self.until is None:
            await step.sleep(self.seconds or 0)
        else:
            await step.sleep(await step.amemoize("end", lambda: self._render_end(step)) - time.time())
        return step.input

    async def _render_end(self, step: Step) -> float:
        return self._parse_end(await step.arender(self.until))

    def _parse_end(self, value: JsonValue) -> float:
        """The Unix time at which the wait ends. Raises StepError."""
        try:
            end = parse_time(value).timestamp()
            if end - time.time() > limits.MAX_WAIT_SECONDS:
                raise ValueError("is more than 10 years away, which is the limit")
        except ValueError as error:
            raise StepError("value", f"{self.title} cannot wait until {shorten(to_json(value))}: it {error}.") from None
        return end

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        if self.seconds is None and self.until is None:
            yield Problem("error", "invalid-field", self.id, f'{self.title} needs "seconds" or "until".')
        elif self.seconds is not None and self.until is not None:
            yield Problem("error", "invalid-field", self.id, f'{self.title} has both "seconds" and "until". Empty one.')
        elif self.until is not None and not any(strings_with_tags(self.until)):
            try:
                self._parse_end(self.until)
            except StepError as error:
                yield Problem("error", "invalid-field", self.id, error.message)

    def summary(self) -> str:
        if self.seconds is None:
            return f"Until {self.until}" if self.until else ""
        return format_duration(self.seconds)
