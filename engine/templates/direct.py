"""Evaluates the simplest expressions, such as `input.name` or `round < 3`, without the sandbox.

No operation here can repeat, or make a value much larger than those that it was given. For any other expression, and
for any operand that is out of the ordinary, it declines, and MiniJinja gives the result or the error. A property test
holds the two to the same results.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

Evaluate = Callable[[Mapping[str, Any]], Any]

_LONGEST_CODE = 300
_LONGEST_TEXT = 100_000
_PLAIN_PATH = re.compile(r"(?!not\b)[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*", re.ASCII)
# What Python and Jinja read alike: no escape or prefix on a string, and numbers in plain digits.
_SHARED_SYNTAX = re.compile(
    r"""(?:"[^"\\\n\r\0]*+"(?!["'])|'[^'\\\n\r\0]*+'(?!["'])|[A-Za-z_]\w*+(?!["'])|(?<!\.)\d++(?:\.\d++)?(?![\w.])"""
    r"""|[ .()\[\]|<>=!+*/-])*+""",
    re.ASCII,
)
_CONSTANTS = {"true": True, "false": False, "none": None, "True": True, "False": False, "None": None}
_ARITHMETIC = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class Declined(Exception):
    """This is for the sandbox to evaluate."""


def is_path(code: str) -> bool:
    return _PLAIN_PATH.fullmatch(code) is not None


def compile_expression(code: str) -> Evaluate | None:
    """A function of the names in reach, which may raise Declined; or None if the expression is not simple."""
    return _compiled(code) if len(code) <= _LONGEST_CODE else None


@lru_cache(maxsize=4096)
def _compiled(code: str) -> Evaluate | None:
    if is_path(code) and (keys := code.split("."))[0] not in _CONSTANTS:
        return lambda names: reduce(_item, keys, names)
    try:
        return _build(ast.parse(code, mode="eval").body) if _SHARED_SYNTAX.fullmatch(code) else None
    except (SyntaxError, Declined, RecursionError):
        return None


def _build(node: ast.expr) -> Evaluate:
    match node:
        case ast.Name(name) if name in _CONSTANTS:
            return lambda _: _CONSTANTS[name]
        case ast.Constant(value) if value is not ...:
            return lambda _: value if value is None or isinstance(value, str | bool) else _number(value)
        case ast.Name(name):
            return lambda names: _item(names, name)
        case ast.Attribute(holder, key):
            return _apply(lambda value: _item(value, key), holder)
        case ast.Subscript(holder, key):
            return _apply(_item, holder, key)
        case ast.UnaryOp(ast.USub(), ast.Constant() as operand):
            return _apply(lambda value: -_number(value), operand)
        case ast.UnaryOp(ast.Not(), operand):
            return _apply(operator.not_, operand)
        case ast.BinOp(left, ast.BitOr(), right):
            return _filter(left, right)
        case ast.BinOp(left, sign, right) if work := _ARITHMETIC.get(type(sign)):
            return _apply(lambda one, other: _calculated(work, _number(one), _number(other)), left, right)
        case ast.Compare(left, [ast.In() | ast.NotIn() as sign], [right]):
            return _apply(lambda part, whole: (_text(part) in _text(whole)) == isinstance(sign, ast.In), left, right)
        case ast.Compare(left, [sign], [right]) if work := _COMPARISONS.get(type(sign)):
            kind = _number if work not in (operator.eq, operator.ne) else None
            return _apply(lambda one, other: _compared(work, kind, one, other), left, right)
        case ast.BoolOp(sign, operands):
            return reduce(_both if isinstance(sign, ast.And) else _either, map(_build, operands))
        case ast.IfExp():
            test, body, other = map(_build, (node.test, node.body, node.orelse))
            return lambda names: body(names) if test(names) else other(names)
    raise Declined


def _apply(work: Callable[..., Any], first: ast.expr, second: ast.expr | None = None) -> Evaluate:
    one, other = _build(first), second and _build(second)
    return (lambda names: work(one(names), other(names))) if other else lambda names: work(one(names))


def _both(one: Evaluate, other: Evaluate) -> Evaluate:
    return lambda names: one(names) and other(names)


def _either(one: Evaluate, other: Evaluate) -> Evaluate:
    return lambda names: one(names) or other(names)


def _filter(operand: ast.expr, call: ast.expr) -> Evaluate:
    """Python's `|` binds more loosely than a filter does, so only a path or another filter may come before it."""
    match operand, call:
        case ast.Attribute(holder, key), ast.Call(ast.Name("default"), [ast.Constant() as default], []):
            return _apply(lambda value, otherwise: _object(value).get(key, otherwise), holder, default)
        case ast.Name() | ast.Attribute() | ast.Subscript() | ast.BinOp(op=ast.BitOr()), ast.Name(name) if (
            name in _FILTERS
        ):
            return _apply(_FILTERS[name], operand)
    raise Declined


def _item(holder: Any, key: Any) -> Any:
    if type(holder) is list:
        if type(key) is int and -len(holder) <= key < len(holder):
            return holder[key]
    elif type(key) is str and key in _object(holder):
        return holder[key]
    raise Declined


def _object(value: Any) -> Mapping[str, Any]:
    if type(value) is dict or isinstance(value, Mapping):
        return value
    raise Declined


def _number(value: Any) -> Any:
    """Within this range, both languages compare and convert exactly."""
    if type(value) in (int, float) and abs(value) < 2**53:
        return value
    raise Declined


def _text(value: Any) -> str:
    if type(value) is str and len(value) <= _LONGEST_TEXT:
        return value
    raise Declined


def _calculated(work: Callable[..., Any], one: float, other: float) -> float:
    if work is operator.truediv and not other:
        raise Declined
    return _number(work(one, other))


def _compared(work: Callable[..., Any], kind: Callable[[Any], Any] | None, one: Any, other: Any) -> bool:
    kind = kind or (_text if type(one) is str else _number)
    return work(kind(one), kind(other))


def _ascii(value: Any) -> str:
    """Other letters' cases and spaces differ from one version of Unicode to the next."""
    if _text(value).isascii():
        return value
    raise Declined


_FILTERS: dict[str, Callable[[Any], Any]] = {
    "length": lambda value: len(value if type(value) in (str, list) else _object(value)),
    "lower": lambda value: _ascii(value).lower(),
    "upper": lambda value: _ascii(value).upper(),
    "trim": lambda value: _ascii(value).strip(" \t\n\r\v\f"),
}
