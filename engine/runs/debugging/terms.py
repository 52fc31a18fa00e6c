"""Which nodes a run may stop at or pin, and what a debugged run may be used for afterwards."""

from collections.abc import Collection, Iterable

from engine import limits
from engine.errors import TooLarge, WaylineError, did_you_mean
from engine.files import File
from engine.files.references import mentioned_ids_in
from engine.flow.document import Document
from engine.graph.topology import Link, reachable_from
from engine.nodes import Ask
from engine.runtime.definition.fields import FLOW
from engine.runtime.definition.node import OUT, Node
from engine.runtime.journal import paths
from engine.runtime.journal.events import Event
from engine.store import Store
from engine.store.debugging import Address, Debugging
from engine.values import COMBINED_LIMIT, shorten, size_of

PASSED = "breakpoint passed"  # the key of a memo, whose value says whether anything was edited there


def locate(document: Document, address: Address) -> tuple[Document, Node] | None:
    """The node at an address, after the flow or sub-flow that it is in."""
    for name in address[:-1]:
        if (inner := document.flows.get(name)) is None:
            return None
        document = inner
    node = document.node(address[-1]) if address else None
    return (document, node) if node else None


def addresses_named(document: Document, name: str) -> list[Address]:
    """The nodes that a person means by an id, or by a place such as `billing/pay`. Raises WaylineError.

    An id that the flow itself lacks stands for the node of that id in each sub-flow.
    """
    levels, level = list(document.with_sub_flows()), document
    *holders, id = paths.place_ids(name) or [""]
    for holder in holders:
        node = level and level.node(holder)
        level = next(map(level.sub_flow, node.marked(FLOW).values()), None) if level and node else None
    if holders or document.node(id):
        levels = [(keys, inner) for keys, inner in levels if inner is level]
    if found := [[*keys, id] for keys, inner in levels if inner.node(id)]:
        return [*found]
    ids = list(dict.fromkeys(id for _, inner in document.with_sub_flows() for id in inner.ids()))
    hint = did_you_mean(name, ids) or f" Its nodes are: {shorten(', '.join(ids), 300)}."
    raise WaylineError(f'The flow has no node "{shorten(name)}" to stop before.{hint}')


def why_unpinnable(level: Document, node: Node, ports: Collection[str] = ()) -> str | None:
    """Why a node of this flow or sub-flow cannot be pinned, to these ports if any are given. None if it can."""
    for _, inner in level.in_use([node]):
        if (inner.may_ask() or inner.approved_port()) and not isinstance(inner, Ask):
            where = "asks for approval" if inner is node else f'holds the approval of "{inner.id}"'
            return f"{node.title} {where}, so it cannot be pinned."
    if ports and node.chooses_port and (skipped := _approval_avoided(level, node, ports)):
        return f'{node.title} decides whether "{skipped}" must approve, so it cannot be pinned to a route around that.'
    return None


def _approval_avoided(level: Document, router: Node, ports: Collection[str]) -> str | None:
    """An approval on another route, which guards something that acts and that these routes lead to as well."""
    outgoing, nodes = level.topology().outgoing, level.ids()

    def reached(by: Iterable[Link], without: Collection[str]) -> set[str]:
        targets = {link.target for link in by}
        return reachable_from(targets, lambda id: () if id in without else (link.target for link in outgoing[id]))

    gates = {node.id for node in level.nodes if level.contains_approval(node)}
    unguarded = reached((link for link in outgoing[router.id] if link.port in ports), {router.id, *gates}) - gates
    # What follows a sub-flow's end is not known here.
    acting = {id for id in unguarded if (level.has_effects(nodes[id]) if id in nodes else level.is_sub_flow())}
    for gate in sorted(gates & reached((link for link in outgoing[router.id] if link.port not in ports), {router.id})):
        passed = (link for link in outgoing[gate] if link.port == (nodes[gate].approved_port() or OUT))
        if acting & reached(passed, {router.id}):
            return gate
    return None


def prepare_pins(store: Store, document: Document, debugging: Debugging) -> list[File]:
    """The files that the pins refer to. Raises WaylineError unless each pin fits the flow as it is now. Blocks."""
    for address, pin in debugging.pins:
        if not (found := locate(document, address)):
            raise WaylineError(f'"{address[-1]}" is pinned, and this version of the flow lacks it. Remove its pin.')
        if reason := why_unpinnable(*found, pin.ports):
            raise WaylineError(f"{reason} Remove its pin.")
        if not set(pin.ports) <= set(found[1].ports()):
            raise WaylineError(f"{found[1].title} is pinned to a route that it no longer has. Remove its pin.")
    if sum(size_of(pin.output) for _, pin in debugging.pins) > limits.COMBINED_BYTES:
        raise TooLarge(f"The pins together are larger than {COMBINED_LIMIT}. Remove some.")
    wanted = [(pin.run, ids) for _, pin in debugging.pins if (ids := mentioned_ids_in([pin.output, pin.parts]))]
    return [file for run, ids in wanted for id, file in store.files.readable_by(run).items() if id in ids]


def refuse_if_altered(events: Iterable[Event], purpose: str) -> None:
    """Raise WaylineError if a run has values that its flow did not make. `purpose` is like "a test"."""
    for event in events:
        is_pin = event.type == "notice" and "pin" in event
        if is_pin or (event.type == "memo" and event["key"] == PASSED and event["value"]):
            cause = f'used the pin of "{event.node}"' if is_pin else f'was edited at the breakpoint of "{event.node}"'
            raise WaylineError(f"This run {cause}, so it cannot be {purpose}. Run the flow again without that.")
