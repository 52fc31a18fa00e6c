"""One graph of a Dify app, the top one or the body of an iteration or a loop, and what is sure to run in it."""

from collections import Counter
from functools import cache

import networkx as nx

from engine.dify.app import App, DifyEdge, DifyNode
from engine.dify.names import Names, slug
from engine.dify.settings import Settings
from engine.runtime.definition.node import FAILED, OUT, REJECTED

ENTRY = ""  # stands for the start node, or for the start of a body
_BODY_STARTS = ("iteration-start", "loop-start")


def cases_of(settings: Settings) -> list[Settings]:
    """The cases of an if-else node. An old one is itself the only case."""
    return settings.sections("cases") or [Settings(settings.raw | {"case_id": "true"})]


def ports_of(node: DifyNode, handles: list[str]) -> dict[str, str]:
    """The port for each of a node's handles. Only a type that is not known here is taken at its edges' word."""
    names, settings = Names([FAILED, REJECTED]), node.settings
    if node.type == "if-else":
        ids = [case.text("case_id") or case.text("id") for case in cases_of(settings)]
        ports = {id: f"elif_{number}" if number else "if" for number, id in enumerate(ids)} | {"false": "else"}
    elif node.type == "question-classifier":
        titles = {one.text("id"): one.text("name") for one in settings.sections("classes")}
        ports = {id: names.of(id, slug(title.strip().partition("\n")[0], "class")) for id, title in titles.items()}
    elif node.type == "human-input":
        ports = {handle: names.of(handle, slug(handle, "branch")) for handle in handles}
    else:
        ports = {}
    fails = {"fail-branch": FAILED} if settings.text("error_strategy") == "fail-branch" else {}
    return (ports or {"source": OUT}) | fails


class Graph:
    """The nodes that have one container, or none, and the edges between them."""

    def __init__(self, app: App, container: DifyNode | None) -> None:
        own = [node for node in app.nodes.values() if node.parent == (container.id if container else "")]
        entries = {node.id for node in own if node.type in _BODY_STARTS}
        self.nodes = {node.id: node for node in own if node.id not in entries}
        if not container:  # where the start of a body is left over from a deleted one
            entries = set() if app.start.type == "trigger-plugin" else {self.nodes.pop(app.start.id).id}
        leaving = [edge for edge in app.edges if edge.source in self.nodes or edge.source in entries]
        edges = [edge._replace(source=ENTRY) if edge.source in entries else edge for edge in leaving]
        if not entries:  # an old iteration names its first node
            first = container.settings.text("start_node_id") if container else app.start.id
            edges.insert(0, DifyEdge(ENTRY, "source", first))
        self.ports = {ENTRY: {"source": OUT}} | {
            id: ports_of(node, [edge.handle for edge in edges if edge.source == id]) for id, node in self.nodes.items()
        }
        self.edges = [edge for edge in edges if edge.target in self.nodes and edge.handle in self.ports[edge.source]]
        self.stale_edges = sorted({*edges} - {*self.edges})
        self._all = nx.DiGraph([(edge.source, edge.target) for edge in self.edges])
        self._sure = nx.DiGraph([(one.source, one.target) for one in self.edges if len(self.ports[one.source]) == 1])
        for graph in (self._all, self._sure):
            graph.add_nodes_from([ENTRY, *self.nodes])
        self._dominators = nx.immediate_dominators(self._all, ENTRY)
        self.before = cache(lambda id: nx.ancestors(self._all, id))
        self._follows = cache(lambda id: nx.descendants(self._sure, id))

    def running_order(self) -> list[DifyNode]:
        """The nodes that can run, each after all that lead to it, and otherwise from the top of the canvas down."""
        live = nx.descendants(self._all, ENTRY)
        nodes = (node for id, node in self.nodes.items() if id in live)
        return sorted(nodes, key=lambda node: (len(self.before(node.id)), node.position[::-1]))

    def has_run(self, id: str, reader: str | None) -> bool:
        """Whether a node is sure to have run before `reader` does, or with None, before the graph ends."""
        if reader is not None and id not in self.before(reader):
            return False
        dominator = reader or ENTRY
        while id != dominator and id not in self._follows(dominator):
            if dominator == ENTRY or dominator not in self._dominators:
                return False
            dominator = self._dominators[dominator]
        return True

    def handles_towards(self, id: str, target: str) -> list[str]:
        """The handles of a node from which a path leads to `target`."""
        on_the_way = {target, *self.before(target)}
        return list({edge.handle: None for edge in self.edges if edge.source == id and edge.target in on_the_way})

    def open_handles(self) -> list[tuple[str, str]]:
        """Where a branch can end: each node that can run, with a handle that has no edge."""
        wired = {(edge.source, edge.handle) for edge in self.edges}
        ids = [ENTRY, *(node.id for node in self.running_order())]
        return [(id, handle) for id in ids for handle in self.ports[id] if (id, handle) not in wired]

    @property
    def has_parallel_branches(self) -> bool:
        return any(count > 1 for count in Counter((edge.source, edge.handle) for edge in self.edges).values())

    @property
    def is_chain(self) -> bool:
        """Whether all of its nodes run, one after the other."""
        has_branches = any(list(ports.values()) != [OUT] for ports in self.ports.values()) or self.has_parallel_branches
        return not has_branches and len(self.running_order()) == len(self.nodes) == len(self.edges)
