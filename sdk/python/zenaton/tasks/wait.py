import calendar
import itertools
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import pawl

from .._jobs import rebuild_event
from ..abstracts.event import Event
from ..abstracts.task import Task
from ..exceptions import ExternalError
from ..traits.with_timestamp import WEEKDAYS, WithTimestamp
from ..traits.zenatonable import Zenatonable

_HOURS = {"weeks": 168, "days": 24}


class Wait(Task, Zenatonable, WithTimestamp):
    """Waits for an event, by its class or its name, or for a time. `execute()` gives the event, or None."""

    def __init__(self, event: type[Event] | str | None = None) -> None:
        self._class = event if isinstance(event, type) and issubclass(event, Event) else None
        if event and not self._class and not isinstance(event, str):
            raise ExternalError(f"Wait takes a subclass of Event, not {event!r}")
        self.event = self._class.__name__ if self._class else str(event) if event else None

    def handle(self) -> None:
        """In a workflow that runs with no server, a wait has run out at once."""

    async def _zenaton_wait(self) -> Any:
        event = await self._described()
        return event and rebuild_event(event.name, event.data, self._class)

    def _described(self) -> Any:
        """The order of the calls does not count: first comes the point in the calendar, and then the spans are added."""
        wait, moves = pawl.Wait(self.event, zone=self.timezone), self._moves
        weekday = next((day for day in WEEKDAYS if day in moves), None)
        if "timestamp" in moves:
            wait.timestamp(moves["timestamp"])
        if "day_of_month" in moves:
            wait.months(self._months_to(moves["day_of_month"], moves.get("at"))).day_of_month(moves["day_of_month"])
        if "at" in moves:
            wait.at(moves["at"])
        if weekday:
            getattr(wait if moves.keys() & {"at", "day_of_month"} else wait.days(1), weekday)(moves[weekday])
        for unit in ("years", "months", "weeks", "days", "hours", "minutes", "seconds"):
            if unit in _HOURS and unit in moves and self.timezone != "UTC":
                wait.hours(moves[unit] * _HOURS[unit])  # A day is 24 hours, even when the clocks change.
            elif unit in moves:
                getattr(wait, unit)(moves[unit])
        return wait

    def _months_to(self, day: int, at: str | None) -> int:
        """Pawl would take a short month's last day, where Zenaton passes over that month."""
        now: datetime = pawl.now().astimezone(ZoneInfo(self.timezone))
        hour, minute, second = [*map(int, (at or "0").split(":")), 0, 0][:3]
        is_ahead = (day, time(hour, minute, second)) > (now.day, now.time())

        def has_day(months: int) -> bool:
            years, month = divmod(now.month - 1 + months, 12)
            return day <= calendar.monthrange(now.year + years, month + 1)[1]

        return next(filter(has_day, itertools.count(0 if is_ahead else 1)))
