"""Writes tables as CSV, Excel or JSON Lines, so that a spreadsheet takes no text for a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import JsonValue

from engine.values import as_text, to_json

TableFormat = Literal["csv", "xlsx", "jsonl"]

MAX_CELL_LENGTH = 32_767  # in Excel
_TRUNCATION_MARK = " [cut off]"
_LIKE_A_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")
_CREATED = datetime(2000, 1, 1, tzinfo=UTC)  # fixed, so that the same rows make the same file


def export_table(
    columns: Sequence[str], rows: Iterable[Mapping[str, JsonValue]], format: TableFormat, sheet_name: str | None = None
) -> bytes:
    """A table as a file. In JSON Lines, each row keeps its own keys."""
    if format == "jsonl":
        return "".join(f"{to_json(row)}\n" for row in rows).encode()
    cells: list[list[JsonValue]] = [[*columns], *([*map(row.get, columns)] for row in rows)]
    return to_csv(cells) if format == "csv" else to_workbook(cells, sheet_name)


def is_like_a_formula(text: str) -> bool:
    """Whether a spreadsheet might compute this cell of a CSV file."""
    return bool(_LIKE_A_FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def to_csv(rows: list[list[JsonValue]], delimiter: str = ",") -> bytes:
    """The rows as CSV, with formulas escaped.

    A spreadsheet shows what follows an apostrophe as text. The byte-order mark tells Excel that this is UTF-8.
    """

    def escape_formula(value: JsonValue) -> str:
        text = "" if value is None else as_text(value)
        return f"'{text}" if is_like_a_formula(text) else text

    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(map(escape_formula, row) for row in rows)
    return file.getvalue().encode("utf-8-sig")


def to_workbook(rows: list[list[JsonValue]], sheet_name: str | None = None) -> bytes:
    """The rows as an .xlsx workbook, whose cells are numbers or text. A text that is too long for Excel is cut off."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        book.set_properties({"created": _CREATED})
        sheet = book.add_worksheet(sheet_name)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, max([1, *map(len, rows)]) - 1, 28)
        for row_index, row in enumerate(rows):
            for column_index, value in enumerate(row):
                if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e15:
                    sheet.write_number(row_index, column_index, value)
                elif value is not None:
                    text = _truncated(as_text(value))
                    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its own XML
                        sheet.write_rich_string(row_index, column_index, text[:1], text[1:2], text[2:])
                    else:
                        sheet.write_string(row_index, column_index, text)
    return file.getvalue()


def _truncated(text: str) -> str:
    return text if len(text) <= MAX_CELL_LENGTH else text[: MAX_CELL_LENGTH - len(_TRUNCATION_MARK)] + _TRUNCATION_MARK
