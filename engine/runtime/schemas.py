"""JSON Schemas that users write. jsonschema loads on first use."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import JsonValue

from engine.runtime.reading import pattern
from engine.values import shorten


def check_schema(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    if schema is None:
        return None
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {shorten(error.message, 200)}") from None
    for source in _patterns_in(schema):
        try:
            pattern(source)
        except ValueError as error:
            raise ValueError(f"has a pattern that RE2 cannot read: {error}") from None
    return schema


def _patterns_in(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict) and isinstance(schema.get("pattern"), str):
        yield schema["pattern"]
    if isinstance(schema, dict):
        schema = [part for key, part in schema.items() if key not in ("examples", "default", "const", "enum")]
    for part in schema if isinstance(schema, list) else ():
        yield from _patterns_in(part)


@cache
def _validator() -> Any:
    """With RE2 for `pattern`, since Python's own engine can be made to take for ever."""
    from jsonschema import Draft202012Validator, ValidationError, validators

    def matches(_validator: Any, source: str, value: Any, _schema: Any) -> Iterator[Exception]:
        with suppress(ValueError):  # a tool's own schema may have one that RE2 cannot read; the tool checks that
            if isinstance(value, str) and not pattern(source).search(value):
                yield ValidationError(f"{value!r} does not match {source!r}")

    return validators.extend(Draft202012Validator, {"pattern": matches})


def misfit(value: JsonValue, schema: dict[str, Any] | None) -> str | None:
    """Why the value does not fit the schema, if it does not."""
    if schema is None:
        return None
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # With an empty registry, a `$ref` to an address is never fetched.
        error = best_match(_validator()(schema, registry=Registry()).iter_errors(value))
    except Unresolvable as unresolved:
        return f'the schema refers to "{unresolved.ref}", which it does not hold'
    except RecursionError:
        return "the schema refers to itself without end"
    except Exception as fault:  # such as a $ref to what is no schema
        return f"the schema cannot be applied ({shorten(str(fault), 100)})"
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path))
    return f"{place}: {shorten(error.message, 200)}" if place else shorten(error.message, 200)
