"""What a run's stored events add up to. The same fold serves a live run and a resumed one."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import JsonValue

from engine.runtime.events import Event


class History:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.seq = 0
        self.run = ""
        self.input: JsonValue = None
        self.started: dict[str, Event] = {}  # by path, as are the next three
        self.open: dict[str, Event] = {}
        self.finished: dict[str, Event] = {}
        self.failed: dict[str, Event] = {}
        self.outputs: dict[str, JsonValue] = {}  # by node
        self.decisions: dict[str, Event] = {}  # by interrupt
        self.asked: dict[str, set[str]] = defaultdict(set)  # the interrupts of each open path
        self.keyed: dict[tuple[str, str, str], Event] = {}  # by type, path and key
        self.by_node: dict[tuple[str, str | None], list[Event]] = defaultdict(list)  # keyed events, by type and node
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        self.seq = event["seq"]
        match event["type"]:
            case "workflow_start" if "input" in event:
                self.run, self.input = event.run, event["input"]
            case "node_start":
                self.started[event.path] = self.open[event.path] = event
            case "node_end":
                self._end(event)
            case "interrupt":
                self.asked[event.path].add(event["id"])
            case "decision":
                self.decisions[event["id"]] = event
            case "workflow_end" if event["status"] == "failed":
                # Only a resume follows this, and it reopens every failure that nothing handled.
                self.failed.clear()
            case _ if "key" in event:
                self.keyed[event.type, event.path, event["key"]] = event
                self.by_node[event.type, event.node].append(event)

    def _end(self, event: Event) -> None:
        self.open.pop(event.path, None)
        self.asked.pop(event.path, None)
        if "port" in event:
            self.finished[event.path] = event
            self.outputs[event["node"]] = event["output"]
        elif event["error"]["type"] != "cancelled":
            self.failed[event.path] = event
