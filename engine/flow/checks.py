"""Every problem of a flow at once, each with what to do about it."""

from collections import Counter
from collections.abc import Iterator

from engine.errors import FlowError, Problem, did_you_mean
from engine.flow.document import Document, Edge, Raw
from engine.flow.validation import Unreadable, validate
from engine.graph import analysis
from engine.graph.topology import END, START, Topology
from engine.runtime import templates
from engine.runtime.node import OUT, REJECTED, Node


def check(raw: Raw) -> tuple[Document, list[Problem]]:
    """As much of the flow as can be read, and its problems, errors first."""
    document, problems = validate(raw)
    problems += Checks(document).problems()
    return document, sorted(dict.fromkeys(problems), key=lambda problem: problem.severity != "error")


def runnable(raw: Raw) -> Document:
    document, problems = check(raw)
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise FlowError(errors)
    return document


def sign_offs(document: Document, topology: Topology) -> analysis.SignOffs:
    return analysis.SignOffs(topology, {node.id: port for node in document.nodes if (port := node.approved_port())})


def _error(code: str, node: str | None, message: str) -> Problem:
    return Problem("error", code, node, message)


def _warning(code: str, node: str | None, message: str) -> Problem:
    return Problem("warning", code, node, message)


class Checks:
    def __init__(self, document: Document) -> None:
        self.document, self.topology = document, document.topology()
        self.nodes = {node.id: node for node in document.nodes}
        self.holder = {inner.id: node for node in document.nodes for inner in node.walk()}

    def problems(self) -> Iterator[Problem]:
        yield from self._ids()
        for edge in self.document.edges:
            yield from self._edge(edge)
        for node in self.document.all_nodes():
            yield from self._node(node)
            yield from self._templates(node)
        yield from self._reach()
        yield from self._cycles()
        yield from self._sign_offs()

    def _ids(self) -> Iterator[Problem]:
        for id, count in Counter(node.id for node in self.document.all_nodes()).items():
            if count > 1:
                yield _error("duplicate-id", id, f'{count} nodes have the id "{id}". Give each its own.')

    def _edge(self, edge: Edge) -> Iterator[Problem]:
        title = f'The edge from "{edge.source}" to "{edge.target}"'
        for id, own, other in ((edge.source, START, edge.target), (edge.target, END, edge.source)):
            if id != own and id not in self.nodes:
                where = other if other in self.nodes else None
                yield _error("unknown-node", where, f"{title} {self._why_no_node(id)}")
        source = self.nodes.get(edge.source)
        if edge.source == START:
            ports = [OUT]
        elif source is None or isinstance(source, Unreadable):
            return
        else:
            ports = source.ports() + source.side_ports()
        if edge.port is None and source and source.chooses_port:
            yield _error("unknown-port", edge.source, f'{title} needs a "port". Choose one of: {", ".join(ports)}.')
        elif (port := edge.port or OUT) not in ports:
            remedy = did_you_mean(port, ports) or f" Choose one of: {', '.join(ports)}."
            yield _error("unknown-port", edge.source, f'{title} leaves by "{port}", but there is no such port.{remedy}')

    def _why_no_node(self, id: str) -> str:
        if id in (START, END):
            return f'runs the wrong way: edges leave "{START}" and enter "{END}". Turn it round.'
        if id in self.holder:
            return f'touches "{id}", which is a step inside "{self.holder[id].id}". Connect that instead.'
        remedy = did_you_mean(id, self.nodes) or " Add the node, or remove the edge."
        return f'names "{id}", but there is no such node.{remedy}'

    def _node(self, node: Node) -> Iterator[Problem]:
        is_step = node.id not in self.nodes  # its ports lead on without edges
        yield from node.problems({port for port in node.ports() if is_step or self.topology.is_wired(node.id, port)})
        for child in node.children():
            if not child.nestable:
                message = f'{child.title} cannot be a step of "{node.id}". Move it out, onto the graph.'
                yield _error("invalid-field", child.id, message)

    def _templates(self, node: Node) -> Iterator[Problem]:
        for field, template in node.templates().items():
            title = f'The "{field}" of {node.kind} "{node.id}"'
            for source in templates.strings_in(template):
                try:
                    names = templates.names_in(source)
                except ValueError as error:
                    yield _error("bad-template", node.id, f"{title} is not a valid template: {error}.")
                    continue
                for name in sorted(names):
                    yield from self._name(node, title, *name.split(".")[:2])

    def _name(self, node: Node, title: str, root: str, other: str | None = None) -> Iterator[Problem]:
        if root != "nodes" or other is None or (other in ("get", "items", "keys", "values")):
            return
        if other not in self.holder:
            remedy = did_you_mean(other, self.holder) or " Use the id of a node that runs before it."
            yield _error("bad-template", node.id, f"{title} reads nodes.{other}, but there is no such node.{remedy}")
        elif not self._can_precede(other, node.id):
            message = f"{title} reads nodes.{other}, which cannot have run yet. Put it earlier in the flow."
            yield _warning("not-upstream", node.id, message)

    def _can_precede(self, earlier: str, node: str) -> bool:
        first, second = self.holder[earlier], self.holder[node]
        return earlier in finished_before(first, node) or analysis.can_precede(self.topology, first.id, second.id)

    def _reach(self) -> Iterator[Problem]:
        if not self.topology.outgoing[START]:
            yield _error("no-start", None, 'Nothing is connected to "start". Draw an edge from it to the first step.')
            return
        reachable = analysis.reachable(self.topology)
        for node in self.document.nodes:
            if node.id not in reachable:
                message = f'{node.title} never runs: no path leads to it from "start". Connect it, or delete it.'
                yield _warning("unreachable", node.id, message)

    def _cycles(self) -> Iterator[Problem]:
        can_stop = {
            node.id
            for node in self.document.nodes
            if any(port != REJECTED and not self.topology.is_wired(node.id, port) for port in node.ports())
            and not isinstance(node, Unreadable)
        }
        for cycle in analysis.closed_cycles(self.topology, can_stop):
            message = f"The cycle through {', '.join(cycle)} has no way out. Add a router with a route that leaves it."
            yield _error("no-exit", cycle[0], message)
        for head, entry in analysis.side_entries(self.topology):
            message = (
                f'The cycle that begins at "{head}" is also entered at "{entry.target}", so its steps may depend on '
                f'timing. Lead the edge from "{entry.source}" to "{head}" instead.'
            )
            yield _warning("several-entries", head, message)

    def _sign_offs(self) -> Iterator[Problem]:
        gates = sign_offs(self.document, self.topology)
        for node in self.document.nodes:
            if node.require != "all" and (bypass := gates.bypass(node.id)):
                gate, other = bypass
                message = (
                    f'{node.title} can run without the approval of "{gate}", on what "{other.source}" sends. '
                    'If it needs both, set its "require" to "all".'
                )
                yield _warning("approval-bypassed", node.id, message)


def finished_before(holder: Node, id: str) -> list[str]:
    """The steps inside `holder` that are over when its step `id` begins."""
    order = list(holder.walk())
    position = next((index for index, node in enumerate(order) if node.id == id), 0)
    return [node.id for node in order[:position] if all(inner.id != id for inner in node.walk())]
