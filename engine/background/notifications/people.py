"""Mail to one person, through a mailbox: an invitation, or a link to the inbox."""

import hashlib
import re

from engine.background.notifications import links
from engine.background.notifications.audience import Audience
from engine.background.notifications.messages import build_message, format_invitation
from engine.connectors.mail.addresses import parse_addresses
from engine.connectors.mail.connection import Mailbox
from engine.connectors.mail.errors import MailError
from engine.errors import StoreError, WaylineError
from engine.store import Store
from engine.store.deliveries import Delivery, Notification
from engine.store.destinations import MAILBOX


class RecipientError(MailError):
    """A mail cannot go to this person, though the mailbox may work for others."""


def is_wanted(store: Store, mailbox: str, delivery: Delivery, notification: Notification) -> bool:
    """Whether the recipient is still to be told. Since it was added, they may have approved it or lost access."""
    audience = Audience(store, notification.request or {}, notification.run)
    if delivery.is_invitation:
        return delivery.recipient in audience.invitees()
    return delivery.recipient in audience.accounts() and store.projects.may_use(MAILBOX, mailbox, notification.flow_id)


def send(store: Store, name: str, delivery: Delivery) -> None:
    """Send a delivery through the mailbox of this name. Blocks. Raises MailError, which never holds a link."""
    from engine.connectors.mail.outgoing import OutgoingMessage

    try:
        mailbox = store.connections.get(Mailbox, name)
    except StoreError:
        raise
    except WaylineError as error:
        raise MailError(str(error)) from None
    address, subject, body = (_write_invitation if delivery.is_invitation else _write_notice)(store, name, delivery)
    try:
        [recipient] = parse_addresses(address)
    except (WaylineError, ValueError):
        raise RecipientError(
            f"{delivery.recipient} has no valid mail address. Correct it.", is_permanent=True
        ) from None
    try:
        refused = mailbox.send(OutgoingMessage(_message_key(delivery), [recipient], subject, body)).refused
    except MailError as error:  # a spam filter may quote what it found
        raise MailError(re.sub(r"[0-9a-f]{12,}", "…", str(error)), is_permanent=error.is_permanent) from None
    for reason, is_permanent in refused.values():
        remedy = "Check the address." if is_permanent else "It may be busy for now."
        cause = f'The mail server would not take the message for {address}: "{reason}". {remedy}'
        raise RecipientError(cause, is_permanent=is_permanent)


def _write_invitation(store: Store, mailbox: str, delivery: Delivery) -> tuple[str, str, str]:
    [about], address = delivery.notifications, delivery.recipient or ""
    if not store.projects.may_use(MAILBOX, mailbox, about.flow_id):
        cause = (
            f'The mailbox "{mailbox}" is restricted to other projects. Ask an admin to add this one, and save it again.'
        )
        raise RecipientError(cause, is_permanent=True)
    token = store.invitations.issue(about.run, (about.request or {})["id"], address)
    return address, *format_invitation(about, links.to_invitation(token))


def _write_notice(store: Store, _mailbox: str, delivery: Delivery) -> tuple[str, str, str]:
    address = next((one.email for one in store.accounts.all() if one.name == delivery.recipient), None)
    message = build_message(delivery)
    return address or "", message.title, message.body


def _message_key(delivery: Delivery) -> str:
    """What the Message-ID is made from. It is the same at each try, so a mail program can tell a repeat."""
    about = [(one.run, one.seq, one.is_reminder) for one in delivery.notifications]
    return hashlib.sha256(repr((delivery.recipient, delivery.waiting, about)).encode()).hexdigest()[:32]
