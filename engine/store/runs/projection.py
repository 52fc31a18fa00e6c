"""Projections: the rows of runs and interrupts are updated from events, in the commit that stores those events."""

import json
from collections.abc import Sequence

from pydantic import JsonValue
from sqlalchemy import (
    Connection,
    Integer,
    String,
    bindparam,
    case,
    exists,
    func,
    insert,
    literal_column,
    select,
    update,
)
from sqlmodel import Session, col

from engine import limits
from engine.origins import EVALUATION_ORIGIN
from engine.previews import with_previews
from engine.runtime.journal.decisions import BREAKPOINT
from engine.runtime.journal.event_types import Interrupt, Notice, WorkflowEnd
from engine.runtime.journal.events import Event
from engine.store.db.account_tables import UserRow
from engine.store.db.tables import WITHDRAWN, RunRow, detached_run, interrupts, runs
from engine.store.enqueuing import enqueue
from engine.store.runs.causes import failure_columns
from engine.store.runs.filters import deciders_of
from engine.store.runs.threads import save_thread_state
from engine.values import to_json

_PROJECTED = {"notice", "interrupt", "decision"}

_THIS = runs.c.id == bindparam("run")
_MAX_TOKENS = 2**31 - 1  # that the column holds
_MORE = bindparam("more", type_=Integer)
_TOKENS = case((runs.c.tokens > _MAX_TOKENS - _MORE, _MAX_TOKENS), else_=runs.c.tokens + _MORE)
_SPEND = update(runs).where(_THIS).values(tokens=_TOKENS, cost=runs.c.cost + bindparam("paid"))
_SPEND_AND_FIND_BUDGET = _SPEND.returning(  # one statement, so that a flow without a budget pays for no other
    literal_column(
        "(SELECT flow_limits.flow_id FROM flow_limits WHERE flow_limits.flow_id = runs.flow_id "
        f"AND monthly_budget IS NOT NULL AND coalesce(runs.origin, '') <> '{EVALUATION_ORIGIN}')"
    )
)
_END = (
    update(runs).where(_THIS).values(owner=None, state=func.coalesce(bindparam("latest", type_=String), runs.c.state))
)
_ROWS = select(runs).where(runs.c.id.in_(bindparam("ids", expanding=True)))


def is_projected(event: Event) -> bool:
    """Whether `project` has anything to do for the event."""
    return event["type"] in _PROJECTED or ("error" in event and event["type"] == "node_end")


def project(connection: Connection, stored: Event) -> None:
    """Update the tables for one event that `is_projected`."""
    event = stored.typed
    if event["type"] == "node_end":
        mine = (interrupts.c.run_id == event["run"]) & (interrupts.c.path == event["path"])
        connection.execute(update(interrupts).where(mine, interrupts.c.status == "open").values(WITHDRAWN))
    elif event["type"] == "notice":
        _add_notice(connection, event)
    elif event["type"] == "interrupt":
        for_visitor = _is_for_visitor(connection, event)
        _open_interrupt(connection, event, stored.size, for_visitor)
        if not for_visitor and event["kind"] != BREAKPOINT:
            enqueue(connection, event)
    elif event["type"] == "decision":
        connection.execute(update(interrupts).where(interrupts.c.id == event["id"]).values(status="applied"))


def project_model_call(connection: Connection, call: Event) -> str | None:
    """Add a `model_call` to its run's totals. Returns the id of the flow whose budget it counts against, if any."""
    if call.get("shared"):
        return None
    tokens = min(max(call["tokens"]["input"] + call["tokens"]["output"], 0), _MAX_TOKENS)
    totals = {"run": call["run"], "more": tokens, "paid": call["cost"] or 0}
    if call["cost"]:
        return connection.scalar(_SPEND_AND_FIND_BUDGET, totals)
    connection.execute(_SPEND, totals)
    return None


def project_session_ends(
    connection: Connection, ends: Sequence[tuple[WorkflowEnd, dict[str, JsonValue] | None]]
) -> dict[str, RunRow]:
    """Update the runs' rows from each `workflow_end` and the state of that moment, and return the rows."""
    changes = []
    for end, state in ends:
        result = {"output": to_json(end["output"]), "error": to_json(end["error"]), **failure_columns(end["error"])}
        status = {"status": _status_after(connection, end), "wakes": end.get("until")}
        changes.append({"run": end["run"], "latest": None if state is None else to_json(state), **status, **result})
        if end["status"] == "failed":
            enqueue(connection, end)
    # Many at once would be a pipeline on PostgreSQL, and the server does not time out a client that hangs in one.
    for some in [changes] if connection.dialect.name == "sqlite" else changes:
        connection.execute(_END, some)
    found = connection.execute(_ROWS, {"ids": [end["run"] for end, _ in ends]})
    names = list(found.keys())
    rows = [detached_run(dict(zip(names, row, strict=True))) for row in found.all()]
    for row in rows:
        if row.thread and row.status == "completed":
            with Session(connection) as session:
                save_thread_state(session, row)
                session.commit()
    return {row.id: row for row in rows}


def _status_after(connection: Connection, end: WorkflowEnd) -> str:
    """The run's status after a `workflow_end`.

    A decision or a cancel that came while the run was pausing leaves it with work to do.
    """
    if end["status"] != "paused":
        return end["status"]
    decided = exists().where(interrupts.c.run_id == end["run"], interrupts.c.status == "decided")
    has_work = connection.scalar(select(runs.c.cancel_requested | decided).where(runs.c.id == end["run"]))
    return "running" if has_work else "paused"


def _add_notice(connection: Connection, event: Notice) -> None:
    this = runs.c.id == event["run"]
    notices, pins = connection.execute(select(runs.c.notices, runs.c.pins).where(this)).one()
    values = {"notices": _with_item(notices, event["message"])}
    if "pin" in event:
        values["pins"] = _with_item(pins or "[]", event["pin"])
    connection.execute(update(runs).where(this).values(values))


def _with_item(items: str, item: str) -> str:
    return to_json(list(dict.fromkeys([*json.loads(items), item])))


def _is_for_visitor(connection: Connection, event: Interrupt) -> bool:
    """Whether a question is for the visitor, and the run has one. Without one, it goes to the inbox."""
    origin = select(runs.c.origin).where(runs.c.id == event["run"])
    return event.get("to") == "visitor" and connection.scalar(origin) == "visitor"


def _open_interrupt(connection: Connection, event: Interrupt, size: int, for_visitor: bool) -> None:
    of_run = select(runs.c.cancel_requested, runs.c.flow_id).where(runs.c.id == event["run"])
    is_cancelled, flow_id = connection.execute(of_run).one()
    status = WITHDRAWN if is_cancelled else {"status": "open", "expires": event.get("expires")}
    request = {key: value for key, value in event.items() if key not in ("run", "seq")}
    if "invite" in event:
        request["invited_accounts"] = _invited_accounts(connection, event)
    preview = to_json(with_previews(request, limits.LISTED_BYTES)) if size > limits.LISTED_BYTES else None
    values = {**status, "seq": event["seq"], "request": to_json(request), "preview": preview}
    values |= {"deciders": deciders_of(event), "flow_id": flow_id, "is_breakpoint": event["kind"] == BREAKPOINT}
    this = interrupts.c.id == event["id"]
    approvals = {"approvals": to_json(request.get("approvals", []))}
    # A resumed run asks again, unless it has been answered. The yeses so far stand, if they are for the same value.
    if before := connection.scalar(select(interrupts.c.request).where(this)):
        values |= {} if to_json(json.loads(before)["value"]) == to_json(event["value"]) else approvals
        connection.execute(update(interrupts).where(this, interrupts.c.status == "withdrawn").values(values))
    else:
        row = {"id": event["id"], "run_id": event["run"], "path": event["path"], "created": event["time"]}
        connection.execute(insert(interrupts).values(**row, **values, **approvals, for_visitor=for_visitor))


def _invited_accounts(connection: Connection, event: Interrupt) -> dict[str, str]:
    """The account that each invited address belonged to when it was first invited.

    Its link stays that person's, so they do not count twice if the account's address changes.
    """
    email, addresses = col(UserRow.email), [address.casefold() for address in event.get("invite", ())]
    owners = {
        row.email: row.name for row in connection.execute(select(email, col(UserRow.name)).where(email.in_(addresses)))
    }
    earlier = select(interrupts.c.request).where(interrupts.c.id.in_([event["id"], event.get("replaces", "")]))
    for request in connection.scalars(earlier):
        owners |= json.loads(request).get("invited_accounts", {})
    return owners
