"""The three-way merge that takes a change out of an outline, and puts the flow together again."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

from engine.errors import WaylineError
from engine.flow.document import RawJson, SubFlowKeys
from studio.editing.flow_json import ids_in, port_of
from studio.editing.keys import Keys, NodeOrRowAddress
from studio.editing.outline import NAME, POSITION, TOP, Field, Outline, Part, Slot, ids_on_canvas, renamable_ports


class RevertConflict(WaylineError):
    """A change cannot be taken back without harm to later work. Its message ends a sentence."""


class Merge:
    """`current` without the change that led from `before` to `after`. Raises RevertConflict.

    A position is never a conflict: what has been moved since stays where it is.
    """

    def __init__(self, before: Outline, after: Outline, current: Outline) -> None:
        self._before, self._after, self._current = before, after, current
        self._parts = {key: part for key in current | before if (part := self._merged_part(key))}
        self._held = [_by_slot(outline) for outline in (before, after, current, self._parts)]
        self._slots: dict[str, list[Slot]] = defaultdict(list)
        for slot in self._held[-1]:
            self._slots[slot.owner].append(slot)
        self._unplaced = dict(self._parts)
        self.keys: Keys = {}
        self.flow: RawJson = self._build(self._order(TOP)[0], NodeOrRowAddress((), ""))
        for key, part in self._unplaced.items():  # one that was to come back stays away, with whatever held it
            if key in current and part.slot != current[key].slot:
                raise RevertConflict(f"the place that {part.title} came from has been removed or moved since")
            if key in current and part.slot.owner not in self._parts and part.kind != "position":
                raise RevertConflict(f"{part.title} has been put into {current[part.slot.owner].title} since")

    def _merged_part(self, key: str) -> Part | None:
        before, after, current = self._before.get(key), self._after.get(key), self._current.get(key)
        if before == after:
            return current
        if not current:
            return None if after else before
        if not (before and after):  # it is to go, or it is back already
            if _content(current) != _content(before or after or current):
                raise RevertConflict(f"{current.title} has been changed since")
            return before and current
        if before.slot != after.slot and current.slot not in (before.slot, after.slot):
            raise RevertConflict(f"{current.title} has been moved since")
        fields = dict(current.fields)
        for name in before.fields | after.fields:
            old, new, now = (part.fields.get(name) for part in (before, after, current))
            if old in (new, now) or (now != new and _is_position(current, name)):
                continue
            if now != new:
                raise RevertConflict(f'the "{" ".join(name) or "name"}" of {current.title} has been changed since')
            if old is None:
                del fields[name]
            else:
                fields[name] = old
        return replace(current, fields=fields, slot=current.slot if before.slot == after.slot else before.slot)

    def _order(self, slot: Slot) -> list[str]:
        """The keys of the parts in a slot, in order."""
        members = set(self._held[-1][slot])
        before, after, current = ([key for key in held[slot] if key in members] for held in self._held[:3])
        common = set(before) & set(after) & set(current)
        old, new, now = ([key for key in order if key in common] for order in (before, after, current))
        if old != new and now == new:
            return _with_the_rest(before, current)
        if old != new and now != old and (slot.field == "steps" or self._parts[now[0]].kind == "row"):
            raise RevertConflict(f'the "{slot.field}" of {self._parts[slot.owner].title} have been reordered since')
        return _with_the_rest(current, before)

    def _build(self, key: str, address: NodeOrRowAddress) -> Any:
        """The JSON of a part, with all that it holds."""
        part = self._unplaced.pop(key)
        raw = _as_json(part)
        if part.kind == "node":
            address = NodeOrRowAddress(address.level, raw["id"])
        elif part.kind == "flow" and NAME in part.fields:
            address = NodeOrRowAddress((*address.level, json.loads(part.fields[NAME])), "")
        if part.kind in ("node", "row"):
            self.keys.setdefault(address, key)
        for slot in sorted(self._slots[key], key=lambda slot: slot.field in ("edges", "layout")):  # these need nodes
            if slot.field == "edges":
                raw["edges"] = self._edges(slot, raw, address.level)
            else:
                self._fill(raw, slot, address)
        return raw["position"] if part.kind == "position" else raw["value"] if part.kind == "entry" else raw

    def _fill(self, raw: RawJson, slot: Slot, address: NodeOrRowAddress) -> None:
        on_canvas = ids_on_canvas(raw) if slot.field == "layout" else set()
        for index, key in enumerate(self._order(slot)):
            part = self._parts[key]
            name = json.loads(part.fields[NAME]) if NAME in part.fields else None
            if part.kind == "position" and name not in on_canvas and not part.is_loose:
                continue
            held = raw.setdefault(slot.field, [] if name is None else {})
            if not isinstance(held, list if name is None else dict) or (name is not None and name in held):
                raise RevertConflict(f'the "{slot.field}" of {self._parts[slot.owner].title} have been changed since')
            built = self._build(key, address._replace(field=slot.field, row=index if name is None else name))
            if isinstance(held, list):
                held.append(built)
            else:
                held[name] = built

    def _edges(self, slot: Slot, flow: RawJson, level: SubFlowKeys) -> list[RawJson]:
        """The edges, each by its port's present name. One whose node or route has been deleted does not come back."""
        nodes, on_canvas = {node["id"]: node for node in flow.get("nodes", [])}, ids_on_canvas(flow)
        steps, edges = ids_in(flow.get("nodes", [])) - on_canvas, []
        branching = {part.edge["from"] for key in self._held[-1][slot] if (part := self._parts[key]).port}
        ports = {id: renamable_ports(nodes[id], level, self.keys) for id in branching & nodes.keys()}
        for key in self._order(slot):
            part = self._unplaced.pop(key)
            ends = {part.edge["from"], part.edge["to"]}
            names = (name for name, port in ports.get(part.edge["from"], {}).items() if port == part.port)
            port = next(names, None) if part.port else port_of(part.edge)
            if port is not None and (ends <= on_canvas or part.is_loose or self._before.get(key, part).is_loose):
                edges.append(part.edge if port == port_of(part.edge) else part.edge | {"port": port})
            elif key in self._current:
                raise RevertConflict(f"{part.title} has been drawn since")
            elif nested := ends & steps:
                raise RevertConflict(f'"{min(nested)}" has been made a step since, and a step has no edges')
        return edges


def _by_slot(outline: Outline) -> dict[Slot, list[str]]:
    held = defaultdict(list)
    for key, part in outline.items():
        held[part.slot].append(key)
    return held


def _is_position(part: Part, name: Field) -> bool:
    return name == POSITION and part.kind in ("note", "position")


def _content(part: Part) -> tuple[Slot, dict[Field, str]]:
    """What would be lost with a part. The rows in its lists are parts of their own."""
    fields = part.fields.items()
    return part.slot, {name: text for name, text in fields if text != "[]" and not _is_position(part, name)}


def _with_the_rest(order: list[str], other: list[str]) -> list[str]:
    """`order`, with each key that only `other` has after the one that it follows there."""
    known, following, last = set(order), defaultdict[str | None, list[str]](list), None
    for key in other:
        if key in known:
            last = key
        else:
            following[last].append(key)
    return [*following[None], *(one for key in order for one in (key, *following[key]))]


def _as_json(part: Part) -> RawJson:
    raw: RawJson = {}
    for name, text in sorted(part.fields.items(), key=lambda field: len(field[0])):
        if len(name) == 1:
            raw[name[0]] = json.loads(text)
        elif name and isinstance(inner := raw.setdefault(name[0], {}), dict):
            inner[name[1]] = json.loads(text)
        elif name:
            raise RevertConflict(f'the "{name[0]}" of {part.title} has been changed since')
    return raw
