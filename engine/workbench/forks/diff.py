"""What editing a flow has changed for each of its nodes."""

import re
from functools import cache
from itertools import pairwise
from typing import Any

import networkx as nx

from engine.flow.document import Document
from engine.nodes import Code
from engine.runs.debugging.terms import why_unpinnable
from engine.values import to_json
from engine.workbench.recorded_run import sub_flow_at


class FlowDiff:
    """Compares the flow that a run pinned with an edited one, node by node."""

    def __init__(self, old: Document, new: Document) -> None:
        self._documents = old, new
        self.downstream, self._rewired = cache(self._find_downstream), cache(self._find_downstream_of_rewiring)
        self._definitions = cache(
            lambda *place: [self._node_signature(document, *place) for document in self._documents]
        )
        self._sources: dict[int, dict[str, Any]] = {}  # by the identity of a flow or sub-flow
        self.state = {key: value for key, value in new.state.items() if (key, value) not in old.state.items()}

    def affects(self, within: str, node: str) -> bool:
        """Whether the node's own work, or its input, may be different."""
        (then, _), (now, _) = self._definitions(within, node)
        reads_new_state = any(re.search(rf"\bstate\W+{re.escape(key)}(?!\w)", now) for key in self.state)
        reads_new_state = reads_new_state or self._code_reads_new_state(within, node)
        return then != now or reads_new_state or node in self._rewired(within)

    def changes_steps_of(self, within: str, node: str) -> bool:
        """Whether it holds other steps than it did."""
        (_, then), (_, now) = self._definitions(within, node)
        return then != now

    def forbids_pin(self, within: str, name: str, ports: list[str]) -> bool:
        """Whether a pin on the node would now stand in for an approval."""
        level = sub_flow_at(self._documents[1], within)
        node = level.node(name) if level else None
        return bool(level and node and why_unpinnable(level, node, ports))

    def _code_reads_new_state(self, within: str, name: str) -> bool:
        level = sub_flow_at(self._documents[1], within) if self.state else None
        node = level.node(name) if level else None
        return isinstance(node, Code) and any(node.may_read("state", key) for key in self.state)

    def _find_downstream(self, within: str, node: str) -> set[str]:
        graphs = [level.topology().graph for level in self._sub_flows_at(within)]
        return {node}.union(*(nx.descendants(graph, node) for graph in graphs if node in graph))

    def _find_downstream_of_rewiring(self, within: str) -> set[str]:
        """The nodes downstream of a changed edge.

        An edge that has come or gone matters to all that follows it, even if it ends at a node that never ran.
        """
        links = [set(level.topology().links) for level in self._sub_flows_at(within)]
        targets = {link.target for link in set.union(*links) - set.intersection(*links)}
        found: set[str] = set()
        for level in self._sub_flows_at(within):
            graph = level.topology().graph
            found.update(*nx.bfs_layers(graph, [node for node in targets if node in graph]))
        return found | targets

    def _sub_flows_at(self, within: str) -> list[Document]:
        return [level for document in self._documents if (level := sub_flow_at(document, within))]

    def _node_signature(self, document: Document, within: str, name: str) -> tuple[str, Any]:
        """All that decides a node's own work, and the outline of the steps that it holds."""
        level = sub_flow_at(document, within)
        node = level.node(name) if level else None
        if not (level and node):
            return "", None
        if id(level) not in self._sources:
            self._sources[id(level)] = _input_sources(level)
        inner = sub_flow_at(level, name)
        outline = inner.topology().links if inner else [step.id for step in node.children()]
        own = [
            node.model_dump(mode="json", exclude={"label", "retry", "timeout", node.steps_field() or ""}),
            [skill.model_dump(mode="json") for skill in level.skills if ("skills", skill.name) in node.uses()],
            inner and inner.state,
            outline if node.order == "repeated" else None,  # a round's last step feeds the next round's first
            self._sources[id(level)][name],
        ]
        return to_json(own), outline


def _input_sources(level: Document) -> dict[str, Any]:
    """Where each node's input comes from: its edges, or its frame and the step before it."""
    feeds: dict[str, Any] = {node.id: level.topology().incoming[node.id] for node in level.nodes}
    for frame in level.all_nodes():
        for before, step in pairwise(["", *(step.id for step in frame.children())]):
            feeds[step] = frame.id, "" if frame.order == "side by side" else before
    return feeds
