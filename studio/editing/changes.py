"""The finished gestures that the canvas reports. Each changes a flow in place, and may return a warning."""

import copy
import re
from typing import Literal

from pydantic import BaseModel

from engine.errors import NotFound, WaylineError
from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.graph.topology import END, START
from engine.runtime.definition.fields import FLOW
from engine.runtime.definition.node import FAILED, OUT, REJECTED, all_kinds
from studio.editing.flow_json import edge, edge_id, find, fresh_id, ids_in, locate, parse_node, port_of, set_edges
from studio.editing.links import Attach, relink
from studio.editing.notes import update_or_remove_notes

Position = tuple[int, int]


class DropTarget(BaseModel):
    """Where a node was dropped: among a frame's steps, or on the canvas, perhaps on an edge or a loose wire's end."""

    position: Position = (0, 0)
    holder: str | None = None
    before: str | None = None  # the step that it goes in front of
    edge: str | None = None
    wire: tuple[str, str] | None = None  # source and port
    link: tuple[str, str] | None = None  # source and role
    room: int = 0  # how far what stands there, and to its right, moves over

    def insert(self, flow: RawJson, node: RawJson) -> None:
        """Add a node to the flow at this place."""
        if self.holder:
            self._insert_step(find(flow, self.holder), node)
            return
        flow.setdefault("nodes", []).append(node)
        self.place_on_canvas(flow, node)

    def place_on_canvas(self, flow: RawJson, node: RawJson) -> None:
        """Position a top-level node here, and connect it to the edge, link or wire that it was dropped on."""
        if self.room:
            placed, edge_of_gap = (
                validate({"layout": _saved_positions(flow)})[0].layout.items(),
                self.position[0] - self.room / 5,
            )
            Arrange(
                positions={id: (round(x + self.room), round(y)) for id, (x, y) in placed if x >= edge_of_gap}
            ).apply(flow)
        Arrange(positions={node["id"]: self.position}).apply(flow)
        if self.edge:
            if not (split := next((e for e in flow.get("edges", []) if edge_id(e) == self.edge), None)):
                raise NotFound("The edge that this was dropped on has been removed.")
            target, split["to"] = split["to"], node["id"]
            for port in parse_node(node).ports()[:1]:
                Connect(source=node["id"], port=port, target=target).apply(flow)
        elif self.link:
            Attach(source=self.link[0], role=self.link[1], target=node["id"]).apply(flow)
        elif self.wire:
            Connect(source=self.wire[0], port=self.wire[1], target=node["id"]).apply(flow)

    def _insert_step(self, holder: RawJson, node: RawJson) -> None:
        if not (model := parse_node(node)).nestable:
            raise WaylineError(f'A {model.kind} cannot be a step of "{self.holder}". Put it on the canvas instead.')
        steps = holder.setdefault("steps", [])
        steps.insert(next((i for i, step in enumerate(steps) if step["id"] == self.before), len(steps)), node)


class Add(BaseModel):
    """Add a node.

    `fields` and `flows` are what a connection, a tool or a saved flow from the palette brings along.
    """

    op: Literal["add"] = "add"
    kind: str
    spot: DropTarget = DropTarget()
    name: str = ""
    fields: RawJson = {}
    flows: dict[str, RawJson] = {}

    def apply(self, flow: RawJson) -> None:
        id = fresh_id(flow, self.name or self.kind)
        self.spot.insert(
            flow, {"id": id, "kind": self.kind, **copy.deepcopy(all_kinds()[self.kind].starter), **self.fields}
        )
        flow["flows"] = self.flows | flow.get("flows", {})  # a copy that is here already is updated only on request


class Move(BaseModel):
    """Move a node into a frame, out of one, to another place among its steps, or onto an edge."""

    op: Literal["move"] = "move"
    id: str
    spot: DropTarget

    def apply(self, flow: RawJson) -> str | None:
        node, siblings = locate(flow, self.id)
        is_on_canvas = siblings is flow["nodes"]
        if self.spot.holder in ids_in([node]) or self.spot.before == self.id:
            return None
        if is_on_canvas and not self.spot.holder:
            self.spot.place_on_canvas(flow, node)
            return None
        document, _ = validate(flow)
        siblings.remove(node)
        self.spot.insert(flow, node)
        if not is_on_canvas:
            still = _nodes_guarded_by(validate(flow)[0], self.id)
            freed = ", ".join(f'"{id}"' for id in _nodes_guarded_by(document, self.id) if id not in still)
            return f'"{self.id}" no longer guards {freed}. Undo puts it back.' if freed else None
        _drop_positions(flow, {self.id})
        lost = self._transfer_edges(flow, next(n["id"] for n in flow["nodes"] if self.id in ids_in([n])))
        return self._lost_edges_warning(document, lost) if lost else None

    def _transfer_edges(self, flow: RawJson, frame: str) -> list[RawJson]:
        """A frame takes over its new step's edges if the two were neighbours, or if it had none of its own.

        Returns the edges that are lost.
        """
        edges = flow.get("edges", [])
        neighbours = {end for e in edges if frame in (e["from"], e["to"]) for end in (e["from"], e["to"])}
        takes_over = not neighbours or self.id in neighbours
        kept, lost, choices = [], [], parse_node(find(flow, self.id)).choice_ports()
        for e in edges:
            if self.id not in (e["from"], e["to"]):
                kept.append(e)
            elif not takes_over or (e["from"] == self.id and port_of(e) in choices):  # a frame has no such port
                lost.append(e)
            elif {e["from"], e["to"]} - {self.id, frame}:
                port = port_of(e) if port_of(e) in (REJECTED, FAILED) else OUT
                kept.append(edge(frame, port, e["to"]) if e["from"] == self.id else {**e, "to": frame})
        set_edges(flow, kept)
        return lost

    def _lost_edges_warning(self, before: Document, lost: list[RawJson]) -> str:
        yes = before.approval_analysis().gates.get(self.id)
        guarded = ", ".join(f'"{e["to"]}"' for e in lost if (e["from"], port_of(e)) == (self.id, yes))
        harm = f", so it no longer guards {guarded}" if guarded else ""
        return f'A step has no edges of its own. "{self.id}" has lost its edges{harm}. Undo brings them back.'


class Arrange(BaseModel):
    """Set the positions of nodes and notes."""

    op: Literal["arrange"] = "arrange"
    positions: dict[str, Position]

    def apply(self, flow: RawJson) -> None:
        on_canvas = {START, END, *(node["id"] for node in flow.get("nodes", []))}
        if placed := {id: list(position) for id, position in self.positions.items() if id in on_canvas}:
            flow["layout"] = _saved_positions(flow) | placed
        update_or_remove_notes(flow, {id: {"position": list(position)} for id, position in self.positions.items()})


class Connect(BaseModel):
    """Add an edge."""

    op: Literal["connect"] = "connect"
    source: str
    port: str
    target: str

    def apply(self, flow: RawJson) -> None:
        ends = [parse_node(find(flow, end)) for end in (self.source, self.target) if end not in (START, END)]
        if self.source not in (START, END) and self.port not in ends[0].ports() + ends[0].side_ports():
            raise WaylineError(f'"{self.source}" has no port "{self.port}" now. Draw the edge again.')
        set_edges(flow, [*flow.get("edges", []), edge(self.source, self.port, self.target)])
        document, _ = validate(flow)
        topology = document.topology()
        if (self.source, self.port, self.target) not in topology.links:
            raise WaylineError(f'An edge cannot lead from "{self.source}" to "{self.target}".')
        if document.approval_analysis().joins_separate_approvals(self.target):
            find(flow, self.target)["require"] = "all"


class Delete(BaseModel):
    """Delete nodes, notes and edges."""

    op: Literal["delete"] = "delete"
    nodes: list[str] = []
    edges: list[str] = []

    def apply(self, flow: RawJson) -> None:
        gone, used, before = set(self.nodes) - {START, END}, sub_flows_used(flow), ids_in(flow["nodes"])
        links = {id: link for id in self.edges if (link := re.fullmatch(r"(\w+):@(\w+):(\w+)", id))}
        if set(self.edges).difference(links, map(edge_id, flow.get("edges", []))):
            raise NotFound("The edge that this was for has been changed or removed.")
        for id in gone:
            if id in ids_in(flow["nodes"]):  # it may have gone with its frame
                node, siblings = locate(flow, id)
                siblings.remove(node)
        gone -= ids_in(flow["nodes"])  # of two nodes with one id, the other keeps the edges
        edges = flow.get("edges", [])
        flow["edges"] = [e for e in edges if edge_id(e) not in self.edges and gone.isdisjoint((e["from"], e["to"]))]
        _drop_positions(flow, gone)
        update_or_remove_notes(flow, {}, removed=gone)
        for id in before - ids_in(flow["nodes"]):
            relink(flow, id, None)
        for link in links.values():
            relink(flow, link[3], None, only=(link[1], link[2]))
        for name in used - sub_flows_used(flow):
            flow.get("flows", {}).pop(name, None)


def _nodes_guarded_by(document: Document, id: str) -> list[str]:
    """If a node is or holds an approval: the later steps of the frames around it, and where its yes leads."""
    if not (node := document.node(id)) or not document.contains_approval(node):
        return []
    guarded: list[str] = []
    holders = {step.id: frame for frame in document.all_nodes() for step in frame.children()}
    while frame := holders.pop(id, None):
        steps = [step.id for step in frame.children()]
        if frame.order != "side by side":
            guarded += steps[steps.index(id) + 1 :]
        id = frame.id
    yes = id, document.approval_analysis().gates.get(id)
    return guarded + [link.target for link in document.topology().links if link[:2] == yes and link.target != END]


def sub_flows_used(flow: RawJson) -> set[str]:
    documents = [document for _, document in validate(flow)[0].with_sub_flows()]
    steps = {name for document in documents for node in document.all_nodes() for name in node.marked(FLOW).values()}
    return steps | {scorer.flow for document in documents for scorer in document.scorers if scorer.flow}


def _saved_positions(flow: RawJson) -> RawJson:
    return layout if isinstance(layout := flow.get("layout"), dict) else {}


def _drop_positions(flow: RawJson, ids: set[str]) -> None:
    flow["layout"] = {id: position for id, position in _saved_positions(flow).items() if id not in ids}
