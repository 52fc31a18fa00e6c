"""Stores collections, their documents, and the passages of those.

Each change raises the collection's revision, and a changed document is marked with it. So the index of any process can
tell what it has missed.
"""

import hashlib
import re
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import Table, bindparam, delete, func, update
from sqlmodel import Session, col, select

from engine import limits
from engine.errors import NotFound, WaylineError
from engine.files import File
from engine.knowledge.faiss_extra import faiss_notice
from engine.knowledge.passages import OTHER_DIMENSIONS, encode_passages
from engine.runtime.definition.fields import reject_unsafe_collection_name, reject_unsafe_model_name
from engine.store.audit import record
from engine.store.db.bulk import insert_rows
from engine.store.db.database import Database
from engine.store.db.tables import CollectionRow, DocumentRow, PassageRow, Row, new_generation

_passages: Table = Row.metadata.tables["passages"]
_NOT_IN_SOURCE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


@dataclass
class Collection:
    """A named set of documents."""

    name: str
    embedding_model: str
    documents: list[tuple[str, int]]  # each source that was asked for, with its number of passages
    document_count: int
    passage_count: int
    notice: str  # how its search could be made quicker, if it could


class SavedDocument(NamedTuple):
    """What came of adding a document."""

    source: str
    passages: int
    change: Literal["added", "replaced", "unchanged"]


class CollectionStore:
    """The tables of collections, documents and passages."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add_document(
        self, collection: str, source: str, data: bytes, location: str | None = None, *, actor: str | None = None
    ) -> int:
        """As `add_file`, for bytes whose type follows from the source. Returns the number of passages."""
        return self.add_file(collection, source, File(source, data), location, actor=actor).passages

    def add_file(
        self, collection: str, source: str, file: File, location: str | None = None, *, actor: str | None = None
    ) -> SavedDocument:
        """Add a document, replacing any of the same name. A passage whose text is unchanged keeps its vector."""
        check_collection_name(collection)
        _check_source(source)
        digest = _digest_of(file)
        with self._database.read() as session:
            known = session.get(DocumentRow, (collection, source))
        if known and (known.digest, known.location) == (digest, location):
            return SavedDocument(source, known.passages, "unchanged")
        passages = encode_passages(file, source)
        with self._database.write() as session:
            self._database.backend.disable_idle_timeout(session.connection())
            session.add(row := session.get(CollectionRow, collection) or CollectionRow(name=collection))
            vectors = _reusable_vectors(session, collection, source, digest) if row.embedding_model else {}
            was_there = _delete_documents(session, collection, source)
            row.revision += 1
            details = {"location": location, "digest": digest, "passages": len(passages), "revision": row.revision}
            session.add(DocumentRow(collection=collection, source=source, **details))
            rows = [(collection, source, page, text, terms, vectors.get(text)) for text, page, terms in passages]
            insert_rows(
                session.connection(), _passages, ("collection", "source", "page", "text", "terms", "vector"), rows
            )
            record(session, actor, "added to the collection", collection, source)
        return SavedDocument(source, len(passages), "replaced" if was_there else "added")

    def locations(self, collection: str) -> dict[str, str | None]:
        """Each document's name, and where its file was."""
        query = select(DocumentRow.source, DocumentRow.location).where(DocumentRow.collection == collection)
        with self._database.read() as session:
            return dict(session.exec(query).all())

    def remove(self, collection: str, source: str | None = None, *, actor: str | None = None) -> None:
        """Remove one document, or the whole collection."""
        with self._database.write() as session:
            row = get_collection(session, collection)
            if not _delete_documents(session, collection, source) and source is not None:
                raise NotFound(f'The collection "{collection}" has no document "{source}".')
            record(session, actor, "removed from the collection", collection, source or "everything")
            if source is None:
                session.delete(row)
            else:
                row.revision += 1

    def create(self, collection: str, *, actor: str | None = None) -> None:
        """Make an empty collection, unless it exists."""
        check_collection_name(collection)
        with self._database.write() as session:
            if not session.get(CollectionRow, collection):
                session.add(CollectionRow(name=collection))
                record(session, actor, "created the collection", collection)

    def set_model(self, collection: str, model: str | None, *, actor: str | None = None) -> None:
        """Choose the embedding model. A change discards the vectors."""
        check_model_name(model, "embedding")
        with self._database.write() as session:
            if (row := get_collection(session, collection)).embedding_model != model:
                row.embedding_model, row.dimensions, row.generation = model, None, new_generation()
                record(session, actor, "set the embedding model of", collection, model or "none")
                is_embedded = col(PassageRow.collection) == collection, col(PassageRow.vector).is_not(None)
                session.exec(update(PassageRow).where(*is_embedded).values(vector=None))

    def model_of(self, collection: str) -> str | None:
        with self._database.read() as session:
            return get_collection(session, collection).embedding_model

    def names(self) -> list[str]:
        with self._database.read() as session:
            return list(session.exec(select(CollectionRow.name).order_by(CollectionRow.name)))

    def get(self, collection: str) -> Collection:
        with self._database.read() as session:
            return _describe(session, get_collection(session, collection), None, "")

    def all(self, limit: int | None = None, text: str = "") -> list[Collection]:
        """Every collection, each with up to `limit` of the documents whose names contain `text`."""
        with self._database.read() as session:
            rows = session.exec(select(CollectionRow).order_by(CollectionRow.name)).all()
            return [_describe(session, row, limit, text) for row in rows]

    def passages(self, collection: str, ids: Sequence[int]) -> list[PassageRow]:
        """Those of these passages that the collection still has, in the same order."""
        with self._database.read() as session:
            return get_passages(session, collection, ids)

    def ids_without_vectors(self, collection: str, source: str | None = None) -> list[int]:
        """The passages that are yet to be embedded, of one document or of all."""
        query = select(PassageRow.id).where(PassageRow.collection == collection, col(PassageRow.vector).is_(None))
        with self._database.read() as session:
            return sorted(filter(None, session.exec(query.where(PassageRow.source == source) if source else query)))

    def set_vectors(
        self, collection: str, model: str, passages: Sequence[PassageRow], vectors: Sequence[Sequence[float]]
    ) -> None:
        """Store the vectors that a model gave, except where the passage or the model has changed meanwhile."""
        packed = {one.text: array("f", vector).tobytes() for one, vector in zip(passages, vectors, strict=True)}
        with self._database.write() as session:
            if (row := get_collection(session, collection)).embedding_model != model:
                return
            row.dimensions = row.dimensions or len(vectors[0])
            if other := next((vector for vector in vectors if len(vector) != row.dimensions), None):
                raise WaylineError(OTHER_DIMENSIONS.format(len(other), row.dimensions))
            current = get_passages(session, collection, [one.id or 0 for one in passages])
            if not (current := [one for one in current if one.text in packed]):
                return
            values = [{"passage": one.id, "vector": packed[one.text]} for one in current]
            session.connection().execute(update(_passages).where(_passages.c.id == bindparam("passage")), values)
            is_changed = col(DocumentRow.source).in_({one.source for one in current})
            for document in session.exec(select(DocumentRow).where(DocumentRow.collection == collection, is_changed)):
                row.revision = document.revision = row.revision + 1


def get_collection(session: Session, collection: str) -> CollectionRow:
    if row := session.get(CollectionRow, collection):
        return row
    raise NotFound(
        f'There is no collection "{collection}". '
        "Add documents to it under Collections in Settings, or with `wayline collection add`."
    )


def get_passages(session: Session, collection: str, ids: Sequence[int]) -> list[PassageRow]:
    rows = {row.id: row for row in session.exec(select(PassageRow).where(col(PassageRow.id).in_(ids)))}
    return [rows[id] for id in ids if id in rows and rows[id].collection == collection]


def check_collection_name(collection: str) -> None:
    try:
        reject_unsafe_collection_name(collection)
    except ValueError:
        raise WaylineError("Give the collection a name of letters, digits, spaces, - and _.") from None


def check_model_name(model: str | None, role: str) -> None:
    try:
        reject_unsafe_model_name(model)
    except ValueError as error:
        raise WaylineError(f"The {role} model {error}.") from None


def _check_source(source: str) -> None:
    if not source.strip() or len(source) > limits.SOURCE_LENGTH or _NOT_IN_SOURCE.search(source):
        raise WaylineError(
            f"{source[:60]!r} cannot name a document. Give it a name of one line, "
            f"and of at most {limits.SOURCE_LENGTH} characters."
        )


def _digest_of(file: File) -> str:
    """A hash of all that decides a file's passages. Unlike the file's id, it is the same after a rename."""
    digest = hashlib.sha256(f"{file.type}\0{file.charset}\0".encode())
    for chunk in file.chunks():
        digest.update(chunk)
    return digest.hexdigest()[:32]


def _describe(session: Session, row: CollectionRow, limit: int | None, text: str) -> Collection:
    is_own = DocumentRow.collection == row.name
    documents, passages = session.exec(select(func.count(), func.sum(DocumentRow.passages)).where(is_own)).one()
    query = select(DocumentRow.source, DocumentRow.passages).where(is_own).order_by(DocumentRow.source).limit(limit)
    if text:
        query = query.where(col(DocumentRow.source).icontains(text, autoescape=True))
    listed = [(source, count) for source, count in session.exec(query)]
    notice = faiss_notice(passages or 0) if row.embedding_model else ""
    return Collection(row.name, row.embedding_model or "", listed, documents, passages or 0, notice)


def _reusable_vectors(session: Session, collection: str, source: str, digest: str) -> dict[str, bytes]:
    """By text, the vectors of a document's last version, and of the same file under another name."""
    twin = select(DocumentRow.source).where(DocumentRow.collection == collection, DocumentRow.digest == digest)
    is_related = col(PassageRow.source).in_([source, *session.exec(twin.limit(1))])
    rows = session.exec(
        select(PassageRow.text, PassageRow.vector).where(PassageRow.collection == collection, is_related)
    )
    return {text: vector for text, vector in rows if vector}


def _delete_documents(session: Session, collection: str, source: str | None) -> bool:
    """Delete one document or all, with their passages. Returns whether there was any."""

    def delete_from(table: type[PassageRow | DocumentRow]) -> int:
        rows = delete(table).where(col(table.collection) == collection)
        return session.exec(rows if source is None else rows.where(col(table.source) == source)).rowcount

    delete_from(PassageRow)
    return delete_from(DocumentRow) > 0
