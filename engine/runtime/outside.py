"""What a step may ask of the world, models aside: the web, document collections and MCP servers."""

from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import JsonValue

from engine.values import as_text


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    body: JsonValue
    secret: str | None  # its name; a step never sees its value


def fields_of(values: dict[str, JsonValue]) -> list[tuple[str, str]]:
    """The fields of a query or a form. A list repeats its name, and null is left out."""
    return [
        (name, as_text(item))
        for name, value in values.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


class Outside(Protocol):
    """Each method raises StepError."""

    async def send(self, request: Request) -> JsonValue:
        """The response's body, parsed if it is JSON."""
        ...

    async def search(self, collection: str, query: str, count: int) -> JsonValue:
        """The best passages, each with its source."""
        ...

    async def server_tools(self, server: str) -> list[Any]:
        """Each has `name`, `description` and `parameters`."""
        ...

    async def call_server(self, server: str, tool: str, arguments: dict[str, Any]) -> JsonValue: ...
