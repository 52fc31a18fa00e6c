"""The comparison of an evaluation's variants: their scores, and whether they differ by more than chance."""

import json
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, median

from engine.store import Store
from engine.store.db.evaluation_tables import EvaluationRow
from engine.values import pluralize
from engine.workbench.evaluations.outcomes import Grade, Outcome
from engine.workbench.evaluations.statistics import SIGNIFICANCE, interval, is_binary, paired_p

MAX_LABELS = 100
OTHER_LABEL, NO_LABEL = "(other)", "(failed)"
_MAX_ERRORS = 5


@dataclass(frozen=True)
class ErrorCount:
    """A message, and the number of rows that have it."""

    message: str
    count: int


@dataclass(frozen=True)
class Score:
    """A variant's mean for one scorer, with its 95% interval."""

    mean: float
    low: float
    high: float
    binary: bool  # whether each row has 0 or 1
    failed: int  # the rows on which the scorer itself failed, which count as 0
    errors: list[ErrorCount]  # the commonest causes


@dataclass(frozen=True)
class Difference:
    """On how many rows a variant scores better and worse than the first, and whether that could be chance."""

    better: int
    worse: int
    p: float
    could_be_chance: bool
    text: str


@dataclass(frozen=True)
class VariantSummary:
    """How one variant did, on the rows that are done."""

    name: str
    rows: int
    failed: int
    cost: float  # of its runs, as if it had shared no call with another variant
    seconds: float  # the median for a row
    scores: dict[str, Score]
    against_first: dict[str, Difference] | None
    errors: list[ErrorCount]  # the commonest causes of failed rows
    changed: int  # the rows whose output differs from the first variant's
    judging_cost: float


@dataclass(frozen=True)
class Confusion:
    """A confusion matrix. `counts[expected][predicted]` follows the order of `labels`."""

    labels: list[str]
    counts: list[list[int]]


def scorer_names(evaluation: EvaluationRow) -> list[str]:
    return [scorer["name"] for scorer in json.loads(evaluation.scorers)]


def summarize(store: Store, id: str) -> list[VariantSummary]:
    """Each variant's scores. A row counts once it is done for every variant, so all are compared on the same rows."""
    scorers, variants = scorer_names(store.evaluations.get(id)), store.evaluations.variants(id)
    rows: list[list[Outcome]] = list(store.evaluations.outcomes(id).values())
    summaries: list[VariantSummary] = []
    first: dict[str, list[Grade]] = {}
    for variant in variants:
        own = [row[variant.position] for row in rows]
        grades = {name: [outcome["grades"][index] for outcome in own] for index, name in enumerate(scorers)}
        errors = [outcome["error"] for outcome in own if "error" in outcome]
        differences = {name: _difference(variants[0].name, first[name], variant.name, grades[name]) for name in first}
        first = first or grades
        summaries.append(
            VariantSummary(
                name=variant.name,
                rows=len(own),
                failed=len(errors),
                cost=round(math.fsum(outcome["cost"] for outcome in own), 8),
                seconds=round(median(outcome["seconds"] for outcome in own), 3) if own else 0.0,
                scores={name: _score(grades[name]) for name in scorers},
                against_first=differences or None,
                errors=_commonest(errors),
                changed=sum("changed" in outcome for outcome in own),
                judging_cost=round(math.fsum(outcome["judging_cost"] for outcome in own), 8),
            )
        )
    return summaries


def confusion(store: Store, id: str, variant: int) -> dict[str, Confusion]:
    """A variant's confusion matrix for each scorer that compares labels."""
    rows, matrices = store.evaluations.outcomes(id), {}
    for index, name in enumerate(scorer_names(store.evaluations.get(id))):
        if pairs := Counter(label_pairs(rows, variant, index).values()):
            labels = _commonest_labels(pairs)
            labels.sort(key=lambda label: (label == OTHER_LABEL, label == NO_LABEL))
            matrices[name] = Confusion(labels, [[pairs[row, column] for column in labels] for row in labels])
    return matrices


def label_pairs(rows: dict[int, list[Outcome]], variant: int, scorer: int) -> dict[int, tuple[str, str]]:
    """By row, the expected and the predicted label. If there are too many labels, the rarest are merged."""
    grades = ((number, row[variant]["grades"][scorer]) for number, row in rows.items())
    pairs = {number: (one["expected"], one.get("predicted", NO_LABEL)) for number, one in grades if "expected" in one}
    if len(labels := _commonest_labels(Counter(pairs.values()))) <= MAX_LABELS:
        return pairs
    kept = {label: label for label in labels[: MAX_LABELS - 1]}
    return {number: (kept.get(one, OTHER_LABEL), kept.get(two, OTHER_LABEL)) for number, (one, two) in pairs.items()}


def _commonest_labels(pairs: Counter[tuple[str, str]]) -> list[str]:
    """The labels that are expected, commonest first, and then those that are only predicted."""
    expected, predicted = Counter[str](), Counter[str]()
    for (wanted, given), count in pairs.items():
        expected[wanted] += count
        predicted[given] += count
    return sorted(expected.keys() | predicted.keys(), key=lambda label: (-expected[label], -predicted[label], label))


def _score(grades: list[Grade]) -> Score:
    values, errors = [grade["value"] for grade in grades], [grade["error"] for grade in grades if "error" in grade]
    mean = fmean(values) if values else 0.0
    return Score(mean, *interval(values), is_binary(values), len(errors), _commonest(errors))


def _commonest(messages: Iterable[str]) -> list[ErrorCount]:
    return [ErrorCount(*found) for found in Counter(messages).most_common(_MAX_ERRORS)]


def _difference(first_name: str, first: list[Grade], name: str, grades: list[Grade]) -> Difference:
    pairs = list(zip(first, grades, strict=True))
    gains = [other["value"] - one["value"] for one, other in pairs]
    better, worse = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    p = paired_p([grade["value"] for grade in first], [grade["value"] for grade in grades])
    shown = "p < 0.001" if p < 0.001 else f"p = {p:.2g}"
    text = f"Against {first_name}, {name} is better on {pluralize(better, 'row')} and worse on {worse:,}."
    if not better + worse:
        text = f"Against {first_name}, {name} scores the same on every row."
    elif p >= SIGNIFICANCE:
        text += f" That could be chance ({shown})."
    else:
        text += f" That is unlikely to be chance ({shown}): {name if math.fsum(gains) > 0 else first_name} is better."
    if unscored := sum("error" in one or "error" in other for one, other in pairs):
        text += f" But the scorer failed on {pluralize(unscored, 'row')}, and each failure counts as 0."
    return Difference(better, worse, p, p >= SIGNIFICANCE, text)
