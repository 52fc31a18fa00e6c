"""Datasets: saved tables of examples, on which flows are evaluated."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from engine.errors import Conflict, NotFound, did_you_mean
from engine.files import File, references_in
from engine.files.file import ID_KEY
from engine.services.permissions import ANY_PROJECT, DATASET, FLOW, Permission, Principal, requires
from engine.services.projects import require_in_project
from engine.sheets import Sheet
from engine.sheets.writing import TableFormat, export_table
from engine.store import Store
from engine.store.datasets.dataset_store import Dataset, Example, Page
from engine.store.datasets.editing import INPUT, Cells, DatasetEditor, NewRow
from engine.values import shorten, to_json, validate_argument

__all__ = ["Added", "Dataset", "DatasetService", "Example", "Page"]


@dataclass(frozen=True)
class Added:
    """What became of the rows that were offered to a dataset."""

    dataset: Dataset
    rows: list[int]  # the ids of those that were added
    skipped: int  # since it has them, or had them
    notes: list[str]  # what was assumed, or left out


class DatasetService:
    """Makes, reads and edits datasets."""

    def __init__(self, store: Store) -> None:
        self._store, self._datasets = store, store.datasets

    @requires(Permission.READ, on=ANY_PROJECT)
    def all(self, principal: Principal) -> list[Dataset]:
        """The datasets that the principal can read, the one changed last first."""
        return [one for one in self._datasets.all() if principal.may_in(one.project, Permission.READ)]

    @requires(Permission.READ, on=FLOW)
    def for_flow(self, principal: Principal, flow_id: str) -> list[Dataset]:
        """Those whose rows may be shown to whoever reads the flow's runs: its project's, and those in no project."""
        project = self._store.projects.of_flow(flow_id)
        return [one for one in self.all(principal) if one.project in (None, project)]

    @requires(Permission.READ, on=ANY_PROJECT)
    def find(self, principal: Principal, name_or_id: str) -> Dataset:
        every = self.all(principal)
        found = [one for one in every if one.id == name_or_id]
        found = found or [one for one in every if one.name.casefold() == name_or_id.casefold()]
        if len(found) > 1:
            ids = ", ".join(one.id for one in found)
            raise Conflict(f'Several datasets are called "{found[0].name}". Give the id of one: {ids}.')
        if not found:
            hint = did_you_mean(name_or_id, [one.name for one in every]) or " `wayline dataset list` shows them."
            raise NotFound(f'There is no dataset "{shorten(name_or_id)}".{hint}')
        return found[0]

    @requires(Permission.READ, on=DATASET)
    def get(self, principal: Principal, id: str) -> Dataset:
        return self._datasets.get(id)

    @requires(Permission.READ, on=DATASET)
    def sheet(self, principal: Principal, id: str) -> tuple[Dataset, Sheet]:
        """A dataset and all its rows, as of one moment."""
        return self._datasets.sheet(id)

    @requires(Permission.READ, on=DATASET)
    def page(self, principal: Principal, id: str, limit: int, offset: int = 0, search: str = "") -> Page:
        return self._datasets.page(id, limit, offset, search)

    @requires(Permission.READ, on=DATASET)
    def files(self, principal: Principal, id: str, ids: Collection[str]) -> dict[str, File]:
        """Those of the files that the dataset holds, by id."""
        return self._store.files.held_by(id, ids)

    @requires(Permission.READ, on=DATASET)
    def export(self, principal: Principal, id: str, format: TableFormat) -> bytes:
        """The dataset as a file, in which a spreadsheet takes no text for a formula."""
        _, sheet = self._datasets.sheet(id)
        return export_table(sheet.columns, sheet.rows, format)

    @requires(Permission.EDIT, on=ANY_PROJECT)
    def create(
        self, principal: Principal, name: str, sheet: Sheet | None = None, *, project: str | None = None
    ) -> Dataset:
        """Save a table as a dataset, or without one begin an empty dataset. A name that is taken gets a number."""
        if project is None:
            principal.require(Permission.EDIT)
        else:
            project = require_in_project(principal, project, Permission.EDIT)
        with self._datasets.create(name, project, actor=principal.account) as editor:
            _append(editor, sheet or Sheet([INPUT, "expected"], [], []))
            return Dataset.of(editor.row)

    @requires(Permission.EDIT, on=DATASET)
    def append(self, principal: Principal, id: str, sheet: Sheet) -> Added:
        """Add a table's rows, except those that an earlier file has brought, and any columns that are new."""
        with self._datasets.edit(id, actor=principal.account) as editor:
            added = _append(editor, sheet)
            editor.audit_added(len(added), "a file")
            return Added(Dataset.of(editor.row), added, len(sheet.rows) - len(added), sheet.notes)

    @requires(Permission.EDIT, on=DATASET)
    def add_rows(self, principal: Principal, id: str, rows: Sequence[Cells]) -> Added:
        with self._editing_cells(principal, id, rows) as editor:
            added = editor.add_rows(NewRow({editor.column(name): row[name] for name in row}) for row in rows)
            return Added(Dataset.of(editor.row), added, 0, [])

    @requires(Permission.EDIT, on=DATASET)
    def set_cells(self, principal: Principal, id: str, row: int, cells: Cells, revision: int) -> Dataset:
        """Write cells of a row. Raises Conflict if the row has changed since the dataset's `revision`."""
        with self._editing_cells(principal, id, [cells]) as editor:
            editor.set_cells(row, cells, revision)
            return Dataset.of(editor.row)

    @requires(Permission.EDIT, on=DATASET)
    def remove_row(self, principal: Principal, id: str, row: int, revision: int | None = None) -> Dataset:
        with self._datasets.edit(id, actor=principal.account) as editor:
            editor.remove_row(row, revision)
            return Dataset.of(editor.row)

    @requires(Permission.EDIT, on=DATASET)
    def add_column(self, principal: Principal, id: str, name: str) -> Dataset:
        with self._datasets.edit(id, actor=principal.account) as editor:
            editor.add_column(name)
            return Dataset.of(editor.row)

    @requires(Permission.EDIT, on=DATASET)
    def rename_column(self, principal: Principal, id: str, name: str, new_name: str) -> Dataset:
        with self._datasets.edit(id, actor=principal.account) as editor:
            editor.rename_column(name, new_name)
            return Dataset.of(editor.row)

    @requires(Permission.EDIT, on=DATASET)
    def remove_column(self, principal: Principal, id: str, name: str) -> Dataset:
        with self._datasets.edit(id, actor=principal.account) as editor:
            editor.remove_column(name)
            return Dataset.of(editor.row)

    @requires(Permission.EDIT, on=DATASET)
    def choose_input(self, principal: Principal, id: str, column: str | None) -> Dataset:
        """Say which column an evaluation offers as the input, and so which one a run's input is added to."""
        with self._datasets.edit(id, actor=principal.account) as editor:
            editor.row.input_column = None if column is None else editor.column(column)
            return Dataset.of(editor.row)

    @requires(Permission.EDIT, on=DATASET)
    def rename(self, principal: Principal, id: str, name: str) -> None:
        self._datasets.rename(id, name, actor=principal.account)

    @requires(Permission.EDIT, on=DATASET)
    def delete(self, principal: Principal, id: str) -> None:
        self._datasets.delete(id, actor=principal.account)

    @contextmanager
    def _editing_cells(self, principal: Principal, id: str, rows: Sequence[Cells]) -> Iterator[DatasetEditor]:
        """Edit a dataset, which then holds those of the principal's uploads that the rows refer to."""
        values = [validate_argument(row, "The row") for row in rows]
        uploads = self._store.files.uploaded_by(principal.account, {one[ID_KEY] for one in references_in(values)})
        with self._datasets.edit(id, actor=principal.account) as editor:
            yield editor
            editor.hold_files(uploads)


def _append(editor: DatasetEditor, sheet: Sheet) -> list[int]:
    """Add a table's rows. A row's source is its content, and how many rows like it the table has had before it."""
    columns, seen = editor.match_columns(sheet.columns), Counter[str]()
    if sheet.is_text and not editor.row.is_text:
        editor.row.is_text, editor.row.delimiter = True, sheet.delimiter

    def new_row(row: Cells) -> NewRow:
        cells = {columns[name]: cell for name, cell in row.items()}
        filled = sorted((name, to_json(cell)) for name, cell in cells.items() if cell != "")
        seen[digest := hashlib.sha256(to_json(filled).encode()).hexdigest()[:24]] += 1
        return NewRow(cells, f"file {digest} {seen[digest]}")

    return editor.add_rows(editor.unknown(map(new_row, sheet.rows)))
