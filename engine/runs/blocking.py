"""Blocking calls run on one background event loop, so they work the same in a script and in a notebook."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

from engine.errors import WaylineError

T = TypeVar("T")
_THREAD = "wayline"


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_THREAD, daemon=True).start()
    return loop


def in_background(work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    """For a caller whose own loop must not be held up. Cancelling the future cancels the work."""
    return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop_of(os.getpid())))


def block_on(work: Callable[[], Awaitable[T]]) -> T:
    """On Ctrl-C, the work is cancelled and has tidied up before the KeyboardInterrupt goes on."""
    loop = _loop_of(os.getpid())  # a forked child has none of its parent's threads
    if threading.current_thread().name == _THREAD:
        raise WaylineError("An async tool must not block. Await the async twin instead, such as flow.arun().")
    started: Future[asyncio.Task[T] | None] = Future()

    async def run() -> T:
        started.set_result(asyncio.current_task())
        return await work()

    outcome = asyncio.run_coroutine_threadsafe(run(), loop)
    try:
        return outcome.result()
    except KeyboardInterrupt:
        if task := started.result():
            loop.call_soon_threadsafe(task.cancel)
        ended = threading.Event()
        outcome.add_done_callback(lambda _: ended.set())
        ended.wait(timeout=10)
        raise
