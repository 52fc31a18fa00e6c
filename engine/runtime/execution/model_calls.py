"""Makes a step's model calls: within the budget, retried after a transient error, and recorded."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from typing import Any

from engine.errors import StepError
from engine.runtime.chat import Message, ModelError, ModelRequest, ModelResponse, RateLimited
from engine.runtime.execution.effects import Effect
from engine.runtime.execution.retries import backoff_delay
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import Event
from engine.runtime.journal.signals import Halted

CUT_OFF = " cut off"  # follows a call's key, in the key of its notice
MAX_ATTEMPTS = 3
MAX_RATE_LIMITED_ATTEMPTS = 8  # whose delays add up to a minute, which is the window of most limits
MAX_RETRY_AFTER = 120  # seconds


async def call_model(
    step: Step, key: str, request: ModelRequest, sample: Callable[[], Awaitable[Message]], new: int, **more: Any
) -> Event:
    """Call a model, and record and return the `model_call` event.

    The event holds only the request's `new` last messages, and the reply.
    """
    began = time.monotonic()
    remembered = sum(message["role"] != "system" for message in request.messages) - new
    fresh = request.messages[len(request.messages) - new :]
    try:
        answer = await _call_with_retries(step, request, sample)
    except ModelError:
        step.record("model_failure", **more, remembered=remembered, messages=fresh)  # to show what it was asked
        raise
    if answer.fallback_cause:
        step.add_notice(f"{key} fallback", f'{step.node.title} used "{answer.model}". {answer.fallback_cause}')
    if answer.is_cut_off:
        step.add_notice(key + CUT_OFF, f"The answer of {step.node.title} was cut off at its length limit.")
    if answer.reasoning and not (answer.message["content"] or answer.message.get("tool_calls")):
        step.add_notice(f"{key} only reasoning", f"The model of {step.node.title} gave only reasoning, and no answer.")
    return step.record(
        "model_call",
        key=key,
        model=answer.model,
        **more,
        remembered=remembered - answer.left_out,
        **({"left_out": answer.left_out, "current": request.current} if answer.left_out else {}),
        messages=[*fresh, answer.message],
        **({"reasoning": answer.reasoning} if answer.reasoning else {}),
        tokens={"input": answer.input_tokens, "output": answer.output_tokens},
        **({"estimated": True} if answer.is_estimate else {}),
        **({"shared": True} if answer.is_shared else {}),
        cost=answer.cost,
        seconds=round(time.monotonic() - began, 3),
    )


async def _call_with_retries(
    step: Step, request: ModelRequest, sample: Callable[[], Awaitable[Message]]
) -> ModelResponse:
    def announce(text: str, *, whole: bool = False) -> None:
        step.broadcast("model_delta", text=text, **({"whole": True} if whole else {}))

    effect = Effect(
        "model",
        request,
        lambda: step.context.connectors.chat(request, announce),
        lambda: _stream_sample_reply(step, sample),
        is_read_only=True,
    )
    attempt = 1
    while True:
        _enforce_budget(step)
        try:
            return await step.intercept(effect)
        except Halted as halt:
            halt.error.node = halt.error.node or step.node.id
            raise
        except ModelError as error:
            delay = retry_delay_or_raise(error, attempt)
            step.record("retry", of="call", attempt=attempt, delay=delay, message=error.message)
        await asyncio.sleep(delay)
        attempt += 1


def retry_delay_or_raise(error: ModelError, attempt: int) -> float:
    """The seconds to wait after this attempt at a call. Raises ModelError if it is to be the last."""
    if not error.retryable:
        raise error
    if error.retry_after > MAX_RETRY_AFTER:
        raise ModelError(f"{error.message} It asks to wait {error.retry_after:,.0f} s. Try again then.") from None
    if attempt >= (MAX_RATE_LIMITED_ATTEMPTS if isinstance(error, RateLimited) else MAX_ATTEMPTS):
        raise ModelError(f"{error.message} It was tried {attempt} times.") from None
    return max(backoff_delay(attempt), error.retry_after)


def _enforce_budget(step: Step) -> None:
    """Halt the run if it has used up its budget of tokens or cost."""
    budget, history = step.context.budget, step.history
    if budget.tokens is not None and history.tokens >= budget.tokens:
        spent = f"{history.tokens:,} tokens, and its budget is {budget.tokens:,}"
    elif budget.cost is not None and history.cost >= budget.cost:
        spent = f"${history.cost:g}, and its budget is ${budget.cost:g}"
    else:
        return
    raise Halted(StepError("budget", f"The run has used {spent}. Raise the budget, and start anew.", step.node.id))


async def _stream_sample_reply(step: Step, sample: Callable[[], Awaitable[Message]]) -> ModelResponse:
    """Stream a sample reply as if a model had given it."""
    message = await sample()
    text, pace = message["content"] or "", step.context.pace
    pieces = (re.findall(r"\S+\s*|\s+", text) if pace and len(text) < 5000 else []) or [text]
    for piece in pieces:
        if piece:
            step.broadcast("model_delta", text=piece)
        await asyncio.sleep(pace / len(pieces))
    return ModelResponse(message, model="rehearsal")
