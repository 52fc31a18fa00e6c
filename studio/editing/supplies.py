"""What a flow can be built from in this studio: kinds, tools, saved flows, and what Settings holds."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from engine.flow.document import Raw
from engine.flow.skill_files import with_skill
from engine.flow.skill_folders import from_bytes
from engine.flow.writing import canonical
from engine.nodes import Agent
from engine.runs import retrieval
from engine.runtime.fields import AGENT, CALLABLE, COLLECTION, FLOW, NODE, SECRET, SERVER, SKILL, TOOL
from engine.runtime.node import all_kinds
from engine.runtime.tools import Function, Toolbox
from engine.servers import settings
from engine.store import Store
from studio.editing.changes import Add, Arrange, Connect, Delete, Move
from studio.editing.clipboard import Duplicate, Paste
from studio.editing.entries import SetField
from studio.editing.form import Offers
from studio.editing.links import Attach
from studio.editing.notes import AddNote, WriteNote
from studio.editing.open_flow import Edit, OpenFlow
from studio.editing.outline import find
from studio.editing.picture import about, kind_title
from studio.editing.sub_flows import CopyIn, Group

_CHANGES = TypeAdapter(
    Annotated[
        Add | Move | Arrange | Connect | Delete | Group | Attach | Paste | Duplicate | AddNote | WriteNote,
        Field(discriminator="op"),
    ]
)


@dataclass
class AddSkill:
    skill: Raw
    notes: list[str]  # on what was left out

    def apply(self, flow: Raw) -> None:
        with_skill(flow, self.skill)


class Supplies:
    """Its methods block."""

    def __init__(self, store: Store, tools: Toolbox, flow: OpenFlow) -> None:
        self._store, self.tools, self._flow = store, tools, flow

    def palette(self) -> list[dict[str, Any]]:
        kinds = all_kinds()

        def item(kind: str, title: str, about: str, group: str = "") -> dict[str, Any]:
            looks = {"title": title, "about": about, "icon": kinds[kind].icon, "group": group}
            return {"kind": kind, "name": title if group else "", "nestable": kinds[kind].nestable, **looks}

        return [
            *(item(kind, kind_title(model, kind), about(model)) for kind, model in kinds.items()),
            *(item("tool", name, function.description, "Tools") for name, function in self.tools.items()),
            *(item("flow", name, "Copy this flow in, as one step.", "Saved flows") for name in self._saved_names()),
        ]

    def offers(self, without: str = "") -> Offers:
        """`without` is the node that is being edited."""
        store, document = self._store, self._flow.document
        nodes = {node.id: node for node in document.all_nodes() if node.id != without}
        return {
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

    def skill(self, file: bytes) -> AddSkill:
        """The edit that imports a SKILL.md, or a ZIP archive of its folder."""
        found = from_bytes(file, [*self._flow.document.ids(), *self.tools])
        return AddSkill(found.skill, found.notes)

    def change(self, reported: dict[str, Any]) -> Edit:
        """The edit for a gesture on the canvas."""
        change = _CHANGES.validate_python(reported)
        if isinstance(change, Add) and change.name and change.kind == "tool":
            change.fields = {"tool": change.name, "args": _starter_args(self.tools[change.name])}
        elif isinstance(change, Add) and change.name:
            change.fields, change.flows = {"flow": change.name}, {change.name: self.saved(change.name) or {}}
        return change

    def entry(self, entry: SetField) -> Edit:
        """The edit for a field. Choosing a saved flow copies it in."""
        is_flow = entry.path == ["flow"] and find(self._flow.raw(), entry.node)["kind"] == "flow"
        if is_flow and not self._flow.document.sub_flow(entry.text) and (saved := self.saved(entry.text)):
            return CopyIn(node=entry.node, name=entry.text, saved=saved)
        return entry

    def saved(self, name: str) -> Raw | None:
        """The saved flow of this name that was edited last, as it would be copied in."""
        row = self._store.flows.latest_named(name, other_than=self._flow.row.id)
        return row and canonical({key: value for key, value in json.loads(row.document).items() if key != "tests"})

    def _saved_names(self) -> list[str]:
        return self._store.flows.names(other_than=self._flow.row.id)


def _starter_args(function: Function[..., Any]) -> Raw:
    """One required argument needs none: it gets the input."""
    first, *others = function.required or [""]
    return {first: "{{ input }}", **dict.fromkeys(others, "")} if others else {}
