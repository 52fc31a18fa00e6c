"""Stores interrupts, which wait for a person, and the decisions on them."""

import json
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, func, update
from sqlmodel import Session, col, select

from engine.errors import Conflict, no_such
from engine.runtime.journal.decisions import PASSES, vote_of
from engine.runtime.journal.event_types import Vote
from engine.store.audit import record
from engine.store.db.bulk import lock_runs
from engine.store.db.database import Database
from engine.store.db.tables import IS_FOR_INBOX, WITHDRAWN, InterruptRow, RunRow, interrupts, runs
from engine.store.runs.jobs import JobQueue
from engine.store.runs.leases import Lease, LeaseLost
from engine.store.runs.run_store import wake
from engine.store.scopes import EVERYTHING, Scope
from engine.times import format_time
from engine.values import shorten, to_json

_MAX_EXPIRED = 1000  # at a time
_PAST_TENSE = {"approve": "approved", "reject": "rejected", "answer": "answered", "edit": "edited"}
_PAST_TENSE |= dict.fromkeys(PASSES, "passed")


class Tally(NamedTuple):
    """How one person's yes is counted towards a quorum."""

    quorum: int
    lapsed: Sequence[Mapping[str, Any]]  # the earlier yeses that count no longer
    is_own: Callable[[Mapping[str, Any]], bool]  # whether an earlier yes is this person's


class InterruptStore:
    """The interrupts table. A decision is a conditional update, so exactly one wins, from whichever process."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: str) -> InterruptRow:
        with self._database.read() as session:
            row = session.get(InterruptRow, id)
        if row is None:
            raise no_such("interrupt", id)
        return row

    def exists(self, id: str) -> bool:
        with self._database.read() as session:
            return session.exec(select(InterruptRow.id).where(InterruptRow.id == id)).first() is not None

    def is_open(self, id: str) -> bool:
        with self._database.read() as session:
            return session.exec(select(InterruptRow.status).where(InterruptRow.id == id)).first() == "open"

    def waiting(self, limit: int) -> list[tuple[InterruptRow, RunRow]]:
        """The open interrupts with their runs, oldest first."""
        query = select(InterruptRow, RunRow).join(RunRow).where(InterruptRow.status == "open")
        with self._database.read() as session:
            return list(session.exec(query.order_by(col(InterruptRow.created), col(InterruptRow.seq)).limit(limit)))

    def first_asked_after(self, run: str, time: float) -> str | None:
        """The id of the run's first open interrupt for staff that was raised after this time."""
        # With the time in the query, SQLite would go through all that waits, by its index, and not through this run's.
        query = select(InterruptRow.id, InterruptRow.created).where(
            InterruptRow.run_id == run, InterruptRow.status == "open", IS_FOR_INBOX
        )
        with self._database.read() as session:
            return next(
                (id for id, created in session.exec(query.order_by(col(InterruptRow.seq))).all() if created > time),
                None,
            )

    def count_waiting(self, scope: Scope = EVERYTHING, account: str | None = None) -> int:
        """How many requests wait. Those that have the account's yes wait only for others, and are not counted."""
        query = select(func.count()).where(interrupts.c.status == "open", IS_FOR_INBOX)
        if account:
            query = query.where(~interrupts.c.approvals.contains(f'"by": {to_json(account)}', autoescape=True))
        if conditions := scope.conditions(runs.c.flow_id):
            query = query.select_from(interrupts.join(runs)).where(*conditions)
        with self._database.read() as session:
            return session.exec(query).one()

    def decide(self, interrupt: InterruptRow, decision: dict[str, Any], *, queue: JobQueue | None = None) -> None:
        """Store a decision and wake its run. Raises Conflict unless it is the first decision, and in time."""
        with self._database.write_rows() as session:
            lock_runs(session.connection(), [interrupt.run_id])
            won = _decide(session, interrupt, {**decision, "at": round(time.time(), 3)}, _is_in_time(), queue)
        if not won:
            raise self._too_late(interrupt, queue)

    def vote(
        self, interrupt: InterruptRow, yes: dict[str, Any], tally: Tally, *, queue: JobQueue | None = None
    ) -> None:
        """Store a yes, which is the decision if it fills the quorum. Raises Conflict for a second, or a late one."""
        with self._database.write_rows() as session:
            lock_runs(session.connection(), [interrupt.run_id])  # so the yeses are counted one at a time
            this, in_time = interrupts.c.id == interrupt.id, _is_in_time()
            stored = session.scalar(select(InterruptRow.approvals).where(this, interrupts.c.status == "open", in_time))
            if stored is not None:
                yes = {**yes, "at": round(time.time(), 3)}
                votes = [*_standing_votes(session, interrupt, json.loads(stored), tally), vote_of(yes)]
                session.connection().execute(update(interrupts).where(this).values(approvals=to_json(votes)))
                if len(votes) >= tally.quorum:
                    _decide(session, interrupt, {**yes, "approvals": votes}, in_time, queue)
                else:
                    action = f"gave approval {len(votes)} of {tally.quorum} to"
                    _record(session, interrupt, yes["by"], action, yes["comment"])
        if stored is None:
            raise self._too_late(interrupt, queue)

    def approvals(self, id: str) -> list[Vote]:
        """The yeses that an interrupt has towards its quorum. Its value, which may be large, is not read."""
        with self._database.read() as session:
            return json.loads(session.exec(select(InterruptRow.approvals).where(InterruptRow.id == id)).first() or "[]")

    def first_version(self, request: Mapping[str, Any]) -> Mapping[str, Any]:
        """The request as it was first made, before any edit replaced it."""
        while "replaces" in request:
            request = json.loads(self.get(request["replaces"]).request)
        return request

    def _too_late(self, interrupt: InterruptRow, queue: JobQueue | None) -> Conflict:
        self.expire_due([interrupt.run_id], queue=queue)
        return Conflict(why_closed(self.get(interrupt.id)))

    def expire_due(self, only: Collection[str] | None = None, *, queue: JobQueue | None = None) -> None:
        """Decide the interrupts whose time is up, of all runs or `only` these.

        Expiry is a decision like any other, so it and a person's cannot both count.
        """
        due = [interrupts.c.expires <= time.time(), *([] if only is None else [interrupts.c.run_id.in_(only)])]
        with self._database.read() as session:
            rows = session.exec(select(InterruptRow).where(*due).limit(_MAX_EXPIRED)).all()
        if rows:
            with self._database.write_rows(leased=only is not None) as session:
                lock_runs(session.connection(), {row.run_id for row in rows})
                for row in rows:
                    decision = {"decision": json.loads(row.request)["on_expiry"], "comment": "Nobody decided in time."}
                    decision |= {"by": "expiry", "expired": True, "at": row.expires}
                    _decide(session, row, decision, due[0], queue)

    def withdraw(self, lease: Lease, ids: Collection[str]) -> None:
        """Close these interrupts without a decision, if they are still open."""
        query = update(interrupts).where(interrupts.c.id == bindparam("chosen"), interrupts.c.status == "open")
        with self._database.write_rows() as session:
            _lock_run_if_leased(session, lease)
            session.connection().execute(query.values(WITHDRAWN), [{"chosen": id} for id in ids])

    def reopen(self, lease: Lease, still_asked: Collection[str]) -> None:
        """Reopen the interrupts that were withdrawn just before a crash, so that the journal still has them open."""
        query = select(InterruptRow).join(RunRow).where(RunRow.id == lease.run, InterruptRow.status == "withdrawn")
        with self._database.write_rows() as session:
            _lock_run_if_leased(session, lease)
            for row in session.exec(query.where(~runs.c.cancel_requested)):
                if row.id in still_asked:
                    row.status, row.expires = "open", json.loads(row.request).get("expires")

    def unapplied_decisions(self, run: str) -> list[InterruptRow]:
        """The run's interrupts whose decisions are not in its journal yet."""
        query = select(InterruptRow).where(InterruptRow.run_id == run, InterruptRow.status == "decided")
        with self._database.read() as session:
            return list(session.exec(query.order_by(col(InterruptRow.seq))))


def _lock_run_if_leased(session: Session, lease: Lease) -> None:
    if lock_runs(session.connection(), [lease.run]) != {lease.run: lease.epoch}:
        raise LeaseLost


def _decide(
    session: Session,
    interrupt: InterruptRow,
    decision: dict[str, Any],
    provided: ColumnElement[bool],
    queue: JobQueue | None,
) -> bool:
    """Store the decision if the interrupt is open and `provided` holds, and say whether it was stored.

    The run wakes in the same commit, so a crash right after this cannot strand the decision.
    """
    still_open = update(interrupts).where(interrupts.c.id == interrupt.id, interrupts.c.status == "open", provided)
    decided = {"status": "decided", "decision": to_json(decision), "decided": decision["at"], "expires": None}
    won = session.connection().execute(still_open.values(decided))
    if won.rowcount:
        wake(session.connection(), [interrupt.run_id], queue=queue)
        _record(session, interrupt, decision["by"], past_tense(decision), decision["comment"])
    return bool(won.rowcount)


def _is_in_time() -> ColumnElement[bool]:
    return interrupts.c.expires.is_(None) | (interrupts.c.expires > time.time())


def _standing_votes(session: Session, interrupt: InterruptRow, votes: list[Any], tally: Tally) -> list[Any]:
    """The earlier yeses that still count. Raises Conflict if one is this person's."""
    standing = [vote for vote in votes if vote not in tally.lapsed]
    if any(map(tally.is_own, standing)):
        raise Conflict(f"You have approved this already. It needs {tally.quorum - len(standing)} more, from others.")
    for vote in (vote for vote in votes if vote in tally.lapsed):
        _record(session, interrupt, vote["by"], "lost their approval of", "They may no longer decide it.")
    return standing


def _record(session: Session, interrupt: InterruptRow, who: str, action: str, comment: str) -> None:
    """Add to the audit log."""
    flow = session.scalar(select(RunRow.flow_name).where(RunRow.id == interrupt.run_id))
    subject = f"{json.loads(interrupt.request)['node']} of {flow}, in run {interrupt.run_id}"
    record(session, who, action, subject, shorten(comment, 500))


def past_tense(decision: dict[str, Any]) -> str:
    """The decision as the audit log words it."""
    if decision["decision"] == "choose":
        return f'chose "{decision["choice"]}" for'
    if decision["decision"] in PASSES:
        return (
            "edited a value at the breakpoint of"
            if decision.keys() & {"value", "state"}
            else "passed the breakpoint of"
        )
    is_edit = decision["decision"] == "approve" and "value" in decision
    return "approved with an edit" if is_edit else _PAST_TENSE[decision["decision"]]


def why_closed(interrupt: InterruptRow) -> str:
    """The message for someone who tries to decide an interrupt that is no longer open."""
    if interrupt.decision is None:
        return "This request was withdrawn: its run was stopped, failed or went on without it."
    decision = json.loads(interrupt.decision)
    when = format_time(decision["at"])
    if decision.get("expired"):
        return f"This expired at {when}, and was {_PAST_TENSE[decision['decision']]} as its flow says."
    comment = f' Their comment: "{decision["comment"]}"' if decision["comment"] else ""
    who = " and ".join(vote["by"] for vote in decision.get("approvals", [decision]))
    if decision["decision"] == "edit":
        return f"This was edited by {who}, at {when}, so the new value needs approval in its place.{comment}"
    if decision["decision"] == "choose":
        return f'This was already decided by {who}, who chose "{decision["choice"]}", at {when}.{comment}'
    return f"This was already {_PAST_TENSE[decision['decision']]} by {who}, at {when}.{comment}"
