"""The route class of every router in the API."""

import asyncio
import contextvars
import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from fastapi.routing import APIRoute

from engine.store.thread_pool import ElasticPool

_writers = ElasticPool(40)  # as many as FastAPI's own pool has


class Route(APIRoute):
    """A route whose endpoint, if it is a plain function that may write, stays out of FastAPI's thread pool.

    Writes that wait for a locked database would use that pool up, and reads and pages need it.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        may_write = set(options.get("methods") or ["GET"]) != {"GET"}
        is_moved = may_write and not inspect.iscoroutinefunction(endpoint)
        super().__init__(path, _in_writers_pool(endpoint) if is_moved else endpoint, **options)


def _in_writers_pool(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(endpoint)
    async def call(**arguments: Any) -> Any:
        work = partial(contextvars.copy_context().run, endpoint, **arguments)
        return await asyncio.get_running_loop().run_in_executor(_writers, work)

    return call
