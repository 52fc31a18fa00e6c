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
    if judge:
        anywhere = _required_paths([node.templates() for node in judge.all_nodes()])
        paths = [*_input_paths(judge), *(path for path in anywhere if path[0] == "row")]
    else:
        paths = _required_paths(as_template(scorer.score or ""))
    reader, aliases = f'The scorer "{scorer.name}"', {}
    for path in [*paths, *([("row", scorer.label)] if scorer.label else [])]:
        if len(path) > 1 and (path[0] == "row" or (path[0] == "input" and is_row_the_input)):
            aliases[path[1]] = _find_column(sheet, path[1], reader)
    return scorer.model_copy(update={"aliases": {name: found for name, found in aliases.items() if name != found}})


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
