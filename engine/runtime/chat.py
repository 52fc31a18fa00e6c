"""What a step may ask of a model. engine.models provides it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from engine.errors import StepError

Message = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    text: str
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


class ModelError(StepError):
    """A call failed. A `passing` fault, such as a rate limit, is worth another try."""

    def __init__(self, message: str, *, passing: bool = False, retry_after: float = 0) -> None:
        super().__init__("model", message)
        self.passing, self.retry_after = passing, retry_after


class Models(Protocol):
    async def chat(
        self, model: str | None, messages: list[Message], params: dict[str, Any], on_text: Callable[[str], None]
    ) -> Answer:
        """Make one call, streaming its text to `on_text`. Raises ModelError."""
        ...
