"""Python to JSON text. Equal values give the same text in every process, since replay compares it."""

import dataclasses
import json
import math
import re
import sys
from array import array
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from json.encoder import encode_basestring
from pathlib import PurePath
from typing import Any
from uuid import UUID

from ..business_error import BusinessError, StoredError, store_error
from . import models, times
from .forms import (
    MAX_BYTES,
    MAX_DEPTH,
    MAX_SAFE_INTEGER,
    TAG,
    TOO_DEEP,
    TYPED_ARRAYS,
    Call,
    Misfit,
    Sharing,
    deeply,
    describe,
)

_TOO_LARGE = f"is larger than {MAX_BYTES >> 20} MiB of JSON"
_PLAIN_LEVELS = 64
_SURROGATE_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")

_to_text = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def encode(value: object, what: str) -> str:
    if type(value) is int and -MAX_SAFE_INTEGER <= value <= MAX_SAFE_INTEGER:
        return repr(value)
    if value is None:
        return "null"
    if type(value) is str and value.isascii() and len(value) < MAX_BYTES // 8:
        return encode_basestring(value)
    try:
        text = _plain_text(value) or deeply(_packed_text, value)
        if len(text) * 4 > MAX_BYTES and len(text.encode()) > MAX_BYTES:
            raise Misfit(_TOO_LARGE)
    except Misfit as misfit:
        raise misfit.refusal("store", what) from None
    return text


def encode_error(error: BusinessError, what: str) -> str:
    return encode(_storable_error(error), what)


def _storable_error(error: BusinessError) -> dict[str, Any]:
    """An answer must not turn into an incident over its cause, so one that cannot be stored loses its details."""
    stored = store_error(error)
    if isinstance(cause := error.__cause__, BusinessError):
        try:
            Packer().pack([cause.data, store_error(cause).get("fields")], 0)
        except (Misfit, RecursionError):
            stored["cause"] = StoredError({"name": cause.name, "message": cause.message})
    return stored


def _plain_text(value: object) -> str | None:
    """The fast path, for a value that `json` alone writes without loss."""
    level: list[Any] = [(value,)]
    seen = set()
    for _ in range(_PLAIN_LEVELS):
        below = []
        for container in level:
            if type(container) is dict:
                for key in container:
                    if type(key) is not str:
                        return None
                container = container.values()
            for member in container:
                kind = type(member)
                if kind is str or member is None or kind is bool:
                    continue
                if kind is int:
                    if not -MAX_SAFE_INTEGER <= member <= MAX_SAFE_INTEGER:
                        return None
                elif kind is float:
                    if not _is_plain_float(member):
                        return None
                elif (kind is dict or kind is list or kind is tuple) and id(member) not in seen:
                    seen.add(id(member))
                    below.append(member)
                else:
                    return None
        if not below:
            text = _to_text(value)
            return None if TAG in text or "\\u0000" in text or _has_surrogate(text) else text
        level = below
    return None


def _packed_text(value: object) -> str:
    if isinstance(value, Sharing):
        return _plain_text(value.value) or _to_text(Packer(keeps_shared=True).pack_all(value.value))
    return _to_text(Packer().pack_all(value))


def _is_plain_float(value: float) -> bool:
    return math.isfinite(value) if value else math.copysign(1, value) > 0


def _has_surrogate(text: str) -> bool:
    """Encoding finds one several times quicker than a search."""
    try:
        if not text.isascii():
            text.encode("utf-16")
    except UnicodeEncodeError:
        return True
    return False


def _form(tag: str, value: object) -> dict[str, Any]:
    return {TAG: tag, "value": value}


def _base64(value: Any) -> str:
    return b64encode(bytes(value)).decode()


def _write_str(value: str) -> object:
    if not _has_surrogate(value):
        return str.__str__(value)
    if _SURROGATE_PAIR.search(value):
        raise Misfit("has a pair of surrogates, which would come back as one character")
    return _form("string", _base64(value.encode("utf-16-le", "surrogatepass")))


def _write_int(value: int) -> object:
    if -MAX_SAFE_INTEGER <= value <= MAX_SAFE_INTEGER:
        return value
    try:
        return _form("BigInt", int.__repr__(value))
    except ValueError:
        raise Misfit("has more digits than sys.set_int_max_str_digits() allows") from None


def _write_float(value: float) -> object:
    return value if _is_plain_float(value) else _form("number", json.dumps(value) if value else "-0")


def _write_time(value: time) -> object:
    if value.tzinfo is not None:
        raise Misfit("is a time with a zone but no date. Use a datetime")
    return _form("PlainTime", value.isoformat())


def _write_array(value: "array[Any]") -> object:
    code = {"l": "q", "L": "Q"}.get(value.typecode, value.typecode)
    if code not in TYPED_ARRAYS:
        raise Misfit("is an array of characters. Use a str")
    copy = array(code, value)
    if sys.byteorder == "big":
        copy.byteswap()
    return _form(TYPED_ARRAYS[code], _base64(copy))


# In order, since a bool is an int and a datetime is a date.
_SCALARS: dict[type | tuple[type, ...], Callable[[Any], object]] = {
    (bool, type(None)): lambda value: value,
    str: _write_str,
    int: _write_int,
    float: _write_float,
    (bytes, bytearray, memoryview): lambda value: _form("Buffer", _base64(value)),
    datetime: times.write_datetime,
    date: lambda value: _form("PlainDate", value.isoformat()),
    time: _write_time,
    timedelta: lambda value: _form("Duration", times.write_duration(value)),
    Decimal: lambda value: _form("Decimal", str(value).replace("e", "E")),
    (UUID, PurePath): lambda value: _write_str(str(value)),
    array: _write_array,
}


@lru_cache(1024)
def _scalar_writer(kind: type) -> Callable[[Any], object] | None:
    if issubclass(kind, Enum):
        return None
    return next((write for base, write in _SCALARS.items() if issubclass(kind, base)), None)


class Packer:
    """Builds the tree of plain and tagged forms for one value. `depth` counts the JSON containers around a form."""

    def __init__(self, keeps_shared: bool = False) -> None:
        self._keeps_shared = keeps_shared
        # By address: the objects that a `ref` could name, and those that one does name, with their ids in the text.
        # Holding them keeps the addresses theirs.
        self._open: dict[int, object] = {}
        self._named: dict[int, tuple[int, object]] = {}
        self._size = 0
        self._models = 0

    def pack_all(self, value: object) -> object:
        packed = self.pack(value, 0)
        if not self._named:
            return packed
        # Only now is it known which objects need an id where they first occur.
        self._open.clear()
        self._size = 0
        return self.pack(value, 0)

    def pack(self, value: Any, depth: int) -> Any:
        # A lower bound on the text. It ends the walk of a small value whose parts are shared many times over.
        self._size += len(value) + 2 if type(value) in (str, bytes) else 2
        if self._size > MAX_BYTES:
            raise _WholeMisfit(_TOO_LARGE)
        if write := _scalar_writer(value.__class__):
            packed = write(value)
            if type(packed) is dict:
                _check_depth(depth)
            return packed
        if isinstance(value, Enum):
            return self.pack(value.value, depth)
        _check_depth(depth)
        address = id(value)
        if address in self._open:
            return {TAG: "ref", "id": self._named.setdefault(address, (len(self._named) + 1, value))[0]}
        self._open[address] = value
        if address in self._named:
            _check_depth(depth + 1)
            return {TAG: "shared", "id": self._named[address][0], "value": self._pack_object(value, depth + 1)}
        packed = self._pack_object(value, depth)
        if address not in self._named and not self._keeps_shared:
            del self._open[address]
        return packed

    def _pack_object(self, value: Any, depth: int) -> Any:
        if isinstance(value, list | tuple | deque):
            return self._pack_list(value, depth)
        if isinstance(value, Mapping):
            return self._pack_mapping(value, depth)
        if isinstance(value, set | frozenset):
            return _form("Set", sorted(self._pack_list(value, depth + 1), key=_to_text))
        if isinstance(value, Call):
            members = {"data": value.data} if value.data is not None else {}
            members |= {"arguments": value.arguments} | ({"keywords": value.keywords} if value.keywords else {})
            return {TAG: "call"} | self._pack_mapping(members, depth)
        if isinstance(value, BusinessError):
            return _form("BusinessError", self._pack_mapping(_storable_error(value), depth + 1))
        if isinstance(value, BaseException):
            own = {"name": type(value).__name__, "message": str(value)}
            return _form(
                "Error", self._pack_mapping(value.fields if isinstance(value, StoredError) else own, depth + 1)
            )
        if dataclasses.is_dataclass(type(value)) and not models.is_validated(type(value)):
            names = [field.name for field in dataclasses.fields(value)]
            return self._pack_mapping({name: getattr(value, name) for name in names if hasattr(value, name)}, depth)
        return self._pack_foreign(value, depth)

    def _pack_foreign(self, value: Any, depth: int) -> Any:
        if models.is_validated(type(value)):
            self._models += 1
            packed = self.pack(models.dump(value), depth)
            self._models -= 1
            return packed
        if hasattr(type(value), "get_secret_value"):
            raise Misfit("is a secret, which the history would show. Let the task fetch it, or pass it as a str")
        if self._models and not isinstance(value, Iterable) and (plain := models.as_json(value)) is not NotImplemented:
            return self.pack(plain, depth)
        advice = "" if callable(value) else ". Use plain data, a dataclass or a pydantic model"
        raise Misfit(f"is {describe(value)}{advice}")

    def _pack_list(self, members: Iterable[Any], depth: int) -> list[Any]:
        _check_depth(depth)
        packed: list[Any] = []
        try:
            for member in members:
                packed.append(self.pack(member, depth + 1))
        except Misfit as misfit:
            raise misfit.within(len(packed)) from None
        return packed

    def _pack_mapping(self, mapping: Mapping[Any, Any], depth: int) -> dict[str, Any]:
        _check_depth(depth)
        keys = []
        for key in mapping:
            try:
                keys.append(self.pack(key, depth + 1 if isinstance(key, str) else depth + 3))
            except Misfit as misfit:
                raise (
                    misfit if isinstance(misfit, _WholeMisfit) else Misfit(f"has a key that {misfit.problem}")
                ) from None
        is_plain = all(type(key) is str and key != TAG and "\0" not in key for key in keys)
        if not is_plain:
            _check_depth(depth + 2)
        members = []
        for key, member in mapping.items():
            try:
                members.append(self.pack(member, depth + (1 if is_plain else 3)))
            except Misfit as misfit:
                raise misfit.within(key) from None
        if len(set(keys if is_plain else map(_to_text, keys))) < len(keys):
            raise Misfit("has two keys that are written alike")
        if is_plain:
            return dict(zip(keys, members, strict=True))
        tag = "object" if all(isinstance(key, str) for key in mapping) else "Map"
        return _form(tag, list(zip(keys, members, strict=True)))


class _WholeMisfit(Misfit):
    """A fault of the value as a whole, for which a path would be long and say nothing."""

    def within(self, *steps: object) -> Misfit:
        return self


def _check_depth(depth: int) -> None:
    """For a container inside `depth` others. Its members count as one more level."""
    if depth + 2 > MAX_DEPTH:
        raise _WholeMisfit(TOO_DEEP)
