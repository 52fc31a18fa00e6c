"""Follows a JSON text, a form, XML or a header as it is written, to tell where the next value stands.

That is the value's context. A context in a form also names the charset, and any context of JSON inside the field.
"""

import re
from typing import Literal, NewType
from urllib.parse import unquote_plus

FormSyntax = NewType("FormSyntax", str)
Syntax = Literal["text", "url", "json", "xml", "header", "cookie"] | FormSyntax

AS_IT_IS = ""
LIKE_JSON = re.compile(r"""\s*(\{\s*"|\[\s*(\{\s*)?")""")
_JSON_SIGN = re.compile(r'\\.|["{}\[\]]', re.DOTALL)
_CDATA = re.compile(r"<!\[CDATA\[|\]\]>")
_FIELD_START = 500  # characters that tell whether a form's field holds JSON


def form_in(charset: str) -> FormSyntax:
    return FormSyntax(f"form:{charset}")


def kind_of(syntax: Syntax) -> str:
    return syntax.partition(":")[0]


def charset_of(syntax: Syntax) -> str:
    return syntax.partition(":")[2] or "utf-8"


class Place:
    """A place in a text whose values all have one context."""

    def __init__(self, syntax: Syntax) -> None:
        self.syntax = syntax

    def advance(self, text: str) -> None:
        """Move past this text."""

    def context(self, following: str) -> str:
        """`following` is the next character that is not white space, if there is one."""
        return self.syntax


class JsonPlace(Place):
    def __init__(self) -> None:
        self._is_in_string = False
        self._brackets: list[str] = []
        self._last = ""

    def advance(self, text: str) -> None:
        for sign in _JSON_SIGN.findall(text):
            if sign == '"':
                self._is_in_string = not self._is_in_string
            elif not self._is_in_string and sign in "{[":
                self._brackets.append(sign)
            elif not self._is_in_string and sign in "}]":
                del self._brackets[-1:]
        self._last = text.rstrip()[-1:] or self._last

    def context(self, following: str) -> str:
        if self._is_in_string:
            return "json string"
        if not self._brackets:
            return "json part" if self._last or following else "json document"
        if self._last not in ":,[{":  # after a value, where no string could stand
            return AS_IT_IS
        if self._last != ":" and self._brackets[-1] == "{":
            return "json key" if following == ":" else "json members"
        if following not in (",", "]", "}") or self._last + following == "[]":
            return "json part" if self._last == ":" else "json items"
        return "json value" if self._last == ":" else "json item"


class HeaderPlace(Place):
    def __init__(self) -> None:
        self._is_in_string = False

    def advance(self, text: str) -> None:
        for before, sign in re.findall(r'(\d?)(\\.|")', text):
            if sign == '"':
                self._is_in_string = not (self._is_in_string or before)  # as in size=5", it opens nothing

    def context(self, following: str) -> str:
        return "quoted string" if self._is_in_string else AS_IT_IS


class XmlPlace(Place):
    def __init__(self) -> None:
        self._is_in_cdata = self._is_in_tag = False

    def advance(self, text: str) -> None:
        if brackets := re.findall("[<>]", text):
            self._is_in_tag = brackets[-1] == "<"
        if marks := _CDATA.findall(text):
            self._is_in_cdata = marks[-1] != "]]>"

    def context(self, following: str) -> str:
        return "cdata" if self._is_in_cdata else "attribute" if self._is_in_tag else "xml"


class FormPlace(Place):
    def __init__(self, syntax: Syntax) -> None:
        self._charset, self._field = charset_of(syntax), ""
        self._json: JsonPlace | None = None

    def advance(self, text: str) -> None:
        if "&" in text:
            self._field, self._json, text = "", None, text.rpartition("&")[2]
        if self._json:
            self._json.advance(unquote_plus(text))
        elif len(self._field) < _FIELD_START:
            self._field += text
            if LIKE_JSON.match(value := unquote_plus(self._field.partition("=")[2])):
                self._json = JsonPlace()
                self._json.advance(value)

    def context(self, following: str) -> str:
        if not self._field.strip() and following in ("&", ""):
            return f"fields:{self._charset}:"
        return f"form:{self._charset}:{self._json.context(following) if self._json else AS_IT_IS}"


def start_of(syntax: Syntax) -> Place:
    match kind_of(syntax):
        case "json":
            return JsonPlace()
        case "header":
            return HeaderPlace()
        case "xml":
            return XmlPlace()
        case "form":
            return FormPlace(syntax)
    return Place(syntax)
