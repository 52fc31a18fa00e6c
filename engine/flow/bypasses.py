"""The check `approval-bypassed`: each way in which a step after an approval can run without its yes."""

from collections.abc import Iterator

import networkx as nx

from engine.errors import Problem
from engine.flow.document import Document
from engine.graph.topology import END, Link
from engine.runtime.node import FAILED


def bypasses(document: Document, *, is_sub_flow: bool) -> Iterator[Problem]:
    guards = document.guards()
    for node in document.all_nodes():
        if node.fallback is not None and document.holds_approval(node):
            yield _warning(
                node.id,
                f"If {node.title} fails, its fallback goes on without the approval inside it. "
                'Wire its "failed" port instead.',
            )
    for id in [*(node.id for node in document.nodes), *([END] if is_sub_flow else [])]:
        if bypass := guards.bypass(id):
            yield _side_edge(document, *bypass)
    for gate, link in guards.reentries():
        if link.target in guards.closed_to_reentry:
            yield _warning(
                link.target,
                f'{_title(document, link.target)} requires the approval of "{gate}", so it never runs on what '
                f'"{link.source}" sends back. Lead that edge to the approval instead.',
            )
        elif not _is_supervised(document, link):
            yield _warning(
                link.target,
                f'{_title(document, link.target)} can run again without the approval of "{gate}", on what '
                f'"{link.source}" sends back. If each round needs a yes, lead that edge to the approval instead.',
            )


def _side_edge(document: Document, gate: str, link: Link) -> Problem:
    cause = f'when "{link.source}" fails' if link.port == FAILED else f'on what "{link.source}" sends'
    if link.target == END:
        return _warning(link.source, f'The flow can give a result without the approval of "{gate}", {cause}.')
    remedy = "Lead that edge elsewhere." if link.port == FAILED else 'If it needs both, set its "require" to "all".'
    return _warning(
        link.target, f'{_title(document, link.target)} can run without the approval of "{gate}", {cause}. {remedy}'
    )


def _is_supervised(document: Document, back_edge: Link) -> bool:
    """Whether a person sees each round, and no step that acts on the world can run in more than one."""
    guards, topology = document.guards(), document.topology()
    repeated = body = topology.bodies[back_edge.target]
    if any(guards.splits(id) for id in body):  # one branch may leave the loop while another goes round
        repeated = body | nx.descendants(topology.graph, back_edge.target) - {END}
    return not body.isdisjoint(guards.gates) and not any(document.has_effects(document.ids()[id]) for id in repeated)


def _title(document: Document, id: str) -> str:
    return document.ids()[id].title


def _warning(node: str, message: str) -> Problem:
    return Problem("warning", "approval-bypassed", node, message)
