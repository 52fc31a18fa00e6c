"""Which of a run's events still hold once one of its steps, or its flow, is different."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import networkx as nx

from engine.flow.document import Document
from engine.runtime.events import Event
from engine.runtime.fields import FLOW
from engine.workbench.past import Past, holder_of, level_of, node_of

_OF_ONE_ATTEMPT = ("interrupt", "decision", "retry", "clock")


class Inheritance:
    """A step is void from some seq on: from its start if it must run again, or from where a step inside it must."""

    def __init__(self, past: Past, document: Document) -> None:
        self._past, self._document = past, document
        self._void_from: dict[str, float] = {}
        self._downstream = cache(self._find_downstream)
        self.changed: list[str] = []  # the nodes that run again because they were edited
        self._void_what_changed()

    def redo(self, path: str) -> None:
        self._void(path, self._past.starts[path]["seq"])

    def is_redone(self, path: str) -> bool:
        return bool(path) and (
            self._void_from.get(path) == self._past.starts[path]["seq"] or self.is_redone(holder_of(path))
        )

    def events(self) -> Iterator[Event]:
        """Those of its steps. What was asked of a person in a step that has not finished is asked anew."""
        self._void_dependent_state()
        last_stop = max((e["seq"] for e in self._past.events if e.get("status") in ("failed", "cancelled")), default=0)
        for event in self._past.events:
            if event.path and self._holds(event):
                is_reopened_failure = event.type == "node_end" and "port" not in event and event["seq"] < last_stop
                if self._is_settled(event.path) or not (event.type in _OF_ONE_ATTEMPT or is_reopened_failure):
                    yield event

    def _holds(self, event: Event) -> bool:
        return event["seq"] < self._void_from.get(event.path, math.inf) and not self.is_redone(event.path)

    def _is_settled(self, path: str) -> bool:
        end = self._past.ends.get(path)
        return bool(end and "port" in end and self._holds(end)) or (bool(path) and self._is_settled(holder_of(path)))

    def _void(self, path: str, seq: float) -> None:
        if not path or self._void_from.get(path, math.inf) <= seq:
            return
        self._void_from[path] = seq
        for other in self._past.inside[holder_of(path)]:
            if other.path != path and self._depends_on(other, self._past.starts[path], seq):
                self._void_from[other.path] = other["seq"]
        self._void(holder_of(path), seq)

    def _depends_on(self, other: Event, step: Event, seq: float) -> bool:
        holder = self._past.starts.get(holder_of(step.path))
        frame = node_of(self._past.document, holder) if holder else None
        if frame is None or frame.marked(FLOW):
            return other["seq"] > seq and other["node"] in self._downstream(step.get("within", ""), step["node"])
        if frame.races() or not frame.children():  # what goes on side by side there is one move of its holder
            return self._past.ends.get(other.path, {}).get("seq", math.inf) > seq
        is_same_item = _item_of(other.path) == _item_of(step.path)
        return other["seq"] > seq and frame.order != "side by side" and is_same_item

    def _find_downstream(self, within: str, node: str) -> set[str]:
        levels = (level_of(document, within) for document in (self._past.document, self._document))
        graphs = [level.topology().graph for level in levels if level]
        return {node}.union(*(nx.descendants(graph, node) for graph in graphs if node in graph))

    def _void_what_changed(self) -> None:
        then, now = (cache(partial(_definition, document)) for document in (self._past.document, self._document))
        for event in self._past.events:
            if event.type not in ("node_start", "model_call") or not self._holds(event):
                continue
            place = event.get("within", ""), event["node"]
            (own, outline), (own_now, outline_now) = then(*place), now(*place)
            if own != own_now:
                self.changed.append(event["node"])
                self.redo(event.path)
            elif outline != outline_now and (end := self._past.ends.get(event.path)):
                self._void(event.path, end["seq"])

    def _void_dependent_state(self) -> None:
        """A later write to a variable may have built on one that no longer happens."""
        lost: set[str] = set()
        for event in (event for event in self._past.events if event.type == "state_delta"):
            keys = {*event["changes"], *event.get("appended", ()), *event.get("removed", ())}
            if self._holds(event) and keys & lost:
                self.redo(event.path)
            if not self._holds(event):
                lost |= keys


def _item_of(path: str) -> str:
    return path.rpartition("[")[2] if path.endswith("]") else ""


def _definition(document: Document, within: str, id: str) -> tuple[Any, Any]:
    """What decides a node's own work and its input; and the outline of what it holds."""
    level = level_of(document, within)
    node = level.node(id) if level else None
    if not (level and node):
        return None, None
    frame = next((outer for outer in level.all_nodes() if any(step is node for step in outer.children())), None)
    if frame is None:
        fed_by: Any = sorted(level.topology().incoming[id])
    else:
        steps = [step.id for step in frame.children()]
        fed_by = frame.id, [] if frame.order == "side by side" else steps[: steps.index(id)][-1:]
    inner = level_of(level, id)
    outline = sorted(inner.topology().links) if inner else [step.id for step in node.children()]
    own = node.model_dump(exclude={"label", "retry", "timeout", node.steps_field() or ""}), fed_by
    return (own, outline if node.order == "repeated" else None), outline
