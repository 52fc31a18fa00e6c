"""A number as text, by Excel's number format.

Only a format that adds meaning is applied: a percent sign, a currency, a unit, leading zeros, or the dashes of a code.
None rounds the number, and none hides its sign.
"""

import operator
import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, "=": operator.eq},
    **{">": operator.gt, ">=": operator.ge, "<>": operator.ne},
}
_LONGEST_FORMAT = 255  # in Excel


class _Section(NamedTuple):
    """The part of a format that applies to one range of numbers."""

    condition: tuple[str, float] | None
    tokens: list[str]


def exact(number: float) -> Decimal:
    """The number to Excel's 15 digits, so that 0.1 + 0.2 is 0.3. A whole number keeps every digit."""
    is_whole = abs(number) < 2**53 and number == int(number)
    return Decimal(int(number) if is_whole else f"{number:.15g}")


def formatted(number: Decimal, number_format: str) -> str:
    """The text of a cell that has this number and this format."""
    if abs(number.adjusted()) > 20:
        return f"{number:g}"
    for condition, tokens in _sections(number_format[:_LONGEST_FORMAT]):
        if condition is None or _COMPARISONS[condition[0]](number, condition[1]):
            if text := _render(abs(number), tokens):
                return f"-{text}" if number < 0 else text
            break
    return f"{number:f}"


@lru_cache(maxsize=256)
def _sections(number_format: str) -> list[_Section]:
    sections = [_Section(None, [])]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append(_Section(None, []))
        elif condition := _CONDITION.fullmatch(token):
            sections[-1] = _Section((condition[1], float(condition[2])), sections[-1].tokens)
        else:
            sections[-1].tokens.append("0" if token.lower() == "general" else token)
    return sections


def _render(number: Decimal, tokens: list[str]) -> str | None:
    """None if the format adds no meaning, or shows another number: a fraction, an exponent or thousands."""
    places = [index for index, token in enumerate(tokens) if token in ("0", "#", "?")]
    if not places or {"/", "E", "e"} & set(tokens[places[0] : places[-1]]) or tokens[places[-1] + 1 :][:1] == [","]:
        return None
    first = places[0] - (tokens[: places[0]][-1:] == ["."])
    pattern = tokens[first : places[-1] + 1]
    point = pattern.index(".") if "." in pattern else len(pattern)
    before, after = ("".join(map(_literal, part)) for part in (tokens[:first], tokens[places[-1] + 1 :]))
    zeros, is_code = pattern[:point].count("0"), any(token not in "0#?," for token in pattern[:point])
    if not (zeros > 1 or is_code or (before + after).strip(" +-()")):
        return None
    whole, _, fraction = f"{(number.scaleb(2 * tokens.count('%'))).normalize():f}".partition(".")
    whole = _code(whole.zfill(zeros), pattern[:point]) if is_code else whole.zfill(zeros)
    if "," in pattern[:point] and not is_code:
        whole = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", whole)
    fraction = fraction.ljust(pattern[point:].count("0"), "0")
    return f"{before}{whole}{'.' if fraction else ''}{fraction}{after}".strip()


def _code(digits: str, pattern: list[str]) -> str:
    """Digits in a pattern such as 000-00-0000, filled from the right."""
    left, shown = list(digits), []
    for token in reversed(pattern):
        shown.append((left.pop() if left else "") if token in "0#?" else _literal(token))
    return "".join([*left, *reversed(shown)])


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # a colour, or padding
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')
