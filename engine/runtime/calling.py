"""Calling a tool. Whatever it does, raising, exiting or hanging, it fails its own step and nothing else."""

import asyncio
import contextvars
import dataclasses
import inspect
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any

from pydantic import BaseModel, JsonValue

from engine.errors import StepError
from engine.runtime.context import Context, close, state_delta
from engine.runtime.step import Step
from engine.runtime.tools import Function
from engine.values import checked, shorten

logger = logging.getLogger(__name__)

TIDYING_SECONDS = 1  # for a cancelled async tool's `finally` blocks
Ending = tuple[Any, BaseException | None]

_threads: dict[str, Future[Ending]] = {}  # by key; a thread cannot be stopped, so it may outlive its step


async def call_tool(step: Step, function: Function[..., Any], arguments: dict[str, JsonValue]) -> JsonValue:
    if not (kept := step.recorded("memo", "call")):
        for number in count(1):  # a "no" ends the step even if the function, run again, would not ask again
            if not step.decision(str(number)):
                break
        stand_in = step.execution.stand_in
        result, delta = await (
            stand_in.call(step, function.name, arguments) if stand_in else _call(step, function, arguments)
        )
        if not any(delta.values()):
            return result
        kept = step.record("memo", key="call", value=result, delta=delta)
    step.apply_delta("call", kept["delta"])
    return kept["value"]


async def _call(
    step: Step, function: Function[..., Any], arguments: dict[str, JsonValue]
) -> tuple[JsonValue, dict[str, Any]]:
    def failure(what: str) -> StepError:
        return StepError("tool", f'The tool "{function.name}" {what}')

    try:
        bound = function.bind(checked(arguments))  # pyright: ignore[reportArgumentType]
    except ValueError as error:
        raise failure(f"cannot take these arguments: {error}.") from None
    await step.commit()
    if earlier := _threads.get(step.key):
        await asyncio.wrap_future(earlier)
    context = Context(step)
    if function.context_parameter:
        bound[function.context_parameter] = context
    try:
        result, error = await _run(function, bound, step.key)
    finally:
        stop = close(context)
    if stop:
        raise stop
    if error:
        logger.info('The tool "%s" raised', function.name, exc_info=error)
        raise failure(f"raised {type(error).__name__}: {shorten(str(error), 1000)}".removesuffix(": "))
    try:
        value = checked(_plain(result))
    except ValueError as error:
        raise failure(f"returned a value that {error}.") from None
    try:
        return value, state_delta(context)
    except ValueError as error:
        raise failure(f"left a value that cannot be kept: {error}.") from None


async def _run(function: Function[..., Any], arguments: dict[str, Any], key: str) -> Ending:
    if function.is_async:
        return await _in_task(lambda: function(**arguments))
    result, error = await asyncio.wrap_future(_in_thread(lambda: function(**arguments), key))
    # An async function under a plain decorator looks sync, and hands back its coroutine.
    return await _in_task(lambda: result) if inspect.isawaitable(result) else (result, error)


async def _in_task(begin: Callable[[], Any]) -> Ending:
    async def guarded() -> Ending:
        try:
            return await begin(), None
        except BaseException as error:
            return None, error

    task = asyncio.create_task(guarded())
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        task.cancel()
        await asyncio.wait([task], timeout=TIDYING_SECONDS)
        raise


def _in_thread(work: Callable[[], Any], key: str) -> Future[Ending]:
    ended = _threads[key] = Future()
    ended.set_running_or_notify_cancel()

    def guarded() -> None:
        try:
            ending = work(), None
        except BaseException as error:
            ending = None, error
        del _threads[key]
        ended.set_result(ending)

    # A daemon, so that a tool which hangs does not keep the process from ending.
    threading.Thread(target=contextvars.copy_context().run, args=[guarded], name="wayline-tool", daemon=True).start()
    return ended


def _plain(result: Any) -> Any:
    if isinstance(result, BaseModel):
        return result.model_dump(mode="json")
    return dataclasses.asdict(result) if dataclasses.is_dataclass(result) and not isinstance(result, type) else result
