"""An evaluation's rows, with each variant's result side by side: a page of them, or all as a file."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from engine import limits
from engine.errors import WaylineError, did_you_mean
from engine.previews import preview_if_over
from engine.sheets.writing import TableFormat, export_table
from engine.store import Store
from engine.store.db.evaluation_tables import ExampleRow
from engine.workbench.batches.outcomes import unique_column_name
from engine.workbench.evaluations.comparison import label_pairs, scorer_names
from engine.workbench.evaluations.outcomes import Details, Outcome

Show = Literal["all", "changed", "better", "worse", "failed", "unscored", "wrong"]


@dataclass(frozen=True)
class RowFilter:
    """Which rows to list. Without a `variant` or a `scorer`, any will do."""

    show: Show = "all"  # unscored: a scorer failed; wrong: a score is below 1
    variant: int | None = None
    scorer: str | None = None
    expected: str | None = None  # these two choose a cell of a confusion matrix
    predicted: str | None = None


@dataclass(frozen=True)
class RowScore:
    """What one scorer made of one output."""

    value: float
    error: str | None
    reason: str | None
    run: str | None  # the judge's
    expected: str | None
    predicted: str | None


@dataclass(frozen=True)
class RowResult:
    """What one variant made of one row."""

    run: str
    output: JsonValue
    error: str | None
    cost: float
    seconds: float
    scores: dict[str, RowScore]


@dataclass(frozen=True)
class ComparedRow:
    """A row, with a result for each variant."""

    row: int  # from 0
    input: JsonValue
    cells: dict[str, JsonValue]
    changed: bool  # whether any variant's output or score differs from the first's
    results: list[RowResult]


@dataclass(frozen=True)
class RowPage:
    """Some of the rows that match a filter, and how many match."""

    total: int
    rows: list[ComparedRow]


def page(store: Store, id: str, filter: RowFilter, offset: int, limit: int) -> RowPage:
    """Rows whose scores changed come first, then those whose output changed. A large value is only previewed."""
    scorers, count = scorer_names(store.evaluations.get(id)), len(store.evaluations.variants(id))
    if filter.scorer is not None and filter.scorer not in scorers:
        raise no_such_scorer(filter.scorer, scorers)
    check_variant(filter.variant or 0, count)
    rows: dict[int, list[Outcome]] = store.evaluations.outcomes(id)
    variants = range(count) if filter.variant is None else [filter.variant]
    graded = [index for index, name in enumerate(scorers) if filter.scorer in (None, name)]
    numbers = [n for n, row in rows.items() if any(_matches(filter.show, row, one, graded) for one in variants)]
    if filter.expected is not None or filter.predicted is not None:
        pairs = next((found for index in graded if (found := label_pairs(rows, filter.variant or 0, index))), {})
        in_cell = {
            n for n, (one, two) in pairs.items() if filter.expected in (None, one) and filter.predicted in (None, two)
        }
        numbers = [number for number in numbers if number in in_cell]
    numbers.sort(key=lambda number: -_degree_of_change(rows[number]))
    chosen = store.evaluations.examples(id, numbers[offset : offset + limit])
    return RowPage(len(numbers), [_compared(example, scorers, _previewed) for example in chosen])


def results_file(store: Store, id: str, format: TableFormat) -> bytes:
    """The table's own columns, and then each variant's output, scores and errors. A row that is not done has none."""
    evaluation, names = store.evaluations.get(id), [variant.name for variant in store.evaluations.variants(id)]
    scorers, own, rows = scorer_names(evaluation), json.loads(evaluation.columns), []
    for example in store.evaluations.examples(id, range(evaluation.size)):
        compared = _compared(example, scorers, lambda value: value)
        row = dict(compared.cells)
        for name, result in zip(names, compared.results, strict=False):
            for column, value in _result_cells(result):
                row[unique_column_name(f"{name}: {column}" if len(names) > 1 else column, [*own, *row])] = value
        rows.append(row)
    columns = list(dict.fromkeys([*own, *(name for row in rows for name in row)]))
    columns = [name for name in columns if name in own or any(row.get(name) is not None for row in rows)]
    return export_table(columns, rows, format, "Results")


def no_such_scorer(name: str, scorers: list[str]) -> WaylineError:
    remedy = did_you_mean(name, scorers) or f" Choose one of: {', '.join(scorers)}."
    return WaylineError(f'There is no scorer "{name}".{remedy}')


def check_variant(position: int, count: int) -> None:
    if not 0 <= position < count:
        raise WaylineError(f"There is no variant {position}. Choose one from 0 to {count - 1}.")


def _matches(show: Show, row: list[Outcome], variant: int, scorers: list[int]) -> bool:
    if show == "all":
        return True
    outcome = row[variant]
    grades = [(outcome["grades"][index], row[0]["grades"][index]["value"]) for index in scorers]
    match show:
        case "changed":
            return _degree_of_change([row[0], outcome] if variant else row) > 0
        case "better":
            return any(grade["value"] > first for grade, first in grades)
        case "worse":
            return any(grade["value"] < first for grade, first in grades)
        case "failed":
            return "error" in outcome
        case "unscored":
            return any("error" in grade for grade, _ in grades)
        case "wrong":
            return any(grade["value"] < 1 for grade, _ in grades)


def _degree_of_change(row: list[Outcome]) -> int:
    """2 if a score differs between the variants, 1 if only an output does, and otherwise 0."""
    if len({tuple(grade["value"] for grade in outcome["grades"]) for outcome in row}) > 1:
        return 2
    return int(any("changed" in outcome for outcome in row))


def _compared(example: ExampleRow, scorers: list[str], shown: Callable[[JsonValue], JsonValue]) -> ComparedRow:
    outcomes: list[Outcome] = json.loads(example.outcomes or "[]")
    details: list[Details] = json.loads(example.details or "[]")
    results = [
        RowResult(
            detail["run"],
            shown(detail["output"]),
            outcome.get("error"),
            outcome["cost"],
            outcome["seconds"],
            {
                name: RowScore(
                    grade["value"],
                    grade.get("error"),
                    detail["reasons"].get(name),
                    detail["judges"].get(name),
                    grade.get("expected"),
                    grade.get("predicted"),
                )
                for name, grade in zip(scorers, outcome["grades"], strict=True)
            },
        )
        for outcome, detail in zip(outcomes, details, strict=True)
    ]
    cells = {name: shown(cell) for name, cell in json.loads(example.cells).items()}
    return ComparedRow(
        example.number, shown(json.loads(example.inputs)[0]), cells, _degree_of_change(outcomes) > 0, results
    )


def _previewed(value: JsonValue) -> JsonValue:
    return preview_if_over(limits.LISTED_BYTES, value) or value


def _result_cells(result: RowResult) -> Iterator[tuple[str, JsonValue]]:
    yield from {"output": result.output, "error": result.error}.items()
    for name, score in result.scores.items():
        yield name, int(score.value) if score.value in (0, 1) else score.value
        yield from {f"{name} reason": score.reason, f"{name} error": score.error}.items()
    yield from {"cost": result.cost, "seconds": result.seconds, "run": result.run}.items()
