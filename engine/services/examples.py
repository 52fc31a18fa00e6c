"""Learning from past runs: how approvers decide, and examples for datasets."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import Literal

from engine import limits
from engine.errors import WaylineError
from engine.files.references import mentioned_ids_in
from engine.periods import End, parse_period
from engine.redaction import Redactor, secrets_in, secrets_in_environment
from engine.runs.debugging.terms import refuse_if_altered
from engine.services.datasets import Added, Dataset
from engine.services.permissions import DATASET, FLOW, RUN, Permission, Principal, Rule, requires
from engine.sheets import MAX_ROWS
from engine.store import Store
from engine.store.datasets.editing import NewRow
from engine.store.datasets.history import Period
from engine.values import shorten, to_json
from engine.workbench.examples import COLUMNS, EXPECTED, Review, example_of, reviews_in

__all__ = ["ApprovalCounts", "ExampleService", "Period", "Selection", "Source", "period_of"]

DAYS = 30
Source = Literal["decisions", "ratings", "runs"]

_NONE_FOUND = {
    "decisions": "Nobody has edited or rejected anything there",
    "ratings": "No visitor has given such a rating",
    "runs": "The flow has no such runs",
}
_FIRST_ONLY = "An evaluation scores only what a run shows at its first approval."


@dataclass(frozen=True)
class ApprovalCounts:
    """How the requests of one approval, or for one agent's tools, were decided. A quorum's counts once."""

    step: str  # the node's id, after those of the `flow` nodes that lead to it
    decided: int  # by people, and so the sum of the next four
    unchanged: int
    edited: int
    rejected: int
    chosen: int  # left by one of its `choices`
    expired: int


@dataclass(frozen=True)
class Selection:
    """Which of a flow's runs to make examples of."""

    source: Source
    period: Period
    step: str | None = None  # of decisions
    rating: str | None = None  # of ratings
    status: str | None = None  # of runs
    limit: int = MAX_ROWS

    def __post_init__(self) -> None:
        for name, source in {"step": "decisions", "rating": "ratings", "status": "runs"}.items():
            if getattr(self, name) and self.source != source:
                raise WaylineError(f'"{name}" chooses among {source}, and not among {self.source}. Leave it out.')


def period_of(since: End = None, until: End = None, zone: tzinfo | None = UTC) -> Period:
    """The period between two times that a caller wrote. Without `since`, it is 30 days long."""
    start, end = parse_period(since, until, zone)
    return Period((end or time.time()) - DAYS * 24 * 3600 if start is None else start, end)


class ExampleService:
    """Counts a flow's decisions, and adds its runs to datasets."""

    def __init__(self, store: Store) -> None:
        self._store, self._history = store, store.flow_history

    @requires(Permission.READ, on=FLOW)
    def approval_counts(self, principal: Principal, flow_id: str, period: Period) -> list[ApprovalCounts]:
        self._store.flows.get(flow_id)
        outcomes = ("unchanged", "edited", "rejected", "chosen", "expired")
        return [
            ApprovalCounts(step, counts.total() - counts["expired"], *(counts[name] for name in outcomes))
            for step, counts in sorted(self._history.count_outcomes(flow_id, period).items())
        ]

    @requires(Permission.EDIT, on=FLOW)
    def collect(self, principal: Principal, flow_id: str, selection: Selection, into: str | None = None) -> Added:
        """Add examples to the dataset `into`, or else to the flow's own for that source, which is made if need be.

        A run that the dataset has, or had, is not added again.
        """
        name, notes = self._store.flows.get(flow_id).name, list[str]()
        source, period = selection.source, selection.period
        if source == "decisions":
            examples = self._corrections(flow_id, selection, notes)
        elif source == "ratings":
            examples = map(example_of, self._history.read(self._history.rated(flow_id, period, selection.rating)))
        else:
            ids = self._history.started(flow_id, period, selection.status, selection.limit)
            examples = map(example_of, self._history.read(ids))
        if not (rows := self._redacted(examples, selection.limit, notes)):
            remedy = " ".join(notes) or "Rehearsals, forks and evaluations do not count."
            raise WaylineError(f"{_NONE_FOUND[source]} in that period. {remedy}")
        purpose = f"{source} at {selection.step}" if source == "decisions" and selection.step else source
        added = self._add(principal, flow_id, name, purpose, into, rows, restore=False)
        return replace(added, notes=[*notes, *added.notes])

    @requires(Permission.EDIT, on=RUN)
    def add_run(self, principal: Principal, run: str, into: str | None = None) -> Added:
        """Add one run, of any origin, to the dataset `into`, or else to its flow's own dataset of runs."""
        found = self._store.summaries.metadata(run)
        if found.debugging:
            refuse_if_altered(self._store.journal.iterate(run), "an example")
        rows = self._redacted(map(example_of, self._history.read([run])), 1, [])
        return self._add(principal, found.flow_id, found.flow_name, "runs", into, rows, restore=True)

    def _corrections(self, flow_id: str, selection: Selection, notes: list[str]) -> Iterator[NewRow]:
        """The corrections of what runs first showed. A step that never comes first gets those of its own values."""

        def is_wanted(review: Review) -> bool:
            return not review.is_inherited() and bool(review.corrections(selection.period, selection.step))

        ids, has_first, later = self._history.corrected(flow_id, selection.period), False, []
        for run in self._history.read(ids):
            for position, review in enumerate(reviews_in(run)):
                if not is_wanted(review):
                    continue
                if position:
                    later.append(run.id)
                else:
                    has_first = True
                    yield example_of(run, review)
        if later and selection.step and not has_first:
            notes.append(f"These corrections are from a later approval. {_FIRST_ONLY}")
            for run in self._history.read(list(dict.fromkeys(later))):
                yield from (example_of(run, review) for review in filter(is_wanted, reviews_in(run)))
        elif later:
            notes.append(f"Corrections at later approvals were left out: {len(later):,}. {_FIRST_ONLY}")

    def _redacted(self, examples: Iterable[NewRow], limit: int, notes: list[str]) -> list[NewRow]:
        """As many of the examples as a dataset could hold, without secrets, since a dataset is passed around."""
        known = Redactor([*secrets_in_environment(), *self._store.connections.secret_values()])
        rows, size = [], 0
        for cells, source in examples:
            if len(rows) >= limit or size > limits.DATASET_BYTES:
                notes.append(f"Only the latest {len(rows):,} were taken.")
                break
            own = Redactor(secrets_in(list(cells.values())))
            cells = {name: own.redact_value(known.redact_value(cell)) for name, cell in cells.items()}
            rows.append(NewRow(cells, source))
            size += len(to_json(cells))
        return rows

    def _add(
        self,
        principal: Principal,
        flow_id: str | None,
        flow_name: str,
        purpose: str,
        into: str | None,
        rows: list[NewRow],
        *,
        restore: bool,
    ) -> Added:
        datasets, actor = self._store.datasets, principal.account
        files = {id for row in rows for id in self._files_of(row)}
        if into is None:
            name, project = f"{shorten(flow_name, 100)}: {shorten(purpose, 90)}", self._store.projects.of_flow(flow_id)
            name = "".join(letter if letter.isprintable() else " " for letter in name)
            editing = datasets.create(name, project, actor=actor, flow_id=flow_id, purpose=purpose if flow_id else "")
        else:
            Rule(Permission.EDIT, DATASET).check_target(principal, self._store, into)
            editing = datasets.edit(into, actor=actor)
        with editing as editor:
            editor.tie_to_flow(flow_id)
            columns = editor.follow_columns(COLUMNS)
            rows = [NewRow({now: cells[name] for name, now in columns.items()}, source) for cells, source in rows]
            if EXPECTED in columns:  # a redraft may have been approved since
                editor.fill_empty_cells(rows, columns[EXPECTED])
            new = editor.unknown(rows, restore=restore)
            fitting = editor.fitting(new) or new  # if none fits, adding them raises
            added = editor.add_rows(fitting)
            editor.hold_files(files)
            editor.audit_added(len(added), f"the {purpose} of {flow_name}")
            left_out = len(new) - len(fitting)
            notes = [f"The dataset is full, so the oldest {left_out:,} were left out."] if left_out else []
            if EXPECTED in columns and (unknown := sum(row.cells[columns[EXPECTED]] == "" for row in fitting)):
                notes.append(f"The expected answer is not known for {unknown:,} of the new rows. Fill it in.")
            return Added(Dataset.of(editor.row), added, len(rows) - len(new), notes)

    def _files_of(self, row: NewRow) -> list[str]:
        """The ids of the files that an example names, if its run may read them."""
        ids = mentioned_ids_in(row.cells)
        return list(self._store.files.readable_by(str(row.cells["run"]), ids)) if ids else []
