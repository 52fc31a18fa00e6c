"""Parses a file of YAML or JSON, with limits on its depth and on what its aliases stand for."""

import json
import re
import sys
from dataclasses import dataclass
from itertools import count
from typing import Any

import yaml

from engine import limits
from engine.text import decode
from engine.values import TOO_DEEP, shorten

# YAML 1.2, which OpenAPI asks for. PyYAML's own loader would make a date of 2024-01-01, and false of the country NO.
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_NODE_BYTES = 8  # what any node counts for, besides its text


def parse(data: bytes, max_values: int = sys.maxsize) -> Any:
    """The document in a file. A ValueError's message completes "The file …".

    YAML is slow to parse, so a caller outside the sandbox sets `max_values`.
    """
    text = decode(data, "utf-8" if data.isascii() else None)
    try:
        if text.lstrip()[:1] == "{":
            return json.loads(text, parse_constant=lambda _: None)
        return _parse_yaml(text, max_values)
    except json.JSONDecodeError as error:
        raise ValueError(f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}") from None
    except yaml.YAMLError as error:
        raise ValueError(f"is neither JSON nor valid YAML: {shorten(str(error), 200)}") from None
    except RecursionError:
        raise ValueError(TOO_DEEP) from None


@dataclass
class _YamlCollection:
    """A mapping or a sequence that is being read."""

    value: Any
    anchor: str | None = None
    size_before: int = 0
    key: str | None = None  # whose value comes next

    @property
    def awaits_key(self) -> bool:
        return isinstance(self.value, dict) and self.key is None

    def add(self, item: Any) -> None:
        if isinstance(self.value, list):
            self.value.append(item)
        elif self.key is None:
            if isinstance(item, dict | list):
                raise ValueError("has a key that is not a text")
            self.key = str(item)
        else:
            if self.key == "<<":
                for merged in (part for part in (item if isinstance(item, list) else [item]) if isinstance(part, dict)):
                    self.value.update({key: value for key, value in merged.items() if key not in self.value})
            else:
                self.value[self.key] = item
            self.key = None


def _parse_yaml(text: str, max_values: int) -> Any:
    """Build the first document from the parser's events, counting what its aliases stand for."""
    stack, size, aliased = [_YamlCollection([])], 0, 0
    anchors: dict[str | None, tuple[Any, int]] = {}  # each one's value, and its size with aliases expanded
    values = count(1)
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if isinstance(event, yaml.ScalarEvent):
            is_typed = event.implicit[0] and not stack[-1].awaits_key
            value, own = _parse_scalar(event.value) if is_typed else event.value, len(event.value) + _NODE_BYTES
            anchors[event.anchor], size = (value, own), size + own
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(_YamlCollection({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, size))
            if len(stack) > limits.JSON_DEPTH:
                raise ValueError(TOO_DEEP)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            done, size = stack.pop(), size + _NODE_BYTES
            anchors[done.anchor] = (value := done.value), size - done.size_before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"has the YAML alias *{shorten(str(event.anchor))} before the end of its anchor")
            value, own = anchors[event.anchor]
            size, aliased = size + own, aliased + own
            if aliased > limits.YAML_ALIAS_BYTES:
                limit = limits.YAML_ALIAS_BYTES // limits.MEGABYTE
                raise ValueError(f"has YAML aliases that stand for more than {limit} MB, which is the limit")
        else:
            continue
        if next(values) > max_values:
            raise ValueError(f"has more than {max_values:,} values, which is the limit")
        stack[-1].add(value)
    return next(iter(stack[0].value), None)


def _parse_scalar(plain: str) -> Any:
    if len(plain) <= 5 and plain.lower() in _CONSTANTS:
        return _CONSTANTS[plain.lower()]
    return json.loads(plain) if _NUMBER.fullmatch(plain) else plain
