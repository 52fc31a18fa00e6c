"""A streamed reply, put together. Servers differ in how they send tool calls, so this takes what any of them does."""

from typing import Any

from engine.runtime.chat import Message


class Reply:
    def __init__(self) -> None:
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[dict[str, Any]] = []
        self._at_index: dict[int, dict[str, Any]] = {}

    def add(self, delta: Any) -> str:
        """Returns the delta's text."""
        for fragment in getattr(delta, "tool_calls", None) or ():
            self._add_to_call(fragment)
        self._reasoning.append(getattr(delta, "reasoning_content", None) or "")
        self._text.append(delta.content or "")
        return self._text[-1]

    def message(self, whole: Any) -> Message:
        """`whole` is LiteLLM's own sum of the chunks, which has the signed blocks that a provider needs sent back."""
        message: Message = {"role": "assistant", "content": _valid("".join(self._text))}
        for call in self._calls:
            call["function"] = {key: _valid(text) for key, text in call["function"].items()}
        kept = {
            "tool_calls": self._calls,
            "thinking_blocks": getattr(whole, "thinking_blocks", None),
            "reasoning_items": getattr(whole, "reasoning_items", None),
            "reasoning_content": self._calls and _valid("".join(self._reasoning)),
        }
        return message | {name: value for name, value in kept.items() if value}

    def _add_to_call(self, fragment: Any) -> None:
        name, arguments = (getattr(fragment.function, part, None) or "" for part in ("name", "arguments"))
        call = self._at_index.get(fragment.index or 0)
        # Some number every call 0. There, a new name or a new id begins a new call.
        if call is None or (
            name
            and call["function"]["name"]
            and (name, fragment.id or call["id"]) != (call["function"]["name"], call["id"])
        ):
            call = self._at_index[fragment.index or 0] = {
                "id": "",
                "type": "function",
                "function": {"name": "", "arguments": ""},
            }
            self._calls.append(call)
        call["id"] = call["id"] or fragment.id or ""
        call["function"]["name"] = call["function"]["name"] or name
        call["function"]["arguments"] += arguments
        for holder in (fragment, fragment.function):
            if signed := getattr(holder, "provider_specific_fields", None):
                call["provider_specific_fields"] = {**call.get("provider_specific_fields", {}), **signed}


def _valid(text: str) -> str:
    # Half of a surrogate pair can arrive in one chunk and half in the next.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
