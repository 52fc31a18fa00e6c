"""Dify's Jinja2 templates, as templates here. The syntax is the same but for comments, and Jinja2 is more lenient."""

import re
from collections.abc import Iterator
from itertools import pairwise

from engine.dify.scope import Place
from engine.dify.settings import Settings, Unconvertible
from engine.templates import rendering
from engine.templates.syntax import Tag, closing_bracket, paths_in, split, split_at_separators
from engine.values import shorten

_ROOTS = ("nodes", "state", "run", "item", "index", "round", "now", "input")  # which templates here are given
_BUILT_IN = {"range", "dict", "loop", "None", "True", "False"}
_KEYWORDS = {"and", "or", "not", "in", "is", "if", "elif", "else", "for", "set", "print"}
_MISSING_FILTERS = {"center", "forceescape", "random", "urlize", "xmlattr"}
_METHODS = re.compile(
    r"upper|lower|title|capitalize|[lr]?strip|split(?:lines)?|count|r?find|replace|format|join|(?:starts|ends)with"
    r"|is(?:digit|alpha|alnum|space|lower|upper|numeric|ascii)|get|items|keys|values|cycle|changed"
)
_BY_NAME_ONLY = {  # filters whose arguments must be named here
    "truncate": ("length", "killwords", "end", "leeway"),
    "wordwrap": ("width", "break_long_words", "wrapstring", "break_on_hyphens"),
}
_MAX_DEPTH = 20
_COMMENT = re.compile(
    r"(\{%-? ?raw ?-?%\}.*?(?:endraw|\Z)|\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z))"
    r"|(?:(?<!\s)\s*+\{#-|\{#).*?(?:-#\}\s*|#\}|\Z)",
    re.DOTALL,
)


class MissingFeature(Unconvertible):
    """A template uses a part of Jinja2 that has no equal here."""

    def __init__(self, name: str) -> None:
        super().__init__(f'a template that uses Jinja2\'s "{shorten(name)}"', "Write it as Python in a code node.")


def jinja_template(place: Place, source: str, variables: list[Settings]) -> str:
    """The template, after a `set` for each variable that it reads."""
    source = _COMMENT.sub(r"\1", source.replace("\r\n", "\n").removesuffix("\n"))
    selectors = {one.text("variable"): one.selector("value_selector") for one in variables}
    try:
        pieces = split(source)
        free = {name.partition(".")[0] for name in rendering.variables_in(source)} - _BUILT_IN - selectors.keys()
    except ValueError as error:
        raise Unconvertible(f"a template that cannot be read: {error}", "Mend it in a template node.") from None
    # MiniJinja's parser overlooks a name that is sliced, or set from itself.
    read = {path[0] for path in paths_in(pieces)} & selectors.keys()
    values = dict.fromkeys(sorted(free.intersection(_ROOTS)), '""')
    for name in sorted(read):
        is_tested = re.search(rf"\b{re.escape(name)} is (?:not )?none\b", source, re.IGNORECASE)
        values[name] = place.argument(selectors[name]).or_else("none" if is_tested else '""')
    lines = [f"set {name} = {values[name]} %}}" for name in sorted(values, key=_ROOTS.__contains__)]
    body = (
        piece._replace(tokens=[*_lenient(piece.tokens, free)]) if isinstance(piece, Tag) else piece for piece in pieces
    )
    return ("{% " + "\n{%- ".join(lines) if lines else "") + "".join(map(str, body))


def _lenient(tokens: list[str], undefined: set[str], depth: int = 0) -> Iterator[str]:
    """The code of a tag, in which a missing name, key or item is empty, as it is in Jinja2."""
    if depth > _MAX_DEPTH:
        raise Unconvertible("a template with too many brackets in each other", "Write it as Python in a code node.")
    words, start = [token.strip() for token in tokens], 0
    _require_supported(words)
    while start < len(tokens):
        word, before, end = words[start], words[start - 1] if start else "", start + 1
        space = tokens[start].removesuffix(word)
        if before == "|" and word in _BY_NAME_ONLY and words[end : end + 1] == ["("]:
            end = closing_bracket(tokens, end) + 1
            yield f"{tokens[start]}({_named(_BY_NAME_ONLY[word], tokens[start + 2 : end - 1])})"
        elif before == "|" and word == "wordcount":
            yield f'{space}regex_findall("[\\\\pL\\\\pN_]+") | length'
        elif before == "|" and word in ("int", "float") and words[end : end + 1] != ["("]:
            yield f"{tokens[start]}(0)"
        elif before == "|" and word in ("first", "last") and not _handles_undefined(words[end : end + 3]):
            yield tokens[start] + ' | default("")'
        elif word[0] in "\"'" and words[end : end + 1] == ["%"] and end + 1 < len(words):
            end = _end_of_lookup(words, end + 1)
            arguments = "".join(_lenient(tokens[start + 2 : end], undefined, depth + 1)).strip()
            yield f"{space}({word} | format{arguments if words[start + 2] == '(' else f'({arguments})'})"
        elif word.isidentifier() and word not in _KEYWORDS and before not in (".", "|"):
            end = _end_of_lookup(words, start)
            code = word + "".join(_lenient(tokens[start + 1 : end], undefined, depth + 1))
            is_counter = word == "loop" and {"previtem", "nextitem"}.isdisjoint(words[start:end])
            may_be_missing = (end > start + 1 and not is_counter) or word in undefined
            is_plain = may_be_missing and not _handles_undefined(words[end : end + 3]) and before not in ("set", "for")
            yield space + (f'({code} | default(""))' if is_plain else code)
        else:
            yield tokens[start]
        start = end


def _end_of_lookup(words: list[str], start: int) -> int:
    """Where a name or a pair of parentheses ends, with the keys and items, but no method, after it."""
    end = closing_bracket(words, start) + 1
    while True:
        match words[end : end + 3]:
            case [".", _, *after] if after != ["("]:
                end += 2
            case ["[", *_]:
                end = closing_bracket(words, end) + 1
            case _:
                return end


def _handles_undefined(following: list[str]) -> bool:
    """Whether what follows a name allows for a missing value, or makes it no value at all."""
    match following:
        case ["|", "default" | "d", *_] | ["=" | "(", *_]:
            return True
        case ["is", *test]:
            return not {"defined", "undefined"}.isdisjoint(test)
    return False


def _named(names: tuple[str, ...], arguments: list[str]) -> str:
    given = [tokens for tokens, _ in split_at_separators(arguments, [","]) if tokens]
    return ", ".join(
        ("" if [token.strip() for token in tokens[1:2]] == ["="] else f"{name}=") + "".join(tokens).strip()
        for name, tokens in zip(names, given, strict=False)
    )


def _require_supported(words: list[str]) -> None:
    for (before, word), after in zip(pairwise(["", *words]), [*words[1:], ""], strict=False):
        is_call = after == "(" and (not _METHODS.fullmatch(word) if before == "." else word == "namespace")
        if is_call or (before == "|" and word in _MISSING_FILTERS):
            raise MissingFeature(word)
