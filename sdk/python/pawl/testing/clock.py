"""Carries all calls to the sandbox, and tells it when the test has nothing left to do but wait.

The sandbox does the rest. The state here belongs to the clients' background loop, which no code of the test's blocks.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..agent.tasks import Attempt
from ..client.session import background_loop, timed_out
from ..connection import Connection, Message, Settings
from ..errors import PawlError, UnavailableError
from ..jobs.context import aborts, running_task
from ..workflow.loop import refuse_in_workflow
from .sandbox import Sandbox

T = TypeVar("T")

ROUNDS = 20  # Turns of its loop in which async code must make its next call, to make it at the same virtual time.
WAITS = ("result", "updateResult", "sleep")

acting: ContextVar[Busy | None] = ContextVar("pawl.action", default=None)


class StuckError(PawlError, AssertionError):
    """The instance that a test waits for has an incident, or a child of it has."""


class StalledError(PawlError, AssertionError):
    """No passing of time would end the instance that a test waits for."""


@dataclass(eq=False)
class Busy:
    """Code that may be about to make a call. On a loop, it cannot while that is stopped or blocked."""

    loop: asyncio.AbstractEventLoop | None = None


@dataclass(eq=False)
class Waiter:
    """The test, an action of it or a task, while it waits for a future."""

    future: Future[Any] = field(default_factory=Future)
    lets_time_pass: bool = True
    blocks: bool = False
    loop: asyncio.AbstractEventLoop | None = field(default_factory=asyncio._get_running_loop)
    task: Any = field(default_factory=running_task.get)
    action: Busy | None = field(default_factory=acting.get)


class Clock:
    time: int = 0
    """The virtual time, in milliseconds."""
    end: BaseException | None = None
    """What every call raises from now on."""

    def __init__(self, sandbox: Sandbox, agents_loop: asyncio.AbstractEventLoop, prepare: Callable[[], Future[None]]):
        """`prepare` has the jobs served that are new, and says when they are."""
        self.settings = Settings((sandbox.url,), "default")
        self._sandbox, self._agents_loop, self._prepare = sandbox, agents_loop, prepare
        self._loop = background_loop()
        self._busy: set[Busy] = set()
        self._waiters: set[Waiter] = set()
        self._unanswered = 0
        self._is_announcement_due = False
        self._has_time = threading.Event()
        self._soon(self._connect)
        self._has_time.wait()

    async def call(self, message: Message, seconds: float | None, blocks: bool) -> Any:
        refuse_in_workflow("A client's call")
        waiter = Waiter(lets_time_pass=message[0] in WAITS, blocks=blocks)
        ready = self._prepare()
        if blocks and waiter.loop is self._agents_loop:
            if message[0] in (*WAITS, "query", "update"):
                raise PawlError("This call would block the loop that runs the kit's tasks. Await its async form")
        elif not ready.done():
            await self.wait(Waiter(ready, False, blocks))
        return await self.wait(waiter, message, seconds)

    async def block(self, function: Callable[[Settings], T], blocks: bool) -> T:
        if self.end:
            raise self.end
        with self.busy():
            return function(self.settings) if blocks else await asyncio.to_thread(function, self.settings)

    async def wait(self, waiter: Waiter, request: Message | None = None, seconds: float | None = None) -> Any:
        """An abort cancels a task that waits for time to pass, also a plain one."""
        future, task = waiter.future, waiter.task if waiter.lets_time_pass else None
        reason = task and task.abort_reason
        if reason and (not request or request[0] == "sleep"):
            raise asyncio.CancelledError
        # The caller is woken before the rounds of its loop are counted, or they could all pass without it.
        ending = None if waiter.blocks else _ending_of(future)
        future.add_done_callback(lambda _: self._stir(waiter.loop))
        self._stir(waiter.loop)
        self._soon(self._begin, waiter, request)
        try:
            if ending is None:
                future.add_done_callback(_wake_threads)
                with aborts:
                    aborts.wait_for(lambda: future.done() or (task and task.abort_reason != reason), seconds)
            else:
                # Unlike wait_for, it leaves the future as it is when the caller gives up.
                await asyncio.wait([ending], timeout=seconds)
            if future.done():
                if error := future.exception():
                    raise error
                return future.result()
            raise asyncio.CancelledError if task and task.abort_reason != reason else timed_out(seconds)
        finally:
            if not future.done():
                self._stir(waiter.loop)
            self._change(self._waiters.discard, waiter)

    @contextmanager
    def busy(self) -> Iterator[Busy]:
        """No time passes meanwhile, unless the code is `acting` under it and waits."""
        self._change(self._busy.add, busy := Busy())
        try:
            yield busy
        finally:
            self._stir(asyncio._get_running_loop())
            self._change(self._busy.discard, busy)

    def alarm(self, milliseconds: int, ring: Callable[[], object]) -> None:
        """Calls `ring` when that much time has passed for other reasons, before any more does."""
        waiter = Waiter()
        waiter.future.add_done_callback(lambda future: future.exception() or ring())
        self._soon(self._send, ["sleep", 0, milliseconds, False], waiter)

    def close(self, cause: BaseException) -> None:
        """The calls that wait raise `cause`, and so do later ones."""
        self.end = self.end or cause
        self._soon(lambda: self._connection.close())

    def _begin(self, waiter: Waiter, request: Message | None) -> None:
        """In one go, since a task that was said to rest before its sleep was sent would miss its time."""
        self._change(self._waiters.add, waiter)
        if request:
            self._send(request, waiter)

    def _send(self, message: Message, waiter: Waiter) -> None:
        def answered(error: PawlError | None, result: Any) -> None:
            self._unanswered -= 1
            self._announce_soon()
            if error and error.code in ("stuck", "stalled"):
                code, error = error.code, (StuckError if error.code == "stuck" else StalledError)(str(error))
                error.code = code
            waiter.future.set_exception(self.end or error) if error else waiter.future.set_result(result)

        self._unanswered += 1
        try:
            self._connection.request(message, "endless", answered)
        except PawlError as error:
            answered(error, None)
        self._announce_soon()

    def opened(self) -> None:
        self._announce_soon()

    def received(self, message: Message) -> None:
        if message[0] == "clock":
            self.time = message[1]
            self._has_time.set()

    def closed(self, cause: Exception) -> None:
        if self._sandbox.process.poll() is not None:
            self.close(UnavailableError(f"The kit's sandbox has ended with status {self._sandbox.process.returncode}"))
            self._has_time.set()

    def _connect(self) -> None:
        self._connection = Connection(self.settings, self)

    def _soon(self, function: Callable[..., object], *args: Any) -> None:
        if asyncio._get_running_loop() is self._loop:
            function(*args)
        else:
            self._loop.call_soon_threadsafe(function, *args)

    def _change(self, change: Callable[[T], None], member: T) -> None:
        def apply() -> None:
            change(member)
            self._announce_soon()

        self._soon(apply)

    def _stir(self, loop: asyncio.AbstractEventLoop | None) -> None:
        """Lets the code on that loop run until it is blocked."""
        if loop:
            self._change(self._busy.add, busy := Busy(loop))
            with suppress(RuntimeError):  # The loop is closed.
                loop.call_soon_threadsafe(self._count_down, busy, ROUNDS)

    def _count_down(self, busy: Busy, rounds: int) -> None:
        if rounds:
            asyncio.get_running_loop().call_soon(self._count_down, busy, rounds - 1)
        else:
            self._change(self._busy.discard, busy)

    def _announce_soon(self) -> None:
        if not self._is_announcement_due:
            self._is_announcement_due = True
            self._loop.call_soon(self._announce)

    def _announce(self) -> None:
        self._is_announcement_due = False
        waiters = [waiter for waiter in self._waiters if not waiter.future.done()]
        blocked = {waiter.loop for waiter in waiters if waiter.blocks}
        waiters = [waiter for waiter in waiters if waiter.lets_time_pass]
        waiting_actions = {waiter.action for waiter in waiters}
        is_working = any(not busy.loop and busy not in waiting_actions for busy in self._busy)
        is_busy = is_working or any(
            busy.loop and busy.loop.is_running() and busy.loop not in blocked for busy in self._busy
        )
        waits = not is_busy and any(waiter.task is None for waiter in waiters)
        resting = {task.key for waiter in waiters if isinstance(task := waiter.task, Attempt) and not task.is_aborted}
        # To the sandbox, work that it cannot see is one more request that is on its way. So no sleep ends meanwhile.
        self._connection.post(["idle", self._unanswered + is_working, waits, [] if is_busy else list(resting)])


def _wake_threads(_: object) -> None:
    with aborts:
        aborts.notify_all()


def _ending_of(future: Future[Any]) -> asyncio.Future[None]:
    """It has no exception for the loop to complain of, if nobody is left to look."""
    loop = asyncio.get_running_loop()
    ending = loop.create_future()

    def end(_: object) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            loop.call_soon_threadsafe(ending.set_result, None)

    future.add_done_callback(end)
    return ending
