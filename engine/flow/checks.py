"""Static checks: they find all of a flow's errors and warnings without running it."""

import time
from collections import Counter
from collections.abc import Iterator

from engine import limits
from engine.errors import FlowError, Problem, did_you_mean
from engine.flow.bypasses import check_approval_bypasses
from engine.flow.document import Document, Edge, RawJson
from engine.flow.frames import NestedStepIndex
from engine.flow.nesting import check_depth, check_sub_flow_and_race, check_sub_flow_cycles
from engine.flow.removed_secrets import check_removed_secrets
from engine.flow.scorers import check_scorers
from engine.flow.unknown_filters import check_filters
from engine.flow.uses import check_call_cycles, check_dependencies
from engine.flow.validation import UnreadableNode, validate
from engine.graph import analysis
from engine.graph.topology import END, START
from engine.nodes import Code
from engine.runtime.definition.built_in_tools import BUILT_IN
from engine.runtime.definition.node import OUT, REJECTED, Kinds, Node
from engine.runtime.definition.tools import Toolbox
from engine.templates import rendering
from engine.thread_pool import yield_thread_if_due

_OBJECT_METHODS = ("get", "items", "keys", "values")


def check(raw: RawJson, tools: Toolbox | None = None, kinds: Kinds | None = None) -> tuple[Document, list[Problem]]:
    """Validate and check a flow. Returns as much of it as can be read, and its problems, errors first.

    Without `tools`, the functions that the flow names are assumed to exist.
    """
    document, problems = validate(raw, kinds)
    if found := check_depth(document) or _check_overlapping_cycles(document):  # either would slow the other checks
        return document, [found, *problems]
    in_use = {id(document), *(id(holder) for holder, _ in document.in_use(document.nodes))}
    deadline = time.monotonic() + limits.CHECK_SECONDS
    for keys, inner in document.with_sub_flows():
        checks = FlowChecker(inner, BUILT_IN | tools if tools is not None and id(inner) in in_use else None)
        for problem in checks.problems(is_sub_flow=bool(keys)):
            yield_thread_if_due()
            problems += [problem.inside(*keys)] if problem else []
            if time.monotonic() > deadline:
                message = (
                    f"The flow takes more than {limits.CHECK_SECONDS} s to check, which is the limit. Split it up."
                )
                return document, [_error("invalid-field", None, message), *problems]
            if problem and problem.severity == "error" and len(problems) >= limits.PROBLEMS:
                return document, _errors_first(problems)
    return document, _errors_first([*problems, *check_sub_flow_cycles(document)])


def _errors_first(problems: list[Problem]) -> list[Problem]:
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.severity != "error")


def _check_overlapping_cycles(top: Document) -> Problem | None:
    if not any(document.topology().is_too_complex for _, document in top.with_sub_flows()):
        return None
    return _error("invalid-field", None, "The flow has too many cycles that share nodes. Move some into sub-flows.")


def require_runnable(raw: RawJson, tools: Toolbox, kinds: Kinds | None = None) -> Document:
    """The flow as a document that is ready to run. Raises FlowError if it has errors."""
    document, problems = check(raw, tools, kinds)
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise FlowError(errors)
    return document


def _can_be_decided(node: Node) -> bool:
    return node.may_ask() or bool(node.uses()) or isinstance(node, UnreadableNode)  # any tool may call `ctx.interrupt`


def _error(code: str, node: str | None, message: str) -> Problem:
    return Problem("error", code, node, message)


def _warning(code: str, node: str | None, message: str) -> Problem:
    return Problem("warning", code, node, message)


class FlowChecker:
    """Runs the checks on one flow, without its sub-flows."""

    def __init__(self, document: Document, tools: Toolbox | None) -> None:
        self.document, self.topology, self.tools = document, document.topology(), tools
        self.nodes = {node.id: node for node in document.nodes}
        self.frames = NestedStepIndex(document)
        self.top_node = self.frames.top_node
        self.linked = {other.id for node in document.all_nodes() for _, other in document.linked_from(node)}

    def problems(self, *, is_sub_flow: bool) -> Iterator[Problem | None]:
        """Yield each problem. It also yields None after each node, so that the caller can enforce a time limit."""
        yield from self._check_ids()
        for edge in self.document.edges:
            yield from self._check_edge(edge)
        for node in self.document.all_nodes():
            yield from self._check_node(node)
            yield from self._check_templates(node)
            yield from self._check_code(node)
            yield from node.tool_problems(self.tools or {})
            yield from check_dependencies(self.document, node, self.tools)
            yield from check_sub_flow_and_race(self.document, node)
            yield None
        yield from check_scorers(self.document)
        yield from check_removed_secrets(self.document)
        yield from check_call_cycles(self.document)
        yield from self._check_reachability()
        yield from self._check_cycles()
        yield from check_approval_bypasses(self.document, is_sub_flow=is_sub_flow)

    def _check_ids(self) -> Iterator[Problem]:
        for id, count in Counter(node.id for node in self.document.all_nodes()).items():
            if count > 1:
                yield _error("duplicate-id", id, f'{count} nodes have the id "{id}". Give each its own.')

    def _check_edge(self, edge: Edge) -> Iterator[Problem]:
        title = f'The edge from "{edge.source}" to "{edge.target}"'
        for id, own, other in ((edge.source, START, edge.target), (edge.target, END, edge.source)):
            if id != own and id not in self.nodes:
                where = other if other in self.nodes else None
                yield _error("unknown-node", where, f"{title} {self._explain_missing_node(id)}")
        source = self.nodes.get(edge.source)
        if edge.source == START:
            ports = [OUT]
        elif source is None or isinstance(source, UnreadableNode):
            return
        else:
            ports = source.ports() + source.side_ports()
        if edge.port is None and source and source.chooses_port:
            yield _error("unknown-port", edge.source, f'{title} needs a "port". Choose one of: {", ".join(ports)}.')
        elif (port := edge.port or OUT) not in ports:
            remedy = did_you_mean(port, ports) or f" Choose one of: {', '.join(ports)}."
            yield _error("unknown-port", edge.source, f'{title} leaves by "{port}", but there is no such port.{remedy}')

    def _explain_missing_node(self, id: str) -> str:
        if id in (START, END):
            return f'runs the wrong way: edges leave "{START}" and enter "{END}". Turn it round.'
        if id in self.top_node:
            return f'touches "{id}", which is a step inside "{self.top_node[id].id}". Connect that instead.'
        remedy = did_you_mean(id, self.nodes) or " Add the node, or remove the edge."
        return f'names "{id}", but there is no such node.{remedy}'

    def _check_node(self, node: Node) -> Iterator[Problem]:
        is_step = node.id not in self.nodes  # its ports lead on without edges
        yield from node.problems({port for port in node.ports() if is_step or self.topology.is_wired(node.id, port)})
        for child in node.children():
            if not child.nestable:
                message = f'{child.title} cannot be a step of "{node.id}". Move it out, onto the graph.'
                yield _error("invalid-field", child.id, message)
            elif child.choice_ports():
                message = f'{child.title} has choices, which need edges. Move it out of "{node.id}", onto the graph.'
                yield _error("invalid-field", child.id, message)

    def _check_templates(self, node: Node) -> Iterator[Problem]:
        for field, template in node.templates().items():
            title = f'The "{field}" of {node.kind} "{node.id}"'
            for source in rendering.strings_with_tags(template):
                try:
                    names = rendering.names_in(source)
                except ValueError as error:
                    yield _error("bad-template", node.id, f"{title} is not a valid template: {error}.")
                    continue
                yield from check_filters(source, title, node.id)
                for name in sorted(names):
                    match name.split("."):
                        case [root, other, *_] if root in rendering.NODE_ROOTS and other not in _OBJECT_METHODS:
                            subject = f"{title} reads {root}.{other}"
                            yield from self._check_node_read(node, subject, root, other, "bad-template")

    def _check_code(self, node: Node) -> Iterator[Problem]:
        for read in node.reads() if isinstance(node, Code) else ():
            match read.path:
                case [root, other, *_] if root in rendering.NODE_ROOTS:
                    subject = f'Line {read.line} of code "{node.id}" reads {root}["{other}"]'
                    yield from self._check_node_read(node, subject, root, other, "bad-code")

    def _check_node_read(self, node: Node, subject: str, root: str, other: str, code: str) -> Iterator[Problem]:
        """Check that a node whose output or decision is read exists, and can have run by then."""
        if other not in self.top_node:
            remedy = did_you_mean(other, self.top_node) or " Use the id of a node that runs before it."
            yield _error(code, node.id, f"{subject}, but there is no such node.{remedy}")
        elif root == "decisions" and not _can_be_decided(self.document.ids()[other]):
            yield _error(code, node.id, f"{subject}, but that node asks nobody. Use the id of an approval.")
        elif self.frames.is_out_of_scope(other, node.id):
            message = f"{subject}, which exists only for each item. Read the map's list instead."
            yield _warning("not-upstream", node.id, message)
        elif not self._can_precede(other, node.id):
            message = f"{subject}, which cannot have run yet. Put it earlier in the flow."
            yield _warning("not-upstream", node.id, message)

    def _can_precede(self, earlier: str, node: str) -> bool:
        """Whether `earlier` can have finished by the time that `node` runs."""
        first, second = self.top_node[earlier], self.top_node[node]
        if not self.linked.isdisjoint({first.id, second.id, earlier, node}):  # when a tool runs is the model's choice
            return True
        return self.frames.may_finish_before(earlier, node) or analysis.can_precede(self.topology, first.id, second.id)

    def _check_reachability(self) -> Iterator[Problem]:
        if not self.topology.outgoing[START]:
            yield _error("no-start", None, 'Nothing is connected to "start". Draw an edge from it to the first step.')
            return
        wired = (self.nodes[id] for id in analysis.reachable(self.topology) if id in self.nodes)
        used = {node.id for document, node in self.document.in_use(wired) if document is self.document}
        for node in self.document.nodes:
            if used.isdisjoint(inner.id for inner in node.walk()):
                message = f'{node.title} never runs: no path leads to it from "start". Connect it, or delete it.'
                yield _warning("unreachable", node.id, message)

    def _check_cycles(self) -> Iterator[Problem]:
        """Report cycles that have no exit, that deadlock, or that have several entries."""
        can_stop = {
            node.id
            for node in self.document.nodes
            if any(
                not self.topology.is_wired(node.id, port) for port in {*node.ports()} - {REJECTED, *node.choice_ports()}
            )
            and not isinstance(node, UnreadableNode)
        }
        for cycle in analysis.closed_cycles(self.topology, can_stop):
            message = f"The cycle through {', '.join(cycle)} has no way out. Add a router with a route that leaves it."
            yield _error("no-exit", cycle[0], message)
        for id in sorted(self.topology.deadlocked):
            message = (
                f"{self.nodes[id].title} never runs: it requires an edge from a cycle, which in turn requires it. "
                'Set its "require" to "any".'
            )
            yield _warning("unreachable", id, message)
        for head, entry in analysis.racing_entries(self.topology, self.document.forks()):
            message = (
                f'The cycle that begins at "{head}" is also entered at "{entry.target}", so its steps may depend on '
                f'timing. Give it one entry: lead its way back to before the paths part, or enter it only at "{head}".'
            )
            yield _warning("several-entries", head, message)
