"""A flow that is open in one tab. Every edit is saved at once, and can be undone."""

import json
from collections import deque
from collections.abc import Callable
from typing import Protocol

from engine.errors import Conflict
from engine.flow.checks import check
from engine.flow.document import Document, Raw
from engine.runtime.tools import Toolbox
from engine.store.flows import FlowStore
from engine.store.tables import FlowRow
from studio.editing.changes import Arrange, Position
from studio.editing.levels import descend

UNDO_STEPS = 200
CHANGED_ELSEWHERE = "This flow was changed in another tab. You now see the latest version."


class Edit(Protocol):
    def apply(self, flow: Raw) -> str | None: ...


class OpenFlow:
    """Its methods block."""

    def __init__(self, flows: FlowStore, id: str, tools: Toolbox | None = None) -> None:
        self._flows, self._tools, self._trail = flows, tools, ""
        self.stamp: str | None = None  # is saved with the next version
        self.undoable: deque[str] = deque(maxlen=UNDO_STEPS)
        self.redoable: deque[str] = deque(maxlen=UNDO_STEPS)
        self._adopt(flows.get(id))

    def raw(self) -> Raw:
        """The flow or sub-flow that is on the canvas."""
        return self.level.part_of(json.loads(self.row.document))

    @property
    def document(self) -> Document:
        return self.level.document

    def go_to(self, trail: str) -> bool:
        """Put a sub-flow on the canvas. Returns whether that is a change."""
        if trail == self._trail:
            return False
        self._trail, self._typing_in, self._unsaved_positions = trail, None, {}
        self.level = descend(self._top, trail)
        return True

    def refresh(self) -> bool:
        """Take on what others have saved. Returns whether there was anything."""
        if self._flows.version_of(self.row.id) == self.row.version:
            return False
        self._adopt(self._flows.get(self.row.id))
        return True

    def laid_out(self, positions: dict[str, Position]) -> None:
        """The canvas has placed nodes that had no position. Looking changes no file, so this waits for an edit."""
        self._unsaved_positions |= positions

    def edit(self, edit: Edit, seen: int, typing_in: str | None = None) -> str | None:
        """`seen` is the version that the person had before them. Typing in one field is one step to undo."""
        self._refuse_if_stale(seen)
        whole = json.loads(self.row.document)
        Arrange(positions=self._unsaved_positions).apply(self.level.part_of(whole))
        before, version = json.dumps(whole), self.row.version
        selected = edit.apply(self.level.part_of(whole))
        self._save(whole)
        if self.row.version != version:
            if typing_in is None or typing_in != self._typing_in:
                self.undoable.append(before)
            self.redoable.clear()
            self._typing_in, self._unsaved_positions = typing_in, {}
        return selected

    def edit_whole(self, change: Callable[[Raw], None], seen: int, *, keep_old: bool = False) -> None:
        """For a change to the file, whichever of its sub-flows is on the canvas."""
        self._refuse_if_stale(seen)
        before, whole = self.row.document, json.loads(self.row.document)
        change(whole)
        self._show(self._flows.save(self.row.id, whole, self.row.version, keep_old=keep_old, stamp=self.stamp))
        if self.row.document != before:
            self.undoable.append(before)
            self.redoable.clear()
            self._typing_in = None

    def undo(self, seen: int) -> None:
        self._step(self.undoable, self.redoable, seen)

    def redo(self, seen: int) -> None:
        self._step(self.redoable, self.undoable, seen)

    def _step(self, source: deque[str], sink: deque[str], seen: int) -> None:
        self._refuse_if_stale(seen)
        if source:
            current = self.row.document
            self._save(json.loads(source[-1]))
            source.pop()
            sink.append(current)
            self._typing_in = None

    def _refuse_if_stale(self, seen: int) -> None:
        self.refresh()
        if seen < self._adopted_version:
            raise Conflict(f"{CHANGED_ELSEWHERE} Your last change was not applied, so make it again.")

    def _save(self, flow: Raw) -> None:
        self._show(self._flows.save(self.row.id, flow, self.row.version, stamp=self.stamp))

    def _adopt(self, row: FlowRow) -> None:
        self._adopted_version = row.version
        self._unsaved_positions: dict[str, Position] = {}
        self._typing_in: str | None = None
        self.undoable.clear()  # going back from here would throw away someone else's work
        self.redoable.clear()
        self._show(row)

    def _show(self, row: FlowRow) -> None:
        self.row = row
        self._top, self.problems = check(json.loads(row.document), self._tools)
        self.level = descend(self._top, self._trail)
