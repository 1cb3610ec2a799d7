"""The parts of asyncio whose order of callbacks differs between releases of Python, with one order for all of them.

Histories depend on that order, so it must never change.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from .loop import Loop


def _copy_outcome(source: asyncio.Future[Any], target: asyncio.Future[Any]) -> None:
    if source.cancelled():
        target.cancel()
    elif (error := source.exception()) is not None:
        target.set_exception(error)
    else:
        target.set_result(source.result())


async def wait_for(loop: Loop, fut: Awaitable[Any], timeout: float | None) -> Any:
    """Awaits in the caller's task, as Python does from 3.12."""
    if timeout is None:
        return await fut
    if timeout <= 0:
        # A coroutine is given no chance to begin.
        fut = asyncio.ensure_future(fut)
        fut.cancel()
    task: Any = asyncio.current_task()
    requests = task.cancelling()
    has_expired = False

    def expire() -> None:
        nonlocal has_expired
        has_expired = task.cancel()

    timer = loop.call_later(timeout, expire) if timeout > 0 else None
    try:
        return await fut
    except asyncio.CancelledError as error:
        if (has_expired or timer is None) and task.cancelling() - has_expired <= requests:
            raise asyncio.TimeoutError from error
        raise
    finally:
        if timer:
            timer.cancel()
        if has_expired:
            task.uncancel()


def gather(original: Callable[..., Any], loop: Loop, *awaitables: Any, **options: Any) -> Any:
    """From 3.12, Python takes the results of futures that are done at once. So it is handed none that are."""
    stand_ins = {each: loop.create_future() for each in awaitables if asyncio.isfuture(each) and each.done()}
    gathering = original(*(stand_ins.get(each, each) for each in awaitables), **options)
    for done, stand_in in stand_ins.items():
        _copy_outcome(done, stand_in)
    return gathering


def shield(loop: Loop, arg: Awaitable[Any]) -> asyncio.Future[Any]:
    """From 3.13, Python reports the error of a shielded task as lost, even if the code goes on to retrieve it."""
    inner = asyncio.ensure_future(arg)
    if inner.done():
        return inner
    outer = loop.create_future()

    def relay(_: object) -> None:
        if not outer.done():
            _copy_outcome(inner, outer)

    inner.add_done_callback(relay)
    outer.add_done_callback(lambda _: inner.done() or inner.remove_done_callback(relay))
    return outer


async def leave_group(original: Callable[..., Any], loop: Loop, group: Any, *error: Any) -> Any:
    """Before 3.13, a TaskGroup that cancels its parent as it exits leaves that counted, which spoils later time-outs."""
    parent, had_cancelled = group._parent_task, group._parent_cancel_requested
    try:
        return await original(group, *error)
    finally:
        if group._parent_cancel_requested and not had_cancelled:
            parent.uncancel()
