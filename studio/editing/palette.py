"""The palette's items: kinds, tools, saved flows, and saved connections as nodes that are set to them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine.connections import ConnectionReference, connection_types
from engine.flow.document import RawJson
from engine.flow.validation import fields_by_alias, validate
from engine.runtime.definition.fields import ADVANCED, COLLECTION, MODEL, FieldMark
from engine.runtime.definition.node import Node, all_kinds
from engine.runtime.definition.tools import Toolbox
from studio.editing.cards import Cards, kind_description, kind_title

PaletteItem = dict[str, Any]
Mark = FieldMark | ConnectionReference

# The headings, and a line for each kind that fits the palette's width. A kind from a package comes after them.
_GROUPS = {
    "Agents and people": {
        "agent": "Ask a model, with tools",
        "reflexion": "Revise until a critic agrees",
        "approval": "Have a person sign off",
        "ask": "Ask a person a question",
    },
    "Logic": {
        "router": "Branch by rule or intent",
        "pipeline": "Run steps in order",
        "parallel": "Run steps side by side",
        "loop": "Repeat steps until done",
        "map": "Run steps for each item",
        "join": "Gather branches into one",
        "wait": "Pause for a while",
        "flow": "Run another flow",
    },
    "Data": {
        "template": "Build a text or a value",
        "set": "Write shared variables",
        "code": "Compute with Python",
        "extract": "Read a document or table",
        "file": "Make a text or Excel file",
        "retrieve": "Search your documents",
        "index": "Add to your documents",
    },
    "Other systems": {
        "http": "Call a web service",
        "api": "Use an OpenAPI service",
        "sql": "Query a database",
        "mail": "Send or answer an email",
        "mcp": "Use an MCP server's tools",
        "tool": "Call your Python function",
    },
}


def palette_items(tools: Toolbox, flows: Sequence[str], saved: Mapping[Mark, list[str]]) -> list[PaletteItem]:
    """Everything that can be added. `saved` has the names of what Settings holds, by the mark that refers to it.

    An item has the `card` that stands for it on the canvas until it is saved. Only a connection has `fields`.
    """
    kinds = {name: kind for name, kind in all_kinds().items() if kind.is_in_palette}
    places = {kind: (group, line) for group, lines in _GROUPS.items() for kind, line in lines.items()}
    places |= {kind: ("More", kind_description(model)) for kind, model in kinds.items() if kind not in places}
    plain = {kind: _item(kinds[kind], kind, group, line) for kind, (group, line) in places.items()}

    def named(kind: str, name: str, group: str, line: str) -> PaletteItem:
        return plain[kind] | {"name": name, "title": name, "group": group, "line": line, "about": line}

    return [
        *plain.values(),
        *(named("tool", name, "Tools", function.description) for name, function in tools.items()),
        *(named("flow", name, "Saved flows", "Copy it in, as one step") for name in flows),
        *_connection_items(kinds, saved),
    ]


def _item(model: type[Node], kind: str, group: str, line: str, fields: RawJson | None = None) -> PaletteItem:
    starter, _ = validate({"nodes": [{"id": "new", "kind": kind, **model.starter, **(fields or {})}]})
    return {
        "kind": kind,
        "name": "",
        "title": kind_title(model, kind),
        "line": line,
        "about": kind_description(model),
        "icon": model.icon,
        "group": group,
        "nestable": model.nestable,
        "card": Cards(starter).view(starter.nodes[0]),
    }


def _connection_items(kinds: Mapping[str, type[Node]], saved: Mapping[Mark, list[str]]) -> Iterator[PaletteItem]:
    types = connection_types()
    headings = {MODEL: types["model"].heading, **{one.reference(): one.heading for one in types.values()}}
    for mark, heading in (headings | {COLLECTION: "Collections"}).items():
        users = _kinds_for(mark, kinds) if saved[mark] else {}
        for name in sorted(saved[mark], key=str.casefold):
            for kind, field in users.items():
                line, fields = f"{kind_title(kinds[kind], kind)} node", {field: name}
                yield _item(kinds[kind], kind, heading, line, fields) | {"title": name, "fields": fields}


def _kinds_for(mark: Mark, kinds: Mapping[str, type[Node]]) -> dict[str, str]:
    """The kinds that a connection drops as, each with the field that names it.

    Where some kinds cannot do without one, the others are left out: a mailbox is a Mail, and not an Approval.
    """
    fields = [
        (kind, name, field.is_required())
        for kind, model in kinds.items()
        for name, field in fields_by_alias(model).items()
        if mark in field.metadata and ADVANCED not in field.metadata
    ]
    is_needed = any(is_required for *_, is_required in fields)
    found: dict[str, str] = {}
    for kind, name, is_required in fields:
        is_variant = issubclass(kinds[kind], tuple(kinds[base] for base in found))  # such as a subclass of Agent
        if is_required == is_needed and not is_variant:
            found[kind] = name
    return found
