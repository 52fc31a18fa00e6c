"""Which control a field gets, and how its value becomes text and back."""

import json
import re
from contextlib import suppress
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import JsonValue
from pydantic.fields import FieldInfo

from engine.connections import ConnectionReference
from engine.errors import WaylineError
from engine.nodes.agent.config import ToolApproval
from engine.runtime.definition.fields import (
    AGENT,
    CALLABLE,
    CODE,
    COLLECTION,
    EXPRESSION,
    FLOW,
    MODEL,
    MULTILINE,
    NODE,
    OWN_TOOL,
    PORT,
    RERANKER,
    SCHEMA,
    TEMPLATE,
    TOOL,
    has_mark,
)
from engine.values import as_text, parse_json, to_json

REFERENCE_MARKS = (
    TOOL,
    FLOW,
    NODE,
    AGENT,
    CALLABLE,
    OWN_TOOL,
    COLLECTION,
)  # their choices come from the studio, not from the kind
Control = Literal[
    "name",
    "text",
    "lines",
    "code",
    "template",
    "model",
    "number",
    "switch",
    "choice",
    "json",
    "expression",
    "pairs",
    "schema",
    "names",
    "cell",
    "gate",
]
_NAME = re.compile(r"(?:\{\{.*?(?:\}\}|$)|\{%.*?(?:%\}|$)|[^,])+", re.DOTALL)  # a comma inside a tag parts no names


def control_for(field: FieldInfo, value: JsonValue) -> Control:
    """The control that suits a field's type, its marks and its present value."""
    types = _union_members(field.annotation)
    if has_mark(field, SCHEMA):
        return "schema"
    is_object = get_origin(field.annotation) is dict or (
        has_mark(field, TEMPLATE) and any(get_origin(one) is dict for one in types)
    )
    if is_object and isinstance(value, dict | None):
        return "pairs"
    if get_origin(field.annotation) is list:
        names = [value] if isinstance(value, str) and has_mark(field, TEMPLATE) else value
        return "names" if names is None or (isinstance(names, list) and all(map(_is_one_name, names))) else "json"
    if ToolApproval in types:
        return "gate"
    if list[str] in types and int in types:
        return "cell"
    if has_mark(field, CODE) and isinstance(value, str | None):
        return "code"
    if has_mark(field, EXPRESSION):
        return "expression"
    if has_mark(field, TEMPLATE):
        return "template" if isinstance(value, str | None) else "json"
    if has_mark(field, PORT):
        return "name"
    if has_mark(field, MODEL) or has_mark(field, RERANKER):
        return "model"
    if choices_of(field) or ConnectionReference.of(field) or any(has_mark(field, mark) for mark in REFERENCE_MARKS):
        return "choice"
    if str in types and not isinstance(value, list | dict):
        return "lines" if has_mark(field, MULTILINE) else "text"
    if types == [bool]:
        return "switch"
    return "number" if set(types) <= {int, float} else "json"


def choices_of(field: FieldInfo) -> list[str]:
    types = _union_members(field.annotation)
    return [choice for type in types if get_origin(type) is Literal for choice in get_args(type)]


def to_text(control: Control, value: JsonValue) -> str:
    if value is None:
        return ""
    if control == "names" and isinstance(value, list):
        return ", ".join(map(str, value))
    if control == "cell":
        return _format_cell(value)
    if control == "pairs" and isinstance(value, dict):
        return to_json([[key, _format_cell(item)] for key, item in value.items()])
    return json.dumps(value, indent=2, ensure_ascii=False) if control in ("json", "schema", "gate") else as_text(value)


def from_text(control: Control, text: str) -> JsonValue:
    """A control's text as the field's value. None stands for an empty control."""
    if control in ("text", "lines", "code", "template", "choice"):
        return text or None
    if not text.strip():
        return None
    if control in ("name", "model", "expression"):
        return text.strip()
    if control == "names":
        return list(dict.fromkeys(filter(None, map(str.strip, _NAME.findall(text)))))
    if control == "cell":
        return _parse_cell(text)
    if control == "pairs":
        return _pairs_to_dict(json.loads(text))
    try:
        return parse_json(text)
    except ValueError as error:
        raise WaylineError("Enter a number, such as 2 or 0.5." if control == "number" else f"This {error}.") from None


def _is_one_name(value: JsonValue) -> bool:
    return isinstance(value, str) and "".join(_NAME.findall(value)) == value


def _pairs_to_dict(rows: list[list[str]]) -> JsonValue:
    pairs: dict[str, JsonValue] = {}
    for key, cell in rows:
        if key in pairs:
            raise WaylineError(f'Two rows are called "{key}". Rename one.')
        if key:
            pairs[key] = _parse_cell(cell)
    return pairs


def _parse_cell(text: str) -> JsonValue:
    """Parse a value that has no declared type.

    As in a spreadsheet: 3, true and [1] are what they look like, and the rest is text. So are 1.10 and 1e3.
    """
    with suppress(ValueError):
        value = parse_json(text)
        if isinstance(value, list | dict) or to_json(value) == text:
            return value
    return text


def _format_cell(value: JsonValue) -> str:
    return value if isinstance(value, str) and _parse_cell(value) == value else to_json(value)


def _union_members(annotation: Any) -> list[Any]:
    """The types that an annotation allows, apart from None."""
    if get_origin(annotation) is Annotated:
        return _union_members(get_args(annotation)[0])
    is_union = get_origin(annotation) in (Union, UnionType)
    return (
        [type for part in get_args(annotation) for type in _union_members(part) if type is not NoneType]
        if is_union
        else [annotation]
    )
