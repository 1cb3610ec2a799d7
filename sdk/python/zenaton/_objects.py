"""Zenaton's values have no type hints, so an object is stored as its attributes, with its class's name under `$class`.

A name is looked up only among the classes that the job's own modules hold. Nothing is imported, and no `__init__` runs.
"""

import dataclasses
import sys
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from enum import Enum
from pathlib import Path, PurePath, PurePosixPath
from types import MemberDescriptorType
from typing import Any
from uuid import UUID

from pawl.values.forms import Misfit, Sharing, deeply, describe
from pawl.values.hints import fitter
from pawl.values.models import is_model
from pawl.values.scalars import Memo

from .exceptions import InvalidArgumentError

CLASS = "$class"
VALUE = "$value"


def store(value: object, what: str) -> Sharing:
    """What Pawl's encoder can write. That refuses whatever is left here that it cannot."""
    try:
        return Sharing(deeply(lambda: _flatten(value, {})))
    except Misfit as misfit:
        raise InvalidArgumentError(str(misfit.refusal("store", what))) from None


def restore(value: Any, what: str, owners: Iterable[type]) -> Any:
    """Undoes `store`, with the classes that the modules of `owners` hold."""
    try:
        return deeply(lambda: _Restorer(owners).restore(value))
    except Misfit as misfit:
        raise InvalidArgumentError(str(misfit.refusal("read", what))) from None


def properties(holder: object) -> dict[str, Any]:
    """Its attributes, slots included. Pickle's hooks have no say, since none runs when it is rebuilt."""
    kind = type(holder)
    slots = [name for base in kind.__mro__ if "__slots__" in vars(base) for name in vars(base) if _is_slot(kind, name)]
    return {
        **getattr(holder, "__dict__", {}),
        **{name: getattr(holder, name) for name in slots if hasattr(holder, name)},
    }


def _is_slot(kind: type, name: str) -> bool:
    return isinstance(getattr(kind, name, None), MemberDescriptorType)


def rebuild(kind: type, fields: dict[str, Any], blank: Any = None) -> Any:
    holder = object.__new__(kind) if blank is None else blank
    for name, value in fields.items():
        # Names such as __class__ would give the data a say over more than attributes.
        if not isinstance(name, str) or (name.startswith("__") and name.endswith("__")):
            continue
        if hasattr(holder, "__dict__") and not _is_slot(kind, name):
            vars(holder)[name] = value
        else:
            with suppress(AttributeError):
                object.__setattr__(holder, name, value)
    return holder


def _has_own_form(kind: type) -> bool:
    """Whether Pawl writes it as plain JSON, and reads it by its class."""
    return issubclass(kind, Enum | UUID | PurePath) or is_model(kind) or hasattr(kind, "_fields")


def _is_attributes(kind: Any) -> bool:
    """Whether it is the program's own class, with nothing built in beneath it."""
    is_library = kind.__module__.partition(".")[0] in sys.stdlib_module_names - {"__main__"}
    is_finalized = hasattr(kind, "__del__")
    return kind.__new__ is object.__new__ and not is_library and not is_finalized


def _flatten(value: Any, done: dict[int, Any]) -> Any:
    kind = type(value)
    if id(value) in done:
        return done[id(value)]
    if _has_own_form(kind):
        return {CLASS: kind.__name__, VALUE: value}
    for member in value if isinstance(value, dict | set | frozenset) else ():
        if _has_own_form(type(member)) or dataclasses.is_dataclass(member):
            raise Misfit(f"has {describe(member)} as a key or in a set, where it would lose its class")
    if isinstance(value, list | tuple | deque):
        flat: Any = [None] * len(value)
        members: Iterable[tuple[Any, Any]] = enumerate(value)
    elif isinstance(value, dict):
        if CLASS in value:
            raise Misfit(f"has the key {CLASS}, which marks objects")
        flat, members = {}, value.items()
    elif _is_attributes(kind) and (hasattr(value, "__dict__") or dataclasses.is_dataclass(kind) or properties(value)):
        flat, members = {CLASS: kind.__name__}, properties(value).items()
    else:
        return value
    # Which equal tuples are one object is the compiler's choice, and replay compares the text.
    if not isinstance(value, tuple):
        done[id(value)] = flat
    for key, member in members:
        try:
            flat[key] = _flatten(member, done)
        except Misfit as misfit:
            raise misfit.within(key) from None
    return flat


class _Restorer:
    def __init__(self, owners: Iterable[type]) -> None:
        self._modules = dict.fromkeys(base.__module__ for owner in owners for base in owner.__mro__[:-1])
        self._done: dict[int, Any] = {}

    def restore(self, value: Any) -> Any:
        if not isinstance(value, list | dict):
            return value
        if id(value) in self._done:
            return self._done[id(value)]
        kind = self._class_named(value[CLASS]) if isinstance(value, dict) and CLASS in value else None
        if kind and _has_own_form(kind):
            return fitter(kind)(value.get(VALUE), Memo())  # type: ignore[union-attr]
        parts: Any = [None] * len(value) if isinstance(value, list) else {}
        result = self._done[id(value)] = object.__new__(kind) if kind else parts
        for key, member in enumerate(value) if isinstance(value, list) else value.items():
            try:
                if key != CLASS:
                    parts[key] = self.restore(member)
            except Misfit as misfit:
                raise misfit.within(key) from None
        return rebuild(kind, parts, result) if kind else result

    def _class_named(self, name: object) -> type:
        for kind in self._classes():
            if kind.__name__ == name and (_has_own_form(kind) or _is_attributes(kind)):
                # An object's own module knows the classes of its attributes.
                self._modules[kind.__module__] = None
                return kind
        raise Misfit(f"is of the class {str(name)[:100]}, which the job's module must import")

    def _classes(self) -> Iterable[type]:
        """Those that the modules hold by name, or through a module that they have imported."""
        held = [each for name in self._modules for each in getattr(sys.modules.get(name), "__dict__", {}).values()]
        yield from (each for each in held if isinstance(each, type))
        for module in held:
            if type(module) is type(sys):
                yield from (each for each in list(vars(module).values()) if isinstance(each, type))
        yield from _ALWAYS_KNOWN


_ALWAYS_KNOWN = (UUID, type(Path()), PurePosixPath)
