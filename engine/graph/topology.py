"""The shape of one graph: its edges, its loops, and who can feed whom."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import networkx as nx


class Link(NamedTuple):
    source: str
    port: str
    target: str


START, END = "start", "end"


class Topology:
    def __init__(self, nodes: Sequence[str], links: Iterable[Link]) -> None:
        self.position = {node: index for index, node in enumerate([START, *nodes, END])}
        self.links = list(dict.fromkeys(links))
        self.incoming: dict[str, list[Link]] = defaultdict(list)
        self.outgoing: dict[str, list[Link]] = defaultdict(list)
        for link in self.links:
            self.incoming[link.target].append(link)
            self.outgoing[link.source].append(link)
        self.graph = nx.DiGraph()
        self.graph.add_nodes_from(self.position)
        self.graph.add_edges_from((link.source, link.target) for link in self.links)
        self.back_edges = self._find_back_edges()
        self.bodies = self._find_bodies() if self.back_edges else {}
        self._wired = {(link.source, link.port) for link in self.links}
        self._feeders: dict[str, set[str]] = {}

    def is_back(self, link: Link) -> bool:
        return (link.source, link.target) in self.back_edges

    def is_wired(self, node: str, port: str) -> bool:
        return (node, port) in self._wired

    def feeders(self, node: str) -> set[str]:
        """The nodes that can reach `node` without a back edge of a loop that holds it."""
        if node not in self._feeders:
            barred = [(tail, head) for tail, head in self.back_edges if node in self.bodies[head]]
            self._feeders[node] = nx.ancestors(self._without(barred), node)
        return self._feeders[node]

    def _find_back_edges(self) -> set[tuple[str, str]]:
        path: set[str] = set()
        found = set()
        for source, target, move in nx.dfs_labeled_edges(self.graph, START):
            if move == "forward":
                path.add(target)
            elif move == "reverse":
                path.discard(target)
            elif target in path:
                found.add((source, target))
        return found

    def _find_bodies(self) -> dict[str, set[str]]:
        tails: dict[str, set[str]] = defaultdict(set)
        for tail, head in self.back_edges:
            tails[head].add(tail)
        bodies = {}
        for group in nx.strongly_connected_components(self.graph):  # a body lies within its head's, so search only that
            if heads := [node for node in group if node in tails]:
                edges = [(source, target) for source in group for target in self.graph[source] if target in group]
                whole, forward = nx.DiGraph(edges), nx.DiGraph(edges)
                forward.remove_edges_from([edge for edge in edges if edge in self.back_edges])
                bodies |= {head: _body_of(head, tails[head], whole, forward) for head in heads}
        return bodies

    def _without(self, edges: Iterable[tuple[str, str]]) -> nx.DiGraph:
        return nx.restricted_view(self.graph, [], edges) if edges else self.graph  # pyright: ignore[reportReturnType]


def _body_of(head: str, tails: set[str], whole: nx.DiGraph, forward: nx.DiGraph) -> set[str]:
    def before(node: str) -> Iterable[str]:
        # A way to a back edge that passes the head again belongs to the next round, or to an outer loop.
        return () if node == head else whole.predecessors(node)

    behind = tails | {node for tail in tails for _, node in nx.generic_bfs_edges(whole, tail, before)}
    return {head} | (nx.descendants(forward, head) & behind)
