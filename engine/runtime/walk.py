"""Runs a graph: starts what the scheduler says is ready, and tells it what has finished."""

import heapq
from collections.abc import Mapping
from functools import partial

from pydantic import JsonValue

from engine.errors import StepError
from engine.graph.scheduler import Scheduler, Visit
from engine.graph.topology import Topology
from engine.runtime.branches import Branches
from engine.runtime.node import FAILED, REJECTED, Node, Outcome
from engine.runtime.signals import Rejected
from engine.runtime.step import Execution, Step


class Walk:
    def __init__(
        self, execution: Execution, nodes: Mapping[str, Node], topology: Topology, input: JsonValue, max_visits: int
    ) -> None:
        self._execution, self._nodes, self._topology, self._max_visits = execution, nodes, topology, max_visits
        self._scheduler = Scheduler(topology, input, {id for id, node in nodes.items() if node.require == "all"})
        self._branches = Branches(execution.journal)

    async def run(self) -> JsonValue:
        """The graph's output. Raises StepError, Rejected or Suspended."""
        await self._branches.run(self._advance)
        return self._scheduler.output()

    async def _advance(self) -> None:
        # Steps that the journal has finished are replayed in its order, before anything new gets a turn. So a resume
        # makes the same choices as the first run did, even in a graph where timing matters.
        finished = self._execution.journal.history.finished
        replays: list[tuple[int, Step]] = []
        while True:
            for step in map(self._step_for, self._scheduler.ready()):
                if step.path in finished:
                    heapq.heappush(replays, (finished[step.path]["seq"], step))
                else:
                    self._branches.spawn(partial(self._visit, step))
            if not replays:
                return
            _, step = heapq.heappop(replays)
            self._leave(step.node.id, step.skip())

    async def _visit(self, step: Step) -> None:
        outcome = await step.perform(has_failed_edge=self._topology.is_wired(step.node.id, FAILED))
        self._leave(step.node.id, outcome)
        await self._advance()

    def _leave(self, node: str, outcome: Outcome) -> None:
        if outcome.rejected_by and not self._topology.is_wired(node, REJECTED):
            raise Rejected(outcome.rejected_by, outcome.value)
        self._scheduler.finish(node, [outcome.port], outcome.value)

    def _step_for(self, visit: Visit) -> Step:
        node = self._nodes[visit.node]
        if visit.number > self._max_visits:
            message = (
                f"{node.title} has run {self._max_visits} times, which is this flow's max_visits. "
                "Check the way out of its cycle, or raise max_visits."
            )
            raise StepError("max-visits", message, node.id)
        return Step(self._execution, node, f"{node.id}#{visit.number}", visit.input)
