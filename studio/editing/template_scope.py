"""What a node's templates can read, and what they would make of the last run's values."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import JsonValue

from engine.errors import StepError
from engine.flow.frames import NestedStepIndex
from engine.graph.analysis import upstream
from engine.graph.scheduler import combine_inputs
from engine.graph.topology import START
from engine.nodes import Agent, Approval, Ask, Loop, Map, Set
from engine.runtime.definition.node import OUT, Node
from engine.runtime.execution.step import template_variables
from engine.runtime.journal import paths
from engine.runtime.journal.decisions import as_template_value
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.templates import rendering
from engine.values import as_text
from studio.editing.levels import Level
from studio.editing.variable_tree import Declared, Group, Variable, variable_tree

_PREVIEW_LENGTH = 600
LONG_PREVIEW_LENGTH = 20_000
_KEYS_OFFERED = 30
_DECISION_KEYS = ("by", "at", "comment")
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
        self._step = self._latest_step()
        self._ends = {end["node"]: end for end in self._at_this_level(self._last.finished.values())}

    def variable_names(self) -> list[str]:
        values, earlier = self._template_values(self._rendered_input()), self._earlier_ids()
        names = [
            *_name_and_key_paths("input", values["input"]),
            *self._judge_names(),
            *(["input.input"] if self._level.is_judge else []),
            *(
                name
                for frame in self._frames[:-1]
                for root in frame.provides
                for name in _name_and_key_paths(root, values.get(root))
            ),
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
                for key in _DECISION_KEYS
            ),
            *(rendering.key_expression("state", key) for key in self._state_keys()),
            "run.id",
            *_name_and_key_paths("run.headers", values["run"]["headers"]),
            "now",
        ]
        return list(dict.fromkeys(names))

    def variables(self, field: str) -> list[Variable]:
        """What one of its fields can read, with the last run's values where that run has them."""
        incoming, last = self._inputs_by_source(), self._last
        values = self._template_values(self._input_seen_by(field))
        earlier = [node for node in map(self._document.node, self._earlier_ids()) if node]
        provided = [*self._judge_names(), *(name for frame in self._frames[:-1] for name in frame.provides)]
        run_input = last.input if last.run else Declared(None if self._level.trail else self._document.input_schema)
        undecided = Group.fromkeys(_DECISION_KEYS, Declared())
        tree = {
            "input": values["input"] if incoming else self._declared_input(field),
            **{name: values.get(name, Declared()) for name in provided},
            "nodes": Group({node.id: values["nodes"].get(node.id, _declared_output(node)) for node in earlier}),
            "state": Group({key: values["state"].get(key, Declared()) for key in self._state_keys()}),
            "decisions": Group(
                {one.id: values["decisions"].get(one.id, undecided) for one in earlier if isinstance(one, Approval)}
            ),
            "run": Group(input=run_input, id=last.run or Declared(), headers=last.headers or Declared()),
            "now": Declared(),
        }
        return [variable for variable in variable_tree(tree) if variable.children or not variable.is_group]

    def preview(self, field: str, template: JsonValue, length: int = _PREVIEW_LENGTH) -> str:
        """Render a template with the last run's values. Empty if there is nothing to render, or a value is missing."""
        if not self._inputs_by_source() or not any(rendering.strings_with_tags(template)):
            return ""
        values = self._template_values(self._input_seen_by(field))
        try:
            read = {
                name.partition(".")[0]
                for text in rendering.strings_with_tags(template)
                for name in rendering.names_in(text)
            }
            text = "" if read & (_KNOWN_ONLY_IN_A_RUN - values.keys()) else as_text(rendering.render(template, values))
        except ValueError:
            return ""  # the checks report its syntax
        except StepError as error:
            text = error.message
        return text if len(text) <= length else text[:length] + "…"

    def _earlier_ids(self) -> list[str]:
        """The nodes whose outputs it can read."""
        holder, reader = self._frames[0], self._node.id
        before, frames = upstream(self._document.topology(), holder.id), NestedStepIndex(self._document)
        return [
            id
            for id, top in frames.top_node.items()
            if (top.id in before or (holder is not self._node and frames.may_finish_before(id, reader)))
            and not frames.is_out_of_scope(id, reader)
        ]

    def _state_keys(self) -> list[str]:
        written = (key for node in self._document.all_nodes() for key in _state_keys_written(node))
        return [*self._document.state, *self._last.state, *written]

    def _judge_names(self) -> tuple[str, ...]:
        return ("output", "row") if self._level.is_judge else ()

    def _declared_input(self, field: str) -> Declared:
        """What the flow says of its input, which it can only if that has one source."""
        if len(self._frames) == 1 and (self._node.input is None or field == "input"):
            match self._document.topology().incoming[self._node.id]:
                case [link] if link.source == START:
                    return Declared(self._document.input_schema)
                case [link] if link.port == OUT and (source := self._document.node(link.source)):
                    return _declared_output(source)
        return Declared()

    def _latest_step(self) -> str:
        """The path of the nested node's last step. In a map, all values shown are those of that step's item."""
        if len(self._frames) == 1:
            return ""
        siblings = {node.id for node in self._frames[-2].walk()} - {self._frames[-2].id}
        starts = [start for start in self._last.started.values() if start.get("within", "") == self._level.trail]
        own = [start.path for start in starts if start.node == self._node.id]
        return (own or [start.path for start in starts if start.node in siblings] or [""])[-1]

    def _frame_values(self) -> dict[str, JsonValue]:
        """The `item`, `index` and `round` that its frames gave it."""
        values: dict[str, JsonValue] = {}
        frames = {frame.id: frame for frame in self._frames[:-1]}
        for path in reversed([*paths.with_ancestors(self._step)]):
            outer = paths.parent(path)
            frame = frames.get(paths.node_id(outer))
            if isinstance(frame, Loop) and (round := paths.visit_number(path)):
                values["round"] = round
            elif isinstance(frame, Map) and (index := paths.item_index(path)) is not None:
                kept = self._last.keyed.get(("memo", outer, "items"))
                items = kept["value"] if kept else self._last.started[outer]["input"]
                if isinstance(items, list) and index < len(items):
                    values |= {"item": items[index], "index": index}
        return values

    def _input_seen_by(self, field: str) -> JsonValue:
        return combine_inputs(self._inputs_by_source()) if field == "input" else self._rendered_input()

    def _template_values(self, input: JsonValue) -> dict[str, Any]:
        outputs = {node: end["output"] for node, end in self._ends.items()}
        made = {node: self._last.last_decision.get(end.path) for node, end in self._ends.items()}
        return self._frame_values() | template_variables(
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
        starts = filter(self._is_of_this_item, self._last.started.values())
        inputs = [start["input"] for start in starts if (start.node, start.get("within", "")) == (node, trail)]
        return {node: inputs[-1]} if inputs else {}

    def _at_this_level(self, events: Iterable[Event]) -> Iterator[Event]:
        return (one for one in events if one.get("within", "") == self._level.trail and self._is_of_this_item(one))

    def _is_of_this_item(self, event: Event) -> bool:
        return not (self._step and paths.are_different_items(self._step, event.path))


def _declared_output(node: Node) -> Declared:
    schema = node.output_schema if isinstance(node, Agent) else node.answer_schema if isinstance(node, Ask) else None
    return Declared(schema if node.output is None else None)


def _state_keys_written(node: Node) -> list[str]:
    return [*(node.values if isinstance(node, Set) else ()), *filter(None, [node.save_as])]


def _name_and_key_paths(name: str, value: JsonValue) -> Iterator[str]:
    yield name
    if isinstance(value, dict):
        yield from (rendering.key_expression(name, key) for key in list(value)[:_KEYS_OFFERED])
