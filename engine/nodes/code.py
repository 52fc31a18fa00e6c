"""The `code` kind, which runs Python in a sandbox."""

import secrets
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue

from engine import limits
from engine.errors import Problem, StepError
from engine.runtime.definition.fields import CODE, MULTILINE
from engine.runtime.definition.node import Node
from engine.runtime.execution.retries import timeout_error
from engine.runtime.execution.step import Step
from engine.sandbox.code import client
from engine.sandbox.code.messages import Analysis, ExecutionRequest, NameRead

_SENT_BY_KEY = ("nodes", "decisions", "state", "run")  # each holds many values, of which code seldom reads all


class Code(Node):
    """Work out a value with Python, in a sandbox.

    It sees the names that a template sees, and its last expression is the result. It reaches no file, network, variable
    or process. It has 10 s unless `timeout` says otherwise.
    """

    icon: ClassVar[str] = "code"
    summary_is_code: ClassVar[bool] = True
    starter: ClassVar[dict[str, JsonValue]] = {"code": "input"}

    kind: Literal["code"] = "code"
    code: Annotated[str, CODE, MULTILINE] = Field(
        max_length=limits.CODE_LENGTH,
        description="Python. Its last expression is the result, and print goes to the log.",
    )

    async def run(self, step: Step) -> JsonValue:
        compute, seconds = step.context.interceptor.compute, self.timeout or limits.CODE_SECONDS
        analysis = await compute(client.aanalyse(self.code))
        if analysis.errors:
            raise StepError("code", f"{self.title} {analysis.errors[0]}")
        values = _values_read(analysis, step.variables())
        now = step.now() if analysis.modules & {"datetime", "time"} else None
        seed = step.observe("seed", secrets.token_hex) if "random" in analysis.modules else None
        execution = ExecutionRequest(self.code, analysis.results, list(values), now, seed)
        outcome = await compute(client.execute(execution, list(values.values()), seconds))
        if outcome.log:
            step.record("log", text=(await step.up_to_date_redactor()).redact_message(outcome.log))
        if outcome.is_out_of_time:
            raise timeout_error(step, seconds)
        if outcome.error:
            raise StepError("code", f"{self.title} {outcome.error}")
        return outcome.value

    def time_limit(self) -> float | None:
        """The sandbox keeps the time, so that the wait for a process does not count, and the log outlives a timeout."""
        return None if type(self).run is Code.run else super().time_limit()

    def reads(self) -> tuple[NameRead, ...]:
        """The places where the code is sure to read a name that it was given. It blocks."""
        return client.analyse(self.code).reads

    def may_read(self, name: str, key: str) -> bool:
        """Whether the code may read this key of a name, such as a variable of `state`. It blocks."""
        analysis = client.analyse(self.code)
        return name in analysis.uncertain or any(read.path[:2] in ((name,), (name, key)) for read in analysis.reads)

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        analysis = client.analyse(self.code)
        for error in analysis.errors:
            yield Problem("error", "bad-code", self.id, f"{self.title} {error}")
        if analysis.lacks_result and not analysis.errors:
            message = f"{self.title} gives null, since it does not end with an expression. Put the result last."
            yield Problem("warning", "no-result", self.id, message)

    def summary(self) -> str:
        """Its opening comment, or else its last line."""
        lines = self.code.strip().splitlines() or [""]
        if lines[0].startswith("#"):
            return lines[0].lstrip("# ")
        return next((line for line in reversed(lines) if line[:1] not in " \t)]}#"), "")


def _values_read(analysis: Analysis, variables: Mapping[str, Any]) -> dict[tuple[str, ...], Any]:
    """The values that code may read, by path. It is sent no others."""
    values: dict[tuple[str, ...], Any] = {}
    for name, value in variables.items():
        paths = [read.path for read in analysis.reads if read.path[0] == name]
        paths += [(name,)] if name in analysis.uncertain else []
        if paths and name in _SENT_BY_KEY:
            keys = value if (name,) in paths else [path[1] for path in paths]
            values |= {(name,): {}} | {(name, key): value[key] for key in keys if key in value}
        elif paths:
            values[name,] = value() if callable(value) else value  # `now` is read only on demand
    return values
