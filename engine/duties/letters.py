"""What a notification says: words for people, and an event for programs. It never holds the value to approve."""

import re
import secrets
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from engine.duties import links
from engine.redaction import Redactor, secrets_in_environment
from engine.store.deliveries import News, Parcel
from engine.values import shorten


@dataclass(frozen=True)
class Letter:
    id: str  # the same at each try, so that a receiver can tell a repeat
    title: str
    body: str
    event: dict[str, Any]
    is_bad_news: bool = False


def letter_for(parcel: Parcel) -> Letter:
    parcel = replace(parcel, news=[_redacted(news) for news in parcel.news])
    first = parcel.news[0]
    title, body = _single(first) if parcel.waiting + parcel.failed == 1 else _digest(parcel)
    return Letter(f"msg_{first.run}_{first.seq}", title, body, _event(first), is_bad_news=not parcel.waiting)


def trial_letter(channel: str) -> Letter:
    body = f'The channel "{_plain(channel)}" works. Its links will lead to:\n{links.studio()}/inbox'
    event = {"type": "test", "timestamp": _stamp(time.time()), "data": {"channel": channel}}
    return Letter(f"msg_{secrets.token_hex(8)}", "A test from Wayline", body, event)


def _redacted(news: News) -> News:
    """A request's message is whatever its template made it. A failure's was redacted when it happened."""
    if not news.request:
        return news
    message = Redactor(secrets_in_environment()).message(news.request["message"])
    return replace(news, request=news.request | {"message": message})


def _single(news: News) -> tuple[str, str]:
    if not news.request:
        return f"Failed: {_plain(news.flow)}", f"{_sentence(news, 500)}\n\nSee the run:\n{_link(news)}"
    lines = [_sentence(news, 500)]
    if approvers := news.request.get("approvers"):
        lines.append(f"It is for {_plain(', '.join(approvers), 200)}.")
    if expires := news.request.get("expires"):
        outcome = "approved" if news.request["on_expiry"] == "approve" else "rejected"
        lines.append(
            f"Unless someone decides by {datetime.fromtimestamp(expires, UTC):%H:%M UTC on %d %b}, it is {outcome}."
        )
    return f"Waiting for you: {_plain(news.flow)}", "\n".join([*lines, "", "Open it to decide:", _link(news)])


def _digest(parcel: Parcel) -> tuple[str, str]:
    waiting = f"{parcel.waiting:,} {'request is' if parcel.waiting == 1 else 'requests are'} waiting"
    failed = f"{parcel.failed:,} {'run has' if parcel.failed == 1 else 'runs have'} failed"
    title = " and ".join([waiting] * bool(parcel.waiting) + [failed] * bool(parcel.failed))
    parts = [f"{_sentence(news, 120)}\n{_link(news)}" for news in parcel.news]
    if more := parcel.waiting + parcel.failed - len(parcel.news):
        parts.append(f"And {more:,} more:\n{links.studio()}/{'inbox' if parcel.waiting else 'runs'}")
    return title, "\n\n".join(parts)


def _sentence(news: News, length: int) -> str:
    about = news.request or news.error or {}
    place = f' at "{_plain(about["node"])}"' if about.get("node") else ""
    return f'"{_plain(news.flow)}" {"waits" if news.request else "failed"}{place}: {_plain(about["message"], length)}'


def _link(news: News) -> str:
    return links.to_request(news.request["id"]) if news.request else links.to_run(news.run)


def _event(news: News) -> dict[str, Any]:
    data: dict[str, Any] = {"run": news.run, "flow": news.flow, "flow_id": news.flow_id, "link": _link(news)}
    if asked := news.request:
        data["interrupt"] = {
            "id": asked["id"],
            "node": asked["node"],
            "type": asked["kind"],
            "message": asked["message"][:2000],
            "approvers": asked.get("approvers", []),
            "expires": _stamp(asked["expires"]) if asked.get("expires") else None,
        }
    else:
        data["error"] = news.error
    return {"type": "run.waiting" if asked else "run.failed", "timestamp": _stamp(news.time), "data": data}


def _stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _plain(text: str, length: int = 80) -> str:
    """One line, so that it can forge no header and no line of ours, and with nothing that calls a whole channel."""
    line = "".join(letter for letter in shorten(text, length) if letter.isprintable())
    # Apprise escapes each service's markup, but several services read these out of plain text.
    return re.sub(r"(?<!\w)@|@(?=everyone|here)|=(?=\?)", "\\g<0>\u200b", line)
