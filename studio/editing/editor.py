"""Applies the edits of every tab to the stored draft: each once, and each to the latest version."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock

from cachetools import LRUCache

from engine.errors import Conflict, NotFound, StoreError, WaylineError
from engine.flow.document import RawJson
from engine.services import Principal, Services
from engine.services.debugging import Debugging
from studio.editing.catalog import Catalog
from studio.editing.draft import Draft, DraftLevel, DraftRepository
from studio.editing.edits import ChangedElsewhere, Edit
from studio.editing.keys import Keys, keys_after_edit, nodes_and_rows_of
from studio.editing.marks import Marks
from studio.editing.reverting import Change, Snapshot, revert
from studio.editing.undo import UndoHistory

_TABS_WITH_UNDO = 100
_NODES_WITH_WRITERS = 10_000


class _ConcurrentEdit(Exception):
    """Another edit was saved while this one was being applied."""


@dataclass
class EditResult:
    """What became of an edit."""

    draft: Draft
    refusal: str | None = None
    is_conflict: bool = False
    warning: str | None = None
    text: str | None = None  # of the edited field, as this edit left it
    added: list[str] = field(default_factory=list)  # the keys of new nodes and notes on the canvas


class Editor:
    """Applies edits to drafts, and keeps each tab's undo history. Its methods block."""

    def __init__(self, services: Services) -> None:
        self._services, self._lock = services, Lock()
        self.drafts = DraftRepository(services.flows, services.tools)
        self._histories: LRUCache[tuple[str, str], UndoHistory] = LRUCache(_TABS_WITH_UNDO)
        # By flow and key, the version in which each tab last wrote in a node.
        self._writers: LRUCache[tuple[str, str], dict[str, int]] = LRUCache(_NODES_WITH_WRITERS)

    def catalog(self, principal: Principal, flow_id: str) -> Catalog:
        return Catalog(self._services, principal, flow_id)

    def marks(self, principal: Principal, flow_id: str) -> Marks:
        """The principal's breakpoints and pins on the latest draft."""
        return Marks(self._services.debugging, principal, self.drafts.latest(principal, flow_id))

    def debugging(self, principal: Principal, flow_id: str) -> Debugging | None:
        """The breakpoints and pins of a run that the principal starts from the editor."""
        return self.marks(principal, flow_id).for_run()

    def undo_history(self, draft: Draft, tab: str) -> UndoHistory:
        """A tab's undo history, which is empty until its first edit."""
        with self._lock:
            return self._histories.get((draft.stored.id, tab)) or UndoHistory()

    def apply(self, principal: Principal, flow_id: str, edit: Edit) -> EditResult:
        """Apply an edit, once. Raises only if the flow is gone, or if the edit should be sent again."""
        with self._lock:
            history = self._histories.setdefault((flow_id, edit.tab), UndoHistory())
        with history.lock:
            return self._apply_once(principal, flow_id, edit, history)

    def _apply_once(self, principal: Principal, flow_id: str, edit: Edit, history: UndoHistory) -> EditResult:
        while True:
            draft = self.drafts.latest(principal, flow_id)
            number, version = draft.receipts.get(edit.sender, (0, 0))
            try:
                outcome = EditResult(draft) if number >= edit.number else self._apply(principal, draft, edit, history)
            except _ConcurrentEdit:
                continue
            except StoreError:
                raise
            except WaylineError as refusal:
                return EditResult(draft, str(refusal), is_conflict=isinstance(refusal, ChangedElsewhere))
            if edit.action in ("field", "note") and (number < edit.number or version == draft.stored.version):
                with suppress(NotFound):
                    outcome.text = edit.current_text(outcome.draft.at(edit.trail))
            return outcome

    def _apply(self, principal: Principal, draft: Draft, edit: Edit, history: UndoHistory) -> EditResult:
        if edit.action == "keep":
            return self._add_version_to_history(principal, draft, edit.content["version"])
        if edit.action in ("undo", "redo"):
            return self._undo_or_redo(principal, draft, edit, history)
        flow, whole = draft.at(edit.trail), draft.raw()
        self._refuse_to_delete_unseen_work(flow, edit)
        edit.apply_auto_layout(flow, whole)
        before = Snapshot(json.dumps(whole), draft.keys) if edit.layout else _snapshot(draft)
        parts = nodes_and_rows_of(whole)
        warning = edit.apply(flow, whole, self.catalog(principal, draft.stored.id))
        saved = self._save(
            principal, draft, whole, keys_after_edit(draft.keys, parts, nodes_and_rows_of(whole), edit.key), edit
        )
        if saved is not draft:
            history.record(Change(before, _snapshot(saved)), edit.undo_group, self._services.tools)
            if key := edit.written_node_key:
                with self._lock:
                    self._writers.setdefault((draft.stored.id, key), {})[edit.tab] = saved.stored.version
        known = {*draft.addresses, *flow.keys_on_canvas()}
        return EditResult(
            saved, warning=warning, added=[k for k in saved.at(edit.trail).keys_on_canvas() if k not in known]
        )

    def _refuse_to_delete_unseen_work(self, flow: DraftLevel, edit: Edit) -> None:
        """Raise Conflict if the edit deletes a node that another tab has written in since this one saw it."""
        if edit.seen is None:
            return
        for key in edit.deleted_keys(flow):
            with self._lock:
                writers = dict(self._writers.get((flow.draft.stored.id, key), {}))
            if any(tab != edit.tab and version > edit.seen for tab, version in writers.items()):
                raise Conflict(f'"{flow.resolve_key(key)}" was changed elsewhere meanwhile, so nothing was deleted.')

    def _undo_or_redo(self, principal: Principal, draft: Draft, edit: Edit, history: UndoHistory) -> EditResult:
        """Revert the change at the top of the tab's undo or redo stack, or else skip it and say why."""
        is_redo, current = edit.action == "redo", _snapshot(draft)
        if refusal := history.skipped.get((edit.sender, edit.number)):
            raise Conflict(refusal)
        if not (changes := history.redoable if is_redo else history.undoable):
            return EditResult(draft)
        try:
            reverted = revert(changes[-1], current, self._services.tools)
        except WaylineError as conflict:
            raise _skip_step(history, edit, str(conflict)) from None
        saved = self._save(principal, draft, json.loads(reverted.document), reverted.keys, edit)
        if saved is draft and current != changes[-1].after:
            raise _skip_step(history, edit, "what it changed has been moved, removed or changed back since")
        history.record_undo_or_redo(Change(current, _snapshot(saved)), is_redo=is_redo)
        return EditResult(saved)

    def _add_version_to_history(self, principal: Principal, draft: Draft, version: int) -> EditResult:
        """Put the version that was on screen into the history, so that an action can name it after further edits."""
        if not (meant := self.drafts.cached_version(draft.stored.id, version)):
            raise Conflict("The flow has been changed elsewhere meanwhile. Look at it, and try again.")
        self._services.flows.keep_version(principal, meant.stored)
        return EditResult(draft)

    def _save(self, principal: Principal, old: Draft, flow: RawJson, keys: Keys, edit: Edit) -> Draft:
        try:
            return self.drafts.save(
                principal, old, flow, keys, edit.sender, edit.number, keep_old=edit.action in ("restore", "accept")
            )
        except Conflict:
            raise _ConcurrentEdit from None


def _snapshot(draft: Draft) -> Snapshot:
    return Snapshot(draft.stored.document, draft.keys)


def _skip_step(history: UndoHistory, edit: Edit, reason: str) -> Conflict:
    """Drop a step that cannot be reverted, so that it does not block the others. Returns the refusal."""
    is_redo = edit.action == "redo"
    history.record_undo_or_redo(None, is_redo=is_redo)
    refusal = f"That edit was not {'redone' if is_redo else 'undone'}: {reason.removesuffix('.')}."
    if history.redoable if is_redo else history.undoable:
        refusal += " Redo again for the next one." if is_redo else " Undo again for the one before it."
    history.skipped = {(edit.sender, edit.number): refusal}
    return Conflict(refusal)
