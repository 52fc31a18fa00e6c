"""Starting, stopping and resuming an evaluation, and taking one over after a crash."""

import asyncio
import logging

from engine.errors import FlowError, StoreError, WaylineError
from engine.runs.runner import Runner
from engine.workbench.batches.row_runner import RowRunner, has_task, start_task
from engine.workbench.evaluations.evaluator import Evaluator


def start_rows(runner: Runner, id: str) -> asyncio.Task[None]:
    """Run and score the rows that have no outcome. The task ends when the evaluation is done or stopped."""

    async def work() -> None:
        try:
            await (await asyncio.to_thread(Evaluator, runner, id)).run()
        except (FlowError, StoreError):
            raise  # a process that has its tools, or can reach the database, takes it over
        except WaylineError as error:
            await asyncio.to_thread(runner.store.evaluations.set_status, id, "stopped", str(error))
            raise

    task = start_task(id, work)
    task.add_done_callback(_log_unexpected_error)
    return task


async def stop(runner: Runner, id: str) -> None:
    """Start no more rows, and end the work of those that are running."""
    await asyncio.to_thread(runner.store.evaluations.set_status, id, "stopped")
    await RowRunner(runner, runner.store.evaluations, id).cancel_all()


async def resume(runner: Runner, id: str) -> asyncio.Task[None]:
    """Set an evaluation running again. A row that has failed is not retried, since that would flatter the flow."""
    await asyncio.to_thread(Evaluator, runner, id)  # which refuses if a tool is missing
    await asyncio.to_thread(runner.store.evaluations.set_status, id, "running")
    return start_rows(runner, id)


async def adopt_orphans(runner: Runner) -> None:
    """Take over the running evaluations whose lease has expired."""
    for id in await asyncio.to_thread(runner.store.evaluations.orphaned):
        if not has_task(id):
            await asyncio.to_thread(runner.store.evaluations.renew_lease, id)
            start_rows(runner, id)


def _log_unexpected_error(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()) and not isinstance(error, WaylineError):
        logging.getLogger(__name__).error("An evaluation stopped unexpectedly", exc_info=error)
