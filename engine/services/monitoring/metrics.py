"""Metrics in Prometheus's text format. All are read from the database, so every studio on it gives the same.

They are gauges: a resumed run changes its status, and pruning removes runs, so any of them can go down.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from threading import Lock

from cachetools import TTLCache
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4 as CONTENT_TYPE
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from engine import limits
from engine.services.monitoring.report import Figures
from engine.services.permissions import ANY_PROJECT, Permission, Principal, requires
from engine.store import Store
from engine.store.runs.filters import UNSAVED
from engine.store.runs.totals import Total, TotalReader
from engine.store.scopes import Scope

__all__ = ["CONTENT_TYPE", "MetricsService"]

_MANY_RUNS = 50_000  # counting more takes long enough that a count is kept
_KEPT_SECONDS = 60
_OTHER = ("(other)", "")

Labels = tuple[str, str]  # a flow's name and id


class MetricsService:
    """Answers Prometheus's scrapes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._kept: TTLCache[Scope, list[Gauge]] = TTLCache(maxsize=32, ttl=_KEPT_SECONDS)
        self._counting = Lock()  # so that scrapes that come together share one count

    @requires(Permission.READ, on=ANY_PROJECT)
    def scrape(self, principal: Principal) -> bytes:
        """The metrics of the flows that the principal may read."""
        scope = principal.scope(Permission.READ)
        gauges = self._of_runs(scope)
        with self._store.totals.read(scope) as reader:
            return generate_latest(_Collected([*gauges, *_of_queues(reader, principal.scope(Permission.REVIEW))]))

    def _of_runs(self, scope: Scope) -> list[Gauge]:
        with self._counting:
            if (gauges := self._kept.get(scope)) is None:
                with self._store.totals.read(scope) as reader:
                    totals = reader.totals()
                    gauges = list(_of_flows(totals, _labels(reader, totals)))
                if sum(total.runs for total in totals) > _MANY_RUNS:
                    self._kept[scope] = gauges
        return gauges


class _Collected(Collector):
    """Gauges that have been read, in the form that `generate_latest` takes."""

    def __init__(self, gauges: list[Gauge]) -> None:
        self._gauges = gauges

    def collect(self) -> list[Gauge]:
        return self._gauges


def _labels(reader: TotalReader, totals: list[Total]) -> dict[str, Labels]:
    """The labels of each saved flow and of the busiest others, whose number nothing else limits."""
    labels = {id: (name, id) for id, name in reader.saved_flows().items()}
    others: Counter[str] = Counter()
    for total in sorted(totals):
        if total.flow not in labels:
            others[total.flow] += total.runs
    for flow, _ in others.most_common(limits.OTHER_FLOWS_IN_METRICS):
        labels[flow] = (reader.name_in_runs(flow), "" if flow.startswith(UNSAVED) else flow)
    return labels


def _of_flows(totals: list[Total], labels: dict[str, Labels]) -> Iterator[Gauge]:
    flows = defaultdict(lambda: Figures(query=""), {flow: Figures(query="") for flow in labels.values()})
    evaluations = Figures(query="")
    for total in totals:
        (evaluations if total.is_evaluation else flows[labels.get(total.flow, _OTHER)]).add(total)
    runs = Gauge("wayline_runs", "Stored runs, apart from those of evaluations.", labels=["flow", "flow_id", "status"])
    cost = Gauge("wayline_cost_dollars", "What the stored runs' model calls cost.", labels=["flow", "flow_id"])
    tokens = Gauge("wayline_tokens", "The tokens of the stored runs' model calls.", labels=["flow", "flow_id"])
    for flow, figures in sorted(flows.items()):
        for status, count in figures.runs.items():
            runs.add_metric([*flow, status], count)
        cost.add_metric(flow, figures.cost)
        tokens.add_metric(flow, figures.tokens)
    yield from (runs, cost, tokens)
    yield Gauge("wayline_evaluation_cost_dollars", "What the stored runs of evaluations cost.", evaluations.cost)


def _of_queues(reader: TotalReader, inbox: Scope) -> Iterator[Gauge]:
    waiting = reader.waiting(inbox)
    age = max(time.time() - waiting[0].oldest, 0) if waiting else 0
    yield Gauge("wayline_waiting_requests", "Requests in the inbox.", sum(group.requests for group in waiting))
    yield Gauge("wayline_oldest_waiting_request_age_seconds", "How long the oldest request has waited, or 0.", age)
    yield Gauge("wayline_queued_runs", "Runs that wait for a worker or for their turn.", reader.queued())
    if (workers := reader.workers()) is not None:
        yield Gauge("wayline_workers", "Workers that are alive.", workers)
