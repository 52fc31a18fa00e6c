"""One streamed chat call through LiteLLM."""

import asyncio
import copy
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from engine.models.explain import explain
from engine.models.loading import load_litellm
from engine.models.providers import Connection, connection_for
from engine.models.reply import Reply
from engine.models.turns import take_turn
from engine.models.window import size_of, trimmed
from engine.runtime.chat import Answer, ModelError, Question, said

NO_MODEL = (
    "No model is set. Connect one in the studio's Settings, set WAYLINE_MODEL (say, to openai/gpt-5.4-mini), "
    "or pass --model. To try the flow without one, rehearse it."
)
SILENCE_SECONDS = 300
_ROOM_TO_ANSWER = 4000  # tokens
_HOLD_TO_A_SCHEMA = ("openai/", "ollama_chat/", "gemini/", "mistral/")


class LiteLLMModels:
    """`override` beats a node's own model, which beats `default`."""

    def __init__(self, connections: Sequence[Connection], default: str | None, override: str | None = None) -> None:
        self._connections, self._default, self._override = connections, default, override

    async def chat(self, question: Question, on_text: Callable[[str], None]) -> Answer:
        model = self._override or question.model or self._default
        if model is None:
            raise ModelError(NO_MODEL)
        async with self._calling(model) as (litellm, credentials):
            request = {**question.params, **credentials, "model": model, **_extras(question, model)}
            messages, window = question.messages, _known(litellm, model).get("max_input_tokens")
            if window:
                room = window - size_of(question.tools) - min(window // 4, _ROOM_TO_ANSWER)
                messages = trimmed(messages, room, question.current)
            while True:
                try:
                    answer = await _stream(litellm, {**request, "messages": copy.deepcopy(messages)}, on_text)
                    return replace(answer, left_out=len(question.messages) - len(messages))
                except litellm.ContextWindowExceededError:  # a window that LiteLLM does not know shows only so
                    if (fewer := trimmed(question.messages, size_of(messages) // 2, question.current)) == messages:
                        raise
                    messages = fewer
                except (litellm.BadRequestError, litellm.UnprocessableEntityError):
                    if not request.pop("response_format", None):  # not every server takes one; the prompt has it too
                        raise

    async def embed(self, model: str, texts: list[str]) -> list[list[float]]:
        async with self._calling(model) as (litellm, credentials):
            response = await litellm.aembedding(model=model, input=texts, timeout=SILENCE_SECONDS, **credentials)
            vectors = [item["embedding"] for item in sorted(response.data, key=lambda item: item["index"])]
        if len(vectors) != len(texts) or not all(vectors):
            raise ModelError(f'"{model}" did not give a vector for each text. Check that it is an embedding model.')
        return vectors

    @asynccontextmanager
    async def _calling(self, model: str) -> AsyncIterator[tuple[Any, dict[str, str]]]:
        connection = connection_for(model, self._connections)
        credentials = _credentials(connection)
        try:
            yield await asyncio.to_thread(load_litellm), credentials
        except ModelError:
            raise
        except Exception as error:
            raise explain(error, model, _address(model, connection), connection and connection.key) from None


def _extras(question: Question, model: str) -> dict[str, Any]:
    if question.tools:
        return {"tools": [{"type": "function", "function": copy.deepcopy(tool)} for tool in question.tools]}
    if question.schema and question.schema.get("type") == "object" and model.startswith(_HOLD_TO_A_SCHEMA):
        return {
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "schema": copy.deepcopy(question.schema)},
            }
        }
    return {}


async def try_connection(connection: Connection) -> str:
    """Make a small real call, and return what the model said. Raises ModelError."""
    question = Question(None, [said("user", "Say hello in five words or fewer.")])
    try:
        async with asyncio.timeout(60):
            answer = await LiteLLMModels([connection], connection.model).chat(question, lambda text: None)
    except TimeoutError:
        raise ModelError(f'"{connection.model}" did not answer within a minute.') from None
    return answer.message["content"]


async def _stream(litellm: Any, request: dict[str, Any], on_text: Callable[[str], None]) -> Answer:
    model = request["model"]
    await take_turn()
    stream = await litellm.acompletion(
        **request,
        stream=True,
        stream_options={"include_usage": True},
        timeout=SILENCE_SECONDS,
        num_retries=0,  # ours are the only retries, so that each one is in the journal
        max_retries=0,
    )
    reply, chunks, usage = Reply(), [], None
    try:
        async for chunk in stream:
            usage = getattr(chunk, "usage", None) or usage
            chunks.append(chunk)
            if chunk.choices and (text := reply.add(chunk.choices[0].delta)):
                on_text(text)
            await take_turn()
    finally:
        await stream.aclose()  # on a stop, this is what hangs up on the provider
    if not (stream.received_finish_reason or stream.intermittent_finish_reason):
        raise ModelError(f'The answer from "{model}" broke off before its end.', passing=True)
    if stream.received_finish_reason == "content_filter":
        raise ModelError(f'The provider of "{model}" withheld the answer under its content policy.')
    tokens = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
    deltas = [chunk.choices[0].delta for chunk in chunks if chunk.choices]
    is_signed = any(getattr(delta, name, None) for delta in deltas for name in ("thinking_blocks", "reasoning_items"))
    message = reply.message(litellm.stream_chunk_builder(chunks).choices[0].message if is_signed else None)
    is_cut_off = (stream.received_finish_reason or stream.intermittent_finish_reason) in ("length", "max_tokens")
    return Answer(message, model, *tokens, cost=_cost(litellm, model, *tokens), is_cut_off=is_cut_off)


def _credentials(connection: Connection | None) -> dict[str, str]:
    if connection is None:
        return {}
    if connection.key is None:
        raise ModelError(f'The saved key for "{connection.model}" cannot be decrypted. Enter it again in Settings.')
    # Both are always given: left out, LiteLLM would pair this key with an address from the environment, or the reverse.
    return {"api_base": connection.address, "api_key": connection.key or "none"}


def _address(model: str, connection: Connection | None) -> str | None:
    if connection:
        return connection.address
    parts = urlsplit(os.environ.get(f"{model.partition('/')[0].upper()}_API_BASE", ""))
    return parts.netloc.rpartition("@")[2] or None


def _known(litellm: Any, model: str) -> dict[str, Any]:
    # The bundled table alone: LiteLLM's own look-up asks some providers over the network.
    return litellm.model_cost.get(model) or litellm.model_cost.get(model.partition("/")[2]) or {}


def _cost(litellm: Any, model: str, input_tokens: int, output_tokens: int) -> float | None:
    prices = _known(litellm, model)
    if "input_cost_per_token" not in prices or "output_cost_per_token" not in prices:
        return None
    return round(input_tokens * prices["input_cost_per_token"] + output_tokens * prices["output_cost_per_token"], 8)
