"""Reads times, and formats them in the reader's time zone, which is always named."""

import re
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

reader_zone: ContextVar[tzinfo | None] = ContextVar("reader_zone", default=None)  # without one, this machine's

_UNIX_SECONDS = re.compile(r"\d{9,10}(\.\d+)?", re.ASCII)  # from 1973 on; eight digits are a date
# `fromisoformat` takes any character between the date and the time, and so would read a time in 2030-01-31+01:00.
_ISO_DATE_FIRST = re.compile(r"[\dW-]{7,10}([Tt ].*)?")


def parse_zone(name: str) -> tzinfo:
    """The time zone of this name, or UTC if there is none."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return UTC


def to_reader_zone(moment: datetime | float) -> datetime:
    """Convert a datetime or a Unix time to the reader's time zone."""
    moment = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return moment.astimezone(reader_zone.get())


def format_time(moment: datetime | float, form: str = "%H:%M %Z on %d %b %Y") -> str:
    """Format a time in the reader's time zone. A zone that has no abbreviation is written like UTC+04."""
    there = to_reader_zone(moment)
    return there.strftime(form if there.strftime("%Z")[:1].isalpha() else form.replace("%Z", "UTC%Z"))


def current_time() -> str:
    """The time as a template's `now` has it: ISO 8601, in UTC."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def parse_time(value: object, zone: tzinfo | None = UTC) -> datetime:
    """Read ISO 8601, a mail's date or a Unix time. One that has no offset is in `zone`. Raises ValueError."""
    moment = None
    if isinstance(value, str) and _UNIX_SECONDS.fullmatch(value.strip()):
        value = float(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError, OSError):
            moment = datetime.fromtimestamp(value, zone)
    elif isinstance(value, str) and len(value) <= 100:
        moment = _parse_time_text(value.strip())
    if moment is None:
        raise ValueError("is not a time such as 2030-01-31 or 2030-01-31T09:00:00+01:00")
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def _parse_time_text(text: str) -> datetime | None:
    if _ISO_DATE_FIRST.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    from email.utils import parsedate_to_datetime

    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text)
        if moment.tzinfo or text.endswith("-0000"):  # otherwise it has passed over a word, such as "PM" or "CET"
            return moment.replace(tzinfo=moment.tzinfo or UTC)
    return None
