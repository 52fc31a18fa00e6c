"""What a node's card shows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from engine.errors import Problem
from engine.flow.document import Document
from engine.flow.validation import UnreadableNode
from engine.nodes.agent.config import ToolApproval
from engine.nodes.agent.node import Agent
from engine.nodes.approval_rules import describe_people
from engine.runtime.definition.fields import FLOW, MODEL
from engine.runtime.definition.node import Node
from engine.values import shorten
from studio.editing.levels import sub_flow_of

ViewJson = dict[str, Any]
KeyOf = Callable[[str], str]  # from a node's id. Where nothing can be edited, the two are the same.

_SHOWN_LENGTH = 160  # characters of a text. The card cuts it shorter, and its tooltip has this much.
_SEARCHED_LENGTH = 2000  # characters of a node


class Cards:
    """The cards of one flow or sub-flow. `model` is the one that it inherits."""

    def __init__(
        self, document: Document, problems: Sequence[Problem] = (), key_of: KeyOf = str, model: str | None = None
    ) -> None:
        self._document, self._key_of, self._model = document, key_of, document.model or model
        self._problems: dict[str | None, list[ViewJson]] = defaultdict(list)
        for problem in problems:
            self._problems[problem.node].append({"severity": problem.severity, "message": problem.message})
        self._locks: dict[str, list[str]] = defaultdict(list)
        for node in document.all_nodes():
            for tool, terms in _gates(node):
                self._locks[tool].append(f"From {node.id}: {terms}")

    def view(self, node: Node) -> ViewJson:
        """One node's card, in the shape of `CardView`."""
        document = self._document
        return {
            "id": node.id,
            "key": self._key_of(node.id),
            "kind": node.kind,
            "kindTitle": kind_title(type(node), node.kind),
            "icon": node.icon,
            "title": shorten(node.label) or node.id,
            "summary": _shown(node.summary()),
            **self._details(node),
            "words": self._searched_words(node),
            "ports": [] if isinstance(node, UnreadableNode) else node.ports(),
            "sidePorts": node.side_ports(),
            "nestable": node.nestable,
            "roles": list(node.roles),
            "equipment": [
                name
                for role, name in node.uses()
                if node.roles and role != "function" and name and not document.node(name)
            ],
            "opens": any(node.marked(FLOW).values()),
            "order": node.order,
            "steps": [self.view(child) for child in node.children()] if node.steps_field() else None,
            "problems": self._problems.get(node.id, []),
        }

    def _details(self, node: Node) -> ViewJson:
        """The parts that few cards have. The empty ones are left out, which keeps a large flow's view small."""
        details = {
            "isCode": node.summary_is_code,
            "facts": [{"icon": icon, "text": _shown(text)} for icon, text in node.facts()],
            "rules": [(port, _shown(rule)) for port, rule in node.port_rules().items()],
            "gates": _gates(node),
            "lock": "\n".join(self._locks.get(node.id, [])[:5]),
        }
        shown: ViewJson = {name: value for name, value in details.items() if value}
        if node.calls_model():
            shown["model"] = _shown(next(iter(node.marked(MODEL).values()), self._model) or "")
        return shown

    def _searched_words(self, node: Node) -> str:
        own = node.model_dump(exclude_defaults=True, exclude={"steps", "id", "kind", "label"})
        inner = sub_flow.all_nodes() if (sub_flow := sub_flow_of(self._document, node)) else ()
        words = _strings_in(own) + [word for step in inner for word in (step.id, step.label) if word]
        return shorten(" ".join(words), _SEARCHED_LENGTH)


def kind_title(model: type[Node], kind: str) -> str:
    return model.caption or kind.capitalize()


def kind_description(model: type[Node]) -> str:
    """The first line of a kind's docstring."""
    return (model.__doc__ or "").strip().partition("\n")[0]


def _shown(text: str) -> str:
    return shorten(text, _SHOWN_LENGTH)


def _gates(node: Node) -> list[tuple[str, str]]:
    """Each of an agent's tools that needs approval, with the terms."""
    return [(tool, _terms(gate)) for tool, gate in node.gates()] if isinstance(node, Agent) else []


def _terms(gate: ToolApproval) -> str:
    return _shown(f"Needs approval{f' if {gate.when}' if gate.when else ''} ({describe_people(gate)})")


def _strings_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [word for part in (value.values() if isinstance(value, dict) else value) for word in _strings_in(part)]
    return [value] if isinstance(value, str) else []
