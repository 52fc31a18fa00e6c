"""Running an evaluation's rows, on the machinery of batches.

Each run has a slot of its own in the evaluation, so whoever takes over after a crash finds it, and starts no second.
"""

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

from pydantic import JsonValue

from engine.errors import FlowError, StoreError, WaylineError
from engine.files import join_files, references_in
from engine.runs.containment.usage import Usage, usage_of
from engine.runs.plans import make_plan
from engine.runs.results import Result
from engine.runs.runner import Runner, validate_input
from engine.store.runs.run_store import Containment, Origin
from engine.values import shorten, to_json
from engine.workbench.batches.row_runner import RowRunner, has_task, start_task
from engine.workbench.evaluations.outcomes import Details, Grade, Outcome
from engine.workbench.evaluations.scorers import PINNED, PinnedScorer, ScoreError, read_verdict

_MESSAGE_LENGTH, _REASON_LENGTH = 400, 2000


class _Interrupted(Exception):
    """A row cannot be finished now. It stays without an outcome, and is carried on later."""


def start_rows(runner: Runner, id: str) -> asyncio.Task[None]:
    """Run and score the rows that have no outcome. The task ends when the evaluation is done or stopped."""

    async def work() -> None:
        try:
            await (await asyncio.to_thread(_Evaluator, runner, id)).run()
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
    for variant in await asyncio.to_thread(runner.store.evaluations.variants, id, whole=True):
        await asyncio.to_thread(make_plan, variant.document, runner.tools)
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


class _Evaluator:
    """Runs and scores the rows of one evaluation. Building it blocks."""

    def __init__(self, runner: Runner, id: str) -> None:
        self._runner, self._store = runner, runner.store
        self._evaluation, self._variants = (
            runner.store.evaluations.get(id),
            runner.store.evaluations.variants(id, whole=True),
        )
        self._scorers = PINNED.validate_json(self._evaluation.scorers)
        self._judges = {scorer.name: json.dumps(scorer.judge) for scorer in self._scorers if scorer.judge}
        self._rows = RowRunner(runner, runner.store.evaluations, id)
        self._earlier_runs = runner.store.batches.row_runs(id)
        dataset = self._evaluation.dataset_id
        self._dataset_files = runner.store.files.held_by(dataset) if dataset else {}
        for source in (*(variant.document for variant in self._variants), *self._judges.values()):
            make_plan(source, runner.tools)

    async def run(self) -> None:
        async def score_unless_interrupted(row: tuple[int, str, str]) -> None:
            with suppress(_Interrupted):
                await self._score_row(row[0], json.loads(row[1]), json.loads(row[2]))

        rows = await asyncio.to_thread(self._store.evaluations.unscored, self._evaluation.id)
        await self._rows.for_each(rows, score_unless_interrupted, self._evaluation.concurrency)

    async def _score_row(self, number: int, cells: dict[str, JsonValue], inputs: list[JsonValue]) -> None:
        """Run the variants one after another, so that each can reuse the calls of those before it, and score them."""
        outcomes: list[Outcome] = []
        details: list[Details] = []
        paid = 0.0
        for variant, input in zip(self._variants, inputs, strict=True):
            slot = (number * len(self._variants) + variant.position) * (1 + len(self._scorers))
            given, reuse = join_files(input, self._dataset_files), [earlier["run"] for earlier in details]
            result, usage = await self._execute(slot, variant.document, given, variant.model, reuse)
            outcome = Outcome(cost=usage.cost, judging_cost=0, tokens=usage.tokens, seconds=usage.seconds, grades=[])
            detail = Details(run=result.run, output=result.output, reasons={}, judges={})
            if error := _why_not_completed(result):
                outcome["error"] = error
            if details and (
                to_json(result.output) != to_json(details[0]["output"]) or bool(error) != ("error" in outcomes[0])
            ):
                outcome["changed"] = True
            paid += usage.paid
            for place, scorer in enumerate(self._scorers, slot + 1):
                row = cells | {name: cells[column] for name, column in scorer.aliases.items() if column in cells}
                names = {"input": input, "row": row} if error else {"output": result.output, "input": input, "row": row}
                grade, reason = Grade(value=0), None
                try:
                    if scorer.judge and not error:
                        verdict, used = await self._run_judge(place, scorer, names, result.run, details)
                        detail["judges"][scorer.name] = verdict.run
                        outcome["judging_cost"] += used.cost
                        outcome["tokens"] += used.tokens
                        paid += used.paid
                        grade["value"], reason = await self._read_judge(verdict)
                    elif not error:
                        grade["value"], reason = await scorer.grade(names)
                except ScoreError as failure:
                    grade["error"] = shorten(f'The scorer "{scorer.name}" {failure}', _MESSAGE_LENGTH)
                expected, predicted = await scorer.labels(names)
                if expected is not None:
                    grade["expected"] = expected
                if predicted is not None:
                    grade["predicted"] = predicted
                if reason:
                    detail["reasons"][scorer.name] = reason[:_REASON_LENGTH]
                outcome["grades"].append(grade)
            outcomes.append(outcome)
            details.append(detail)
        record = self._store.evaluations.record_outcomes
        await asyncio.to_thread(record, self._evaluation.id, number, to_json(outcomes), to_json(details), paid)

    async def _run_judge(
        self, slot: int, scorer: PinnedScorer, names: dict[str, Any], judged: str, earlier: list[Details]
    ) -> tuple[Result, Usage]:
        source = self._judges[scorer.name]

        def judges_input() -> Any:
            try:
                valid = validate_input(names, make_plan(source, self._runner.tools).document)
            except WaylineError as error:
                raise ScoreError(f"could not start its judge. {error}") from None
            if not any(references_in(valid)):
                return valid
            return join_files(valid, self._dataset_files | self._store.files.readable_by(judged))

        reuse = [run for detail in earlier if (run := detail["judges"].get(scorer.name))]
        return await self._execute(slot, source, await asyncio.to_thread(judges_input), None, reuse)

    async def _read_judge(self, verdict: Result) -> tuple[float, str | None]:
        if error := _why_not_completed(verdict):
            raise ScoreError(f"got no answer from its judge. {error}")
        return read_verdict(verdict.output)

    async def _execute(
        self, slot: int, flow: str, input: Any, model: str | None, reuse: list[str]
    ) -> tuple[Result, Usage]:
        """See the slot's run through to its end."""
        evaluation, earlier = self._evaluation, self._earlier_runs.get(slot)
        origin = Origin(
            "evaluation", batch=evaluation.id, row=slot, containment=Containment(evaluation.effects, tuple(reuse))
        )
        options: dict[str, Any] = {"model": model, "flow_id": evaluation.flow_id, "started_by": evaluation.started_by}
        result = await self._rows.execute(
            earlier,
            lambda: self._runner.start(flow, input, **options, origin=origin),
            resume=earlier is not None and earlier.status == "cancelled",
        )
        if result is None or result.status in ("running", "cancelled"):
            raise _Interrupted
        return result, await asyncio.to_thread(usage_of, self._store, result.run)


def _why_not_completed(result: Result) -> str | None:
    if result.status == "completed":
        return None
    return shorten(result.error.message, _MESSAGE_LENGTH) if result.error else f"The run is {result.status}."
