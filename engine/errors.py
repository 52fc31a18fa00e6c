"""Wayline's exceptions, and `Problem`, which reports a mistake in a flow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice
from typing import Literal


@dataclass(frozen=True)
class Problem:
    """One finding of a flow's checks. An error stops the flow from running; a warning does not."""

    severity: Literal["error", "warning"]
    code: str
    node: str | None
    message: str
    flow: tuple[str, ...] = ()  # the keys in `flows` that lead to the sub-flow where it is

    def as_json(self) -> dict[str, str | None]:
        return {"severity": self.severity, "code": self.code, "node": self.node, "message": self.message}

    def inside(self, *keys: str) -> "Problem":
        """The same problem, as the flow that contains this sub-flow reports it."""
        message = f'In the sub-flow "{keys[-1]}": {self.message}' if keys and not self.flow else self.message
        return replace(self, message=message, flow=(*keys, *self.flow))


class WaylineError(Exception):
    """A request was refused. The message names the cause and the remedy."""


class FlowError(WaylineError):
    """A flow cannot be read or run; `problems` lists every reason."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(problem.message for problem in problems))
        self.problems = list(problems)


class TooLarge(WaylineError):
    """Input is past a limit on size."""


class NotFound(WaylineError):
    """No flow, run or interrupt has that id."""


class Conflict(WaylineError):
    """Someone else was first: the interrupt is decided, the flow has changed, or the run has moved on."""


class NotRecoverable(Conflict):
    """A run cannot be resumed or replaced. `reason` says why, for programs."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class OverBudget(WaylineError):
    """A flow has used up its monthly budget."""


class Forbidden(WaylineError):
    """This account may not do that."""


class RateLimited(WaylineError):
    """A limit on rate has been reached."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class StoreError(WaylineError):
    """The database cannot be opened or written."""


class StepError(Exception):
    """A step failed. This ends up in the run's result, and is never raised to the caller.

    A node's `retry` gives up if the error `is_permanent`, and otherwise waits for at least `retry_delay` seconds.
    """

    def __init__(
        self, type: str, message: str, node: str | None = None, *, is_permanent: bool = False, retry_delay: float = 0
    ) -> None:
        message = message.encode(errors="replace").decode()  # it may quote what the journal could not store
        super().__init__(message)
        self.type, self.message, self.node = type, message, node
        self.is_permanent, self.retry_delay = is_permanent, retry_delay

    def as_json(self) -> dict[str, str | None]:
        return {"type": self.type, "node": self.node, "message": self.message}


def reword_error(error: StepError, message: str, node: str | None = None) -> StepError:
    """The same failure with another message. `node` is where it happened, unless the error knows that."""
    return StepError(
        error.type, message, error.node or node, is_permanent=error.is_permanent, retry_delay=error.retry_delay
    )


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing if no known word is near."""
    alike = (other for other in known if len(other) <= 3 * len(word) <= 9 * len(other))  # no other can be near
    nearest = get_close_matches(word, list(islice(alike, 1000)), n=1) if len(word) <= 100 else []
    return f' Did you mean "{nearest[0]}"?' if nearest else ""


_REMEDIES = {
    "flow": "It may have been deleted.",
    "run": "`wayline runs` lists them.",
    "interrupt": "`wayline runs` lists what is waiting.",
    "evaluation": "Check its id. It may have been deleted.",
    "batch": "Check the link.",
    "dataset": "It may have been deleted.",
    "trigger": '"Use this flow" in the studio lists them.',
}


def no_such(noun: str, id: str) -> NotFound:
    """The error for an id that names nothing. Something in a project that the caller cannot see gets the same."""
    which = "this id" if noun == "trigger" else f'the id "{id}"'  # a webhook's id is part of its address
    return NotFound(f"There is no {noun} with {which}. {_REMEDIES[noun]}")
