"""Looking at runs: the lists, and what one run has recorded."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

from engine.blocking import block_on
from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.origins import EVALUATION_ORIGIN, shown_origin
from engine.runs.results import Result
from engine.runs.runner import Runner
from engine.runtime.chat import Message
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.services.permissions import ANY_PROJECT, FLOW, RUN, Permission, Principal, requires
from engine.store.runs.causes import REJECTED
from engine.store.runs.lists import Filter
from engine.store.runs.replacements import is_experiment
from engine.workbench.recorded_run import RecordedRun
from engine.workbench.testing.recording import record
from engine.workbench.transcripts import messages_sent

__all__ = ["Filter", "HistoryService", "LastInput", "RunDetails", "RunPage", "RunProgress", "RunSummary"]


@dataclass(frozen=True)
class RunSummary:
    """A run as a list shows it. `input`, `output` and `error` are the beginning of their JSON."""

    id: str
    flow_name: str
    status: str
    created: float
    rehearsal: bool
    origin: str | None
    started_by: str | None
    tokens: int
    cost: float
    input: str
    output: str
    error: str
    replaced_by: str | None
    replaces: str | None
    queued: float | None
    cause: str | None
    is_published: bool  # whether its flow has a published version

    @property
    def needs_attention(self) -> bool:
        return self.status == "failed" and self.cause != REJECTED and not self.replaced_by

    @classmethod
    def of(cls, row: Any) -> "RunSummary":
        values: dict[str, Any] = {field.name: getattr(row, field.name) for field in fields(cls)}
        values["origin"] = shown_origin(row.origin, row.batch_id)
        return cls(**values)


@dataclass(frozen=True)
class RunPage:
    """One page of a list of runs, newest first."""

    runs: list[RunSummary]
    has_newer: bool
    has_older: bool


@dataclass(frozen=True)
class RunDetails:
    """What never changes about a run."""

    id: str
    flow_name: str
    flow_id: str | None  # None also if the flow has been deleted
    table: str | None  # the batch that it is a row of
    document: Document  # the flow as the run pinned it
    evaluation: str | None = None  # the evaluation that it is a row or a judge of


@dataclass(frozen=True)
class RunProgress:
    """What a page needs to keep up with a run. It is cheap to read."""

    last_seq: int
    stall_reason: str | None  # why nobody is working on it
    origin: str | None
    forked_from: str | None
    is_outdated: bool  # it has failed, and Resume would use another flow than the draft
    is_queued: bool
    replaced_by: str | None
    replaces: str | None
    can_replace: bool  # it has failed, and its flow has a published version


@dataclass(frozen=True)
class LastInput:
    """How a person last ran a flow."""

    input: str  # as JSON
    rehearsal: bool
    run: str


class HistoryService:
    """Reads runs and their journals. It changes nothing."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._store = runner, runner.store
        # Pages ask for these again and again. A `seq` or a version in the key keeps each answer true.
        self._differs_from_draft = lru_cache(maxsize=100)(self._compare_with_draft)
        self._folded = lru_cache(maxsize=2)(self._fold_journal)

    @requires(Permission.READ, on=ANY_PROJECT)
    def results(self, principal: Principal, filter: Filter, limit: int, after: str = "") -> Iterator[Result]:
        """The matching runs' results, newest first, with previews of large values. They are read lazily."""
        return self._runner.iter_results(replace(filter, scope=principal.scope(Permission.READ)), limit, after)

    @requires(Permission.READ, on=ANY_PROJECT)
    def page(self, principal: Principal, filter: Filter, size: int, after: str = "", before: str = "") -> RunPage:
        """The runs that follow the run `after`, or lead up to the run `before`. Past either end, the first page."""
        filter = replace(filter, scope=principal.scope(Permission.READ))

        def read(after: str = "", before: str = "") -> list[RunSummary]:
            return list(map(RunSummary.of, self._store.lists.runs(filter, size + 1, after, before)))

        if before and len(found := read(before=before)) > size:
            return RunPage(found[1:], has_newer=True, has_older=True)
        if after and (found := read(after)):
            return RunPage(found[:size], has_newer=True, has_older=len(found) > size)
        found = read()
        return RunPage(found[:size], has_newer=False, has_older=len(found) > size)

    @requires(Permission.READ, on=FLOW)
    def last_input(self, principal: Principal, flow_id: str) -> LastInput | None:
        """The input of the latest run by hand. One from outside or from a table is not what a person was working on."""
        for listed in self._store.lists.runs(Filter(flow_id), 50):
            if listed.origin in (None, "fork", "trial"):
                return LastInput(self._store.runs.get(listed.id).input, listed.rehearsal, listed.id)
        return None

    @requires(Permission.READ, on=ANY_PROJECT)
    def is_run_of(self, principal: Principal, run: str, flow_id: str) -> bool:
        found = self._store.projects.locate("run", run)
        return found.flow_id == flow_id and principal.may_in(found.project, Permission.READ)

    @requires(Permission.REVIEW, on=RUN)
    def details(self, principal: Principal, run: str) -> RunDetails:
        row = self._store.summaries.metadata(run)
        flow_id = row.flow_id if row.flow_id and self._store.flows.version_of(row.flow_id) else None
        document, _ = validate(json.loads(self._store.runs.document_of(row)))
        table, evaluation = (None, row.batch_id) if row.origin == EVALUATION_ORIGIN else (row.batch_id, None)
        return RunDetails(row.id, row.flow_name, flow_id, table, document, evaluation)

    @requires(Permission.REVIEW, on=RUN)
    def progress(self, principal: Principal, run: str) -> RunProgress:
        row, seq = self._store.summaries.metadata(run), self._store.journal.last_seq(run)
        has_failed = row.status == "failed" and row.cause != REJECTED and not row.replaced_by
        can_resume = has_failed and not row.forked_from
        draft = self._store.flows.version_of(row.flow_id) if can_resume and row.flow_id else None
        is_outdated = draft is not None and self._differs_from_draft(run, seq, draft)
        can_replace = has_failed and not is_experiment(row) and self._store.versions.is_published(row.flow_id)
        return RunProgress(
            seq,
            self._runner.stall_reason(row),
            shown_origin(row.origin, row.batch_id),
            row.forked_from,
            is_outdated,
            is_queued=row.queued is not None,
            replaced_by=row.replaced_by,
            replaces=row.replaces,
            can_replace=can_replace,
        )

    @requires(Permission.REVIEW, on=RUN)
    def whole_result(self, principal: Principal, run: str) -> Result:
        """The result as it is stored, with no previews."""
        return Result.of(*self._store.runs.with_interrupts(run))

    @requires(Permission.REVIEW, on=RUN, limited_token=True)
    def events(self, principal: Principal, run: str) -> Iterator[Event]:
        """The journal so far, read a page at a time."""
        return self._store.journal.iterate(run)

    @requires(Permission.READ, on=RUN)
    def folded_journal(self, principal: Principal, run: str) -> History:
        """The run's outputs and state so far. The result is shared, so it must not be changed."""
        return self._folded(run, self._store.journal.last_seq(run))

    @requires(Permission.READ, on=RUN)
    def messages_sent(self, principal: Principal, run: str, seq: int) -> list[Message]:
        """All that the model was sent in the `model_call` event with this seq."""
        return messages_sent(RecordedRun(self._store, run), seq)

    @requires(Permission.READ, on=RUN)
    def as_test(self, principal: Principal, run: str) -> RawJson:
        """The run as an entry for a flow's `tests`."""
        recorded = RecordedRun(self._store, run)
        return block_on(lambda: record(recorded))

    def _fold_journal(self, run: str, _seq: int) -> History:
        return History(self._store.journal.read(run))

    def _compare_with_draft(self, run: str, _seq: int, _draft: int) -> bool:
        """Whether a failed run's flow differs from the draft, apart from layout, tests and scorers."""
        row = self._store.runs.get(run)
        if not row.flow_id or (json.loads(row.error) or {}).get("type") == "rejected":
            return False
        pinned, draft = json.loads(self._store.runs.document_of(row)), self._store.flows.raw(row.flow_id)
        ignored = {"layout": None, "tests": None, "scorers": None}
        return pinned | ignored != draft | ignored
