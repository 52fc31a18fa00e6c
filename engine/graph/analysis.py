"""Questions about a graph that the checks ask before a run."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from engine.graph.topology import START, Link, Topology, cycles_in, reachable_from


def reachable(topology: Topology) -> set[str]:
    """The nodes that a path from start leads to."""
    return topology.reached.keys() - {START}


def upstream(topology: Topology, node: str) -> set[str]:
    """The nodes that can have run before `node`. That includes itself if it lies on a cycle."""
    return {other for other in topology.nodes if can_precede(topology, other, node)}


def can_precede(topology: Topology, earlier: str, node: str) -> bool:
    """Whether a path leads from `earlier` to `node`."""
    return bool(topology.ancestors[node] & topology.bit(earlier))


def may_run_after(topology: Topology, node: str, forks: Collection[str] = ()) -> set[str]:
    """The nodes that can run once `node` has begun: itself, those that follow it, and those on parallel branches.

    `forks` may leave by several ports together.
    """
    leading, sent_together = {node, *upstream(topology, node)}, defaultdict[tuple[str, str], list[str]](list)
    for link in topology.links:
        sent_together[link.source, "" if link.source in forks else link.port].append(link.target)
    branches, is_repeated = set[str](), False
    for (source, _), targets in sent_together.items():
        if len(targets) > 1 and (towards := [target for target in targets if target in leading]):
            branches.update(target for target in targets if [target] != towards)
            is_repeated |= can_precede(topology, source, source)

    def following(starts: set[str]) -> set[str]:
        return reachable_from(starts, lambda id: (link.target for link in topology.outgoing[id]))

    # A node waits for the branches that lead to it, unless a cycle starts them again.
    return following({node}) | (following(branches) - (set() if is_repeated else leading))


def closed_cycles(topology: Topology, can_stop: Collection[str]) -> Iterator[list[str]]:
    """The cycles that have no exit: no edge leaves them, and none of their nodes is in `can_stop`."""
    for group in cycles_in(topology.graph):
        is_closed = all(link.target in group for node in group for link in topology.outgoing[node])
        if is_closed and group.isdisjoint(can_stop):
            yield sorted(group, key=topology.position.__getitem__)


def racing_entries(topology: Topology, forks: Collection[str] = ()) -> Iterator[tuple[str, Link]]:
    """One side entry of each cycle that two values can be in at once. `forks` may leave by several ports together."""
    seen = 0
    for head, entry in side_entries_to_loops(topology):
        leading = topology.ancestors[head]
        if not seen & topology.bit(head):
            seen |= topology.mask(
                node for node in topology.nodes if leading & topology.bit(node) and can_precede(topology, head, node)
            )
            inward = (link for link in topology.links if leading & topology.bit(link.target))
            sent = Counter((link.source, "" if link.source in forks else link.port) for link in inward)
            if max(sent.values()) > 1:
                yield head, entry


def side_entries_to_loops(topology: Topology) -> Iterator[tuple[str, Link]]:
    """Each loop that can be entered other than at its head, with an edge that does so."""
    order = {link: index for index, link in enumerate(topology.links)} if topology.heads else {}
    for head in sorted(topology.bodies, key=topology.position.__getitem__):
        body = topology.bodies[head]
        inward = (link for node in body if node != head for link in topology.incoming[node])
        if entries := [link for link in inward if link.source in topology.reached and link.source not in body]:
            yield head, min(entries, key=order.__getitem__)
