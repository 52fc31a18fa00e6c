"""Stores batches: the runs of one flow over the rows of a table."""

import json
import time
from typing import NamedTuple

from pydantic import JsonValue
from sqlalchemy import func, update
from sqlalchemy.orm import defer
from sqlmodel import col, select

from engine.errors import no_such
from engine.store.db.database import Database
from engine.store.db.search import json_text
from engine.store.db.tables import BatchRow, InterruptRow, RunRow, runs

BATCH_LEASE_SECONDS = 6
_DEFER_LARGE_COLUMNS = [defer(column) for column in (BatchRow.document, BatchRow.sheet, BatchRow.inputs)]  # pyright: ignore[reportArgumentType]


class RowRun(NamedTuple):
    """The run of one row."""

    id: str
    status: str
    is_rejected: bool  # its status is then "failed", and it cannot be resumed
    epoch: int  # grows whenever work on it begins

    @property
    def can_resume(self) -> bool:
        return self.status in ("failed", "cancelled") and not self.is_rejected


class BatchStore:
    """The batches table, and queries on the runs of a batch."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, batch: BatchRow) -> None:
        with self._database.write() as session:
            session.add(batch)

    def find(self, id: str, *, whole: bool = False) -> BatchRow | None:
        """The batch, or None. Its flow and its table are loaded only with `whole`."""
        with self._database.read() as session:
            return session.get(BatchRow, id, options=[] if whole else _DEFER_LARGE_COLUMNS)

    def get(self, id: str, *, whole: bool = False) -> BatchRow:
        if row := self.find(id, whole=whole):
            return row
        raise no_such("batch", id)

    def recent(self, flow_id: str, limit: int) -> list[BatchRow]:
        query = select(BatchRow).where(BatchRow.flow_id == flow_id).order_by(col(BatchRow.created).desc())
        with self._database.read() as session:
            return list(session.exec(query.options(*_DEFER_LARGE_COLUMNS).limit(limit)))

    def is_running(self, id: str) -> bool:
        return self.get(id).status == "running"

    def set_status(self, id: str, status: str) -> None:
        with self._database.write() as session:
            session.exec(update(BatchRow).where(col(BatchRow.id) == id).values(status=status))

    def finish_if_all_started(self, id: str) -> None:
        """Mark the batch as done, if every row has a run."""
        running = update(BatchRow).where(col(BatchRow.id) == id, col(BatchRow.status) == "running")
        with self._database.write() as session:
            started = session.exec(select(func.count()).where(RunRow.batch_id == id)).one()
            session.exec(running.where(col(BatchRow.size) == started).values(status="done"))

    def renew_lease(self, id: str) -> None:
        """Extend the time for which no other process takes over starting its rows."""
        renewal = update(BatchRow).where(col(BatchRow.id) == id).values(held_until=time.time() + BATCH_LEASE_SECONDS)
        with self._database.transaction("write", notify=False) as connection:
            connection.execute(renewal)

    def orphaned(self) -> list[str]:
        """The running batches whose lease has expired."""
        query = select(BatchRow.id).where(BatchRow.status == "running", BatchRow.held_until < time.time())
        with self._database.read() as session:
            return list(session.exec(query))

    def row_runs(self, id: str) -> dict[int, RowRun]:
        """The run of each row, by the row's number."""
        dialect = self._database.backend.engine.dialect.name
        is_rejected = func.coalesce(json_text(dialect, runs.c.error, "type"), "") == "rejected"
        query = select(runs.c.batch_row, runs.c.id, runs.c.status, is_rejected).add_columns(runs.c.epoch)
        with self._database.transaction("read") as connection:
            return {row: RowRun(*run) for row, *run in connection.execute(query.where(runs.c.batch_id == id))}

    def progress(self, id: str) -> dict[str, tuple[int, int]]:
        """By status, how many runs have it, and the sum of their epochs. It differs once any row has moved on."""
        query = select(runs.c.status, func.count(), func.sum(runs.c.epoch)).where(runs.c.batch_id == id)
        with self._database.read() as session:
            return {status: (count, epochs) for status, count, epochs in session.exec(query.group_by(runs.c.status))}

    def count_waiting(self, id: str) -> int:
        """How many rows wait for a person."""
        query = select(func.count(col(InterruptRow.run_id).distinct())).join_from(InterruptRow, RunRow)
        with self._database.read() as session:
            return session.exec(query.where(RunRow.batch_id == id, InterruptRow.status == "open")).one()

    def runs(self, id: str) -> dict[int, RunRow]:
        """The runs by their row's number, without their inputs and states."""
        query = select(RunRow).where(RunRow.batch_id == id).options(defer(RunRow.input), defer(RunRow.state))  # pyright: ignore[reportArgumentType]
        with self._database.read() as session:
            return {run.batch_row or 0: run for run in session.exec(query)}

    def waiting_values(self, id: str) -> dict[str, JsonValue]:
        """By run, the first value that waits for a person."""
        query = (
            select(InterruptRow.run_id, InterruptRow.request)
            .join(RunRow)
            .where(RunRow.batch_id == id, InterruptRow.status == "open")
        )
        with self._database.read() as session:
            return {
                run: json.loads(asked)["value"]
                for run, asked in session.exec(query.order_by(col(InterruptRow.seq).desc()))
            }
