"""A connection type's forms: the fields to draw, and the connection that their values give."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from engine.connections.base import Connection, holds_secret, texts_in
from engine.errors import WaylineError
from engine.redaction import Redactor, secrets_in_url

Control = Literal["text", "password", "number", "switch", "choice", "list", "json", "file"]
_CAUSES = {"missing": "Fill this in", "int_parsing": "Enter a whole number", "float_parsing": "Enter a number"}


@dataclass(frozen=True)
class FormField:
    """One input of a form."""

    name: str
    label: str
    control: Control
    help: str = ""
    default: str = ""
    example: str = ""
    choices: list[tuple[str, str]] = field(default_factory=list)  # each value, and its label
    is_secret: bool = False
    is_required: bool = False
    is_advanced: bool = False
    names_model: bool = False


def get_form(of_type: type[Connection], form: str | None) -> type[Connection.Form | Connection]:
    """One of a type's forms, or else its first."""
    forms = of_type.forms()
    if form and form not in forms:
        raise WaylineError(f"A {of_type.noun} has no such form. Choose one of: {', '.join(forms)}.")
    return forms[form or next(iter(forms))]


@cache
def fields_of(form: type[BaseModel]) -> list[FormField]:
    """A form's inputs, read from its JSON Schema.

    `labels` in a field's `json_schema_extra` gives its choices other words, and `advanced` puts it under Advanced.
    With `model`, Settings offers the connected models for it.
    """
    schema, fields = form.model_json_schema(by_alias=False), []
    for name, info in form.model_fields.items():
        if name not in schema["properties"]:  # SkipJsonSchema
            continue
        part, is_secret = _resolve_schema(schema["properties"][name], schema), holds_secret(info.annotation)
        labels = part.get("labels", {})
        fields.append(
            FormField(
                name=name,
                label=info.title or name.replace("_", " ").capitalize(),
                control=_control_for(part),
                help=info.description or "",
                default="" if is_secret else _as_text(part.get("default")),
                example=_as_text(next(iter(info.examples or ()), None)),
                choices=[(str(value), labels.get(value, str(value))) for value in part.get("enum", ())],
                is_secret=is_secret,
                is_required=info.is_required(),
                is_advanced=bool(part.get("advanced")),
                names_model=bool(part.get("model")),
            )
        )
    return fields


def read_form(of_type: type[Connection], values: Mapping[str, Any], form: str | None = None) -> Connection:
    """The connection that a filled-in form describes. Each value is JSON, or text as it was typed.

    It contacts nothing. Raises a WaylineError that quotes no secret.
    """
    model = get_form(of_type, form)
    fields = {one.name: one for one in fields_of(model)}
    if not values.keys() <= fields.keys():
        raise WaylineError(f"This form has only these fields: {', '.join(fields)}.")
    given = {name: _parse_value(fields[name], value) for name, value in values.items() if value not in (None, "")}
    try:
        filled = model.model_validate(given, by_name=True)
        return filled if isinstance(filled, Connection) else filled.to_connection()
    except (ValueError, WaylineError) as error:
        secrets = {name: value for name, value in given.items() if fields[name].is_secret}
        raise WaylineError(describe_invalid(error, model, secrets)) from None


def describe_invalid(error: Exception, model: type[BaseModel], secrets: Mapping[str, Any]) -> str:
    """Why values were refused, without the `secrets` among them."""
    message = str(error)
    if isinstance(error, ValidationError):
        labels, faults = {one.name: one.label for one in fields_of(model)}, []
        for fault in error.errors()[:5]:
            label = labels.get(str(fault["loc"][0]), fault["loc"][0]) if fault["loc"] else ""
            cause = _CAUSES.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
            faults.append(f"{f'{label}: ' if label else ''}{cause.rstrip('.')}.")
        message = " ".join(faults)
    texts = list(texts_in(dict(secrets)))
    return Redactor([*texts, *(part for text in texts if "://" in text for part in secrets_in_url(text))]).redact_text(
        message
    )


def _resolve_schema(part: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """A field's schema, with `| None` and `$ref` looked through."""
    inner = next((choice for choice in part.get("anyOf", ()) if choice.get("type") != "null"), {}) | part
    return schema["$defs"][inner["$ref"].rpartition("/")[2]] | inner if "$ref" in inner else inner


def _control_for(part: dict[str, Any]) -> Control:
    if "enum" in part:
        return "choice"
    match part.get("type"):
        case "string":
            return part["format"] if part.get("format") in ("password", "file") else "text"
        case "boolean":
            return "switch"
        case "integer" | "number":
            return "number"
        case "array" if part.get("items", {}).get("type") == "string":
            return "list"
    return "json"


def _as_text(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def _parse_value(form_field: FormField, value: Any) -> Any:
    """Convert typed text to the value that the field's control stands for."""
    if not isinstance(value, str) or form_field.control == "password":  # a password may end in a space
        return value
    if form_field.control == "list":
        return [item for part in value.split(",") if (item := part.strip())]
    if form_field.control == "json" or (form_field.control == "choice" and value.isdecimal()):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            return value  # validation says what it should be
    return value.strip()
