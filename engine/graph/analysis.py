"""Questions about a graph that the checks ask before a run."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import combinations

import networkx as nx

from engine.graph.topology import END, START, Link, Topology

Port = tuple[str, str]


def reachable(topology: Topology) -> set[str]:
    return nx.descendants(topology.graph, START)


def upstream(topology: Topology, node: str) -> set[str]:
    """Whatever can have run before `node`, which includes itself if it lies on a cycle."""
    before = nx.ancestors(topology.graph, node)
    on_cycle = any(link.target == node or link.target in before for link in topology.outgoing[node])
    return before | {node} if on_cycle else before


def can_precede(topology: Topology, earlier: str, node: str) -> bool:
    return any(nx.has_path(topology.graph, link.target, node) for link in topology.outgoing[earlier])


def closed_cycles(topology: Topology, can_stop: Collection[str]) -> Iterator[list[str]]:
    """Cycles that no edge leaves, and that hold none of the nodes where a value can come to rest."""
    for group in nx.attracting_components(topology.graph):
        is_cycle = any(topology.outgoing[node] for node in group)
        if is_cycle and group.isdisjoint(can_stop):
            yield sorted(group, key=topology.position.__getitem__)


def side_entries(topology: Topology) -> Iterator[tuple[str, Link]]:
    """Each loop that can be entered other than at its head, with an edge that does so."""
    live = reachable(topology) | {START}
    for head in sorted(topology.bodies, key=topology.position.__getitem__):
        body = topology.bodies[head]
        inward = (link for node in body if node != head for link in topology.incoming[node])
        if entries := [link for link in inward if link.source in live and link.source not in body]:
            yield head, min(entries, key=topology.links.index)


class SignOffs:
    """Which edges carry only what a person has approved. `gates` maps a node to the port that means yes.

    `forks` are the nodes that may leave by several ports at once.
    """

    def __init__(self, topology: Topology, gates: Mapping[str, str], forks: Collection[str]) -> None:
        self._topology, self._gates, self._forks = topology, gates, forks

    def bypass(self, node: str) -> tuple[str, Link] | None:
        """A gate before `node`, and another edge into it that can deliver in the same run without that yes."""
        links = self._forward_links(node)
        if node == END or len(links) < 2 or not self._gates:
            return None
        gates = {link: self._gates_before(link) for link in links}
        before_all = set.intersection(*map(set, gates.values()))
        for link in links:
            for gate in (gate for gate in gates[link] if gate not in before_all):
                for other in links:
                    if gate not in gates[other] and not self._exclusive(link, other):
                        return gate, other
        return None

    def needs_all(self, node: str) -> bool:
        """Whether the edges into `node` can all deliver in one run, and two of them carry different sign-offs."""
        links = self._forward_links(node)
        signed = {frozenset(gates) for link in links if (gates := self._gates_before(link))}
        return node != END and len(signed) > 1 and not any(self._exclusive(*pair) for pair in combinations(links, 2))

    def _gates_before(self, link: Link) -> list[str]:
        return [node for node, port in self._ports_before(link) if self._gates.get(node) == port]

    def _forward_links(self, node: str) -> list[Link]:
        return [link for link in self._topology.incoming[node] if not self._topology.is_back(link)]

    def _exclusive(self, one: Link, other: Link) -> bool:
        """Whether some node lies before both edges, and its choice for one rules out the other."""
        for first, second in ((one, other), (other, one)):
            shared = set(self._dominators_of(second)).difference(self._forks)
            for node, port in self._ports_before(first):
                if node in shared and not nx.has_path(self._ported, (node, port), (second.source, second.port)):
                    return True
        return False

    def _ports_before(self, link: Link) -> list[Port]:
        """The ports that every value on this edge has passed."""
        return [stop for stop in self._dominators_of(link) if isinstance(stop, tuple)]

    def _dominators_of(self, link: Link) -> Iterator[str | Port]:
        stop: str | Port = (link.source, link.port)
        while stop != START and stop in self._dominator:
            yield stop
            stop = self._dominator[stop]

    @cached_property
    def _ported(self) -> nx.DiGraph:
        """The forward graph, with each port as a vertex of its own."""
        graph = nx.DiGraph()
        graph.add_node(START)
        for link in self._topology.links:
            if not self._topology.is_back(link):
                nx.add_path(graph, [link.source, (link.source, link.port), link.target])
        return graph

    @cached_property
    def _dominator(self) -> dict[str | Port, str | Port]:
        return nx.immediate_dominators(self._ported, START)
