"""The history of a run: the fold of its journal. The same fold serves a live run and a resumed one."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from pydantic import JsonValue

from engine.garbage_collection import untrack
from engine.runtime.journal import paths
from engine.runtime.journal.decisions import PASSES, as_template_value
from engine.runtime.journal.event_types import NodeEnd, StateDelta, WorkflowStart
from engine.runtime.journal.events import Event, apply_delta, state_sizes_after
from engine.runtime.journal.memory import Memories, append_turns
from engine.runtime.journal.run_secrets import RunSecrets

_FEW_EVENTS = 5000  # which the garbage collector visits in less time than it takes to hide them


class History:
    """What a run's stored events add up to: its state, and what each step has recorded so far."""

    def __init__(self, events: Iterable[Event] = (), memories: Memories | None = None) -> None:
        self.seq = 0
        self.empty_sessions = 0  # sessions in a row that ended, by a crash, before they had recorded anything
        self.run = ""
        self.input: JsonValue = None
        self.headers: dict[str, str] = {}  # of the webhook's request that started the run
        self.names: dict[str, JsonValue] = {}  # for a node that is tried alone: those that its frames gave it
        self.state: dict[str, JsonValue] = {}
        self.state_sizes: dict[str, int] = {}
        self.footprint = 0  # of all its events
        self.started: dict[str, Event] = {}  # by path, as are the next five
        self.finished: dict[str, Event] = {}
        self.failed: dict[str, Event] = {}
        self._failed_below: dict[str, set[str]] = defaultdict(set)  # each step's children that failed, or hold one
        self.retried: dict[str, Event] = {}
        self.clocks: dict[str, Event] = {}
        self.suspended: dict[str, Any] = {}  # by path, how far a waiting step had come; a cache, and never stored
        self.saved: dict[str, JsonValue] = {}  # by path, the whole of what `save_as` stored
        self.open: dict[str, dict[str, Event]] = {}  # by their parent's path, then their own
        self.open_interrupts: dict[str, dict[str, Event]] = defaultdict(dict)  # the interrupts of each open path
        self.outputs: dict[str, dict[str, JsonValue]] = {}  # by scope, then node
        self.decisions: dict[str, Event] = {}  # by interrupt
        self.last_decision: dict[str, Event] = {}  # by path
        self.node_decisions: dict[str, dict[str, JsonValue]] = {}  # as templates read them, by scope, then node
        self.keyed: dict[tuple[str, str, str], Event] = {}  # by type, path and key
        self.upgraded_at = 0  # if it began under journal version 1, the seq from which the present rules hold
        self.legacy_graphs: set[str] = set()  # the paths under which steps had begun by then
        self.memories = memories or {}
        self.tokens, self.cost = 0, 0.0
        self.secrets = RunSecrets()
        for event in events:
            self.apply(event)

    def is_open(self, path: str) -> bool:
        """Whether the step has started and not ended."""
        return path in self.open.get(paths.parent(path), ())

    def apply(self, stored: Event) -> None:
        """Fold in the next event of the journal."""
        event = stored.typed
        self.seq = stored["seq"]
        self.footprint += stored.footprint
        if self.seq > _FEW_EVENTS:
            untrack(stored)  # a run can have millions
        self.empty_sessions = self.empty_sessions + 1 if event["type"] == "workflow_start" else 0
        if event["type"] == "node_start":
            path = event["path"]
            self.started[path] = self.open.setdefault(paths.parent(path), {})[path] = stored
            return
        path = event.get("path", "")
        self.secrets.queue_for_scan(stored, self.started.get(path))
        if "key" in event:
            self.keyed[event["type"], path, event["key"]] = stored
        if event["type"] == "node_end":
            self._end_step(event, stored)
        elif event["type"] == "workflow_start":
            self._start_session(event)
        elif event["type"] == "state_delta":
            self._change_state(event)
        elif event["type"] == "interrupt":
            self.open_interrupts[path][event["id"]] = stored
        elif event["type"] == "decision":
            self.decisions[event["id"]] = stored
            if event["decision"] not in PASSES:
                self.last_decision[path] = stored
        elif event["type"] == "model_call":
            self.tokens += event["tokens"]["input"] + event["tokens"]["output"]
            self.cost += event["cost"] or 0
        elif event["type"] == "turns":
            append_turns(self.memories, stored)
        elif event["type"] == "clock":
            self.clocks[path] = stored
        elif event["type"] == "retry" and event["of"] == "step":
            self.retried[path] = stored
            self.clocks.pop(path, None)
            self._forget_failures_in(path)
        elif event["type"] == "workflow_end" and event["status"] == "failed":
            self.failed.clear()  # only a resume follows this, and it reopens every failure that nothing handled

    def _start_session(self, event: WorkflowStart) -> None:
        if event.get("upgraded"):
            self.upgraded_at, self.legacy_graphs = self.seq, set(map(paths.parent, self.started))
        if "input" in event:
            self.run, self.input, self.state = event["run"], event["input"], dict(event.get("state", {}))
            self.state_sizes = state_sizes_after({}, {"changes": self.state})
            self.headers = event.get("headers", {})
            self.names, self.outputs[""] = event.get("names", {}), dict(event.get("outputs", {}))
            self.node_decisions[""] = dict(event.get("decisions", {}))

    def _change_state(self, event: StateDelta) -> None:
        apply_delta(self.state, event)
        self.state_sizes |= state_sizes_after(self.state_sizes, event)
        if event["key"] == "save_as":
            [name] = [*event["changes"], *event.get("appended", ())]
            self.saved[event["path"]] = self.state[name]

    def _end_step(self, event: NodeEnd, stored: Event) -> None:
        path = event["path"]
        self.open.get(paths.parent(path), {}).pop(path, None)
        if self.open_interrupts or self.retried or self.clocks or self.suspended:
            for by_path in (self.open_interrupts, self.retried, self.clocks, self.suspended):
                by_path.pop(path, None)
        if "output" in event:
            self.saved.pop(path, None)
            self.finished[path] = stored
            self.outputs.setdefault(event.get("scope", ""), {})[event["node"]] = event["output"]
            if self.last_decision:
                self._note_decision(event)
        elif "error" in event and event["error"]["type"] != "cancelled":
            self.failed[path] = stored
            while parent := paths.parent(path):
                self._failed_below[parent].add(path)
                path = parent

    def _note_decision(self, end: NodeEnd) -> None:
        decisions = self.node_decisions.setdefault(end.get("scope", ""), {})
        if decision := self.last_decision.get(end["path"]):
            decisions[end["node"]] = as_template_value(decision)
        else:
            decisions.pop(end["node"], None)  # it was about an earlier visit

    def _forget_failures_in(self, path: str) -> None:
        for inner in self._failed_below.pop(path, ()):
            self.failed.pop(inner, None)
            self._forget_failures_in(inner)
