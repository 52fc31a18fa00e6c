"""Finds the flows and runs that use something, and so would break if it were removed or replaced."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from engine.flow.document import Document
from engine.flow.validation import validate
from engine.runtime.definition.node import Node
from engine.store import Store
from engine.values import pluralize, shorten

# Whether a node uses it. It is given the node, the flow or sub-flow that holds the node, and the whole flow.
NodePredicate = Callable[[Node, Document, Document], bool]


@dataclass
class Dependent:
    """One line of a "used by" list."""

    name: str
    detail: str
    link: str = ""


def flows_using(store: Store, is_user: NodePredicate) -> list[Dependent]:
    """The published versions, unfinished runs and drafts that have such a node, in that order.

    Each of the three can be another version of a flow.
    """

    def nodes_in(text: str) -> str:
        flow = validate(json.loads(text))[0]
        every = ((node, holder) for _, holder in flow.with_sub_flows() for node in holder.all_nodes())
        return shorten(", ".join(node.title for node, holder in every if is_user(node, holder, flow)), 120)

    in_published = {row.flow_id: nodes_in(row.document) for row in store.versions.all_published()}
    published, drafts = [], []
    for row in store.flows.iterate():
        if nodes := in_published.get(row.id):
            published.append(Dependent(row.name, f"Published · {nodes}", f"/flows/{row.id}"))
        elif nodes := nodes_in(row.document):
            drafts.append(Dependent(row.name, f"Draft · {nodes}", f"/flows/{row.id}"))
    runs = [
        Dependent(name, f"{pluralize(count, 'unfinished run')} · {nodes}", f"/runs/{run}")
        for name, document, count, run in store.lists.flows_with_unfinished_runs()
        if (nodes := nodes_in(document))
    ]
    return [*published, *runs, *drafts]
