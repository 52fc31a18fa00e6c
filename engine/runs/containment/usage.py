"""What a contained run would have taken alone, and what was paid for it."""

from itertools import pairwise
from typing import NamedTuple

from engine.runs.containment.sharing import call_records
from engine.store import Store


class Usage(NamedTuple):
    """A run's `cost`, `tokens` and `seconds` as if it had shared no call, and the cost that was really `paid`."""

    cost: float
    tokens: int
    seconds: float
    paid: float


def usage_of(store: Store, run: str) -> Usage:
    """Add up a run's journal. Its time leaves out skipped waits, and the time between a crash and a resume. Blocks."""
    events = store.journal.read(run)
    calls = [event for event in events if event.type == "model_call"]
    elapsed = sum(late["time"] - early["time"] for early, late in pairwise(events) if late.type != "workflow_start")
    records = call_records(events)
    saved = records[-1]["value"]["clock_alone"] - records[-1]["value"]["clock"] if records else 0
    return Usage(
        cost=sum(call["cost"] or 0 for call in calls),
        tokens=sum(call["tokens"]["input"] + call["tokens"]["output"] for call in calls),
        seconds=round(max(elapsed + saved, 0), 3),
        paid=sum(call["cost"] or 0 for call in calls if not call.get("shared")),
    )
