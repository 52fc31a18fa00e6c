"""How a change to a flow removes or weakens its approvals. When in doubt, it reports the change."""

from collections.abc import Iterator

from engine.flow.bypasses import check_approval_bypasses
from engine.flow.document import Document
from engine.flow.reach import Place, Reach, is_gated
from engine.graph.topology import END, reachable_from
from engine.nodes import Agent, Approval, Router
from engine.nodes.approval_rules import APPROVED, ApprovalRules
from engine.runtime.definition.node import Node

_ROUTING = {"routes", "default", "on", "select", "ignore_case", "input"}
_NAMED = 3  # of the nodes that one finding is about


def weakened_approvals(old: Document, new: Document) -> list[str]:
    """A sentence for each way in which the new flow asks less of people than the old one."""
    return list(dict.fromkeys(_Comparison(old, new).findings()))


class _Comparison:
    """Two versions of a flow, whose nodes are matched by their ids."""

    def __init__(self, old: Document, new: Document) -> None:
        self._old, self._new = old, new
        self._old_flows, self._new_flows = dict(old.with_sub_flows()), dict(new.with_sub_flows())
        self._ran, self._runs = Reach(old).places, Reach(new).places

    def findings(self) -> Iterator[str]:
        for keys, before in self._old_flows.items():
            after = self._new_flows.get(keys, Document())
            found = [one for node in before.all_nodes() for one in self._of_node(Place(keys, node.id), node, after)]
            if not found:  # or it would say the same again
                known = set(check_approval_bypasses(before, is_sub_flow=bool(keys)))
                found = [p.message for p in check_approval_bypasses(after, is_sub_flow=bool(keys)) if p not in known]
            yield from (f'In the sub-flow "{keys[-1]}": {one}' if keys else one for one in found)

    def _of_node(self, place: Place, node: Node, after: Document) -> Iterator[str]:
        now = after.node(node.id)
        if isinstance(node, Approval):
            if not isinstance(now, Approval):
                yield f"{node.title} is removed."
            elif place in self._ran and place not in self._runs:
                yield f"{node.title} is no longer reached."
            else:
                yield from (f"{node.title} {how}." for how in _weaker_rules(node, now))
                bypasses = list(self._bypasses(place, f'the approval "{node.id}"'))
                yield from bypasses or _detours(self._old_flows[place.flow], after, node)
        for tool, gate in node.gates() if isinstance(node, Agent) else ():
            name = f'approval of the calls from "{node.id}" to "{tool}"'
            gates = [one for used, one in now.gates() if used == tool] if isinstance(now, Agent) else []
            was_whole = is_gated(self._old_flows[place.flow], node, tool)
            if not (now and gates) or (was_whole and not is_gated(after, now, tool)):
                yield f"The {name} is removed."
                continue
            others = [one for used, one in node.gates() if used == tool] if isinstance(node, Agent) else []
            for one in (one for one in gates if gate not in gates or one not in others):
                yield from (f"The {name} {how}." for how in _weaker_rules(gate, one))
            yield from self._bypasses(place._replace(tool=tool), f"the {name}")

    def _bypasses(self, gate: Place, name: str) -> Iterator[str]:
        """What could run only after a yes at this gate, and now needs none, or has a new twin that needs none."""
        free_before, free = Reach(self._old, gate).places, Reach(self._new, gate).places
        guarded = {place: node for place, node in self._ran.items() if place not in free_before}
        acting = {node.kind for node in guarded.values() if node and node.has_effects}
        titles = [
            node.title if node else f'The tool "{place.tool}"'
            for place, node in free.items()
            if place in guarded or (node and node.kind in acting and not _is_same_kind(self._ran.get(place), node))
        ]
        if titles:
            more = f" and {len(titles) - _NAMED} more" if len(titles) > _NAMED else ""
            yield f"{', '.join(titles[:_NAMED])}{more} can run without {name}."
        elif Reach(self._new, gate, undecided=True).can_finish > Reach(self._old, gate, undecided=True).can_finish:
            yield f"The flow can finish without {name}."


def _is_same_kind(old: Node | None, new: Node) -> bool:
    return old is not None and old.kind == new.kind


def _weaker_rules(old: ApprovalRules, new: ApprovalRules) -> Iterator[str]:
    """How the new rules ask for less, each as the end of a sentence."""
    if old.approvers and not new.approvers:
        yield f"can be decided by anyone, and not only by {', '.join(old.approvers)}"
    elif old.approvers and set(old.approvers) != set(new.approvers):
        yield f"is decided by {', '.join(new.approvers)}, in place of {', '.join(old.approvers)}"
    if invited := [address for address in new.invite if address not in old.invite]:
        yield f"can also be decided by {', '.join(invited)}"
    elif old.invite and not (new.invite or new.approvers):
        yield f"is no longer put to {', '.join(old.invite)}"
    if new.quorum < old.quorum:
        yield f"needs a yes from {new.quorum} in place of {old.quorum} people"
    if old.not_own and not new.not_own:
        yield "can be decided by whoever started the run"
    if _approves_after(new) < _approves_after(old):
        yield f"approves by itself after {new.expires_after:,g} seconds"
    if (when := getattr(new, "when", None)) and when != getattr(old, "when", None):
        yield f"is asked for only when {when}"
    if (old.show is not None and new.show is None) or getattr(old, "input", None) != getattr(new, "input", None):
        yield "shows its approvers something else"
    if (output := getattr(new, "output", None)) is not None and output != getattr(old, "output", None):
        yield "passes on something other than what was approved"


def _approves_after(rules: ApprovalRules) -> float:
    return rules.expires_after if rules.expires_after and rules.on_expiry == "approve" else float("inf")


def _detours(old: Document, new: Document, gate: Approval) -> Iterator[str]:
    """For an approval that only some runs needed: the changes that can send more of them round it."""
    topology = old.topology()
    if gate.id not in topology.reached:
        return
    approved = (link.target for link in topology.outgoing[gate.id] if link.port == APPROVED)
    later = reachable_from(
        approved, lambda id: (link.target for link in topology.outgoing[id] if link.target != gate.id)
    )
    later -= {END}
    to_gate, round_before, round_now = (
        _ports_to(document, targets, gate.id) for document, targets in ((old, {gate.id}), (old, later), (new, later))
    )
    earlier = {id for id, _ in to_gate}
    for id, port in sorted(round_now - round_before):
        if id in earlier and id not in later:
            yield f'What leaves "{id}" by "{port}" can go round the approval "{gate.id}".'
    for id in sorted(earlier & {id for id, _ in round_before}):
        router, now = old.node(id), new.node(id)
        if (
            isinstance(router, Router)
            and now
            and router.model_dump(include=_ROUTING) != now.model_dump(include=_ROUTING)
        ):
            yield f'{router.title} has new rules for which runs need the approval "{gate.id}".'


def _ports_to(document: Document, targets: set[str], gate: str) -> set[tuple[str, str]]:
    """The ports from which a value can reach one of these nodes without passing the gate."""
    topology = document.topology()

    def links_into(id: str) -> list[tuple[str, str]]:
        return [link[:2] for link in topology.incoming[id] if link.source != gate]

    nodes = reachable_from(targets.intersection(topology.reached), lambda id: (source for source, _ in links_into(id)))
    return {port for id in nodes for port in links_into(id)}
