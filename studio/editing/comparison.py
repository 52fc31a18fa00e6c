"""What has changed between two versions of a flow, for the canvas and for the list beside it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from engine.flow.document import RawJson
from engine.flow.validation import validate
from studio.editing.cards import ViewJson
from studio.editing.flow_json import walk
from studio.editing.graph_view import graph_view
from studio.editing.word_diff import DiffSegment, to_plain_text, word_diff

_NOT_SETTINGS = ("nodes", "edges", "flows", "layout", "tests", "notes")


@dataclass
class FieldChange:
    """How one field differs, word by word."""

    name: str
    pieces: list[DiffSegment]


@dataclass
class Change:
    """How one part of a flow differs between two versions."""

    title: str
    change: str  # added, removed or changed
    fields: list[FieldChange] = field(default_factory=list)


def changes_between(old: RawJson, new: RawJson, prefix: str = "", *, in_full: bool = False) -> Iterator[Change]:
    """The differences in settings, nodes, edges and sub-flows, in that order. `in_full` lists what is added, too."""
    settings = [{key: value for key, value in _comparable_settings(flow).items() if value} for flow in (old, new)]
    if fields := _field_changes(*settings):
        yield Change(f"{prefix}Flow", "changed", fields)
    before, after = _comparable_nodes(old), _comparable_nodes(new)
    for id, change in _diff_keys(before, after).items():
        has_fields = change == "changed" or (in_full and change == "added")
        yield Change(prefix + id, change, _field_changes(before.get(id, {"id": id}), after[id]) if has_fields else [])
    for title, change in _diff_keys(_comparable_edges(old), _comparable_edges(new)).items():
        yield Change(prefix + title, change)
    before, after = old.get("flows", {}), new.get("flows", {})
    for name, change in _diff_keys(before, after).items():
        if change != "changed":
            yield Change(f"{prefix}Sub-flow {name}", change)
        if change == "changed" or (in_full and change == "added"):
            yield from changes_between(before.get(name, {}), after[name], f"{prefix}{name} / ", in_full=in_full)


def graph_diff(old: RawJson, new: RawJson) -> ViewJson:
    """The new flow, with what is gone drawn where it was. Each card and edge that differs has a `change`."""
    before, after = (graph_view(validate(flow)[0]) for flow in (old, new))
    changes = _diff_keys(_comparable_nodes(old), _comparable_nodes(new))
    for id, node in _comparable_nodes(new).items():
        if (name := node.get("flow")) and old.get("flows", {}).get(str(name)) != new.get("flows", {}).get(str(name)):
            changes.setdefault(id, "changed")

    def merged(was: list[ViewJson], now: list[ViewJson]) -> list[ViewJson]:
        cards, known = list(now), {card["id"]: card for card in was}
        for position, card in enumerate(was):
            if changes.get(card["id"]) == "removed":
                cards.insert(position, card)
        for card in cards:
            card["change"] = changes.get(card["id"])
            if card.get("steps") is not None and card["change"] != "removed":
                card["steps"] = merged(known.get(card["id"], {}).get("steps") or [], card["steps"])
        return cards

    nodes = merged(before["nodes"], after["nodes"])
    drawn, edges = {card["id"] for card in nodes}, [{e["id"]: e for e in side["edges"]} for side in (before, after)]
    wires = [
        edge | {"change": "added" if id not in edges[0] else "removed" if id not in edges[1] else None}
        for id, edge in (edges[0] | edges[1]).items()
        if {edge["source"], edge["target"]} <= drawn
    ]
    if "removed" in changes.values():  # its place may have been taken since
        nodes = [card | {"position": None} for card in nodes]
    return after | {"nodes": nodes, "edges": wires, "notes": []}


def _diff_keys(before: RawJson, after: RawJson) -> dict[str, str]:
    """Whether each key that differs was added, removed or changed."""
    differing = (key for key in after | before if json.dumps(before.get(key)) != json.dumps(after.get(key)))
    return {key: "added" if key not in before else "removed" if key not in after else "changed" for key in differing}


def _field_changes(before: RawJson, after: RawJson) -> list[FieldChange]:
    return [
        FieldChange(key, word_diff(_text_or_empty(before.get(key)), _text_or_empty(after.get(key))))
        for key in _diff_keys(before, after)
    ]


def _comparable_settings(flow: RawJson) -> RawJson:
    def each(key: str, part: str) -> str:
        entries = found if isinstance(found := flow.get(key), list) else []
        return "\n".join(_text_or_empty(entry.get(part) if isinstance(entry, dict) else entry) for entry in entries)

    own = {key: value for key, value in flow.items() if key not in _NOT_SETTINGS}
    return own | {"notes": each("notes", "text"), "tests": each("tests", "name")}


def _comparable_nodes(flow: RawJson) -> RawJson:
    return {
        node["id"]: node | ({"steps": ", ".join(step["id"] for step in node["steps"])} if "steps" in node else {})
        for node, _ in walk(flow.get("nodes", []))
    }


def _comparable_edges(flow: RawJson) -> RawJson:
    return {
        f"{e['from']}{f' ({port})' if (port := e.get('port')) else ''} → {e['to']}": True for e in flow.get("edges", [])
    }


def _text_or_empty(value: object) -> str:
    return "" if value is None else to_plain_text(value)
