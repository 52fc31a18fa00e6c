"""What editing a flow has changed for each of its nodes."""

import re
from functools import cache
from typing import Any

import networkx as nx

from engine.flow.document import Document
from engine.values import to_json
from engine.workbench.past import level_of


class Edits:
    def __init__(self, old: Document, new: Document) -> None:
        self._documents = old, new
        self.downstream, self._rewired = cache(self._find_downstream), cache(self._find_rewired)
        self._definitions = cache(lambda *place: [_definition(document, *place) for document in self._documents])
        self.state = {key: value for key, value in new.state.items() if (key, value) not in old.state.items()}

    def touch(self, within: str, node: str) -> bool:
        """Whether the node's own work, or its input, may be different."""
        (then, _), (now, _) = self._definitions(within, node)
        reads_new_state = any(re.search(rf"\bstate\W+{re.escape(key)}(?!\w)", now) for key in self.state)
        return then != now or reads_new_state or node in self._rewired(within)

    def reshape(self, within: str, node: str) -> bool:
        """Whether it holds other steps than it did."""
        (_, then), (_, now) = self._definitions(within, node)
        return then != now

    def _find_downstream(self, within: str, node: str) -> set[str]:
        graphs = [level.topology().graph for level in self._levels(within)]
        return {node}.union(*(nx.descendants(graph, node) for graph in graphs if node in graph))

    def _find_rewired(self, within: str) -> set[str]:
        """An edge that has come or gone matters to all that follows it, even if it ends at a node that never ran."""
        links = [set(level.topology().links) for level in self._levels(within)]
        return set().union(
            *(self.downstream(within, link.target) for link in set.union(*links) - set.intersection(*links))
        )

    def _levels(self, within: str) -> list[Document]:
        return [level for document in self._documents if (level := level_of(document, within))]


def _definition(document: Document, within: str, id: str) -> tuple[str, Any]:
    level = level_of(document, within)
    node = level.node(id) if level else None
    if not (level and node):
        return "", None
    frame = next((outer for outer in level.all_nodes() if any(step is node for step in outer.children())), None)
    if frame is None:
        fed_by: Any = level.topology().incoming[id]
    else:
        steps = [step.id for step in frame.children()]
        fed_by = frame.id, [] if frame.order == "side by side" else steps[: steps.index(id)][-1:]
    inner = level_of(level, id)
    outline = inner.topology().links if inner else [step.id for step in node.children()]
    own = [
        node.model_dump(mode="json", exclude={"label", "retry", "timeout", node.steps_field() or ""}),
        [skill.model_dump(mode="json") for skill in level.skills if ("skills", skill.name) in node.uses()],
        inner and inner.state,
        outline if node.order == "repeated" else None,  # a round's last step feeds the next round's first
        fed_by,
    ]
    return to_json(own), outline
