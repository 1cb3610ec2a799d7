"""Lets a `handle` that blocks run on a workflow's event loop: it has a greenlet, which is parked while a step is open."""

import contextvars
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

from .exceptions import ExternalError

T = TypeVar("T")


class _Branch(greenlet):
    """`handle`, or one call of `on_event`."""


@types.coroutine
def branch(code: Callable[[], T]) -> Generator[Any, None, T]:
    """Runs code that may call `block`, and hands the futures that it waits for to the asyncio task."""
    runner = _Branch(code)
    runner.gr_context = contextvars.copy_context()
    outcome: Any = runner.switch()
    while not runner.dead:
        try:
            yield outcome
        except BaseException as error:
            runner.parent = getcurrent()
            outcome = runner.throw(type(error), error, error.__traceback__)
        else:
            runner.parent = getcurrent()
            outcome = runner.switch()
    result: T = outcome
    return result


def block(coroutine: Coroutine[Any, Any, T]) -> T:
    """Awaits from a branch. The coroutine runs on the branch's own stack, so that an incident names the user's line."""
    runner = getcurrent()
    if not isinstance(runner, _Branch):
        coroutine.close()
        raise ExternalError("A Zenaton job takes steps only in a Zenaton workflow. Await pawl.remote_task(name) here")
    try:
        future = coroutine.send(None)
        while True:
            try:
                runner.parent.switch(future)  # type: ignore[union-attr]
            except BaseException as error:
                future = coroutine.throw(error)
            else:
                future = coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
