"""Which control a field gets, and how its value becomes text and back."""

import json
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from pydantic import JsonValue
from pydantic.fields import FieldInfo

from engine.errors import WaylineError
from engine.runtime.fields import MODEL, MULTILINE, PORT, TEMPLATE, has_mark
from engine.values import as_text, parse_json

Control = Literal["name", "text", "lines", "template", "model", "number", "switch", "choice", "json"]


def control_for(field: FieldInfo, value: JsonValue) -> Control:
    types = _alternatives(field.annotation)
    if has_mark(field, TEMPLATE):
        return "template" if isinstance(value, str | None) else "json"
    if has_mark(field, PORT):
        return "name"
    if has_mark(field, MODEL):
        return "model"
    if choices_of(field):
        return "choice"
    if str in types and not isinstance(value, list | dict):
        return "lines" if has_mark(field, MULTILINE) else "text"
    if types == [bool]:
        return "switch"
    return "number" if set(types) <= {int, float} else "json"


def choices_of(field: FieldInfo) -> list[str]:
    types = _alternatives(field.annotation)
    return [choice for type in types if get_origin(type) is Literal for choice in get_args(type)]


def to_text(control: Control, value: JsonValue) -> str:
    if value is None:
        return ""
    return json.dumps(value, indent=2, ensure_ascii=False) if control == "json" else as_text(value)


def from_text(control: Control, text: str) -> JsonValue:
    """None stands for an empty control."""
    if control in ("text", "lines", "template"):
        return text or None
    if not text.strip():
        return None
    if control in ("name", "model", "choice"):
        return text.strip()
    try:
        return parse_json(text)
    except ValueError as error:
        raise WaylineError("Enter a number, such as 2 or 0.5." if control == "number" else f"This {error}.") from None


def _alternatives(annotation: Any) -> list[Any]:
    is_union = get_origin(annotation) in (Union, UnionType)
    return [type for type in (get_args(annotation) if is_union else [annotation]) if type is not NoneType]
