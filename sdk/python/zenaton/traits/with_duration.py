from typing import TYPE_CHECKING, Any

from ..exceptions import InvalidArgumentError

if TYPE_CHECKING:
    from typing_extensions import Self


class WithDuration:
    """Records spans of time by their unit. Each is cut to an integer, and repeats add up."""

    @property
    def _moves(self) -> dict[str, Any]:
        moves: dict[str, Any] = vars(self).setdefault("buffer", {})
        return moves

    def seconds(self, value: float) -> "Self":
        return self._add("seconds", value)

    def minutes(self, value: float) -> "Self":
        return self._add("minutes", value)

    def hours(self, value: float) -> "Self":
        return self._add("hours", value)

    def days(self, value: float) -> "Self":
        return self._add("days", value)

    def weeks(self, value: float) -> "Self":
        return self._add("weeks", value)

    def months(self, value: float) -> "Self":
        return self._add("months", value)

    def years(self, value: float) -> "Self":
        return self._add("years", value)

    def _add(self, method: str, value: float) -> "Self":
        try:
            self._moves[method] = self._moves.get(method, 0) + int(value)
        except (TypeError, ValueError, OverflowError):
            raise InvalidArgumentError(f"The argument of {method}() must be a number, not {value!r}") from None
        return self
