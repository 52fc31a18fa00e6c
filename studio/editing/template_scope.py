"""What a node's templates can read, and what they would make of the last run's values."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import JsonValue

from engine.errors import StepError
from engine.flow.frames import NestedStepIndex
from engine.graph.analysis import upstream
from engine.graph.scheduler import combine_inputs
from engine.graph.topology import START
from engine.nodes import Approval, Set
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import template_variables
from engine.runtime.journal.decisions import as_template_value
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.templates import rendering
from engine.values import as_text
from studio.editing.levels import Level

_PREVIEW_LENGTH = 600
_KEYS_OFFERED = 30
_KNOWN_ONLY_IN_A_RUN = {
    "output",
    "error",
    "item",
    "index",
    "round",
    "caller",
    "query",
    "answer",
    "results",
    "revision",
    "response",
    "row",
}


class TemplateScope:
    """The names that one node's templates can read.

    `last` is a run of this flow, which may have been edited since.
    """

    def __init__(self, level: Level, node: Node, last: History | None) -> None:
        self._level, self._document, self._node, self._last = level, level.document, node, last or History()
        self._frames = [outer for outer in self._document.all_nodes() if any(inner is node for inner in outer.walk())]
        self._ends = {end["node"]: end for end in self._at_this_level(self._last.finished.values())}

    def variable_names(self) -> list[str]:
        holder, values = self._frames[0], self._template_values(self._rendered_input())
        before = upstream(self._document.topology(), holder.id)
        frames, reader = NestedStepIndex(self._document), self._node.id
        earlier = [
            id
            for id, top in frames.top_node.items()
            if (top.id in before or (holder is not self._node and frames.may_finish_before(id, reader)))
            and not frames.is_out_of_scope(id, reader)
        ]
        written = [key for node in self._document.all_nodes() for key in _state_keys_written(node)]
        names = [
            *_name_and_key_paths("input", values["input"]),
            *(("output", "row", "input.input") if self._level.is_judge else ()),
            *(name for frame in self._frames[:-1] for name in frame.provides),
            *_name_and_key_paths("run.input", values["run"]["input"]),
            *(
                name
                for id in earlier
                for name in _name_and_key_paths(rendering.key_expression("nodes", id), values["nodes"].get(id))
            ),
            *(
                f"{rendering.key_expression('decisions', id)}.{key}"
                for id in earlier
                if isinstance(self._document.node(id), Approval)
                for key in ("by", "at", "comment")
            ),
            *(rendering.key_expression("state", key) for key in [*values["state"], *written]),
            "run.id",
            *_name_and_key_paths("run.headers", values["run"]["headers"]),
            "now",
        ]
        return list(dict.fromkeys(names))

    def preview(self, field: str, template: JsonValue) -> str:
        """Render a template with the last run's values. Empty if there is nothing to render, or a value is missing."""
        incoming = self._inputs_by_source()
        if not incoming or not any(rendering.strings_with_tags(template)):
            return ""
        values = self._template_values(combine_inputs(incoming) if field == "input" else self._rendered_input())
        try:
            read = {
                name.partition(".")[0]
                for text in rendering.strings_with_tags(template)
                for name in rendering.names_in(text)
            }
            text = "" if read & _KNOWN_ONLY_IN_A_RUN else as_text(rendering.render(template, values))
        except ValueError:
            return ""  # the checks report its syntax
        except StepError as error:
            text = error.message
        return text if len(text) <= _PREVIEW_LENGTH else text[:_PREVIEW_LENGTH] + "…"

    def _template_values(self, input: JsonValue) -> dict[str, Any]:
        outputs = {node: end["output"] for node, end in self._ends.items()}
        made = {node: self._last.last_decision.get(end.path) for node, end in self._ends.items()}
        return template_variables(
            self._last.run,
            self._last.input,
            input,
            outputs,
            self._document.state | self._last.state,
            headers=self._last.headers,
            decisions={node: as_template_value(decision) for node, decision in made.items() if decision},
        )

    def _rendered_input(self) -> JsonValue:
        incoming = combine_inputs(self._inputs_by_source())
        try:
            return (
                incoming
                if self._node.input is None
                else rendering.render(self._node.input, self._template_values(incoming))
            )
        except StepError:
            return incoming

    def _inputs_by_source(self) -> dict[str, JsonValue]:
        """What reached the node in the last run, by source."""
        if len(self._frames) == 1:
            sent = {(node, port): e["output"] for node, e in self._ends.items() for port in e.get("ports", [e["port"]])}
            outer, _, entrance = self._level.trail.rpartition("/")
            if self._last.run:
                sent[START, "out"] = self._last_input(entrance, outer).get(entrance) if entrance else self._last.input
            links = self._document.topology().incoming[self._node.id]
            return {link.source: sent[link[:2]] for link in links if link[:2] in sent}
        parent = self._frames[-2]
        position = [child.id for child in parent.children()].index(self._node.id)
        if position and parent.order != "side by side":
            previous = parent.children()[position - 1].id
            return {previous: self._ends[previous]["output"]} if previous in self._ends else {}
        return self._last_input(self._node.id if parent.provides else parent.id, self._level.trail)

    def _last_input(self, node: str, trail: str) -> dict[str, JsonValue]:
        starts = self._last.started.values()
        inputs = [start["input"] for start in starts if (start.node, start.get("within", "")) == (node, trail)]
        return {node: inputs[-1]} if inputs else {}

    def _at_this_level(self, events: Iterable[Event]) -> Iterator[Event]:
        return (event for event in events if event.get("within", "") == self._level.trail)


def _state_keys_written(node: Node) -> list[str]:
    return [*(node.values if isinstance(node, Set) else ()), *filter(None, [node.save_as])]


def _name_and_key_paths(name: str, value: JsonValue) -> Iterator[str]:
    yield name
    if isinstance(value, dict):
        yield from (rendering.key_expression(name, key) for key in list(value)[:_KEYS_OFFERED])
