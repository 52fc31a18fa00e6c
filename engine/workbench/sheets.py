"""Reading a table from CSV, JSON Lines or Excel, however it was saved."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time
from itertools import islice
from statistics import median_high
from typing import Any

from pydantic import JsonValue

from engine.errors import WaylineError, did_you_mean
from engine.limits import MEGABYTE
from engine.values import as_text, decode, parse_json

TABLE_BYTES = 10 * MEGABYTE
UNPACKED_BYTES = 200 * MEGABYTE
ROWS = 10_000
COLUMNS = 1_000
_LEGACY_ENCODINGS = ["cp1252", "gb18030", "cp932", "cp1251"]
_NO_DELIMITER = "\x1f"

Lines = Iterable[tuple[int, list[str]]]  # each with its number in the file


@dataclass
class Sheet:
    columns: list[str]
    rows: list[dict[str, JsonValue]]
    lines: list[int]  # where each row is in the file
    is_text: bool = True  # as cells are; JSON has types of its own
    notes: list[str] = field(default_factory=list)  # what was assumed

    def column(self, name: str) -> str:
        if found := [c for c in self.columns if c == name] or [c for c in self.columns if _loose(c) == _loose(name)]:
            return found[0]
        hint = did_you_mean(name, self.columns) or f" It has: {', '.join(self.columns[:20])}."
        raise WaylineError(f'The table has no column "{name}".{hint}')


def read_sheet(name: str, data: bytes, column: str | None = None) -> Sheet:
    """`column` helps to find the header under a title."""
    try:
        if len(data) > TABLE_BYTES:
            raise ValueError(f"is larger than {TABLE_BYTES // MEGABYTE} MB, which is the limit. Split it")
        sheet = _read(name, data, column)
        if not sheet.rows:
            raise ValueError("has no rows. Put the columns' names in its first line, and a row in each after that")
    except ValueError as error:
        raise WaylineError(f"{name} {error}.") from None
    return sheet


def _read(name: str, data: bytes, column: str | None) -> Sheet:
    notes: list[str] = []
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_cells(_workbook_lines(data, column, notes), column, notes)
    text = re.sub(r"\r+\n?", "\n", _text_of(data, notes)).removesuffix("\x1a")
    if fenced := re.fullmatch(r"\s*```\w*(\n.*)\n```\s*", text, re.DOTALL):  # as a chat gives it
        text = fenced[1]
    if "\0" in text:
        raise ValueError("holds a NUL character, so it is not a table. Choose a CSV, JSON Lines or Excel file")
    if name.lower().endswith((".jsonl", ".ndjson", ".json")) or re.match(r'\s*\{\s*"', text):
        return _from_json(text, notes)
    return _from_cells(_csv_lines(text, column), column, notes)


def _text_of(data: bytes, notes: list[str]) -> str:
    from charset_normalizer import from_bytes

    try:
        return decode(data)
    except ValueError:
        as_utf8 = data.decode(errors="replace")
        is_damaged_utf8 = re.search("[\x80-\ufffc]", as_utf8) and as_utf8.count("\ufffd") < 3
        if is_damaged_utf8 or not (best := from_bytes(data, cp_isolation=_LEGACY_ENCODINGS).best()):
            raise
    notes.append(f"It is not UTF-8, and was read as {best.encoding}. If its text looks wrong, save it as UTF-8.")
    return str(best)


def _from_json(text: str, notes: list[str]) -> Sheet:
    found: list[tuple[int, JsonValue]] = []
    with suppress(ValueError):
        whole = parse_json(text)
        found = list(enumerate(whole if isinstance(whole, list) else [whole], 1))
    for number, line in enumerate([] if found else text.split("\n"), 1):
        try:
            found += [(number, parse_json(line.lstrip("\ufeff")))] if line.strip() else []
        except ValueError as error:
            raise ValueError(f"cannot be read: line {number} {error}. Each line must be one JSON value") from None
        _check_size(len(found))
    _check_size(len(found))
    rows: Any = [value if isinstance(value, dict) else {"input": value} for _, value in found]
    columns = list(dict.fromkeys(key for row in rows for key in row))
    _check_size(len(rows), len(columns))
    return Sheet(columns, rows, [number for number, _ in found], False, notes)


def _csv_lines(text: str, column: str | None) -> Lines:
    if stated := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        return _split("\n" + text[stated.end() :], stated[1])
    if column and _loose(text.lstrip().partition("\n")[0].strip('"')) == _loose(column):
        return _split(text, _NO_DELIMITER)

    def fit(delimiter: str) -> tuple[float, int]:
        """The share of lines that have the usual number of cells, and that number."""
        widths: Counter[int] = Counter()
        with suppress(ValueError):
            widths.update(len(cells) for _, cells in islice(_split(text, delimiter), 200) if any(cells))
        width, count = max(((w, n) for w, n in widths.items() if w > 1), key=lambda found: found[::-1], default=(1, 0))
        is_in_header = delimiter in text.lstrip().partition("\n")[0]
        share = count / max(widths.total(), 1)
        return (share + is_in_header if is_in_header or (share >= 0.5 and count > 1) else 0), width

    best = max(",;\t|", key=fit)
    return _split(text, best if fit(best)[0] else _NO_DELIMITER)


def _split(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), TABLE_BYTES))
    end = "\n\0"  # a quote that is never closed takes this in
    reader, number = csv.reader(io.StringIO(text + end), delimiter=delimiter, skipinitialspace=True), 1
    for cells in reader:
        if cells and cells[-1].endswith(end):
            raise ValueError(f"has a quote in line {number} that is never closed. Close it, or save the file again")
        yield number, [] if cells == ["\0"] else cells
        number = reader.line_num + 1


def _workbook_lines(data: bytes, column: str | None, notes: list[str]) -> Lines:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if (
            data.startswith(b"PK")
            and sum(f.file_size for f in zipfile.ZipFile(io.BytesIO(data)).filelist) > UNPACKED_BYTES
        ):
            raise ValueError(f"unpacks to over {UNPACKED_BYTES // MEGABYTE} MB, which is the limit. Split it")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [found.name for found in book.sheets_metadata if found.visible == SheetVisibleEnum.Visible]
        filled = [sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height > 1]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot be opened as a workbook ({error}). Save it again, without a password") from None
    if not filled:
        return []
    _check_size(0, max(sheet.width for sheet in filled))

    def has_the_column(sheet: Any) -> bool:
        return (
            any(_loose(str(cell)) == _loose(column) for row in islice(sheet.iter_rows(), 20) for cell in row)
            if column
            else False
        )

    chosen = max(filled, key=lambda sheet: (has_the_column(sheet), sheet.height))
    if len(filled) > 1:
        notes.append(f'It has several sheets. "{chosen.name}" was read; for another, save that one by itself.')
    return enumerate(([_cell_text(cell) for cell in row] for row in chosen.iter_rows()), 1)


def _cell_text(cell: Any) -> str:
    """As the same cell would stand in a CSV file."""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return cell.isoformat() if isinstance(cell, date | time) else as_text(cell) if isinstance(cell, bool) else str(cell)


def _from_cells(lines: Lines, column: str | None, notes: list[str]) -> Sheet:
    filled: list[tuple[int, list[str]]] = []
    for number, cells in lines:
        cells = [cell.strip().lstrip("\ufeff").replace("\r\n", "\n") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        filled += [(number, cells)] if cells else []
        _check_size(len(filled) - 20, len(cells))
    if not filled:
        return Sheet([], [], [])
    top = _header_position(filled, column)
    (header_line, header), body = filled[top], [line for line in filled[top + 1 :] if line[1] != filled[top][1]]
    notes += [f"The columns' names were found in line {header_line}; what is above was skipped."] if top else []
    if len(body) > 1 and re.fullmatch(r"(grand )?totals?:?", body[-1][1][0], re.IGNORECASE):
        notes.append(f"Line {body.pop()[0]} looks like a total, and was skipped.")
    _check_size(len(body))
    for number, cells in body:
        if len(cells) > len(header):
            raise ValueError(
                f"has {len(cells)} cells in line {number}, and {len(header)} names in line {header_line}. "
                "Name each column, or quote that text"
            )
    used = {index for _, cells in body for index, cell in enumerate(cells) if cell}
    names = {
        index: " ".join(name.split()) or f"column {index + 1}"
        for index, name in enumerate(header)
        if name or index in used
    }
    if unnamed := [name for index, name in names.items() if not header[index]]:
        notes.append(f'A column has no name in line {header_line}, and is called "{unnamed[0]}".')
    if twice := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise ValueError(f'has two columns called "{twice[0]}". Rename one')
    rows: Any = [
        {name: cells[index] if index < len(cells) else "" for index, name in names.items()} for _, cells in body
    ]
    return Sheet(list(names.values()), rows, [number for number, _ in body], True, notes)


def _header_position(lines: list[tuple[int, list[str]]], column: str | None) -> int:
    """A title is much narrower than the table under it."""
    first = [cells for _, cells in lines[:20]]
    named = (n for n, cells in enumerate(first) if column and _loose(column) in map(_loose, cells))
    usual = median_high(len(cells) for _, cells in lines[1:] or lines)
    wide = (n for n, cells in enumerate(first) if not cells[0].startswith("# ") and 2 * len(cells) > usual)
    return next(named, next(wide, 0))


def _check_size(rows: int, columns: int = 0) -> None:
    if rows > ROWS or columns > COLUMNS:
        raise ValueError(f"has more than {ROWS:,} rows or {COLUMNS:,} columns, which is the limit. Split it")


def _loose(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()
