"""The long lists that people page through: runs, and requests with their decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Row, func, or_, select, tuple_
from sqlmodel import col

from engine.store.database import Database
from engine.store.tables import FlowRow, InterruptRow, RunRow, interrupts, runs
from engine.values import to_json

_EXCERPT = 400
_LISTED = ("id", "flow_id", "flow_name", "status", "created", "rehearsal", "origin", "started_by", "tokens", "cost")


@dataclass(frozen=True)
class Filter:
    """What is left empty lets everything through."""

    flow: str = ""
    status: str = ""  # a run's, or a decision's: approve, reject or answer
    text: str = ""
    origin: str = ""  # of a run; "hand" for those that have none


class Lists:
    def __init__(self, database: Database) -> None:
        self._database = database

    def flows(self) -> list[tuple[str, str]]:
        """Each one's id and name."""
        with self._database.read() as session:
            return [
                (id, name)
                for id, name in session.execute(select(col(FlowRow.id), col(FlowRow.name)).order_by(FlowRow.name))
            ]

    def runs(self, filter: Filter, limit: int, after: str = "") -> Sequence[Row[Any]]:
        """Newest first, from behind the run `after`. Of input, output and error there is only the beginning."""
        excerpts = [func.substr(runs.c[name], 1, _EXCERPT).label(name) for name in ("input", "output", "error")]
        chosen = [
            *([runs.c.flow_id == filter.flow] if filter.flow else []),
            *([runs.c.status == filter.status] if filter.status else []),
            *([func.coalesce(runs.c.origin, "hand") == filter.origin] if filter.origin else []),
            *_holding(filter.text, runs.c.id, runs.c.input, runs.c.output, runs.c.error),
        ]
        query = select(*(runs.c[name] for name in _LISTED), *excerpts).where(*chosen)
        with self._database.read() as session:
            if after and (created := session.scalar(select(runs.c.created).where(runs.c.id == after))):
                query = query.where(runs.c.created <= created, tuple_(runs.c.created, runs.c.id) < (created, after))
            return (
                session.connection().execute(query.order_by(runs.c.created.desc(), runs.c.id.desc()).limit(limit)).all()
            )

    def requests(
        self, filter: Filter, limit: int, offset: int = 0, *, decided: bool = False
    ) -> list[tuple[InterruptRow, RunRow]]:
        """Those that wait, oldest first; or those that are decided, latest first."""
        chosen = [
            interrupts.c.decided.is_not(None) if decided else interrupts.c.status == "open",
            *([runs.c.flow_id == filter.flow] if filter.flow else []),
            *(
                [interrupts.c.decision.startswith(to_json({"decision": filter.status})[:-1], autoescape=True)]
                if filter.status
                else []
            ),
            *_holding(filter.text, interrupts.c.request, interrupts.c.decision),
        ]
        order = [interrupts.c.decided.desc()] if decided else [interrupts.c.created, interrupts.c.seq]
        query = select(InterruptRow, RunRow).join(RunRow, col(RunRow.id) == InterruptRow.run_id).where(*chosen)
        with self._database.read() as session:
            return [(asked, run) for asked, run in session.execute(query.order_by(*order).offset(offset).limit(limit))]


def _holding(text: str, *columns: ColumnElement[str]) -> list[ColumnElement[bool]]:
    if not text.strip():
        return []
    stored = to_json(text.strip())[1:-1]  # values are stored as JSON, where a quote has a backslash
    return [or_(*(column.icontains(stored, autoescape=True) for column in columns))]
