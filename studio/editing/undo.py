"""One tab's undo history."""

from collections import deque
from contextlib import suppress
from threading import Lock

from engine import limits
from engine.errors import WaylineError
from engine.runtime.definition.tools import Toolbox
from studio.editing.reverting import Change, revert

UNDO_STEPS = 200
_MAX_CHARACTERS = 50 * limits.MEGABYTE


class UndoHistory:
    """The undo and redo stacks of one tab. Both hold changes, which `revert` takes back."""

    def __init__(self) -> None:
        self.undoable: deque[Change] = deque(maxlen=UNDO_STEPS)
        self.redoable: deque[Change] = deque(maxlen=UNDO_STEPS)
        self.lock = Lock()  # held during each of the tab's edits, since one that is sent again may overtake itself
        # A skipped step saves nothing, so it has no receipt. This holds the last one's refusal, by sender and number.
        self.skipped: dict[tuple[str, int], str] = {}
        self._undo_group: str | None = None

    def record(self, change: Change, undo_group: str | None, tools: Toolbox | None) -> None:
        """Add an undo step. Typing in one field is one step, however often it is saved, and whoever edits meanwhile."""
        if undo_group is not None and undo_group == self._undo_group and self.undoable:
            with suppress(WaylineError):
                change = Change(revert(self.undoable[-1], change.before, tools), change.after)
                self.undoable.pop()
        self.undoable.append(change)
        while sum(map(len, {snapshot.document for step in self.undoable for snapshot in step})) > _MAX_CHARACTERS:
            self.undoable.popleft()
        self.redoable.clear()
        self._undo_group = undo_group

    def record_undo_or_redo(self, change: Change | None, *, is_redo: bool) -> None:
        """Take the top step off one stack. What reverting it changed, if anything, goes on the other."""
        source, sink = (self.redoable, self.undoable) if is_redo else (self.undoable, self.redoable)
        source.pop()
        if change:
            sink.append(change)
        self._undo_group = None
