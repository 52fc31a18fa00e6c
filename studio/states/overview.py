"""The Overview page. Its period is decided by its address alone."""

import time
from urllib.parse import urlencode

import reflex as rx

from engine.errors import WaylineError
from engine.periods import parse_period
from engine.services.monitoring.report import Overview
from engine.times import reader_zone, to_reader_zone
from studio.backend import services
from studio.states.flow_limits import BudgetView
from studio.states.live import backing_off_refresh
from studio.states.overview_view import Bar, FailureLine, FlowLine, Headline, WaitingLine, describe_period, start_of
from studio.states.shell import NextEvents, call_service

PERIODS = {"night": "Last night", "24h": "24 hours", "7d": "7 days", "30d": "30 days", "custom": "Custom"}
FIRST_FAILURES = 8  # so that a bad night does not push the rest of the page out of sight
_REFRESH_SECONDS = 5


class OverviewState(rx.State):
    """The Overview page."""

    is_loaded: bool = False
    period: str = ""
    since: str = ""  # these two as the custom period's fields have them
    until: str = ""
    error: str = ""
    description: str = ""
    unit: str = ""
    headline: Headline = Headline()
    bars: list[Bar] = []
    flows: list[FlowLine] = []
    failures: list[FailureLine] = []
    shows_all_failures: bool = False
    unlisted_failures: int = 0
    waiting: list[WaitingLine] = []
    budgets: list[BudgetView] = []

    @rx.event
    async def load(self) -> None:
        await self._load_overview()

    @rx.event
    async def refresh(self) -> None:
        await self._load_overview()

    @rx.event
    def choose_period(self, period: str) -> NextEvents:
        """A custom period begins as the one on screen."""
        kept = {"since": self.since, "until": self.until} if period == "custom" else {}
        return _go_to(period, kept)

    @rx.event
    def show_all_failures(self, shows_all: bool) -> None:
        self.shows_all_failures = shows_all

    @rx.event
    def choose_times(self, form: dict[str, str]) -> NextEvents:
        return _go_to("custom", {name: form.get(name, "") for name in ("since", "until")})

    async def _load_overview(self) -> None:
        try:
            since, until = self._read_period()
        except WaylineError as error:
            self._update(error=str(error), is_loaded=True)
            return
        async with backing_off_refresh(self, at_least=_REFRESH_SECONDS):
            self._show(await call_service(self, services().overview.get, since, until, reader_zone.get()))
            self._update(budgets=list(map(BudgetView.of, await call_service(self, services().limits.budgets))))

    def _read_period(self) -> tuple[float | None, float | None]:
        given = self.router.url.query_parameters
        period = "custom" if given.get("since") or given.get("until") else given.get("period", "")
        self._update(period=period if period in PERIODS else "24h")
        if self.period == "custom":
            return parse_period(given.get("since", ""), given.get("until", ""), reader_zone.get())
        return start_of(self.period, to_reader_zone(time.time())), None

    def _show(self, seen: Overview) -> None:
        since, until = (f"{moment:%Y-%m-%dT%H:%M}" if moment else "" for moment in (seen.since, seen.until))
        self._update(
            is_loaded=True,
            since=since,
            until=until,
            error="",
            description=describe_period(seen),
            unit=seen.unit,
            headline=Headline.of(seen),
            bars=[Bar.of(bucket, seen.unit) for bucket in seen.series],
            flows=list(map(FlowLine.of, seen.flows)),
            failures=list(map(FailureLine.of, seen.failures)),
            unlisted_failures=seen.needs_attention - sum(failure.count for failure in seen.failures),
            waiting=list(map(WaitingLine.of, seen.waiting)),
        )

    def _update(self, **values: object) -> None:
        """Set those that have changed. Whatever is set is sent to the page."""
        for name, value in values.items():
            if getattr(self, name) != value:
                setattr(self, name, value)


def _go_to(period: str, times: dict[str, str]) -> NextEvents:
    query = {name: value for name, value in {"period": period, **times}.items() if value}
    return rx.redirect(f"/overview?{urlencode(query, safe=':')}")
