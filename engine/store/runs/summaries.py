"""Runs and interrupts for lists. Large values stay in the database, or are read one at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, bindparam, case, func, select

from engine import limits
from engine.previews import parse_partial_json, preview, truncate_with_mark
from engine.store.db.database import Database
from engine.store.db.functions import ByteLength
from engine.store.db.tables import IS_FOR_INBOX, RunRow, interrupts, runs
from engine.store.runs.journal import current_state
from engine.store.runs.run_store import no_such_run
from engine.store.scopes import EVERYTHING, Scope
from engine.values import to_json

SMALL_BYTES = 1500  # a request of this size is read together with the others

# From the beginning of a run's column, and its size, to what stands in for it.
_PREVIEWS: dict[str, Callable[[str, int], Any]] = {
    "input": preview,
    "output": preview,
    "error": lambda head, size: (
        (error := parse_partial_json(head)) | {"message": truncate_with_mark(error.get("message", ""), size)}
    ),
    "state": lambda *_: {},
    "notices": lambda head, size: [*(notices := parse_partial_json(head))[:-1], truncate_with_mark(notices[-1], size)],
}
RESULT_FIELDS = ("output", "error", "state", "notices")


FLOW_NAME = func.substr(runs.c.flow_name, 1, SMALL_BYTES).label("flow_name")
_IS_DEBUGGED = func.substr(runs.c.debugging, 1, 1).label("debugging")  # its pins may be large
_SMALL_COLUMNS = [column for column in runs.c if column.name not in (*_PREVIEWS, "flow_name", "debugging")]
_METADATA = select(FLOW_NAME, _IS_DEBUGGED, *_SMALL_COLUMNS).where(runs.c.id == bindparam("run"))
_RESULT = _METADATA.add_columns(*(runs.c[name] for name in RESULT_FIELDS))
_IF_SMALL = case(
    (interrupts.c.preview.is_(None) & (ByteLength(interrupts.c.request) <= SMALL_BYTES), interrupts.c.request)
)
_OPEN = select(interrupts.c.id, _IF_SMALL, interrupts.c.created, interrupts.c.approvals).where(
    interrupts.c.status == "open"
)
_OF_A_RUN = _OPEN.where(interrupts.c.run_id == bindparam("run")).order_by(interrupts.c.seq)
_REQUEST = select(interrupts.c.request).where(interrupts.c.id == bindparam("id"))
_PREVIEW = _REQUEST.with_only_columns(func.coalesce(interrupts.c.preview, interrupts.c.request))


class OpenInterrupt(NamedTuple):
    """An interrupt that waits for a person."""

    request: str  # the `interrupt` event, as JSON
    created: float
    approvals: str  # as JSON


class Summary(NamedTuple):
    """A run's row and its open interrupts. `truncated` names the columns that hold only a preview."""

    run: RunRow
    interrupts: Iterator[OpenInterrupt]  # those that wait; each is read when its turn comes
    truncated: list[str]


class SummaryStore:
    """Reads runs and interrupts without loading more of their values than the caller needs."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def metadata(self, id: str) -> RunRow:
        """The run's row, without its values."""
        with self._database.transaction("read") as connection:
            return RunRow.model_construct(**_as_dict_or_raise(connection.execute(_METADATA, {"run": id}).first(), id))

    def epochs(self, ids: Sequence[str]) -> dict[str, int]:
        """The epoch of each of these runs that exists, oldest run first."""
        query = select(runs.c.id, runs.c.epoch).where(runs.c.id.in_(ids)).order_by(runs.c.created)
        with self._database.transaction("read") as connection:
            return {run.id: run.epoch for run in connection.execute(query)}

    def get(self, id: str) -> Summary:
        """The run, but for its input, and what it waits for, as of one moment."""
        with self._database.transaction("read") as connection:
            columns = _as_dict_or_raise(connection.execute(_RESULT, {"run": id}).first(), id)
            if columns["status"] == "running":
                columns["state"] = current_state(connection, RunRow.model_construct(**columns))
            waiting = connection.execute(_OF_A_RUN, {"run": id}).all()
        return Summary(
            RunRow.model_construct(**columns), (asked for asked, _ in self._with_requests(waiting, _REQUEST)), []
        )

    def previews(self, ids: Sequence[str], fields: Sequence[str] = RESULT_FIELDS) -> Iterator[Summary]:
        """These runs with these `fields`, and a preview for each that is large. A deleted run is left out."""
        heads = (func.substr(runs.c[name], 1, limits.LISTED_BYTES).label(name) for name in fields)
        query = _METADATA.add_columns(*heads, *(ByteLength(runs.c[name]).label(f"{name}_size") for name in fields))
        for id in ids:
            with self._database.transaction("read") as connection:
                if (found := connection.execute(query, {"run": id}).first()) is None:
                    continue
                columns, waiting = found._asdict(), connection.execute(_OF_A_RUN, {"run": id}).all()
                is_changing = "state" in fields and found.status == "running"
                if is_changing and (state := current_state(connection, RunRow.model_construct(id=id, state=""))):
                    columns |= {"state": state, "state_size": len(state.encode())}
            truncated = [name for name in fields if columns[f"{name}_size"] > limits.LISTED_BYTES]
            columns |= {name: to_json(_PREVIEWS[name](columns[name], columns[f"{name}_size"])) for name in truncated}
            requests = (asked for asked, _ in self._with_requests(waiting, _PREVIEW))
            yield Summary(RunRow.model_construct(**columns), requests, truncated)

    def waiting(self, limit: int, scope: Scope = EVERYTHING) -> Iterator[tuple[OpenInterrupt, RunRow]]:
        """The open interrupts, oldest first. Each run has only its id, flow name and `rehearsal`."""
        query = _OPEN.add_columns(interrupts.c.run_id, FLOW_NAME, runs.c.rehearsal).select_from(interrupts.join(runs))
        query = query.where(IS_FOR_INBOX, *scope.conditions(runs.c.flow_id))
        with self._database.transaction("read") as connection:
            rows = connection.execute(query.order_by(interrupts.c.created, interrupts.c.seq).limit(limit)).all()
        for asked, row in self._with_requests(rows, _PREVIEW):
            yield asked, RunRow.model_construct(id=row.run_id, flow_name=row.flow_name, rehearsal=row.rehearsal)

    def _with_requests(self, rows: Sequence[Any], if_large: Select[Any]) -> Iterator[tuple[OpenInterrupt, Any]]:
        """Pair each row with its request. A large one is read only now, by the query `if_large`."""
        for row in rows:
            if (request := row[1]) is None:
                with self._database.transaction("read") as connection:
                    request = connection.scalar(if_large, {"id": row.id})
            if request:  # unless its run has been removed meanwhile
                yield OpenInterrupt(request, row.created, row.approvals), row


def _as_dict_or_raise(found: Row[Any] | None, id: str) -> dict[str, Any]:
    if found is None:
        raise no_such_run(id)
    return found._asdict()
