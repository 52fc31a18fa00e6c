"""Which of a run's events still hold once one of its steps, or its flow, is different."""

import math
from collections import defaultdict
from collections.abc import Iterator

from engine.runtime.definition.fields import FLOW
from engine.runtime.definition.node import Node
from engine.runtime.journal import paths
from engine.runtime.journal.events import Event
from engine.workbench.forks.diff import FlowDiff
from engine.workbench.recorded_run import RecordedRun, node_of

_PER_ATTEMPT_EVENTS = ("interrupt", "decision", "retry", "clock")


class ForkPlanner:
    """Chooses the events that a fork inherits from its source.

    A step is invalid from some seq on: from its start if it must run again, or from where a step inside it must.
    """

    def __init__(self, recorded: RecordedRun, diff: FlowDiff) -> None:
        self._recorded, self._diff = recorded, diff
        self._invalid_from: dict[str, float] = {}
        self._invalid_calls: dict[str, set[tuple[int, int]]] = defaultdict(set)  # each agent's, as turn and call
        self.edited: list[str] = []  # these two name the nodes that run again for a reason of their own
        self.sharing_state: list[str] = []
        self._invalidate_edited_steps()

    def mark_for_rerun(self, path: str) -> None:
        """Mark a step to run again, with all that depends on it."""
        self._invalidate(path, self._recorded.starts[path]["seq"])

    def will_rerun(self, path: str) -> bool:
        return any(
            self._invalid_from.get(step) == self._recorded.starts[step]["seq"] for step in paths.with_ancestors(path)
        )

    def inherited_events(self) -> Iterator[Event]:
        """The step events that are still valid. What was asked of a person in an unfinished step is asked anew."""
        self._invalidate_dependent_state()
        last_stop = max(
            (e["seq"] for e in self._recorded.events if e.get("status") in ("failed", "cancelled")), default=0
        )
        for event in self._recorded.events:
            if event.path and self._is_valid(event):
                is_reopened_failure = event.type == "node_end" and "port" not in event and event["seq"] < last_stop
                if self._stays_finished(event.path) or not (event.type in _PER_ATTEMPT_EVENTS or is_reopened_failure):
                    yield self._expand_save_as_delta(event)

    def _is_valid(self, event: Event) -> bool:
        is_before = event["seq"] < self._invalid_from.get(event.path, math.inf)
        return (is_before or self._is_independent_call(event.path, event.get("key", ""))) and not self.will_rerun(
            event.path
        )

    def _is_independent_call(self, agent: str, name: str) -> bool:
        """Whether this is another call of the same turn, and so does not depend on the one that is made again."""
        call, invalid = paths.turn_and_call_numbers(name), self._invalid_calls.get(agent)
        return bool(call and invalid and call[0] == min(invalid)[0] and call not in invalid)

    def _stays_finished(self, path: str) -> bool:
        """Whether the step, or one around it, has finished and need not run again."""
        ends = (self._recorded.ends.get(step) for step in paths.with_ancestors(path))
        return any(end and "port" in end and self._is_valid(end) for end in ends)

    def _invalidate(self, path: str, seq: float) -> None:
        """Invalidate a step from `seq` on, with the siblings that depend on it and the steps around it."""
        if not path or self._invalid_from.get(path, math.inf) <= seq:
            return
        self._invalid_from[path], holder = seq, paths.parent(path)
        if call := paths.turn_and_call_numbers(paths.last_segment(path)):
            self._invalid_calls[holder].add(call)
        for other in self._recorded.siblings(path):
            if self._depends_on(other, self._recorded.starts[path], seq):
                self._invalid_from[other.path] = other["seq"]
        self._invalidate(holder, seq)

    def _depends_on(self, other: Event, step: Event, seq: float) -> bool:
        holder = paths.parent(step.path)
        frame = self._node_at(holder)
        if frame is None or frame.marked(FLOW):
            return other["seq"] > seq and other["node"] in self._diff.downstream(step.get("within", ""), step["node"])
        if frame.races() or not frame.children():
            is_later = self._recorded.ends.get(other.path, {}).get("seq", math.inf) > seq
            return is_later and not self._is_independent_call(holder, paths.last_segment(other.path))
        return other["seq"] > seq and frame.order != "side by side"

    def _invalidate_edited_steps(self) -> None:
        pinned = {event.path for event in self._recorded.events if event.type == "notice" and "pin" in event}
        for event in self._recorded.events:
            if event.type not in ("node_start", "model_call") or not self._is_valid(event):
                continue
            place, end = (event.get("within", ""), event["node"]), self._recorded.ends.get(event.path)
            if self._diff.affects(*place) or (
                end and event.path in pinned and self._diff.forbids_pin(*place, end.get("ports", [end.get("port")]))
            ):
                self.edited.append(event["node"])
                self.mark_for_rerun(event.path)
            elif end and self._diff.changes_steps_of(*place):
                self.edited.append(event["node"])
                self._invalidate(event.path, end["seq"])

    def _invalidate_dependent_state(self) -> None:
        """Invalidate the writes that follow a lost write to the same variable.

        A later write to a variable may have built on one that no longer happens. `save_as` never does.
        """
        lost = set(self._diff.state)
        for event in (event for event in self._recorded.events if event.type == "state_delta"):
            keys = {*event["changes"], *event.get("appended", ()), *event.get("removed", ())}
            if self._is_valid(event) and keys & lost and event["key"] != "save_as":
                self._mark_writer_for_rerun(event)
            if not self._is_valid(event):
                lost |= keys

    def _mark_writer_for_rerun(self, delta: Event) -> None:
        """Have the step that made a state change run again."""
        node, *frames = (self._node_at(step) for step in paths.with_ancestors(delta.path))
        are_plain = all(frame and not (frame.roles or frame.races() or frame.order == "repeated") for frame in frames)
        if node and node.passes_input_on and not node.has_effects and node.output is None and are_plain:
            # It passes its input on as before, so what follows it stands.
            for step in paths.with_ancestors(delta.path):
                self._invalid_from[step] = min(
                    self._invalid_from.get(step, math.inf), self._recorded.starts[delta.path]["seq"]
                )
        else:
            self.sharing_state.append(delta["node"])
            self.mark_for_rerun(delta.path)

    def _expand_save_as_delta(self, event: Event) -> Event:
        """The event in a form that depends on no earlier one.

        A saved value may be stored as an addition to one that is no longer there.
        """
        end = self._recorded.ends.get(event.path, {})
        if event.get("key") == "save_as" and "appended" in event and "output" in end:
            return Event(event, changes=dict.fromkeys(event["appended"], end["output"]), appended={})
        return event

    def _node_at(self, path: str) -> Node | None:
        return node_of(self._recorded.document, self._recorded.starts[path]) if path else None
