"""Renders templates: with bounded work, no undefined name, and nothing rendered twice.

A template that only puts simple expressions into text is rendered here. Any other is rendered in the sandbox.
"""

import asyncio
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import JsonValue

from engine import limits
from engine.errors import StepError
from engine.sandbox import client
from engine.sandbox.process import LimitExceeded, SandboxJob
from engine.templates.direct import Evaluate, NeedsSandbox, compile_expression, is_dotted_name
from engine.templates.escaping import Syntax, escape, tag_contexts
from engine.templates.syntax import KeyPath, Piece, Tag, outside_brackets, paths_in, split
from engine.values import TOO_LARGE, shorten, size_of, to_json

Names = Mapping[str, Any]  # `now` may be a function, which is called only for a template that reads it

NODE_ROOTS = ("nodes", "decisions")  # the names whose keys are the ids of nodes

_SANDBOX_MODULE = "engine.templates.jinja"
_MAX_DIRECT_TOKENS = 400
_MUTABLE_ROOTS = (*NODE_ROOTS, "state")  # unlike values, these change while a run goes on
_MAX_CACHED_LENGTH = 20_000
_EXPRESSION = re.compile(r"\{\{[-+]?(.*?)[-+]?\}\}", re.DOTALL)
_CODE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


def strings_with_tags(template: JsonValue) -> Iterator[str]:
    """The strings in a template field that have something to render."""
    if isinstance(template, str):
        if "{{" in template or "{%" in template:
            yield template
    elif isinstance(template, list | dict):
        for item in template.values() if isinstance(template, dict) else template:
            yield from strings_with_tags(item)


async def arender(template: JsonValue, names: Names, syntax: Syntax = "text") -> JsonValue:
    """Render a string, or the strings inside a literal. Exactly one `{{ … }}` keeps its value's type.

    In text of another `syntax`, each value is escaped as its place there needs. Raises StepError.
    """
    rendered = _RenderResults(template)
    for count, source in enumerate(strings_with_tags(template), 1):
        if (parsed := _parse_or_fail(source, syntax)).reads_now:
            names = _with_clock_read(names)
        try:
            rendered.add(parsed.render_without_sandbox(names))
        except NeedsSandbox:
            with _translate_limit_errors(source):
                rendered.add(await client.arun(parsed.sandbox_job(names)))
        if count % 100 == 0:
            await asyncio.sleep(0)
    return rendered.assemble()


def render(template: JsonValue, names: Names) -> JsonValue:
    """As `arender`, but it blocks."""
    rendered = _RenderResults(template)
    for source in strings_with_tags(template):
        if (parsed := _parse_or_fail(source, "text")).reads_now:
            names = _with_clock_read(names)
        try:
            rendered.add(parsed.render_without_sandbox(names))
        except NeedsSandbox:
            with _translate_limit_errors(source):
                rendered.add(client.run(parsed.sandbox_job(names)))
    return rendered.assemble()


def _with_clock_read(names: Names) -> Names:
    """The names, with the time in place of the function that gives it."""
    return {**names, "now": clock()} if callable(clock := names.get("now")) else names


def as_template(expression: str) -> str:
    """Wrap an expression in `{{ … }}`, unless it has them: people write it with its braces as often as without."""
    whole = _EXPRESSION.fullmatch(expression.strip())
    return f"{{{{ {whole[1] if whole else expression} }}}}"


async def evaluate_condition(expression: str, names: Names) -> bool:
    """Evaluate an expression as a condition."""
    return bool(await arender(as_template(expression), names))


def names_in(source: str) -> set[str]:
    """The dotted names that a template reads. It blocks, and raises ValueError for bad syntax."""
    parsed = _parse(source, "text") if len(source) > _MAX_CACHED_LENGTH else _cached_parse(source, "text")
    dotted = {".".join(path) for path in parsed.paths}
    if parsed.parts is not None:
        return dotted
    names = variables_in(source)
    return names | {name for name in dotted for root in NODE_ROOTS if root in names and name.startswith(f"{root}.")}


def variables_in(source: str) -> set[str]:
    """As `names_in`, by MiniJinja's parser: slower, but no keyword or filter is among them."""
    try:
        return client.run(SandboxJob(f"{_SANDBOX_MODULE}:names_in", (source,), []))
    except (StepError, LimitExceeded) as error:
        raise ValueError(str(error)) from None


def appended_list_template(template: JsonValue, key: str) -> str | None:
    """If the template is `{{ state.KEY + [ … ] }}`, a template of that list alone."""
    if not (isinstance(template, str) and "+" in template and any(strings_with_tags(template))):
        return None
    match _parse_or_fail(template, "text").pieces:
        case [Tag() as tag] if tag.is_output_tag and list(outside_brackets(tag.words)) == ["state", ".", key, "+", "["]:
            return str(tag._replace(tokens=tag.tokens[4:]))
    return None


def with_key_renamed(template: JsonValue, root: str, old: str, new: str) -> JsonValue:
    """The template, reading `root.new` wherever it read `root.old`. Text outside the braces stays as it is."""
    if isinstance(template, list):
        return [with_key_renamed(item, root, old, new) for item in template]
    if isinstance(template, dict):
        return {key: with_key_renamed(item, root, old, new) for key, item in template.items()}
    if not isinstance(template, str):
        return template
    name = re.escape(old)
    reading = re.compile(rf"""(?<![\w.]){re.escape(root)}(\.{name}\b|\[\s*["']{name}["']\s*\])""")
    return _CODE.sub(lambda code: reading.sub(lambda _: key_expression(root, new), code[0]), template)


def key_expression(root: str, key: str) -> str:
    """How a template reads `key` of `root`."""
    return f"{root}.{key}" if key.isidentifier() else f"{root}[{to_json(key)}]"


@dataclass(frozen=True)
class _ParsedTemplate:
    """One string of a template."""

    source: str
    syntax: Syntax
    pieces: list[Piece]
    paths: list[KeyPath]  # that it may read
    parts: list[str | tuple[Evaluate, str]] | None  # text, and each expression with its context; None if not simple
    is_lone_path: bool
    reads_now: bool

    def render_without_sandbox(self, names: Names) -> JsonValue:
        """Render without the sandbox. Raises NeedsSandbox if that is not possible."""
        if self.parts is None:
            raise NeedsSandbox
        texts, size = [], 0
        for part in self.parts:
            if not isinstance(part, str):
                value = part[0](names)
                if not isinstance(value, str) and any(value is names.get(root, self) for root in _MUTABLE_ROOTS):
                    raise NeedsSandbox
                if type(value) is float and not self.is_lone_path:
                    value = _whole_float_to_int(value)
                if len(self.parts) == 1 and not (isinstance(value, str) and part[1]):
                    return value
                part = escape(value, part[1])
            texts.append(part)
            if (size := size + len(part)) > limits.VALUE_BYTES:
                raise _template_error(self.source, f"gives a value that {TOO_LARGE}.")
        return "".join(texts)

    def sandbox_job(self, names: Names) -> SandboxJob:
        """The sandbox job that renders this. It is sent only the values that the template reads."""
        read: dict[KeyPath, Any] = {}
        for path in self.paths:
            found, value = _longest_existing_prefix(path, names)
            if found[:1] and found[0] in _MUTABLE_ROOTS:
                read.setdefault(found[:1], {})
            if len(found) > 1 or (found and found[0] not in _MUTABLE_ROOTS):
                read[found] = value
            elif found and found == path:
                read |= {(*found, key): item for key, item in value.items()}
        whole = {path for path in read if path[0] not in _MUTABLE_ROOTS or len(path) > 1}
        paths = [path for path in read if not any(path[:length] in whole for length in range(1, len(path)))]
        return SandboxJob(
            f"{_SANDBOX_MODULE}:render", (self.source, self.syntax, paths), [read[path] for path in paths]
        )


class _RenderResults:
    """The results of a template's strings. Their size is counted as they come, since each may be a large value."""

    def __init__(self, template: JsonValue) -> None:
        self._template, self._size = template, 0
        self._results: list[JsonValue] = []

    def add(self, result: JsonValue) -> None:
        self._results.append(result)
        if not isinstance(self._template, str):
            self._size += size_of(result)
            if self._size > limits.VALUE_BYTES:
                raise _template_error(next(strings_with_tags(self._template)), f"is part of a value that {TOO_LARGE}.")

    def assemble(self) -> JsonValue:
        return _substitute_results(self._template, iter(self._results))


def _substitute_results(template: JsonValue, results: Iterator[JsonValue]) -> JsonValue:
    """The template, with each string that has tags replaced by the next result."""
    if isinstance(template, list):
        return [_substitute_results(item, results) for item in template]
    if isinstance(template, dict):
        return {key: _substitute_results(item, results) for key, item in template.items()}
    return next(results) if isinstance(template, str) and ("{{" in template or "{%" in template) else template


def _parse_or_fail(source: str, syntax: Syntax) -> _ParsedTemplate:
    try:
        return _parse(source, syntax) if len(source) > _MAX_CACHED_LENGTH else _cached_parse(source, syntax)
    except ValueError as error:
        raise _template_error(source, f"cannot be read: {error}.") from None


def _parse(source: str, syntax: Syntax) -> _ParsedTemplate:
    pieces, parts = split(source), None
    tags = [piece for piece in pieces if isinstance(piece, Tag)]
    is_plain = "\0" not in source and not any("{%" in piece for piece in pieces if isinstance(piece, str))
    if is_plain and sum(len(tag.tokens) for tag in tags) <= _MAX_DIRECT_TOKENS:
        with suppress(NeedsSandbox):
            expressions = zip(map(_compile_tag, tags), tag_contexts(pieces, syntax), strict=True)
            parts = [piece if isinstance(piece, str) else next(expressions) for piece in pieces]
    is_lone_path = len(pieces) == len(tags) == 1 and is_dotted_name(tags[0].code)
    paths = list(dict.fromkeys(paths_in(pieces)))
    return _ParsedTemplate(source, syntax, pieces, paths, parts, is_lone_path, any(path[0] == "now" for path in paths))


_cached_parse = lru_cache(maxsize=4096)(_parse)


def _compile_tag(tag: Tag) -> Evaluate:
    if (tag.opening, tag.closing.strip()) == ("{{", "}}") and (evaluate := compile_expression(tag.code)):
        return evaluate
    raise NeedsSandbox


def _whole_float_to_int(number: float) -> float:
    """MiniJinja prints 2.0 as 2."""
    if abs(number) >= 2**53:
        raise NeedsSandbox
    return int(number) if number.is_integer() else number


def _longest_existing_prefix(path: KeyPath, names: Names) -> tuple[KeyPath, Any]:
    """The longest prefix of a path that exists, and its value."""
    value: Any = names
    for length, key in enumerate(path):
        if not (isinstance(value, Mapping) and key in value):
            return path[:length], value
        value = value[key]
    return path, value


@contextmanager
def _translate_limit_errors(source: str) -> Iterator[None]:
    try:
        yield
    except LimitExceeded as limit:
        raise _template_error(source, f"{limit}. Loop over less, or build a smaller value.") from None


def _template_error(source: str, what: str) -> StepError:
    return StepError("template", f'The template "{shorten(source, 60)}" {what}')
