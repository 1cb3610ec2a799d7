"""Dates, times and durations as ISO 8601. The readers raise ValueError for text that is something else."""

import re
from datetime import date, datetime, time, timedelta, timezone
from typing import Any
from zoneinfo import ZoneInfo

from .forms import TAG, Misfit

_DATE = r"([+-]\d{6}|\d{4})-(\d\d)-(\d\d)"
_TIME = r"(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?"
_DATE_ONLY = re.compile(_DATE, re.ASCII)
_TIME_ONLY = re.compile(_TIME, re.ASCII)
_DATE_TIME = re.compile(rf"{_DATE}T{_TIME}(Z|[+-]\d\d:?[0-5]\d)?", re.ASCII)
_DURATION = re.compile(r"(-?)P(?=.)(?:(\d+)D)?(?:T(?=.)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d+))?S)?)?", re.ASCII)


def write_datetime(value: datetime) -> dict[str, Any]:
    if getattr(value, "nanosecond", 0):
        raise Misfit("has nanoseconds, which a datetime would drop")
    offset = value.utcoffset()
    if offset is None:
        return {TAG: "PlainDateTime", "value": datetime.isoformat(value)}
    # ISO 8601 has no seconds in an offset, as local mean times have.
    shown = value.astimezone(timezone.utc) if offset % timedelta(minutes=1) else value
    text = datetime.isoformat(shown, timespec="microseconds" if shown.microsecond % 1000 else "milliseconds")
    form = {TAG: "Date", "value": text.replace("+00:00", "Z")}
    if isinstance(value.tzinfo, ZoneInfo) and value.tzinfo.key:
        form["zone"] = value.tzinfo.key
    return form


def write_duration(value: timedelta) -> str:
    length = abs(value)
    seconds = f"{length.days * 86400 + length.seconds}.{length.microseconds:06}".rstrip("0").rstrip(".")
    return f"{'-' if value.days < 0 else ''}PT{seconds}S"


def read_date(text: str) -> date:
    return _date(*_parts(_DATE_ONLY, text))


def read_time(text: str) -> time:
    return _time(*_parts(_TIME_ONLY, text))


def read_datetime(text: str, zone: object = None) -> datetime:
    *parts, offset = _parts(_DATE_TIME, text)
    value = datetime.combine(_date(*parts[:3]), _time(*parts[3:]))
    if not offset:
        return value
    minutes = 0 if offset == "Z" else int(offset[0] + "1") * (int(offset[1:3]) * 60 + int(offset[-2:]))
    value = value.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    return _in_zone(value, zone) if isinstance(zone, str) else value


def read_duration(text: str) -> timedelta:
    sign, *units, fraction = _parts(_DURATION, text)
    days, hours, minutes, seconds = (int(unit or 0) for unit in units)
    try:
        length = timedelta(days, seconds, _microseconds(fraction), minutes=minutes, hours=hours)
        return -length if sign else length
    except OverflowError:
        raise Misfit("is longer than a timedelta can be") from None


def _parts(pattern: re.Pattern[str], text: str) -> tuple[str, ...]:
    if match := pattern.fullmatch(text):
        return match.groups("")
    raise ValueError("not ISO 8601")


def _date(*parts: str) -> date:
    year, month, day = map(int, parts)
    if not 1 <= year <= 9999:
        raise Misfit(f"is in the year {year}, and Python's dates have only the years 1 to 9999")
    return date(year, month, day)


def _time(*parts: str) -> time:
    hour, minute, second, fraction = parts
    return time(int(hour), int(minute), int(second or 0), _microseconds(fraction))


def _microseconds(fraction: str) -> int:
    if fraction[6:].strip("0"):
        raise Misfit("is finer than a microsecond, which Python would drop. Round it, or send it as a string")
    return int(fraction[:6].ljust(6, "0"))


def _in_zone(value: datetime, key: str) -> datetime:
    try:
        zone = ZoneInfo(key)
    except (LookupError, ValueError, OSError):
        raise Misfit(f"is in the time zone {key[:64]!r}, which this machine lacks. Install tzdata") from None
    # A time that the clocks skip keeps its face this way, which `astimezone` would move.
    for fold in (0, 1):
        local = value.replace(tzinfo=zone, fold=fold)
        if local.utcoffset() == value.utcoffset():
            return local
    return value.astimezone(zone)
