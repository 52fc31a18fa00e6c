"""Whether a version of a flow passes its gate, going by the evaluations that are stored."""

from dataclasses import dataclass, field
from typing import Literal

from engine.errors import NotFound
from engine.flow.document import RawJson
from engine.store import Store
from engine.store.datasets.dataset_store import Dataset
from engine.store.db.evaluation_tables import EvaluationRow
from engine.store.flows.gates import Gate
from engine.workbench.evaluations.comparison import summarize
from engine.workbench.evaluations.digests import content_digest, scorers_digest

_ROUNDING = 1e-9  # a mean of 0.9 must not miss a minimum of 0.9 by a float's error
_SEARCHED = 20  # of a flow's latest evaluations, for one that is unfinished or outdated


@dataclass(frozen=True)
class GateScore:
    """A version's mean for one scorer, beside the gate's minimum."""

    scorer: str
    mean: float
    minimum: float
    passed: bool


@dataclass(frozen=True)
class Verdict:
    """How a version stands with its gate. Only "passed" lets it be published."""

    status: Literal["passed", "failed", "not evaluated", "running", "no dataset"]
    message: str
    evaluation: str | None = None  # the one that decided, or that is running
    scores: list[GateScore] = field(default_factory=list)


def meets(mean: float, minimum: float) -> bool:
    return mean >= minimum - _ROUNDING


def find_dataset(store: Store, gate: Gate) -> Dataset | None:
    """The gate's dataset as it is now, unless it has been deleted."""
    try:
        return store.datasets.get(gate.dataset)
    except NotFound:
        return None


def why_no_dataset(gate: Gate) -> str:
    return (
        f'The gate\'s dataset "{gate.dataset_name}" has been deleted, so no version can pass. '
        "An admin can choose another, or remove the gate."
    )


def verdict_on(store: Store, flow_id: str, gate: Gate, version: int, flow: RawJson) -> Verdict:
    """Judge a version by its newest finished evaluation on the gate's terms. Blocks."""
    if not (dataset := find_dataset(store, gate)):
        return Verdict("no dataset", why_no_dataset(gate))
    content, scorers = content_digest(flow), scorers_digest(gate.scorers_from)
    finished = store.evaluations.finished(
        content=content, scorers=scorers, dataset=dataset.id, revision=dataset.revision
    )
    counting = [one for one in finished if one[0].flow_id in (flow_id, None) and one[0].input_column == gate.column]
    judged = _judge(store, gate, dataset, version, *counting[0]) if counting else None
    if judged and judged.status == "passed":
        return judged
    recent = store.evaluations.recent(flow_id, _SEARCHED)
    own = [row for row in recent if row.dataset_id == dataset.id and _has_variant(store, row, content)]
    for row in own:
        if row.status == "running" and not _why_not_counted(row, gate, dataset, scorers):
            progress = f"{row.done:,} of {row.size:,} rows are done"
            return Verdict("running", f'Version {version} is being evaluated on "{dataset.name}": {progress}.', row.id)
    message = f'Version {version} has no finished evaluation on "{dataset.name}", which its gate needs.'
    if own:
        reason = _why_not_counted(own[0], gate, dataset, scorers) or "it was stopped"
        message += f" Its latest does not count, because {reason}."
    return judged or Verdict("not evaluated", message)


def _judge(store: Store, gate: Gate, dataset: Dataset, version: int, row: EvaluationRow, position: int) -> Verdict:
    summary = summarize(store, row.id)[position]
    means = {name: summary.scores[name].mean for name in gate.minimums}
    scores = [GateScore(name, means[name], least, meets(means[name], least)) for name, least in gate.minimums.items()]
    if short := [score for score in scores if not score.passed]:
        failures = f" {summary.failed:,} of {summary.rows:,} rows failed." if summary.failed else ""
        message = f'Version {version} does not pass its gate on "{dataset.name}": {"; ".join(map(_shortfall, short))}.'
        return Verdict("failed", message + failures, row.id, scores)
    message = f'Version {version} passes its gate on "{dataset.name}".'
    if dataset.revision != gate.dataset_revision:
        message += f" {describe_edits(gate, dataset)}"
    return Verdict("passed", message, row.id, scores)


def describe_edits(gate: Gate, dataset: Dataset) -> str:
    sizes = f"It had {gate.dataset_size:,} rows then, and has {dataset.size:,} now."
    return f"The dataset has been edited since the gate was set. {sizes}"


def _shortfall(score: GateScore) -> str:
    gap = score.minimum - score.mean
    digits = 3 if gap >= 0.001 else 9  # or the mean would look like the minimum
    return f'"{score.scorer}" scores {round(score.mean, digits):g}, which is {gap:.3g} short of {score.minimum:g}'


def _has_variant(store: Store, row: EvaluationRow, content: str) -> bool:
    return any(variant.digest == content and not variant.model for variant in store.evaluations.variants(row.id))


def _why_not_counted(row: EvaluationRow, gate: Gate, dataset: Dataset, scorers: str) -> str | None:
    if row.dataset_revision != dataset.revision:
        return "the dataset has been edited since"
    if row.scorers_digest != scorers:
        return f"the gate keeps the scorers of version {gate.scorers_version}, and it used others"
    return "it took its input from another column" if row.input_column != gate.column else None
