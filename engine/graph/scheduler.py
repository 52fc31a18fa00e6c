"""Decides which steps are ready. The rules are under "How a graph runs" in docs/flow-format.md."""

import heapq
from collections import defaultdict, deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import JsonValue

from engine.graph.guards import ApprovalAnalysis
from engine.graph.lineage import UNTRACKED, ApprovalLedger, Lineage, merge_lineages
from engine.graph.topology import END, START, Link, Topology


class Token(NamedTuple):
    """A value on an edge."""

    value: JsonValue
    lineage: Lineage


@dataclass(slots=True)
class Visit:
    """One run of a node."""

    node: str
    number: int
    arrived: dict[str, JsonValue]  # by source, in edge order
    lineage: Lineage = UNTRACKED

    @property
    def input(self) -> JsonValue:
        return combine_inputs(self.arrived)


class RefusedToken(NamedTuple):
    """A value that was kept out of a node, because it has no approval that still applies."""

    link: Link
    reason: Literal["lapsed", "reversed", "reentry"]
    gate: str | None = None


def combine_inputs(values: dict[str, JsonValue]) -> JsonValue:
    """Combine the values that reach a node: one stays as it is, and several become an object keyed by source."""
    return values if len(values) > 1 else next(iter(values.values()), None)


class Scheduler:
    """Decides which nodes may start, given those that have finished. It never waits, and runs nothing itself.

    A run of journal version 1 is replayed with `is_legacy`, under which every approval counts, until
    `leave_legacy_mode` is called.
    """

    def __init__(self, analysis: ApprovalAnalysis, input: JsonValue, *, is_legacy: bool = False) -> None:
        self._analysis, self._topology, self.is_legacy = analysis, analysis.topology, is_legacy
        if is_legacy:
            self._topology = Topology(self._topology.nodes[1:-1], self._topology.links)
        self.ledger = ApprovalLedger(analysis)
        self.refusals: list[RefusedToken] = []  # for the caller to take
        self._live: dict[str, Visit] = {START: Visit(START, 1, {})}
        self._queued: dict[str, deque[Token]] = {}  # at nodes with one incoming edge
        self._arrived: dict[str, dict[Link, Token]] = {}  # at nodes with several
        self._returned: dict[str, dict[Link, Token]] = {}  # on back edges, by head
        self._ended: dict[Link, Token] = {}
        self._unwired: dict[str, Token] = {}
        self._busy = self._looping = 0  # the nodes that are live or hold arrived values; those that hold returned ones
        self._to_check: list[int] = []  # a heap, of the positions of nodes that may have become ready
        self._blocked: dict[str, set[str]] = defaultdict(set)  # the nodes that wait, by one node that each waits for
        self.finish(START, ["out"], input)

    def finish(
        self, node: str, ports: Collection[str], value: JsonValue, parts: Mapping[str, JsonValue] | None = None
    ) -> None:
        """End a node's visit, and send its value along the edges from these ports."""
        visit = self._live.pop(node)
        lineage = visit.lineage
        if node in self._analysis.tracked_nodes:
            lineage = self.ledger.record_visit(node, lineage, visit.input, ports, value)
        self._refresh_readiness(node)
        for link in self._topology.outgoing[node]:
            if link.port in ports:
                self._send_token(link, Token(parts.get(link.port, value) if parts else value, lineage))
            else:
                self._drop_held_token(link)
        for port in ports:
            if not self._topology.is_wired(node, port):
                self._unwired[node] = Token(value, lineage)

    def start_ready_visits(self) -> list[Visit]:
        """The visits that may start now. From here on they count as live."""
        visits = [
            visit for node in list(self._queued) if node not in self._live and (visit := self._start_queued_visit(node))
        ]
        while (self._arrived or self._returned) and (node := self._next_ready_join()) is not None:
            if visit := self._start_join(node):
                visits.append(visit)
        return visits

    def withdraw_if_reversed(self, node: str) -> bool:
        """Cancel a visit whose approval has been reversed, so that it sends nothing. The caller stops its work."""
        visit = self._live[node]
        if self.is_legacy or not (gate := self.ledger.reversed_gate(visit.lineage)):
            return False
        del self._live[node]
        self._refresh_readiness(node)
        self.refusals += [RefusedToken(Link(source, "", node), "reversed", gate) for source in visit.arrived]
        return True

    def output(self) -> dict[str, JsonValue]:
        """The values that make up the graph's output, by source."""
        links = self._topology.incoming[END]
        in_order = sorted(self._unwired, key=self._topology.position.__getitem__)
        loose = {Link(node, "", END): self._unwired[node] for node in in_order}
        tokens = {link: self._ended[link] for link in links if link in self._ended}
        tokens = self._valid_tokens(tokens, is_join=len(links) > 1) or self._valid_tokens(loose, is_join=len(loose) > 1)
        return {link.source: token.value for link, token in tokens.items()}

    def leave_legacy_mode(self) -> None:
        """Switch from the legacy rules to the present ones."""
        held = [item for values in (*self._arrived.values(), *self._returned.values()) for item in values.items()]
        self._topology, self.is_legacy, self._arrived, self._returned = self._analysis.topology, False, {}, {}
        for link, token in held:
            self._send_token(link, token)

    def _send_token(self, link: Link, token: Token) -> None:
        if link.target == END:
            for other in self._topology.outgoing[link.source]:  # a source's latest value counts, by whichever port
                self._ended.pop(other, None)
            self._ended[link] = token
        elif len(self._topology.incoming[link.target]) == 1:
            self._queued.setdefault(link.target, deque()).append(token)
        else:
            held = self._returned if self._topology.is_back(link) else self._arrived
            held.setdefault(link.target, {})[link] = token
            self._refresh_readiness(link.target)

    def _drop_held_token(self, link: Link) -> None:
        """Drop the value that waits on an edge, since at a join only a source's latest visit counts."""
        held = self._returned if self._topology.is_back(link) else self._arrived
        if held.get(link.target, {}).pop(link, None):
            if not held[link.target]:
                del held[link.target]
            self._refresh_readiness(link.target)

    def _refresh_readiness(self, node: str) -> None:
        """Refresh a node's readiness. Call this whenever it begins or ends, or takes or gives up a held value."""
        if not self._topology.has_joins:
            return
        bit = self._topology.bit(node)
        self._busy = self._busy | bit if node in self._live or node in self._arrived else self._busy & ~bit
        self._looping = self._looping | bit if node in self._returned else self._looping & ~bit
        for other in (node, *self._blocked.pop(node, ())):
            if other in self._arrived or other in self._returned:
                heapq.heappush(self._to_check, self._topology.position[other])

    def _start_queued_visit(self, node: str) -> Visit | None:
        queue, [link], tokens = self._queued[node], self._topology.incoming[node], {}
        while queue and not tokens:
            tokens = self._valid_tokens({link: queue.popleft()}, is_join=False)
        if not queue:
            del self._queued[node]
        return self._begin_visit(node, tokens) if tokens else None

    def _next_ready_join(self) -> str | None:
        """The first node in the file that holds values and has nothing to wait for."""
        nodes = self._topology.nodes
        while self._to_check:
            node = nodes[heapq.heappop(self._to_check)]
            if (node in self._arrived or node in self._returned) and node not in self._live:
                if not (awaited := self._blockers(node)):
                    return node
                self._blocked[nodes[awaited.bit_length() - 1]].add(node)
        holding = self._busy | self._looping
        return None if self._live else nodes[(holding & -holding).bit_length() - 1]  # they all wait for each other

    def _blockers(self, node: str) -> int:
        """The mask of the nodes that this one must wait for.

        The work that can still send it something. A node that holds values will run before long, so it counts.
        """
        topology = self._topology
        if node in self._returned:
            return (self._busy | self._looping) & topology.body_masks[node] & ~topology.bit(node)
        work = (self._busy | (self._looping & ~topology.enclosing_loop_heads.get(node, 0))) & ~topology.bit(node)
        return work and work & topology.same_round_ancestors(node)

    def _start_join(self, node: str) -> Visit | None:
        """Start a visit on the values that a join holds, unless they are refused or incomplete."""
        topology, is_return = self._topology, node in self._returned
        held = (self._returned if is_return else self._arrived).pop(node)
        self._refresh_readiness(node)
        if is_return and node in self._analysis.heads_closed_to_reentry and not self.is_legacy:
            self.refusals += [RefusedToken(link, "reentry") for link in held]
            return None
        tokens = self._valid_tokens({k: held[k] for k in topology.incoming[node] if k in held}, is_join=not is_return)
        if is_return:
            body = topology.bodies[node]
            tokens = {link: Token(value, lineage.without(body)) for link, (value, lineage) in tokens.items()}
        elif node in self._analysis.topology.require_all and not all(
            link in tokens or topology.is_back(link) for link in topology.incoming[node]
        ):
            return None
        return self._begin_visit(node, tokens) if tokens and node not in topology.deadlocked else None

    def _valid_tokens(self, tokens: dict[Link, Token], *, is_join: bool) -> dict[Link, Token]:
        """The tokens whose approvals still apply.

        None may have been reversed. Rounds would mix at a join, so there an approval must also be of this round.
        """
        if self.is_legacy or not self._analysis.tracked_nodes:
            return tokens
        for link, (_, lineage) in list(tokens.items()):
            if not lineage.approved:
                continue
            if gate := self.ledger.reversed_gate(lineage):
                self.refusals.append(RefusedToken(link, "reversed", gate))
            elif is_join and (gate := self.ledger.lapsed_gate(lineage)):
                self.refusals.append(RefusedToken(link, "lapsed", gate))
            if gate:
                del tokens[link]
        return tokens

    def _begin_visit(self, node: str, tokens: dict[Link, Token]) -> Visit:
        number = self.ledger.visits[node] = self.ledger.visits.get(node, 0) + 1
        arrived = {link.source: token.value for link, token in tokens.items()}
        lineage = (
            merge_lineages(token.lineage for token in tokens.values()) if self._analysis.tracked_nodes else UNTRACKED
        )
        visit = self._live[node] = Visit(node, number, arrived, lineage)
        self._refresh_readiness(node)
        return visit
