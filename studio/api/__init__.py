"""The HTTP API. docs/http-api.md describes it."""

from fastapi import FastAPI

from studio import __version__
from studio.api import errors, flows, runs, ways_in
from studio.api.rules import ANYONE


def create_api() -> FastAPI:
    api = FastAPI(
        title="Wayline",
        version=__version__,
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's viewers load from a CDN
        redoc_url=None,
        responses={"4XX": {"model": errors.Refusal}},
    )
    api.get("/api/health", dependencies=[ANYONE])(health)
    api.include_router(flows.router, prefix="/api")
    api.include_router(runs.router, prefix="/api")
    api.include_router(ways_in.router)
    errors.install(api)
    return api


async def health() -> dict[str, str]:
    return {"status": "ok"}
