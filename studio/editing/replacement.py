"""Replacing a draft with a whole flow that a model wrote. The model sees neither the layout nor the saved tests."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel

from engine.errors import Conflict
from engine.flow.document import RawJson
from engine.flow.reading import read
from engine.flow.validation import validate
from engine.flow.writing import canonical
from studio.editing.notes import notes_of, update_or_remove_notes

_KEPT_IF_LEFT_OUT = ("name", "notes", "tests", "scorers")
_COLUMN, _ROW = 320, 180  # the room for one card, with a gap
_MAX_PLACED = 50  # with more new nodes than this, the canvas lays them out

Layout = dict[str, list[Any]]


class AcceptProposal(BaseModel):
    """The edit that accepts what the assistant proposed for the draft with this `content_digest`."""

    flow: dict[str, Any]
    digest: str

    def apply(self, whole: RawJson) -> None:
        if content_digest(whole) != self.digest:
            raise Conflict("The draft has changed since this was proposed, so it was not applied. Ask again.")
        accepted = carried_over(whole, read(json.dumps(self.flow, ensure_ascii=False)), makes_room=True)
        _keep_notes_in_place(whole, accepted)
        whole.clear()
        whole.update(accepted)


def content_digest(flow: RawJson) -> str:
    """A hash of all that a proposal could overwrite. It leaves out positions and saved tests, which are kept."""

    def content(level: RawJson) -> RawJson:
        notes = [(note.id, note.text) for note in notes_of(level.get("notes"))]
        return level | {"notes": notes, "flows": {name: content(one) for name, one in level.get("flows", {}).items()}}

    # The canonical form, since an edit works on rows that are spelled out, and a file has their short form.
    return hashlib.sha256(json.dumps(content(without_layout_and_tests(canonical(flow)))).encode()).hexdigest()


def _keep_notes_in_place(old: RawJson, new: RawJson) -> None:
    now, then = ({note.id: note.position for note in notes_of(flow.get("notes"))} for flow in (old, new))
    update_or_remove_notes(new, {id: {"position": list(now[id])} for id in then if now.get(id, then[id]) != then[id]})
    for name, inner in new.get("flows", {}).items():
        _keep_notes_in_place(old.get("flows", {}).get(name, {}), inner)


def without_layout_and_tests(flow: RawJson) -> RawJson:
    """The flow as a model reads it. Tests are long, and hold the data of past runs."""
    own = {key: value for key, value in flow.items() if key not in ("layout", "tests")}
    if "flows" in flow:
        own["flows"] = {name: without_layout_and_tests(inner) for name, inner in flow["flows"].items()}
    return own


def carried_over(old: RawJson, new: RawJson, *, makes_room: bool = False) -> RawJson:
    """The new flow, with the old one's positions for the nodes that are still there, and the parts that it left out.

    If it `makes_room`, whatever follows an inserted node moves to the right.
    """
    flow = {key: old[key] for key in _KEPT_IF_LEFT_OUT if key in old} | new
    ids = ["start", "end", *(node["id"] for node in new.get("nodes", []))]
    known = _layout_of(old) | _layout_of(new)
    layout = {id: known[id] for id in ids if id in known}
    if layout.keys() - {"start", "end"}:  # or else the canvas lays the whole flow out
        flow["layout"] = _with_new_nodes(layout, set(ids) - layout.keys(), new.get("edges", []), makes_room)
    if "flows" in new:
        before = old.get("flows", {})
        flow["flows"] = {
            name: carried_over(before.get(name, {}), inner, makes_room=makes_room)
            for name, inner in new["flows"].items()
        }
    return flow


def _layout_of(flow: RawJson) -> Layout:
    return validate({"layout": flow.get("layout", {})})[0].layout


def _with_new_nodes(layout: Layout, unplaced: set[str], edges: list[RawJson], makes_room: bool) -> Layout:
    """Put each new node to the right of one that leads to it, and as far down as it takes to be clear of the others."""
    layout, waiting = dict(layout), set(unplaced if len(unplaced) <= _MAX_PLACED else ())
    while edge := next((edge for edge in edges if edge["to"] in waiting and edge["from"] in layout), None):
        x, y = layout[edge["from"]]
        x += _COLUMN // 2 if edge["from"] == "start" else _COLUMN
        targets = (one["to"] for one in edges if makes_room and one["from"] == edge["to"] and one["to"] in layout)
        ahead = [left for id in targets if layout[edge["from"]][0] < (left := layout[id][0]) < x + _COLUMN]
        if ahead:
            first, shift = min(ahead), x + _COLUMN - min(ahead)
            layout = {id: [left + shift * (left >= first), top] for id, (left, top) in layout.items()}
        for top in sorted(top for left, top in layout.values() if abs(left - x) < 0.8 * _COLUMN):
            y = top + _ROW if abs(top - y) < _ROW else y
        layout[edge["to"]] = [x, y]
        waiting.remove(edge["to"])
    return layout
