"""Getting one answer: from a model, with retries, or from the agent's sample in a rehearsal."""

import asyncio
import re
from typing import Any

from engine.runtime.chat import Answer, Message, ModelError
from engine.runtime.step import Step
from engine.runtime.timing import back_off

TRIES = 3


async def ask_model(step: Step, model: str | None, messages: list[Message], params: dict[str, Any]) -> Answer:
    attempt = 1
    while True:
        await step.commit()
        try:
            return await step.execution.models.chat(
                model, messages, params, on_text=lambda text: step.announce("model_delta", text=text)
            )
        except ModelError as error:
            if not error.passing:
                raise
            if attempt == TRIES:
                raise ModelError(f"{error.message} It was tried {TRIES} times.") from None
            delay = back_off(attempt, at_least=error.retry_after)
            step.record("retry", of="call", attempt=attempt, delay=delay, message=error.message)
        await asyncio.sleep(delay)
        attempt += 1


async def rehearse(step: Step, sample: str) -> Answer:
    pace = step.execution.pace
    pieces = re.findall(r"\S+\s*|\s+", sample) if pace and len(sample) < 5000 else [sample]
    for piece in pieces:
        step.announce("model_delta", text=piece)
        await asyncio.sleep(pace / len(pieces))
    return Answer(sample, model="rehearsal")
