from engine.workbench.sheets.cells import ROWS, TABLE_BYTES, Sheet
from engine.workbench.sheets.reading import read_sheet

__all__ = ["ROWS", "TABLE_BYTES", "Sheet", "read_sheet"]
