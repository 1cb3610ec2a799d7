"""How a client's calls wait: on the running loop, or by blocking their thread."""

import asyncio
import itertools
import os
import secrets
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from ..connection import Connection, Message, Patience, Settings
from ..errors import PawlError
from ..workflow.loop import refuse_in_workflow

T = TypeVar("T")
_Keeper = AsyncGenerator[None, None]

MAX_BACKLOG = 256 << 20


class _Process:
    """What a forked child must not share with its parent."""

    def __init__(self) -> None:
        self.command_prefix = secrets.token_urlsafe(12)
        self.lock = threading.Lock()
        self.loop: asyncio.AbstractEventLoop | None = None

    def background_loop(self) -> asyncio.AbstractEventLoop:
        with self.lock:
            if not self.loop:
                loop = asyncio.new_event_loop()
                threading.Thread(target=loop.run_forever, name="pawl-client", daemon=True).start()
                self.loop = loop  # Only now: calls would wait for ever on a loop whose thread could not start.
            return self.loop


# The last is this process's. Its ancestors' stay, since closing their loops would unregister the ancestors' sockets.
_processes = [_Process()]
_command_numbers = itertools.count(1)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _processes.append(_Process()))


def new_command_id() -> str:
    return f"{_processes[-1].command_prefix}{next(_command_numbers)}"


def _overloaded() -> PawlError:
    return PawlError(f"Calls of over {MAX_BACKLOG >> 20} MiB are waiting for the server. Await some before making more")


def timed_out(seconds: float | None) -> TimeoutError:
    return TimeoutError(f"There is no result after {seconds} s. The work goes on")


class Detour(Protocol):
    """A test kit. It takes the calls of every client, so that none reaches a real server. One that `blocks` never suspends."""

    async def call(self, message: Message, seconds: float | None, blocks: bool) -> Any: ...

    async def block(self, function: Callable[[Settings], T], blocks: bool) -> T: ...


detours: list[Detour] = []
"""The test kit that is running, if any."""
own_detour: ContextVar[Detour | None] = ContextVar("pawl.detour", default=None)
"""The kit that has started the calling code, which may outlive it."""


def _detour() -> Detour | None:
    return own_detour.get() or (detours[0] if detours else None)


def background_loop() -> asyncio.AbstractEventLoop:
    return _processes[-1].loop or _processes[-1].background_loop()


class Session:
    """Calls to one namespace of one server or cluster, over a connection for each loop that makes any."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._connections: dict[asyncio.AbstractEventLoop, tuple[Connection, _Keeper]] = {}

    @property
    def is_idle(self) -> bool:
        return not any(connection.backlog for connection, _ in list(self._connections.values()))

    def call(self, message: Message, patience: Patience = "bounded", seconds: float | None = None) -> Awaitable[Any]:
        """Gives the reply's result, or raises TimeoutError after `seconds`."""
        if detour := _detour():
            return detour.call(message, seconds, False)
        loop = asyncio.get_running_loop()
        connection = (self._connections.get(loop) or self._connect(loop))[0]
        if connection.backlog > MAX_BACKLOG:
            raise _overloaded()
        reply = connection.ask(message, patience)
        return reply if seconds is None else self._within(reply, seconds)

    async def block(self, function: Callable[[Settings], T]) -> T:
        """Runs a function that blocks, and tells it where the server is."""
        refuse_in_workflow("A client's call")
        if detour := _detour():
            return await detour.block(function, False)
        return await asyncio.to_thread(function, self.settings)

    async def close(self) -> None:
        self._let_go()
        await asyncio.sleep(0)

    def _let_go(self) -> None:
        connections, self._connections = self._connections, {}
        for loop, (_, keeper) in list(connections.items()):
            with suppress(RuntimeError):  # The loop is closed already.
                loop.call_soon_threadsafe(_advance, keeper)

    async def _within(self, reply: Awaitable[T], seconds: float) -> T:
        try:
            return await asyncio.wait_for(reply, seconds)
        except asyncio.TimeoutError:
            raise timed_out(seconds) from None

    def _connect(self, loop: asyncio.AbstractEventLoop) -> tuple[Connection, _Keeper]:
        refuse_in_workflow("A client's call")
        for other in list(self._connections):
            if other.is_closed():
                self._connections.pop(other, None)
        connection = Connection(self.settings)
        keeper = _keep_open(connection)
        _advance(keeper)
        self._connections[loop] = (connection, keeper)
        return connection, keeper


async def _keep_open(connection: Connection) -> _Keeper:
    """A loop finalizes a generator when it shuts down or the generator is dropped, so no client has to be closed."""
    try:
        yield
    finally:
        connection.close()


def _advance(keeper: _Keeper) -> None:
    with suppress(StopIteration, StopAsyncIteration):
        keeper.asend(None).send(None)


class BlockingSession(Session):
    """Its calls block and never suspend. One loop in a daemon thread carries those of the whole process."""

    async def call(self, message: Message, patience: Patience = "bounded", seconds: float | None = None) -> Any:
        refuse_in_workflow("A client's call")
        if detour := _detour():
            return await detour.call(message, seconds, True)
        loop = background_loop()
        replies: SimpleQueue[tuple[PawlError | None, Any]] = SimpleQueue()
        loop.call_soon_threadsafe(self._request, loop, message, patience, replies)
        try:
            error, result = replies.get(timeout=seconds)
        except BaseException as interruption:
            loop.call_soon_threadsafe(self._forget, loop, message)
            if isinstance(interruption, Empty):
                raise timed_out(seconds) from None
            raise
        if error:
            raise error
        return result

    async def block(self, function: Callable[[Settings], T]) -> T:
        refuse_in_workflow("A client's call")
        detour = _detour()
        return await detour.block(function, True) if detour else function(self.settings)

    async def close(self) -> None:
        self._let_go()

    def _request(
        self, loop: asyncio.AbstractEventLoop, message: Message, patience: Patience, replies: "SimpleQueue[Any]"
    ) -> None:
        try:
            connection = (self._connections.get(loop) or self._connect(loop))[0]
            if connection.backlog > MAX_BACKLOG:
                raise _overloaded()
            connection.request(message, patience, lambda *reply: replies.put(reply))
        except Exception as error:
            replies.put((error, None))

    def _forget(self, loop: asyncio.AbstractEventLoop, message: Message) -> None:
        if entry := self._connections.get(loop):
            entry[0].forget(message[1])
