"""`Value`: the template expression that stands for one of Dify's variables."""

import re
from dataclasses import dataclass, replace
from typing import Any

from engine.templates.rendering import key_expression
from engine.values import to_json

_BRACES = re.compile(r"\{\{[^{}%\n]{0,200}\}\}|\{++%|\{{2,}+|\{\Z")


@dataclass(frozen=True)
class Value:
    """An expression that is always defined, and the keys below it that may be missing. `type` is Dify's, if known."""

    base: str
    uncertain: tuple[str, ...] = ()
    type: str = ""
    is_nullable: bool = False

    def at(self, key: str) -> "Value":
        """One of its keys, which is there whenever it is."""
        return self.maybe(key) if self.uncertain else Value(key_expression(self.base, key))

    def maybe(self, key: str) -> "Value":
        """One of its keys, which may be missing."""
        return Value(self.base, (*self.uncertain, key))

    def typed(self, type: str) -> "Value":
        return replace(self, type=type)

    def nullable(self) -> "Value":
        return replace(self, is_nullable=True)

    def or_else(self, fallback: str) -> str:
        """The expression, which gives `fallback` where the value is missing."""
        if not self.uncertain:
            return self.base
        holder = self.base
        for key in self.uncertain[:-1]:
            holder = f"({key_expression(holder, key)} | default({{}}))"
        return f"{key_expression(holder, self.uncertain[-1])} | default({fallback})"

    @property
    def expression(self) -> str:
        """The expression, which gives an empty text, an empty list or null where the value is missing."""
        return self.or_else('""' if self.type == "string" else "[]" if self.is_list else "none")

    @property
    def operand(self) -> str:
        """The same, as a part of a longer expression."""
        return f"({self.expression})" if self.uncertain else self.base

    def without_null(self, fallback: str) -> str:
        """An operand, which gives `fallback` where the value is missing or null."""
        if not self.is_nullable:
            return f"({self.or_else(fallback)})" if self.uncertain else self.base
        if self.type == "string" or self.is_list:
            return f"({self.or_else(fallback)} or {fallback})"
        return f"({fallback} if {self.operand} is none else {self.operand})"

    @property
    def is_list(self) -> bool:
        return self.type.startswith("array")

    @property
    def item_type(self) -> str:
        return self.type.removeprefix("array").strip("[]") if self.is_list else ""


def tag(expression: str) -> str:
    return f"{{{{ {expression} }}}}"


def literal(value: Any) -> str:
    """A constant, as an expression."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_json(key)}: {literal(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    return "none" if value is None else to_json(value)


def verbatim(value: Any) -> Any:
    """A constant, as a template: its braces stay text."""
    if isinstance(value, dict):
        return {key: verbatim(item) for key, item in value.items()}
    if isinstance(value, list):
        return [verbatim(item) for item in value]
    return _BRACES.sub(r"{% raw %}\g<0>{% endraw %}", value) if isinstance(value, str) else value


def empty_of(type: str) -> Any:
    """What Dify leaves in a variable of this type when it is cleared."""
    empty = {"number": 0, "integer": 0, "float": 0, "boolean": False, "object": {}}
    return [] if type.startswith("array") else empty.get(type, "")


def first_of(values: list[Value], fallback: str) -> str:
    """The expression for the first of the values that is there."""
    for value in reversed(values):
        fallback = value.or_else(fallback)
    return fallback
