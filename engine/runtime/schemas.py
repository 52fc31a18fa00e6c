"""JSON Schemas that users write. They are applied in the sandbox, since one can be made to take any time."""

from typing import Any

from pydantic import JsonValue

from engine.sandbox import client
from engine.sandbox.process import Job, LimitExceeded

_JOBS = "engine.sandbox.validation"


def check_schema(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """The validator of a field that holds a schema."""
    try:
        fault = schema and client.run(Job(f"{_JOBS}:fault_in_schema", (), [schema]))
    except LimitExceeded as limit:
        fault = str(limit)
    if fault:
        raise ValueError(fault)
    return schema


def misfit(value: JsonValue, schema: dict[str, Any] | None) -> str | None:
    """Why the value does not fit the schema, if it does not. It blocks."""
    try:
        return client.run(Job(f"{_JOBS}:fault_in_value", (), [value, schema])) if schema else None
    except LimitExceeded as limit:
        return f"applying the schema {limit}"


async def amisfit(value: JsonValue, schema: dict[str, Any] | None) -> str | None:
    """As `misfit`, for the event loop."""
    try:
        return await client.arun(Job(f"{_JOBS}:fault_in_value", (), [value, schema])) if schema else None
    except LimitExceeded as limit:
        return f"applying the schema {limit}"
