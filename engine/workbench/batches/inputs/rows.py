"""From a table's rows to a flow's inputs."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

from pydantic import JsonValue

from engine.errors import WaylineError
from engine.flow.document import Document
from engine.graph.topology import START
from engine.sheets.cells import Sheet, normalize_name
from engine.sheets.numbers import CellError
from engine.workbench.batches.inputs.columns import values_of
from engine.workbench.batches.inputs.fields import FlatSchema

_INPUT_KEY = re.compile(r"""(?<![\w.])(run\.)?input(?:\.(\w+)\b(?!\()|(?:\[|\.get\()\\?["']([^"'\\]+))""")


def inputs_of(sheet: Sheet, document: Document, column: str | None, source: str) -> list[JsonValue]:
    """One input for each row: its cell in `column`, or else the row as an object.

    What had to be assumed is added to the sheet's notes. `source` is the table's name in a message.
    """
    field = FlatSchema.of(document.input_schema, document.input_schema)
    try:
        if column:
            return _column_inputs(sheet, sheet.column(column), field, source)
        return _row_inputs(sheet, field, list(dict.fromkeys([*field.names, *_keys_in_templates(document)])), source)
    except CellError as error:
        raise WaylineError(f"Line {sheet.lines[error.row]} of {source}: {error}") from None


def _keys_in_templates(document: Document) -> list[str]:
    """The keys that the first steps ask of `input`, and that any step asks of `run.input`."""
    first = {edge.target for edge in document.edges if edge.source == START}
    return [
        name or quoted
        for node in document.nodes
        for of_the_run, name, quoted in _INPUT_KEY.findall(node.model_dump_json())
        if of_the_run or node.id in first
    ]


def _column_inputs(sheet: Sheet, column: str, field: FlatSchema, source: str) -> list[JsonValue]:
    for line, row in zip(sheet.lines, sheet.rows, strict=True):
        if column not in row:
            raise WaylineError(f'Line {line} of {source} has no "{column}". Add it, or remove that line.')
    return values_of(sheet, column, field) if sheet.is_text else [row[column] for row in sheet.rows]


def _row_inputs(sheet: Sheet, field: FlatSchema, wanted: list[str], source: str) -> list[JsonValue]:
    names, headers = field.names, set(map(normalize_name, sheet.columns))
    if missing := [f'"{name}"' for name in names if normalize_name(name) not in headers]:
        sheet.note(f"It has no column for the input's {', '.join(missing[:20])}.")
    if not sheet.is_text:  # each row has keys of its own
        keys_of = cache(lambda columns: _match_columns(columns, wanted, source))
        return [dict(zip(keys_of(tuple(row)), row.values(), strict=True)) for row in sheet.rows]
    objects: list[Any] = [{} for _ in sheet.rows]
    optional = set(names).difference(field.required)
    for column, key in zip(sheet.columns, _match_columns(sheet.columns, wanted, source), strict=True):
        member = field.member(key)
        may_be_left_out = key in optional or (key not in names and "string" not in member.types)
        for made, row, value in zip(objects, sheet.rows, values_of(sheet, column, member), strict=True):
            if row[column] != "" or not may_be_left_out:
                made[key] = value
    return objects


def _match_columns(columns: Iterable[str], names: list[str], source: str) -> list[str]:
    """For each column, the field that it fills, or else its own name. An exact match comes before a loose one."""
    keys = {column: column for column in columns}
    unfilled, unused = _by_loose_name(n for n in names if n not in keys), _by_loose_name(keys.keys() - set(names))
    for name in sorted(unfilled.keys() & unused.keys()):
        fields, found = unfilled[name], sorted(unused[name])
        if len(fields) + len(found) > 2:
            either, which = (" or ".join(f'"{word}"' for word in words) for words in (found, fields))
            raise WaylineError(f"In {source}, {either} could fill the input's {which}. Spell it exactly.")
        keys[found[0]] = fields[0]
    return list(keys.values())


def _by_loose_name(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(normalize_name(name), []).append(name)
    return groups
