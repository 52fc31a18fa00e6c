"""Calling a tool. Whatever it does, raising, exiting or hanging, it fails its own step and nothing else."""

import asyncio
import contextvars
import dataclasses
import inspect
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from pydantic import BaseModel, JsonValue

from engine.errors import StepError
from engine.files import File, join_files
from engine.files.references import possible_ids_in
from engine.runtime.definition.tool_context import Context, close_context, state_delta
from engine.runtime.definition.tools import ToolFunction
from engine.runtime.execution.effects import Effect, ToolRequest, ToolResult
from engine.runtime.execution.step import Step
from engine.values import ValueTooLarge, shorten, validate_json

logger = logging.getLogger(__name__)

CLEANUP_SECONDS = 1  # for a cancelled async tool's `finally` blocks
ResultOrError = tuple[Any, BaseException | None]
_SCALARS = {str, int, float, bool, type(None)}  # which need no converting, and hold no file

_threads: dict[str, Future[ResultOrError]] = {}  # by key; a thread cannot be stopped, so it may outlive its step


async def call_tool(
    step: Step, function: ToolFunction[..., Any], arguments: dict[str, JsonValue], sample: JsonValue = None
) -> JsonValue:
    """Call a Python tool as an effect, and apply its changes to the state. The caller records the result."""
    if not (kept := step.recorded("memo", "call")):
        number = 1
        while step.decision(str(number)):  # a rejection ends the step, even if the function would not ask again
            number += 1
        request, perform = ToolRequest(function.name, arguments), partial(_bind_and_call, step, function, arguments)
        rehearse = None if sample is None else partial(_render_sample, step, sample)
        effect = Effect("tool", request, perform, rehearse, not step.part_name, function.read_only)
        result: ToolResult = await step.intercept(effect)
        if not (result.delta and any(result.delta.values())):
            return result.value
        kept = step.record("memo", key="call", value=result.value, delta=result.delta)
    step.apply_delta("call", kept["delta"])
    return kept["value"]


async def _render_sample(step: Step, sample: JsonValue) -> ToolResult:
    return ToolResult(await step.arender(sample), {})


async def _bind_and_call(step: Step, function: ToolFunction[..., Any], arguments: dict[str, JsonValue]) -> ToolResult:
    """Bind the arguments, call the function, and validate its result and its changes to the state."""
    files = await step.context.connectors.files.find(possible_ids_in(arguments)) if function.takes_files else None
    try:
        bound = function.bind({name: validate_json(value) for name, value in arguments.items()}, files)
    except ValueError as error:
        raise _tool_error(function, f"cannot take these arguments: {error}.") from None
    if _threads and (earlier := _threads.get(step.key)):
        await asyncio.wrap_future(earlier)
    context = None
    if function.context_parameter:
        context = bound[function.context_parameter] = Context(step)
    try:
        call = partial(function.function, **bound)
        result, error = await (_run_in_task(call, step) if function.is_async else _run_sync_tool(call, step))
    finally:
        stop = context and close_context(context)
    if stop:
        raise stop
    if error:
        redactor = await step.up_to_date_redactor()
        if logger.isEnabledFor(logging.INFO):
            logger.info('The tool "%s" raised\n%s', function.name, redactor.redact_traceback(error))
        message = shorten(redactor.redact_message(str(error)), 1000)
        raise _tool_error(function, f"raised {type(error).__name__}: {message}".removesuffix(": "))
    try:
        value = validate_json(result) if type(result) in _SCALARS else await _validate_result(step, result)
    except ValueError as error:
        raise _tool_error(function, f"returned a value that {error}.") from None
    try:
        return ToolResult(value, state_delta(context) if context else {})
    except ValueError as error:
        raise _tool_error(function, f"left a value that cannot be kept: {error}.") from None


def _tool_error(function: ToolFunction[..., Any], what: str) -> StepError:
    return StepError("tool", f'The tool "{function.name}" {what}')


async def _run_sync_tool(call: Callable[[], Any], step: Step) -> ResultOrError:
    result, error = await asyncio.wrap_future(_start_tool_thread(call, step.key))
    # An async function under a plain decorator looks sync, and hands back its coroutine.
    return await _run_in_task(lambda: result, step) if inspect.isawaitable(result) else (result, error)


async def _run_in_task(begin: Callable[[], Any], step: Step) -> ResultOrError:
    """Run an async tool in a task of its own, so that one which ignores cancellation cannot hold up its step."""
    loop = asyncio.get_running_loop()
    ended: asyncio.Future[ResultOrError] = loop.create_future()
    task = loop.create_task(_capture_result(begin, step, ended))
    try:
        await asyncio.sleep(0)  # a tool that never waits then takes one pass of the event loop, and not two
        return await ended
    except asyncio.CancelledError:
        ended.cancel()
        task.cancel()
        await asyncio.wait([task], timeout=CLEANUP_SECONDS)
        raise


async def _capture_result(begin: Callable[[], Any], step: Step, ended: asyncio.Future[ResultOrError]) -> None:
    """Await a tool once the run's lease is held, and put its result or exception in `ended`."""
    if not step.journal.is_owned():
        await step.journal.wait_until_owned()
    if ended.cancelled():  # its step was stopped in the meantime
        return
    try:
        ending = await begin(), None
    except BaseException as error:
        ending = None, error
    if not ended.done():
        ended.set_result(ending)


def _start_tool_thread(work: Callable[[], Any], key: str) -> Future[ResultOrError]:
    """Start a sync tool in a thread of its own, and return the future of its result."""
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


async def _validate_result(step: Step, result: Any) -> JsonValue:
    """A tool's result as plain JSON, with any files in it stored. Raises ValueError."""
    if isinstance(result, BaseModel):
        files: dict[str, File] = {}
        result = join_files(result.model_dump(mode="json", context=files), files)
    elif dataclasses.is_dataclass(result) and not isinstance(result, type):
        result = dataclasses.asdict(result)
    try:
        return validate_json(result)
    except ValueTooLarge:
        raise
    except ValueError:  # few results hold a file, so none is looked for until now
        return validate_json(await step.save_files(result))
