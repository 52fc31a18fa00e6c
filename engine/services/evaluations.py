"""Evaluations, in which variants of a flow are scored on the rows of a table."""

import asyncio
import json
from collections.abc import Sequence
from dataclasses import dataclass

from engine.errors import Conflict, WaylineError, no_such
from engine.flow.document import RawJson
from engine.runs.runner import Runner
from engine.services.permissions import ANY_PROJECT, DATASET, EVALUATION, FLOW, Permission, Principal, Rule, requires
from engine.sheets import Sheet
from engine.sheets.writing import TableFormat
from engine.store.db.evaluation_tables import EvaluationRow
from engine.store.digests import digest_of
from engine.store.flows.versions import WhichVersion
from engine.workbench.batches.scheduling import CONCURRENCY
from engine.workbench.evaluations import comparison, estimates, preparation, rows, running
from engine.workbench.evaluations.comparison import Confusion, Difference, ErrorCount, Score, VariantSummary
from engine.workbench.evaluations.estimates import Estimate
from engine.workbench.evaluations.preparation import Candidate, Prepared, Setup
from engine.workbench.evaluations.rows import ComparedRow, RowFilter, RowPage, RowResult, RowScore

__all__ = [
    "ComparedRow",
    "Confusion",
    "Difference",
    "ErrorCount",
    "Estimate",
    "Evaluation",
    "EvaluationRequest",
    "EvaluationService",
    "RowFilter",
    "RowPage",
    "RowResult",
    "RowScore",
    "Score",
    "Variant",
    "VariantInfo",
    "VariantSummary",
]


@dataclass(frozen=True)
class Variant:
    """A version of a saved flow, or else a flow `file`. A `model` replaces every model that it names."""

    version: WhichVersion = "draft"
    model: str | None = None
    file: RawJson | None = None
    name: str | None = None


@dataclass(frozen=True)
class EvaluationRequest:
    """What to evaluate, on a saved `dataset` or else on a `sheet`. The first variant's scorers score all."""

    variants: Sequence[Variant]
    dataset: str | None = None
    sheet: Sheet | None = None
    source: str = ""  # the name of the sheet's file
    column: str | None = None  # the input, if that is not the whole row
    effects: bool = False
    concurrency: int = CONCURRENCY
    idempotency_key: str | None = None
    scorers_from: RawJson | None = None  # a flow whose scorers are used instead


@dataclass(frozen=True)
class VariantInfo:
    """What a variant of an evaluation is."""

    name: str
    version: int | None
    model: str | None


@dataclass(frozen=True)
class Evaluation:
    """An evaluation, and how far it has come."""

    id: str
    flow_id: str | None
    flow_name: str
    source: str
    dataset: str | None
    revision: int | None
    column: str | None
    effects: bool
    variants: list[VariantInfo]
    scorers: list[str]
    size: int
    done: int  # rows
    cost: float  # that has been paid for them, with the judges
    status: str  # running, stopped or done
    problem: str | None  # why it stopped by itself
    created: float
    started_by: str | None
    notes: list[str]  # what was assumed or skipped in reading the table


class EvaluationService:
    """Starts, stops and reads evaluations."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._store = runner, runner.store

    @requires(Permission.RUN, on=FLOW)
    async def start(self, principal: Principal, flow_id: str, request: EvaluationRequest) -> str:
        """Evaluate a saved flow, and return the evaluation's id. A repeated idempotency key gives the earlier one."""
        key = None
        if request.idempotency_key:
            prefix = f"request {flow_id} {digest_of(request.idempotency_key)} "
            key = prefix + digest_of(repr(request))
            if earlier := await asyncio.to_thread(self._store.evaluations.find_by_key, key):
                return earlier
            if await asyncio.to_thread(self._store.evaluations.has_other_key, prefix, key):
                raise Conflict("This Idempotency-Key was used for another evaluation. Use a new key for a new one.")
        prepared = await asyncio.to_thread(self._prepare, principal, flow_id, request)
        id = await asyncio.to_thread(preparation.create, self._store, prepared, principal.account, key)
        running.start_rows(self._runner, id)
        return id

    @requires(Permission.RUN, on=FLOW)
    def estimate(self, principal: Principal, flow_id: str, request: EvaluationRequest) -> Estimate:
        """What `start` would cost. It refuses whatever `start` would."""
        return estimates.estimate(self._store, self._prepare(principal, flow_id, request))

    @requires(Permission.RUN, on=ANY_PROJECT)
    def prepare(
        self, principal: Principal, flow_id: str | None, request: EvaluationRequest
    ) -> tuple[Prepared, Estimate]:
        """Check a command's evaluation of a saved flow, or with no `flow_id` of files, and estimate its cost."""
        self._require_run(principal, flow_id)
        prepared = self._prepare(principal, flow_id, request)
        return prepared, estimates.estimate(self._store, prepared)

    @requires(Permission.RUN, on=ANY_PROJECT)
    def create_or_find(self, principal: Principal, prepared: Prepared, *, fresh: bool = False) -> str:
        """Store a command's evaluation, for `resume` to run. Unless `fresh`, an equal one that was cut off is used."""
        self._require_run(principal, prepared.setup.flow_id)
        key = f"command {principal.account} {prepared.fingerprint(self._runner)}"
        if fresh and (earlier := self._store.evaluations.find_by_key(key)):
            self._store.evaluations.set_status(earlier, "stopped")
            self._store.evaluations.release_key(earlier)
        return preparation.create(self._store, prepared, principal.account, key)

    @requires(Permission.RUN, on=EVALUATION)
    def mark_reported(self, principal: Principal, id: str) -> None:
        """Record that a command has given its results, so that the same command now starts a new evaluation."""
        if (self._store.evaluations.get(id).request_key or "").startswith("command "):
            self._store.evaluations.release_key(id)

    @requires(Permission.RUN, on=EVALUATION)
    async def resume(self, principal: Principal, id: str) -> asyncio.Task[None]:
        """Carry on with the rows that are not done. The task ends when they are, or when it is stopped."""
        return await running.resume(self._runner, id)

    @requires(Permission.RUN, on=EVALUATION)
    async def stop(self, principal: Principal, id: str) -> None:
        """Start no more rows, and cancel those that are running."""
        await asyncio.to_thread(self._store.evaluations.get, id)
        await running.stop(self._runner, id)

    @requires(Permission.RUN, on=EVALUATION)
    def mark_stopped(self, principal: Principal, id: str) -> None:
        """Keep other processes from taking it over. No row is cancelled."""
        self._store.evaluations.set_status(id, "stopped")

    @requires(Permission.EDIT, on=EVALUATION)
    def delete(self, principal: Principal, id: str) -> None:
        """Delete an evaluation that is not running, with its copy of the table and the outputs. Its runs stay."""
        self._store.evaluations.delete(id, actor=principal.account)

    @requires(Permission.READ, on=ANY_PROJECT)
    def exists(self, principal: Principal, id: str) -> bool:
        found = self._store.projects.locate("evaluation", id)
        return found.exists and principal.may_in(found.project, Permission.READ)

    @requires(Permission.READ, on=EVALUATION)
    def get(self, principal: Principal, id: str) -> Evaluation:
        return self._describe(self._store.evaluations.get(id))

    @requires(Permission.READ, on=FLOW)
    def recent(self, principal: Principal, flow_id: str, limit: int) -> list[Evaluation]:
        """A flow's evaluations, newest first."""
        if self._store.flows.version_of(flow_id) is None:
            raise no_such("flow", flow_id)
        return list(map(self._describe, self._store.evaluations.recent(flow_id, limit)))

    @requires(Permission.READ, on=EVALUATION)
    def summary(self, principal: Principal, id: str) -> list[VariantSummary]:
        """Each variant's scores, and its difference from the first, on the rows that are done."""
        return comparison.summarize(self._store, id)

    @requires(Permission.READ, on=EVALUATION)
    def confusion(self, principal: Principal, id: str, variant: int) -> dict[str, Confusion]:
        """A variant's confusion matrix for each scorer that compares labels."""
        rows.check_variant(variant, len(self.get(principal, id).variants))
        return comparison.confusion(self._store, id, variant)

    @requires(Permission.READ, on=EVALUATION)
    def rows(
        self, principal: Principal, id: str, filter: RowFilter | None = None, offset: int = 0, limit: int = 50
    ) -> RowPage:
        """A page of the rows that are done, with those that changed first."""
        return rows.page(self._store, id, filter or RowFilter(), offset, limit)

    @requires(Permission.READ, on=EVALUATION)
    def results_file(self, principal: Principal, id: str, format: TableFormat) -> bytes:
        """The table's own columns, and then each variant's output and scores."""
        return rows.results_file(self._store, id, format)

    def _require_run(self, principal: Principal, flow_id: str | None) -> None:
        if flow_id is None:
            principal.require(Permission.RUN)
        else:
            Rule(Permission.RUN, FLOW).check_target(principal, self._store, flow_id)

    def _prepare(self, principal: Principal, flow_id: str | None, request: EvaluationRequest) -> Prepared:
        candidates = [self._load(flow_id, variant, request.variants[0]) for variant in request.variants]
        sheet, source, revision = request.sheet, request.source or "the table", None
        if (sheet is None) == (request.dataset is None):
            raise WaylineError("An evaluation needs either a dataset or a table. Give one of them.")
        if sheet is None:
            Rule(Permission.READ, DATASET).check_target(principal, self._store, request.dataset or "")
            dataset, sheet = self._store.datasets.sheet(request.dataset or "")
            if dataset.project not in (None, flow_id and self._store.projects.of_flow(flow_id)):
                # The evaluation and its runs would show the rows to people outside the dataset's project.
                remedy = "Choose another." if flow_id else "A file is in no project, so import it into that one first."
                raise WaylineError(f'The dataset "{dataset.name}" is in another project than this flow. {remedy}')
            source, revision = dataset.name, dataset.revision
        options = request.column or None, request.effects, request.concurrency
        setup = Setup(candidates, sheet, source, *options, flow_id, request.dataset, revision, request.scorers_from)
        return preparation.prepare(self._runner, setup)

    def _load(self, flow_id: str | None, variant: Variant, first: Variant) -> Candidate:
        if variant.file is not None:
            return Candidate(variant.name or variant.model or "the file", variant.file, variant.model)
        version, flow = self._store.versions.load_numbered(flow_id or "", variant.version)
        name = f"version {version}"
        if variant.model:
            name = variant.model if variant.version == first.version else f"{name} with {variant.model}"
        return Candidate(variant.name or name, flow, variant.model, version)

    def _describe(self, row: EvaluationRow) -> Evaluation:
        return Evaluation(
            id=row.id,
            flow_id=row.flow_id,
            flow_name=row.flow_name,
            source=row.source,
            dataset=row.dataset_id,
            revision=row.dataset_revision,
            column=row.input_column,
            effects=row.effects,
            variants=[
                VariantInfo(one.name, one.version, one.model) for one in self._store.evaluations.variants(row.id)
            ],
            scorers=comparison.scorer_names(row),
            size=row.size,
            done=row.done,
            cost=round(row.paid, 8),
            status=row.status,
            problem=row.problem,
            created=row.created,
            started_by=row.started_by,
            notes=json.loads(row.notes),
        )
