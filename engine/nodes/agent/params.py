"""An agent's `params`. A file can come from anyone, so none may change where a call, a key or the data goes."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, JsonValue

from engine.runtime.definition.fields import FlowElement

# A provider's own parameters only ever go into the request's body. But a gateway, such as LiteLLM's proxy or
# OpenRouter, reads addresses, keys and other models from there, and some providers call servers that it names.
_ROUTING_WORD = re.compile(
    r"(?:^|_)(?:urls?|uri|base|hosts?|endpoints?|address|proxy|apikey|(?<!cache_)keys?|(?:api|access|auth|ad|session)_token"
    r"|secrets?|password|credentials?|auth|authorization|headers?|callbacks?|webhooks?|servers?|sources"
    r"|region|project|deployment|organization|providers?|fallbacks?|models?|route|mock|aws|azure|vertex|litellm)(?:_|$)"
)
_WORD_BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]")
_SET_BY_WAYLINE = {
    *("messages", "contents", "input", "prompt", "system", "systemInstruction", "system_instruction"),
    *("tools", "functions", "plugins", "stream", "stream_options", "n"),
    *("client", "metadata", "user_config", "extra_body", "extra_query"),  # which a gateway reads
}
_DENIED = "could change where a call or a key goes. Remove it, or set it up in the model's connection"


def _reject_forbidden_name(name: str) -> str:
    if name in _SET_BY_WAYLINE:
        raise ValueError(f'names "{name}", which a flow cannot set. Remove it')
    if _could_redirect_request(name):
        raise ValueError(f'names "{name[:50]}", which {_DENIED}')
    return name


def _reject_misspelt_name(name: str) -> str:
    if near := get_close_matches(name[:50], Params.model_fields, n=1, cutoff=0.88):
        raise ValueError(f'looks like a misspelling of "{near[0]}". If it is none, put it in "extra_body"')
    return name


def _reject_routing_in_value(value: JsonValue) -> JsonValue:
    parts = [value]
    for part in parts:
        if isinstance(part, dict):
            if any(map(_could_redirect_request, part)):
                raise ValueError(f"holds a field that {_DENIED}")
            for name, inner in part.items():  # the properties of a JSON Schema are the answer's, and may have any name
                parts += inner.values() if name == "properties" and isinstance(inner, dict) else [inner]
        elif isinstance(part, list):
            parts += part
        elif isinstance(part, str) and "://" in part:
            raise ValueError(f"holds an address, which {_DENIED}")
    return value


def _could_redirect_request(name: str) -> bool:
    return bool(_ROUTING_WORD.search(_WORD_BOUNDARY.sub("_", name).lower()))


_Name = Annotated[str, AfterValidator(_reject_forbidden_name)]
_OwnName = Annotated[_Name, AfterValidator(_reject_misspelt_name)]
_OwnValue = Annotated[JsonValue, AfterValidator(_reject_routing_in_value)]


class Params(FlowElement):
    """Sampling settings. Any other field is the provider's own, and is sent as if it were in `extra_body`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[_OwnName, _OwnValue] = Field(init=False)  # pyright: ignore[reportIncompatibleVariableOverride]

    temperature: int | float | None = Field(default=None, ge=0, le=2, description="Higher gives more varied answers.")
    max_tokens: int | None = Field(default=None, gt=0, description="The longest answer, in tokens.")
    max_completion_tokens: int | None = Field(
        default=None, gt=0, description="The longest answer, in tokens, including reasoning."
    )
    top_p: int | float | None = Field(default=None, ge=0, le=1, description="Sample from this share of likely tokens.")
    top_k: int | None = Field(default=None, gt=0, description="Sample from this many likely tokens.")
    presence_penalty: int | float | None = Field(default=None, description="Higher favours new topics.")
    frequency_penalty: int | float | None = Field(default=None, description="Higher discourages repeating words.")
    seed: int | None = Field(default=None, description="Asks for repeatable answers.")
    stop: str | list[str] | None = Field(default=None, description="Text that ends the answer.")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = Field(
        default=None, description="How long a reasoning model thinks."
    )
    extra_body: dict[_Name, _OwnValue] | None = Field(
        default=None,
        title="The provider's own parameters",
        description='An object, such as {"enable_thinking": false}, which is added to the request.',
    )

    def for_request(self) -> dict[str, Any]:
        """The fields that are set, with all of the provider's own in `extra_body`."""
        own = (self.model_extra or {}) | (self.extra_body or {})
        standard = self.model_dump(exclude_none=True, exclude={"extra_body", *(self.model_extra or ())})
        return standard | ({"extra_body": own} if own else {})
