"""What `wayline eval` prints."""

from dataclasses import asdict
from typing import Any

from engine.services.evaluations import ErrorCount, Evaluation, VariantSummary
from engine.values import format_cost, pluralize
from studio.cli.output import print_err, print_out


def as_json(evaluation: Evaluation, variants: list[VariantSummary]) -> dict[str, Any]:
    listed = [{key: value for key, value in asdict(variant).items() if value is not None} for variant in variants]
    return {"variants": listed, "id": evaluation.id, "status": evaluation.status, "cost": evaluation.cost}


def print_report(evaluation: Evaluation, variants: list[VariantSummary]) -> None:
    """A table with a column for each variant, and then a sentence on each difference."""
    lines = [["", *(variant.name for variant in variants)]]
    for name in evaluation.scorers:
        scores = (variant.scores[name] for variant in variants)
        lines.append([name, *(f"{score.mean:.3f} ({score.low:.3f} to {score.high:.3f})" for score in scores)])
    lines += [
        ["Rows", *(f"{variant.rows:,}" for variant in variants)],
        ["Failed", *(f"{variant.failed:,}" for variant in variants)],
        ["Cost", *(format_cost(variant.cost) for variant in variants)],
        ["Median time", *(f"{variant.seconds:.2f} s" for variant in variants)],
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print_out("   ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    print_out(f"\nEach score is a mean, with its 95% interval. The evaluation cost {format_cost(evaluation.cost)}.")
    for variant in variants:
        for name, difference in (variant.against_first or {}).items():
            print_out(f"{name}: {difference.text}")


def print_problems(variants: list[VariantSummary]) -> None:
    """Say which rows and scorers failed, and why."""
    for variant in variants:
        if variant.failed:
            _print_causes(f"{variant.name}: {pluralize(variant.failed, 'row')} failed, and scored 0.", variant.errors)
        for name, score in variant.scores.items():
            if score.failed:
                title = (
                    f'{variant.name}: the scorer "{name}" failed on {pluralize(score.failed, "row")}, which scored 0.'
                )
                _print_causes(title, score.errors)


def _print_causes(title: str, errors: list[ErrorCount]) -> None:
    print_err("\n".join([title, *(f"  {pluralize(error.count, 'row')}: {error.message}" for error in errors)]))
