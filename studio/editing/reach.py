"""What a node's templates can read, and what they would make of the last run's values."""

from collections.abc import Iterator
from typing import Any

from pydantic import JsonValue

from engine.errors import StepError
from engine.flow.checks import finished_before
from engine.flow.document import Document
from engine.graph.analysis import upstream
from engine.graph.scheduler import combine
from engine.graph.topology import START
from engine.runtime import templates
from engine.runtime.history import History
from engine.runtime.node import Node
from engine.runtime.step import template_names
from engine.values import as_text

_PREVIEW_LENGTH = 600
_KEYS_OFFERED = 30


class Reach:
    """`last` is a run of this flow, which may have been edited since."""

    def __init__(self, document: Document, node: Node, last: History | None) -> None:
        self._document, self._node, self._last = document, node, last
        self._topology = document.topology()
        self._holder = next(top for top in document.nodes if any(inner is node for inner in top.walk()))

    def names(self) -> list[str]:
        before = upstream(self._topology, self._holder.id)
        earlier = [inner.id for top in self._document.nodes if top.id in before for inner in top.walk()]
        earlier += finished_before(self._holder, self._node.id)
        values = self._values(self._input())
        names = [
            *_with_keys("input", values["input"]),
            *_with_keys("run.input", values["run"]["input"]),
            *(name for id in earlier for name in _with_keys(templates.lookup("nodes", id), values["nodes"].get(id))),
            *(templates.lookup("state", key) for key in values["state"]),
            "run.id",
        ]
        return list(dict.fromkeys(names))

    def preview(self, field: str, template: JsonValue) -> str:
        """Nothing if there is nothing to render, or if the last run did not get this far."""
        incoming = self._incoming(self._node)
        if not incoming or not any(templates.strings_in(template)):
            return ""
        try:
            input = combine(incoming) if field == "input" else self._input()
            text = as_text(templates.render(template, self._values(input)))
        except StepError as error:
            text = error.message
        return text if len(text) <= _PREVIEW_LENGTH else text[:_PREVIEW_LENGTH] + "…"

    def _values(self, input: JsonValue) -> dict[str, Any]:
        last = self._last or History()
        return template_names(last.run, last.input, input, last.outputs, self._document.state)

    def _input(self) -> JsonValue:
        incoming = combine(self._incoming(self._node))
        try:
            return incoming if self._node.input is None else templates.render(self._node.input, self._values(incoming))
        except StepError:
            return incoming

    def _incoming(self, node: Node) -> dict[str, JsonValue]:
        if self._last is None:
            return {}
        if node is self._holder:
            sent = {(end.node, end["port"]): end["output"] for end in self._last.finished.values()}
            sent[START, "out"] = self._last.input
            return {k.source: sent[k[:2]] for k in self._topology.incoming[node.id] if k[:2] in sent}
        parent = next(outer for outer in self._holder.walk() if any(child is node for child in outer.children()))
        position = [child.id for child in parent.children()].index(node.id)
        if position == 0:
            starts = [start for start in self._last.started.values() if start.node == parent.id]
            return {parent.id: starts[-1]["input"]} if starts else {}
        previous = parent.children()[position - 1].id
        return {previous: self._last.outputs[previous]} if previous in self._last.outputs else {}


def _with_keys(name: str, value: JsonValue) -> Iterator[str]:
    yield name
    if isinstance(value, dict):
        yield from (templates.lookup(name, key) for key in list(value)[:_KEYS_OFFERED])
