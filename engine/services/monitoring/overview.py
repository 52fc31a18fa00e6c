"""The overview: what ran in a period, what failed and why, and what waits."""

import math
import time
from datetime import UTC, datetime, tzinfo
from typing import Any
from urllib.parse import urlencode

from engine import limits
from engine.origins import EVALUATION_ORIGIN
from engine.periods import Unit, divide
from engine.services.monitoring.report import Bucket, Failure, Figures, FlowFigures, Overview, Waiting
from engine.services.permissions import ANY_PROJECT, Permission, Principal, requires
from engine.store import Store
from engine.store.runs.causes import REJECTED
from engine.store.runs.filters import UNSAVED
from engine.store.runs.totals import FailureGroup, TotalReader

_EMPTY_DAYS = 62  # a plot begins at the first run if the period begins longer ago than this


class OverviewService:
    """Sums up runs. Its counts are those of the run list, for the same principal."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @requires(Permission.READ, on=ANY_PROJECT)
    def get(
        self, principal: Principal, since: float | None = None, until: float | None = None, zone: tzinfo | None = UTC
    ) -> Overview:
        """The overview of the runs that started at `since` or later, and before `until`. Days are those of `zone`."""
        with self._store.totals.read(principal.scope(Permission.READ)) as reader:
            return _OverviewBuilder(reader, since, until, zone).build(principal)


class _OverviewBuilder:
    """Makes one overview."""

    def __init__(self, reader: TotalReader, since: float | None, until: float | None, zone: tzinfo | None) -> None:
        self._reader, self._since, self._until, self._zone = reader, since, until, zone
        self._saved = reader.saved_flows()
        self._flows: dict[str, FlowFigures] = {}
        self._total = Figures(query=self._query())
        self._evaluations = Figures(query=self._query(origin=EVALUATION_ORIGIN))

    def build(self, principal: Principal) -> Overview:
        unit, edges = self._bucket_edges()
        series = [
            self._count_bucket(since, until) for since, until in zip(edges, [*edges[1:], self._until], strict=True)
        ]
        groups = self._reader.failures(self._since, self._until)
        faults = [group for group in groups if group.cause != REJECTED]
        waiting = [
            Waiting(deciders=who, count=count, oldest=self._time(oldest), query=urlencode({"deciders": who}))
            for who, count, oldest in self._reader.waiting(principal.scope(Permission.REVIEW))
        ]
        return Overview(
            since=None if self._since is None else self._time(self._since),
            until=None if self._until is None else self._time(self._until),
            total=self._total,
            flows=sorted(self._flows.values(), key=lambda flow: (-flow.count, flow.flow, flow.query)),
            failures=self._largest(faults),
            needs_attention=sum(group.runs for group in faults),
            rejected=sum(group.runs for group in groups if group.cause == REJECTED),
            waiting=waiting,
            unit=unit,
            series=series,
            evaluations=self._evaluations,
        )

    def _bucket_edges(self) -> tuple[Unit, list[float]]:
        """The unit of the series, and where each bucket begins. The last one takes all that is left of the period."""
        now = time.time()
        end = now if self._until is None else min(self._until, now)
        start = self._since
        if start is None or start < end - _EMPTY_DAYS * 86400:
            first = self._reader.first_start()
            start = max(start or 0, math.floor(end if first is None else min(first, end)))
        unit, edges = divide(start, end, self._zone)
        return unit, [start, *edges]

    def _count_bucket(self, since: float, until: float | None) -> Bucket:
        """Count a bucket's runs, and add them to their flows and to the total, so that no run is read twice."""
        end = None if until is None else self._time(until)
        bucket = Bucket(since=self._time(since), until=end, query=_query_string(since, until))
        for total in self._reader.totals(since, until):
            for figures in (
                [self._evaluations] if total.is_evaluation else [bucket, self._total, self._flow(total.flow)]
            ):
                figures.add(total)
        return bucket

    def _flow(self, flow: str) -> FlowFigures:
        if flow not in self._flows:
            kind = "saved" if flow in self._saved else "unsaved" if flow.startswith(UNSAVED) else "deleted"
            name = self._saved[flow] if kind == "saved" else self._reader.name_in_runs(flow)
            id = None if kind == "unsaved" else flow
            self._flows[flow] = FlowFigures(flow=name, flow_id=id, kind=kind, query=self._query(flow=flow))
        return self._flows[flow]

    def _largest(self, groups: list[FailureGroup]) -> list[Failure]:
        largest = sorted(groups, key=lambda group: (-group.runs, -group.last))[: limits.FAILURE_GROUPS]
        published = self._reader.published_among({group.flow for group in largest})
        return [
            Failure(
                flow=self._flow(group.flow).flow,
                flow_id=self._flow(group.flow).flow_id,
                is_published=group.flow in published,
                node=group.node,
                cause=group.cause,
                count=group.runs,
                **example._asdict(),
                first=self._time(group.first),
                last=self._time(group.last),
                query=self._query(flow=group.flow, node=group.node, cause=group.cause, needs_attention="true"),
            )
            for group, example in self._reader.examples(largest).items()
        ]

    def _time(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, UTC).astimezone(self._zone)

    def _query(self, **criteria: str | None) -> str:
        return _query_string(self._since, self._until, **criteria)


def _query_string(since: float | None, until: float | None, **criteria: Any) -> str:
    for name, moment in (("since", since), ("until", until)):
        if moment is not None:
            criteria[name] = datetime.fromtimestamp(moment, UTC).isoformat().replace("+00:00", "Z")
    return urlencode({name: value for name, value in criteria.items() if value}, safe=":")
