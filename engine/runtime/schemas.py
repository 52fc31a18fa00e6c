"""JSON Schemas that users write. jsonschema loads on first use."""

from typing import Any

from pydantic import JsonValue

from engine.values import shorten


def check_schema(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    if schema is None:
        return None
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {shorten(error.message, 200)}") from None
    return schema


def misfit(value: JsonValue, schema: dict[str, Any] | None) -> str | None:
    """Why the value does not fit the schema, if it does not."""
    if schema is None:
        return None
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        # With an empty registry, a `$ref` to an address is never fetched.
        error = best_match(Draft202012Validator(schema, registry=Registry()).iter_errors(value))
    except Unresolvable as unresolved:
        return f'the schema refers to "{unresolved.ref}", which it does not hold'
    except RecursionError:
        return "the schema refers to itself without end"
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path))
    return f"{place}: {shorten(error.message, 200)}" if place else shorten(error.message, 200)
