"""A JSON number is parsed as a float, which may round it. Under a hint of Decimal, the text gives back its digits."""

import json
import re
from decimal import Decimal
from functools import cached_property

from .forms import Misfit

TOO_ALIKE = "is a number that only its last digits tell from another in this value. Send it as a string"
_MAY_BE_ROUNDED = re.compile(r"[0-9](?:[0-9.]{16}|[eE][+-]?[0-9]{3})")


class Digits:
    """The fractions in one JSON text, which is read again only if they are asked for."""

    def __init__(self, text: str | None) -> None:
        self._text = text or ""

    @cached_property
    def rounded(self) -> dict[float, set[Decimal]]:
        """Each float that has lost digits, with all the numbers in the text that have become it."""
        found: dict[float, set[Decimal]] = {}
        if _MAY_BE_ROUNDED.search(self._text):
            try:
                json.loads(self._text, parse_float=lambda text: found.setdefault(float(text), set()).add(Decimal(text)))
            except ArithmeticError:
                raise Misfit("is in a value with a number whose exponent is too large") from None
        return {number: exact for number, exact in found.items() if exact != {Decimal(repr(number))}}

    def decimal_of(self, number: float) -> Decimal:
        first, *others = self.rounded.get(number) or [Decimal(repr(number))]
        if others:
            raise Misfit(TOO_ALIKE)
        return first

    def are_lost_in(self, value: object) -> bool:
        """Whether a part of the parsed text holds a float that was rounded."""
        unseen, seen = [value], set()
        while unseen:
            part = unseen.pop()
            if type(part) is float and part in self.rounded:
                return True
            if isinstance(part, dict | list | set) and id(part) not in seen:
                seen.add(id(part))
                unseen.extend(part.values() if isinstance(part, dict) else part)
        return False
