"""One streamed chat call through LiteLLM."""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from engine.models.explain import explain
from engine.models.loading import load_litellm
from engine.models.providers import Connection, connection_for
from engine.runtime.chat import Answer, Message, ModelError

NO_MODEL = (
    "No model is set. Connect one in the studio's Settings, set WAYLINE_MODEL (say, to openai/gpt-5.4-mini), "
    "or pass --model. To try the flow without one, rehearse it."
)
SILENCE_SECONDS = 300


class LiteLLMModels:
    """`override` beats a node's own model, which beats `default`."""

    def __init__(self, connections: Sequence[Connection], default: str | None, override: str | None = None) -> None:
        self._connections, self._default, self._override = connections, default, override

    async def chat(
        self, model: str | None, messages: list[Message], params: dict[str, Any], on_text: Callable[[str], None]
    ) -> Answer:
        model = self._override or model or self._default
        if model is None:
            raise ModelError(NO_MODEL)
        connection = connection_for(model, self._connections)
        request = {**params, **_credentials(connection), "model": model, "messages": messages}
        litellm = await asyncio.to_thread(load_litellm)
        try:
            return await _stream(litellm, request, on_text)
        except ModelError:
            raise
        except Exception as error:
            raise explain(error, model, _address(model, connection), connection and connection.key) from None


async def try_connection(connection: Connection) -> str:
    """Make a small real call, and return what the model said. Raises ModelError."""
    question = [{"role": "user", "content": "Say hello in five words or fewer."}]
    try:
        async with asyncio.timeout(60):
            answer = await LiteLLMModels([connection], connection.model).chat(None, question, {}, lambda text: None)
    except TimeoutError:
        raise ModelError(f'"{connection.model}" did not answer within a minute.') from None
    return answer.text


async def _stream(litellm: Any, request: dict[str, Any], on_text: Callable[[str], None]) -> Answer:
    model = request["model"]
    stream = await litellm.acompletion(
        **request,
        stream=True,
        stream_options={"include_usage": True},
        timeout=SILENCE_SECONDS,
        num_retries=0,  # ours are the only retries, so that each one is in the journal
        max_retries=0,
    )
    pieces, usage = [], None
    try:
        async for chunk in stream:
            usage = getattr(chunk, "usage", None) or usage
            if chunk.choices and (text := chunk.choices[0].delta.content):
                pieces.append(text)
                on_text(text)
    finally:
        await stream.aclose()  # on a stop, this is what hangs up on the provider
    if not (stream.received_finish_reason or stream.intermittent_finish_reason):
        raise ModelError(f'The answer from "{model}" broke off before its end.', passing=True)
    if stream.received_finish_reason == "content_filter":
        raise ModelError(f'The provider of "{model}" withheld the answer under its content policy.')
    tokens = (usage.prompt_tokens, usage.completion_tokens) if usage else (0, 0)
    # Half of a surrogate pair can arrive in one chunk and half in the next.
    text = "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Answer(text, model, *tokens, cost=_cost(litellm, model, *tokens))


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


def _cost(litellm: Any, model: str, input_tokens: int, output_tokens: int) -> float | None:
    # The bundled table alone: LiteLLM's own look-up asks some providers over the network.
    prices = litellm.model_cost.get(model) or litellm.model_cost.get(model.partition("/")[2]) or {}
    if "input_cost_per_token" not in prices or "output_cost_per_token" not in prices:
        return None
    return round(input_tokens * prices["input_cost_per_token"] + output_tokens * prices["output_cost_per_token"], 8)
