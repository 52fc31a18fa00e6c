"""Stores datasets, and reads their rows."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any

from pydantic import JsonValue
from sqlalchemy import Select, delete
from sqlmodel import Session, col, select

from engine.errors import Conflict, no_such
from engine.sheets.cells import NumberCell, Sheet
from engine.store.audit import record
from engine.store.datasets.editing import NAME_LENGTH, DatasetEditor, checked_name
from engine.store.db.database import Database
from engine.store.db.dataset_tables import DatasetRow, dataset_rows
from engine.store.files import remove_files_of
from engine.store.projects import get_project
from engine.values import as_text


@dataclass(frozen=True)
class Dataset:
    """A saved table of examples, without its rows."""

    id: str
    name: str
    project: str | None
    flow_id: str | None  # whose runs it holds, if any
    columns: list[str]
    input_column: str | None  # what a flow is given, if that is known
    size: int
    revision: int  # rises with every change to its rows or columns
    created: float
    updated: float

    @classmethod
    def of(cls, row: DatasetRow) -> "Dataset":
        fields: dict[str, Any] = {name: getattr(row, name) for name in cls.__dataclass_fields__}
        return cls(**fields | {"columns": json.loads(row.columns)})

    def as_json(self) -> dict[str, Any]:
        same = ("id", "name", "project", "columns", "input_column", "revision", "updated")
        return {name: getattr(self, name) for name in same} | {"flow": self.flow_id, "rows": self.size}


@dataclass(frozen=True)
class Example:
    """One row of a dataset."""

    id: int  # which stays when other rows are removed
    number: int  # its place, from 1
    cells: dict[str, JsonValue]


@dataclass(frozen=True)
class Page:
    """Some rows of a dataset, as of its revision."""

    dataset: Dataset
    rows: list[Example]
    total: int  # of the rows that match the search


class DatasetStore:
    """The tables of datasets."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Dataset]:
        """Every dataset, the one changed last first."""
        with self._database.read() as session:
            return list(map(Dataset.of, session.exec(select(DatasetRow).order_by(col(DatasetRow.updated).desc()))))

    def get(self, id: str) -> Dataset:
        with self._database.read() as session:
            return Dataset.of(_get(session, id))

    def sheet(self, id: str) -> tuple[Dataset, Sheet]:
        """A dataset and all its rows, as of one moment."""
        with self._database.read() as session:
            row = _get(session, id)
            found = session.connection().execute(_rows_of(id)).all()
        dataset = Dataset.of(row)
        blank = dict.fromkeys(dataset.columns, "") if row.is_text else {}
        rows = [blank | _with_numbers(json.loads(cells), numbers) for _, cells, numbers in found]
        return dataset, Sheet(dataset.columns, rows, list(range(1, len(rows) + 1)), row.is_text, [], row.delimiter)

    def page(self, id: str, limit: int, offset: int = 0, search: str = "") -> Page:
        """Some of the rows, or of those that have a cell which contains `search`."""
        with self._database.read() as session:
            dataset = Dataset.of(_get(session, id))
            query = _rows_of(id) if search else _rows_of(id).limit(limit).offset(min(offset, dataset.size))
            found = session.connection().execute(query).all()
        numbered = enumerate(found, 1 if search else offset + 1)
        rows = [Example(row_id, number, json.loads(cells)) for number, (row_id, cells, _) in numbered]
        if not search:
            return Page(dataset, rows, dataset.size)
        wanted = search.casefold()
        rows = [row for row in rows if any(wanted in as_text(cell).casefold() for cell in row.cells.values())]
        return Page(dataset, rows[offset : offset + limit], len(rows))

    @contextmanager
    def create(
        self, name: str, project: str | None, *, actor: str | None, flow_id: str | None = None, purpose: str = ""
    ) -> Iterator[DatasetEditor]:
        """Edit a new dataset, which is stored when the block ends. A name that is taken gets a number.

        If the flow has a dataset for this `purpose` already, that one is edited instead.
        """
        name, now = checked_name(name, "dataset"), time.time()
        with self._database.write() as session:
            row = purpose and session.exec(select(DatasetRow).filter_by(flow_id=flow_id, purpose=purpose)).first()
            if not row:
                project = None if project is None else get_project(session, project)
                taken = _names_in(session, project)
                names = (f"{name[: NAME_LENGTH - 6]} {number}" if number > 1 else name for number in count(1))
                name = next(one for one in names if one.casefold() not in taken)
                row = DatasetRow(id=f"d{secrets.token_hex(6)}", name=name, project=project, created=now, updated=now)
                row.flow_id, row.purpose, row.revision = flow_id, purpose or None, 0
                session.add(row)
                session.flush()
                record(session, actor, "added the dataset", name)
            yield DatasetEditor(session, row, actor)

    @contextmanager
    def edit(self, id: str, *, actor: str | None) -> Iterator[DatasetEditor]:
        """Edit a dataset. All of the changes are stored when the block ends, or none."""
        with self._database.write() as session:
            yield DatasetEditor(session, _get(session, id), actor)

    def rename(self, id: str, name: str, *, actor: str | None) -> None:
        name = checked_name(name, "dataset")
        with self._database.write() as session:
            row = _get(session, id)
            if name.casefold() in _names_in(session, row.project) - {row.name.casefold()}:
                raise Conflict(f'There is a dataset "{name}" already. Choose another name.')
            if name != row.name:
                record(session, actor, "renamed the dataset", row.name, f"to {name}")
                row.name = name

    def delete(self, id: str, *, actor: str | None) -> None:
        with self._database.write() as session:
            row = _get(session, id)
            session.exec(delete(dataset_rows).where(dataset_rows.c.dataset_id == id))
            remove_files_of(session.connection(), [id])
            session.delete(row)
            record(session, actor, "deleted the dataset", row.name)


def _get(session: Session, id: str) -> DatasetRow:
    if row := id.isprintable() and session.get(DatasetRow, id):
        return row
    raise no_such("dataset", id)


def _names_in(session: Session, project: str | None) -> set[str]:
    return {name.casefold() for name in session.exec(select(DatasetRow.name).where(DatasetRow.project == project))}


def _rows_of(id: str) -> Select[Any, Any, Any]:
    columns = dataset_rows.c
    query = dataset_rows.select().with_only_columns(columns.id, columns.cells, columns.numbers)
    return query.where(columns.dataset_id == id, columns.cells.is_not(None)).order_by(columns.id)


def _with_numbers(cells: dict[str, Any], numbers: str | None) -> dict[str, JsonValue]:
    for name, value in (json.loads(numbers) if numbers else {}).items():
        cells[name] = cell = NumberCell(cells[name])
        cell.value = value
    return cells
