"""The timer that journals share."""

import asyncio
import gc
import weakref

from engine.runtime.journal.shared_timer import call_within


def test_every_callback_is_called_once_also_one_that_another_adds_or_that_follows_a_failure(caplog):
    async def scene():
        loop, called, done = asyncio.get_running_loop(), [], asyncio.Event()
        call_within(loop, 0.001, lambda: called.append("first"))
        call_within(loop, 0.001, lambda: call_within(loop, 0.001, done.set))
        call_within(loop, 0.001, lambda: 1 / 0)
        call_within(loop, 0.001, lambda: called.append("third"))
        await done.wait()
        return called

    assert asyncio.run(scene()) == ["first", "third"]
    assert "ZeroDivisionError" in caplog.text


def test_a_loop_that_closes_before_its_timer_is_not_kept():
    async def scene():
        call_within(loop := asyncio.get_running_loop(), 60, loop.stop)
        return weakref.ref(loop)

    loop = asyncio.run(scene())
    gc.collect()
    assert loop() is None
