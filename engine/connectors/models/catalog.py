"""Context windows and prices, from the table that LiteLLM ships."""

import math
import re
from dataclasses import dataclass
from typing import Any

_MAX_TOKENS = 100_000_000  # far more than any model's window
_MAX_COST = 1_000_000
_ABOVE = re.compile(r"(\w+)_above_(\d+)k_tokens")


@dataclass(frozen=True)
class Usage:
    """What a server reported for one call. A figure that is absent or cannot be true is None, or 0 for the cache."""

    input_tokens: int | None  # those that were read from or written to the cache included
    output_tokens: int | None
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None

    @classmethod
    def parse(cls, usage: dict[str, Any]) -> "Usage":
        """Read OpenAI's `usage` object, with what DeepSeek, OpenRouter and LiteLLM add to it."""
        details = _dict_or_empty(usage.get("prompt_tokens_details"))
        cost = _valid_cost(usage.get("cost"))
        if cost is not None and usage.get("is_byok") is True:  # OpenRouter's own cost is then only its fee
            cost += _valid_cost(_dict_or_empty(usage.get("cost_details")).get("upstream_inference_cost")) or 0
        return cls(
            _valid_token_count(usage.get("prompt_tokens")) or None,
            _valid_token_count(usage.get("completion_tokens")),
            _valid_token_count(details.get("cached_tokens"))
            or _valid_token_count(usage.get("prompt_cache_hit_tokens"))
            or 0,
            _valid_token_count(details.get("cache_write_tokens"))
            or _valid_token_count(usage.get("cache_creation_input_tokens"))
            or 0,
            cost,
        )


def catalog_entry(litellm: Any, model: str) -> dict[str, Any]:
    """The model's entry in the table, or an empty one. LiteLLM's own look-up asks some providers over the network."""
    table = litellm.model_cost
    return next((table[name] for name in (model, model.partition("/")[2]) if name in table), {})


def cost_of(litellm: Any, model: str, usage: Usage) -> float | None:
    """A call's cost in US dollars: as the provider states it, or else at list prices, with caching and tiers.

    `litellm.cost_per_token` is not used, because for some providers it begins a sign-in over the network.
    """
    if usage.cost is not None:
        return round(usage.cost, 8)
    total = usage.input_tokens or 0
    prices = prices_at(catalog_entry(litellm, model), total)
    if (input_price := prices.get("input_cost_per_token")) is None or "output_cost_per_token" not in prices:
        return None
    read = min(usage.cached_tokens, total)
    written = min(usage.cache_write_tokens, total - read)
    cost = (
        (total - read - written) * input_price
        + read * prices.get("cache_read_input_token_cost", input_price)
        + written * (prices.get("cache_creation_input_token_cost") or input_price)
        + (usage.output_tokens or 0) * prices["output_cost_per_token"]
    )
    return round(cost, 8) if 0 <= cost < math.inf else None


def prices_at(entry: dict[str, Any], input_tokens: int) -> dict[str, Any]:
    """A model's prices for an input of this size. A long input makes every token of the call dearer."""
    tiers = sorted((int(found[2]), found[1], entry[key]) for key in entry if (found := _ABOVE.fullmatch(key)))
    prices = entry | {name: price for thousands, name, price in tiers if input_tokens > thousands * 1000}
    for tier in entry.get("tiered_pricing", ()):
        if "range" in tier and input_tokens > tier["range"][0]:
            prices |= tier
    return prices


def _dict_or_empty(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _valid_token_count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value <= _MAX_TOKENS else None


def _valid_cost(value: Any) -> float | None:
    return value if type(value) in (int, float) and 0 <= value <= _MAX_COST else None
