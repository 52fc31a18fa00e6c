"""Checks that a table has the columns that a flow and its scorers read."""

import re
from collections.abc import Iterator, Sequence

from pydantic import JsonValue

from engine.errors import WaylineError
from engine.flow.document import Document
from engine.graph.topology import START
from engine.sheets import Sheet
from engine.templates.rendering import as_template, strings_with_tags
from engine.templates.syntax import KeyPath, paths_in, split
from engine.workbench.evaluations.scorers import PinnedScorer

_ALLOWS_FOR_ABSENCE = re.compile(r"\|\s*(default|d)\b|\bis\s+(not\s+)?(un)?defined\b|\bin\s+(row|input)\b(?![.\[])|\{%")


def check_input_columns(document: Document, inputs: Sequence[JsonValue], sheet: Sheet, name: str) -> None:
    """Raise WaylineError if the flow reads a key of its input that no row gives it."""
    keys = {key for input in inputs if isinstance(input, dict) for key in input}
    for key, *_ in _input_paths(document):
        if key not in keys:
            _find_column(sheet, key, f"The input of {name}")


def match_columns(
    scorer: PinnedScorer, judge: Document | None, sheet: Sheet, *, is_row_the_input: bool
) -> PinnedScorer:
    """The scorer, with the table's spelling of each column that it reads. Raises WaylineError if one is missing."""
    reader, aliases = f'The scorer "{scorer.name}"', {}
    for path in _paths_read(scorer, judge):
        if len(path) > 1 and (path[0] == "row" or (path[0] == "input" and is_row_the_input)):
            aliases[path[1]] = _find_column(sheet, path[1], reader)
    return scorer.model_copy(update={"aliases": {name: found for name, found in aliases.items() if name != found}})


def note_pitfalls(scorer: PinnedScorer, judge: Document | None, sheet: Sheet, given_rows: Sequence[Document]) -> None:
    """Add notes to the sheet on what may flatter a score. `given_rows` are the flows whose input is the whole row."""
    read = [sheet.column(path[1]) for path in _paths_read(scorer, judge) if path[0] == "row" and path[1:]]
    is_sent_to_model = any(map(_sends_input_to_model, given_rows))
    for column in dict.fromkeys(read):
        subject = f'The scorer "{scorer.name}" reads "{column}"'
        if empty := sum(row.get(column) in (None, "") for row in sheet.rows):
            sheet.note(f"{subject}, which is empty in {empty:,} of {len(sheet.rows):,} rows.")
        if is_sent_to_model:
            remedy = "If it holds the right answer, choose one column as the input."
            sheet.note(f"{subject}, which a model is also sent, since the input is the whole row. {remedy}")


def _paths_read(scorer: PinnedScorer, judge: Document | None) -> Iterator[KeyPath]:
    if judge:
        yield from _input_paths(judge)
        anywhere = _required_paths([node.templates() for node in judge.all_nodes()])
        yield from (path for path in anywhere if path[0] == "row")
    else:
        yield from _required_paths(as_template(scorer.score or ""))
    if scorer.label:
        yield "row", scorer.label


def _sends_input_to_model(document: Document) -> bool:
    first = {edge.target for edge in document.edges if edge.source == START}
    return any(node.id in first and node.calls_model() and node.input is None for node in document.nodes)


def _find_column(sheet: Sheet, name: str, reader: str) -> str:
    try:
        return sheet.column(name)
    except WaylineError as error:
        raise WaylineError(f'{reader} needs the column "{name}". {error}') from None


def _input_paths(document: Document) -> Iterator[KeyPath]:
    """The keys that the flow's templates read of the run's input, where the flow cannot do without them."""
    sources: dict[str, set[str]] = {}
    for edge in document.edges:
        sources.setdefault(edge.target, set()).add(edge.source)
    for node in document.all_nodes():
        for field, template in node.templates().items():
            sees_run_input = sources.get(node.id) == {START} and (node.input is None or field == "input")
            for path in _required_paths(template) if node.fallback is None else ():
                if path[:2] == ("run", "input") and path[2:]:
                    yield path[2:]
                elif path[0] == "input" and path[1:] and sees_run_input:
                    yield path[1:]


def _required_paths(template: JsonValue) -> Iterator[KeyPath]:
    for source in strings_with_tags(template):
        if not _ALLOWS_FOR_ABSENCE.search(source):
            yield from paths_in(split(source))
