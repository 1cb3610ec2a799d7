"""Threads for plain tasks."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

Ending = tuple[Any, BaseException | None]


class Threads:
    """Unlike an executor's, they have no maximum, which aborted tasks would use up, and do not hold up an exit."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._idle: list[SimpleQueue[Any]] = []
        self._ended: deque[tuple[SimpleQueue[Any], asyncio.Future[Ending], Ending]] = deque()
        self._is_collection_due = self._is_closed = False

    def run(self, function: Callable[..., Any], args: Any, kwargs: Any) -> "asyncio.Future[Ending]":
        """Calls the function in the caller's context, and gives what it returned and what it raised."""
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = SimpleQueue()
            threading.Thread(target=self._work, args=(inbox,), name="pawl-task", daemon=True).start()
        future = self._loop.create_future()
        inbox.put((future, copy_context(), function, args, kwargs))
        return future

    def close(self) -> None:
        """Each thread ends once it is idle."""
        self._is_closed = True
        while self._idle:
            self._idle.pop().put(None)

    def _work(self, inbox: "SimpleQueue[Any]") -> None:
        while not self._is_closed and (work := inbox.get()):
            future, context, function, args, kwargs = work
            try:
                self._ended.append((inbox, future, (context.run(function, *args, **kwargs), None)))
            except BaseException as error:
                self._ended.append((inbox, future, (None, error)))
            del work, future, context, args, kwargs
            if not self._is_collection_due:
                self._is_collection_due = True
                with suppress(RuntimeError):  # The loop is closed.
                    self._loop.call_soon_threadsafe(self._collect)

    def _collect(self) -> None:
        self._is_collection_due = False
        while self._ended:
            inbox, future, ending = self._ended.popleft()
            self._idle.append(inbox)
            if not future.done():
                future.set_result(ending)
        if self._is_closed:
            self.close()
