"""What the forms for an evaluation and a gate offer, and what they choose by default. All of it blocks."""

import json
from dataclasses import dataclass

from engine.services import Principal
from engine.times import format_time
from engine.values import as_text, pluralize
from engine.workbench.evaluations.digests import content_digest
from studio.backend import editor, services

_EVALUATIONS_READ = 20
_VERSIONS_OFFERED = 30
_ROWS_SAMPLED = 50


@dataclass
class DatasetChoice:
    """A dataset that a flow may be evaluated on."""

    id: str
    name: str
    title: str
    columns: list[str]
    input: str  # its input column, if it names one


@dataclass
class VersionChoice:
    """A version that the draft can be compared with."""

    version: int
    title: str
    saved: str
    is_baseline: bool  # it is compared unless the user removes it


def dataset_choices(principal: Principal, flow_id: str, chosen: str) -> list[DatasetChoice]:
    """The chosen dataset first, or else the one that was used last. Then the others, newest first."""
    used = [evaluation.dataset for evaluation in services().evaluations.recent(principal, flow_id, 1)]
    datasets = sorted(
        services().datasets.for_flow(principal, flow_id),
        key=lambda one: (one.id != chosen, one.id not in used, one.flow_id != flow_id, -one.updated),
    )
    return [
        DatasetChoice(
            one.id,
            one.name,
            f"{one.name} ({pluralize(one.size, 'row')})",
            one.columns,
            one.input_column or "",
        )
        for one in datasets
    ]


def likeliest_input(principal: Principal, flow_id: str, dataset_id: str) -> str:
    """The column that was the input last time, or that the dataset names, or that has the most text.

    Empty stands for the whole row, which suits a flow that takes an object.
    """
    dataset = services().datasets.get(principal, dataset_id)
    for earlier in services().evaluations.recent(principal, flow_id, _EVALUATIONS_READ):
        if earlier.dataset == dataset_id and earlier.column in (None, *dataset.columns):
            return earlier.column or ""
    if dataset.input_column:
        return dataset.input_column
    if (editor().drafts.latest(principal, flow_id).document.input_schema or {}).get("type") == "object":
        return ""
    rows = services().datasets.sheet(principal, dataset_id)[1].rows[:_ROWS_SAMPLED]
    return max(dataset.columns, key=lambda name: sum(len(as_text(row.get(name, ""))) for row in rows), default="")


def latest_scores(principal: Principal, flow_id: str, dataset_id: str) -> dict[str, str]:
    """By scorer, a sentence on what the flow scored in its last finished evaluation on the dataset."""
    for earlier in services().evaluations.recent(principal, flow_id, _EVALUATIONS_READ):
        if earlier.dataset == dataset_id and earlier.status == "done":
            first = services().evaluations.summary(principal, earlier.id)[0]
            return {
                name: f"In the last evaluation, {first.name} scored {score.mean:.3f}."
                for name, score in first.scores.items()
            }
    return {}


def version_choices(principal: Principal, flow_id: str) -> list[VersionChoice]:
    """The published version, the last evaluated ones, and then the others, newest first.

    The baseline is the first of the published and evaluated versions that would run otherwise than the draft.
    """
    flows = services().flows
    flow, saved = flows.get(principal, flow_id), {row.version: row.saved for row in flows.history(principal, flow_id)}
    evaluated = [
        evaluation.variants[0].version
        for evaluation in services().evaluations.recent(principal, flow_id, _EVALUATIONS_READ)
    ]
    notable = [version for version in dict.fromkeys([flow.published, *evaluated]) if version and version in saved]
    draft = content_digest(flow.raw())
    baseline = next(
        (one for one in notable if content_digest(json.loads(flows.document(principal, flow_id, one))) != draft), None
    )

    def choice(version: int) -> VersionChoice:
        role = " (published)" if version == flow.published else " (evaluated)" if version in evaluated else ""
        return VersionChoice(version, f"Version {version}{role}", format_time(saved[version]), version == baseline)

    versions = [version for version in dict.fromkeys([*notable, *saved]) if version != flow.version]
    return [choice(version) for version in versions[:_VERSIONS_OFFERED]]
