"""What a flow can be built from in this studio: kinds, tools, saved flows, and what Settings holds."""

import json
from functools import cached_property
from typing import Any

from engine.connections import connection_types
from engine.flow.document import Document, RawJson
from engine.flow.writing import canonical
from engine.nodes import Agent
from engine.runs import retrieval
from engine.runtime.definition.fields import AGENT, CALLABLE, COLLECTION, FLOW, MODEL, NODE, SKILL, TOOL
from engine.runtime.definition.tools import ToolFunction
from engine.services import Principal, Services
from studio.editing.changes import Add
from studio.editing.palette import Mark, PaletteItem, palette_items


class Catalog:
    """The catalog for one flow, which cannot be its own sub-flow. Its methods block."""

    def __init__(self, services: Services, principal: Principal, flow_id: str) -> None:
        self._services, self._principal, self._flow_id = services, principal, flow_id
        self.tools = services.tools

    def palette(self) -> list[PaletteItem]:
        """The kinds, tools, saved flows and connections that can be added."""
        saved = self._saved_names | {MODEL: self._services.flows.chat_models(self._principal, self._flow_id)}
        return palette_items(self.tools, self._saved_flow_names(), saved)

    def default_model(self) -> str | None:
        """The model of a node that names none, in a flow that names none."""
        return self._services.authoring.default_model(self._principal, self._flow_id)

    def field_choices(self, document: Document) -> dict[str, list[str]]:
        """What a field can name, by the name of its mark."""
        nodes = document.ids()
        offers = {
            TOOL: list(self.tools),
            FLOW: [*document.flows, *self._saved_flow_names()],
            NODE: list(nodes),
            AGENT: [id for id, node in nodes.items() if isinstance(node, Agent)],
            CALLABLE: [*nodes, *self.tools],
            SKILL: [skill.name for skill in document.skills],
        }
        return {mark.name: names for mark, names in offers.items()} | self.saved_choices()

    def saved_choices(self) -> dict[str, list[str]]:
        """Those of `field_choices` that are in Settings, and so change while the flow does not."""
        names = self._saved_names
        offers = {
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

    @cached_property
    def _saved_names(self) -> dict[Mark, list[str]]:
        return self._services.flows.reference_choices(self._principal, self._flow_id)

    def _saved_flow_names(self) -> list[str]:
        return self._services.flows.other_flow_names(self._principal, self._flow_id)


def _starter_args(function: ToolFunction[..., Any]) -> RawJson:
    """The `args` of a new tool node. One required argument needs none: it gets the input."""
    first, *others = function.required or [""]
    return {first: "{{ input }}", **dict.fromkeys(others, "")} if others else {}
