"""The schema. A change here needs a revision in migrations/versions. Values are JSON text, which keeps key order."""

import secrets
from collections.abc import Mapping
from typing import Any

from sqlalchemy import Index, MetaData, Table, UniqueConstraint, false, func, literal_column, text
from sqlmodel import Field, SQLModel

from engine.origins import EVALUATION_ORIGIN

REVISION = "0019"
# The origin of an evaluation's runs, and of a model's rehearsals. They are in no list or count of the flow's own work,
# and its limits neither bind nor count them.
_OF_EVALUATIONS = text(f"origin = '{EVALUATION_ORIGIN}'")
_IS_LISTED = text(f"NOT rehearsal AND coalesce(origin, '') <> '{EVALUATION_ORIGIN}'")
_IS_QUEUED = text("queued IS NOT NULL")
INDEXED_LENGTH = 200  # of a name in an index, whose entries PostgreSQL limits


class Row(SQLModel):
    """The base of every table."""

    metadata = MetaData()  # our own, so that a host program's SQLModel tables and ours never mix


class FlowRow(Row, table=True):
    """A flow's current draft."""

    __tablename__: Any = "flows"

    id: str = Field(primary_key=True)
    name: str
    document: str
    version: int
    published: int | None = None  # the version that outside callers get
    gate: str | None = None  # what a version must score to be published: a Gate, as JSON
    editor_state: str | None = None  # JSON that the studio saves with an edit, and that is no part of the file
    created: float
    updated: float = Field(index=True)


class VersionRow(Row, table=True):
    """A flow as it once was."""

    __tablename__: Any = "versions"

    flow_id: str = Field(primary_key=True)
    version: int = Field(primary_key=True)
    document: str
    saved: float
    published: float | None = None  # when it last was, and by whom
    published_by: str | None = None


class SnapshotRow(Row, table=True):
    """A flow as a run pinned it. Runs of the same flow share one."""

    __tablename__: Any = "snapshots"

    digest: str = Field(primary_key=True)
    document: str


def _overview_index(name: str, condition: str, *columns: str) -> Index:
    """An index that holds all that one of the overview's queries reads. A run enters it only when it ends or pauses."""
    where = text(condition)
    return Index(name, *columns, "flow_id", "unsaved_name", "origin", sqlite_where=where, postgresql_where=where)


class RunRow(Row, table=True):
    """A run: how it was started, its latest result, and its lease."""

    __tablename__: Any = "runs"
    __table_args__ = (
        UniqueConstraint("flow_id", "idempotency_key", name="one_run_per_key"),
        Index("runs_by_flow", "flow_id", "created"),
        Index("listed_runs", "flow_id", "created", sqlite_where=_IS_LISTED, postgresql_where=_IS_LISTED),
        Index("runs_by_thread", "thread_scope", "thread", "created"),
        Index("runs_by_status", "status", "created"),
        Index("one_run_per_row", "batch_id", "batch_row", unique=True),
        Index("runs_of_evaluations", "created", sqlite_where=_OF_EVALUATIONS, postgresql_where=_OF_EVALUATIONS),
        _overview_index("runs_for_totals", "status <> 'running'", "created", "status", "tokens", "cost"),
        _overview_index(
            "runs_for_failures", "status = 'failed'", "status", "created", "failed_node", "cause", "replaced_by"
        ),
        Index("queued_runs", "flow_id", "throttled", "queued", sqlite_where=_IS_QUEUED, postgresql_where=_IS_QUEUED),
    )

    id: str = Field(primary_key=True)
    flow_id: str | None  # no foreign key: a run outlives its flow
    flow_name: str
    snapshot: str = Field(foreign_key="snapshots.digest")
    journal_version: int
    thread: str | None = None
    thread_scope: str | None = None  # which flow the thread belongs to
    needs: str
    input: str
    model: str | None
    rehearsal: bool
    idempotency_key: str | None
    created: float = Field(index=True)

    origin: str | None = None  # see Origin, in runs.py
    headers: str | None = None  # of a webhook's request, as JSON
    containment: str | None = None  # for a run that acts on nothing: its Containment, as JSON
    debugging: str | None = None  # for a run with breakpoints or pins: its Debugging, as JSON
    pins: str | None = None  # the places of the nodes that gave their pins, as JSON
    started_by: str | None = None
    forked_from: str | None = None
    batch_id: str | None = None
    batch_row: int | None = None
    # The next seven repeat what the journal says, so that a result is one row away.
    status: str
    output: str = "null"
    error: str = "null"
    state: str = "{}"
    tokens: int = 0
    cost: float = 0
    notices: str = "[]"
    wakes: float | None = Field(default=None, index=True)  # when a paused run's earliest wait ends
    cancel_requested: bool = False
    owner: str | None = None
    epoch: int = 0
    lease_until: float = 0
    replaced_by: str | None = None  # the run that took this failed one's place. No foreign keys: either may be pruned.
    replaces: str | None = None
    queued: float | None = None  # while it waits its turn among its flow's runs; the lowest goes first
    throttled: bool = Field(default=False, sa_column_kwargs={"server_default": false()})  # it is one of many recovered
    unsaved_name: str | None = None  # the beginning of `flow_name`, if it has no `flow_id`
    failed_node: str | None = None  # these two count only while its status is failed
    cause: str | None = None


RUN_DEFAULTS = {name: None if field.is_required() else field.default for name, field in RunRow.model_fields.items()}
_DEFAULT_RUN = RunRow.model_construct(**RUN_DEFAULTS)


def detached_run(columns: Mapping[str, Any]) -> RunRow:
    """A run's row that belongs to no session. Copying one is several times as quick as constructing one."""
    return _DEFAULT_RUN.model_copy(update=columns)


class EventRow(Row, table=True):
    """One event of a run's journal. `body` is its JSON, without `run` and `seq`."""

    __tablename__: Any = "events"

    run_id: str = Field(primary_key=True, foreign_key="runs.id")
    seq: int = Field(primary_key=True)
    type: str  # as in the body
    body: str


class InterruptRow(Row, table=True):
    """A step's request to a person.

    `status` goes from open to decided (or withdrawn), and to applied once the decision is in the journal.
    """

    __tablename__: Any = "interrupts"
    __table_args__ = (Index("interrupts_by_status", "status", "created"),)

    id: str = Field(primary_key=True)
    run_id: str = Field(foreign_key="runs.id", index=True)
    path: str
    seq: int
    request: str
    preview: str | None = None  # what lists carry in place of a large request
    status: str
    approvals: str = Field(default="[]", sa_column_kwargs={"server_default": "[]"})  # the yeses towards its quorum
    decision: str | None = None
    decided: float | None = Field(default=None, index=True)
    expires: float | None = Field(default=None, index=True)  # only while it is open
    created: float
    for_visitor: bool = False  # it is put to the run's visitor, and so is in no inbox
    is_breakpoint: bool = Field(default=False, sa_column_kwargs={"server_default": false()})  # nor is this
    deciders: str | None = None  # see `deciders_of`, in runs/filters.py
    flow_id: str | None = None  # its run's, so that counting what waits reads no run


class BatchRow(Row, table=True):
    """A flow and a table. Each row's run is made when its turn comes."""

    __tablename__: Any = "batches"

    id: str = Field(primary_key=True)
    flow_id: str | None = Field(index=True)
    flow_name: str
    document: str
    source: str  # the file's name
    sheet: str  # its columns and rows
    inputs: str
    size: int
    concurrency: int
    model: str | None
    rehearsal: bool
    started_by: str | None
    created: float
    status: str = Field(index=True)  # running, stopped, or done once every row's run has ended or paused
    held_until: float = 0  # by whoever starts its rows


class ConnectionRow(Row, table=True):
    """A saved connection of any type."""

    __tablename__: Any = "connections"

    type: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    settings: str  # a JSON object of its public fields
    sealed: str | None  # a JSON object of its secret fields, encrypted
    sealed_field: str | None  # in a row from before revision 0006, `sealed` may be the text of this one field
    chosen: float  # if its type has a default, that is the one chosen last


class ThreadRow(Row, table=True):
    """The state and the memories that a thread's next run begins with."""

    __tablename__: Any = "threads"

    scope: str = Field(primary_key=True)
    id: str = Field(primary_key=True)
    state: str = "{}"
    memories: str = "{}"


class FileRow(Row, table=True):
    """A file that runs refer to. Its id is a hash, so each is stored once."""

    __tablename__: Any = "files"

    id: str = Field(primary_key=True)
    name: str
    type: str
    charset: str | None  # only if it was declared
    size: int


class FileChunkRow(Row, table=True):
    """A megabyte of a file."""

    __tablename__: Any = "file_chunks"

    file_id: str = Field(primary_key=True, foreign_key="files.id")
    number: int = Field(primary_key=True)
    data: bytes


class FileGrantRow(Row, table=True):
    """Access to a file, for a run, a schedule or whoever uploaded it. A file is removed with its last grant."""

    __tablename__: Any = "file_grants"

    holder: str = Field(primary_key=True)  # a run's or a schedule's id, or "@" and an account's name
    file_id: str = Field(primary_key=True, foreign_key="files.id", index=True)
    expires: float | None = Field(default=None, index=True)  # unless its holder is a stored run or schedule


def new_generation() -> str:
    return secrets.token_hex(8)


class CollectionRow(Row, table=True):
    """A named set of documents to search."""

    __tablename__: Any = "collections"

    name: str = Field(primary_key=True)
    embedding_model: str | None = None
    dimensions: int | None = None  # of its vectors
    generation: str = Field(default_factory=new_generation)  # with another one, its index is built anew
    revision: int = 0  # counts the changes to its documents


class DocumentRow(Row, table=True):
    """A document of a collection."""

    __tablename__: Any = "documents"
    __table_args__ = (
        Index("documents_by_revision", "collection", "revision"),
        Index("documents_by_digest", "collection", "digest"),
    )

    collection: str = Field(primary_key=True)
    source: str = Field(primary_key=True)
    location: str | None  # of its file, unless it was uploaded by itself or added by a flow
    digest: str | None  # of its file, unless it is from before revision 0007
    passages: int
    revision: int  # the collection's, at its last change. No two of its documents have the same.


class PassageRow(Row, table=True):
    """A searchable piece of a document."""

    __tablename__: Any = "passages"
    __table_args__ = (Index("passages_by_document", "collection", "source"),)

    id: int | None = Field(default=None, primary_key=True)
    collection: str
    source: str
    page: int | None
    text: str
    vector: bytes | None = None
    terms: bytes  # see engine/knowledge/terms.py


# The hot path writes through SQLAlchemy Core, which is several times quicker than the ORM.
runs: Table = Row.metadata.tables["runs"]
events: Table = Row.metadata.tables["events"]
interrupts: Table = Row.metadata.tables["interrupts"]

IS_EVALUATION = func.coalesce(runs.c.origin, literal_column("''")) == literal_column(f"'{EVALUATION_ORIGIN}'")
IS_FOR_INBOX = ~interrupts.c.for_visitor & ~interrupts.c.is_breakpoint
WITHDRAWN = {"status": "withdrawn", "expires": None}
