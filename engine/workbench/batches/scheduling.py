"""Running a flow once for each row of a table."""

import asyncio
import json
import secrets
import time
from dataclasses import asdict
from functools import partial
from typing import Any

from pydantic import JsonValue

from engine.connectors.models.client import NO_MODEL
from engine.errors import OverBudget, WaylineError
from engine.flow.document import Document, RawJson
from engine.flow.writing import export
from engine.runs.plans import make_plan
from engine.runs.runner import Runner, validate_input, validate_model
from engine.sheets import Sheet
from engine.store.db.tables import BatchRow
from engine.store.runs.batches import BATCH_LEASE_SECONDS, RowRun
from engine.store.runs.run_store import Origin
from engine.values import to_json
from engine.workbench.batches.inputs import inputs_of
from engine.workbench.batches.row_runner import RowRunner, has_task, start_task

CONCURRENCY, MAX_CONCURRENCY = 4, 64


async def create(
    runner: Runner,
    flow: RawJson,
    sheet: Sheet,
    source: str,
    *,
    column: str | None = None,
    concurrency: int = CONCURRENCY,
    flow_id: str | None = None,
    model: str | None = None,
    rehearse: bool = False,
    started_by: str | None = None,
) -> str:
    """Store a batch, and return its id. Unless every row can run, nothing is stored. The sheet's notes may grow."""

    def store() -> str:
        plan = make_plan(text := export(flow), runner.tools)  # which its rows then share
        document = plan.document
        if not (validate_model(model) or rehearse) and runner.lacks_model(document, flow_id):
            raise WaylineError(NO_MODEL)
        if plan.needs_accounts and not runner.store.accounts.exist():
            raise WaylineError(plan.needs_accounts)
        if not rehearse:
            runner.store.limits.check_budget(flow_id)
        inputs = valid_inputs(sheet, document, column, source)
        batch = BatchRow(
            id=f"t{secrets.token_hex(6)}",
            flow_id=flow_id,
            flow_name=plan.name,
            document=text,
            source=source,
            sheet=to_json(asdict(sheet)),
            inputs=to_json(inputs),
            size=len(inputs),
            concurrency=concurrency,
            model=model,
            rehearsal=rehearse,
            started_by=started_by,
            created=time.time(),
            status="running",
            held_until=time.time() + BATCH_LEASE_SECONDS,
        )
        runner.store.batches.create(batch)
        return batch.id

    return await asyncio.to_thread(store)


def valid_inputs(sheet: Sheet, document: Document, column: str | None, source: str) -> list[JsonValue]:
    """The input for each row. Raises WaylineError, with its line, if one does not fit the flow. It blocks."""
    inputs = []
    for line, value in zip(sheet.lines, inputs_of(sheet, document, column, source), strict=True):
        try:
            inputs.append(validate_input(value, document))
        except WaylineError as error:
            remedy = "Mend that row." if column or inputs else "Mend that row, or choose one column as the input."
            raise WaylineError(f"Line {line} of {source}: {error} {remedy}") from None
    return inputs


def start_rows(runner: Runner, id: str, *, retry: bool = False) -> asyncio.Task[None]:
    """Start the rows that have no run. With `retry`, resume the failed and the stopped: none gets a second run."""
    return start_task(id, lambda: _run_rows(runner, id, retry))


async def stop(runner: Runner, id: str) -> None:
    """Start no more rows, and end the work of those that are running. A row that waits for a person goes on waiting."""
    await asyncio.to_thread(runner.store.batches.set_status, id, "stopped")
    await RowRunner(runner, runner.store.batches, id).cancel_all()


async def resume(runner: Runner, id: str) -> asyncio.Task[None]:
    """Set a batch running again, and retry its rows that failed or were stopped."""
    batch = await asyncio.to_thread(runner.store.batches.get, id, whole=True)
    await asyncio.to_thread(make_plan, batch.document, runner.tools)
    if not batch.rehearsal:
        await asyncio.to_thread(runner.store.limits.check_budget, batch.flow_id)
    await asyncio.to_thread(runner.store.batches.set_status, id, "running")
    return start_rows(runner, id, retry=True)


async def adopt_orphans(runner: Runner) -> None:
    """Take over the running batches whose lease has expired."""
    for id in await asyncio.to_thread(runner.store.batches.orphaned):
        if not has_task(id):
            start_rows(runner, id).add_done_callback(lambda task: task.cancelled() or task.exception())


async def _run_rows(runner: Runner, id: str, retry: bool) -> None:
    batches, rows = runner.store.batches, RowRunner(runner, runner.store.batches, id)
    batch, known = await asyncio.to_thread(lambda: (batches.get(id, whole=True), batches.row_runs(id)))
    options: dict[str, Any] = {"model": batch.model, "rehearse": batch.rehearsal, "flow_id": batch.flow_id}
    options["started_by"] = batch.started_by

    def has_work(earlier: RowRun | None) -> bool:
        return earlier is None or earlier.status == "running" or (retry and earlier.can_resume)

    async def run_row(item: tuple[int, JsonValue]) -> None:
        row, input = item
        start = partial(runner.start, batch.document, input, **options, origin=Origin("table", batch=id, row=row))
        await rows.execute(earlier := known.get(row), start, resume=bool(earlier and earlier.can_resume))

    waiting = (item for item in enumerate(json.loads(batch.inputs)) if has_work(known.get(item[0])))
    try:
        await rows.for_each(waiting, run_row, batch.concurrency)
    except OverBudget:  # the other rows keep until the table is resumed
        await asyncio.to_thread(batches.set_status, id, "stopped")
    else:
        await asyncio.to_thread(batches.finish_if_all_started, id)
