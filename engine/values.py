"""Every value in a run is JSON. These functions check, parse and print one."""

from __future__ import annotations

import json
import re
from itertools import chain
from typing import TYPE_CHECKING, Any, NoReturn

from engine import limits
from engine.errors import TooLarge, WaylineError

if TYPE_CHECKING:  # the sandbox imports this module, and starts sooner without pydantic
    from pydantic import JsonValue

_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_SHORT_TEXT = limits.VALUE_BYTES // 10  # within the limit, however many of its characters need an escape
_MIN_SHARED_BYTES = 20_000  # bytes
TOO_LARGE = f"is larger than {limits.VALUE_BYTES // limits.MEGABYTE} MB, which is the limit"
COMBINED_LIMIT = f"{limits.COMBINED_BYTES // limits.MEGABYTE} MB, which is the limit"
TOO_DEEP = f"is nested more than {limits.JSON_DEPTH} levels deep, which is the limit"


class ValueTooLarge(ValueError):
    """A value is past the limit on size."""


def to_json(value: object) -> str:
    return _encoder.encode(value)


def as_text(value: JsonValue) -> str:
    """A string as it is, anything else as JSON."""
    return value if isinstance(value, str) else to_json(value)


def to_form_pairs(values: dict[str, JsonValue]) -> list[tuple[str, str]]:
    """The fields of a query or a form. A list repeats its name, and null is left out."""
    return [
        (name, as_text(item))
        for name, value in values.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


def shorten(text: str, length: int = 80) -> str:
    """One line of at most `length` characters, for a message or a label."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def pluralize(count: int, noun: str) -> str:
    """A count with its noun, such as "1 run" or "2 runs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float) -> str:
    """A duration in the largest unit that divides it, such as "2 days" or "90 seconds"."""
    units = [(86400, "day"), (3600, "hour"), (60, "minute")]
    size, unit = next(((size, unit) for size, unit in units if seconds >= size and seconds % size == 0), (1, "second"))
    return f"{seconds / size:g} {unit}{'' if seconds == size else 's'}"


def format_cost(cost: float) -> str:
    """US dollars, with more decimals for less than a cent."""
    return f"${cost:,.{5 if 0 < cost < 0.01 else 2}f}"


def format_exact_cost(cost: float) -> str:
    """US dollars, with up to six decimals for less than a dollar, so that a small budget reads as it was set."""
    whole, cents = f"{cost:,.{2 if cost >= 1 else 6}f}".split(".")
    return f"${whole}.{cents.rstrip('0'):0<2}"


def validate_json(value: object) -> JsonValue:
    """Validate a value and copy it as plain JSON. A ValueError's message completes "The value …"."""
    if value is None or type(value) is bool or (type(value) is int and value.bit_length() <= 64):
        return value
    if type(value) is str and len(value) <= _SHORT_TEXT and value.isascii():
        return value
    try:
        text = to_json(value)
        size = len(text.encode())
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except UnicodeEncodeError:
        raise ValueError("holds text that is not valid Unicode") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"is not JSON ({error})") from None
    if size > limits.VALUE_BYTES:
        raise ValueTooLarge(TOO_LARGE)
    if type(value) is str:
        return value
    copy = json.loads(text)
    if text.count("[") + text.count("{") > limits.JSON_DEPTH:
        _check_depth(copy)
    return copy


def validate_combined(value: object) -> JsonValue:
    """Like `validate_json`, for a value that is built from validated ones. A large one is not copied.

    To copy it would hold the event loop, and a value that doubles in each round would fill the memory.
    """
    if type(value) is not list and type(value) is not dict:
        return validate_json(value)
    from pydantic_core import to_json as encode

    try:
        compact = encode(value)
    except ValueError:  # `validate_json` says why
        return validate_json(value)
    if len(compact) < _MIN_SHARED_BYTES:
        return validate_json(value)
    # With spaces after the separators, and exponents of two digits, it can only be so much longer.
    may_be_over = len(compact) + 3 * (compact.count(b",") + 1) + compact.count(b":") > limits.VALUE_BYTES
    if len(compact) > 2 * limits.VALUE_BYTES or (may_be_over and len(to_json(value).encode()) > limits.VALUE_BYTES):
        raise ValueTooLarge(TOO_LARGE)
    _check_depth(value)
    return value


def size_of(value: JsonValue) -> int:
    """Estimate the size of a value's JSON, in bytes.

    A lower bound on the bytes of a checked value's JSON, which is close, and quicker to find than the exact size.
    """
    if isinstance(value, str):
        return len(value)
    from pydantic_core import to_json as encode

    return len(encode(value))


def validate_argument(value: object, name: str) -> JsonValue:
    """Like `validate_json`, for a caller's value. Raises WaylineError, with a message that begins with `name`."""
    try:
        return validate_json(value)
    except ValueError as error:
        raise (TooLarge if isinstance(error, ValueTooLarge) else WaylineError)(f"{name} {error}.") from None


def parse_json(text: str) -> JsonValue:
    """Read JSON that a person wrote. A ValueError's message completes "The file …"."""
    try:
        return validate_json(
            json.loads(text, object_pairs_hook=_reject_duplicate_keys, parse_constant=_reject_constant)
        )
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        if error.msg.startswith("Unterminated string") or not text[error.pos :].strip():
            raise ValueError(f"is cut off: the JSON stops unfinished at {place}") from None
        cause = _syntax_hint(text, error.pos) or error.msg.removesuffix(" at")
        found = shorten(text[error.pos :].splitlines()[0], 30)
        raise ValueError(f"is not valid JSON at {place}: {cause[0].lower()}{cause[1:]} (found: {found})") from None


def strip_code_fence(text: str) -> str:
    """Remove the Markdown code fence that a chat puts around a file. Its lines keep their numbers."""
    fenced = re.fullmatch(r"(\s*)```\w*\r?(\n.*)\n```\s*", text, re.DOTALL)
    return fenced[1] + fenced[2] if fenced else text


def _syntax_hint(text: str, position: int) -> str | None:
    """Explain the syntax at `position`, if it is something that other languages allow and JSON does not."""
    if text.startswith(("//", "/*", "#"), position):
        return "it cannot have comments"
    if text.startswith(("'", "“", "”", "„", "‘"), position):
        return 'only straight double quotes (") can enclose a text'
    if text.startswith(("}", "]"), position) and text[:position].rstrip().endswith(","):
        return "there is a comma too many before the closing bracket"
    return None


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f'has the key "{key}" twice in one object, so one of the two would be lost')
        found[key] = value
    return found


def _reject_constant(name: str) -> NoReturn:
    raise ValueError(f"holds {name}, which is not JSON")


def _check_depth(value: JsonValue) -> None:
    level: list[Any] = [value]
    for _ in range(limits.JSON_DEPTH + 1):
        holders = {id(item): item for item in level if type(item) is dict or type(item) is list}.values()
        if not holders:
            return
        level = list(chain.from_iterable(item.values() if type(item) is dict else item for item in holders))
    raise ValueError(TOO_DEEP)
