"""Saved flows and their history."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from engine.connections import ConnectionReference, connection_types
from engine.connectors.models.connection import ModelConnection
from engine.errors import WaylineError
from engine.flow.document import RawJson
from engine.runtime.definition.fields import COLLECTION, MODEL, FieldMark
from engine.services.permissions import ANY_PROJECT, FLOW, Permission, Principal, Rule, requires
from engine.services.projects import require_in_project
from engine.store import Store, projects
from engine.store.db.tables import FlowRow
from engine.store.flow_connections import FlowConnections
from engine.store.flows.listing import ListedFlow, RecentRun

__all__ = ["READ_FLOW", "FlowService", "FlowVersion", "ListedFlow", "RecentRun", "SavedFlow"]

READ_FLOW = Rule(Permission.READ, FLOW)


@dataclass(frozen=True)
class SavedFlow:
    """A flow's draft, as it was stored at one moment."""

    id: str
    name: str
    document: str  # the canonical file
    version: int
    published: int | None  # the version that outside callers get
    updated: float
    editor_state: str | None  # JSON that the editor saves with an edit, and that is no part of the file

    @classmethod
    def of(cls, row: FlowRow) -> "SavedFlow":
        return cls(row.id, row.name, row.document, row.version, row.published, row.updated, row.editor_state)

    def raw(self) -> RawJson:
        """The parsed file. Each call gives a new copy."""
        return json.loads(self.document)


@dataclass(frozen=True)
class FlowVersion:
    """One entry of a flow's history."""

    version: int
    saved: float
    published: float | None  # when it last was, and by whom
    published_by: str | None


class FlowService:
    """Reads, saves and deletes flows."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @requires(Permission.READ, on=ANY_PROJECT)
    def all(self, principal: Principal) -> Iterator[SavedFlow]:
        """Every flow, the one changed last first. They are read one at a time, since each may be large."""
        return map(SavedFlow.of, self._store.flows.iterate(principal.scope(Permission.READ)))

    @requires(Permission.READ, on=ANY_PROJECT)
    def page(
        self, principal: Principal, limit: int, offset: int = 0, *, text: str = "", project: str = ""
    ) -> list[ListedFlow]:
        """Some flows with their last runs, the one changed last first. `text` is sought in names and descriptions."""
        return self._store.flow_list.page(principal.scope(Permission.READ), text, project, limit, offset)

    @requires(Permission.REVIEW, on=ANY_PROJECT)
    def names(self, principal: Principal) -> list[tuple[str, str]]:
        """Each flow's id and name, by which lists are filtered."""
        return self._store.lists.flows(principal.scope(Permission.REVIEW))

    @requires(Permission.READ, on=FLOW)
    def get(self, principal: Principal, id: str) -> SavedFlow:
        return SavedFlow.of(self._store.flows.get(id))

    @requires(Permission.READ, on=ANY_PROJECT)
    def find(self, principal: Principal, name_or_id: str) -> SavedFlow:
        return SavedFlow.of(self._store.flows.find(name_or_id, principal.scope(Permission.READ)))

    @requires(Permission.READ, on=ANY_PROJECT)
    def draft_version(self, principal: Principal, id: str) -> int | None:
        """The draft's number, or None if there is no such flow. It does not read the file."""
        return self._store.flows.version_of(id) if READ_FLOW.allows(principal, self._store, id) else None

    @requires(Permission.READ, on=FLOW)
    def history(self, principal: Principal, id: str) -> list[FlowVersion]:
        """A flow's versions, newest first, beginning with the draft."""
        rows = self._store.versions.of(id)
        return [FlowVersion(row.version, row.saved, row.published, row.published_by) for row in rows]

    @requires(Permission.READ, on=FLOW)
    def document(self, principal: Principal, id: str, version: int) -> str:
        """The canonical file of a version in the history."""
        return self._store.versions.document(id, version)

    @requires(Permission.EDIT, on=ANY_PROJECT)
    def create(self, principal: Principal, flow: RawJson, project: str | None = None) -> SavedFlow:
        """Add a flow. Someone who can edit in only one project need not name it."""
        if project is not None:
            project = require_in_project(principal, project, Permission.EDIT)
        elif not principal.may_in(None, Permission.EDIT):
            project, *others = sorted(principal.scope(Permission.EDIT).projects or ())
            if others:
                raise WaylineError(f"Choose the flow's project: {', '.join([project, *others])}.")
        return SavedFlow.of(self._store.flows.create(flow, project))

    @requires(Permission.EDIT, on=FLOW)
    def save(
        self,
        principal: Principal,
        id: str,
        flow: RawJson,
        version: int,
        *,
        keep_old: bool = False,
        editor_state: str | None = None,
    ) -> SavedFlow:
        """Replace the draft. Raises Conflict unless it is still at `version`."""
        return SavedFlow.of(self._store.flows.save(id, flow, version, keep_old=keep_old, editor_state=editor_state))

    @requires(Permission.EDIT, on=FLOW)
    def rename(self, principal: Principal, id: str, name: str) -> SavedFlow:
        flow = self.get(principal, id)
        return self.save(principal, id, flow.raw() | {"name": name.strip()}, flow.version)

    @requires(Permission.EDIT, on=FLOW)
    def duplicate(self, principal: Principal, id: str) -> SavedFlow:
        """Copy a flow within its project, under a name that no flow which the caller can see has."""
        flow, taken = self.get(principal, id), set(self.other_flow_names(principal, id))
        names = (f"{flow.name} (copy {number})" if number > 1 else f"{flow.name} (copy)" for number in count(1))
        name = next(name for name in names if name not in taken)
        return self.create(principal, flow.raw() | {"name": name}, self._store.projects.of_flow(id))

    @requires(Permission.EDIT, on=FLOW)
    def keep_version(self, principal: Principal, draft: SavedFlow) -> None:
        """Put a draft into the history, even if it has been edited since it was read."""
        self._store.versions.keep(draft.id, draft.version, draft.document, draft.updated)

    @requires(Permission.EDIT, on=FLOW)
    def delete(self, principal: Principal, id: str) -> None:
        """Delete a flow, with its history and triggers. Its runs stay."""
        self._store.flows.delete(id, actor=principal.account)

    @requires(Permission.READ, on=FLOW)
    def other_flow_names(self, principal: Principal, id: str) -> list[str]:
        """The names of the other flows, which this one can copy in as sub-flows."""
        return self._store.flows.names(id, principal.scope(Permission.READ))

    @requires(Permission.READ, on=FLOW)
    def other_flow_named(self, principal: Principal, id: str, name: str) -> SavedFlow | None:
        """Of the other flows with this name, the one that was edited last."""
        row = self._store.flows.latest_named(name, id, principal.scope(Permission.READ))
        return SavedFlow.of(row) if row else None

    @requires(Permission.EDIT, on=FLOW)
    def reference_choices(self, principal: Principal, id: str) -> dict[FieldMark | ConnectionReference, list[str]]:
        """What this flow's fields can name of the things in Settings, by the field's mark."""
        return self._choices(id)

    @requires(Permission.EDIT, on=ANY_PROJECT)
    def common_choices(self, principal: Principal) -> dict[FieldMark | ConnectionReference, list[str]]:
        """As `reference_choices`, for a flow that is not saved yet: the things that are restricted to no project."""
        return self._choices(None)

    @requires(Permission.EDIT, on=FLOW)
    def chat_models(self, principal: Principal, id: str) -> list[str]:
        """The saved models that this flow's agents can use, which excludes those for embeddings and reranking."""
        return [one.name for one in FlowConnections(self._store, id).all(ModelConnection) if one.can_be_default]

    def _choices(self, id: str | None) -> dict[FieldMark | ConnectionReference, list[str]]:
        connections = FlowConnections(self._store, id)
        return {
            MODEL: connections.names("model"),
            COLLECTION: [
                name for name in self._store.collections.names() if connections.allows(projects.COLLECTION, name)
            ],
            **{one.reference(): connections.names(name) for name, one in connection_types().items()},
        }
