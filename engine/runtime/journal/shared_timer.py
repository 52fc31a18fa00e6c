"""One timer for many callbacks. With hundreds of runs, a timer for each journal would keep the loop sorting them."""

import asyncio
from collections.abc import Callable
from weakref import WeakValueDictionary


class _Callbacks(list[Callable[[], None]]):
    """Those of one timer, which alone keeps this alive."""


_pending: WeakValueDictionary[tuple[asyncio.AbstractEventLoop, float], _Callbacks] = WeakValueDictionary()


def call_within(loop: asyncio.AbstractEventLoop, seconds: float, callback: Callable[[], None]) -> None:
    """Call back after this long, or sooner if a timer of this length is running."""
    if (callbacks := _pending.get(key := (loop, seconds))) is None:
        callbacks = _pending[key] = _Callbacks()
        loop.call_later(seconds, _call_all, key, callbacks)
    callbacks.append(callback)


def _call_all(key: tuple[asyncio.AbstractEventLoop, float], callbacks: _Callbacks) -> None:
    del _pending[key]
    for callback in callbacks:
        try:
            callback()
        except Exception as error:  # the others belong to other runs
            key[0].call_exception_handler({"message": f"Exception in callback {callback!r}", "exception": error})
