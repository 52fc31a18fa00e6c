"""The cells of an Excel workbook."""

import io
import re
import zipfile
import zlib
from datetime import date, datetime, time
from functools import reduce
from itertools import islice
from typing import Any

from engine.limits import MEGABYTE
from engine.values import as_text
from engine.workbench.sheets.cells import COLUMNS, ROWS, Lines, check_size, loose

UNPACKED_BYTES = 200 * MEGABYTE
_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]{0,200}?\br=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]{0,200}>""")


def _check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is held as a whole rectangle, so one cell far away from the rest could take gigabytes."""
    if sum(part.file_size for part in archive.filelist) > UNPACKED_BYTES:
        raise ValueError(f"unpacks to over {UNPACKED_BYTES // MEGABYTE} MB, which is the limit. Split it")
    if "xl/workbook.xml" not in archive.namelist():
        raise ValueError("is not an .xlsx workbook. Save it as one, or as CSV")
    for name in archive.namelist():
        cells = {(letters, int(row)) for letters, row in _FILLED_CELL.findall(archive.read(name))}
        width = max(
            (reduce(lambda n, letter: n * 26 + letter - 64, letters.upper(), 0) for letters, _ in cells), default=0
        )
        if width * max((row for _, row in cells), default=0) > 2 * ROWS * COLUMNS:
            raise ValueError("has cells far away from its table. Delete them, or copy the table to a new workbook")


def workbook_lines(data: bytes, column: str | None, notes: list[str]) -> Lines:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(b"PK"):
            _check_extent(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        visible = [found.name for found in book.sheets_metadata if found.visible == SheetVisibleEnum.Visible]
        filled = [sheet for sheet in map(book.get_sheet_by_name, visible) if sheet.height > 1]
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise ValueError(f"cannot be opened as a workbook ({error}). Save it again, without a password") from None
    if not filled:
        return []
    check_size(0, max(sheet.width for sheet in filled))

    def has_the_column(sheet: Any) -> bool:
        return (
            any(loose(str(cell)) == loose(column) for row in islice(sheet.iter_rows(), 20) for cell in row)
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
