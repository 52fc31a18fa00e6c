"""A flow's history, and which of its versions is published."""

import json
import time

from sqlalchemy import delete
from sqlalchemy.orm import defer
from sqlmodel import Session, col, select

from engine.errors import Conflict, FlowError, NotFound
from engine.flow.document import Raw
from engine.store.audit import actor, note
from engine.store.database import Database
from engine.store.tables import FlowRow, VersionRow

# Every pause in typing is saved, so the history keeps only a version that stood for a while, or ends a long stretch.
QUIET_SECONDS = 120
STRETCH_SECONDS = 600
KEPT = 200  # and every one that was published


class VersionStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def keep(self, flow_id: str, draft: FlowRow | None = None) -> None:
        """Put the draft into the history: as it is now, or as it was when `draft` was read."""
        with self._database.write() as session:
            current = get_flow(session, flow_id)
            keep(session, draft or current)

    def of(self, flow_id: str) -> list[VersionRow]:
        """Newest first, beginning with the draft. Their documents are not loaded."""
        query = select(VersionRow).where(VersionRow.flow_id == flow_id).order_by(col(VersionRow.version).desc())
        with self._database.read() as session:
            flow = get_flow(session, flow_id)
            rows = list(session.exec(query.options(defer(VersionRow.document))))  # pyright: ignore[reportArgumentType]
        return rows if rows and rows[0].version == flow.version else [_as_version(flow), *rows]

    def document(self, flow_id: str, version: int) -> str:
        with self._database.read() as session:
            return _get(session, get_flow(session, flow_id), version).document

    def publish(self, flow_id: str, version: int | None) -> None:
        """None withdraws it. A version with errors is refused."""
        from engine.flow.checks import check  # networkx is slow to import

        # A version never changes, so it is checked before the write, for which every run's commit would wait.
        problems = [] if version is None else check(json.loads(self.document(flow_id, version)))[1]
        if errors := [problem for problem in problems if problem.severity == "error"]:
            raise FlowError(errors)
        with self._database.write() as session:
            flow = get_flow(session, flow_id)
            if version is not None:
                row = session.merge(_get(session, flow, version))
                row.published, row.published_by = time.time(), actor()
            flow.published = version
            note(session, "published" if version else "unpublished", flow.name, f"version {version}" if version else "")

    def published(self, flow_id: str) -> Raw:
        with self._database.read() as session:
            flow = get_flow(session, flow_id)
            if flow.published is None:
                raise Conflict(f'"{flow.name}" is not published. Publish a version of it in the studio.')
            return json.loads(_get(session, flow, flow.published).document)

    def served(self, id: str) -> Raw:
        """The published version, or else the draft."""
        with self._database.read() as session:
            flow = get_flow(session, id)
            return json.loads(_get(session, flow, flow.published or flow.version).document)

    def all_published(self) -> list[VersionRow]:
        is_current = (col(FlowRow.id) == VersionRow.flow_id) & (col(FlowRow.published) == VersionRow.version)
        with self._database.read() as session:
            return list(session.exec(select(VersionRow).join(FlowRow, is_current).order_by(col(FlowRow.created))))


def get_flow(session: Session, id: str) -> FlowRow:
    row = session.get(FlowRow, id)
    if row is None:
        raise NotFound(f'There is no flow with the id "{id}". It may have been deleted.')
    return row


def keep(session: Session, flow: FlowRow) -> None:
    if session.get(VersionRow, (flow.id, flow.version)) is None:
        session.add(_as_version(flow))
        drafts = [col(VersionRow.flow_id) == flow.id, col(VersionRow.published).is_(None)]
        newest = select(VersionRow.version).where(*drafts).order_by(col(VersionRow.version).desc())
        if too_old := session.exec(newest.offset(KEPT).limit(1)).first():
            session.exec(delete(VersionRow).where(*drafts, col(VersionRow.version) <= too_old))


def keep_if_due(session: Session, flow: FlowRow) -> None:
    """Before the draft is replaced."""
    latest = select(VersionRow.saved).where(VersionRow.flow_id == flow.id).order_by(col(VersionRow.version).desc())
    last_kept, now = session.exec(latest.limit(1)).first() or 0, time.time()
    if now - flow.updated > QUIET_SECONDS or now - last_kept > STRETCH_SECONDS:
        keep(session, flow)


def _as_version(flow: FlowRow) -> VersionRow:
    return VersionRow(flow_id=flow.id, version=flow.version, document=flow.document, saved=flow.updated)


def _get(session: Session, flow: FlowRow, version: int) -> VersionRow:
    if row := session.get(VersionRow, (flow.id, version)):
        return row
    if version == flow.version:
        return _as_version(flow)
    raise NotFound(f'"{flow.name}" has no version {version} in its history. Choose one that is listed.')
