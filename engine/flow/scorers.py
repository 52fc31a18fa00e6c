"""Checks on a flow's scorers."""

from collections import Counter
from collections.abc import Iterator

from engine.errors import Problem, did_you_mean
from engine.flow.document import Document
from engine.flow.unknown_filters import check_filters
from engine.runtime.definition.scorer import Scorer
from engine.templates import rendering

_NAMES = ("output", "input", "row")
_FUNCTIONS = ("range", "dict", "namespace")


def check_scorers(document: Document) -> Iterator[Problem | None]:
    """Yield each problem, and None after each scorer, so that the caller can enforce a time limit."""
    for name, count in Counter(scorer.name for scorer in document.scorers).items():
        if count > 1:
            yield Problem("error", "invalid-field", None, f'{count} scorers have the name "{name}". Give each its own.')
    for scorer in document.scorers:
        faults = list(_faults(document, scorer))
        yield from (Problem("error", code, None, f"{scorer.title} {message}") for code, message in faults)
        if scorer.score is not None and not faults:
            yield from check_filters(rendering.as_template(scorer.score), scorer.title, None)
        yield None


def _faults(document: Document, scorer: Scorer) -> Iterator[tuple[str, str]]:
    given = [f'"{field}"' for field in ("score", "flow", "output_schema") if getattr(scorer, field) is not None]
    if not given:
        yield "invalid-field", 'has nothing to score with. Give it a "score", a "flow" or an "output_schema".'
    elif len(given) > 1:
        yield "invalid-field", f"has {' and '.join(given)}. Keep one of them."
    if scorer.flow is not None and document.sub_flow(scorer.flow) is None:
        remedy = did_you_mean(scorer.flow, document.flows) or " Choose one of this file's sub-flows."
        yield "invalid-field", f'names the sub-flow "{scorer.flow}", which is not in "flows".{remedy}'
    if scorer.score is None:
        return
    try:
        names = rendering.variables_in(rendering.as_template(scorer.score))
    except ValueError as error:
        yield "bad-template", f'has a "score" that is not a valid expression: {error}.'
        return
    for root in sorted({name.partition(".")[0] for name in names}.difference(_NAMES, _FUNCTIONS)):
        remedy = did_you_mean(root, _NAMES) or " It sees output, input and row."
        yield "bad-template", f'reads "{root}", which a scorer cannot see.{remedy}'
