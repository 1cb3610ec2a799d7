"""Fits the values that have no members."""

import types
import typing
from collections import abc
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, get_args, get_origin
from uuid import UUID

from . import times
from .decimals import Digits
from .forms import MAX_SAFE_INTEGER, Misfit, describe


class Memo(dict[tuple[int, object], Any]):
    """What each container of one text became under each hint, or why it did not.

    That keeps cycles and shared objects, and keeps nested unions linear.
    """

    def __init__(self, text: str | None = None) -> None:
        self.digits = Digits(text)


Fitter = Callable[[Any, Memo], Any]


def name_of(hint: Any) -> str:
    if hint is type(None):
        return "None"
    if get_origin(hint) in (typing.Union, types.UnionType):
        return " | ".join(map(name_of, get_args(hint)))
    return repr(hint).replace("typing.", "") if get_args(hint) else getattr(hint, "__name__", repr(hint))


class WrongType(Misfit):
    """The value is of another type altogether, so a union has better things to report."""


def wrong(value: object, expected: str) -> Misfit:
    return WrongType(f"is {describe(value)}, not {expected}")


def _to_float(value: int) -> float:
    # JavaScript prints a large float with zeros for the digits that it does not have.
    if (number := float(value)) == value or Decimal(repr(number)) == value:
        return number
    raise Misfit("is an int that a float would round")


def _to_int(value: float) -> int:
    if value.is_integer() and abs(value) <= MAX_SAFE_INTEGER:
        return int(value)
    raise wrong(value, "int")


# The other ways in which JSON spells a type. None of them loses anything.
_SPELLINGS: dict[type, dict[type, Callable[[Any], Any]]] = {
    float: {int: _to_float},
    int: {float: _to_int},
    bytearray: {bytes: bytearray},
    memoryview: {bytes: memoryview},
    Decimal: {str: Decimal, int: Decimal},
    datetime: {str: times.read_datetime},
    date: {str: times.read_date},
    time: {str: times.read_time},
    timedelta: {str: times.read_duration},
}


def scalar_fitter(kind: type) -> Fitter:
    spellings = _SPELLINGS.get(kind)
    if spellings is None and issubclass(kind, UUID | PurePath):
        spellings = {str: kind}
    if spellings is None and kind is not bool:
        spellings = {base: kind for base in (str, int, float, bytes) if issubclass(kind, base)}
    is_exact = kind in _SPELLINGS

    def fit(value: Any, memo: Memo) -> Any:
        if type(value) is kind or (not is_exact and isinstance(value, kind)):
            return value
        if kind is Decimal and type(value) is float:
            return memo.digits.decimal_of(value)
        if not spellings or type(value) not in spellings:
            raise wrong(value, name_of(kind))
        try:
            return spellings[type(value)](value)
        except (ValueError, ArithmeticError):
            raise Misfit(f"is {describe(value)} that is not a valid {name_of(kind)}") from None

    return fit


def _is_written_as(choice: Any, value: Any) -> bool:
    if isinstance(choice, Enum):
        return _is_written_as(choice.value, value)
    if isinstance(choice, tuple | list) and isinstance(value, tuple | list):
        return len(choice) == len(value) and all(map(_is_written_as, choice, value))
    return bool(choice == value) and isinstance(choice, bool) == isinstance(value, bool)


def choice_fitter(choices: abc.Collection[Any], name: str) -> Fitter:
    def fit(value: Any, memo: Memo) -> Any:
        for choice in choices:
            if _is_written_as(choice, value):
                return choice
        raise Misfit(f"is {describe(value)} that is not in {name}")

    return fit


def enum_fitter(kind: type[Enum]) -> Fitter:
    search = choice_fitter(kind.__members__.values(), kind.__name__)

    def fit(value: Any, memo: Memo) -> Any:
        try:
            member = kind(value)  # It also knows the combinations of flags.
        except (ValueError, TypeError):
            return search(value, memo)
        return member if _is_written_as(member, value) else search(value, memo)

    return fit
