"""A stored run with its journal indexed, for forks, saved tests and transcripts."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain

from engine.errors import NotFound
from engine.flow.document import Document, RawJson
from engine.flow.validation import validate
from engine.redaction import secrets_in_environment
from engine.runtime.definition.fields import FLOW
from engine.runtime.definition.node import Node
from engine.runtime.journal import paths
from engine.runtime.journal.events import Event
from engine.runtime.journal.history import History
from engine.runtime.journal.memory import Memories
from engine.runtime.journal.run_secrets import may_hold_secrets, secrets_in_event
from engine.store import Store


class RecordedRun:
    """A run's row, flow and events, indexed by step. Making one reads the store, and so blocks."""

    def __init__(self, store: Store, run: str) -> None:
        self._store, self.run = store, store.runs.get(run)
        self.events = store.journal.read(run)
        self.flow: RawJson = json.loads(store.runs.document_of(self.run))
        self.starters = store.runs.starters_with_ancestors(run)
        self.starts: dict[str, Event] = {}  # each step's first
        self.ends: dict[str, Event] = {}  # and its last
        self.inside: dict[str, list[Event]] = defaultdict(list)  # the starts, by the path of what holds them
        self._groups: dict[tuple[str, int | None], list[Event]] = defaultdict(list)
        for event in self.events:
            if event.type == "node_end":
                self.ends[event.path] = event
            elif event.type == "node_start" and event.path not in self.starts:
                self.starts[event.path] = event
                self.inside[paths.parent(event.path)].append(event)
                self._groups[_group_of(event.path)].append(event)

    @cached_property
    def document(self) -> Document:
        return validate(self.flow)[0]

    @cached_property
    def keyed(self) -> dict[tuple[str, str, str], Event]:
        """The events that have a key, by type, path and key."""
        return {(event.type, event.path, event["key"]): event for event in self.events if "key" in event}

    @cached_property
    def failed_effects(self) -> dict[tuple[str, str], Event]:
        """The last failure of each effect, by path and name."""
        return {
            (event.path, event["name"]): event for event in self.events if event.type == "effect" and "error" in event
        }

    @cached_property
    def memories(self) -> Memories:
        """The agents' memories that the run's thread had left for it."""
        return self._store.threads.memories_before(self.run)

    def secrets(self) -> list[str]:
        """The secrets that the run came by, and those set up here, since a tool or a person may have brought one."""
        exchanges = (event for event in self.events if may_hold_secrets(event, self.starts.get(event.path)))
        found = [
            *chain.from_iterable(map(secrets_in_event, exchanges)),
            *secrets_in_environment(),
            *self._store.connections.secret_values(),
        ]
        return list(dict.fromkeys(filter(None, found)))

    def start_of(self, path: str) -> Event:
        """The `node_start` event of a step. A node's id stands for its first visit."""
        if start := self.starts.get(path) or next(
            (start for start in self.starts.values() if start.node == path), None
        ):
            return start
        raise NotFound(
            f'Run {self.run.id} has no step "{path}". `wayline show {self.run.id} --events` has their paths.'
        )

    def siblings(self, path: str) -> Iterator[Event]:
        """The starts of the other steps that its holder ran. In a map, only those of the same item."""
        return (start for start in self._groups[_group_of(path)] if start.path != path)

    def history_at_first_step(self) -> History:
        return self.history_before(next(iter(self.starts.values()))["seq"])

    def history_before(self, seq: int) -> History:
        """The run's history, folded up to the event with this seq."""
        return History((event for event in self.events if event["seq"] < seq), dict(self.memories))


def _group_of(path: str) -> tuple[str, int | None]:
    return paths.parent(path), paths.item_index(path)


def sub_flow_at(document: Document | None, within: str) -> Document | None:
    """The sub-flow that these `flow` nodes lead to."""
    for id in paths.place_ids(within):
        node = document.node(id) if document else None
        names = list(node.marked(FLOW).values()) if node else []
        document = document.sub_flow(names[0]) if document and names else None
    return document


def node_of(document: Document, event: Event) -> Node | None:
    level = sub_flow_at(document, event.get("within", ""))
    return level.node(event["node"]) if level else None
