"""Times and values, as a page shows them."""

import json
import time
from dataclasses import dataclass

from pydantic import JsonValue

from engine.errors import WaylineError
from engine.files.display import with_file_names
from engine.labels import in_words
from engine.times import format_time, to_reader_zone
from engine.values import format_cost, parse_json, shorten


def time_ago(moment: float) -> str:
    minutes = int(time.time() - moment) // 60
    if minutes < 1:
        return "just now"
    if minutes < 24 * 60:
        return f"{minutes} min ago" if minutes < 60 else f"{minutes // 60} h ago"
    is_this_year = to_reader_zone(moment).year == to_reader_zone(time.time()).year
    return format_time(moment, "%d %b, %H:%M %Z" if is_this_year else "%d %b %Y, %H:%M %Z").lstrip("0")


def format_usage(tokens: int, cost: float) -> str:
    figures = {f"{tokens:,} tokens": tokens, format_cost(cost): cost}
    return " · ".join(text for text, amount in figures.items() if amount)


def one_line_summary(value: JsonValue, length: int) -> str:
    """A value as one line, without JSON's punctuation."""
    return shorten(in_words(with_file_names(value)), length)


@dataclass
class EditableValue:
    """A value as text. It never travels as a JavaScript value, which would round big numbers and reorder keys."""

    text: str = ""
    is_json: bool = False

    @classmethod
    def of(cls, value: JsonValue) -> "EditableValue":
        return cls(value) if isinstance(value, str) else cls(json.dumps(value, indent=2, ensure_ascii=False), True)

    def read(self, text: str) -> JsonValue:
        return read_json(text) if self.is_json else text


def read_json(text: str) -> JsonValue:
    try:
        return parse_json(text)
    except ValueError as error:
        raise WaylineError(f"The value {error}.") from None
