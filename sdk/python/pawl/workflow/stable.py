"""Makes the standard library's clocks, random values and sets of awaitables replay inside a workflow.

Everywhere else, also in other threads, they do what they did.
"""

from __future__ import annotations

import asyncio
import datetime
import functools
import inspect
import random
import sys
import time
import uuid
from asyncio import _get_running_loop
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from . import combinators
from .aside import is_aside, watch_collector
from .blocking import guard_standard_library, set_member
from .execution import Execution
from .loop import Future


def _in_workflows(original: Any, stable: Callable[..., Any]) -> Any:
    """`stable` gets the live workflow, and then the arguments."""

    @functools.wraps(original)
    def replacement(*args: Any, **kwargs: Any) -> Any:
        loop = _get_running_loop()
        if type(loop) is Execution and not is_aside():
            return stable(loop, *args, **kwargs)
        return original(*args, **kwargs)

    return replacement


class _Builtin(functools.partial[Any]):
    """Like a built-in function it does not become a method in a class, and is pickled by its name."""

    __name__: str

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self

    def __reduce__(self) -> str:
        return self.__name__


def _replace(module: Any, name: str, stable: Callable[..., Any], replaced: dict[int, Any]) -> None:
    original = getattr(module, name)
    replacement: Any = functools.update_wrapper(_Builtin(_in_workflows(original, stable)), original)
    replacement.__module__ = module.__name__
    replaced[id(original)] = replacement
    setattr(module, name, replacement)


def _replace_in_class(owner: type, name: str, stable: Callable[..., Any]) -> None:
    set_member(owner, name, classmethod(_in_workflows(vars(owner)[name], stable)))


def _replace_in_asyncio(name: str, stable: Callable[..., Any], replaced: dict[int, Any]) -> None:
    original = getattr(asyncio, name)
    call = _in_workflows(original, stable)

    @functools.wraps(original)
    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    replacement = awaiting if inspect.iscoroutinefunction(original) else call
    replaced[id(original)] = vars(asyncio)[name] = vars(asyncio.tasks)[name] = replacement


def _rebind(replaced: dict[int, Any]) -> None:
    """Reaches what `from time import time` has copied. The standard library's own time-outs keep the real clock."""
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] not in sys.stdlib_module_names and type(module) is type(sys):
            members = vars(module)
            for member, value in list(members.items()):
                if id(value) in replaced:
                    members[member] = replaced[id(value)]


class _SetInGivenOrder(set[Any]):
    """What asyncio.wait and as_completed put their awaitables in, in place of a set that is ordered by address."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        self._order = dict.fromkeys(items)
        super().__init__(self._order)

    def add(self, item: Any) -> None:
        self._order[item] = None
        super().add(item)

    def __iter__(self) -> Iterator[Any]:
        self._order.update(dict.fromkeys(super().__iter__()))
        self._order = {item: None for item in self._order if item in self}
        return iter(list(self._order))

    def pop(self) -> Any:
        while self._order:
            if (item := self._order.popitem()[0]) in self:
                self.remove(item)
                return item
        return super().pop()


async def _wait_in_given_order(original: Any, execution: Execution, fs: Iterable[Any], **options: Any) -> Any:
    """For 3.10, whose asyncio.wait has a set that is out of reach."""
    given = [asyncio.ensure_future(each) for each in dict.fromkeys(fs)]
    return tuple(_SetInGivenOrder(filter(part.__contains__, given)) for part in await original(given, **options))


def _hash_of_gathering(future: Any) -> int:
    return Future.__hash__(future) if type(future.get_loop()) is Execution else object.__hash__(future)


def _now(execution: Execution, cls: Any, tz: datetime.tzinfo | None = None) -> Any:
    return cls.fromtimestamp(execution.time(), tz)


def _defaulting_to_now(original: Callable[..., Any], position: int) -> Callable[..., Any]:
    """For a function whose argument at that position is a time: seconds if it is the first, or else a struct_time."""

    def stable(execution: Execution, *args: Any) -> Any:
        if args[position:] in ((), (None,)):
            args = *args[:position], time.localtime(execution.time()) if position else execution.time()
        return original(*args)

    return stable


def _drawing(method: str) -> Callable[..., Any]:
    return lambda execution, *args, **kwargs: getattr(execution.random, method)(*args, **kwargs)


def _seed(execution: Execution, a: Any = None, version: int = 2) -> None:
    # With no value it would take the system's entropy.
    if a is not None:
        execution.random.seed(a, version)


@functools.cache
def stabilize() -> None:
    """Call it before users' code is loaded, since that may keep references which cannot be reached later."""
    replaced: dict[int, Any] = {}
    for name in "time", "monotonic", "perf_counter":
        _replace(time, name, Execution.time, replaced)
        _replace(time, f"{name}_ns", lambda execution: int(execution.clock) * 1_000_000, replaced)
    for name, position in ("gmtime", 0), ("localtime", 0), ("ctime", 0), ("strftime", 1):
        _replace(time, name, _defaulting_to_now(getattr(time, name), position), replaced)
    _replace(time, "sleep", lambda execution, seconds: execution.refuse("time.sleep()"), replaced)
    _replace(uuid, "uuid4", lambda execution: uuid.UUID(int=execution.random.getrandbits(128), version=4), replaced)
    for name in "random", "getrandbits", "gauss":
        _replace(random, name, _drawing(name), replaced)
    _replace(random, "seed", _seed, replaced)
    # The module's other functions are methods of this object, and draw through these two.
    vars(vars(random)["_inst"]).update(random=random.random, getrandbits=random.getrandbits)
    _replace_in_asyncio("wait_for", combinators.wait_for, replaced)
    _replace_in_asyncio("gather", functools.partial(combinators.gather, asyncio.gather), replaced)
    _replace_in_asyncio("shield", combinators.shield, replaced)
    if sys.version_info < (3, 11):
        _replace_in_asyncio("wait", functools.partial(_wait_in_given_order, asyncio.wait), replaced)
    elif sys.version_info < (3, 13):
        leave = asyncio.TaskGroup.__aexit__
        leave = _in_workflows(leave, functools.partial(combinators.leave_group, leave))
        set_member(asyncio.TaskGroup, "__aexit__", leave)
    _rebind(replaced)
    guard_standard_library()
    watch_collector()

    utc = datetime.timezone.utc
    _replace_in_class(datetime.datetime, "now", _now)
    _replace_in_class(
        datetime.datetime, "utcnow", lambda execution, cls: _now(execution, cls, utc).replace(tzinfo=None)
    )
    _replace_in_class(datetime.date, "today", lambda execution, cls: cls.fromtimestamp(execution.time()))

    tasks = vars(asyncio.tasks)
    tasks["set"] = _in_workflows(set, lambda execution, items=(): _SetInGivenOrder(items))
    tasks["_GatheringFuture"].__hash__ = _hash_of_gathering
