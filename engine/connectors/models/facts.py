"""What is known of a model before it is called: its list prices, its context window and its capabilities."""

import json
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from engine.connectors.models.catalog import prices_at

_TABLE_FILE = "model_prices_and_context_window_backup.json"


@dataclass(frozen=True)
class ModelFacts:
    """Each fact is None if it is unknown."""

    input_price: float | None = None  # in US dollars for a million tokens
    output_price: float | None = None
    context_window: int | None = None
    tools: bool | None = None
    images: bool | None = None
    structured_output: bool | None = None
    reasoning: bool | None = None


def facts_of(model: str, context_window: int | None = None) -> ModelFacts:
    """The facts in LiteLLM's table, with the window that was saved for the model, if there is one. It blocks."""
    table = _bundled_table()
    prefix, _, bare = model.partition("/")
    provider = prefix.removesuffix("_chat")
    listed_provider, facts = table.get(model) or table.get(f"{provider}/{bare}") or table.get(bare, ("", ModelFacts()))
    if bare and model not in table and not listed_provider.startswith(provider):
        facts = ModelFacts()  # another provider's model of the same name has other prices and limits
    return replace(facts, context_window=context_window or facts.context_window)


@cache
def _bundled_table() -> dict[str, tuple[str, ModelFacts]]:
    """Each chat model's provider and facts. The file is read directly, because importing LiteLLM takes seconds."""
    package = find_spec("litellm")
    assert package and package.origin
    entries = json.loads(Path(package.origin).with_name(_TABLE_FILE).read_bytes())
    return {
        name: (entry.get("litellm_provider", ""), _facts_in(entry))
        for name, entry in entries.items()
        if entry.get("mode") in ("chat", "responses")
    }


def _facts_in(entry: dict[str, Any]) -> ModelFacts:
    prices = prices_at(entry, 1)

    def per_million(key: str) -> float | None:
        return None if prices.get(key) is None else round(prices[key] * 1_000_000, 6)

    return ModelFacts(
        input_price=per_million("input_cost_per_token"),
        output_price=per_million("output_cost_per_token"),
        context_window=int(entry.get("max_input_tokens") or 0) or None,
        tools=entry.get("supports_function_calling"),
        images=entry.get("supports_vision"),
        structured_output=entry.get("supports_response_schema"),
        reasoning=entry.get("supports_reasoning"),
    )
