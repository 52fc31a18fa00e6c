"""The list of flows: a page of them, each with its project, what is published, and its last runs."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Row,
    ScalarSelect,
    Select,
    String,
    case,
    cast,
    exists,
    func,
    literal_column,
    select,
)

from engine.store.db.database import Database
from engine.store.db.project_tables import project_flows
from engine.store.db.search import PhraseSearch, json_text
from engine.store.db.tables import IS_EVALUATION, FlowRow, runs
from engine.store.scopes import Scope

LAST_RUNS = 5

_flows, _versions = FlowRow.metadata.tables["flows"], FlowRow.metadata.tables["versions"]
_IS_NO_REHEARSAL = literal_column("NOT runs.rehearsal")  # as the index has it, or SQLite would not use that


@dataclass(frozen=True)
class RecentRun:
    """One of a flow's last runs. A rehearsal or an evaluation's run counts only where the flow has no other."""

    id: str
    status: str  # the run's own, or "replaced", "queued", "rehearsed" or "evaluated"
    created: float


@dataclass(frozen=True)
class ListedFlow:
    """A flow in a list, without its file."""

    id: str
    version: int
    updated: float
    project: str | None
    published: int | None
    draft_differs: bool  # from the published version, if there is one
    runs: list[RecentRun]  # newest first

    @classmethod
    def of(cls, row: Row[Any]) -> "ListedFlow":
        fields = (run.split(" ") for run in row.runs.split(",")) if row.runs else ()
        recent = [RecentRun(id, status, float(created)) for id, status, created in fields]
        recent.sort(key=lambda run: run.created, reverse=True)
        return cls(row.id, row.version, row.updated, row.project, row.published, bool(row.draft_differs), recent)


class FlowListStore:
    """Searches and pages the flows, in one query whose work does not grow with the number of runs."""

    def __init__(self, database: Database) -> None:
        self._database, self._dialect = database, database.backend.engine.dialect.name

    def page(self, scope: Scope, text: str, project: str, limit: int, offset: int) -> list[ListedFlow]:
        """The flows whose name or description has the `text`, the one changed last first. "" is any `project`."""
        with self._database.transaction("read") as connection:
            return list(map(ListedFlow.of, connection.execute(self._query(scope, text, project, limit, offset))))

    def _query(self, scope: Scope, text: str, project: str, limit: int, offset: int) -> Select[*tuple[Any, ...]]:
        conditions = scope.conditions(_flows.c.id)
        if project:
            conditions += Scope(frozenset([project]), unassigned=False).conditions(_flows.c.id)
        if search := PhraseSearch(text):
            description = json_text(self._dialect, _flows.c.document, "description")
            conditions.append(search.in_text(self._dialect, _flows.c.name) | search.in_text(self._dialect, description))
        found = select(*(_flows.c[name] for name in ("id", "version", "updated", "published"))).where(*conditions)
        page = found.order_by(_flows.c.updated.desc(), _flows.c.id).limit(limit).offset(offset).subquery()
        draft_differs = exists().where(
            _flows.c.id == page.c.id,
            _versions.c.flow_id == page.c.id,
            _versions.c.version == page.c.published,
            _versions.c.document != _flows.c.document,
        )
        return select(
            page,
            select(project_flows.c.project).where(project_flows.c.flow_id == page.c.id).label("project"),
            case((page.c.published != page.c.version, draft_differs)).label("draft_differs"),
            func.coalesce(_real_runs(page.c.id), _last_rehearsal_or_evaluation(page.c.id)).label("runs"),
        ).order_by(page.c.updated.desc(), page.c.id)


def _real_runs(flow_id: ColumnElement[str]) -> ScalarSelect[str]:
    status = case(
        (runs.c.replaced_by.is_not(None), "replaced"), (runs.c.queued.is_not(None), "queued"), else_=runs.c.status
    )
    return _last_runs(flow_id, status, LAST_RUNS, _IS_NO_REHEARSAL, ~IS_EVALUATION)


def _last_rehearsal_or_evaluation(flow_id: ColumnElement[str]) -> ScalarSelect[str]:
    """For a flow that has no real run, whose newest run is therefore one of these."""
    is_of_an_evaluation = IS_EVALUATION & runs.c.batch_id.is_not(None)  # without one, it is a model's rehearsal
    return _last_runs(flow_id, case((is_of_an_evaluation, "evaluated"), else_="rehearsed"), 1)


def _last_runs(
    flow_id: ColumnElement[str], status: ColumnElement[str], limit: int, *conditions: ColumnElement[bool]
) -> ScalarSelect[str]:
    """A flow's last runs as one text, since SQLite has no lateral join."""
    # With an equality, PostgreSQL may walk all runs by time, and would read every one for a flow that has none.
    latest = (
        select((runs.c.id + " " + status + " " + cast(runs.c.created, String)).label("run"))
        .where(runs.c.flow_id.between(flow_id, flow_id), *conditions)
        .order_by(runs.c.flow_id.desc(), runs.c.created.desc())
        .limit(limit)
        .correlate_except(runs)
        .subquery()
    )
    return select(func.aggregate_strings(latest.c.run, ",")).scalar_subquery()
