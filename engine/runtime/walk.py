"""Runs a graph: starts what the scheduler says is ready, and tells it what has finished."""

import heapq

from pydantic import JsonValue

from engine.errors import StepError
from engine.graph.scheduler import Scheduler, Visit
from engine.runtime.branches import Branches, Work
from engine.runtime.node import FAILED, REJECTED, Outcome
from engine.runtime.perform import perform, skip
from engine.runtime.scope import Scope
from engine.runtime.signals import Rejected
from engine.runtime.step import Execution, Step


class Walk:
    """`under` is the path of the step that this graph is the sub-flow of."""

    def __init__(self, execution: Execution, scope: Scope, input: JsonValue, under: str = "") -> None:
        self._execution, self._scope, self._prefix = execution, scope, under and f"{under}/"
        self._nodes, self._topology = {node.id: node for node in scope.graph.nodes}, scope.graph.topology()
        require_all = {node.id for node in scope.graph.nodes if node.require == "all"}
        self._scheduler = Scheduler(self._topology, input, require_all)
        self._branches = Branches(execution.journal)

    async def run(self) -> JsonValue:
        """The graph's output. Raises StepError, Rejected or Suspended."""
        await self._branches.run([self._branch_from(None)])
        return self._scheduler.output()

    def _branch_from(self, step: Step | None) -> Work:
        """A branch goes on with the first step that it makes ready, so a chain needs only one task."""

        async def follow() -> None:
            nonlocal step  # if it is suspended, this is where it goes on
            step = step or self._advance()
            while step:
                node = step.node.id
                self._leave(node, await perform(step, has_failed_edge=self._topology.is_wired(node, FAILED)))
                step = self._advance()

        return follow

    def _advance(self) -> Step | None:
        """The first step that is ready. Any others get branches of their own."""
        # Steps that the journal has finished are replayed in its order, before anything new gets a turn. So a resume
        # makes the same choices as the first run did, even in a graph where timing matters.
        finished = self._execution.journal.history.finished
        replays: list[tuple[int, Step]] = []
        first = None
        while True:
            for step in map(self._step_for, self._scheduler.ready()):
                if step.path in finished:
                    heapq.heappush(replays, (finished[step.path]["seq"], step))
                elif first:
                    self._branches.spawn(self._branch_from(step))
                else:
                    first = step
            if not replays:
                return first
            _, step = heapq.heappop(replays)
            self._leave(step.node.id, skip(step))

    def _leave(self, node: str, outcome: Outcome) -> None:
        if outcome.rejected_by and not self._topology.is_wired(node, REJECTED):
            raise Rejected(outcome.rejected_by, outcome.value)
        self._scheduler.finish(node, outcome.ports, outcome.value, outcome.parts)

    def _step_for(self, visit: Visit) -> Step:
        node, most = self._nodes[visit.node], self._scope.graph.max_visits
        if visit.number > most:
            message = (
                f"{node.title} has run {most} times, which is this flow's max_visits. "
                "Check the way out of its cycle, or raise max_visits."
            )
            raise StepError("max-visits", message, node.id)
        step = Step(self._execution, self._scope, node, f"{self._prefix}{node.id}#{visit.number}", visit.input)
        step.arrived = visit.arrived
        return step
