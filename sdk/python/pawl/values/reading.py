"""JSON text to Python. The text alone decides only among built-in types: any other class comes from a hint."""

import json
import re
import sys
from array import array
from base64 import b64decode
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from ..business_error import BusinessError, StoredError, restore_error
from . import times
from .forms import TAG, TYPED_ARRAYS, Call, Misfit, deeply
from .hints import fitter
from .scalars import Memo

_scan = json.JSONDecoder().raw_decode
_CALL_OPENING = '{"$pawl":"call","arguments":['
_INTEGER = re.compile(r"-?[0-9]+")
_TYPE_CODES = {tag: code for code, tag in TYPED_ARRAYS.items()}


def decode(text: str | None, what: str, hint: Any = Any) -> Any:
    try:
        value = parse(text)
        return value if hint is Any or type(value) is hint else deeply(lambda: fitter(hint)(value, Memo(text)))
    except Misfit as misfit:
        raise misfit.refusal("read", what) from None


def decode_listing(text: str) -> Any:
    """For lists of others' values, which one of them must not end: what Python cannot hold stays a tagged form."""
    try:
        return deeply(_parse_forms, text, False)
    except Misfit as misfit:
        raise misfit.refusal("read", "the server's answer") from None


def decode_error(text: str | None) -> BusinessError:
    return restore_error(decode(text, "a business error"))


def parse(text: str | None) -> Any:
    """The value as it is without a hint."""
    if text is None:
        return None
    try:
        if TAG not in text:
            value, end = _scan(text)
            if end == len(text):
                return value
        elif text.startswith(_CALL_OPENING) and text.count(TAG) == 1:
            arguments, end = _scan(text, len(_CALL_OPENING) - 1)
            if end == len(text) - 1:
                return Call(arguments)
    except (ValueError, RecursionError):
        pass
    return deeply(_parse_forms, text)


def _parse_forms(text: str, refuses: bool = True) -> Any:
    try:
        tree = json.loads(text)
    except ValueError as error:
        raise Misfit(f"is not JSON that Python can read: {error}") from None
    return Reviver(refuses).revive(tree)


def _bytes(text: str) -> bytes:
    return b64decode(text, validate=True)


def _integer(text: str) -> int:
    if not _INTEGER.fullmatch(text):
        raise ValueError("not an integer")
    try:
        return int(text)
    except ValueError:
        raise Misfit("has more digits than sys.set_int_max_str_digits() allows") from None


def _naive(text: str) -> datetime:
    if (value := times.read_datetime(text)).tzinfo:
        raise ValueError("has an offset")
    return value


_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "string": lambda text: _bytes(text).decode("utf-16-le", "surrogatepass"),
    "number": float,
    "BigInt": _integer,
    "Decimal": Decimal,
    "PlainDateTime": _naive,
    "PlainDate": times.read_date,
    "PlainTime": times.read_time,
    "Duration": times.read_duration,
    "URL": str,
    **dict.fromkeys(("Buffer", "ArrayBuffer", "DataView", "Uint8Array", "Uint8ClampedArray"), _bytes),
}

_MALFORMED = object()


def _from_text(tag: str, text: str, form: dict[str, Any]) -> Any:
    try:
        if tag in _FROM_TEXT:
            return _FROM_TEXT[tag](text)
        if tag == "Date":
            moment = times.read_datetime(text, form.get("zone"))
            return moment if moment.tzinfo else _MALFORMED
        if tag in _TYPE_CODES:
            numbers = array(_TYPE_CODES[tag], _bytes(text))
            if sys.byteorder == "big":
                numbers.byteswap()
            return numbers
    except (ValueError, ArithmeticError):
        pass
    return _MALFORMED


class _Fields(dict[str, Any]):
    """An object where Python needs a hashable: in a set, or as a key. A hint can make a frozen dataclass of it."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _hashable(value: Any, allowance: list[int]) -> Any:
    """`allowance` bounds the work, which references could otherwise multiply."""
    allowance[0] -= 1
    if allowance[0] < 0:
        raise Misfit("has keys or members of sets that are too large")
    if isinstance(value, list | array):
        return tuple([_hashable(member, allowance) for member in value])
    if isinstance(value, dict):
        return _Fields({key: _hashable(member, allowance) for key, member in value.items()})
    if isinstance(value, Call):
        raise Misfit("has a job's input as a key or in a set")
    return frozenset(value) if isinstance(value, set) else value


class Reviver:
    """Revives a parsed tree. A container gets its `name` before its members, which may refer to it."""

    def __init__(self, refuses: bool) -> None:
        self._refuses = refuses
        self._shared: dict[object, Any] = {}
        self._allowance = [4_000_000]

    def revive(self, node: Any, name: object = None) -> Any:
        if type(node) is dict:
            tag = node.get(TAG)
            try:
                if type(tag) is str and (value := self._from_form(tag, node, name)) is not _MALFORMED:
                    return self._name(name, value)
            except Misfit:
                if self._refuses:
                    raise
                return node
        elif type(node) is not list:
            return self._name(name, node)
        self._name(name, node)
        for key, member in node.items() if type(node) is dict else enumerate(node):
            if type(member) is dict or type(member) is list:
                try:
                    node[key] = self.revive(member)
                except Misfit as misfit:
                    raise misfit.within(key) from None
        return node

    def _name(self, name: object, value: Any) -> Any:
        if name is not None:
            self._shared[name] = value
        return value

    def _from_form(self, tag: str, form: dict[str, Any], name: object) -> Any:
        value = form.get("value")
        if tag == "undefined":
            return None
        if tag == "ref" and type(form.get("id")) is int and form["id"] not in self._shared:
            raise Misfit("is a reference to an object that is not in this value")
        if tag in ("ref", "shared") and isinstance(form.get("id"), int | str):
            return self._shared.get(form["id"], _MALFORMED) if tag == "ref" else self.revive(value, form["id"])
        if tag == "call" and type(form.get("arguments")) is list:
            parts = self.revive({key: form.get(key) for key in ("data", "arguments", "keywords")})
            keywords = parts["keywords"]
            return Call(parts["arguments"], keywords if type(keywords) is dict else {}, parts["data"])
        if type(value) is str:
            return _from_text(tag, value, form)
        if type(value) is list:
            return self._from_list(tag, value, name)
        if tag == "Date" and form.get("value", "") is None:
            raise Misfit("is an invalid Date, which Python cannot hold")
        if tag == "BusinessError" and type(value) is dict:
            return restore_error(self.revive(value))
        if tag == "Error" and type(value) is dict:
            error = self._name(name, StoredError({}))
            if type(fields := self.revive(value)) is dict:
                error.fields.update(fields)
            return error
        return _MALFORMED

    def _from_list(self, tag: str, members: list[Any], name: object) -> Any:
        if tag == "RegExp":
            raise Misfit("is a RegExp, which Python would match differently. Send its source as a string")
        if tag == "Set":
            result = {_hashable(member, self._allowance) for member in self.revive(members)}
        elif tag in ("Map", "object") and all(type(pair) is list and len(pair) == 2 for pair in members):
            result = self._name(name, {})
            for written, member in members:
                key = _hashable(self.revive(written), self._allowance)
                try:
                    result[key] = self.revive(member)
                except Misfit as misfit:
                    raise misfit.within(key) from None
        else:
            return _MALFORMED
        if len(result) < len(members):
            raise Misfit(f"is a {tag} with entries that Python takes for the same, such as 1 and True")
        return result
