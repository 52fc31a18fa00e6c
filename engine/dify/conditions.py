"""Dify's conditions, as expressions."""

import re
from typing import Any

from engine.dify.file_attributes import file_attribute
from engine.dify.scope import Place
from engine.dify.settings import REFERENCE, Settings, Unconvertible
from engine.dify.values import Value, empty_of, literal
from engine.values import as_text, shorten

# Each is valid both in a template and in Python.
_COMPARISONS = {
    "contains": "{expected} in {actual}",
    "not contains": "{expected} not in {actual}",
    "start with": "{actual}.startswith({expected})",
    "end with": "{actual}.endswith({expected})",
    "is": "{actual} == {expected}",
    "is not": "{actual} != {expected}",
    "in": "{actual} in {expected}",
    "not in": "{actual} not in {expected}",
    "empty": "not {actual}",
    "not empty": "{actual}",
}
_NUMERIC = {"=": "==", "≠": "!=", "≥": ">=", "≤": "<="} | {sign: sign for sign in ("==", "!=", ">", "<", ">=", "<=")}
_NULL_TESTS: dict[str, str] = dict.fromkeys(("null", "is null", "not exists"), "is none")
_NULL_TESTS |= dict.fromkeys(("not null", "is not null", "exists"), "is not none")
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18})(?:[eE][-+]?[0-9]{1,2})?")
_TESTS = {"is": "==", "in": "in", "start with": "startingwith", "end with": "endingwith"}  # as `select` names them


def any_or_all(place: Place, group: Settings, key: str = "conditions") -> str:
    """The expression for a list of conditions and its logical operator."""
    return _combine(group, [_condition(place, condition) for condition in group.sections(key)])


def comparison(operator: str, actual: str, expected: str) -> str:
    if operator in _NUMERIC:
        return f"{actual} {_NUMERIC[operator]} {expected}"
    if operator not in _COMPARISONS:
        raise Unconvertible(f'a condition with the unknown operator "{shorten(operator)}"', "Write it in a router.")
    return _COMPARISONS[operator].format(actual=actual, expected=expected)


def expected_value(place: Place, condition: Settings, type: str) -> str:
    """The expression for what a condition compares with. Dify keeps it as a text, which may hold variables."""
    value: Any = condition.get("value", "")
    is_numeric = condition.text("comparison_operator") in _NUMERIC
    if isinstance(value, str) and len(parts := REFERENCE.split(value)) > 1:
        variables = {part: place.value(tuple(part.split("."))) for part in parts[1::2]}
        if is_numeric and not "".join(parts[::2]).strip() and len(parts) == 3:
            number = variables[parts[1]]
            return number.operand if number.type == "number" else f"({number.operand} | float)"
        texts = [_as_text(variables[part]) if index % 2 else literal(part) for index, part in enumerate(parts) if part]
        text = texts[0] if len(texts) == 1 else f"({' ~ '.join(texts)})"
        return f"({text} | float)" if is_numeric else text
    if isinstance(value, list | bool):
        return literal(value)
    text = as_text(value)
    if "boolean" in type:
        return literal(text.strip().lower() in ("true", "1"))
    if (is_numeric or type == "array[number]") and _NUMBER.fullmatch(text.strip()):
        return literal(int(text) if text.strip().lstrip("+-").isdigit() else float(text))
    is_extension = condition.text("key") == "extension" and "contains" not in condition.text("comparison_operator")
    return literal(f".{text.lstrip('.')}" if is_extension and text else text)


def _as_text(value: Value) -> str:
    operand = value.without_null('""')
    return operand if value.type == "string" else f"({operand} | string)"


def _combine(group: Settings, conditions: list[str]) -> str:
    word = "or" if group.text("logical_operator") == "or" else "and"
    return f" {word} ".join(conditions) or literal(word == "and")


def _condition(place: Place, condition: Settings) -> str:
    value, operator = place.value(condition.selector("variable_selector")), condition.text("comparison_operator")
    if not value.type:
        value = value.typed("number" if operator in _NUMERIC else condition.text("varType") or "string")
    if operator in _NULL_TESTS:
        return f"{value.or_else('none')} {_NULL_TESTS[operator]}"
    if (files := condition.section("sub_variable_condition")).items("conditions") and "empty" not in operator:
        tests = f"({_combine(files, [_file_condition(place, value, one) for one in files.sections('conditions')])})"
        return f"not {tests}" if operator == "not contains" else tests
    expected = expected_value(place, condition, value.type)
    if operator == "all of":
        return f'not ({expected} | reject("in", {value.without_null("[]")}) | list)'
    if operator in _NUMERIC:
        compared = comparison(operator, value.operand, expected)
        return f"({value.operand} is not none and {compared})" if value.uncertain or value.is_nullable else compared
    actual = value.operand if "empty" in operator else value.without_null(literal(empty_of(value.type)))
    compared = comparison(operator, actual, expected)
    is_search = operator in ("contains", "start with", "end with") and not value.is_list
    may_be_blank = expected == '""' or REFERENCE.search(as_text(condition.get("value", "")))
    return f"({actual} and {compared})" if is_search and may_be_blank else compared  # in Dify, "" contains nothing


def _file_condition(place: Place, files: Value, condition: Settings) -> str:
    """Whether any file of a list passes a test, or for an operator with "not", whether all do."""
    attribute, operator = file_attribute(condition.text("key")), condition.text("comparison_operator")
    values, expected = attribute.of_each(files), expected_value(place, condition, attribute.type)
    positive = " ".join(word for word in operator.split() if word != "not")
    if positive == "contains":
        found = f'({expected} in ({values} | join("\\n")))'
    elif positive == "empty":
        found = f"({values} | reject | list)"
    elif test := _TESTS.get(positive) or _NUMERIC.get(positive):
        found = f'({values} | select("{test}", {expected}) | list)'
    else:
        raise Unconvertible(f'a condition on files with the operator "{shorten(operator)}"', "Write it in a router.")
    return found if positive == operator else f"not {found}"
