"""Executes one step: the kind's `run`, within the `input`, `retry`, `timeout`, `output`, `fallback` and `save_as`."""

import asyncio
import time
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from engine import limits
from engine.errors import StepError, StoreError
from engine.runtime.definition.node import FAILED, OUT, REJECTED, StepOutcome
from engine.runtime.execution.approvals import request_sign_off
from engine.runtime.execution.rejections import raise_if_rejected
from engine.runtime.execution.retries import backoff_delay, run_with_timeout
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import delta_between
from engine.runtime.journal.signals import Halted, Rejected


async def execute_step(step: Step, *, has_failed_edge: bool = False) -> StepOutcome:
    """Run the step's node and record how it ends, unless the journal has that already."""
    if step.path in step.history.finished:
        await step.context.throttle.yield_if_due()
        return replay_step(step)
    if failure := step.history.failed.get(step.path):
        raise StepError(**failure["error"])
    if step.node.save_as and (saved := step.recorded("state_delta", "save_as")):
        return _record_end(step, StepOutcome(saved["ports"], step.history.saved[step.path], parts=saved["parts"]))
    try:
        if step.node.fallback is None:
            outcome, handled = await _run_with_retries(step), {}
        else:
            outcome, handled = await _run_with_fallback(step)
        if name := step.node.save_as:
            step.check_state_size(delta := delta_between(step.history.state, {name: outcome.value}))
            step.record("state_delta", key="save_as", **delta, ports=outcome.ports, parts=outcome.parts)
    except Rejected as rejection:
        port = rejection.choice if rejection.choice in step.node.choice_ports() else None
        return _record_end(step, StepOutcome([port or REJECTED], rejection.value, rejection.node))
    except StepError as error:
        if has_failed_edge:
            report = {"error": error.message, "node": error.node, "input": step.input}
            return _record_end(step, StepOutcome([FAILED], report), error=error.as_json())
        step.journal.cancel_open_steps(inside=step.path)
        step.record("node_end", error=error.as_json())
        raise
    return _record_end(step, outcome, **handled)


def replay_step(step: Step) -> StepOutcome:
    """The recorded outcome of a step that had finished before this resume."""
    end = step.history.finished[step.path]
    step.broadcast("node_skip")
    return StepOutcome(end.get("ports", [end["port"]]), end["output"], end.get("rejected_by"), end.get("parts"))


async def _run_with_fallback(step: Step) -> tuple[StepOutcome, dict[str, Any]]:
    """Run the step, and use its fallback if it fails. Returns the outcome, and extra fields for `node_end`."""
    try:
        return await _run_with_retries(step), {}
    except StepError as error:
        try:
            value = step.validate_value(await step.arender(step.node.fallback, error=error.message), is_combined=True)
        except StepError as second:
            both = StepError(error.type, f"{error.message} Its fallback failed too: {second}", error.node)
            raise await step.redacted_error(both) from None
        return StepOutcome([OUT], value), {"error": error.as_json()}


async def _run_with_retries(step: Step) -> StepOutcome:
    while True:
        last = step.history.retried.get(step.path)
        if last:
            await step.context.interceptor.back_off(last["time"] + last["delay"] - time.time())
        try:
            return await _run_attempt(step)
        except StoreError:
            raise  # the store's trouble is not the step's
        except Exception as error:
            failure = await step.redacted_error(error)
        await asyncio.sleep(0)  # even a kind that always waits may fail before it has
        await raise_if_rejected(step.journal, step.path)
        attempt = last["attempt"] + 1 if last else 1
        if attempt > step.node.retry or failure.is_permanent:
            raise failure
        if failure.retry_delay > limits.RETRY_DELAY_SECONDS:
            reason = f"It asks for a wait of more than {limits.RETRY_DELAY_SECONDS:,} s, the limit for a retry."
            message = f"{failure.message} {reason} Resume the run later."
            raise StepError(failure.type, message, failure.node, is_permanent=True)
        step.journal.cancel_open_steps(inside=step.path)
        delay = max(backoff_delay(attempt), failure.retry_delay)
        step.record("retry", of="step", attempt=attempt, delay=delay, message=failure.message)


async def _run_attempt(step: Step) -> StepOutcome:
    """Make one attempt at a step: start it, run its kind, validate the result and apply `output`."""
    node, throttle = step.node, step.context.throttle
    if step.context.debugger and (pinned := await step.context.debugger(step)):
        return pinned
    # Steps that never wait must not keep a stop, a timeout or other runs from their turn.
    if not node.always_waits or throttle.is_behind(step.journal):
        await throttle.admit(step.journal, yields=not node.always_waits)
    await record_start(step)
    if throttle.is_behind(step.journal):  # its input was large
        await throttle.admit(step.journal, yields=False)
    if kept := step.recorded("memo", "result"):
        outcome = StepOutcome(**kept["value"])
    else:
        result = await run_with_timeout(step)
        if node.races():
            await raise_if_rejected(step.journal, step.path)
        outcome = result if isinstance(result, StepOutcome) else StepOutcome([OUT], result)
        value = (
            await _validate_with_yields(step, outcome.value)
            if node.only_combines
            else step.validate_value(outcome.value)
        )
        if value is not outcome.value:
            outcome = StepOutcome(outcome.ports, value, outcome.rejected_by, outcome.parts)
        if node.output is not None:  # if `output` fails, the work itself is not to be done again
            step.record(
                "memo", key="result", value={"ports": outcome.ports, "value": outcome.value, "parts": outcome.parts}
            )
    if node.output is None:
        return outcome
    reshaped = await step.arender(node.output, output=outcome.value, **node.output_variables(step, outcome.value))
    return replace(outcome, value=step.validate_value(reshaped, is_combined=True))


async def _validate_with_yields(step: Step, combined: JsonValue) -> JsonValue:
    """Check a combined result. Building, checking and recording each encode it, so other runs go in between.

    This is not for the result of an effect, which a cancellation at either pause would lose.
    """
    await step.context.throttle.yield_if_due()
    value = step.validate_value(combined, is_combined=True)
    await step.context.throttle.yield_if_due()
    return value


async def record_start(step: Step) -> None:
    """Render the step's input and record `node_start`. A step that began before keeps its recorded input."""
    earlier = step.history.started.get(step.path)
    if earlier and not earlier.get("unrendered"):
        step.input = earlier["input"]
        for number, terms in enumerate(earlier.get("sign_offs", ())):  # a fork's edit, of what had been approved
            await request_sign_off(step, f"edit {number}", step.input, terms)
        if step.history.is_open(step.path):
            return
    elif step.node.input is not None:
        try:
            step.input = step.validate_value(await step.arender(step.node.input), is_combined=True)
        except StepError:
            step.record("node_start", kind=step.node.kind, input=step.input, unrendered=True)
            if step.known_now:
                step.now()
            raise
    step.record("node_start", kind=step.node.kind, input=step.input)
    if step.known_now:
        step.now()  # which can now be recorded
    if len(step.history.started) > limits.STEPS:
        message = f"The run has taken {limits.STEPS:,} steps, which is the limit. Split up the work."
        raise Halted(StepError("limit", message, step.node.id))


def _record_end(step: Step, outcome: StepOutcome, **fields: Any) -> StepOutcome:
    """Record `node_end`, after cancelling any nested steps that are still open."""
    if step.path in step.history.open:
        step.journal.cancel_open_steps(inside=step.path)
    if len(outcome.ports) > 1:
        fields["ports"] = outcome.ports
    if outcome.rejected_by:
        fields["rejected_by"] = outcome.rejected_by
    if outcome.parts:
        fields["parts"] = outcome.parts
    if scope := step.scope.keys[0]:
        fields["scope"] = scope
    step.record("node_end", port=outcome.ports[0], output=outcome.value, **fields)
    return outcome
