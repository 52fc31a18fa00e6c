from typing import Literal

from pydantic import Field

from engine.runtime.fields import Part


class Params(Part):
    """Sampling settings. The list is closed, so that a file can never pass LiteLLM an address, a key or a hook."""

    temperature: int | float | None = Field(default=None, ge=0, le=2, description="Higher gives more varied answers.")
    max_tokens: int | None = Field(default=None, gt=0, description="The longest answer, in tokens.")
    max_completion_tokens: int | None = Field(default=None, gt=0, description="The same, reasoning included.")
    top_p: int | float | None = Field(default=None, ge=0, le=1, description="Sample from this share of likely tokens.")
    top_k: int | None = Field(default=None, gt=0, description="Sample from this many likely tokens.")
    presence_penalty: int | float | None = Field(default=None, description="Higher favours new topics.")
    frequency_penalty: int | float | None = Field(default=None, description="Higher discourages repeating words.")
    seed: int | None = Field(default=None, description="Asks for repeatable answers.")
    stop: str | list[str] | None = Field(default=None, description="Text that ends the answer.")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high"] | None = Field(
        default=None, description="How long a reasoning model thinks."
    )
