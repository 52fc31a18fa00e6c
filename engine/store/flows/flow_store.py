"""Saved flows. Each is kept as its canonical file."""

import json
import secrets
import time
from collections.abc import Iterator

from sqlalchemy import delete
from sqlmodel import col, select

from engine.errors import Conflict, NotFound, WaylineError, did_you_mean
from engine.flow.document import RawJson
from engine.flow.reading import name_of, read
from engine.flow.writing import export
from engine.store.audit import record
from engine.store.db.database import Database
from engine.store.db.evaluation_deletion import delete_evaluations
from engine.store.db.evaluation_tables import evaluations
from engine.store.db.project_tables import ProjectFlowRow
from engine.store.db.tables import FlowRow, VersionRow
from engine.store.db.team_tables import TriggerRow
from engine.store.flows.versions import get_flow, keep, keep_if_due
from engine.store.projects import get_project
from engine.store.scopes import EVERYTHING, Scope


class FlowStore:
    """Stores each flow's draft."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, raw: RawJson, project: str | None = None) -> FlowRow:
        now = time.time()
        row = FlowRow(
            id=secrets.token_hex(6), name=name_of(raw), document=_serialize(raw), version=1, created=now, updated=now
        )
        with self._database.write() as session:
            session.add(row)
            if project is not None:
                session.add(ProjectFlowRow(flow_id=row.id, project=get_project(session, project)))
        return row

    def save(
        self, id: str, raw: RawJson, version: int, *, keep_old: bool = False, editor_state: str | None = None
    ) -> FlowRow:
        """Replace the draft. `version` is the one that the change was made to: a later one is never overwritten."""
        document = _serialize(raw)
        with self._database.write() as session:
            row = get_flow(session, id)
            if row.version != version:
                raise Conflict(
                    f'"{row.name}" was changed elsewhere: it is at version {row.version}, not {version}. '
                    "Load it again, and repeat the change."
                )
            if document != row.document:
                (keep if keep_old else keep_if_due)(session, row)
                row.editor_state = editor_state or row.editor_state
                row.name, row.document, row.version, row.updated = name_of(raw), document, version + 1, time.time()
        return row

    def get(self, id: str) -> FlowRow:
        with self._database.read() as session:
            return get_flow(session, id)

    def raw(self, id: str) -> RawJson:
        return json.loads(self.get(id).document)

    def version_of(self, id: str) -> int | None:
        with self._database.read() as session:
            return session.exec(select(FlowRow.version).where(FlowRow.id == id)).first()

    def find(self, name_or_id: str, scope: Scope = EVERYTHING) -> FlowRow:
        rows = list(self.iterate(scope))
        found = [row for row in rows if name_or_id in (row.id, row.name)]
        if len(found) > 1:
            ids = ", ".join(row.id for row in found)
            raise WaylineError(f'{len(found)} flows are called "{name_or_id}". Give one of their ids: {ids}.')
        if not found:
            hint = did_you_mean(name_or_id, (row.name for row in rows)) or " The studio's home page lists them."
            raise NotFound(f'There is no flow called "{name_or_id}".{hint}')
        return found[0]

    def names(self, other_than: str, scope: Scope) -> list[str]:
        query = select(FlowRow.name).where(FlowRow.id != other_than, *scope.conditions(FlowRow.id))
        with self._database.read() as session:
            return list(session.exec(query.distinct().order_by(FlowRow.name)))

    def latest_named(self, name: str, other_than: str, scope: Scope) -> FlowRow | None:
        query = select(FlowRow).where(FlowRow.name == name, FlowRow.id != other_than, *scope.conditions(FlowRow.id))
        with self._database.read() as session:
            return session.exec(query.order_by(col(FlowRow.updated).desc())).first()

    def all(self) -> list[FlowRow]:
        return list(self.iterate())

    def iterate(self, scope: Scope = EVERYTHING) -> Iterator[FlowRow]:
        """Every flow, the one changed last first. They are read one at a time, since each may be large."""
        query = select(FlowRow.id).where(*scope.conditions(FlowRow.id)).order_by(col(FlowRow.updated).desc())
        with self._database.read() as session:
            ids = session.exec(query).all()
        for id in ids:
            with self._database.read() as session:
                row = session.get(FlowRow, id)
            if row:
                yield row

    def delete(self, id: str, *, actor: str | None) -> None:
        """Delete a flow, with its versions, triggers and evaluations. Its runs stay, and can still be decided."""
        with self._database.write() as session:
            session.delete(row := get_flow(session, id))
            session.exec(delete(VersionRow).where(col(VersionRow.flow_id) == id))
            session.exec(delete(TriggerRow).where(col(TriggerRow.flow_id) == id))
            delete_evaluations(session, evaluations.c.flow_id == id)
            record(session, actor, "deleted the flow", row.name, id)


def _serialize(raw: RawJson) -> str:
    document = export(raw)
    read(document.encode())  # never store what could not be imported again
    return document
