"""Which nodes and functions of a flow can run while one approval is withheld."""

from typing import NamedTuple

from engine.flow.document import Document, SubFlowKeys
from engine.graph.topology import END, START
from engine.nodes import Agent
from engine.runtime.definition.fields import FLOW
from engine.runtime.definition.node import FAILED, REJECTED, Node


class Place(NamedTuple):
    """A node in a file, or with `tool` what that agent calls. A Python function has only a `tool`."""

    flow: SubFlowKeys
    node: str
    tool: str = ""


class Reach:
    """Follows every edge, step, link and sub-flow, except those that need a yes at the `withheld` gate.

    That gate still rejects, fails and makes its other choices, unless it is `undecided`.
    """

    def __init__(self, top: Document, withheld: Place | None = None, *, undecided: bool = False) -> None:
        self._withheld, self._undecided = withheld, undecided
        self._keys = {id(document): keys for keys, document in top.with_sub_flows()}
        self._passes: dict[int, bool] = {}  # by identity: whether a node or a flow can give a result
        self.places: dict[Place, Node | None] = {}
        self.can_finish = self._run_graph(top)

    def _run_graph(self, document: Document) -> bool:
        if id(document) in self._passes:
            return self._passes[id(document)]
        self._passes[id(document)] = True  # for a sub-flow that contains itself
        topology, ids = document.topology(), document.ids()
        pending, delivered, ran, has_loose_end = list(topology.outgoing[START]), set(), set(), False
        while pending:
            delivered.add(link := pending.pop())
            needed = topology.incoming[link.target] if link.target in topology.require_all else ()
            if link.target in ran or any(one not in delivered and not topology.is_back(one) for one in needed):
                continue
            ran.add(link.target)
            if link.target != END:
                ports = self._open_ports(document, node := ids[link.target])
                pending += [one for one in topology.outgoing[node.id] if one.port in ports]
                has_loose_end |= self._run(document, node) and not topology.outgoing[node.id]
        self._passes[id(document)] = END in ran or has_loose_end
        return self._passes[id(document)]

    def _open_ports(self, document: Document, node: Node) -> set[str]:
        refusals = {FAILED, REJECTED, *node.choice_ports()}
        if self._run(document, node):
            return {*node.ports(), *refusals}
        return set() if self._undecided else refusals

    def _run(self, document: Document, node: Node) -> bool:
        """Mark a node and all that it runs. Returns whether it can give a result."""
        if id(node) in self._passes:
            return self._passes[id(node)]
        self._passes[id(node)] = True  # for agents that hand off to each other
        self.places[place := Place(self._keys[id(document)], node.id)] = node
        steps = (self._run(document, step) for step in node.children())
        if node.order == "side by side":
            results = list(steps)
            passes = any(results) if node.races() else all(results)
        else:
            passes = all(steps)
        for inner in filter(None, map(document.sub_flow, node.marked(FLOW).values())):
            passes &= self._run_graph(inner)
        for role, name in document.uses_of(node):
            if role == "skills" or (place._replace(tool=name) == self._withheld and is_gated(document, node, name)):
                continue
            if role != "function" and (other := document.node(name)):
                passes &= self._run(document, other) or role in ("tools", "handoffs")
            else:
                self.places[Place((), "", name)] = None
        self._passes[id(node)] = (passes and place != self._withheld) or node.fallback is not None
        return self._passes[id(node)]


def is_gated(document: Document, agent: Node, tool: str) -> bool:
    """Whether the agent has a gate on this tool at every stage, and with every skill, that offers it."""
    if not isinstance(agent, Agent):
        return False
    if any(use.use == tool and use.approval for use in agent.tools):
        return True
    uses = [*agent.tools, *(use for stage in agent.stages.values() for use in stage.tools)]
    from_skills = (name for skill in document.skills if skill.name in agent.skills for name in skill.tools)
    return tool not in from_skills and all(use.approval for use in uses if use.use == tool)
