"""Keeps a value's meaning when a template puts it into a URL, a JSON text, a form, XML or a header.

The template's own text says where each tag stands, such as inside a JSON string. That is the tag's context.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from html import escape as escape_markup
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote

from engine.errors import StepError
from engine.templates.syntax import Piece, Tag
from engine.values import as_text, to_json

if TYPE_CHECKING:
    from pydantic import JsonValue

Syntax = Literal["text", "url", "json", "form", "xml", "header", "cookie"]

AS_IT_IS = ""
PERCENT_ENCODED = ("url", "form")
_ESCAPED_OR_QUOTE = re.compile(r'\\.|"', re.DOTALL)
_CDATA = re.compile(r"<!\[CDATA\[|\]\]>")
_ENCODERS = {"json": {"tojson"}, "header": {"tojson"}, "xml": {"e", "escape"}, "cookie": {"urlencode"}}


def contexts(pieces: Sequence[Piece], syntax: Syntax) -> Iterator[str]:
    """The context of each tag that prints, in order."""
    is_inside = False  # a quoted string, or a CDATA section
    is_in_element = False  # between an XML tag's angle brackets
    encoders = set(_ENCODERS.get(syntax, ()))
    for piece in pieces:
        if isinstance(piece, str):
            if syntax == "xml" and (brackets := re.findall("[<>]", piece)):
                is_in_element = brackets[-1] == "<"
            if syntax == "xml" and (marks := _CDATA.findall(piece)):
                is_inside = marks[-1] != "]]>"
            elif syntax in ("json", "header"):
                is_inside ^= _ESCAPED_OR_QUOTE.findall(piece).count('"') % 2 == 1
        elif piece.prints:
            is_encoded = _is_encoded(piece, encoders)
            is_first, is_alone = piece is pieces[0], len(pieces) == 1
            context = _context(piece, syntax, is_inside, is_encoded, is_first=is_first, is_alone=is_alone)
            yield "attribute" if context == "xml" and is_in_element else context
        elif piece.words[:1] == ["set"] and ("=" not in piece.words or _is_encoded(piece, encoders)):
            encoders.update(piece.words[1:2])


def _is_encoded(tag: Tag, encoders: set[str]) -> bool:
    """Whether the author has escaped it, with a filter or by putting in backslashes or entities."""
    words = tag.words
    by_hand = "replace" in words and any("\\\\" in word or "&amp;" in word or "&lt;" in word for word in words)
    return by_hand or not encoders.isdisjoint(words)


def _context(tag: Tag, syntax: Syntax, is_inside: bool, is_encoded: bool, *, is_first: bool, is_alone: bool) -> str:
    if syntax == "url":
        return "address" if is_first else "url"  # a URL may begin with a whole address
    if syntax == "form":
        return "address" if is_alone or tag.words[-2:] == ["|", "safe"] else "form"
    if syntax == "text" or tag.words[-2:] == ["|", "safe"] or (is_alone and syntax != "json"):
        return AS_IT_IS
    if syntax == "json" and not is_inside:
        return "json items" if "join" in tag.words or any("," in word[1:-1] for word in tag.words) else "json value"
    if syntax == "json" or (syntax == "header" and is_inside):
        return "escaped string" if is_encoded else "json string" if syntax == "json" else "quoted string"
    if syntax == "header" or is_encoded:
        return AS_IT_IS
    return "cdata" if is_inside else syntax


def escape(value: JsonValue, context: str) -> str:
    """The value as text for that context."""
    text = as_text(value)
    match context:
        case "url" if text in (".", ".."):
            raise StepError("http", f'"{text}" is not put into a URL, where it would change the path.')
        case "url":
            return quote(text, safe=":")
        case "form":
            return quote(text, safe="")
        case "json items" if not text.strip(", \n") or _is_json(f"[{text}]"):
            return text
        case "json value" | "json items":  # a text that is one JSON value, such as a model's answer, goes in as that
            return text if not isinstance(value, str) or _is_json(text) else to_json(text)
        case "escaped string" if _is_json(f'"{text}"'):
            return text
        case "json string" | "escaped string":
            return to_json(text)[1:-1]
        case "quoted string":
            return text.replace("\\", "\\\\").replace('"', '\\"')
        case "cookie":
            return text.replace(";", "%3B")
        case "xml":
            return escape_markup(text).replace("\r", "&#13;")
        case "attribute":  # where a parser reads these as spaces
            return escape_markup(text).replace("\r", "&#13;").replace("\n", "&#10;").replace("\t", "&#9;")
        case "cdata":
            return text.replace("]]>", "]]]]><![CDATA[>")
    return text


def _is_json(text: str) -> bool:
    try:
        json.loads(text, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        return False
    return True
