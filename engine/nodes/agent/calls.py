"""Getting one answer: from a model, with retries, or from the agent's sample in a rehearsal."""

import asyncio
import random
import re
from typing import Any

from engine.runtime.chat import Answer, Message, ModelError
from engine.runtime.step import Step

TRIES = 3
FIRST_DELAY = 0.5
LONGEST_DELAY = 30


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
            # The jitter keeps branches that were turned away together from coming back together.
            back_off = FIRST_DELAY * 3 ** (attempt - 1) * random.uniform(1, 1.25)
            delay = round(min(max(back_off, error.retry_after), LONGEST_DELAY), 2)
            step.record("retry", attempt=attempt, delay=delay, message=error.message)
        await asyncio.sleep(delay)
        attempt += 1


async def rehearse(step: Step, sample: str) -> Answer:
    pace = step.execution.pace
    pieces = re.findall(r"\S+\s*|\s+", sample) if pace and len(sample) < 5000 else [sample]
    for piece in pieces:
        step.announce("model_delta", text=piece)
        await asyncio.sleep(pace / len(pieces))
    return Answer(sample, model="rehearsal")
