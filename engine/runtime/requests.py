"""What a step may ask of the web. engine.web provides it."""

from dataclasses import dataclass
from typing import Protocol

from pydantic import JsonValue


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    query: list[tuple[str, str]]
    headers: dict[str, str]
    body: JsonValue
    secret: str | None  # its name; a step never sees its value


class Web(Protocol):
    async def send(self, request: Request) -> JsonValue:
        """The response's body, parsed if it is JSON. Raises StepError."""
        ...
