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
        self.bodies = {head: self._body_of(head) for _, head in self.back_edges}
        self._feeders: dict[str, set[str]] = {}

    def is_back(self, link: Link) -> bool:
        return (link.source, link.target) in self.back_edges

    def is_wired(self, node: str, port: str) -> bool:
        return any(link.port == port for link in self.outgoing[node])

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

    def _body_of(self, head: str) -> set[str]:
        ahead = nx.descendants(self._without(self.back_edges), head)
        # A way to a back edge that passes the head again belongs to the next round, or to an outer loop.
        this_round = self._without([(source, head) for source in self.graph.predecessors(head)])
        tails = {tail for tail, target in self.back_edges if target == head}
        behind = tails.union(*(nx.ancestors(this_round, tail) for tail in tails))
        return {head} | (ahead & behind)

    def _without(self, edges: Iterable[tuple[str, str]]) -> nx.DiGraph:
        return nx.restricted_view(self.graph, [], edges) if edges else self.graph  # pyright: ignore[reportReturnType]
