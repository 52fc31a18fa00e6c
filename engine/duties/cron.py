"""When a schedule is due."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from engine.errors import WaylineError, did_you_mean
from engine.values import shorten

_FORM = 'Write minute, hour, day, month and weekday, like "0 9 * * MON-FRI".'
_LONGEST = 400


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: str

    @classmethod
    def read(cls, expression: str, zone: str) -> "Cron":
        fields, zone = expression.split(), zone.strip()
        if zone not in zones():
            hint = did_you_mean(zone[:80], zones()) or ' Name one like "Europe/Berlin".'
            raise WaylineError(f'There is no time zone "{shorten(zone)}".{hint}')
        if len(fields) != 5 or len(expression) > _LONGEST or not expression.isascii():
            raise WaylineError(f"A schedule is a cron expression of five fields. {_FORM}")
        cron = cls(" ".join(fields), zone)
        try:
            CronSim(cron.expression, datetime.now())
        except CronSimError as error:
            raise WaylineError(f"The cron expression has a {str(error).lower()}. {_FORM}") from None
        return cron

    def after(self, moment: float) -> float | None:
        """A time that the clocks skip is due when they land, and one that they repeat is due the first time."""
        times = (time.timestamp() for time in CronSim(self.expression, self.local(moment)))
        return next((time for time in times if time > moment), None)  # in a repeated hour, the first may be past

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, ZoneInfo(self.zone))

    def in_words(self) -> str:
        return CronSim(self.expression, datetime.now()).explain()


@cache
def zones() -> list[str]:
    return sorted(available_timezones() - {"localtime", "Factory"})
