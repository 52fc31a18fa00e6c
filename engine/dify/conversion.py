"""What the nodes of one conversion share: the names that are given out, the flow's state, and the notes."""

import time
from collections.abc import Hashable
from typing import Any

from engine import limits
from engine.dify.app import App, DifyNode, refuse
from engine.dify.names import Names, slug
from engine.dify.settings import Unconvertible
from engine.flow.document import RawJson


class Conversion:
    """One attempt to convert an app. `refused` has the nodes that an earlier attempt found to have errors."""

    def __init__(self, app: App, refused: dict[str, Unconvertible]) -> None:
        self.app, self.refused = app, refused
        self.state: dict[str, Any] = {}
        self.state_types: dict[str, str] = {}
        self.on_start: dict[str, Any] = {}  # the variables that each run sets first
        self.flows: dict[str, RawJson] = {}
        self.owners: dict[str, DifyNode] = {}  # for the id of each new node, the node that it was made for
        self.models: dict[str, str] = {}  # the names here, with Dify's provider if that has no connection of its own
        self.secrets, self.collections = Names(), Names()
        self._deadline = time.thread_time() + limits.DIFY_SECONDS
        self._notes: dict[str, list[str]] = {}
        self._ids, self._keys = Names(["start", "end", "get", "items", "keys", "values"]), Names()
        for node in app.nodes.values():
            if node is not app.start:
                self.id_of(node)

    def id_of(self, node: DifyNode, part: str = "") -> str:
        """The id of a node here, or of a further node that does a part of its work."""
        wish = f"{self.id_of(node)}_{part}" if part else slug(node.title or node.type, slug(node.type, "node"))
        self.owners[id := self._ids.of((node.id, part), wish)] = node
        return id

    def new_id(self, wish: str, thing: Hashable = None) -> str:
        """The id of a node that has no original."""
        return self._ids.of(thing or wish, wish)

    def declare(self, variable: Hashable, name: str, initial: Any, type: str) -> str:
        """Add a variable to the flow's state, and return its key."""
        key = self._keys.of(variable, name)
        self.state.setdefault(key, initial)
        self.state_types.setdefault(key, type)
        return key

    def check_time(self) -> None:
        if time.thread_time() > self._deadline:
            refuse(f"takes more than {limits.DIFY_SECONDS} s to convert, which is the limit", "Split the app up.")

    def note(self, text: str, node: DifyNode | None = None) -> None:
        """Tell the user something. The same note on several nodes is given once."""
        ids = self._notes.setdefault(text, [])
        if node and (id := "start" if node is self.app.start else self.id_of(node)) not in ids:
            ids.append(id)

    def notes(self) -> list[str]:
        return [f"{', '.join(ids)}: {text}" if ids else text for text, ids in self._notes.items()]
