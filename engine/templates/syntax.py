"""Splits a template into text and tags, and a tag into tokens. MiniJinja does the real parsing."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from engine import limits

_OPENING = re.compile(r"\{[{%][-+]?")
_CLOSING = {"{{": re.compile(r"\s*+[-+]?\}\}"), "{%": re.compile(r"\s*+[-+]?%\}")}
_RAW, _END_RAW = (re.compile(rf"\{{%[-+]?\s*+{word}\s*+[-+]?%\}}") for word in ("raw", "endraw"))
_TOKEN = re.compile(r"""\s*+(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|\w+|[<>=!]=|\*\*|//|\S)""", re.DOTALL)
_ESCAPED_SIGN = re.compile(r"""\\(["'\\])""")
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
_TOO_LONG = f"it has over {limits.TAG_TOKENS:,} words and signs in one tag, or {limits.TEMPLATE_TOKENS:,} in all"

KeyPath = tuple[str, ...]  # a name, and the keys that are read from it in turn


class Tag(NamedTuple):
    """A `{{ … }}` or a `{% … %}`. Each token keeps the whitespace before it."""

    opening: str
    tokens: list[str]
    closing: str

    @property
    def is_output_tag(self) -> bool:
        return self.opening.startswith("{{")

    @property
    def code(self) -> str:
        return "".join(self.tokens).strip()

    @property
    def words(self) -> list[str]:
        return [token.strip() for token in self.tokens]

    def __str__(self) -> str:
        return "".join([self.opening, *self.tokens, self.closing])


Piece = str | Tag


def split(source: str) -> list[Piece]:
    """The pieces, which add up to the source. Raises ValueError if it has more code than the limit."""
    pieces: list[Piece] = []
    done = position = total = 0
    while opening := _OPENING.search(source, position):
        if _RAW.match(source, opening.start()):
            position, total = (end.end() if (end := _END_RAW.search(source, opening.end())) else len(source)), total + 1
        else:
            tag, position = _parse_tag_at(source, opening)
            pieces += [source[done : opening.start()], tag]
            done, total = position, total + 1 + len(tag.tokens)
        if total > limits.TEMPLATE_TOKENS:
            raise ValueError(_TOO_LONG)
    return [piece for piece in (*pieces, source[done:]) if piece != ""]


def _parse_tag_at(source: str, opening: re.Match[str]) -> tuple[Tag, int]:
    closing, tokens, position, depth = _CLOSING[opening[0][:2]], [], opening.end(), 0
    while not (end := depth <= 0 and closing.match(source, position)):
        if not (token := _TOKEN.match(source, position)):
            return Tag(opening[0], tokens, ""), position
        tokens.append(token[0])
        position, depth = token.end(), depth + (token[0][-1] in OPENERS) - (token[0][-1] in CLOSERS)
        if len(tokens) > limits.TAG_TOKENS:
            raise ValueError(_TOO_LONG)
    return Tag(opening[0], tokens, end[0]), end.end()


def paths_in(pieces: Sequence[Piece]) -> Iterator[KeyPath]:
    """Every path that the code may read. Keywords and local names come too, since they are not told apart."""
    for words in (piece.words for piece in pieces if isinstance(piece, Tag)):
        for start, word in enumerate(words):
            if word.isidentifier() and (start == 0 or words[start - 1] != "."):
                yield (word, *_accessed_keys(words, start + 1))


def _accessed_keys(words: list[str], position: int) -> Iterator[str]:
    while True:
        match words[position : position + 3]:
            case [".", key, *after] if key.isidentifier() and after != ["("]:
                position += 2
            case ["[", quoted, "]"] if quoted[0] in "\"'" and "\\" not in _ESCAPED_SIGN.sub("", quoted):
                key, position = _ESCAPED_SIGN.sub(r"\1", quoted[1:-1]), position + 3
            case _:
                return
        yield key


def outside_brackets(words: Sequence[str]) -> Iterator[str]:
    """The words that no bracket holds, and the brackets that open there."""
    depth = 0
    for word in words:
        if depth == 0:
            yield word
        depth += (word in OPENERS) - (word in CLOSERS)


def split_at_separators(tokens: list[str], separators: Collection[str]) -> list[tuple[list[str], list[str]]]:
    """Each run of tokens between separators that no bracket holds, with the separator after it."""
    runs: list[tuple[list[str], list[str]]] = [([], [])]
    depth, before = 0, ""
    for token in tokens:
        word = token.strip()
        if depth == 0 and word in separators and not (before == "." and word.isalpha()):  # `a.if` is an attribute
            runs[-1][1].append(token)
            runs.append(([], []))
        else:
            runs[-1][0].append(token)
        depth, before = depth + (word in OPENERS) - (word in CLOSERS), word
    return runs


def closing_bracket(tokens: Sequence[str], start: int) -> int:
    """The index of the token that closes the bracket at `start`, or of the last token if none does."""
    depth = 0
    for index in range(start, len(tokens)):
        word = tokens[index].strip()
        if not (depth := depth + (word in OPENERS) - (word in CLOSERS)):
            return index
    return len(tokens) - 1
