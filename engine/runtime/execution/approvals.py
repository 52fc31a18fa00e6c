"""Asks for an approval that only certain people may give."""

from typing import Any

from pydantic import JsonValue

from engine.errors import StepError
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import Event
from engine.runtime.journal.signals import Halted, Rejected

APPROVERS_ERROR = "approvers"  # the type of the error of a request that could never be decided
_NAMES_PEOPLE = ("approvers", "quorum", "invite")  # with only `not_own`, a request waits for whoever else comes


async def request_approval(
    step: Step, kind: str, *, key: str = "", message: str, value: JsonValue, **terms: Any
) -> Event:
    """As `Step.interrupt`, but raises StepError at once if too few people could decide."""
    check = step.context.why_undecidable
    is_due = check and not terms.keys().isdisjoint(_NAMES_PEOPLE) and not step.has_asked(key)
    if check and is_due and (reason := await check(terms)):
        raise StepError(APPROVERS_ERROR, f"{step.node.title} {reason}", is_permanent=True)
    return step.interrupt(kind, key=key, message=message, value=value, **terms)


async def request_sign_off(step: Step, key: str, value: JsonValue, terms: dict[str, Any]) -> None:
    """Ask those who approved a value about an edit of it. Anything but a yes ends the run."""
    try:
        await request_approval(step, "approval", key=key, value=value, editable=False, **terms)
    except Rejected as rejection:  # a "rejected" edge would carry the refused value past the earlier yes
        raise Halted(rejection.as_error()) from None
    except StepError as error:  # and so would a "failed" edge, or a fallback
        raise Halted(await step.redacted_error(error)) from None
