"""What is shown of a mail trigger."""

from dataclasses import dataclass
from typing import Self

from engine.services.dependents import Dependent
from engine.store import Store
from engine.store.db.team_tables import TriggerRow
from engine.store.flows.mail_triggers import MailCursor
from engine.values import pluralize

_MAX_LISTED = 20


@dataclass(frozen=True)
class HeldMessage:
    """A message that could not start a run. It is still in the mailbox."""

    title: str
    reason: str
    received: float


@dataclass(frozen=True)
class MailStatus:
    """A mail trigger's settings, and what has become of the messages that started no run."""

    mailbox: str
    last_ignored: str | None
    held_count: int
    held: list[HeldMessage]  # the latest of them

    @classmethod
    def of(cls, store: Store, trigger: TriggerRow) -> Self:
        cursor, rows = MailCursor.of(trigger), store.mail_triggers.held(trigger.id)
        held = [HeldMessage(row.title, row.reason, row.received) for row in reversed(rows[-_MAX_LISTED:])]
        return cls(cursor.mailbox, cursor.last_ignored, len(rows), held)

    def describe(self) -> str:
        return f"New mail in {self.mailbox}"

    def notes(self) -> list[str]:
        """A line for each held message, and one for the latest that was ignored."""
        held = [f"{message.title}: {message.reason}" for message in self.held]
        return [*held, f"Last ignored: {self.last_ignored}."] if self.last_ignored else held

    def describe_held(self) -> str | None:
        """How many messages are held, and what to do about them."""
        if not self.held_count:
            return None
        return (
            f"{pluralize(self.held_count, 'message')} could not start a run. Publish a new version of the flow to try "
            "again, or take the mail out of the folder."
        )


def flows_started_by(store: Store, mailbox: str) -> list[Dependent]:
    """The flows that have a trigger on a mailbox."""
    flows = (store.flows.get(trigger.flow_id) for trigger in store.mail_triggers.on_mailbox(mailbox))
    return [Dependent(flow.name, "New mail starts it.", f"/flows/{flow.id}") for flow in flows]
