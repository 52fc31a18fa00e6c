"""The HTTP API. docs/http-api.md describes it."""

from fastapi import FastAPI

from engine.flow.schema import flow_schema
from studio import __version__
from studio.api import (
    assistant,
    channels,
    collections,
    connections,
    datasets,
    editor,
    errors,
    evaluations,
    examples,
    flows,
    gates,
    integrations,
    marks,
    models,
    monitoring,
    oauth,
    presence,
    projects,
    public,
    recovery,
    runs,
    shares,
    tables,
    team,
    uploads,
)
from studio.api.revocation import RevocationMiddleware
from studio.api.rules import ANYONE


def create_api() -> FastAPI:
    api = FastAPI(
        title="Wayline",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's viewers load from a CDN
        redoc_url=None,
        responses={"4XX": {"model": errors.ErrorResponse}},
    )
    api.get("/api/health", dependencies=[ANYONE])(health)
    api.get("/api/flow.schema.json", dependencies=[ANYONE])(flow_schema)
    for routes in (
        flows,
        gates,
        runs,
        uploads,
        tables,
        evaluations,
        datasets,
        examples,
        team,
        editor,
        assistant,
        marks,
        models,
        presence,
        connections,
        oauth,
        channels,
        collections,
        projects,
        shares,
        recovery,
    ):
        api.include_router(routes.router, prefix="/api")
    api.include_router(monitoring.router)
    api.include_router(integrations.router)
    api.include_router(public.router)
    api.add_middleware(RevocationMiddleware)
    errors.install_handlers(api)
    return api


async def health() -> dict[str, str]:
    return {"status": "ok"}
