"""A flow as the canvas draws it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from engine.errors import Problem
from engine.flow.document import Document
from engine.flow.validation import Unreadable
from engine.graph.topology import END, START
from engine.runtime.fields import FLOW
from engine.runtime.node import OUT, Node
from engine.values import shorten
from studio.editing.levels import sub_flow_of
from studio.editing.links import link_id
from studio.editing.notes import notes_of
from studio.editing.outline import edge, edge_id

Picture = dict[str, Any]

_SEARCHED = 2000  # characters of a node


def picture_of(document: Document, problems: Sequence[Problem] = (), within: str = "") -> Picture:
    found: dict[str | None, list[Problem]] = defaultdict(list)
    for problem in problems:
        found[problem.node].append(problem)
    topology = document.topology()
    cards = {START: _terminal(START, [OUT])}
    for node in document.nodes:
        cards.setdefault(
            node.id, _card(document, node, found)
        )  # of two with one id, the second shows once the first is renamed
    cards[END] = _terminal(END, [])
    for link in topology.links:  # an edge from a port that does not exist is drawn too, so that it can be deleted
        card = cards[link.source]
        if link.port not in card["ports"] + card["sidePorts"]:
            card["ports"].append(link.port)
    return {
        "within": within,
        "nodes": [{**card, "position": document.layout.get(id)} for id, card in cards.items()],
        "edges": [{"id": edge_id(edge(*k)), **k._asdict(), "back": topology.is_back(k)} for k in topology.links]
        + _links(document),
        "notes": [note.model_dump(mode="json") for note in notes_of(document.notes)],
    }


def _links(document: Document) -> list[Picture]:
    """A step in a frame has no handles of its own, so its links leave from the frame, and end at one."""
    holder = {inner.id: node.id for node in document.nodes for inner in node.walk()}
    links: dict[str, Picture] = {}
    for node in document.all_nodes():
        for role, other in document.linked_from(node):
            ends = {"source": holder[node.id], "port": f"{role}@{node.id}", "target": holder[other.id]}
            is_back = any(
                (link["source"], link["target"]) == (ends["target"], ends["source"]) for link in links.values()
            )
            id = link_id(node.id, role, other.id)
            links[id] = {
                "id": id,
                **ends,
                "back": is_back,
                "link": {"source": node.id, "role": role, "target": other.id},
            }
    return list(links.values())


def kind_title(model: type[Node], kind: str) -> str:
    return model.caption or kind.capitalize()


def about(model: type[Node]) -> str:
    return (model.__doc__ or "").strip().partition("\n")[0]


def _words(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [word for part in (value.values() if isinstance(value, dict) else value) for word in _words(part)]
    return [value] if isinstance(value, str) else []


def _terminal(id: str, ports: list[str]) -> Picture:
    return {"id": id, "kind": id, "title": id.capitalize(), "ports": ports, "sidePorts": [], "isTerminal": True}


def _card(document: Document, node: Node, found: dict[str | None, list[Problem]]) -> Picture:
    own = node.model_dump(exclude_defaults=True, exclude={"steps", "id", "kind", "label"})
    inner = list(sub_flow.all_nodes()) if (sub_flow := sub_flow_of(document, node)) else []
    return {
        "id": node.id,
        "kind": node.kind,
        "kindTitle": kind_title(type(node), node.kind),
        "icon": node.icon,
        "title": shorten(node.label) or node.id,
        "summary": shorten(node.summary(), 160),
        "words": shorten(
            " ".join(_words(own) + [word for step in inner for word in (step.id, step.label) if word]), _SEARCHED
        ),
        "ports": [] if isinstance(node, Unreadable) else node.ports(),
        "sidePorts": node.side_ports(),
        "nestable": node.nestable,
        "roles": list(node.roles),
        "equipment": [
            name for role, name in node.uses() if node.roles and role != "function" and name and not document.node(name)
        ],
        "opens": any(node.marked(FLOW).values()),
        "order": node.order,
        "steps": [_card(document, child, found) for child in node.children()] if node.steps_field() else None,
        "problems": [{"severity": problem.severity, "message": problem.message} for problem in found[node.id]],
    }
