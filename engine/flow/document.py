"""The data model of a flow file. Fields are declared in the order in which they are written."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, JsonValue, PrivateAttr

import engine.nodes  # noqa: F401  (registers the kinds)
from engine.runtime.definition.converters import to_steps
from engine.runtime.definition.fields import ADVANCED, FLOW, FlowElement, FlowHeader, converted
from engine.runtime.definition.flow_parts import Budget, Skill
from engine.runtime.definition.node import OUT, AnyNode, Dependency, Node
from engine.runtime.definition.scorer import Scorer

if TYPE_CHECKING:
    from engine.graph.guards import ApprovalAnalysis
    from engine.graph.topology import Topology

RawJson = dict[str, Any]  # a flow as parsed JSON, which may have errors
SubFlowKeys = tuple[str, ...]  # where a sub-flow is in its file: its key in each `flows`, from the top


class Edge(FlowElement):
    """A connection from one node's port to another node. In a file, `source` and `target` are "from" and "to"."""

    source: str = Field(validation_alias="from", serialization_alias="from")
    port: str | None = None
    target: str = Field(validation_alias="to", serialization_alias="to")


def _to_list(parts: Sequence[dict[str, Any] | Skill]) -> Any:
    return list(parts) if isinstance(parts, tuple) else parts


def _to_scorers(scorers: Sequence[dict[str, Any] | Scorer]) -> Any:
    return list(scorers) if isinstance(scorers, tuple) else scorers


def _to_budget(budget: Mapping[str, float] | Budget) -> Any:
    return dict(budget) if isinstance(budget, Mapping) else budget


class Document(FlowHeader):
    """The contents of a flow file, and queries about its nodes. `Flow` adds the methods that users call."""

    state: dict[str, JsonValue] = Field(default={}, description="Shared variables, at the start.")
    skills: list[Skill] = converted(
        converter=_to_list, default=[], description="Know-how that agents load when they need it."
    )
    budget: Annotated[Budget, ADVANCED] = converted(
        converter=_to_budget,
        default_factory=Budget,
        description="Once it is used up, the next model call fails the run.",
    )
    max_visits: Annotated[int, ADVANCED] = Field(
        default=100, gt=0, description="How often one node may run before the run fails."
    )
    nodes: list[AnyNode] = converted(converter=to_steps, default=[])
    edges: list[Edge] = []
    flows: dict[str, "Document"] = {}
    scorers: list[Scorer] = converted(
        converter=_to_scorers, default=[], description="How an evaluation grades the output. Other runs ignore them."
    )
    notes: list[JsonValue] = []
    tests: list[JsonValue] = []
    layout: dict[str, Annotated[list[int | float], Field(min_length=2, max_length=2)]] = {}

    # The enclosing flow, and caches. They assume a document that `validate` made, which does not change.
    _outer: "Document | None" = PrivateAttr(default=None)
    _topology: Any = PrivateAttr(default=None)
    _approval_analysis: Any = PrivateAttr(default=None)
    _nodes_by_query: dict[str, set[int]] = PrivateAttr(default_factory=dict)
    _by_id: dict[str, Node] | None = PrivateAttr(default=None)

    def all_nodes(self) -> Iterator[Node]:
        """Every node, nested steps included."""
        for node in self.nodes:
            yield from node.walk()

    def ids(self) -> dict[str, Node]:
        """Every node by its id, nested steps included."""
        if self._by_id is None:
            self._by_id = {node.id: node for node in self.all_nodes()}
        return self._by_id

    def node(self, id: str) -> Node | None:
        """The node that has this id, or None."""
        return self.ids().get(id)

    def uses_of(self, node: Node) -> list[Dependency]:
        """The nodes, functions and skills that the node names, including the tools of its skills."""
        uses = node.uses()
        named = {name for role, name in uses if role == "skills"}
        skills = [skill for skill in self.skills if skill.name in named] if named else []
        return uses + [Dependency("tools", tool) for skill in skills for tool in skill.tools]

    def linked_from(self, node: Node) -> list[tuple[str, Node]]:
        """The other nodes that the node runs by name, each with its role, such as "tools" or "critic"."""
        return [(role, other) for role, name in self.uses_of(node) if role in node.roles and (other := self.node(name))]

    def sub_flow(self, name: str) -> "Document | None":
        """The sub-flow of this name, looked up in this flow and then in the flows that enclose it."""
        return self.flows.get(name) or (self._outer.sub_flow(name) if self._outer else None)

    def with_sub_flows(self, keys: SubFlowKeys = ()) -> Iterator[tuple[SubFlowKeys, "Document"]]:
        """This flow and all of its sub-flows, each with its keys."""
        yield keys, self
        for name, document in self.flows.items():
            yield from document.with_sub_flows((*keys, name))

    def in_use(self, nodes: Iterable[Node]) -> Iterator[tuple["Document", Node]]:
        """These nodes and every node that they run, as a step, by name or in a sub-flow, each with its document."""
        seen, pending = set(), [(self, node) for node in nodes]
        while pending:
            document, node = pending.pop()
            if id(node) in seen:
                continue
            seen.add(id(node))
            yield document, node
            pending += [(document, other) for _, other in document.linked_from(node)]
            pending += [(document, child) for child in node.children()]
            for name in node.marked(FLOW).values():
                if (inner := document.sub_flow(name)) and id(inner) not in seen:
                    seen.add(id(inner))
                    pending += [(inner, child) for child in inner.nodes]

    def topology(self) -> "Topology":
        """The graph, without edges to nodes that do not exist."""
        from engine.graph.topology import END, START, Link, Topology  # networkx is slow to import

        if self._topology is None:
            ids = [node.id for node in self.nodes]
            sources, targets = {START, *ids}, {END, *ids}
            links = (Link(edge.source, edge.port or OUT, edge.target) for edge in self.edges)
            require_all = [node.id for node in self.nodes if node.require == "all"]
            self._topology = Topology(
                ids, (k for k in links if k.source in sources and k.target in targets), require_all
            )
        return self._topology

    def approval_analysis(self) -> "ApprovalAnalysis":
        """The analysis of which nodes can run only after an approval."""
        from engine.graph.guards import ApprovalAnalysis

        if self._approval_analysis is None:
            gates = {node.id: node.approved_port() or OUT for node in self.nodes if self.contains_approval(node)}
            choices = {(node.id, port) for node in self.nodes for port in node.choice_ports()}
            self._approval_analysis = ApprovalAnalysis(self.topology(), gates, self.forks(), choices)
        return self._approval_analysis

    def forks(self) -> set[str]:
        """The nodes that may leave by several ports together."""
        return {node.id for node in self.nodes if not node.takes_one_port()}

    def is_sub_flow(self) -> bool:
        return self._outer is not None

    def contains_approval(self, node: Node) -> bool:
        """Whether the node is an approval or runs one. An agent's tool does not count: the model may not call it."""
        return id(node) in self._matching_nodes_and_callers(
            "approval", lambda other: other.approved_port() is not None, ("tools", "handoffs")
        )

    def has_effects(self, node: Node) -> bool:
        """Whether the node, or anything that it runs, acts on the outside world."""

        def acts(other: Node) -> bool:
            return other.has_effects or any(role in ("function", "tools", "skills") for role, _ in other.uses())

        return id(node) in self._matching_nodes_and_callers("effect", acts, ())

    def _matching_nodes_and_callers(
        self, query: str, is_wanted: Callable[[Node], bool], other_than: Collection[str]
    ) -> set[int]:
        """The identities of the wanted nodes, and of every node in the file that runs one. Cached by `query`."""
        if self._outer:
            return self._outer._matching_nodes_and_callers(query, is_wanted, other_than)
        if query not in self._nodes_by_query:
            callers: dict[int, list[int]] = defaultdict(list)
            pending = []
            for _, document in self.with_sub_flows():
                for node in document.nodes:
                    callers[id(node)].append(id(document))
                for node in document.all_nodes():
                    pending += [id(node)] if is_wanted(node) else []
                    linked = [other for role, other in document.linked_from(node) if role not in other_than]
                    for inner in (*node.children(), *linked, *map(document.sub_flow, node.marked(FLOW).values())):
                        callers[id(inner)].append(id(node))
            found = self._nodes_by_query[query] = set()
            while pending:
                found.add(identity := pending.pop())
                pending += callers.pop(identity, ())
        return self._nodes_by_query[query]
