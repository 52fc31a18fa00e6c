"""The interface for calling a chat model, which engine.connectors.models implements. Messages are in OpenAI's form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from engine.errors import StepError
from engine.files import File, file_ids_in

Message = dict[str, Any]


@dataclass(frozen=True)
class ModelRequest:
    """The input of one model call."""

    model: str | None
    messages: list[Message]
    params: dict[str, Any] = field(default_factory=dict)
    tools: list[dict[str, Any]] = field(default_factory=list)  # each has name, description and parameters
    schema: dict[str, Any] | None = None  # of the answer, for providers that can hold a model to one
    current: int = 1  # how many of the last messages belong to this step; the first of them is never left out
    files: Mapping[str, File] = field(default_factory=dict)  # those that the messages refer to and the run may read


@dataclass(frozen=True)
class ModelResponse:
    """A model's reply, with its usage and cost."""

    message: Message
    model: str
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    is_cut_off: bool = False
    left_out: int = 0  # how many old messages did not fit the model's window
    reasoning: str = ""  # what the model thought on the way, which is no part of the message's content
    is_estimate: bool = False  # the server did not count the tokens
    fallback_cause: str = ""  # why `model` answered in place of the one that was asked
    is_shared: bool = False  # another run made the same call, and paid for it


class ModelError(StepError):
    """A model call failed. A `retryable` error, such as a rate limit, is worth another attempt."""

    def __init__(self, message: str, *, retryable: bool = False, retry_after: float = 0) -> None:
        super().__init__("model", message)
        self.retryable, self.retry_after = retryable, retry_after


class RateLimited(ModelError):
    """The provider has had too many calls. `retry_after` is 0 if it did not say how long to wait."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message, retryable=True, retry_after=retry_after)


class TextCallback(Protocol):
    """A callback for an answer's streamed text. A `whole` text replaces all that came before it."""

    def __call__(self, text: str, *, whole: bool = False) -> None: ...


def ignore_text(text: str, *, whole: bool = False) -> None:
    """The listener for a call that nobody watches."""


class ChatClient(Protocol):
    """A client for chat models."""

    async def chat(self, request: ModelRequest, on_text: TextCallback) -> ModelResponse:
        """Make one call, streaming its text to `on_text`. Raises ModelError."""
        ...


def text_message(role: str, text: str) -> Message:
    """A chat message that holds only text."""
    return {"role": role, "content": text}


def file_ids_of(message: Message) -> list[str]:
    """The files that a user's message or a tool's result refers to. What a model writes attaches nothing."""
    return file_ids_in(message["content"]) if message["role"] in ("user", "tool") else []


def text_only_messages(messages: list[Message]) -> list[Message]:
    """The text of the user's and the assistant's messages, without tool calls and reasoning."""
    return [
        text_message(m["role"], m["content"]) for m in messages if m["role"] in ("user", "assistant") and m["content"]
    ]
