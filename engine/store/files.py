"""Stores the bytes of files, and the grants that say who may read each."""

import time
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, select, text, update
from sqlmodel import col

from engine import limits
from engine.chunking import chunked
from engine.errors import NotFound
from engine.files import File, join_files, references_in
from engine.files.file import CHUNK_BYTES, ID_KEY
from engine.store.db.database import Database
from engine.store.db.tables import Row, runs
from engine.store.db.team_tables import TriggerRow

_files, _chunks, _grants = (Row.metadata.tables[name] for name in ("files", "file_chunks", "file_grants"))
_ADD = text("INSERT INTO files VALUES (:id, :name, :type, :charset, :size) ON CONFLICT DO NOTHING")
_GRANT = text("""
    INSERT INTO file_grants (holder, file_id, expires) VALUES (:holder, :id, :expires)
    ON CONFLICT (holder, file_id) DO UPDATE SET expires = :expires
""")
_IDS_PER_QUERY = 500


class StoredFile(File):
    """A file whose bytes are read from the database as they are needed."""

    def __init__(self, database: Database, id: str, name: str, type: str, charset: str | None, size: int) -> None:
        self.database = database
        self._id, self.name, self.type, self.charset, self.size = id, name, type, charset, size

    def chunks(self) -> Iterator[bytes]:
        for number in range(-(-self.size // CHUNK_BYTES)):
            query = select(_chunks.c.data).where(_chunks.c.file_id == self.id, _chunks.c.number == number)
            with self.database.transaction("read") as connection:  # one each, since the reader may be slow
                chunk = connection.scalar(query)
            if chunk is None:
                raise NotFound(f'The file "{self.name}" has been removed with its runs. Upload it again.')
            yield bytes(chunk)


class FileStore:
    """The tables of files."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def grant(self, holder: str, files: Iterable[File]) -> None:
        """Store files for the run or the schedule with this id, which may itself be stored afterwards."""
        expires = time.time() + limits.UPLOAD_SECONDS
        by_id = {file.id: file for file in files}
        with self._database.transaction("rows", notify=False) as connection:
            for id in sorted(by_id):  # in order, so that writers cannot deadlock
                if self._ensure_stored(connection, by_id[id]):
                    connection.execute(_GRANT, {"holder": holder, "id": id, "expires": expires})

    def upload(self, account: str | None, file: File) -> None:
        """Store a file that the account may then give to runs, for a day."""
        self.grant(_holder_for(account), [file])

    def with_uploads(self, account: str | None, value: Any) -> Any:
        """The value, with a File in place of each reference to one of the account's uploads."""
        ids = {reference[ID_KEY] for reference in references_in(value)}
        return join_files(value, self.uploaded_by(account, ids))

    def uploaded_by(self, account: str | None, ids: Collection[str]) -> dict[str, File]:
        return self._find((_grants.c.holder == _holder_for(account)) & (_grants.c.expires > time.time()), ids)

    def readable_by(self, run: str, ids: Collection[str] | None = None) -> dict[str, File]:
        """The files of a run and of the others in its thread, by id. With `ids`, only those."""
        own, other = runs.alias(), runs.alias()
        same_thread = (other.c.thread_scope == own.c.thread_scope) & (other.c.thread == own.c.thread)
        thread = select(other.c.id).join(own, same_thread).where(own.c.id == run)
        return self._find(_grants.c.holder.in_(thread.union(select(runs.c.id).where(runs.c.id == run))), ids)

    def of_schedule(self, id: str) -> list[File]:
        """The files in a schedule's input."""
        return list(self._find(_grants.c.holder == id, None).values())

    def held_by(self, holder: str, ids: Collection[str] | None = None) -> dict[str, File]:
        """The files of a dataset, by id. With `ids`, only those."""
        return self._find(_grants.c.holder == holder, ids)

    def prune_expired(self) -> None:
        """Remove old uploads, and the files of schedules that are gone and of runs that were never stored."""
        has_expired = (_grants.c.expires < time.time()) & _grants.c.holder.not_in(select(col(TriggerRow.id)))
        with self._database.transaction("read") as connection:
            all_holders = connection.scalars(select(_grants.c.holder).where(has_expired).distinct()).all()
        for holders in chunked(sorted(all_holders), _IDS_PER_QUERY):
            with self._database.transaction("rows", notify=False) as connection:
                is_due = has_expired & _grants.c.holder.in_(holders)
                is_of_run = exists().where(runs.c.id == _grants.c.holder)
                connection.execute(update(_grants).where(is_due, is_of_run).values(expires=None))
                _revoke(connection, is_due)

    def _ensure_stored(self, connection: Connection, file: File) -> bool:
        """Store a file unless it is there, and keep it from being pruned. False if its bytes are gone."""
        pin = select(_files.c.id).where(_files.c.id == file.id).with_for_update(read=True, key_share=True)
        while not connection.scalar(pin):
            if isinstance(file, StoredFile) and file.database is self._database:
                return False
            if connection.execute(_ADD, {name: getattr(file, name) for name in _files.c.keys()}).rowcount:  # noqa: SIM118
                for number, data in enumerate(file.chunks()):
                    connection.execute(_chunks.insert(), {"file_id": file.id, "number": number, "data": data})
        return True

    def _find(self, is_held: ColumnElement[bool], ids: Collection[str] | None) -> dict[str, File]:
        if ids is not None and not ids:
            return {}
        query = select(_files).join(_grants).where(is_held)
        chunks = chunked(sorted(ids or ()), _IDS_PER_QUERY)
        queries = [query] if ids is None else [query.where(_grants.c.file_id.in_(some)) for some in chunks]
        with self._database.transaction("read") as connection:
            return {row.id: StoredFile(self._database, *row) for one in queries for row in connection.execute(one)}


def keep_files_for(connection: Connection, holder: str, ids: Collection[str]) -> None:
    """Grant those of the files that are still stored, until `remove_files_of` names the holder."""
    for some in chunked(sorted(ids), _IDS_PER_QUERY):
        pin = select(_files.c.id).where(_files.c.id.in_(some)).order_by(_files.c.id)
        for id in connection.scalars(pin.with_for_update(read=True, key_share=True)).all():
            connection.execute(_GRANT, {"holder": holder, "id": id, "expires": None})


def remove_files_of(connection: Connection, run_ids: Collection[str]) -> None:
    """Remove the files that only these runs hold, in the commit that removes the runs."""
    _revoke(connection, _grants.c.holder.in_(run_ids))


def _revoke(connection: Connection, which: ColumnElement[bool]) -> None:
    revoked = set(connection.scalars(delete(_grants).where(which).returning(_grants.c.file_id)))
    for ids in chunked(sorted(revoked), _IDS_PER_QUERY):
        # After the lock, the next statement sees any grant that was being added.
        connection.execute(select(_files.c.id).where(_files.c.id.in_(ids)).order_by(_files.c.id).with_for_update())
        unused = set(ids).difference(connection.scalars(select(_grants.c.file_id).where(_grants.c.file_id.in_(ids))))
        connection.execute(delete(_chunks).where(_chunks.c.file_id.in_(unused)))
        connection.execute(delete(_files).where(_files.c.id.in_(unused)))


def _holder_for(account: str | None) -> str:
    return f"@{account or ''}"
