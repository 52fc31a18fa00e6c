"""Everything that the inspector shows of the selected node, or of the flow when none is selected."""

from dataclasses import dataclass, field

from engine.errors import Problem, StepError
from engine.flow.document import Document
from engine.nodes import Router
from engine.runtime.history import History
from engine.runtime.node import KINDS, Node
from studio.editing.form import Form, form_for
from studio.editing.open_flow import OpenFlow
from studio.editing.outline import find
from studio.editing.picture import about, kind_title
from studio.editing.reach import Reach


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
    can_be_tried: bool = False


def inspect(flow: OpenFlow, node: Node | None, last: History | None) -> Inspection:
    if node is None:
        return Inspection(form=form_for(Document, flow.raw(), lambda name, value: ""))
    model, reach = KINDS.get(node.kind), Reach(flow.document, node, last)
    return Inspection(
        node=node.id,
        kind=node.kind,
        title=kind_title(node.kind),
        icon=node.icon,
        about=about(model) if model else "This version does not know this kind.",
        form=form_for(model or Node, find(flow.raw(), node.id), reach.preview),
        names=reach.names(),
        problems=[problem for problem in flow.problems if problem.node == node.id],
        can_be_tried=isinstance(node, Router),
    )


def try_text(node: Node | None, text: str) -> str:
    """Which route a text would take."""
    try:
        return f"→ {node.choose(text)}" if isinstance(node, Router) and text else ""
    except StepError:
        return "No route matches, so the run would fail."
