"""`wayline overview`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine.values import shorten
from studio.cli.connect import open_services
from studio.cli.output import Json, print_json, print_out
from studio.cli.runs import Since, Until

if TYPE_CHECKING:
    from engine.services.monitoring.report import Figures, Overview

_STATUSES = ("completed", "failed", "paused", "running", "cancelled")
_SHOWN_FAILURES = 10


def overview(since: Since = "", until: Until = "", json: Json = False) -> None:
    """Sum up the runs of a period, or of the last 24 hours: what failed and why, and what waits."""
    from engine.periods import parse_period

    period = parse_period(since or ("" if until else "24h"), until, zone=None)
    services, principal = open_services()
    seen = services.overview.get(principal, *period, zone=None)
    if json:
        print_json(seen.model_dump(mode="json"))
    else:
        print_out("\n".join([*_flow_lines(seen), *_failure_lines(seen), *_waiting_lines(seen)]))


def _flow_lines(seen: Overview) -> Iterator[str]:
    ends = (("since", seen.since), ("until", seen.until))
    period = " ".join(f"{word} {moment:%Y-%m-%d %H:%M}" for word, moment in ends if moment)
    if not seen.flows:
        yield f"No runs {period}."
    else:
        width = max(len(shorten(name, 40)) for name in ["All flows", *(flow.flow for flow in seen.flows)])

        def line(name: str, figures: Figures) -> str:
            counts = "".join(f"{figures.runs[status]:>11,}" for status in _STATUSES)
            return f"{shorten(name, 40):<{width}}{counts}{figures.tokens:>15,}{f'${figures.cost:,.2f}':>12}"

        yield f"Runs {period}"
        yield " " * width + "".join(f"{status:>11}" for status in _STATUSES) + f"{'tokens':>15}{'cost':>12}"
        yield from (line(flow.flow, flow) for flow in seen.flows)
        if len(seen.flows) > 1:
            yield line("All flows", seen.total)
    if seen.evaluations.count:
        yield f"Evaluations, which are not counted here, cost ${seen.evaluations.cost:,.2f}."


def _failure_lines(seen: Overview) -> Iterator[str]:
    if shown := seen.failures[:_SHOWN_FAILURES]:
        yield "\nFailures (`wayline runs --cause CAUSE` lists the runs)"
    for failure in shown:
        place = shorten(failure.flow, 40) + (f" at {shorten(failure.node, 40)}" if failure.node else "")
        yield f"{failure.count:>7,}  {place}  {failure.cause}\n{'':9}{shorten(failure.message, 110)}"
    if rest := seen.needs_attention - sum(failure.count for failure in shown):
        yield f"{rest:>7,}  with other causes"


def _waiting_lines(seen: Overview) -> Iterator[str]:
    if seen.waiting:
        yield "\nWaiting now"
    for group in seen.waiting:
        yield f"{group.count:>7,}  for {shorten(group.deciders, 60)}, the oldest since {group.oldest:%Y-%m-%d %H:%M}"
