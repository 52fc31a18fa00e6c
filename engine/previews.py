"""Previews: what a list carries in place of a large value. Sizes are those of a value's JSON, in bytes."""

from typing import Any

import pydantic_core

from engine.values import to_json

PREVIEW_LENGTH = 300


def preview(head: str, size: int) -> str:
    """From the beginning of a value's JSON. It is always a marked text, which no program can take for the whole."""
    head = head[: 8 * PREVIEW_LENGTH]
    return marked(parse_beginning(head) if head.startswith('"') else head, size)


def preview_if_over(most: int, value: Any) -> str | None:
    text = to_json(value)
    return preview(text, size) if (size := len(text.encode())) > most else None


def with_previews(request: dict[str, Any], most: int) -> dict[str, Any]:
    """An `interrupt` event with a preview for each field of more than `most` bytes. `truncated` names those."""
    previews, truncated = {}, list(request.get("truncated", ()))
    for name, field in (("message", "message"), ("value", "value"), ("schema", "answer_schema")):
        if field not in truncated and (text := preview_if_over(most, request.get(name))):
            previews[name] = None if name == "schema" else text
            truncated.append(field)
    return request | previews | {"truncated": truncated}


def marked(text: str, size: int) -> str:
    return f"{text[:PREVIEW_LENGTH]}… {_mark(size)}"


def parse_beginning(head: str) -> Any:
    """As much of a JSON text, object or list as its beginning has."""
    return pydantic_core.from_json(head, allow_partial="trailing-strings")


def is_made_from_preview(edit: Any, of: Any) -> bool:
    """Whether an edit carries the mark of that value's preview."""
    whole = to_json(of)
    mark = _mark(len(whole.encode()))
    return mark in to_json(edit).lower() and mark not in whole.lower()


def _mark(size: int) -> str:
    return f"[truncated: {size:,} bytes in all]"
