"""Cron expressions, in a time zone."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError


def checked(expression: str) -> str:
    try:
        if len(expression.split()) == 5 or expression.startswith("@"):
            next_tick(expression, "UTC", datetime.now(UTC))
            return expression
    except ValueError:
        pass
    raise ValueError("write five cron fields (minute, hour, day, month, weekday) that name a time that occurs")


def checked_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError("write an IANA time zone, such as Europe/Oslo") from None
    return name


def next_tick(expression: str, zone_name: str, after: datetime) -> datetime:
    from croniter import croniter

    zone = ZoneInfo(zone_name)
    ticks = croniter(expression, after.astimezone(zone))
    hourly = ticks.expanded[1] == ["*"]
    while True:
        tick = ticks.get_next(datetime).astimezone(UTC)
        # When clocks go back, 02:30 comes twice, and a job for that time of day must not.
        if hourly or not tick.astimezone(zone).fold:
            return tick
