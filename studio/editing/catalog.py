"""What a flow can be built from in this studio: kinds, tools, saved flows, and what Settings holds."""

import json
from typing import Any

from engine.flow.document import Document, Raw
from engine.flow.validation import validate
from engine.flow.writing import canonical
from engine.nodes import Agent
from engine.runs import retrieval
from engine.runtime.fields import AGENT, CALLABLE, COLLECTION, FLOW, NODE, SECRET, SERVER, SKILL, TOOL
from engine.runtime.node import all_kinds
from engine.runtime.tools import Function, Toolbox
from engine.servers import settings
from engine.store import Store
from studio.editing.changes import Add
from studio.editing.picture import about, card_of, kind_title


class Catalog:
    """The catalog for one flow, which cannot be its own sub-flow. Its methods block."""

    def __init__(self, store: Store, tools: Toolbox, flow_id: str) -> None:
        self.store, self.tools, self._flow_id = store, tools, flow_id

    def palette(self) -> list[dict[str, Any]]:
        """Each item has the `card` that stands for it on the canvas until it is saved."""
        kinds = all_kinds()
        starters, _ = validate({"nodes": [{"id": "new", "kind": kind, **kinds[kind].starter} for kind in kinds]})
        cards = {node.kind: card_of(starters, node) for node in starters.nodes}

        def item(kind: str, title: str, about: str, group: str = "") -> dict[str, Any]:
            looks = {"title": title, "about": about, "icon": kinds[kind].icon, "group": group, "card": cards[kind]}
            return {"kind": kind, "name": title if group else "", "nestable": kinds[kind].nestable, **looks}

        return [
            *(item(kind, kind_title(model, kind), about(model)) for kind, model in kinds.items()),
            *(item("tool", name, function.description, "Tools") for name, function in self.tools.items()),
            *(item("flow", name, "Copy this flow in, as one step.", "Saved flows") for name in self._saved_names()),
        ]

    def offers(self, document: Document) -> dict[str, list[str]]:
        """What a field can name, by the name of its mark."""
        store, nodes = self.store, document.ids()
        offers = {
            TOOL: list(self.tools),
            SECRET: [secret.name for secret in store.secrets.all()],
            FLOW: [*document.flows, *self._saved_names()],
            NODE: list(nodes),
            AGENT: [id for id, node in nodes.items() if isinstance(node, Agent)],
            CALLABLE: [*nodes, *self.tools],
            SKILL: [skill.name for skill in document.skills],
            COLLECTION: [*(collection.name for collection in store.collections.all()), retrieval.SAMPLE],
            SERVER: [*(server.name for server in store.servers.all()), settings.SAMPLE],
        }
        return {mark.name: names for mark, names in offers.items()}

    def filled_in(self, add: Add) -> Add:
        """With what a tool or a saved flow from the palette brings along."""
        if add.name and add.kind == "tool":
            add.fields = {"tool": add.name, "args": _starter_args(self.tools[add.name])}
        elif add.name:
            add.fields, add.flows = {"flow": add.name}, {add.name: self.saved(add.name) or {}}
        return add

    def saved(self, name: str) -> Raw | None:
        """The saved flow of this name that was edited last, as it would be copied in."""
        row = self.store.flows.latest_named(name, other_than=self._flow_id)
        return row and canonical({key: value for key, value in json.loads(row.document).items() if key != "tests"})

    def _saved_names(self) -> list[str]:
        return self.store.flows.names(other_than=self._flow_id)


def _starter_args(function: Function[..., Any]) -> Raw:
    """One required argument needs none: it gets the input."""
    first, *others = function.required or [""]
    return {first: "{{ input }}", **dict.fromkeys(others, "")} if others else {}
