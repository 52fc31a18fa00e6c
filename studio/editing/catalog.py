"""What a flow can be built from in this studio: kinds, tools, saved flows, and what Settings holds."""

import json
from typing import Any

from engine.connections import connection_types
from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.flow.writing import canonical
from engine.nodes import Agent
from engine.runs import retrieval
from engine.runtime.definition.fields import AGENT, CALLABLE, COLLECTION, FLOW, NODE, SKILL, TOOL
from engine.runtime.definition.node import all_kinds
from engine.runtime.definition.tools import ToolFunction
from engine.services import Principal, Services
from studio.editing.changes import Add
from studio.editing.graph_view import card_view, kind_description, kind_title

_GROUPS = {  # the palette's headings. A kind from a package comes after them.
    "Agents and people": ("agent", "reflexion", "approval", "ask"),
    "Logic": ("router", "pipeline", "parallel", "loop", "map", "join", "wait", "flow"),
    "Data": ("template", "set", "code", "extract", "file", "retrieve", "index"),
    "Other systems": ("http", "api", "sql", "mail", "mcp", "tool"),
}


class Catalog:
    """The catalog for one flow, which cannot be its own sub-flow. Its methods block."""

    def __init__(self, services: Services, principal: Principal, flow_id: str) -> None:
        self._services, self._principal, self._flow_id = services, principal, flow_id
        self.tools = services.tools

    def palette(self) -> list[dict[str, Any]]:
        """The kinds, tools and saved flows that can be added.

        Each item has the `card` that stands for it on the canvas until it is saved.
        """
        kinds = {name: kind for name, kind in all_kinds().items() if kind.is_in_palette}
        starters, _ = validate({"nodes": [{"id": "new", "kind": kind, **kinds[kind].starter} for kind in kinds]})
        cards = {node.kind: card_view(starters, node) for node in starters.nodes}

        def item(kind: str, title: str, kind_description: str, group: str, name: str = "") -> dict[str, Any]:
            looks = {
                "title": title,
                "about": kind_description,
                "icon": kinds[kind].icon,
                "group": group,
                "card": cards[kind],
            }
            return {"kind": kind, "name": name, "nestable": kinds[kind].nestable, **looks}

        groups = {kind: group for group, members in _GROUPS.items() for kind in members if kind in kinds}
        groups |= {kind: "More" for kind in kinds if kind not in groups}
        return [
            *(
                item(kind, kind_title(kinds[kind], kind), kind_description(kinds[kind]), group)
                for kind, group in groups.items()
            ),
            *(item("tool", name, function.description, "Tools", name) for name, function in self.tools.items()),
            *(
                item("flow", name, "Copy this flow in, as one step.", "Saved flows", name)
                for name in self._saved_flow_names()
            ),
        ]

    def field_choices(self, document: Document) -> dict[str, list[str]]:
        """What a field can name, by the name of its mark."""
        names, nodes = self._services.flows.reference_choices(self._principal, self._flow_id), document.ids()
        offers = {
            TOOL: list(self.tools),
            FLOW: [*document.flows, *self._saved_flow_names()],
            NODE: list(nodes),
            AGENT: [id for id, node in nodes.items() if isinstance(node, Agent)],
            CALLABLE: [*nodes, *self.tools],
            SKILL: [skill.name for skill in document.skills],
            COLLECTION: [*names[COLLECTION], retrieval.SAMPLE],
            **{one.reference(): [*sorted(names[one.reference()]), *one.samples] for one in connection_types().values()},
        }
        return {mark.name: names for mark, names in offers.items()}

    def fill_in_palette_fields(self, add: Add) -> Add:
        """The `Add`, with the fields and sub-flows that a tool or a saved flow from the palette needs."""
        if add.name and add.kind == "tool":
            add.fields = {"tool": add.name, "args": _starter_args(self.tools[add.name])}
        elif add.name:
            add.fields, add.flows = {"flow": add.name}, {add.name: self.saved_flow(add.name) or {}}
        return add

    def saved_flow(self, name: str) -> RawJson | None:
        """The saved flow of this name that was edited last, as it would be copied in."""
        flow = self._services.flows.other_flow_named(self._principal, self._flow_id, name)
        return flow and canonical({key: value for key, value in flow.raw().items() if key != "tests"})

    def load_flow_version(self, number: int) -> RawJson:
        """An earlier version of this flow."""
        return json.loads(self._services.flows.document(self._principal, self._flow_id, number))

    def test_case_from_run(self, run: str) -> RawJson:
        """A run, as an entry for this flow's `tests`."""
        return self._services.history.as_test(self._principal, run)

    def _saved_flow_names(self) -> list[str]:
        return self._services.flows.other_flow_names(self._principal, self._flow_id)


def _starter_args(function: ToolFunction[..., Any]) -> RawJson:
    """The `args` of a new tool node. One required argument needs none: it gets the input."""
    first, *others = function.required or [""]
    return {first: "{{ input }}", **dict.fromkeys(others, "")} if others else {}
