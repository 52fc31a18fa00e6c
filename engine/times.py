"""Times as a person reads them: in that person's zone, which is always named."""

from contextvars import ContextVar
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

reader_zone: ContextVar[tzinfo | None] = ContextVar("reader_zone", default=None)  # without one, this machine's


def zone_named(name: str) -> tzinfo:
    """UTC, unless the name is a zone's."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return UTC


def local(moment: datetime | float) -> datetime:
    moment = moment if isinstance(moment, datetime) else datetime.fromtimestamp(moment, UTC)
    return moment.astimezone(reader_zone.get())


def clock(moment: datetime | float, form: str = "%H:%M %Z on %d %b %Y") -> str:
    """A zone that has no abbreviation is written like UTC+04."""
    there = local(moment)
    return there.strftime(form if there.strftime("%Z")[:1].isalpha() else form.replace("%Z", "UTC%Z"))
