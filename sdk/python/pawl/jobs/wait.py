"""Waits for events, times and conditions. The server works out when they end."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import math
import os
import re
import zoneinfo
from collections.abc import Callable, Coroutine, Generator, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from ..errors import InvalidArgumentError
from ..limits import check_name
from ..values import decode
from ..workflow.execution import describe_wait
from ..workflow.races import join_races
from .calls import live_workflow
from .options import Duration, timestamp_of

if TYPE_CHECKING:
    from typing_extensions import Self

T = TypeVar("T")

_ZONELESS = {"seconds", "minutes", "hours", "timestamp"}
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3])(:[0-5]?\d){0,2}", re.ASCII)


@dataclass(frozen=True)
class Event(Generic[T]):
    name: str
    data: T


def _check_zone(name: str) -> str:
    try:
        return zoneinfo.ZoneInfo(check_name(name, "A time zone")).key
    except (KeyError, ValueError, OSError):
        raise InvalidArgumentError(f'"{name}" is not an IANA time zone, such as Europe/Paris') from None


@functools.cache
def _process_zone() -> str:
    name = os.environ.get("TZ", "/etc/localtime").removeprefix(":")
    try:
        return _check_zone((os.path.realpath(name) if os.path.isabs(name) else name).rpartition("zoneinfo/")[2])
    except InvalidArgumentError:
        return "UTC"


def _amount(method: str, amount: object) -> float:
    if isinstance(amount, int | float) and not isinstance(amount, bool) and math.isfinite(amount):
        return amount
    raise InvalidArgumentError(f"The argument of {method}() must be a finite number")


def _count(method: str, count: object, most: float = math.inf) -> int:
    if type(count) is int and 1 <= count <= most:
        return count
    span = "of at least 1" if most == math.inf else f"from 1 to {most}"
    raise InvalidArgumentError(f"The argument of {method}() must be a whole number {span}")


class Wait(Coroutine[Any, Any, T]):
    """Waits for an event, for any of several, for a time, or for whichever comes first. Await it, once.

    It gives the event, or None when the time has run out. Time methods apply in the order in which they are called.
    """

    _default_zone: str | None = None

    def __init__(
        self: Wait[Event[Any] | None], events: str | Sequence[str] | None = None, *, zone: str | None = None
    ) -> None:
        names = events if isinstance(events, list | tuple) else [events]
        if not names:
            raise InvalidArgumentError("A wait's list of events must not be empty")
        self._events = [] if events is None else [*dict.fromkeys(check_name(each, "An event's name") for each in names)]
        self._zone = zone and _check_zone(zone)
        self._time: list[tuple[str, float | str]] = []
        self._calendar: list[str] = []
        self._condition: Callable[[], object] | None = None
        self._data_type: Any = Any

    @staticmethod
    def timezone(name: str) -> None:
        """Sets the IANA time zone of the waits in this process that name none. By default it is the process's own."""
        Wait._default_zone = _check_zone(name)

    def seconds(self, n: float = 1) -> Self:
        return self._add("seconds", n)

    def minutes(self, n: float = 1) -> Self:
        return self._add("minutes", n)

    def hours(self, n: float = 1) -> Self:
        return self._add("hours", n)

    def days(self, n: float = 1) -> Self:
        return self._add("days", n)

    def weeks(self, n: float = 1) -> Self:
        return self._add("weeks", n)

    def months(self, n: float = 1) -> Self:
        return self._add("months", n)

    def years(self, n: float = 1) -> Self:
        return self._add("years", n)

    def timestamp(self, moment: float | datetime) -> Self:
        """Until that datetime, or that Unix time in seconds."""
        seconds = timestamp_of(moment, "A wait's end") if isinstance(moment, datetime) else _amount("timestamp", moment)
        return self._date("timestamp()", "timestamp", seconds)

    def at(self, time_of_day: str | time) -> Self:
        """Until that time of day, "H[:M[:S]]"."""
        text = time_of_day.isoformat("seconds") if isinstance(time_of_day, time) else time_of_day
        if isinstance(text, str) and _TIME_OF_DAY.fullmatch(text):
            return self._date("at()", "at", text)
        raise InvalidArgumentError('The argument of at() must be a time of day, such as "8", "8:30" or "08:30:15"')

    def day_of_month(self, day: int) -> Self:
        return self._date("day_of_month()", "dayOfMonth", _count("day_of_month", day, 31))

    def monday(self, n: int = 1) -> Self:
        """Until the n-th Monday, counting today."""
        return self._weekday("monday", n)

    def tuesday(self, n: int = 1) -> Self:
        return self._weekday("tuesday", n)

    def wednesday(self, n: int = 1) -> Self:
        return self._weekday("wednesday", n)

    def thursday(self, n: int = 1) -> Self:
        return self._weekday("thursday", n)

    def friday(self, n: int = 1) -> Self:
        return self._weekday("friday", n)

    def saturday(self, n: int = 1) -> Self:
        return self._weekday("saturday", n)

    def sunday(self, n: int = 1) -> Self:
        return self._weekday("sunday", n)

    def until(self: Wait[Any], condition: Callable[[], object]) -> Wait[bool]:
        """Gives True once the condition holds, or False when the time has run out. The function must only read."""
        if not callable(condition) or asyncio.iscoroutine(condition):
            raise InvalidArgumentError("A wait's condition must be a function")
        if self._events or self._condition:
            raise InvalidArgumentError("A wait with until() cannot have events, or until() again")
        self._condition = condition
        return self

    def _add(self, method: str, amount: object) -> Self:
        self._time.append((method, _amount(method, amount)))
        return self

    def _limit(self, timeout: Duration | None) -> Self:
        if timeout is None:
            return self
        return self.seconds(timeout.total_seconds() if isinstance(timeout, timedelta) else timeout)

    def _weekday(self, method: str, count: object) -> Self:
        return self._date("a weekday", method, _count(method, count))

    def _date(self, kind: str, method: str, argument: float | str) -> Self:
        for earlier in self._calendar:
            if earlier == kind or "timestamp()" in (earlier, kind):
                raise InvalidArgumentError(f"A wait cannot have {kind} after {earlier}")
        self._calendar.append(kind)
        self._time.append((method, argument))
        return self

    async def _run(self) -> Any:
        execution = live_workflow("A wait")
        if self._condition and self._condition():
            return True
        has_zone = any(method not in _ZONELESS for method, _ in self._time)
        options = {"zone": self._zone or Wait._default_zone or _process_zone()} if has_zone else None
        description = describe_wait(self._events, self._time)
        command = ["wait", self._condition and "condition", None, description, None, options]
        step = execution.perform(command)
        if self._condition:
            execution.talking().conditions[step] = functools.partial(contextvars.copy_context().run, self._condition)
        elif self._events and (task := asyncio.current_task()) and self._is(task.get_coro()):
            join_races(execution, task, step, command)
        try:
            outcome = await step.future
        finally:
            execution.withdraw(step)
            if self._condition:
                del execution.talking().conditions[step]
        if self._condition:
            return outcome is True
        return outcome and Event(outcome[0], decode(outcome[1], f"the data of event {outcome[0]}", self._data_type))

    def _is(self, coroutine: object) -> bool:
        return coroutine is self or getattr(coroutine, "cr_code", None) is Wait._run.__code__

    @functools.cached_property
    def _coroutine(self) -> Coroutine[Any, Any, T]:
        return self._run()

    def __await__(self) -> Generator[Any, None, T]:
        return self._coroutine.__await__()

    def send(self, value: Any, /) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()


@overload
def wait_for_event(names: str | Sequence[str]) -> Coroutine[Any, Any, Event[Any]]: ...
@overload
def wait_for_event(names: str | Sequence[str], *, data: type[T]) -> Coroutine[Any, Any, Event[T]]: ...
@overload
def wait_for_event(names: str | Sequence[str], timeout: Duration | None) -> Coroutine[Any, Any, Event[Any] | None]: ...
@overload
def wait_for_event(
    names: str | Sequence[str], timeout: Duration | None, *, data: type[T]
) -> Coroutine[Any, Any, Event[T] | None]: ...
def wait_for_event(
    names: str | Sequence[str], timeout: Duration | None = None, *, data: Any = Any
) -> Coroutine[Any, Any, Any]:
    """Gives the next event of that name, or of any of those, or None after `timeout`. `data` is its data's type."""
    wait = Wait([None] if names is None else names)._limit(timeout)
    wait._data_type = data
    return wait._run()


def wait_until(condition: Callable[[], object], timeout: Duration | None = None) -> Coroutine[Any, Any, bool]:
    """Gives True once the condition holds, or False after `timeout`. It is asked whenever the code has run."""
    return Wait().until(condition)._limit(timeout)._run()
