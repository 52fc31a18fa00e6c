"""What a flow can be built from in this studio: kinds, tools, secrets and saved flows."""

import json
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from engine.flow.document import Raw
from engine.flow.writing import canonical
from engine.runtime.fields import FLOW, SECRET, TOOL
from engine.runtime.node import all_kinds
from engine.runtime.tools import Function, Toolbox
from engine.store import Store
from studio.editing.changes import Add, Arrange, Connect, Delete, Move
from studio.editing.entries import SetField
from studio.editing.form import Offers
from studio.editing.open_flow import Edit, OpenFlow
from studio.editing.outline import find
from studio.editing.picture import about, kind_title
from studio.editing.sub_flows import CopyIn, Group

_CHANGES = TypeAdapter(Annotated[Add | Move | Arrange | Connect | Delete | Group, Field(discriminator="op")])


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
            *(item("tool", name, function.description, "Your tools") for name, function in self.tools.items()),
            *(item("flow", name, "Copy this flow in, as one step.", "Saved flows") for name in self._saved_names()),
        ]

    def offers(self) -> Offers:
        secrets = [secret.name for secret in self._store.secrets.all()]
        return {TOOL: list(self.tools), SECRET: secrets, FLOW: [*self._flow.document.flows, *self._saved_names()]}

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
