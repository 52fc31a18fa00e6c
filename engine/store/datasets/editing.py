"""The changes to one dataset's rows and columns, within a transaction."""

import json
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from pydantic import JsonValue
from sqlalchemy import bindparam, delete, func, select, update
from sqlmodel import Session

from engine import limits
from engine.errors import Conflict, TooLarge, WaylineError, did_you_mean
from engine.sheets.cells import MAX_COLUMNS, MAX_ROWS, NumberCell, normalize_name
from engine.store.audit import record
from engine.store.db.bulk import insert_rows
from engine.store.db.dataset_tables import DatasetRow, ExampleRow, dataset_rows
from engine.store.db.functions import ByteLength
from engine.store.files import keep_files_for
from engine.store.projects import project_of
from engine.values import shorten, to_json

INPUT = "input"
NAME_LENGTH = 200

Cells = Mapping[str, JsonValue]


class NewRow(NamedTuple):
    """A row to add. A dataset has at most one of each `source`."""

    cells: Cells
    source: str | None = None


def checked_name(name: str, noun: str) -> str:
    name = " ".join(name.split())
    if not (name and len(name) <= NAME_LENGTH and name.isprintable()):
        raise WaylineError(f"Give the {noun} a name of 1 to {NAME_LENGTH} printable characters.")
    return name


class DatasetEditor:
    """Edits a dataset. Whatever is past a limit raises, which undoes the whole transaction."""

    def __init__(self, session: Session, row: DatasetRow, actor: str | None) -> None:
        self._session, self.row, self._actor = session, row, actor
        self.columns: list[str] = json.loads(row.columns)
        self._renamed: dict[str, str | None] = json.loads(row.renamed)
        self._own, self._revision = dataset_rows.c.dataset_id == row.id, row.revision + 1

    def unknown(self, rows: Iterable[NewRow], *, restore: bool = True) -> list[NewRow]:
        """The rows whose source the dataset does not have. Without `restore`, nor had until it was removed."""
        query = select(dataset_rows.c.source).where(self._own, dataset_rows.c.source.is_not(None))
        known = set(self._session.scalars(query.where(dataset_rows.c.cells.is_not(None)) if restore else query))
        return [row for row in rows if row.source not in known]

    def fitting(self, rows: Sequence[NewRow]) -> Sequence[NewRow]:
        """As many of the first rows as there is room for."""
        sizes = accumulate(len(to_json(row.cells).encode()) for row in rows[: MAX_ROWS - self.row.size])
        return rows[: sum(self.row.bytes + size <= limits.DATASET_BYTES for size in sizes)]

    def add_rows(self, rows: Iterable[NewRow]) -> list[int]:
        """Add rows that are `unknown`, and return their ids."""
        added = []
        for cells, source in rows:
            text, self.row.last_row = to_json(cells), self.row.last_row + 1
            self._grow(1, len(text.encode()))
            numbers = {name: cell.value for name, cell in cells.items() if isinstance(cell, NumberCell)}
            added.append((self.row.id, self.row.last_row, text, _json_or_null(numbers), source, self._revision))
        connection, is_removed = self._session.connection(), self._own & dataset_rows.c.cells.is_(None)
        removed = set(connection.scalars(select(dataset_rows.c.source).where(is_removed)))
        if restored := [{"restored": source} for *_, source, _ in added if source in removed]:
            is_restored = dataset_rows.c.source == bindparam("restored")
            connection.execute(delete(dataset_rows).where(is_removed, is_restored), restored)
        insert_rows(connection, dataset_rows, dataset_rows.c.keys(), added)
        return [values[1] for values in added]

    def fill_empty_cells(self, rows: Iterable[NewRow], column: str) -> None:
        """Copy one column of these rows into the stored ones of the same source, where that is empty."""
        known = {row.source: row.cells[column] for row in rows if row.cells[column] != ""}
        query = select(dataset_rows.c.id, dataset_rows.c.source, dataset_rows.c.cells).where(self._own)
        for id, source, cells in self._session.execute(query.where(dataset_rows.c.cells.is_not(None))).all():
            if source in known and json.loads(cells).get(column, "") == "":
                self.set_cells(id, {column: known[source]}, self._revision)

    def set_cells(self, id: int, cells: Cells, revision: int) -> None:
        """Write cells of a row, unless it has changed since the dataset's `revision`. A repeat does no harm."""
        example = self._example(id)
        if example is None or example.cells is None:
            raise Conflict("That row has been removed. Add it again.")
        before = json.loads(example.cells)
        if (text := to_json(before | {self.column(name): cell for name, cell in cells.items()})) == example.cells:
            return
        if example.revision > revision:
            raise Conflict("Someone else has changed that row meanwhile. Look at it again, and then repeat your edit.")
        self._grow(0, len(text.encode()) - len(example.cells.encode()))
        numbers = {name: value for name, value in json.loads(example.numbers or "{}").items() if name not in cells}
        example.cells, example.numbers, example.revision = text, _json_or_null(numbers), self._revision

    def remove_row(self, id: int, revision: int | None = None) -> None:
        """Remove a row if it is there, unless it has changed since the dataset's `revision`."""
        example = self._example(id)
        if example is None or example.cells is None:
            return
        if revision is not None and example.revision > revision:
            raise Conflict("Someone else has changed that row meanwhile. Look at it again before you remove it.")
        self._grow(-1, -len(example.cells.encode()))
        example.cells = example.numbers = None
        if not example.source:
            self._session.delete(example)

    def hold_files(self, ids: Collection[str]) -> None:
        """Keep these stored files for as long as the dataset is there."""
        keep_files_for(self._session.connection(), self.row.id, ids)

    def tie_to_flow(self, flow_id: str | None) -> None:
        """Raise unless only those who can read the flow's runs can read the dataset, now and after any move."""
        name = self.row.name
        if self.row.project != project_of(self._session.connection(), flow_id):
            raise Conflict(f'"{name}" is not in the same project as these runs. Choose a dataset that is.')
        if flow_id and self.row.flow_id not in (None, flow_id):
            raise Conflict(f'"{name}" holds the runs of another flow. Choose another dataset, or start a new one.')
        self.row.flow_id = flow_id or self.row.flow_id

    def audit_added(self, count: int, source: str) -> None:
        if count:
            record(self._session, self._actor, "added rows to the dataset", self.row.name, f"{count} from {source}")

    def column(self, name: str) -> str:
        if name not in self.columns:
            hint = did_you_mean(name, self.columns) or " It may have been renamed or removed."
            raise WaylineError(f'The dataset has no column "{shorten(name)}".{hint}')
        return name

    def add_column(self, name: str) -> None:
        self._append_column(self._unused(name))

    def match_columns(self, names: Collection[str]) -> dict[str, str]:
        """The column for each of a file's. One that matches none, even loosely, is added."""
        loose = {normalize_name(column): column for column in self.columns if column not in names}
        found = {name: name if name in self.columns else loose.pop(normalize_name(name), name) for name in names}
        for column in found.values():
            self._append_column(column)
        return found

    def follow_columns(self, names: Collection[str]) -> dict[str, str]:
        """The column for each field of a run's example: it may have been renamed, or removed, since the last ones."""
        now = self._renamed | ({INPUT: self.row.input_column} if self.row.input_column else {})
        found = {name: column for name in names if (column := now.get(name, name))}
        for column in found.values():
            self._append_column(column)
        return found

    def rename_column(self, name: str, new_name: str) -> None:
        if self.column(name) != " ".join(new_name.split()):
            self._replace_column(name, self._unused(new_name))

    def remove_column(self, name: str) -> None:
        if self.columns == [self.column(name)]:
            raise WaylineError("A dataset needs a column. Add another first, or delete the dataset.")
        self._replace_column(name, None)
        record(self._session, self._actor, "removed a column of the dataset", self.row.name, shorten(name))

    def _example(self, id: int) -> ExampleRow | None:
        return self._session.get(ExampleRow, (self.row.id, id)) if 0 < id <= self.row.last_row else None

    def _unused(self, name: str) -> str:
        if (name := checked_name(name, "column")) in self.columns:
            raise Conflict(f'The dataset has a column "{name}" already. Choose another name.')
        return name

    def _append_column(self, name: str) -> None:
        if name in self.columns:
            return
        if len(self.columns) >= MAX_COLUMNS:
            raise TooLarge(f"A dataset can have {MAX_COLUMNS:,} columns, which is the limit. Remove some first.")
        self.columns.append(name)
        self._renamed.pop(name, None)
        if name == INPUT and not self.row.input_column:
            self.row.input_column = INPUT
        self._save()

    def _replace_column(self, name: str, new_name: str | None) -> None:
        """Rename a column in every row, or with None remove it."""

        def replaced(text: str | None) -> dict[str, JsonValue]:
            pairs = ((new_name if key == name else key, cell) for key, cell in json.loads(text or "{}").items())
            return {key: cell for key, cell in pairs if key is not None}

        self._session.flush()
        connection, columns = self._session.connection(), dataset_rows.c
        query = select(columns.id, columns.cells, columns.numbers).where(self._own, columns.cells.is_not(None))
        if rows := [
            {"row": id, "cells": to_json(replaced(cells)), "numbers": _json_or_null(replaced(numbers))}
            for id, cells, numbers in connection.execute(query)
        ]:
            connection.execute(update(dataset_rows).where(self._own, columns.id == bindparam("row")), rows)
        self.columns = [kept for column in self.columns if (kept := new_name if column == name else column) is not None]
        earlier = {first: new_name if last == name else last for first, last in self._renamed.items()}
        self._renamed = {name: new_name} | earlier
        if self.row.input_column == name:
            self.row.input_column = new_name
        total = connection.scalar(select(func.sum(ByteLength(columns.cells))).where(self._own))
        self._grow(0, (total or 0) - self.row.bytes)

    def _grow(self, rows: int, size: int) -> None:
        self.row.size, self.row.bytes = self.row.size + rows, self.row.bytes + size
        if self.row.size > MAX_ROWS or self.row.bytes > limits.DATASET_BYTES:
            limit = f"{MAX_ROWS:,} rows and {limits.DATASET_BYTES // limits.MEGABYTE} MB"
            raise TooLarge(f"A dataset can hold {limit}, which is the limit. Add less, or start another dataset.")
        if self.row.revision != self._revision or not rows:
            self._save()

    def _save(self) -> None:
        self.row.columns, self.row.renamed = to_json(self.columns), to_json(self._renamed)
        self.row.revision, self.row.updated = self._revision, time.time()


def _json_or_null(values: Mapping[str, JsonValue]) -> str | None:
    return to_json(values) if values else None
