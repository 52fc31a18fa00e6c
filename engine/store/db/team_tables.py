"""The tables of the audit log, triggers and notifications."""

from typing import Any

from sqlalchemy import BigInteger, Index
from sqlmodel import Field

from engine.store.db.tables import Row


class AuditRow(Row, table=True):
    """One entry of the audit log."""

    __tablename__: Any = "audit"

    id: int | None = Field(default=None, primary_key=True)
    time: float
    who: str
    action: str
    subject: str
    detail: str


class TriggerRow(Row, table=True):
    """A webhook or a schedule that starts a flow."""

    __tablename__: Any = "triggers"

    id: str = Field(primary_key=True)
    flow_id: str = Field(index=True)
    kind: str
    settings: str
    sealed: str | None = None
    due: float | None = Field(default=None, index=True)
    trouble: str | None = None  # why it last failed to start a run
    created_by: str
    created: float


class DeliveryRow(Row, table=True):
    """One notification for one channel or person. It is written in the commit of its event or its announcement."""

    __tablename__: Any = "deliveries"
    __table_args__ = (Index("deliveries_by_channel", "channel", "created"),)

    id: int | None = Field(default=None, primary_key=True)
    channel: str  # or a mailbox's queue
    run_id: str
    seq: int  # of the event
    interrupt_id: str | None = Field(index=True)
    created: float
    due: float | None = Field(index=True)  # None once it is sent or given up
    attempts: int = 0
    # Why the last try failed. If some targets have got it all the same, a second line has their digests.
    error: str | None = None
    recipient: str | None = None  # in a mailbox's queue: an account's name, or an invited address
    is_invitation: bool = False
    is_reminder: bool = False
    alert: str | None = None  # about the flow's monthly budget, which the run's spending has set off


class SeenMessageRow(Row, table=True):
    """A message that has started a mail trigger's run, or was there before the trigger. It outlives the run."""

    __tablename__: Any = "seen_messages"

    trigger_id: str = Field(primary_key=True, foreign_key="triggers.id", ondelete="CASCADE")
    digest: str = Field(primary_key=True)


class HeldMessageRow(Row, table=True):
    """A message that could not start a mail trigger's run. The message itself stays on the mail server."""

    __tablename__: Any = "held_messages"

    trigger_id: str = Field(primary_key=True, foreign_key="triggers.id", ondelete="CASCADE")
    uid: int = Field(primary_key=True, sa_type=BigInteger)
    title: str  # its subject and sender
    reason: str
    received: float
    version: int  # of the flow; it is tried again once another is published
    retry_at: float | None = None  # or at this time
