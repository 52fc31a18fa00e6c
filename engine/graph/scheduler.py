"""Which steps are ready? The rules are under "How a graph runs" in docs/flow-format.md."""

from collections import deque
from collections.abc import Collection, Mapping
from typing import NamedTuple

from pydantic import JsonValue

from engine.graph.topology import END, START, Link, Topology


class Visit(NamedTuple):
    node: str
    number: int
    arrived: dict[str, JsonValue]  # by source, in edge order

    @property
    def input(self) -> JsonValue:
        return combine(self.arrived)


def combine(values: dict[str, JsonValue]) -> JsonValue:
    """One value as it is; several as an object keyed by source."""
    return values if len(values) > 1 else next(iter(values.values()), None)


class Scheduler:
    """Told what has finished, it says what may start. It never waits and runs nothing itself."""

    def __init__(self, topology: Topology, input: JsonValue, require_all: Collection[str] = ()) -> None:
        self._topology, self._require_all = topology, require_all
        self._visits: dict[str, int] = {}
        self._live: set[str] = set()
        self._queued: dict[str, deque[JsonValue]] = {}  # at nodes with one incoming edge
        self._arrived: dict[str, dict[Link, JsonValue]] = {}  # at nodes with several
        self._returned: dict[str, dict[Link, JsonValue]] = {}  # on back edges, by head
        self._ended: dict[str, JsonValue] = {}
        self._loose: dict[str, JsonValue] = {}
        self.finish(START, ["out"], input)

    def finish(
        self, node: str, ports: Collection[str], value: JsonValue, parts: Mapping[str, JsonValue] | None = None
    ) -> None:
        self._live.discard(node)
        for link in self._topology.outgoing[node]:
            self._carry(link, parts.get(link.port, value) if parts else value, taken=link.port in ports)
        for port in ports:
            if not self._topology.is_wired(node, port):
                self._loose[node] = value

    def ready(self) -> list[Visit]:
        """The visits that may start now. From here on they count as live."""
        visits = [self._dequeue(node) for node in list(self._queued) if node not in self._live]
        while (self._arrived or self._returned) and (node := self._next_to_gather()) is not None:
            if visit := self._gather(node):
                visits.append(visit)
        return visits

    def output(self) -> JsonValue:
        if self._ended:
            sources = [link.source for link in self._topology.incoming[END]]
            return combine({source: self._ended[source] for source in sources if source in self._ended})
        return combine({node: self._loose[node] for node in self._in_file_order(self._loose)})

    def _carry(self, link: Link, value: JsonValue, *, taken: bool) -> None:
        if link.target == END:
            if taken:
                self._ended[link.source] = value
        elif len(self._topology.incoming[link.target]) == 1:
            if taken:
                self._queued.setdefault(link.target, deque()).append(value)
        else:
            held = self._returned if self._topology.is_back(link) else self._arrived
            if taken:
                held.setdefault(link.target, {})[link] = value
            elif link in held.get(link.target, ()):
                # Only a source's latest visit counts: last round's "approved" must not outlive this round's "no".
                del held[link.target][link]
                if not held[link.target]:
                    del held[link.target]

    def _dequeue(self, node: str) -> Visit:
        value = self._queued[node].popleft()
        if not self._queued[node]:
            del self._queued[node]
        return self._begin(node, {self._topology.incoming[node][0].source: value})

    def _next_to_gather(self) -> str | None:
        waiting = self._in_file_order({*self._arrived, *self._returned})
        for node in waiting:
            if node not in self._live and not self._must_wait(node):
                return node
        return waiting[0] if waiting and not self._live else None

    def _must_wait(self, node: str) -> bool:
        # A node that holds values will run before long, so it counts as work that can still send something.
        holders = self._arrived.keys() - {node}
        heads = self._returned.keys() - {node}
        if not (self._live or holders or heads):
            return False
        bodies = self._topology.bodies
        if node in self._returned:
            watched = bodies[node]
        else:
            watched = self._topology.feeders(node)
            heads = {head for head in heads if node not in bodies[head]}
        return not all(watched.isdisjoint(work) for work in (self._live, holders, heads))

    def _gather(self, node: str) -> Visit | None:
        incoming = self._topology.incoming[node]
        if node in self._returned:
            values = self._returned.pop(node)
        else:
            values = self._arrived.pop(node)
            if node in self._require_all and not all(k in values or self._topology.is_back(k) for k in incoming):
                return None
        return self._begin(node, {link.source: values[link] for link in incoming if link in values})

    def _begin(self, node: str, arrived: dict[str, JsonValue]) -> Visit:
        self._live.add(node)
        number = self._visits[node] = self._visits.get(node, 0) + 1
        return Visit(node, number, arrived)

    def _in_file_order(self, nodes: Collection[str]) -> list[str]:
        return sorted(nodes, key=self._topology.position.__getitem__)
