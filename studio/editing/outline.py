"""A flow taken apart into its nodes, rows, edges and notes, each under a key that outlasts an edit."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from engine.flow.document import Document, RawJson, SubFlowKeys
from engine.flow.validation import element_type, fields_by_alias
from engine.graph.topology import END, START
from engine.runtime.definition.fields import FlowElement
from engine.runtime.definition.node import OUT, Node, find_kind
from studio.editing.flow_json import parse_node, port_of
from studio.editing.keys import Keys, NodeOrRowAddress, port_keys, row_fields
from studio.editing.notes import notes_of, update_or_remove_notes

Field = tuple[str, ...]  # a field's name, or for one within an object such as `retry`, both names
Kind = Literal["flow", "node", "row", "edge", "note", "position", "entry"]

NAME: Field = ()  # what a part is called in the object that holds it
POSITION: Field = ("position",)


class Slot(NamedTuple):
    """The list or object that holds a part: the key of its owner, and the field."""

    owner: str
    field: str


TOP = Slot("", "")


@dataclass(frozen=True)
class Part:
    """One part of a flow, without the parts that it holds. Each of its `fields` is JSON text."""

    kind: Kind
    slot: Slot
    fields: dict[Field, str]
    title: str = field(compare=False)
    edge: RawJson = field(default_factory=dict, compare=False)  # as the file has it
    port: str = field(default="", compare=False)  # the key of an edge's port, if that can be renamed
    is_loose: bool = field(default=False, compare=False)  # an edge or a position for what is not on the canvas


Outline = dict[str, Part]  # in the order of the file


def outline_of(flow: RawJson, keys: Keys) -> Outline:
    """Take a flow apart. Edges and positions go by their nodes' ids, so compare only versions whose ids agree."""
    reader = _Reader(keys)
    reader.add_flow(flow, (), TOP)
    return reader.parts


def ids_on_canvas(flow: RawJson) -> set[str]:
    return {START, END, *(node["id"] for node in flow.get("nodes", []))}


def renamable_ports(node: RawJson, level: SubFlowKeys, keys: Keys) -> dict[str, str]:
    """The keys of a node's renamable ports, by name."""
    return port_keys(parse_node({**node, "steps": []} if "steps" in node else node), level, keys)


class _Reader:
    """Collects the parts of one version."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self.parts: Outline = {}

    def add_flow(self, flow: RawJson, level: SubFlowKeys, slot: Slot) -> None:
        update_or_remove_notes(flow, {note.id: {} for note in notes_of(flow.get("notes"))})  # gives each its id
        title = f'the sub-flow "{level[-1]}"' if level else "the flow"
        fields = {NAME: json.dumps(level[-1])} if level else {}
        key = self._add(f"flow {level}", Part("flow", slot, fields, title))
        rest = {name: value for name, value in flow.items() if name not in ("nodes", "edges", "flows")}
        for node in flow.get("nodes", []):
            self._add_node(node, level, Slot(key, "nodes"))
        self._add_edges(flow, level, Slot(key, "edges"))
        for name, inner in flow.get("flows", {}).items():
            self.add_flow(inner, (*level, name), Slot(key, "flows"))
        for name in ("notes", "tests"):
            for entry in rest.pop(name) if isinstance(rest.get(name), list) else ():
                self._add_note_or_test(entry, Slot(key, name))
        on_canvas = ids_on_canvas(flow)
        for id, position in rest.pop("layout").items() if isinstance(rest.get("layout"), dict) else ():
            placed = {NAME: json.dumps(id), POSITION: json.dumps(position)}
            part = Part("position", Slot(key, "layout"), placed, f'"{id}"', is_loose=id not in on_canvas)
            self._add(f"{key} position {id}", part)
        self._add_fields(key, rest, Document, NodeOrRowAddress(level, ""))

    def _add(self, key: str, part: Part) -> str:
        while key in self.parts:  # a file may have two of anything
            key += "+"
        self.parts[key] = part
        return key

    def _add_node(self, node: RawJson, level: SubFlowKeys, slot: Slot) -> None:
        address = NodeOrRowAddress(level, node["id"])
        key = self._add(self._keys.get(address) or str(address), Part("node", slot, {}, f'"{node["id"]}"'))
        self._add_fields(key, node | {"steps": []} if "steps" in node else node, find_kind(node["kind"]), address)
        for step in node.get("steps", []):
            self._add_node(step, level, Slot(key, "steps"))

    def _add_fields(self, key: str, raw: RawJson, model: type[FlowElement] | None, address: NodeOrRowAddress) -> None:
        owner, model = self.parts[key], model or Node
        for name, value in raw.items():
            declared = fields_by_alias(model).get(name)
            if name in row_fields(model) and (rows := _rows_in(value, row_fields(model)[name])):
                owner.fields[name,] = json.dumps(type(value)())
                for row, content in rows.items():
                    fields = _as_fields(content) | ({NAME: json.dumps(row)} if isinstance(value, dict) else {})
                    place = address._replace(field=name, row=row)
                    part = Part("row", Slot(key, name), fields, f'a row in "{name}" of {owner.title}')
                    self._add(self._keys.get(place) or str(place), part)
            elif value and isinstance(value, dict) and declared and element_type(declared.annotation):
                owner.fields.update({(name, inner): json.dumps(item) for inner, item in value.items()})
            else:
                owner.fields[name,] = json.dumps(value)

    def _add_edges(self, flow: RawJson, level: SubFlowKeys, slot: Slot) -> None:
        nodes, on_canvas = {node["id"]: node for node in flow.get("nodes", [])}, ids_on_canvas(flow)
        branching = {edge["from"] for edge in flow.get("edges", []) if port_of(edge) != OUT}
        ports = {id: renamable_ports(nodes[id], level, self._keys) for id in branching & nodes.keys()}
        for edge in flow.get("edges", []):
            source, target = edge["from"], edge["to"]
            port, is_loose = ports.get(source, {}).get(port_of(edge), ""), not {source, target} <= on_canvas
            part = Part("edge", slot, {}, f'the edge from "{source}" to "{target}"', edge, port, is_loose)
            self._add(f"{slot.owner} edge {source}:{port or port_of(edge)}:{target}", part)

    def _add_note_or_test(self, entry: Any, slot: Slot) -> None:
        if slot.field == "notes" and notes_of([entry]):
            self._add(f"{slot.owner} {entry['id']}", Part("note", slot, _as_fields(entry), "a note"))
        else:  # the editor only adds and removes these, so its content is its key
            text = json.dumps(entry)
            self._add(f"{slot} {text}", Part("entry", slot, {("value",): text}, f'one of the "{slot.field}"'))


def _as_fields(raw: RawJson) -> dict[Field, str]:
    return {(name,): json.dumps(value) for name, value in raw.items()}


def _rows_in(value: Any, model: type[FlowElement]) -> dict[int | str, RawJson]:
    """The rows by position or by name, or none if any of them is not a row."""
    found = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    rows: dict[int | str, Any] = {row: model.spelled_out(content) for row, content in found}
    return rows if all(isinstance(content, dict) for content in rows.values()) else {}
