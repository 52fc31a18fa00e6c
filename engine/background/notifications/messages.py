"""What a notification says: words for people, and an event for programs. It never holds the value to approve."""

import re
import secrets
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from engine.background.notifications import links
from engine.files.display import with_file_names
from engine.redaction import Redactor, secrets_in_environment
from engine.store.deliveries import Delivery, Notification
from engine.values import shorten


@dataclass(frozen=True)
class NotificationMessage:
    """One message to a channel: a title and body for people, and an event for programs."""

    id: str  # the same at each try, so that a receiver can tell a repeat
    title: str
    body: str
    event: dict[str, Any]
    is_failure: bool = False


def build_message(delivery: Delivery) -> NotificationMessage:
    """The message for a delivery: about its one notification, or a digest of several."""
    delivery = replace(
        delivery, notifications=[_redact_request(notification) for notification in delivery.notifications]
    )
    first = delivery.notifications[0]
    if first.alert:
        return _budget_message(first, first.alert)
    title, body = _format_single(first) if delivery.waiting + delivery.failed == 1 else _format_digest(delivery)
    if all(notification.is_reminder for notification in delivery.notifications):
        title = f"Reminder: {title}"
    id = f"msg_{first.run}_{first.seq}{'_reminder' if first.is_reminder else ''}"
    return NotificationMessage(id, title, body, _webhook_event(first), is_failure=not delivery.waiting)


def format_invitation(notification: Notification, link: str) -> tuple[str, str]:
    """The subject and body of an invitation. Its reader is an outsider, so it names no flow and no step.

    The link comes before the request's message, which could hold a false one.
    """
    request = _redact_request(notification).request or {}
    if notification.is_reminder:
        title, opening = "Reminder", "This still waits for your decision."
    elif request.get("replaces"):
        title, opening = "Changed", "Someone has edited this request, so you are asked about the new version."
    else:
        title, opening = "Please decide", "You are asked for a decision."
    paragraphs = [
        f"{opening} Review it here:\n{link}",
        f"The request:\n> {_sanitize(request['message'], 500)}",
        *_deadline(request),
        "You need no account, and opening the link decides nothing.\nIt is yours alone, so please do not forward it.",
    ]
    return f"{title}: {_sanitize(request['message'])}", "\n\n".join(paragraphs)


def build_test_message(channel: str) -> NotificationMessage:
    """The message that a channel's Test button sends."""
    body = f'The channel "{_sanitize(channel)}" works. Its links will lead to:\n{links.studio_url()}/inbox'
    event = {"type": "test", "timestamp": _iso_timestamp(time.time()), "data": {"channel": channel}}
    return NotificationMessage(f"msg_{secrets.token_hex(8)}", "A test from Wayline", body, event)


def _budget_message(about: Notification, alert: dict[str, Any]) -> NotificationMessage:
    is_reached, flow, link = alert["level"] == "reached", _sanitize(about.flow), links.to_run(about.run)
    title = f"Budget {'used up' if is_reached else 'nearly used up'}: {flow}"
    body = f'"{flow}" {alert["message"]}\n\nSee its latest run:\n{link}'
    data = {"run": about.run, "flow": about.flow, "flow_id": about.flow_id, "link": link}
    data |= {"spent": alert["spent"], "monthly_budget": alert["monthly_budget"]}
    event = {"type": f"budget.{alert['level']}", "timestamp": _iso_timestamp(about.time), "data": data}
    return NotificationMessage(f"msg_{about.run}_{about.seq}", title, body, event, is_failure=is_reached)


def _redact_request(notification: Notification) -> Notification:
    """Remove secrets from a request's message, which is whatever its template made it, and name its files.

    A failure's was redacted when it happened.
    """
    if not notification.request:
        return notification
    message = Redactor(secrets_in_environment()).redact_message(with_file_names(notification.request["message"]))
    return replace(notification, request=notification.request | {"message": message})


def _format_single(notification: Notification) -> tuple[str, str]:
    if not notification.request:
        return (
            f"Failed: {_sanitize(notification.flow)}",
            f"{_summary_line(notification, 500)}\n\nSee the run:\n{_link_to_subject(notification)}",
        )
    lines = [_summary_line(notification, 500)]
    if approvers := notification.request.get("approvers"):
        lines.append(f"It is for {_sanitize(', '.join(approvers), 200)}.")
    lines += _deadline(notification.request)
    return f"Waiting for you: {_sanitize(notification.flow)}", "\n".join(
        [*lines, "", "Open it to decide:", _link_to_subject(notification)]
    )


def _deadline(request: dict[str, Any]) -> list[str]:
    """A line that says when the request expires, if it does."""
    if not (expires := request.get("expires")):
        return []
    outcome = "approved" if request["on_expiry"] == "approve" else "rejected"
    return [f"Unless someone decides by {datetime.fromtimestamp(expires, UTC):%H:%M UTC on %d %b}, it is {outcome}."]


def _format_digest(delivery: Delivery) -> tuple[str, str]:
    waiting = f"{delivery.waiting:,} {'request is' if delivery.waiting == 1 else 'requests are'} waiting"
    failed = f"{delivery.failed:,} {'run has' if delivery.failed == 1 else 'runs have'} failed"
    title = " and ".join([waiting] * bool(delivery.waiting) + [failed] * bool(delivery.failed))
    parts = [
        f"{_summary_line(notification, 120)}\n{_link_to_subject(notification)}"
        for notification in delivery.notifications
    ]
    if more := delivery.waiting + delivery.failed - len(delivery.notifications):
        parts.append(f"And {more:,} more:\n{links.studio_url()}/{'inbox' if delivery.waiting else 'runs'}")
    return title, "\n\n".join(parts)


def _summary_line(notification: Notification, length: int) -> str:
    about = notification.request or notification.error or {}
    place = f' at "{_sanitize(about["node"])}"' if about.get("node") else ""
    verb = "waits" if notification.request else "failed"
    return f'"{_sanitize(notification.flow)}" {verb}{place}: {_sanitize(with_file_names(about["message"]), length)}'


def _link_to_subject(notification: Notification) -> str:
    return links.to_request(notification.request["id"]) if notification.request else links.to_run(notification.run)


def _webhook_event(notification: Notification) -> dict[str, Any]:
    data: dict[str, Any] = {
        "run": notification.run,
        "flow": notification.flow,
        "flow_id": notification.flow_id,
        "link": _link_to_subject(notification),
    }
    if asked := notification.request:
        data["interrupt"] = {
            "id": asked["id"],
            "node": asked["node"],
            "type": asked["kind"],
            "message": asked["message"][:2000],
            "approvers": asked.get("approvers", []),
            "expires": _iso_timestamp(asked["expires"]) if asked.get("expires") else None,
        }
    else:
        data["error"] = notification.error
    return {
        "type": "run.reminder" if notification.is_reminder else "run.waiting" if asked else "run.failed",
        "timestamp": _iso_timestamp(notification.time),
        "data": data,
    }


def _iso_timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _sanitize(text: str, length: int = 80) -> str:
    """Make a text one safe line: it can forge no header and no line of ours, and cannot mention a whole channel."""
    line = "".join(letter for letter in shorten(text, length) if letter.isprintable())
    # Apprise escapes each service's markup, but several services read these out of plain text.
    return re.sub(r"(?<!\w)@|@(?=everyone|here)|=(?=\?)", "\\g<0>\u200b", line)
