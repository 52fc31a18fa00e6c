"""What waits for a person. A decision is a conditional update, so exactly one wins, from whichever process."""

import json
import time
from datetime import datetime
from typing import Any

from sqlalchemy import func, update
from sqlmodel import col, select

from engine.errors import Conflict, NotFound
from engine.store.database import Database
from engine.store.tables import InterruptRow, RunRow, interrupts, runs
from engine.values import to_json

_PAST = {"approve": "approved", "reject": "rejected", "answer": "answered"}


class InterruptStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id: str) -> InterruptRow:
        with self._database.read() as session:
            row = session.get(InterruptRow, id)
        if row is None:
            raise NotFound(f'There is no interrupt with the id "{id}". `wayline runs` lists what is waiting.')
        return row

    def waiting(self, limit: int) -> list[tuple[InterruptRow, RunRow]]:
        """Oldest first."""
        query = select(InterruptRow, RunRow).join(RunRow).where(InterruptRow.status == "open")
        with self._database.read() as session:
            return list(session.exec(query.order_by(col(InterruptRow.created), col(InterruptRow.seq)).limit(limit)))

    def count_waiting(self) -> int:
        with self._database.read() as session:
            return session.exec(select(func.count()).where(InterruptRow.status == "open")).one()

    def decide(self, interrupt: InterruptRow, decision: dict[str, Any]) -> None:
        """The run wakes in the same commit, so a crash right after this cannot strand the decision."""
        still_open = (interrupts.c.id == interrupt.id) & (interrupts.c.status == "open")
        paused = (runs.c.id == interrupt.run_id) & (runs.c.status == "paused")
        values = {"status": "decided", "decision": to_json({**decision, "at": round(time.time(), 3)})}
        with self._database.write() as session:
            won = session.connection().execute(update(interrupts).where(still_open).values(values)).rowcount
            if won:
                session.connection().execute(update(runs).where(paused).values(status="running"))
        if not won:
            raise Conflict(why_closed(self.get(interrupt.id)))

    def unapplied(self, run: str) -> list[InterruptRow]:
        query = select(InterruptRow).where(InterruptRow.run_id == run, InterruptRow.status == "decided")
        with self._database.read() as session:
            return list(session.exec(query.order_by(col(InterruptRow.seq))))


def why_closed(interrupt: InterruptRow) -> str:
    if interrupt.decision is None:
        return "This request was withdrawn, because its run was stopped or failed. There is nothing to decide."
    decision = json.loads(interrupt.decision)
    when = datetime.fromtimestamp(decision["at"]).strftime("%H:%M on %d %b %Y")
    comment = f' Their comment: "{decision["comment"]}"' if decision["comment"] else ""
    return f"This was already {_PAST[decision['decision']]} by {decision['by']}, at {when}.{comment}"
