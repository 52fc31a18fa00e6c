"""Jinja templates in a sandbox: bounded work, no undefined name, nothing rendered twice."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any
from urllib.parse import quote

from minijinja import Environment, TemplateError
from pydantic import JsonValue

from engine import limits
from engine.errors import StepError
from engine.runtime.readonly import plain, view
from engine.values import TOO_LARGE, as_text, checked, shorten, to_json


@dataclass
class _Printing:
    escape: Callable[[str, int], str] | None  # gets a value's text, and how many values came before it
    values: list[JsonValue] = field(default_factory=list)
    size: int = 0


_printing: ContextVar[_Printing] = ContextVar("printing")


def _print(value: Any) -> str:
    printing, printed = _printing.get(), checked(plain(value))
    text = as_text(printed)
    printing.values.append(printed)
    printing.size += len(text)
    if printing.size > limits.VALUE_BYTES:
        raise ValueError(TOO_LARGE)
    return printing.escape(text, len(printing.values) - 1) if printing.escape else text


def _urlencode(value: Any) -> str:
    text = as_text(plain(value))
    return text if _printing.get().escape else quote(text, safe="")  # in a URL it is about to be encoded anyway


_environment = Environment(
    undefined_behavior="strict",
    fuel=limits.TEMPLATE_FUEL,
    finalizer=_print,
    keep_trailing_newline=True,
    auto_escape_callback=lambda name: False,
    # Comments cannot be turned off, so they get delimiters that nobody types. That leaves "{#" as text.
    comment_start_string="\0{#",
    comment_end_string="#}\0",
)
_environment.remove_global("debug")
_environment.remove_global("namespace")  # one that holds itself overflows the native stack, and kills the process
_environment.add_filter("urlencode", _urlencode)

_EXPRESSION = re.compile(r"\{\{[-+]?(.*?)[-+]?\}\}", re.DOTALL)
_LONE_EXPRESSION = re.compile(rf"\A{_EXPRESSION.pattern}\Z", re.DOTALL)
_CODE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
_TAG = re.compile(rf"\{{[{{%](?:{_STRING}|\{{[^{{}}]*+\}}|(?![}}%]\}}).)*+", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|\w+|\S", re.DOTALL)
_PATH = re.compile(r"\{\{ *(\w+(?:\.[^\W\d]\w*)*) *\}\}")
_TO_JSON = re.compile(r"\|\s*tojson(\([^()]*\))?\s*$")
_NODE_BY_KEY = re.compile(r"""\bnodes\[\s*["'](\w+)["']\s*\]""")
# MiniJinja lets an undefined name through inside a list or object literal. This walk finds it.
_FIND_UNDEFINED = (
    "{%% for v in [%s] recursive %%}{%% if v is undefined %%}\0?{%% elif v is mapping %%}"
    "{{ loop(v | items) }}{%% elif v is iterable and v is not string %%}{{ loop(v) }}{%% endif %%}{%% endfor %%}"
)


def strings_in(template: JsonValue) -> Iterator[str]:
    """The strings in a template field that have something to render."""
    if isinstance(template, str):
        if "{{" in template or "{%" in template:
            yield template
    elif isinstance(template, list | dict):
        for item in template.values() if isinstance(template, dict) else template:
            yield from strings_in(item)


def render(template: JsonValue, names: Mapping[str, Any], escape: Callable[[str, int], str] | None = None) -> JsonValue:
    """Render a string, or the strings inside a literal. Exactly one `{{ … }}` keeps its value's type."""
    if isinstance(template, list):
        return [render(item, names) for item in template]
    if isinstance(template, dict):
        return {key: render(item, names) for key, item in template.items()}
    if isinstance(template, str) and any(strings_in(template)):
        try:
            return _render_text(template, names, _Printing(escape))
        except (TemplateError, ValueError, AttributeError, TypeError) as error:
            raise StepError("template", f'The template "{shorten(template, 60)}" {_explain(error)}') from None
    return template


def as_template(expression: str) -> str:
    """People write an expression with its braces as often as without."""
    whole = _EXPRESSION.fullmatch(expression.strip())
    return f"{{{{ {whole[1] if whole else expression} }}}}"


def holds(expression: str, names: Mapping[str, Any]) -> bool:
    return bool(render(as_template(expression), names))


def names_in(source: str) -> set[str]:
    """The dotted names that a template reads. Raises ValueError for bad syntax."""
    try:
        _check_size(source)
        names = _environment.undeclared_variables_in_str(source, nested=True)
    except TemplateError as error:
        raise ValueError(f"{error.detail or error.message} (line {error.line})") from None
    return names | {f"nodes.{node}" for node in _NODE_BY_KEY.findall(source) if "nodes" in names}


def with_key_renamed(template: JsonValue, root: str, old: str, new: str) -> JsonValue:
    """The template, reading `root.new` wherever it read `root.old`. Text outside the braces stays as it is."""
    if isinstance(template, list):
        return [with_key_renamed(item, root, old, new) for item in template]
    if isinstance(template, dict):
        return {key: with_key_renamed(item, root, old, new) for key, item in template.items()}
    if not isinstance(template, str):
        return template
    name = re.escape(old)
    reading = re.compile(rf"""(?<![\w.]){root}(\.{name}\b|\[\s*["']{name}["']\s*\])""")
    return _CODE.sub(lambda code: reading.sub(lambda _: lookup(root, new), code[0]), template)


def lookup(root: str, key: str) -> str:
    """How a template reads `key` of `root`."""
    return f"{root}.{key}" if key.isidentifier() else f"{root}[{to_json(key)}]"


def _check_size(source: str) -> None:
    """MiniJinja recurses natively along a chain of operators, so a very long one would kill the process."""
    sizes = [len(_TOKEN.findall(tag)) for tag in _TAG.findall(source)] if len(source) > limits.TAG_TOKENS else []
    if sizes and (max(sizes) > limits.TAG_TOKENS or sum(sizes) > limits.TEMPLATE_TOKENS):
        raise ValueError(
            f"it has over {limits.TAG_TOKENS:,} words and signs in one tag, or {limits.TEMPLATE_TOKENS:,} in all"
        )


def _render_text(source: str, names: Mapping[str, Any], printing: _Printing) -> JsonValue:
    if (path := _PATH.fullmatch(source)) and not printing.escape:
        with suppress(KeyError, TypeError):  # a plain name needs no engine, which would turn 1.0 into 1
            return checked(plain(view(reduce(getitem, path[1].split("."), names), [])))
    _check_size(source)
    misses: list[str] = []
    views = {name: view(value, misses) for name, value in names.items()}
    _printing.set(printing)
    text, printed = _environment.render_str(source, **views), printing.values
    if "null" in text:
        _refuse_hidden_undefined(source, views, misses)
    is_lone = _EXPRESSION.fullmatch(source) and len(printed) == 1 and text == as_text(printed[0])
    return printed[0] if is_lone else text


def _refuse_hidden_undefined(source: str, views: dict[str, Any], misses: list[str]) -> None:
    misses += sorted(_environment.undeclared_variables_in_str(source) - views.keys() - _environment.globals.keys())
    if misses:
        _printing.set(_Printing(None))
        for find in (_EXPRESSION.sub, _LONE_EXPRESSION.sub):  # the first does not parse if "}}" is in an expression
            probe, found = find(lambda tag: _FIND_UNDEFINED % _TO_JSON.sub("", tag[1]), source), ""
            with suppress(TemplateError):
                found = _environment.render_str(probe, **views)
            if "\0?" in found:
                raise TemplateError(f"`{misses[-1]}` is undefined")


def _explain(error: Exception) -> str:
    if not isinstance(error, TemplateError):
        return f"gives a value that {error}." if isinstance(error, ValueError) else f"failed: {error}."
    if error.kind == "OutOfFuel":
        return "does too much work. Loop over less, or build a smaller text."
    cause = error.detail or error.message
    if "undefined" in cause:
        return f"failed: {cause}. Check the spelling, or allow it with `| default(…)`."
    return f"failed: {cause}."
