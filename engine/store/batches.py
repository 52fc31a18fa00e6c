"""A flow's runs over a table."""

import json
import time

from pydantic import JsonValue
from sqlalchemy import func, update
from sqlalchemy.orm import defer
from sqlmodel import col, select

from engine.errors import NotFound
from engine.store.database import Database
from engine.store.tables import BatchRow, InterruptRow, RunRow

HOLD_SECONDS = 6
_LIGHT = [defer(column) for column in (BatchRow.document, BatchRow.sheet, BatchRow.inputs)]  # pyright: ignore[reportArgumentType]


class BatchStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, batch: BatchRow) -> None:
        with self._database.write() as session:
            session.add(batch)

    def find(self, id: str, *, whole: bool = False) -> BatchRow | None:
        """Its flow and its table are loaded only with `whole`."""
        with self._database.read() as session:
            return session.get(BatchRow, id, options=[] if whole else _LIGHT)

    def get(self, id: str, *, whole: bool = False) -> BatchRow:
        if row := self.find(id, whole=whole):
            return row
        raise NotFound(f'There is no table run with the id "{id}". Check the link.')

    def recent(self, flow_id: str, limit: int) -> list[BatchRow]:
        query = select(BatchRow).where(BatchRow.flow_id == flow_id).order_by(col(BatchRow.created).desc())
        with self._database.read() as session:
            return list(session.exec(query.options(*_LIGHT).limit(limit)))

    def set_status(self, id: str, status: str) -> None:
        with self._database.write() as session:
            session.exec(update(BatchRow).where(col(BatchRow.id) == id).values(status=status))

    def finish(self, id: str) -> None:
        running = update(BatchRow).where(col(BatchRow.id) == id, col(BatchRow.status) == "running")
        with self._database.write() as session:
            started = session.exec(select(func.count()).where(RunRow.batch_id == id)).one()
            session.exec(running.where(col(BatchRow.size) == started).values(status="done"))

    def hold(self, id: str) -> None:
        """Say that its rows are being seen to."""
        with self._database.write() as session:
            session.exec(update(BatchRow).where(col(BatchRow.id) == id).values(held_until=time.time() + HOLD_SECONDS))

    def abandoned(self) -> list[str]:
        query = select(BatchRow.id).where(BatchRow.status == "running", BatchRow.held_until < time.time())
        with self._database.read() as session:
            return list(session.exec(query))

    def statuses(self, id: str) -> dict[int, tuple[str, str]]:
        """The id and the status of each row's run."""
        query = select(RunRow.batch_row, RunRow.id, RunRow.status).where(RunRow.batch_id == id)
        with self._database.read() as session:
            return {row or 0: (run, status) for row, run, status in session.exec(query)}

    def runs(self, id: str) -> dict[int, RunRow]:
        """By row, without their inputs and states."""
        query = select(RunRow).where(RunRow.batch_id == id).options(defer(RunRow.input), defer(RunRow.state))  # pyright: ignore[reportArgumentType]
        with self._database.read() as session:
            return {run.batch_row or 0: run for run in session.exec(query)}

    def waiting(self, id: str) -> dict[str, JsonValue]:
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
