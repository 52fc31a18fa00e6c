"""Runs and scores the rows of an evaluation.

Each run has a slot of its own in the evaluation, so whoever takes over after a crash finds it, and starts no second.
"""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import JsonValue

from engine.errors import WaylineError
from engine.files import join_files, references_in
from engine.origins import EVALUATION_ORIGIN
from engine.runs.containment.usage import Usage, usage_of
from engine.runs.plans import make_plan
from engine.runs.results import Result
from engine.runs.runner import Runner, validate_input
from engine.store.db.evaluation_tables import VariantRow
from engine.store.runs.run_store import Containment, Origin
from engine.values import shorten, to_json
from engine.workbench.batches.row_runner import RowRunner
from engine.workbench.evaluations.outcomes import Details, Grade, Outcome
from engine.workbench.evaluations.scorers import PINNED, PinnedScorer, ScoreError, read_verdict

_MESSAGE_LENGTH, _REASON_LENGTH = 400, 2000


class _Interrupted(Exception):
    """A row cannot be finished now. It stays without an outcome, and is carried on later."""


@dataclass
class _Row:
    """A row that is being worked on. The last item of each list belongs to the variant whose turn it is."""

    number: int
    cells: dict[str, JsonValue]
    outcomes: list[Outcome] = field(default_factory=list)
    details: list[Details] = field(default_factory=list)
    paid: float = 0


class Evaluator:
    """Works on one evaluation. Building it blocks, and raises FlowError if this process lacks a tool."""

    def __init__(self, runner: Runner, id: str) -> None:
        self._runner, self._store = runner, runner.store
        self._evaluation = self._store.evaluations.get(id)
        self._variants = self._store.evaluations.variants(id, whole=True)
        self._scorers = PINNED.validate_json(self._evaluation.scorers)
        self._judges = {scorer.name: json.dumps(scorer.judge) for scorer in self._scorers if scorer.judge}
        self._rows = RowRunner(runner, self._store.evaluations, id)
        self._earlier_runs = self._store.batches.row_runs(id)
        dataset = self._evaluation.dataset_id
        self._dataset_files = self._store.files.held_by(dataset) if dataset else {}
        for source in (*(variant.document for variant in self._variants), *self._judges.values()):
            make_plan(source, runner.tools)

    async def run(self) -> None:
        """Run and score the rows that have no outcome, until the evaluation is done or stopped."""
        rows = await asyncio.to_thread(self._store.evaluations.unscored, self._evaluation.id)
        await self._rows.for_each(rows, lambda row: self._score_row(*row), self._evaluation.concurrency)

    async def _score_row(self, number: int, cells: str, inputs: str) -> None:
        """The variants run one after another, so that each can reuse the calls of those before it."""
        row = _Row(number, json.loads(cells))
        with suppress(_Interrupted):
            for variant, input in zip(self._variants, json.loads(inputs), strict=True):
                slot = (number * len(self._variants) + variant.position) * (1 + len(self._scorers))
                await self._run_variant(row, slot, variant, input)
                for judges_slot, scorer in enumerate(self._scorers, slot + 1):
                    row.outcomes[-1]["grades"].append(await self._grade(row, judges_slot, scorer, input))
            stored = to_json(row.outcomes), to_json(row.details), row.paid
            await asyncio.to_thread(self._store.evaluations.record_outcomes, self._evaluation.id, number, *stored)

    async def _run_variant(self, row: _Row, slot: int, variant: VariantRow, input: JsonValue) -> None:
        terms = Containment(self._evaluation.effects, [earlier["run"] for earlier in row.details])
        given = join_files(input, self._dataset_files)
        result, usage = await self._execute(slot, variant.document, given, terms, variant.model)
        outcome = Outcome(cost=usage.cost, judging_cost=0, seconds=usage.seconds, grades=[])
        row.outcomes.append(outcome)
        row.details.append(Details(run=result.run, output=result.output, reasons={}, judges={}))
        row.paid += usage.paid
        if error := _why_not_completed(result):
            outcome["error"] = error
        if result.output != row.details[0]["output"] or ("error" in outcome) != ("error" in row.outcomes[0]):
            outcome["changed"] = True

    async def _grade(self, row: _Row, slot: int, scorer: PinnedScorer, input: JsonValue) -> Grade:
        aliased = {name: row.cells[column] for name, column in scorer.aliases.items() if column in row.cells}
        names: dict[str, Any] = {"input": input, "row": row.cells | aliased}
        grade, detail = Grade(value=0), row.details[-1]
        if "error" not in row.outcomes[-1]:
            names = {"output": detail["output"], **names}
            try:
                grading = self._judge(row, slot, scorer.name, names) if scorer.judge else scorer.grade(names)
                grade["value"], reason = await grading
                detail["reasons"] |= {scorer.name: reason[:_REASON_LENGTH]} if reason else {}
            except ScoreError as failure:
                grade["error"] = shorten(f'The scorer "{scorer.name}" {failure}', _MESSAGE_LENGTH)
        expected, predicted = await scorer.labels(names)
        if expected is not None:
            grade["expected"] = expected
        if predicted is not None:
            grade["predicted"] = predicted
        return grade

    async def _judge(self, row: _Row, slot: int, scorer: str, names: dict[str, Any]) -> tuple[float, str | None]:
        source = self._judges[scorer]
        input = await asyncio.to_thread(self._judges_input, source, names, row.details[-1]["run"])
        reuse = [run for detail in row.details if (run := detail["judges"].get(scorer))]
        verdict, usage = await self._execute(slot, source, input, Containment(self._evaluation.effects, reuse, True))
        row.details[-1]["judges"][scorer] = verdict.run
        row.outcomes[-1]["judging_cost"] += usage.cost
        row.paid += usage.paid
        if error := _why_not_completed(verdict):
            raise ScoreError(f"got no answer from its judge. {error}")
        return read_verdict(verdict.output)

    def _judges_input(self, judge: str, names: dict[str, Any], judged_run: str) -> Any:
        """The judge's input, with the files that it may read. It blocks."""
        document = make_plan(judge, self._runner.tools).document
        try:
            input = validate_input(names, document)
        except WaylineError as error:
            raise ScoreError(f"could not start its judge. {error}") from None
        if not any(references_in(input)):
            return input
        return join_files(input, self._dataset_files | self._store.files.readable_by(judged_run))

    async def _execute(
        self, slot: int, flow: str, input: Any, terms: Containment, model: str | None = None
    ) -> tuple[Result, Usage]:
        """See the slot's run through to its end."""
        evaluation, earlier = self._evaluation, self._earlier_runs.get(slot)
        origin = Origin(EVALUATION_ORIGIN, batch=evaluation.id, row=slot, containment=terms)
        options: dict[str, Any] = {"model": model, "flow_id": evaluation.flow_id, "started_by": evaluation.started_by}
        start = partial(self._runner.start, flow, input, **options, origin=origin)
        result = await self._rows.execute(earlier, start, resume=bool(earlier and earlier.status == "cancelled"))
        if result is None or result.status in ("running", "cancelled"):
            raise _Interrupted
        return result, await asyncio.to_thread(usage_of, self._store, result.run)


def _why_not_completed(result: Result) -> str | None:
    if result.status == "completed":
        return None
    return shorten(result.error.message, _MESSAGE_LENGTH) if result.error else f"The run is {result.status}."
