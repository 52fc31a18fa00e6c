"""The overview, and the metrics for Prometheus."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse

from engine.periods import checked_zone, parse_period
from engine.services import Principal
from engine.services.monitoring.metrics import CONTENT_TYPE, MetricsService
from engine.services.monitoring.overview import OverviewService
from engine.services.monitoring.report import Overview
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.api.runs import Since, Until
from studio.backend import services

router = APIRouter(tags=["monitoring"], route_class=PooledRoute)


@router.get("/api/overview")
def get_overview(
    principal: Annotated[Principal, authorized_for(OverviewService.get)],
    since: Since = "",
    until: Until = "",
    zone: Annotated[str, Query(description="The time zone of the series' days, such as Europe/Paris.")] = "UTC",
) -> Overview:
    """What ran in a period, what failed and why, and what waits. Each `query` is for `GET /api/runs`."""
    there = checked_zone(zone)
    return services().overview.get(principal, *parse_period(since, until, there), there)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(principal: Annotated[Principal, authorized_for(MetricsService.scrape)]) -> Response:
    """Gauges in Prometheus's text format."""
    return Response(services().metrics.scrape(principal), media_type=CONTENT_TYPE)
