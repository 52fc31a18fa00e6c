"""The cells of one column as values of the type that a field asks for."""

from contextlib import suppress
from typing import Any

from pydantic import JsonValue, TypeAdapter

from engine.sheets.cells import Sheet
from engine.sheets.numbers import check_for_errors, parse_numbers
from engine.values import parse_json
from engine.workbench.batches.inputs.fields import FlatSchema

_BOOLEAN = TypeAdapter(bool)


def values_of(sheet: Sheet, column: str, field: FlatSchema) -> list[JsonValue]:
    """Convert a column's texts to the field's type. One that does not fit stays text, for the validator to refuse.

    A dataset may hold other values among its texts, and those stay as they are.
    """
    cells = [row[column] for row in sheet.rows]
    converted = _convert(sheet, column, [cell if isinstance(cell, str) else "" for cell in cells], field)
    return [new if isinstance(cell, str) else cell for cell, new in zip(cells, converted, strict=True)]


def _convert(sheet: Sheet, column: str, cells: list[Any], field: FlatSchema) -> list[JsonValue]:
    check_for_errors(column, cells)
    types = field.types
    if "string" in types:
        return list(map(str, cells))
    if types & {"number", "integer"}:
        cells = parse_numbers(sheet, column, cells, only_whole="number" not in types)
    return [_parse_cell(cell, types) if isinstance(cell, str) else cell for cell in cells]


def _parse_cell(cell: str, types: set[str]) -> JsonValue:
    """A cell as null, a boolean or JSON, or else as text."""
    if not cell and "null" in types:
        return None
    if "boolean" in types:
        with suppress(ValueError):
            return _BOOLEAN.validate_python(str(cell))
    with suppress(ValueError):
        return parse_json(cell)
    return str(cell)
