"""A node's model and its parameters."""

import re
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from engine.dify.scope import Place
from engine.dify.settings import Settings
from engine.flow.document import RawJson
from engine.nodes.agent.params import Params
from engine.values import parse_json

_PREFIXES = {name: name for name in ("openai", "anthropic", "gemini", "deepseek", "groq", "openrouter", "bedrock")}
_PREFIXES |= {"google": "gemini", "azure_openai": "azure", "mistralai": "mistral", "ollama": "ollama_chat"}
_PREFIXES |= {"vertex_ai": "vertex_ai"}
_SYNONYMS: dict[str, str] = dict.fromkeys(
    ("max_tokens_to_sample", "max_output_tokens", "max_new_tokens", "num_predict"), "max_tokens"
)
_KEPT = {*Params.model_fields, "response_format", "enable_thinking", "repetition_penalty"} - {"extra_body"}


def model_name(place: Place, model: Settings) -> str | None:
    """LiteLLM's name for a model. A provider that has no connection of its own is taken to be OpenAI-compatible."""
    provider = model.text("provider").rpartition("/")[2]
    if not (name := re.sub(r"\s+|://", "-", (model.text("name") or model.text("model")).strip())):
        return None
    full = f"{_PREFIXES.get(provider, 'openai')}/{name}"
    place.conversion.models.setdefault(full, "" if provider in _PREFIXES else provider)
    return full


def model_fields(place: Place, model: Settings) -> RawJson:
    """An agent's `model` and `params`."""
    given = {_SYNONYMS.get(name, name): value for name, value in model.section("completion_params").raw.items()}
    if (format := given.pop("response_format", "text")) != "text":
        given["response_format"] = _response_format(format, given.pop("json_schema", None))
    given = {name: value for name, value in given.items() if value not in (None, "", [])}
    params = {name: value for name, value in given.items() if _is_valid(name, value)}
    if dropped := sorted(given.keys() - params.keys()):
        place.note(
            f"These parameters of the model are left out: {', '.join(dropped)}. Add any that it needs to params."
        )
    return {"model": model_name(place, model), "params": params}


def _response_format(format: Any, schema: Any) -> Any:
    if format == "json_schema":
        with suppress(ValueError):
            return {"type": format, "json_schema": parse_json(schema) if isinstance(schema, str) else schema}
    return {"type": format} if format == "json_object" else format


def _is_valid(name: str, value: Any) -> bool:
    if name not in _KEPT or (name == "response_format" and not isinstance(value, dict)):
        return False
    try:
        Params.model_validate({name: value})
    except ValidationError:
        return False
    return True
