"""Where a value came from, as far as that decides which yeses still count for it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from pydantic import JsonValue

from engine.graph.guards import REJECTED, Guards


class Lineage(NamedTuple):
    """The visits that a value has passed, by node. Outside cycles it is empty, since nothing there repeats."""

    visits: Mapping[str, int] = {}
    approved: Mapping[str, int] = {}  # those that gave it a yes, and those that began the rounds of these

    def without(self, nodes: Collection[str]) -> "Lineage":
        """For a value that goes back into a loop: it begins a new round, and takes nothing along from the last."""
        return Lineage(*({node: number for node, number in part.items() if node not in nodes} for part in self))


UNTRACKED = Lineage()


def merged(lineages: Iterable[Lineage]) -> Lineage:
    """That of a join's result."""
    first, *others = [lineage for lineage in lineages if lineage is not UNTRACKED] or [UNTRACKED]
    if not others:
        return first
    both = dict(first.visits), dict(first.approved)
    for other in others:
        for whole, part in zip(both, other, strict=True):
            whole.update({node: number for node, number in part.items() if number > whole.get(node, 0)})
    return Lineage(*both)


class Ledger:
    """Counts the visits of one graph's run, and knows which of its yeses have lapsed or been reversed."""

    def __init__(self, guards: Guards) -> None:
        self.visits: dict[str, int] = {}
        self._gates, self._heads = guards.gates, guards.topology.heads
        self._yeses: dict[str, list[tuple[int, JsonValue, JsonValue]]] = defaultdict(list)  # with input and result
        self._reversed: set[tuple[str, int]] = set()

    def after(self, node: str, before: Lineage, input: JsonValue, ports: Collection[str], result: JsonValue) -> Lineage:
        """The lineage of what a tracked node's latest visit has sent."""
        number = self.visits[node]
        visits = {**before.visits, node: number}
        if self._gates.get(node) in ports:
            self._yeses[node].append((number, input, result))
            rounds = {head: visits[head] for head in self._heads & visits.keys()}
            return Lineage(visits, {**before.approved, **rounds, node: number})
        if REJECTED in ports:
            self._reversed.update((node, earlier) for earlier, *seen in self._yeses.get(node, ()) if input in seen)
        return Lineage(visits, before.approved)

    def reversal(self, lineage: Lineage) -> str | None:
        """The gate that has since said no to a value that it had approved."""
        visits = lineage.approved.items() if self._reversed else ()
        return next((visit[0] for visit in visits if visit in self._reversed), None)

    def lapse(self, lineage: Lineage) -> str | None:
        """The gate whose yes was given in an earlier round than the present one."""
        if all(self.visits[node] == number for node, number in lineage.approved.items()):
            return None
        return next((node for node in reversed(list(lineage.approved)) if node in self._gates), None)

    def superseded(self, lineage: Lineage) -> dict[str, int]:
        """The visits that a value came from, and whose nodes have run again since."""
        return {node: number for node, number in lineage.visits.items() if self.visits[node] > number}
