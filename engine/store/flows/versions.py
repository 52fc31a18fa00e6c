"""A flow's history, and which of its versions is published."""

import json
import time
from typing import Literal

from sqlalchemy import delete
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from engine.errors import Conflict, NotFound, no_such
from engine.flow.document import RawJson
from engine.store.audit import actor_name, record
from engine.store.db.database import Database
from engine.store.db.tables import FlowRow, VersionRow
from engine.store.scopes import EVERYTHING, Scope

# Every pause in typing is saved, so the history keeps only a version that stood for a while, or ends a long stretch.
QUIET_SECONDS = 120
MAX_INTERVAL_SECONDS = 600
KEPT = 200  # and every one that was published

WhichVersion = int | Literal["draft", "published", "published or draft"]


class VersionStore:
    """Stores the versions that a flow's history keeps."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, flow_id: str, version: int, document: str, saved: float) -> None:
        """Put a draft into the history, as it was when it was read."""
        with self._database.write() as session:
            get_flow(session, flow_id)
            _add_and_prune(session, VersionRow(flow_id=flow_id, version=version, document=document, saved=saved))

    def load_for_run(self, flow_id: str, which: WhichVersion) -> RawJson:
        """The version that a run is about to use. If that is the draft, it is put into the history."""
        return self.load_numbered(flow_id, which)[1]

    def load_numbered(self, flow_id: str, which: WhichVersion) -> tuple[int, RawJson]:
        """As `load_for_run`, with the version's number."""
        with self._database.read() as session:
            flow = get_flow(session, flow_id)
            row = _get_version(session, flow, _resolve_version(flow, which))
            is_kept = row in session
        if not is_kept:
            self.keep(flow_id, row.version, row.document, row.saved)
        return row.version, json.loads(row.document)

    def of(self, flow_id: str) -> list[VersionRow]:
        """A flow's versions, newest first, beginning with the draft. Their documents are not loaded."""
        query = select(VersionRow).where(VersionRow.flow_id == flow_id).order_by(col(VersionRow.version).desc())
        with self._database.read() as session:
            flow = get_flow(session, flow_id)
            rows = list(session.exec(query.options(defer(VersionRow.document))))  # pyright: ignore[reportArgumentType]
        return rows if rows and rows[0].version == flow.version else [_as_version(flow), *rows]

    def document(self, flow_id: str, version: int) -> str:
        with self._database.read() as session:
            return _get_version(session, get_flow(session, flow_id), version).document

    def publish(
        self, flow_id: str, version: int | None, *, actor: str | None, note: str = "", overridden: str = ""
    ) -> None:
        """Record which version outside callers get. None withdraws it.

        The audit log gets the `note`, and an entry of its own for a refusal that was `overridden`.
        """
        with self._database.write() as session:
            flow = get_flow(session, flow_id)
            if version is not None:
                row = session.merge(_get_version(session, flow, version))
                row.published, row.published_by = time.time(), actor_name(actor)
            flow.published = version
            action, detail = ("published", f"version {version}") if version else ("unpublished", "")
            if overridden:
                record(session, actor, "overrode a refusal to publish", flow.name, f"{detail}. {overridden}")
            record(session, actor, action, flow.name, f"{detail}. {note}" if note else detail)

    def is_published(self, flow_id: str | None) -> bool:
        with self._database.read() as session:
            return session.exec(select(FlowRow.published).where(FlowRow.id == flow_id)).first() is not None

    def all_published(self, scope: Scope = EVERYTHING) -> list[VersionRow]:
        is_current = (col(FlowRow.id) == VersionRow.flow_id) & (col(FlowRow.published) == VersionRow.version)
        query = select(VersionRow).join(FlowRow, is_current).where(*scope.conditions(FlowRow.id))
        with self._database.read() as session:
            return list(session.exec(query.order_by(col(FlowRow.created))))


def get_flow(session: Session, id: str) -> FlowRow:
    row = session.get(FlowRow, id)
    if row is None:
        raise no_such("flow", id)
    return row


def keep(session: Session, flow: FlowRow) -> None:
    """Put the draft into the history."""
    _add_and_prune(session, _as_version(flow))


def keep_if_due(session: Session, flow: FlowRow) -> None:
    """Keep the draft that is about to be replaced, if it stood for a while or ends a long spell of editing."""
    latest = select(VersionRow.saved).where(VersionRow.flow_id == flow.id).order_by(col(VersionRow.version).desc())
    last_kept, now = session.exec(latest.limit(1)).first() or 0, time.time()
    if now - flow.updated > QUIET_SECONDS or now - last_kept > MAX_INTERVAL_SECONDS:
        keep(session, flow)


def _add_and_prune(session: Session, row: VersionRow) -> None:
    """Add a version unless it is there, and prune the oldest that were never published."""
    if session.get(VersionRow, (row.flow_id, row.version)) is None:
        session.add(row)
        drafts = [col(VersionRow.flow_id) == row.flow_id, col(VersionRow.published).is_(None)]
        newest = select(VersionRow.version).where(*drafts).order_by(col(VersionRow.version).desc())
        if too_old := session.exec(newest.offset(KEPT).limit(1)).first():
            session.exec(delete(VersionRow).where(*drafts, col(VersionRow.version) <= too_old))


def _resolve_version(flow: FlowRow, which: WhichVersion) -> int:
    if isinstance(which, int):
        return which
    if which == "published" and flow.published is None:
        raise Conflict(f'"{flow.name}" is not published. Publish a version of it in the studio.')
    if which == "published or draft" and flow.published is None and flow.gate:  # or withdrawing would get round it
        raise Conflict(f'"{flow.name}" has a gate, and no published version. Publish one, or ask for the draft.')
    return flow.version if which == "draft" else flow.published or flow.version


def _as_version(flow: FlowRow) -> VersionRow:
    return VersionRow(flow_id=flow.id, version=flow.version, document=flow.document, saved=flow.updated)


def _get_version(session: Session, flow: FlowRow, version: int) -> VersionRow:
    if row := session.get(VersionRow, (flow.id, version)):
        return row
    if version == flow.version:
        return _as_version(flow)
    raise NotFound(f'"{flow.name}" has no version {version} in its history. Choose one that is listed.')
