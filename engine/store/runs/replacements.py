"""Replacing a failed run: a new one takes its place, in the commit that stores the new one."""

import json
from typing import NamedTuple

from sqlalchemy import select, update
from sqlmodel import Session

from engine.errors import Conflict, NotRecoverable
from engine.origins import AUTHORING_ORIGIN, EVALUATION_ORIGIN, shown_origin
from engine.store.audit import record
from engine.store.db.bulk import lock_runs
from engine.store.db.tables import RunRow, runs
from engine.store.db.visit_tables import turns, visits

_CARRIED_OVER = ("origin", "headers", "started_by", "forked_from", "thread", "thread_scope", "batch_id", "batch_row")


class Recovery(NamedTuple):
    """A request to take up a failed run, perhaps among thousands. The run is then throttled, and this is audited."""

    actor: str | None
    epoch: int  # the failed run's, when it was chosen
    detail: str = ""


def is_experiment(run: RunRow) -> bool:
    """Whether it is a trial, is debugged, or comes from an evaluation, and so is no part of its flow's real work."""
    return run.origin in (EVALUATION_ORIGIN, "trial") or run.containment is not None or run.debugging is not None


def check_not_replaced(run: RunRow) -> None:
    if run.replaced_by:
        raise NotRecoverable("replaced", f"Run {run.id} was replaced by run {run.replaced_by}. Go on with that one.")


def check_recoverable(run: RunRow, epoch: int | None = None) -> None:
    """Raise NotRecoverable unless the run has failed, and waits for someone to see to it."""
    check_not_replaced(run)
    if run.status != "failed":
        raise NotRecoverable("not_failed", f"Run {run.id} is {run.status}. Only a failed run can be taken up again.")
    if epoch not in (None, run.epoch):
        raise NotRecoverable("changed", f"Run {run.id} was resumed meanwhile, and has failed again. Look at it first.")
    if json.loads(run.error)["type"] == "rejected":
        raise NotRecoverable("rejected", f"Run {run.id} was rejected, and a rejection is final. Start a new run.")
    if is_experiment(run):
        what = "tried one node alone" if run.origin == "trial" else "is part of an evaluation"
        what = "is a model's rehearsal" if shown_origin(run.origin, run.batch_id) == AUTHORING_ORIGIN else what
        what = "had breakpoints or pins" if run.debugging else what
        raise NotRecoverable("experiment", f"Run {run.id} {what}. Start that again instead.")


def take_place(session: Session, new: RunRow, recovery: Recovery) -> None:
    """Give a new run the place of the one that it `replaces`: its thread, row of a table, visitor and idempotency key.

    The old run is locked and marked, so of two requests, or of a resume and a replacement, only the first counts.
    """
    connection = session.connection()
    lock_runs(connection, [new.replaces or ""])
    if (old := session.get(RunRow, new.replaces)) is None:
        raise Conflict(f"Run {new.replaces} has just been removed. Start a new run.")
    check_recoverable(old, recovery.epoch)
    new.sqlmodel_update({name: getattr(old, name) for name in (*_CARRIED_OVER, "idempotency_key")})
    new.epoch = old.epoch  # whoever follows a row or a visit tells by its epoch that it has moved on
    given_up = {"batch_id": None, "batch_row": None, "idempotency_key": None}
    connection.execute(update(runs).where(runs.c.id == old.id).values(replaced_by=new.id, **given_up))
    if visit := connection.scalar(select(turns.c.visit_id).where(turns.c.run_id == old.id)):
        this = update(visits).where(visits.c.id == visit)
        connection.execute(this.values(revision=visits.c.revision + 1))
        connection.execute(this.where(visits.c.run_id == old.id).values(run_id=new.id))
        connection.execute(update(turns).where(turns.c.run_id == old.id).values(run_id=new.id))
    record(session, recovery.actor, "replaced a failed run of", new.flow_name, f"{old.id} by {new.id}{recovery.detail}")
