"""Periods of time: reading their ends, and dividing them into the hours, days or months of a time zone."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta, tzinfo
from itertools import count, takewhile
from typing import Literal

from engine.errors import WaylineError
from engine.times import parse_time, parse_zone
from engine.values import shorten

Unit = Literal["hour", "day", "week", "month", "year"]
End = str | float | None  # of a period, as a caller wrote it

_HOUR, _DAY = 3600, 86400
_LATEST = 2**37  # in the year 6325, which every time zone can show
_AGE = re.compile(r"([0-9]{1,5})([mhdw])")
_AGE_SECONDS = {"m": 60, "h": _HOUR, "d": _DAY, "w": 7 * _DAY}
_LONGEST_PERIODS: dict[Unit, float] = {"hour": 2.1 * _DAY, "day": 63 * _DAY, "week": 370 * _DAY, "month": 1830 * _DAY}


def parse_period(since: End, until: End, zone: tzinfo | None = UTC) -> tuple[float | None, float | None]:
    """The Unix times of a period's ends, with None for an empty one. A time without an offset is in `zone`.

    Without a zone, that is this machine's.
    """
    now = int(time.time())
    start, end = _parse_end("since", since, zone, now), _parse_end("until", until, zone, now)
    if start is not None and end is not None and start > end:
        raise WaylineError(f'The period ends before it begins: since is "{since}" and until is "{until}". Swap them.')
    return start, end


def _parse_end(name: str, written: End, zone: tzinfo | None, now: float) -> float | None:
    if not (text := "" if written is None else str(written).strip()):
        return None
    if age := _AGE.fullmatch(text):
        return max(now - int(age[1]) * _AGE_SECONDS[age[2]], 0)
    try:
        return min(max(parse_time(written, zone).timestamp(), 0), _LATEST)
    except (ValueError, OverflowError):
        hint = " In a URL, write + as %2B." if re.search(r":\d\d(\.\d+)? \d\d:?\d\d$", text) else ""
        raise WaylineError(
            f'{name} is "{shorten(text, 60)}", which is not a time. '
            f"Write it like 2030-01-31 or 2030-01-31T09:00:00Z, or as an age such as 24h or 7d.{hint}"
        ) from None


def checked_zone(name: str) -> tzinfo:
    """The time zone of this name. Raises WaylineError."""
    if (zone := parse_zone(name)) is UTC and name not in ("", "UTC"):
        raise WaylineError(f'There is no time zone "{shorten(name, 60)}". Write it like Europe/Paris, or UTC.')
    return zone


def divide(start: float, end: float, zone: tzinfo | None) -> tuple[Unit, list[float]]:
    """A unit that gives a period at most about 60 parts, and the times inside it at which a new part begins."""
    fitting: list[Unit] = [unit for unit, longest in _LONGEST_PERIODS.items() if end - start <= longest]
    unit = fitting[0] if fitting else "year"
    starts = takewhile(lambda moment: moment < end, _starts(unit, datetime.fromtimestamp(start, zone)))
    return unit, [moment for moment in starts if moment > start]


def _starts(unit: Unit, first: datetime) -> Iterator[float]:
    """When the unit that holds `first` begins, and each later one. Clock changes make some days shorter or longer."""
    if unit == "hour":
        return count(first.replace(minute=0, second=0, microsecond=0).timestamp(), _HOUR)
    days = (_nth_start(unit, first.date(), number) for number in count())
    return (datetime(day.year, day.month, day.day, tzinfo=first.tzinfo).timestamp() for day in days)


def _nth_start(unit: Unit, first: date, number: int) -> date:
    match unit:
        case "day":
            return first + timedelta(days=number)
        case "week":
            return first + timedelta(weeks=number, days=-first.weekday())
        case "month":
            years, month = divmod(first.month - 1 + number, 12)
            return date(first.year + years, month + 1, 1)
    return date(first.year + number, 1, 1)
