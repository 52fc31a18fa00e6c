"""Batches, in which a flow runs once for each row."""

import asyncio
import json
from collections.abc import Collection
from dataclasses import dataclass

from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.runs.runner import Runner
from engine.services.history import RunSummary
from engine.services.permissions import ANY_PROJECT, FLOW, TABLE, Permission, Principal, requires
from engine.sheets import Sheet
from engine.sheets.writing import TableFormat
from engine.store.db.tables import BatchRow
from engine.store.flows.limits import budget_refusal
from engine.store.flows.versions import WhichVersion
from engine.store.runs.batches import RowRun
from engine.workbench.batches import scheduling
from engine.workbench.batches.outcomes import BatchCounts, count_outcomes, count_routes, results_file

__all__ = ["RowRun", "RowSummary", "TableProgress", "TableRun", "TableRunOptions", "TableService"]


@dataclass(frozen=True)
class TableRunOptions:
    """How the rows are run."""

    column: str | None = None  # the input, if that is not the whole row
    concurrency: int = scheduling.CONCURRENCY
    model: str | None = None
    rehearse: bool = False


@dataclass(frozen=True)
class TableRun:
    """A flow's run over a table."""

    id: str
    flow_id: str | None
    flow_name: str
    source: str  # the file's name
    size: int
    rehearsal: bool
    created: float
    status: str  # running, stopped, or done once every row's run has ended or paused

    @classmethod
    def of(cls, row: BatchRow) -> "TableRun":
        return cls(row.id, row.flow_id, row.flow_name, row.source, row.size, row.rehearsal, row.created, row.status)


@dataclass(frozen=True)
class TableProgress:
    """How far a batch has come. It is cheap to read, and differs once any row has moved on."""

    status: str
    counts: dict[str, int]  # of the rows' runs, by status
    attempts: int  # how often work on a row has begun
    held_up: str | None  # why a stopped one cannot go on


@dataclass(frozen=True)
class RowSummary:
    """One row's run, as a list shows it."""

    row: int
    run: RunSummary
    request: str | None  # the first interrupt that it waits for


class TableService:
    """Starts, stops and reads batches."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._store = runner, runner.store

    @requires(Permission.RUN, on=FLOW)
    async def start(
        self,
        principal: Principal,
        flow_id: str,
        version: WhichVersion,
        sheet: Sheet,
        source: str,
        options: TableRunOptions,
    ) -> str:
        """Run a saved flow over a table, and return the batch's id. The sheet's notes may grow."""
        flow = await asyncio.to_thread(self._store.versions.load_for_run, flow_id, version)
        id = await self._create(principal, flow, flow_id, sheet, source, options)
        scheduling.start_rows(self._runner, id)
        return id

    @requires(Permission.RUN)
    async def create_unsaved(
        self, principal: Principal, flow: RawJson, sheet: Sheet, source: str, options: TableRunOptions
    ) -> str:
        """Store a batch of a flow file that is not in the studio. `start_rows` then starts its rows."""
        return await self._create(principal, flow, None, sheet, source, options)

    @requires(Permission.RUN, on=TABLE)
    async def start_rows(self, principal: Principal, id: str) -> asyncio.Task[None]:
        """Start the rows that have no run. The task ends when each has ended or paused."""
        return scheduling.start_rows(self._runner, id)

    @requires(Permission.RUN, on=TABLE)
    async def resume(self, principal: Principal, id: str) -> asyncio.Task[None]:
        """As `start_rows`, and also resume the rows that failed or were stopped."""
        return await scheduling.resume(self._runner, id)

    @requires(Permission.RUN, on=TABLE)
    async def stop(self, principal: Principal, id: str) -> None:
        """Start no more rows, and cancel those that are running."""
        await scheduling.stop(self._runner, id)

    @requires(Permission.RUN, on=TABLE)
    def mark_stopped(self, principal: Principal, id: str) -> None:
        """Keep other processes from starting its rows. No row is cancelled."""
        self._store.batches.set_status(id, "stopped")

    @requires(Permission.READ, on=ANY_PROJECT)
    def exists(self, principal: Principal, id: str) -> bool:
        found = self._store.projects.locate("batch", id)
        return found.exists and principal.may_in(found.project, Permission.READ)

    @requires(Permission.READ, on=TABLE)
    def get(self, principal: Principal, id: str) -> TableRun:
        return TableRun.of(self._store.batches.get(id))

    @requires(Permission.READ, on=TABLE)
    def details(self, principal: Principal, id: str) -> tuple[TableRun, Document, list[str]]:
        """The batch, the flow that it pinned, and what was assumed or skipped in reading its table."""
        row = self._store.batches.get(id, whole=True)
        return TableRun.of(row), validate(json.loads(row.document))[0], json.loads(row.sheet)["notes"]

    @requires(Permission.READ, on=FLOW)
    def recent(self, principal: Principal, flow_id: str, limit: int) -> list[TableRun]:
        return list(map(TableRun.of, self._store.batches.recent(flow_id, limit)))

    @requires(Permission.READ, on=TABLE)
    def progress(self, principal: Principal, id: str) -> TableProgress:
        batch, found = self._store.batches.get(id), self._store.batches.progress(id)
        needs_budget = batch.status == "stopped" and batch.flow_id and not batch.rehearsal
        refusal = needs_budget and budget_refusal(self._store.limits.get(batch.flow_id or ""))
        counts = {name: count for name, (count, _) in found.items()}
        return TableProgress(
            batch.status,
            counts,
            sum(epochs for _, epochs in found.values()),
            f"{refusal} Then resume this table." if refusal else None,
        )

    @requires(Permission.READ, on=TABLE)
    def tally(self, principal: Principal, id: str) -> BatchCounts:
        """How many rows have each status, and how many took each route."""
        return count_outcomes(self._store, id)

    @requires(Permission.READ, on=TABLE)
    def row_runs(self, principal: Principal, id: str) -> dict[int, RowRun]:
        """The run of each row that has one."""
        return self._store.batches.row_runs(id)

    @requires(Permission.READ, on=TABLE)
    def count_routes(self, principal: Principal, id: str, runs: Collection[RowRun]) -> dict[str, int]:
        """How many of these of its rows left by each node and port."""
        return count_routes(self._store, runs)

    @requires(Permission.READ, on=TABLE)
    def count_waiting(self, principal: Principal, id: str) -> int:
        """How many rows wait for a person."""
        return self._store.batches.count_waiting(id)

    @requires(Permission.READ, on=TABLE)
    def row_summaries(self, principal: Principal, id: str, rows: Collection[int]) -> list[RowSummary]:
        found = self._store.lists.runs_of_batch_rows(id, rows)
        return [RowSummary(run.batch_row, RunSummary.of(run), run.interrupt) for run in found]

    @requires(Permission.READ, on=TABLE)
    def results_file(self, principal: Principal, id: str, format: TableFormat) -> bytes:
        """The table's own columns, and then how each row ended."""
        return results_file(self._store, id, format)

    async def _create(
        self,
        principal: Principal,
        flow: RawJson,
        flow_id: str | None,
        sheet: Sheet,
        source: str,
        options: TableRunOptions,
    ) -> str:
        return await scheduling.create(
            self._runner, flow, sheet, source, flow_id=flow_id, started_by=principal.account, **vars(options)
        )
