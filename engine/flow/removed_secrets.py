"""The check for the marker that a conversion leaves where it has taken out a key or a password."""

from collections.abc import Iterator

from engine.errors import Problem
from engine.flow.document import Document
from engine.nodes import Code
from engine.nodes.unconverted import Unconverted
from engine.redaction import REMOVED_SECRET

_REMEDY = "Send the key as an http node's secret, or take it from the run's input."


def check_removed_secrets(document: Document) -> Iterator[Problem]:
    places: list[tuple[str | None, str, object]] = [(None, "state", document.state)]
    for node in document.all_nodes():
        if not isinstance(node, Unconverted):  # which is an error already
            fields = node.templates() | ({"code": node.code} if isinstance(node, Code) else {})
            places += [(node.id, field, value) for field, value in fields.items() if value]
    for id, field, value in places:
        if found := REMOVED_SECRET.search(str(value)):
            holder = f'"{id}"' if id else "the flow"
            message = f'The "{field}" of {holder} has {found[0]} in place of a key or password. {_REMEDY}'
            yield Problem("warning", "removed-secret", id, message)
