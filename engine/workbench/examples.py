"""Turns a past run into examples: what the flow was given, what it proposed, and what it should have said."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from engine.runtime.journal import paths
from engine.runtime.journal.decisions import REFUSALS
from engine.store.datasets.editing import INPUT, NewRow
from engine.store.datasets.history import PastRun, Period, Request
from engine.values import to_json

EXPECTED = "expected"
COLUMNS = (INPUT, EXPECTED, "proposed", "decision", "comment", "step", "run")
_UNKNOWN = ""


@dataclass
class Review:
    """One value's way through a run's approvals: the edits of a quorum, further sign-offs, and redrafts."""

    requests: list[Request] = field(default_factory=list)

    def continues_with(self, asked: dict[str, Any]) -> bool:
        last, decision = self.requests[-1]
        if "replaces" in asked:
            return asked["replaces"] == last["id"]
        if decision is None:
            return False
        is_same_step = paths.without_visits(asked["path"]) == paths.without_visits(last["path"])
        if decision["decision"] in REFUSALS and is_same_step:
            return True
        is_sign_off = not is_same_step and not paths.are_different_items(asked["path"], last["path"])
        return is_sign_off and to_json(asked["value"]) == to_json(decision.get("value", last["value"]))

    def is_inherited(self) -> bool:
        """Whether all of it took place in an earlier run, which this one replaces or is a fork of."""
        return all(asked.get("inherited") for asked, _ in self.requests)

    def corrections(self, period: Period | None = None, step: str | None = None) -> list[Request]:
        """The requests that a person edited or refused. An edit counts once its quorum has approved it."""
        since, until = period or Period()
        return [
            Request(asked, decision)
            for asked, decision in self.requests
            if decision and not decision.get("expired") and decision["decision"] != "edit"
            if decision["decision"] in REFUSALS or "value" in decision or "replaces" in asked
            if step in (None, paths.place_of(asked))
            if (since is None or since <= decision["at"]) and (until is None or decision["at"] < until)
        ]

    def expected(self) -> JsonValue:
        """What the last person to decide approved, or suggested in its place."""
        for asked, decision in reversed(self.requests):
            if decision and not decision.get("expired") and decision["decision"] != "edit":
                if decision["decision"] in REFUSALS:
                    return decision.get("suggestion", _UNKNOWN)
                return decision.get("value", asked["value"])
        return _UNKNOWN

    def verdict(self) -> str:
        """The first correction, or else how it stands."""
        decisions = [decision for _, decision in self.corrections() or self.requests[:1] if decision]
        if not decisions or decisions[0]["decision"] == "edit":
            return _UNKNOWN
        if (first := decisions[0]).get("expired"):
            return "expired"
        if first["decision"] in REFUSALS:
            return first.get("choice", "rejected")
        return "edited" if self.corrections() else "approved"

    def comment(self) -> str:
        decisions = (decision for _, decision in self.requests if decision and not decision.get("expired"))
        said = (vote["comment"] for decision in decisions for vote in decision.get("approvals", [decision]))
        return "\n".join(dict.fromkeys(filter(None, said)))


def reviews_in(run: PastRun) -> list[Review]:
    """A run's reviews. The first is of the value that an evaluation scores."""
    reviews: list[Review] = []
    for request in run.requests:
        review = next((one for one in reversed(reviews) if one.continues_with(request.asked)), None)
        if review is None:
            reviews.append(review := Review())
        review.requests.append(request)
    return reviews


def example_of(run: PastRun, review: Review | None = None) -> NewRow:
    """The example of one of a run's reviews. By default it is of the first, or without any of the run's output."""
    review = review or next(iter(reviews_in(run)), None)
    source, cells = f"run {run.id}", dict.fromkeys(COLUMNS, _UNKNOWN) | {INPUT: run.input, "run": run.id}
    if review:
        asked = review.requests[0].asked
        cells |= {"proposed": asked["value"], EXPECTED: review.expected(), "decision": review.verdict()}
        cells |= {"comment": review.comment(), "step": paths.place_of(asked)}
        source += "" if asked is run.requests[0].asked else f" {asked['id']}"
    elif run.status == "completed":
        cells |= {"proposed": run.output, EXPECTED: run.output}
    else:
        cells |= {"decision": run.status, "comment": run.error}
    if run.rating:
        cells["decision"] = ", ".join(filter(None, [str(cells["decision"]), f"rated {run.rating}"]))
        cells[EXPECTED] = cells[EXPECTED] if run.rating == "good" else _UNKNOWN
    return NewRow(cells, source)
