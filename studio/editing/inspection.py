"""Everything that the inspector shows of the selected node, or of the flow when none is selected."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import JsonValue

from engine.errors import Problem, StepError
from engine.flow.document import Document
from engine.nodes import Router, SubFlow, Tool
from engine.runtime.built_in import BUILT_IN
from engine.runtime.history import History
from engine.runtime.node import Node, kind_named
from engine.runtime.step import template_names
from engine.values import parse_json
from studio.editing.form import Form, form_for
from studio.editing.open_flow import OpenFlow
from studio.editing.outline import find
from studio.editing.picture import about, kind_title
from studio.editing.reach import Reach
from studio.editing.supplies import Supplies

_NO_TOOLS = "To call Python functions, start the studio with: wayline --tools FILE.py"


@dataclass
class Inspection:
    node: str = ""
    kind: str = "flow"
    title: str = "Flow"
    icon: str = "workflow"
    about: str = "Select a node to edit it."
    form: Form = field(default_factory=Form)
    names: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    note: str = ""
    skills: list[str] = field(default_factory=list)
    can_be_tried: bool = False
    has_update: bool = False  # whether its sub-flow differs from the saved flow of that name


def inspect(flow: OpenFlow, node: Node | None, last: History | None, supplies: Supplies) -> Inspection:
    if node is None:
        form = form_for(Document, flow.raw(), lambda name, value: "", supplies.offers())
        return Inspection(
            title="Sub-flow" if flow.level.trail else "Flow",
            form=form,
            skills=[skill.name for skill in flow.document.skills if skill.name],
        )
    model, reach = kind_named(node.kind), Reach(flow.level, node, last)
    return Inspection(
        node=node.id,
        kind=node.kind,
        title=kind_title(model or Node, node.kind),
        icon=node.icon,
        about=about(model) if model else "This version does not know this kind.",
        form=form_for(model or Node, find(flow.raw(), node.id), reach.preview, supplies.offers(node.id)),
        names=reach.names(),
        problems=[problem for problem in flow.level.locate(flow.problems) if problem.node == node.id],
        note=_note(node, supplies),
        can_be_tried=isinstance(node, Router) and not node.calls_model(),
        has_update=isinstance(node, SubFlow)
        and supplies.saved(node.flow) not in (None, flow.raw().get("flows", {}).get(node.flow)),
    )


def _note(node: Node, supplies: Supplies) -> str:
    if not isinstance(node, Tool):
        return ""
    if function := supplies.tools.get(node.tool):
        return f"{function.name}({', '.join(map(str, function.parameters.values()))}) {function.description}"
    return "" if supplies.tools.keys() - BUILT_IN.keys() else _NO_TOOLS


def try_text(document: Document, node: Node | None, text: str) -> str:
    """Which routes a text would take. For an expression, a text that is JSON counts as that value."""
    if not (isinstance(node, Router) and text):
        return ""
    input: JsonValue = text
    with suppress(ValueError):
        input = parse_json(text)
    try:
        ports = asyncio.run(node.choose(text, template_names("", input, input, {}, document.state)))
        return f"→ {', '.join(ports)}"
    except StepError as error:
        return "No route matches, so the run would fail." if error.type == "no-route" else error.message
