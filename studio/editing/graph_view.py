"""A flow as the canvas draws it."""

from collections.abc import Callable, Sequence

from engine.errors import Problem
from engine.flow.document import Document
from engine.graph.topology import END, START, Link
from engine.runtime.definition.node import OUT
from studio.editing.cards import Cards, KeyOf, ViewJson
from studio.editing.notes import notes_of


def _edge_id(link: Link) -> str:
    return ":".join(link)


def graph_view(
    document: Document,
    problems: Sequence[Problem] = (),
    within: str = "",
    key_of: KeyOf = str,
    edge_key: Callable[[Link], str] = _edge_id,
    model: str | None = None,
) -> ViewJson:
    """The cards, edges and notes of a flow, in the shape of `GraphView`. A sub-flow may inherit a `model`."""
    topology, card_of = document.topology(), Cards(document, problems, key_of, model).view
    cards = {START: _terminal_card(START, [OUT])}
    for node in document.nodes:
        if node.id not in cards:  # of two with one id, the second shows once the first is renamed
            cards[node.id] = card_of(node)
    cards[END] = _terminal_card(END, [])
    for link in topology.links:  # an edge from a port that does not exist is drawn too, so that it can be deleted
        card = cards[link.source]
        if link.port not in card["ports"] + card["sidePorts"]:
            card["ports"].append(link.port)
    return {
        "within": within,
        "nodes": [{**card, "position": document.layout.get(id)} for id, card in cards.items()],
        "edges": [
            _edge_view(link, key_of) | {"key": edge_key(link), "back": topology.is_back(link)}
            for link in topology.links
        ]
        + _link_views(document, key_of, edge_key),
        "notes": [note.model_dump(mode="json") | {"key": note.id} for note in notes_of(document.notes)],
    }


def _edge_view(link: Link, key_of: KeyOf) -> ViewJson:
    ends = {"source": key_of(link.source), "port": link.port, "target": key_of(link.target)}
    return {"id": _edge_id(link), **ends, "ids": [link.source, link.target]}


def _link_views(document: Document, key_of: KeyOf, edge_key: Callable[[Link], str]) -> list[ViewJson]:
    """The dashed links between nodes.

    A step in a frame has no handles of its own, so its links leave from the frame, and end at one.
    """
    holder = {inner.id: node.id for node in document.nodes for inner in node.walk()}
    links: dict[Link, ViewJson] = {}
    joined: set[tuple[str, str]] = set()
    for node in document.all_nodes():
        for role, other in document.linked_from(node):
            link, source, target = Link(node.id, f"@{role}", other.id), holder[node.id], holder[other.id]
            links[link] = _edge_view(Link(source, f"{role}@{key_of(node.id)}", target), key_of) | {
                "id": _edge_id(link),
                "key": edge_key(link),
                "back": (target, source) in joined,
                "link": {"source": node.id, "role": role, "target": other.id},
            }
            joined.add((source, target))
    return list(links.values())


def _terminal_card(id: str, ports: list[str]) -> ViewJson:
    names = {"id": id, "key": id, "kind": id, "title": id.capitalize()}
    return names | {"ports": ports, "sidePorts": [], "isTerminal": True}
