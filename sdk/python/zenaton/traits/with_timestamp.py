import re
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from ..exceptions import ExternalError, InvalidArgumentError
from .with_duration import WithDuration

if TYPE_CHECKING:
    from typing_extensions import Self

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CALENDAR = {"timestamp", "at", "day_of_month", *WEEKDAYS}


class WithTimestamp(WithDuration):
    """Records points in the calendar."""

    timezone = "UTC"

    @classmethod
    def set_timezone(cls, timezone: str) -> None:
        """Sets the IANA zone of all waits in this process."""
        try:
            WithTimestamp.timezone = ZoneInfo(timezone).key
        except (LookupError, ValueError, TypeError, OSError):
            raise ExternalError(f"{timezone!r} is not an IANA time zone, such as Europe/Paris") from None

    def timestamp(self, value: float) -> "Self":
        return self._set("timestamp", value)

    def at(self, value: str) -> "Self":
        """Today at "H:M:S", or tomorrow if that is past."""
        if not isinstance(value, str) or not re.fullmatch(r"([01]?[0-9]|2[0-3])(:[0-5]?[0-9]){0,2}", value):
            raise InvalidArgumentError(f'The argument of at() must be a time of day, such as "8:30:00", not {value!r}')
        return self._set("at", value)

    def day_of_month(self, value: int) -> "Self":
        """The next month that has this day ahead. Today counts only with an `at` that is still to come."""
        if type(value) is not int or not 1 <= value <= 31:
            raise ValueError(f"The argument of day_of_month() must be from 1 to 31, not {value!r}")
        return self._set("day_of_month", value)

    def monday(self, value: int = 1) -> "Self":
        """The n-th Monday after today. Today counts only with an `at` that is still to come."""
        return self._set("monday", self._moves.pop("monday", 0) + value)

    def tuesday(self, value: int = 1) -> "Self":
        return self._set("tuesday", self._moves.pop("tuesday", 0) + value)

    def wednesday(self, value: int = 1) -> "Self":
        return self._set("wednesday", self._moves.pop("wednesday", 0) + value)

    def thursday(self, value: int = 1) -> "Self":
        return self._set("thursday", self._moves.pop("thursday", 0) + value)

    def friday(self, value: int = 1) -> "Self":
        return self._set("friday", self._moves.pop("friday", 0) + value)

    def saturday(self, value: int = 1) -> "Self":
        return self._set("saturday", self._moves.pop("saturday", 0) + value)

    def sunday(self, value: int = 1) -> "Self":
        return self._set("sunday", self._moves.pop("sunday", 0) + value)

    def _set(self, method: str, value: Any) -> "Self":
        for earlier in sorted(_CALENDAR & self._moves.keys()):
            if earlier == method or "timestamp" in (earlier, method) or {earlier, method} <= set(WEEKDAYS):
                raise ExternalError(f"A wait cannot have {method}() after {earlier}()")
        self._moves[method] = value
        return self
