"""Made-up decisions, with which a contained run shows what would happen beyond a request."""

import time
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from engine.errors import StepError, WaylineError
from engine.runs.containment.interceptor import Request
from engine.runs.decisions import Decision
from engine.runtime.execution.effects import CONTAINED
from engine.values import as_text, to_json

ANY_APPROVAL = "*"
ASKS = "It would ask: "  # begins the line in the step's log


def decide_as_scripted(request: Request, script: Mapping[str, Any]) -> bool:
    """Log a request, and record the script's decision for it. Returns whether there is one.

    A node's entry holds for all of its requests, unless it is a list, which is used up in order.
    Raises StepError if the decision does not fit the request.
    """
    step, asked = request.step, request.fields | {"node": request.step.node.id, "quorum": 1}
    step.record("log", text=f"{ASKS}{asked['message']}{_terms_of(request.fields)}")
    is_approval = asked["kind"] in ("approval", "tool")
    entry = script.get(step.node.id, script.get(ANY_APPROVAL) if is_approval else None)
    if isinstance(entry, list):
        made = sum(decision["node"] == step.node.id for decision in step.history.decisions.values())
        entry = entry[made] if made < len(entry) else None
    if entry is None:
        return False
    try:
        if entry == "expire" and "on_expiry" in asked:
            fields = {
                "decision": asked["on_expiry"],
                "comment": "Nobody decided in time.",
                "by": "expiry",
                "expired": True,
            }
        else:
            fields = _as_decision(entry, is_approval=is_approval).validate_against(asked, by="the rehearsal")
    except (WaylineError, ValidationError) as error:
        cause = f" {error}" if isinstance(error, WaylineError) else ""
        options = _options(asked) if is_approval else 'an answer, or "reject"'
        message = f"The decision for {step.node.title} does not fit.{cause} It takes: {options}."
        raise StepError(CONTAINED, message, step.node.id) from None
    step.record("decision", id=asked["id"], at=time.time(), **fields)
    return True


def _as_decision(entry: Any, *, is_approval: bool) -> Decision:
    if isinstance(entry, dict) and "decision" in entry:
        return Decision.model_validate(entry)
    if entry in ("approve", "reject"):
        return Decision(decision=entry)
    return Decision(decision="choose" if is_approval else "answer", value=entry)


def _terms_of(asked: Mapping[str, Any]) -> str:
    """Who would decide, and about which call."""
    names = ("tool", "approvers", "invite", "quorum", "not_own", "choices", "on_expiry")
    terms = [f"{name}: {as_text(asked[name])}" for name in names if name in asked]
    return f" ({'; '.join(terms)})" if terms else ""


def _options(asked: Mapping[str, Any]) -> str:
    words = ["approve", "reject", *asked.get("choices", ()), *(["expire"] if "on_expiry" in asked else [])]
    edits = [{"decision": "approve", "value": "the edited value"}] if asked.get("editable") else []
    return ", ".join(map(to_json, [*words, *edits]))
