"""Typed access to the settings in a Dify file, in which anything may be missing or of the wrong type."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from engine.values import as_text, shorten

Selector = tuple[str, ...]  # a variable: the id of its node, or sys, env or conversation, and then its name and keys
REFERENCE = re.compile(r"\{\{#([\w-]{1,50}(?:\.\w{1,50}){1,10})#\}\}")  # a selector in a text


class Unconvertible(Exception):
    """A node has no equal. The texts say what it is, as in "JavaScript code", and what to put in its place."""

    def __init__(self, original: str, advice: str = "") -> None:
        super().__init__(original)
        self.original, self.advice = original, advice


@dataclass(frozen=True)
class Settings:
    """One object of the file. A missing field reads as empty, and one of the wrong type raises Unconvertible."""

    raw: dict[str, Any]

    def __bool__(self) -> bool:
        return bool(self.raw)

    def get(self, key: str, default: Any = None) -> Any:
        return default if self.raw.get(key) is None else self.raw[key]

    def text(self, key: str) -> str:
        return as_text(self._typed(key, str | int | float, ""))

    def number(self, key: str, default: int = 0) -> int:
        text = self.text(key).strip()
        return int(float(text)) if re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", text) else default

    def items(self, key: str) -> list[Any]:
        return self._typed(key, list, [])

    def selector(self, key: str) -> Selector:
        return tuple(map(as_text, self.items(key)))

    def section(self, key: str) -> "Settings":
        return Settings(self._typed(key, dict, {}))

    def sections(self, key: str) -> list["Settings"]:
        return [Settings({key: item}).section(key) for item in self.items(key)]

    def is_on(self, key: str) -> bool:
        """Whether the section of this name is enabled."""
        return isinstance(section := self.raw.get(key), dict) and bool(section.get("enabled"))

    def _typed(self, key: str, expected: Any, empty: Any) -> Any:
        if isinstance(value := self.raw.get(key), expected):
            return value
        if value:
            raise Unconvertible(f'a node whose setting "{shorten(key)}" cannot be read')
        return empty


def selectors_in(value: Any) -> Iterator[Selector]:
    """Whatever in a value has the form of a selector, as a list or in a text."""
    if isinstance(value, str):
        yield from (tuple(found.split(".")) for found in REFERENCE.findall(value))
    elif isinstance(value, list | dict):
        if isinstance(value, list) and len(value) > 1 and all(isinstance(part, str | int) for part in value):
            yield tuple(map(str, value))
        for part in value.values() if isinstance(value, dict) else value:
            yield from selectors_in(part)
