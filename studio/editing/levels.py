"""Opening a sub-flow in place.

A trail is the ids of the `flow` nodes that lead to it, joined by "/". A scorer's judge is reached by a step like "@0".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.errors import Problem
from engine.flow.document import Document, RawJson, SubFlowKeys
from engine.runtime.definition.fields import FLOW
from engine.runtime.definition.node import Node

JUDGE_PREFIX = "@"  # which no id has


@dataclass
class Crumb:
    """One link of the breadcrumb above a sub-flow."""

    title: str
    trail: str


class Level:
    """The flow or sub-flow that a trail leads to."""

    def __init__(self, top: Document, document: Document, crumbs: list[Crumb], model: str | None) -> None:
        self.document, self.crumbs = document, crumbs
        self.model = model  # its own, or else that of the nearest flow above it
        self.trail = crumbs[-1].trail if crumbs else ""
        self.is_judge = self.trail.rpartition("/")[2].startswith(JUDGE_PREFIX)
        self._keys: dict[int, SubFlowKeys] = {id(inner): keys for keys, inner in top.with_sub_flows()}
        self.names = self._keys[id(document)]  # those in `flows` that lead to it

    def json_within(self, whole: RawJson) -> RawJson:
        """This level's JSON within the whole file's."""
        for key in self.names:
            whole = whole["flows"][key]
        return whole

    def assign_problems_to_nodes(self, problems: Sequence[Problem]) -> list[Problem]:
        """Assign problems to the nodes on the canvas.

        Each on the node of this level that has it, or that leads to the sub-flow which has it; or else on none.
        """
        here, entrances = self.names, {}
        for node in self.document.all_nodes() if any(problem.flow != here for problem in problems) else ():
            for inner, _ in self.document.in_use([node]):
                entrances[self._keys[id(inner)]] = node.id
            if inner := sub_flow_of(self.document, node):
                entrances[self._keys[id(inner)]] = node.id
        return [p if p.flow == here else replace(p, node=entrances.get(p.flow)) for p in problems]


def level_at_trail(top: Document, trail: str) -> Level:
    """Follow a trail, as far as it still leads."""
    document, crumbs, model, ids = top, [], top.model, trail.split("/")
    for depth, id in enumerate(ids, 1):
        title, inner = _follow_step(document, id)
        if not inner:
            break
        document, model = inner, inner.model or model
        crumbs.append(Crumb(title, "/".join(ids[:depth])))
    return Level(top, document, crumbs, model)


def judge_step(position: int | str) -> str:
    """The step of a trail that leads to the judge of the scorer at this position."""
    return f"{JUDGE_PREFIX}{position}"


def _follow_step(document: Document, step: str) -> tuple[str, Document | None]:
    """The title of a step of a trail, and the sub-flow that it leads to."""
    for position, scorer in enumerate(document.scorers):
        if step == judge_step(position) and scorer.flow is not None:
            return f"Judge of {scorer.name}", document.sub_flow(scorer.flow)
    node = next((node for node in document.all_nodes() if node.id == step), None)
    return (node.label or node.summary(), sub_flow_of(document, node)) if node else ("", None)


def sub_flow_of(document: Document, node: Node) -> Document | None:
    return next((document.sub_flow(name) for name in node.marked(FLOW).values()), None)
