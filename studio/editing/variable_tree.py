"""The variables that a template can read, as the tree that the large editor shows."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from engine.templates.rendering import key_expression
from engine.values import shorten, to_json

_MAX_KEYS = 200  # of one object
_MAX_ITEMS = 10  # of one list
_MAX_ENTRIES = 3000
_MAX_DEPTH = 10
_VALUE_LENGTH = 120


@dataclass(frozen=True)
class Declared:
    """Stands for a value that no run has given yet. Its schema, if it has one, names its fields."""

    schema: JsonValue = None


class Group(dict[str, Any]):
    """A variable that only holds others, such as `nodes`."""


@dataclass
class Variable:
    """A variable, or a part of one."""

    name: str
    expression: str  # that reads it
    value: str | None  # in short; None if it is not known
    is_group: bool
    children: list["Variable"] = field(default_factory=list)
    omitted: int = 0  # how many more children it has


def variable_tree(values: dict[str, Any]) -> list[Variable]:
    """The tree of these values. It grows level by level, so that one large value does not crowd out the others."""
    roots = [_variable(name, name, value) for name, value in values.items()]
    queue = deque((root, value, 1) for root, value in zip(roots, values.values(), strict=True))
    room = _MAX_ENTRIES
    while queue:
        parent, value, depth = queue.popleft()
        parts = _parts_of(value)
        is_list = isinstance(parts, list)
        limit = len(parts) if parent.is_group else min(room, _MAX_ITEMS if is_list else _MAX_KEYS)
        count = min(len(parts), limit) if depth < _MAX_DEPTH else 0
        for _, (key, part) in zip(range(count), enumerate(parts) if is_list else parts.items(), strict=False):
            expression = f"{parent.expression}[{key}]" if is_list else key_expression(parent.expression, str(key))
            parent.children.append(child := _variable(f"[{key}]" if is_list else str(key), expression, part))
            queue.append((child, part, depth + 1))
        parent.omitted, room = len(parts) - count, max(room - count, 0)
    return roots


def _parts_of(value: Any) -> dict[str, Any] | list[Any]:
    match value:
        case dict() | list():
            return value
        case Declared({"properties": dict(properties)}):
            return {key: Declared(part) for key, part in properties.items()}
        case Declared({"items": {"properties": dict()} as item}):
            return [Declared(item)]
    return []


def _variable(name: str, expression: str, value: Any) -> Variable:
    return Variable(name, expression, _in_short(value), isinstance(value, Group))


def _in_short(value: Any) -> str | None:
    if isinstance(value, Declared | Group):
        return None
    if isinstance(value, dict | list):
        noun = "field" if isinstance(value, dict) else "item"
        return f"{len(value):,} {noun}{'' if len(value) == 1 else 's'}"
    return f'"{shorten(value, _VALUE_LENGTH)}"' if isinstance(value, str) else to_json(value)
