"""The outbox of notifications. A sender claims what is due for a while, so what a crash cuts off falls due again.

It has a queue for each channel, and one for each mailbox. A notification in a mailbox's queue has a recipient.
"""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, case, delete, exists, func, tuple_, update
from sqlmodel import Session, col, select

from engine import limits
from engine.store.audit import record
from engine.store.db.database import Database
from engine.store.db.tables import EventRow, Row, RunRow, interrupts, runs
from engine.store.db.team_tables import DeliveryRow
from engine.store.destinations import MAILBOX, Senders, mailbox_of, mailbox_queue

BACK_OFF = (5, 30, 120, 600, 1800, 3600, 2 * 3600, 4 * 3600, 8 * 3600, 8 * 3600)  # seconds; about a day in all
CLAIM_SECONDS = 90  # longer than a sender can take
MAILBOX_CLAIM_SECONDS = CLAIM_SECONDS + limits.MAIL_SECONDS
RETENTION_SECONDS = 30 * 24 * 3600
MAX_LISTED = 10  # in one message

_outbox = Row.metadata.tables[DeliveryRow.__tablename__]


@dataclass(frozen=True)
class Notification:
    """One thing to tell: a `request` that waits for a person, the `error` of a failed run, or a budget's `alert`."""

    run: str
    seq: int
    time: float
    flow: str
    flow_id: str | None
    request: dict[str, Any] | None
    error: dict[str, Any] | None
    is_reminder: bool = False
    alert: dict[str, Any] | None = None


@dataclass(frozen=True)
class Delivery:
    """The notifications that a sender has claimed, and that go out together as one message."""

    channel: str
    claim: float  # marks its rows, as their `due`
    notifications: list[Notification]  # the first few
    waiting: int
    failed: int
    reached: Collection[str]  # the digests of the targets that got it at an earlier try
    recipient: str | None = None  # in a mailbox's queue: an account's name, or an invited address
    is_invitation: bool = False


@dataclass(frozen=True)
class DeliveryStats:
    """The counts and the latest error of a channel's notifications of the last 30 days."""

    sent: int
    pending: int
    given_up: int
    next_try: float | None
    error: str | None  # unless a later one has got through

    def describe(self) -> str:
        counts = {"sent": self.sent, "to send": self.pending, "given up": self.given_up}
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "no news yet"


@dataclass(frozen=True)
class MailStatus:
    """How one mail about a request has fared."""

    recipient: str  # an invited address, or an account's name
    is_invitation: bool
    is_reminder: bool
    next_try: float | None
    error: str | None

    @property
    def is_sent(self) -> bool:
        return self.next_try is None and self.error is None

    def describe(self) -> str:
        mail = f"The {'reminder' if self.is_reminder else 'invitation' if self.is_invitation else 'mail'}"
        if not self.error:
            return f"{mail} to {self.recipient} {'was sent' if self.is_sent else 'is being sent'}."
        retry = " It will be tried again." if self.next_try else ""
        return f"{mail} to {self.recipient} could not be sent. {self.error}{retry}"


def retry_failed(session: Session, type_name: str, name: str) -> None:
    """Make the failed notifications of a channel or a mailbox due again, in the commit that saves it anew."""
    has_failed = (
        _outbox.c.channel == (mailbox_queue(name) if type_name == MAILBOX else name),
        _outbox.c.error.is_not(None),
    )
    error = case((_outbox.c.error.contains("\n"), _outbox.c.error))  # it says who has got it already
    session.exec(update(_outbox).where(*has_failed).values(due=time.time(), attempts=0, error=error))


def discard(session: Session, channel: str) -> None:
    """Delete a channel's notifications, in the commit that removes it."""
    session.exec(delete(_outbox).where(_outbox.c.channel == channel))


class DeliveryStore:
    """The deliveries table: claims what is due, and records how each attempt went."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def channels_due(self, now: float) -> list[str]:
        with self._database.read() as session:
            return list(session.exec(select(DeliveryRow.channel).where(_outbox.c.due <= now).distinct()))

    def channels_for(self, notification: Notification) -> list[str]:
        """The channels that may be told of this now. Its flow may have moved to a project since it was added."""
        occasion = "on_waiting" if notification.request else "on_failure"
        with self._database.transaction("read") as connection:
            return [to.queue for to in Senders(connection).channels(notification.flow_id, occasion)]

    def claim(self, channel: str, now: float, *, gather: bool) -> Delivery | None:
        """Claim the first notification that is due and still relevant.

        With `gather`, claim all that are, and those that a rate limit held back too. Only notifications that have
        reached the same targets are gathered, so that nobody is told of one twice. Invitations and alerts go alone.
        """
        mine, is_due = _outbox.c.channel == channel, _outbox.c.due <= now
        claim = now + (CLAIM_SECONDS if mailbox_of(channel) is None else MAILBOX_CLAIM_SECONDS)
        with self._database.write() as session:
            session.exec(
                delete(_outbox).where(mine, _outbox.c.due.is_(None), _outbox.c.created < now - RETENTION_SECONDS)
            )
            session.exec(delete(_outbox).where(mine, _outbox.c.due.is_not(None), ~_is_still_relevant()))
            due = select(DeliveryRow).where(mine, is_due)
            if (first := session.exec(due.order_by(_outbox.c.id).limit(1)).first()) is None:
                return None
            error, reached = func.coalesce(_outbox.c.error, ""), (first.error or "").partition("\n")[2]
            is_alike = error.endswith(f"\n{reached}") if reached else ~error.contains("\n")
            is_alike &= (_outbox.c.recipient == first.recipient) & ~_outbox.c.is_invitation & _outbox.c.alert.is_(None)
            is_alone = first.is_invitation or first.alert or not gather
            chosen = _outbox.c.id == first.id if is_alone else (is_due | (_outbox.c.attempts == 0)) & is_alike
            session.exec(update(_outbox).where(mine, chosen).values(due=claim, attempts=_outbox.c.attempts + 1))
            return _load_claimed_delivery(session, channel, claim, reached.split())

    def drop(self, delivery: Delivery, unwanted: Collection[Notification]) -> Delivery | None:
        """Delete some of a delivery's notifications, and give what is left of it."""
        which = tuple_(_outbox.c.run_id, _outbox.c.seq).in_([(one.run, one.seq) for one in unwanted])
        claimed = _outbox.c.channel == delivery.channel, _outbox.c.due == delivery.claim
        with self._database.write() as session:
            session.exec(delete(_outbox).where(*claimed, which))
            return _load_claimed_delivery(session, delivery.channel, delivery.claim, delivery.reached)

    def record_attempt(
        self,
        delivery: Delivery,
        error: str | None,
        now: float,
        reached: Collection[str] = (),
        *,
        is_final: bool = False,
    ) -> None:
        """Record how a try went. Unless it is final, a failure falls due again for the targets not `reached`."""
        if error:
            error = " ".join(error.split()) + (f"\n{' '.join(sorted(reached))}" if reached else "")
        later = case({tries: now + wait for tries, wait in enumerate(BACK_OFF, 1)}, value=_outbox.c.attempts)
        claimed = update(_outbox).where(_outbox.c.channel == delivery.channel, _outbox.c.due == delivery.claim)
        with self._database.write() as session:
            outcome = claimed.values(error=error, due=later if error and not is_final else None)
            dues = session.scalars(outcome.returning(_outbox.c.due)).all()
            if delivery.is_invitation and dues == [None]:
                _audit_invitation(session, delivery, error)

    def mail_about(self, interrupt: str) -> list[MailStatus]:
        """The latest mail to each person about a request."""
        query = select(DeliveryRow).where(_outbox.c.interrupt_id == interrupt, _outbox.c.recipient.is_not(None))
        with self._database.read() as session:
            latest = {row.recipient or "": row for row in session.exec(query.order_by(_outbox.c.id))}
        return [MailStatus(to, row.is_invitation, row.is_reminder, row.due, row.error) for to, row in latest.items()]

    def stats(self, channel: str) -> DeliveryStats:
        mine, is_over, has_error = _outbox.c.channel == channel, _outbox.c.due.is_(None), _outbox.c.error.is_not(None)
        sent, pending, given_up = (
            func.count(case((kind, 1))) for kind in (is_over & ~has_error, ~is_over, is_over & has_error)
        )
        tried = select(DeliveryRow.error).where(mine, is_over | has_error).order_by(is_over, _outbox.c.id.desc())
        with self._database.read() as session:
            totals = session.exec(select(sent, pending, given_up, func.min(_outbox.c.due)).where(mine)).one()
            error = session.exec(tried.limit(1)).first()
        return DeliveryStats(*totals, error=error and error.partition("\n")[0])


def _audit_invitation(session: Session, delivery: Delivery, error: str | None) -> None:
    [about] = delivery.notifications
    verb = "remind" if about.is_reminder else "invite"
    action = f"could not {verb}" if error else f"{verb.removesuffix('e')}ed"
    place = f"{(about.request or {})['node']} of {about.flow}, in run {about.run}"
    record(session, "Wayline", action, delivery.recipient or "", f"{place}. {error}" if error else place)


def _is_still_relevant() -> ColumnElement[bool]:
    """The condition that a notification's request still waits, or that its run is still failed, or it is an alert."""
    asked = (interrupts.c.id == _outbox.c.interrupt_id) & (interrupts.c.seq == _outbox.c.seq)
    has_failed = exists().where(runs.c.id == _outbox.c.run_id, runs.c.status == "failed", runs.c.replaced_by.is_(None))
    waits = exists().where(asked, interrupts.c.status == "open")
    return waits | (_outbox.c.interrupt_id.is_(None) & has_failed) | _outbox.c.alert.is_not(None)


def _load_claimed_delivery(session: Session, channel: str, claim: float, reached: Collection[str]) -> Delivery | None:
    claimed = _outbox.c.channel == channel, _outbox.c.due == claim
    total, waiting = session.exec(select(func.count(), func.count(_outbox.c.interrupt_id)).where(*claimed)).one()
    first = session.exec(select(DeliveryRow).where(*claimed).order_by(col(DeliveryRow.id)).limit(MAX_LISTED)).all()
    if not first:
        return None
    listed = [_load_notification(session, row) for row in first]
    return Delivery(
        channel, claim, listed, waiting, total - waiting, reached, first[0].recipient, first[0].is_invitation
    )


def _load_notification(session: Session, row: DeliveryRow) -> Notification:
    flow, flow_id = session.exec(select(RunRow.flow_name, RunRow.flow_id).where(RunRow.id == row.run_id)).one()
    if row.alert:
        return Notification(row.run_id, row.seq, row.created, flow, flow_id, None, None, alert=json.loads(row.alert))
    event = json.loads(session.get_one(EventRow, (row.run_id, row.seq)).body)  # unlike the run, it cannot have moved on
    request, error = (event, None) if row.interrupt_id else (None, event["error"])
    return Notification(row.run_id, row.seq, row.created, flow, flow_id, request, error, row.is_reminder)
