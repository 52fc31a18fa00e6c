"""Putting a graph's converted nodes together: their edges, their places, and how the graph ends."""

from engine.dify.app import DifyNode
from engine.dify.graph import ENTRY
from engine.dify.layout import COLUMN, ROW, Position
from engine.dify.scope import Place, Scope
from engine.flow.document import RawJson
from engine.graph.topology import END, START
from engine.runtime.definition.node import OUT


class Wiring:
    """The nodes, edges and layout of a flow or a sub-flow. It begins with all of the scope's nodes, converted."""

    def __init__(self, scope: Scope, start: Position) -> None:
        self._scope, graph, id_of = scope, scope.graph, scope.conversion.id_of
        self.nodes: list[RawJson] = []
        self.edges: list[RawJson] = []
        self.layout: dict[str, Position] = {START: start}
        for node in {**{node.id: node for node in graph.running_order()}, **graph.nodes}.values():
            self.add(scope.convert_node(Place(scope, node)), node.position)
        for agent, tool in scope.tools:
            x, y = graph.nodes[agent.id].position if agent.id in graph.nodes else start
            self.add(tool, (x, y + 2 * ROW))
        for (id, handle), relay in scope.relays.items():
            x, y = (source := graph.nodes[id]).position
            self.add(relay, (x + COLUMN // 2, y + ROW))
            self.edges.append({"from": id_of(source), "port": graph.ports[id][handle], "to": relay["id"]})
        if any(edge.source == ENTRY for edge in graph.stale_edges):
            scope.conversion.note("An edge from Start is left out, since its target no longer exists.")
        for edge in graph.edges:
            self.connect(edge.source, edge.handle, id_of(graph.nodes[edge.target]))

    def add(self, node: RawJson, position: Position) -> None:
        self.nodes.append(node)
        self.layout[node["id"]] = position

    def connect(self, source: str, handle: str, target: str) -> None:
        """Add an edge from a handle of one of Dify's nodes, to a node here."""
        scope = self._scope
        if relay := scope.relays.get((source, handle)):
            id, port = relay["id"], OUT
        else:
            id = START if source == ENTRY else scope.conversion.id_of(scope.graph.nodes[source])
            port = scope.graph.ports[source][handle]
        self.edges.append({"from": id, "port": port, "to": target})

    def prepend(self, node: RawJson) -> None:
        """Put a node before all others, in the place of Start."""
        for edge in self.edges:
            edge["from"] = node["id"] if edge["from"] == START else edge["from"]
        x, y = self.layout[node["id"]] = self.layout[START]
        self.layout[START] = (x - COLUMN * 2 // 3, y)
        self.nodes.insert(0, node)
        self.edges.insert(0, {"from": START, "to": node["id"]})

    def gather(self, node: RawJson) -> None:
        """End the graph with a node that runs once, after every branch."""
        for source, handle in self._scope.graph.open_handles():
            self.connect(source, handle, END)
        self.append(node)

    def append(self, node: RawJson) -> None:
        """Put a node between End and all that leads to it."""
        self.add(node, self._after_the_last())
        for edge in self.edges:
            edge["to"] = node["id"] if edge["to"] == END else edge["to"]
        self.edges.append({"from": node["id"], "to": END})

    def replace_with_end(self, node: DifyNode) -> None:
        """Put End in the place of a node that only passes its input on."""
        id = self._scope.conversion.id_of(node)
        self.nodes = [other for other in self.nodes if other["id"] != id]
        self.edges = [edge | {"to": END} if edge["to"] == id else edge for edge in self.edges]
        del self.layout[id]

    def as_flow(self) -> RawJson:
        return {"nodes": self.nodes, "edges": self.edges, "layout": self.layout | {END: self._after_the_last()}}

    def _after_the_last(self) -> Position:
        last = [self.layout[edge["from"]] for edge in self.edges if edge["to"] == END] or [self.layout[START]]
        return max(x for x, _ in last) + COLUMN, sum(y for _, y in last) // len(last)
