"""Runs a graph: starts what the scheduler says is ready, and tells it what has finished."""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from pydantic import JsonValue

from engine import limits
from engine.errors import StepError
from engine.graph.lineage import Lineage
from engine.graph.scheduler import RefusedToken, Scheduler, Visit, combine_inputs
from engine.runtime.definition.node import FAILED, REJECTED, StepOutcome
from engine.runtime.execution.branches import BranchGroup
from engine.runtime.execution.rejections import raise_if_rejected
from engine.runtime.execution.scope import Scope
from engine.runtime.execution.step import ExecutionContext, Step
from engine.runtime.execution.step_executor import execute_step, replay_step
from engine.runtime.journal import paths
from engine.runtime.journal.events import Event
from engine.runtime.journal.signals import Rejected
from engine.values import COMBINED_LIMIT, size_of

_REFUSAL_REASONS = {
    "lapsed": 'the yes of "{gate}" was given in an earlier round',
    "reversed": '"{gate}" has since rejected the value that it had approved',
    "reentry": "it requires approvals, which a value that comes back in a cycle does not have",
}


@dataclass(eq=False)
class _Branch:
    """A line of steps that share one task. If it is suspended, `step` is where it goes on."""

    step: Step | None
    is_withdrawn: bool = False  # the approval of its step's input was reversed


class GraphExecutor:
    """Executes one graph. For a sub-flow, `parent_path` is the path of the step that runs it."""

    def __init__(self, context: ExecutionContext, scope: Scope, input: JsonValue, parent_path: str = "") -> None:
        self._context, self._scope, self._parent_path = context, scope, parent_path
        self._history, self._topology = context.journal.history, scope.graph.topology()
        self._nodes = scope.graph.ids()
        self._scheduler = Scheduler(
            scope.graph.approval_analysis(), input, is_legacy=parent_path in self._history.legacy_graphs
        )
        self._branches = BranchGroup(context.journal, self._run_branch)
        self._ends_of_visits: dict[str, dict[str, Event]] = {}  # by path

    async def run(self) -> JsonValue:
        """The graph's output. Raises StepError, Rejected or Suspended."""
        try:
            await self._branches.run(await self._replay())
        finally:
            del self._branches  # it refers back to this, and the whole run would wait for the garbage collector
        output = self._scheduler.output()
        self._report_refusals()
        _check_combined_size(output, "The output", None)
        return combine_inputs(output)

    async def _replay(self) -> list[_Branch]:
        """Pass over the steps that the journal has finished, and give those that are ready after them.

        They are replayed in the journal's order, before anything new gets a turn. So a resume makes the same choices as
        the first run did, even in a graph where timing matters.
        """
        finished, scheduler = self._history.finished, self._scheduler
        replays: list[tuple[int, Step]] = []
        unfinished: list[_Branch] = []
        while True:
            for step in self._take_ready_steps():
                if step.path in finished:
                    heapq.heappush(replays, (finished[step.path]["seq"], step))
                else:
                    unfinished.append(_Branch(step))
            if scheduler.is_legacy and not (replays and replays[0][0] < self._history.upgraded_at):
                scheduler.leave_legacy_mode()
            elif replays:
                _, step = heapq.heappop(replays)
                self._finish_node(step.node.id, outcome := replay_step(step))
                if outcome.rejected_by:
                    self._withdraw_reversed(unfinished)
                await self._context.throttle.yield_if_due()
            else:
                return unfinished

    async def _run_branch(self, branch: _Branch) -> None:
        """Run a branch. It continues with the first step that it makes ready, so a chain needs only one task."""
        while step := branch.step:
            if branch.is_withdrawn:
                await self._close_withdrawn(step)
                return
            node = step.node.id
            outcome = await execute_step(step, has_failed_edge=self._topology.is_wired(node, FAILED))
            if branch.is_withdrawn:  # its kind has ignored the cancellation
                return
            self._finish_node(node, outcome)
            if outcome.rejected_by:
                self._withdraw_reversed(other for other in self._branches.unfinished() if other is not branch)
            branch.step, *others = self._take_ready_steps() or [None]
            for other in others:
                self._branches.add(_Branch(other))

    def _withdraw_reversed(self, branches: Iterable[_Branch]) -> None:
        """Stop those of the branches whose step works on a value that has just lost its approval."""
        for branch in branches:
            if branch.step and not branch.is_withdrawn and self._scheduler.withdraw_if_reversed(branch.step.node.id):
                branch.is_withdrawn = True
                self._branches.restart(branch)

    async def _close_withdrawn(self, step: Step) -> None:
        """Record a withdrawn step as cancelled, if it had started. A rejection inside it still counts."""
        if not self._history.is_open(step.path):
            return
        try:
            await raise_if_rejected(step.journal, step.path)
        except Rejected:
            if not self._topology.is_wired(step.node.id, REJECTED):
                raise
        step.journal.cancel_step(step.path)

    def _take_ready_steps(self) -> list[Step]:
        steps = list(map(self._step_for, self._scheduler.start_ready_visits()))
        if self._scheduler.refusals:
            self._report_refusals()
        return steps

    def _finish_node(self, node: str, outcome: StepOutcome) -> None:
        """Report a step's outcome to the scheduler. Raises Rejected for a rejection or choice with no edge."""
        if outcome.rejected_by and not self._topology.is_wired(node, outcome.ports[0]):
            raise Rejected(outcome.rejected_by, outcome.value)
        self._scheduler.finish(node, outcome.ports, outcome.value, outcome.parts)

    def _step_for(self, visit: Visit) -> Step:
        scope, path = self._scope, paths.child(self._parent_path, visit.node, paths.visit_suffix(visit.number))
        node, max_visits = self._nodes[visit.node], scope.graph.max_visits
        if visit.number > max_visits:
            message = (
                f"{node.title} has run {max_visits} times, which is this flow's max_visits. "
                "Check the way out of its cycle, or raise max_visits."
            )
            raise StepError("max-visits", message, node.id)
        if len(visit.arrived) > 1 and path not in self._history.started:
            _check_combined_size(visit.arrived, f"The input of {node.title}", node.id)
        if visit.lineage.visits:
            scope = replace(scope, pinned=partial(self._pinned_ends, visit.lineage))
        step = Step(self._context, scope, node, path, visit.input, execute_step)
        step.arrived = visit.arrived
        return step

    def _pinned_ends(self, lineage: Lineage) -> dict[str, Event]:
        """The ends of the steps that `nodes` and `decisions` showed in a value's own round.

        Without them, the approval of one draft would let a step read the next.
        """
        visits = self._scheduler.ledger.superseded_visits(lineage).items()
        steps = (paths.child(self._parent_path, node, paths.visit_suffix(number)) for node, number in visits)
        return {node: end for path in steps for node, end in self._ends_of(path).items()}

    def _ends_of(self, path: str) -> dict[str, Event]:
        """The `node_end` of one visit and of each step in it, by node."""
        if path not in self._ends_of_visits:
            finished, scope = self._history.finished, self._scope.keys[0]
            has_steps = self._nodes[finished[path]["node"]].children()
            inner = [end for at, end in finished.items() if paths.is_inside(at, path)] if has_steps else []
            ends = (end for end in (*inner, finished[path]) if end.get("scope", "") == scope)
            self._ends_of_visits[path] = {end["node"]: end for end in ends}
        return self._ends_of_visits[path]

    def _report_refusals(self) -> None:
        while self._scheduler.refusals:
            message = _refusal_message(self._scheduler.refusals.pop(0))
            if ("notice", "", message) not in self._history.keyed:
                self._context.journal.append("notice", key=message, message=message)


def _refusal_message(refusal: RefusedToken) -> str:
    source, _, target = refusal.link
    return (
        f'"{target}" did not take what "{source}" sent: {_REFUSAL_REASONS[refusal.reason].format(gate=refusal.gate)}.'
    )


def _check_combined_size(values: Mapping[str, JsonValue], name: str, node: str | None) -> None:
    size = 0
    for value in values.values() if len(values) > 1 else ():
        if (size := size + size_of(value)) > limits.COMBINED_BYTES:
            raise StepError("limit", f"{name} is larger than {COMBINED_LIMIT}. Join fewer or smaller values.", node)
