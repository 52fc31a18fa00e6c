"""Giving a node another id, with everything that names it."""

import re
from typing import Any

from pydantic import ValidationError

from engine.errors import WaylineError
from engine.flow.document import Raw
from engine.flow.validation import file_fields, part_in
from engine.runtime.fields import EXPRESSION, TEMPLATE, Part, has_mark
from engine.runtime.node import Node, kind_named
from engine.runtime.templates import with_key_renamed
from studio.editing.links import relink
from studio.editing.outline import find, ids_in, walk


def rename_node(flow: Raw, old: str, new: str) -> None:
    if new == old:
        return
    _check_id(flow, new)
    find(flow, old)["id"] = new
    if old in ids_in(flow["nodes"]):  # it had a twin, which keeps what named the two of them
        return
    relink(flow, old, new)
    _rename_in_tests(flow.get("tests"), old, new)
    edges = flow.get("edges", [])
    for edge in edges:
        edge.update({end: new for end in ("from", "to") if edge[end] == old})
    if isinstance(layout := flow.get("layout"), dict):
        flow["layout"] = {new if id == old else id: position for id, position in layout.items()}
    for node, _ in walk(flow["nodes"]):
        _rename_in_templates(node, "nodes", old, new)
        # Several incoming values come as one object, keyed by their sources.
        sources = {edge["from"] for edge in edges if edge["to"] == node["id"]}
        if new in sources and len(sources) > 1:
            _rename_in_input(node, old, new)


def _rename_in_tests(tests: Any, old: str, new: str) -> None:
    in_path = re.compile(rf"(?<![^/]){re.escape(old)}(?=[#\[(/]|$)")
    for test in (test for test in tests if isinstance(test, dict)) if isinstance(tests, list) else ():
        for entries in filter(lambda found: isinstance(found, list), map(test.get, ("answers", "decisions", "path"))):
            for entry in entries or ():
                if isinstance(entry, dict) and isinstance(entry.get("step"), str):
                    entry["step"] = in_path.sub(new, entry["step"])


def _check_id(flow: Raw, id: str) -> None:
    try:
        Node(id=id, kind="")
    except ValidationError as error:
        raise WaylineError(f"An id {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
    if id in ids_in(flow["nodes"]):
        raise WaylineError(f'Another node has the id "{id}". Choose a different one.')


def _rename_in_input(node: Raw, old: str, new: str) -> None:
    if "input" in node:  # its other templates see what this one makes
        node["input"] = with_key_renamed(node["input"], "input", old, new)
        return
    _rename_in_templates(node, "input", old, new)
    for first in node.get("steps", [])[:1]:
        _rename_in_input(first, old, new)


def _rename_in_templates(node: Raw, root: str, old: str, new: str) -> None:
    _rename_in(node, kind_named(node["kind"]) or Node, root, old, new)


def _rename_in(raw: Raw, model: type[Part], root: str, old: str, new: str) -> None:
    for name, field in file_fields(model).items():
        value, part = raw.get(name), part_in(field.annotation)
        is_expression = has_mark(field, EXPRESSION) or (
            name == "value" and "expression" in (raw.get("match"), raw.get("rule"))
        )
        if name in raw and has_mark(field, TEMPLATE):
            raw[name] = with_key_renamed(value, root, old, new)
        elif isinstance(value, str) and is_expression:
            raw[name] = str(with_key_renamed(f"{{%{value}%}}", root, old, new))[2:-2]
        elif part and part is not Node and isinstance(value, list | dict):
            for row in value.values() if isinstance(value, dict) else value:
                if isinstance(row, dict):
                    _rename_in(row, part, root, old, new)
