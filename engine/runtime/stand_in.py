"""What takes the outside world's place while a saved test is replayed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

from pydantic import JsonValue

if TYPE_CHECKING:
    from engine.runtime.node import Outcome
    from engine.runtime.step import Step


class StandIn(Protocol):
    async def run(self, step: Step) -> JsonValue | Outcome:
        """In place of the node's own `run`, which it may call."""
        ...

    async def call(self, step: Step, tool: str, arguments: dict[str, JsonValue]) -> tuple[JsonValue, dict[str, Any]]:
        """In place of a function: its result, and its changes to the state."""
        ...
