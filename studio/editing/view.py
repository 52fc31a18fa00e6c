"""All that a page needs to draw a draft and to edit it."""

from typing import Any

from engine.flow.document import Document, RawJson
from engine.graph.topology import Link
from engine.runtime.definition.fields import FlowElement
from engine.runtime.definition.node import OUT, Node, all_kinds, find_kind
from studio.editing.cards import kind_description, kind_title
from studio.editing.catalog import Catalog
from studio.editing.draft import DraftLevel
from studio.editing.flow_json import walk
from studio.editing.form import Section, blank_form, filled_sections
from studio.editing.graph_view import graph_view
from studio.editing.replacement import content_digest
from studio.editing.scorers import scorer_views

FLOW_FORM, UNKNOWN_FORM = "@flow", "@unknown"


def view_of(flow: DraftLevel, catalog: Catalog) -> dict[str, Any]:
    """A level of a draft, in the shape of `DraftView`."""
    draft, level = flow.draft, flow.level
    problems = level.assign_problems_to_nodes(draft.problems)
    nodes = {node["id"]: node for node, _ in reversed(list(walk(flow.raw.get("nodes", []))))}
    forms = {
        flow.key_of(id): _filled_form_json(flow, id, find_kind(node["kind"]) or Node, node)
        for id, node in nodes.items()
    }
    return {
        "version": draft.stored.version,
        "digest": content_digest(draft.raw()),
        "name": draft.stored.name,
        "trail": flow.trail,
        "crumbs": level.crumbs,
        "graph": graph_view(level.document, problems, level.trail, flow.key_of, flow.edge_key, level.model),
        "problems": [
            {"severity": problem.severity, "message": problem.message, "key": flow.key_of(problem.node or "")}
            for problem in problems
        ],
        "forms": forms | {"": _filled_form_json(flow, "", Document, flow.raw)},
        "offers": catalog.field_choices(level.document),
        "looseEdges": _dangling_edges(flow),
        "scorers": scorer_views(draft),
    }


def blank_forms() -> dict[str, dict[str, Any]]:
    """The inspector's empty form for each kind."""

    def form(model: type[FlowElement], title: str, icon: str, kind_description: str) -> dict[str, Any]:
        return {
            "title": title,
            "icon": icon,
            "about": kind_description,
            "sections": _sections_as_json(blank_form(model)),
        }

    return {
        **{
            kind: form(model, kind_title(model, kind), model.icon, kind_description(model))
            for kind, model in all_kinds().items()
        },
        FLOW_FORM: form(Document, "Flow", "workflow", "Select a node to edit it."),
        UNKNOWN_FORM: form(Node, "Unknown kind", Node.icon, "This version does not know this kind."),
    }


def _filled_form_json(flow: DraftLevel, node: str, model: type[FlowElement], raw: RawJson) -> list[dict[str, Any]]:
    sections = filled_sections(model, raw)
    for section in sections:
        for row in section.rows:
            row.key = flow.key_of(node, section.name, row.inputs[0].path[1])
    return _sections_as_json(sections)


def _sections_as_json(sections: list[Section]) -> list[dict[str, Any]]:
    return [section.model_dump(exclude_defaults=True) for section in sections]


def _dangling_edges(flow: DraftLevel) -> list[dict[str, str]]:
    """The edges that cannot be drawn, since one of their ends is no node.

    They are listed so that they can be removed.
    """
    links = {Link(edge.source, edge.port or OUT, edge.target) for edge in flow.document.edges}
    loose = sorted(links.difference(flow.document.topology().links))
    return [{"key": flow.edge_key(link), **link._asdict()} for link in loose]
