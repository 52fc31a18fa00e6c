"""Keys: identities of a flow's nodes and rows that a rename or a move does not change. They are not in the file."""

import secrets
from collections.abc import Iterator
from functools import cache
from hashlib import blake2s
from typing import NamedTuple

from engine.flow.document import Document, Edge, RawJson
from engine.flow.validation import element_type, fields_by_alias
from engine.runtime.definition.fields import PORT, FlowElement, has_mark
from engine.runtime.definition.node import Node, find_kind
from studio.editing.flow_json import walk

PREFIX = "~"  # which no id has


class NodeOrRowAddress(NamedTuple):
    """Where a node is in one version of a file, or with `field` and `row`, where one of its rows is."""

    level: tuple[str, ...]  # the names in `flows` that lead to its sub-flow
    node: str  # empty for the flow's own rows
    field: str = ""
    row: int | str = ""


Keys = dict[NodeOrRowAddress, str]
Parts = dict[NodeOrRowAddress, object]


def nodes_and_rows_of(flow: RawJson, level: tuple[str, ...] = ()) -> Parts:
    """The JSON of each node and row. Rows are spelled out in place. Of two nodes with one id, the first counts."""
    parts: Parts = dict(_walk_rows(NodeOrRowAddress(level, ""), flow, Document))
    for node, _ in walk(flow.get("nodes", [])):
        if parts.setdefault(address := NodeOrRowAddress(level, node["id"]), node) is node:
            parts.update(_walk_rows(address, node, find_kind(node["kind"]) or Node))
    for name, inner in flow.get("flows", {}).items():
        parts |= nodes_and_rows_of(inner, (*level, name))
    return parts


def with_default_keys(parts: Parts, stored: Keys) -> Keys:
    """A key for each part. One that the editor has neither made nor moved has a key that follows from its address."""
    keys = {address: stored[address] for address in parts if address in stored}
    taken = set(keys.values())
    for address in parts.keys() - keys.keys():
        keys[address] = _default_key(address)
        while keys[address] in taken:
            keys[address] += "+"
    return keys


def without_default_keys(keys: Keys) -> Keys:
    return {address: key for address, key in keys.items() if key != _default_key(address)}


def keys_after_edit(keys: Keys, before: Parts, after: Parts, first_new: str | None = None) -> Keys:
    """The keys after an edit, in which the first new node, or else the first new row, gets `first_new`.

    Edits work in place, so the same Python object keeps its key. So does one that has replaced another at its address.
    """
    by_object = {id(part): keys[address] for address, part in before.items()}
    found = {address: by_object.pop(id(part)) for address, part in after.items() if id(part) in by_object}
    free = set(keys.values()) - set(found.values())
    offered = iter([first_new] if first_new and first_new not in keys.values() else [])
    for address in sorted((address for address in after if address not in found), key=lambda new: bool(new.field)):
        found[address] = keys[address] if keys.get(address) in free else next(offered, PREFIX + secrets.token_hex(6))
    return found


def port_keys(node: Node, level: tuple[str, ...], keys: Keys) -> dict[str, str]:
    """The keys of a node's renamable ports, by name: that of the row that names one, or else its field."""
    found: dict[str, str] = {}
    for field, part in row_fields(type(node)).items():
        for naming in _port_fields(part):
            for index, row in enumerate(getattr(node, field)):
                name: str = getattr(row, naming)
                found.setdefault(name, keys.get(NodeOrRowAddress(level, node.id, field, index)) or name)
    return {name: PREFIX + field for field, name in node.marked(PORT).items()} | found


@cache
def _port_fields(part: type[FlowElement]) -> list[str]:
    return [name for name, field in fields_by_alias(part).items() if has_mark(field, PORT)]


def _default_key(address: NodeOrRowAddress) -> str:
    return PREFIX + blake2s(ascii(tuple(address)).encode(), digest_size=6).hexdigest()


def _walk_rows(
    owner: NodeOrRowAddress, raw: RawJson, model: type[FlowElement]
) -> Iterator[tuple[NodeOrRowAddress, object]]:
    for field, part in row_fields(model).items():
        if isinstance(rows := raw.get(field), list | dict):
            for row in list(rows) if isinstance(rows, dict) else range(len(rows)):
                rows[row] = part.spelled_out(rows[row])
                if isinstance(rows[row], dict):
                    yield owner._replace(field=field, row=row), rows[row]


@cache
def row_fields(model: type[FlowElement]) -> dict[str, type[FlowElement]]:
    return {
        name: part
        for name, field in fields_by_alias(model).items()
        if (part := element_type(field.annotation)) and part not in (Node, Document, Edge, field.annotation)
    }
