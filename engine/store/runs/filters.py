"""Which runs a list, a count or a bulk action is about. They share these conditions, so their numbers agree."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, tzinfo
from typing import Any

from sqlalchemy import ColumnElement, func, literal_column, select

from engine.origins import AUTHORING_ORIGIN, EVALUATION_ORIGIN
from engine.periods import parse_period
from engine.store.db.tables import INDEXED_LENGTH, IS_EVALUATION, IS_FOR_INBOX, interrupts, runs
from engine.store.runs.causes import REJECTED
from engine.store.scopes import EVERYTHING, Scope

UNSAVED = "unsaved:"  # and its name, in place of the id of a flow that was run from a file or from Python
ANYONE, INVITEES = "anyone", "invitees"

# Literals, because PostgreSQL's plan for a parameter cannot use a partial index.
IS_FAILED = runs.c.status == literal_column("'failed'")
# A process of an earlier release, which is still at work during an upgrade, stores no cause.
CAUSE = func.coalesce(runs.c.cause, literal_column("'unknown'"))
NEEDS_ATTENTION = (CAUSE != REJECTED) & runs.c.replaced_by.is_(None)  # if it has failed


@dataclass(frozen=True)
class Filter:
    """The criteria of a list. An empty field matches everything."""

    flow: str = ""  # its id, or UNSAVED and its name
    status: str = ""  # a run's, or a decision's: approve, reject or answer
    text: str = ""
    origin: str = ""  # of a run; "hand" for those that have none. Only "evaluation" matches evaluations' runs.
    scope: Scope = EVERYTHING  # a service sets it, from its principal
    since: float | None = None  # started at this Unix time or later
    until: float | None = None  # started before it
    node: str = ""  # where it failed
    cause: str = ""  # why it failed; see causes.py
    needs_attention: bool = False  # it failed, and was neither rejected nor replaced
    deciders: str = ""  # who may decide a request that it waits for; see `deciders_of`

    @classmethod
    def from_query(cls, query: Mapping[str, str], zone: tzinfo | None = UTC) -> "Filter":
        """The filter that a URL's parameters stand for, which are named as its fields. Raises WaylineError."""
        since, until = parse_period(query.get("since", ""), query.get("until", ""), zone)
        texts = {field.name: query.get(field.name, "") for field in fields(cls) if field.default == ""}
        needs_attention = query.get("needs_attention", "").lower() in ("true", "1")
        return cls(**texts, scope=EVERYTHING, since=since, until=until, needs_attention=needs_attention)


def run_conditions(filter: Filter) -> list[ColumnElement[bool]]:
    """What must hold of a run, apart from the filter's status and text."""
    waits_for = select(interrupts.c.run_id).where(
        interrupts.c.status == "open", IS_FOR_INBOX, interrupts.c.deciders == filter.deciders
    )
    return [
        *filter.scope.conditions(runs.c.flow_id),
        *flow_conditions(filter.flow),
        *([] if filter.since is None else [runs.c.created >= filter.since]),
        *([] if filter.until is None else [runs.c.created < filter.until]),
        _origin_condition(filter.origin),
        *([IS_FAILED] if filter.node or filter.cause or filter.needs_attention else []),
        *([runs.c.failed_node == filter.node[:INDEXED_LENGTH]] if filter.node else []),
        *([(CAUSE if filter.cause == "unknown" else runs.c.cause) == filter.cause] if filter.cause else []),
        *([NEEDS_ATTENTION] if filter.needs_attention else []),
        *([runs.c.id.in_(waits_for)] if filter.deciders else []),
    ]


def _origin_condition(origin: str) -> ColumnElement[bool]:
    if origin in (EVALUATION_ORIGIN, AUTHORING_ORIGIN):
        is_indexed = runs.c.origin == literal_column(f"'{EVALUATION_ORIGIN}'")  # as its index has it
        # As an expression, so that the index of batches is not chosen for it.
        return is_indexed & (func.coalesce(runs.c.batch_id, "") == "") if origin == AUTHORING_ORIGIN else is_indexed
    return func.coalesce(runs.c.origin, "hand") == origin if origin else ~IS_EVALUATION


def flow_conditions(flow: str) -> list[ColumnElement[bool]]:
    if flow.startswith(UNSAVED):
        return [runs.c.flow_id.is_(None), runs.c.unsaved_name == flow.removeprefix(UNSAVED)[:INDEXED_LENGTH]]
    return [runs.c.flow_id == flow] if flow else []


def deciders_of(request: Mapping[str, Any]) -> str:
    """Who may decide a request, such as "@finance, ana". Invitees are not named, since each run may have its own."""
    if not (approvers := sorted({name.casefold() for name in request.get("approvers") or ()})):
        return ANYONE
    return ", ".join([*approvers, *([INVITEES] if request.get("invite") else [])])
