"""What a `decision` event means to the step that asked, and to the templates after it."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import JsonValue

from engine.runtime.journal.signals import Rejected

REFUSALS = ("reject", "choose")  # after either, the value does not go on
WHO_DECIDES = ("approvers", "not_own", "quorum", "invite")  # the keys of an `interrupt` event that say so
BREAKPOINT = "breakpoint"  # the kind of its interrupt
PASSES = ("continue", "step")  # the decisions at a breakpoint, which approve nothing
_SIGN_OFF_TERMS = (*WHO_DECIDES, "mailbox", "remind_after")
EDITED = 'This value was edited after "'  # the two openings of a sign-off's message
PINNED = 'This value is pinned, and is used in place of one made from what "'


def successor_id(interrupt: str) -> str:
    """The id of the interrupt that an edit opens in place of this one."""
    return hashlib.sha256(f"{interrupt} edited".encode()).hexdigest()[:16]


def vote_of(decision: Mapping[str, Any]) -> dict[str, Any]:
    """One person's yes, as an entry of `approvals`."""
    return {name: decision[name] for name in ("by", "at", "comment", "invitee") if name in decision}


def sign_off_terms(asked: Mapping[str, Any], opening: str = EDITED) -> dict[str, Any]:
    """How to ask again those who approved a request. One that was a sign-off itself still names its own approval."""
    earlier = next(filter(asked["message"].startswith, (EDITED, PINNED)), None)
    rest = asked["message"].removeprefix(earlier) if earlier else f'{asked["node"]}" had approved. May it go on?'
    return {"message": opening + rest, **{name: value for name, value in asked.items() if name in _SIGN_OFF_TERMS}}


def rejection_of(node: str, decision: Mapping[str, Any], shown: JsonValue) -> Rejected:
    """The signal for a decision that is one of the REFUSALS."""
    return Rejected(node, {"value": shown, "comment": decision["comment"]}, decision.get("choice"))


def as_template_value(decision: Mapping[str, Any]) -> dict[str, JsonValue]:
    """A decision as `decisions.<id>` gives it."""
    votes = decision.get("approvals") or [decision]
    return {
        "by": [vote["by"] for vote in votes],
        "at": datetime.fromtimestamp(decision.get("at", decision["time"]), UTC).isoformat(timespec="milliseconds"),
        "comment": "\n".join(vote["comment"] for vote in votes if vote["comment"]),
    }
