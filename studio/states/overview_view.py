"""An overview in the words and numbers that its page shows. Times are in the reader's time zone."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from urllib.parse import urlencode

from engine.services.monitoring.report import Bucket, Failure, Figures, FlowFigures, Overview, Waiting
from engine.values import format_cost, shorten

STATUSES = ("completed", "failed", "paused", "running", "cancelled")

# For each unit, how its axis and its tooltip name a bucket.
_TIME_FORMS = {
    "hour": ("{0:%H:%M}", "{0:%a} {0.day} {0:%b}, {0:%H:%M}"),
    "day": ("{0.day} {0:%b}", "{0:%a} {0.day} {0:%b}"),
    "week": ("{0.day} {0:%b}", "Week from {0.day} {0:%b %Y}"),
    "month": ("{0:%b %Y}", "{0:%B %Y}"),
    "year": ("{0:%Y}", "{0:%Y}"),
}


@dataclass
class Figure:
    """A number, and the address of what it counts. A zero has no address."""

    text: str = ""
    href: str = ""
    name: str = ""  # what it counts

    @classmethod
    def count(cls, number: int, query: str, name: str = "", page: str = "/runs") -> "Figure":
        return cls(f"{number:,}", f"{page}?{query}".removesuffix("?") if number else "", name)

    @classmethod
    def cost(cls, figures: Figures) -> "Figure":
        amount = format_cost(figures.cost)
        return cls(amount, cls.count(bool(figures.cost), figures.query).href, "cost")


@dataclass
class Bar:
    """One bucket of the plots."""

    tick: str
    title: str
    query: str
    values: dict[str, float]  # for each status, and the cost

    @classmethod
    def of(cls, bucket: Bucket, unit: str) -> "Bar":
        tick, title = (form.format(bucket.since) for form in _TIME_FORMS[unit])
        return cls(tick, title, bucket.query, {**bucket.runs, "cost": bucket.cost})


@dataclass
class FlowLine:
    """A row of the table of flows."""

    name: str
    href: str  # of its editor, if it has one
    tag: str
    figures: list[Figure]

    @classmethod
    def of(cls, flow: FlowFigures) -> "FlowLine":
        figures = [
            Figure.count(flow.count, flow.query, "runs"),
            *(Figure.count(flow.runs[name], _with(flow.query, status=name), name) for name in STATUSES),
            Figure.count(flow.tokens, flow.query, "tokens"),
            Figure.cost(flow),
        ]
        is_saved = flow.kind == "saved"
        return cls(flow.flow, f"/flows/{flow.flow_id}" if is_saved else "", "" if is_saved else flow.kind, figures)


@dataclass
class FailureLine:
    """A group of failures. `query` chooses its runs."""

    count: str
    flow: str
    node: str
    message: str
    run: str
    last: float
    query: str
    is_published: bool

    @classmethod
    def of(cls, failure: Failure) -> "FailureLine":
        texts = failure.flow, failure.node or "", shorten(failure.message, 400)
        return cls(
            f"{failure.count:,}", *texts, failure.run, failure.last.timestamp(), failure.query, failure.is_published
        )


@dataclass
class WaitingLine:
    """The requests that the same people may decide."""

    count: str
    deciders: str
    oldest: float
    query: str

    @classmethod
    def of(cls, group: Waiting) -> "WaitingLine":
        return cls(f"{group.count:,}", shorten(group.deciders, 200), group.oldest.timestamp(), group.query)


@dataclass
class Headline:
    """The figures at the top of the page."""

    runs: Figure = field(default_factory=Figure)
    completed: Figure = field(default_factory=Figure)
    needs_attention: Figure = field(default_factory=Figure)
    rejected: Figure = field(default_factory=Figure)
    waiting: Figure = field(default_factory=Figure)
    cost: Figure = field(default_factory=Figure)
    tokens: Figure = field(default_factory=Figure)
    evaluations: Figure = field(default_factory=Figure)

    @classmethod
    def of(cls, seen: Overview) -> "Headline":
        query = seen.total.query
        return cls(
            Figure.count(seen.total.count, query),
            Figure.count(seen.total.runs["completed"], _with(query, status="completed")),
            Figure.count(seen.needs_attention, _with(query, needs_attention="true")),
            Figure.count(seen.rejected, _with(query, cause="rejected")),
            Figure.count(sum(group.count for group in seen.waiting), "", page="/inbox"),
            Figure.cost(seen.total),
            Figure.count(seen.total.tokens, query),
            Figure.cost(seen.evaluations),
        )


def start_of(period: str, now: datetime) -> float:
    """When one of the page's ready periods begins. It is a whole hour, so that the first bar is a whole one."""
    hour = now.replace(minute=0, second=0, microsecond=0)
    match period:
        case "night":
            return (hour.replace(hour=18) - timedelta(days=1)).timestamp()
        case "7d" | "30d":
            return (hour.replace(hour=0) - timedelta(days=int(period[:-1]) - 1)).timestamp()
    return hour.timestamp() - 24 * 3600


def describe_period(seen: Overview) -> str:
    """Which runs the page counts, as a sentence."""
    ends = [(word, moment) for word, moment in (("since", seen.since), ("before", seen.until)) if moment]
    words = " and ".join(f"{word} {moment.day} {moment:%b %Y, %H:%M}" for word, moment in ends)
    return f"Runs that started {words}." if ends else "All runs."


def _with(query: str, **more: str) -> str:
    return f"{urlencode(more)}&{query}".removesuffix("&")
