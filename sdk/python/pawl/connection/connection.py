"""Requests and replies, with one frame for each turn of the event loop, over a socket that is reopened as needed."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextvars import Context, copy_context
from typing import Any, Literal, Protocol

from msgpack import Packer, unpackb

from ..errors import InvalidArgumentError, KeyInUseError, PawlError, RefusedError, UnavailableError
from .failover import Failover
from .frames import FRAME_BYTES, check_fit, frames_of
from .settings import Settings
from .socket import Socket
from .trust import UntrustedError

SLICE_MESSAGES = 96  # An agent answers after this many, so that it and the server work at the same time.
FIRST_PAUSE = 0.02
LONGEST_PAUSE = 0.25
UNTRUSTED_PAUSE = 2  # A certificate takes a person to mend.
SHORT_PATIENCE = 10  # Seconds for which a request is repeated while the server has never answered, or answers 503.
RESTART_PATIENCE = 60  # The same, while a server that was there is away.
MAX_FORGOTTEN = 10_000  # The server keeps a wait for a result until its connection ends, and takes only so many.

Message = list[Any]
Reply = Callable[[PawlError | None, Any], None]
# What becomes of a request on a lost connection or a 503: it fails, or is repeated for a while, or without end.
Patience = Literal["once", "bounded", "endless"]


def ignore(error: PawlError | None, result: Any) -> None:
    """For a request whose reply changes nothing."""


class Listener(Protocol):
    """A connection with a listener stays open. One without opens when there is a request."""

    def opened(self) -> None:
        """What this sends goes ahead of the requests that are repeated."""

    def received(self, message: Message) -> None:
        """Any message but a reply."""

    def closed(self, cause: Exception) -> None:
        """The connection was lost, or could not be made."""


def _error_of(status: int, code: str, detail: str, id: str | None = None, *_: object) -> PawlError:
    error = RefusedError(detail) if status < 500 else PawlError(detail)
    if code == "key-in-use" and id:
        error = KeyInUseError(detail)
        error.id = id
    error.status, error.code = status, code
    return error


class Connection:
    """It belongs to the loop that is running when it is made, and to that loop's thread."""

    def __init__(self, settings: Settings, listener: Listener | None = None) -> None:
        self.settings = settings
        self.loop = asyncio.get_running_loop()
        self.is_open = False
        self.backlog = 0  # The bytes of the requests that await a reply.
        self.late: Message | None = None  # See post_late.
        self._late_index = 0
        self._listener = listener
        self._failover = Failover(len(settings.urls), lambda: bool(listener or self.backlog), self.probe, self._leave)
        # Callbacks keep and see no variable of a caller that merely came first.
        self._context = copy_context() if listener else Context()
        self._packer = Packer()
        self._pack = self._packer.pack
        self._requests: dict[int, tuple[bytes, Reply, Patience]] = {}
        self._trouble_since: dict[int, float] = {}
        self._last_request = self._forgotten = 0
        self._outbox: list[bytes] = []
        self._unread: deque[Message] = deque()
        self._socket: Socket | None = None  # Also while it opens, and during the pause after it has ended.
        self._is_flush_due = self._has_opened = self._is_closed = False
        self._pause = FIRST_PAUSE
        self._untrusted = 0  # How many attempts in a row have met a bad certificate.
        self._retry_after = 0.0  # The longest in this round of the addresses.
        if listener:
            self._context.copy().run(self._connect)

    @property
    def place(self) -> int:
        """Which of the addresses it is at, or is trying."""
        return self._failover.place

    def move_to(self, place: int) -> None:
        if place != self.place:
            self._failover.prefer(place)
            self._leave("another address is preferred")

    def request(self, message: Message, patience: Patience, done: Reply) -> None:
        """
        Sends a request, and fills in its number. `done` is called once, and never before this returns.
        Raises InvalidArgumentError, with nothing sent, if the message is too large for a frame or has invalid text.
        """
        message[1] = number = self._last_request = self._last_request + 1
        try:
            packed = self._pack(message)
        except (ValueError, TypeError, OverflowError) as error:
            raise InvalidArgumentError(f"A {message[0]} request cannot be sent: {error}") from None
        size = len(packed)
        if size > FRAME_BYTES:
            check_fit(message, packed)
        self._requests[number] = (packed, done, patience)
        self.backlog += size
        if self.is_open:
            self._outbox.append(packed)
            if not self._is_flush_due:
                self._flush_soon()
        elif self._is_closed:
            self.loop.call_soon(self.close)
        elif not self._socket:
            self._context.copy().run(self._connect)

    async def ask(self, message: Message, patience: Patience = "bounded") -> Any:
        """`request`, awaited. If it is cancelled, the request is not repeated any more."""
        future = self.loop.create_future()

        def done(error: PawlError | None, result: Any) -> None:
            if not future.done():
                future.set_exception(error) if error else future.set_result(result)

        self.request(message, patience, done)
        try:
            return await future
        except asyncio.CancelledError:
            self.forget(message[1])
            raise

    def forget(self, number: int) -> None:
        """Nobody waits for that request any more."""
        if self._take(number):
            self._forgotten += 1
            if self._forgotten > MAX_FORGOTTEN and not self._listener:
                self._leave("it holds many waits that have been given up")

    def post(self, message: Message) -> None:
        """Sends a message that has no reply, if the connection is open."""
        self._send(self._pack(message))

    def post_late(self, message: Message) -> Message:
        """`post` for one small message of each frame, which may be changed for as long as it is `late`."""
        if self.is_open:
            self.late, self._late_index = message, len(self._outbox)
            self._send(b"")
        return message

    def close(self) -> None:
        """For good. Requests that have no reply yet fail."""
        self._is_closed, self._listener = True, None
        self.is_open = False
        self._leave("the client was closed")
        for number in list(self._requests):
            self._fail(number, UnavailableError("The client is closed. The call may or may not have applied."))

    def _send(self, packed: bytes) -> None:
        if self.is_open:
            self._outbox.append(packed)
            if not self._is_flush_due:
                self._flush_soon()

    def _flush_soon(self) -> None:
        self._is_flush_due = True
        self.loop.call_soon(self._flush, context=self._context)

    def _flush(self) -> None:
        self._is_flush_due = False
        outbox, self._outbox = self._outbox, []
        if self.late:
            outbox[self._late_index], self.late = self._pack(self.late), None
        if outbox and self._socket:
            for frame in frames_of(outbox, self._packer):
                self._socket.send(frame)
        if self._unread:
            self._read_slice()

    def probe(self) -> None:
        """Sends something that a living server answers, and that keeps the lease of an agent on this connection."""
        self._last_request += 1
        self.post(["pulse", self._last_request, None])

    def _connect(self) -> None:
        if not self._is_closed:
            self._socket = Socket(self.settings.urls[self.place], self.settings, self._opened, self._received)
            self._socket.ended.add_done_callback(self._ended)
            self._socket.open(self._failover.handshake_seconds)

    def _leave(self, reason: str) -> None:
        if self._socket:
            self._socket.end(ConnectionError(f"{self.settings.urls[self.place]} was left because {reason}"))

    def _opened(self) -> None:
        assert self._socket
        self._failover.opened(self._socket)
        self.is_open = self._has_opened = True
        self._forgotten = self._retry_after = 0
        waiting = list(self._requests.values())
        if self._listener:
            self._listener.opened()
        for packed, _, _ in waiting:
            self._send(packed)

    def _received(self, frame: bytes) -> None:
        self._pause = FIRST_PAUSE
        self._failover.answered()
        is_reading = bool(self._unread)
        self._unread.extend(unpackb(frame, unicode_errors="replace"))
        if not is_reading:
            self._read_slice()

    def _read_slice(self) -> None:
        """What a slice leads to leaves before the next one is read, so that the server can work meanwhile."""
        unread, requests, listener = self._unread, self._requests, self._listener
        try:
            for _ in range(min(len(unread), SLICE_MESSAGES) if listener else len(unread)):
                message = unread.popleft()
                kind = message[0]
                if kind == "ok":
                    if request := requests.pop(message[1], None):
                        self.backlog -= len(request[0])
                        if self._trouble_since:
                            self._trouble_since.pop(message[1], None)
                        if listener:
                            # An agent pays for a move with its live functions, so it stays where any work gets done.
                            self._failover.refused_since = None
                        request[1](None, message[2] if len(message) > 2 else None)
                elif kind == "error":
                    self._refused(message[1], _error_of(*message[2:]))
                elif listener:
                    listener.received(message)
        finally:
            if unread and not self._is_flush_due:
                self._flush_soon()

    def _take(self, number: int) -> Reply | None:
        if not (request := self._requests.pop(number, None)):
            return None
        self.backlog -= len(request[0])
        self._trouble_since.pop(number, None)
        return request[1]

    def _fail(self, number: int, error: PawlError) -> None:
        if done := self._take(number):
            done(error, None)

    def _refused(self, number: int, error: PawlError) -> None:
        if error.status == 503 and error.code != "busy":
            self._failover.refused(str(error))
        if error.status == 503 and number in self._requests and self._may_repeat(number, SHORT_PATIENCE):
            self.loop.call_later(LONGEST_PAUSE, self._repeat, number, self._socket)
        else:
            self._fail(number, error)

    def _repeat(self, number: int, socket: Socket | None) -> None:
        # A new connection has repeated it already.
        if socket is self._socket and number in self._requests:
            self._send(self._requests[number][0])

    def _seconds(self, default: float) -> float:
        return default if self.settings.timeout is None else self.settings.timeout

    def _may_repeat(self, number: int, default_seconds: float) -> bool:
        patience, now = self._requests[number][2], self.loop.time()
        if patience == "once" or (patience == "endless" and self._has_opened):
            return patience != "once"
        return now - self._trouble_since.setdefault(number, now) + self._retry_after < self._seconds(default_seconds)

    def _ended(self, ended: "asyncio.Future[Exception]") -> None:
        cause = ended.result()
        while self._unread:
            self._read_slice()
        self.is_open, self.late, self._outbox = False, None, []
        has_tried_all = self._failover.closed()
        if self._listener:
            self._listener.closed(cause)
        self._untrusted = self._untrusted + 1 if isinstance(cause, UntrustedError) else 0
        self._retry_after = max(self._retry_after, getattr(cause, "retry_after", 0))
        self._fail_hopeless_requests(cause, has_tried_all)
        pause = max(UNTRUSTED_PAUSE if self._trusts_none else self._pause, self._retry_after)
        if self._listener or self._requests:
            self.loop.call_later(pause if has_tried_all else 0, self._connect)
        else:
            self._socket = None
        if has_tried_all:
            self._pause = min(self._pause * 2, LONGEST_PAUSE)
            self._retry_after = 0

    @property
    def _trusts_none(self) -> bool:
        return self._untrusted >= len(self.settings.urls)

    def _fail_hopeless_requests(self, cause: Exception, has_tried_all: bool) -> None:
        seconds = RESTART_PATIENCE if self._has_opened else SHORT_PATIENCE
        advice = (
            "The call may or may not have applied."
            if self._has_opened
            else 'Start one with "pawl serve", or set PAWL_URL.'
        )
        urls = ", ".join(self.settings.urls)
        text = f"No Pawl server answered at {urls} for {self._seconds(seconds):g} s ({cause}). {advice}"
        if getattr(cause, "retry_after", 0):
            text = str(cause)
        is_final = (isinstance(cause, RefusedError) or self._trusts_none) and not self._listener
        for number, (_, _, patience) in list(self._requests.items()):
            if isinstance(cause, PawlError) and is_final:
                self._fail(number, cause)
            elif (
                number in self._requests
                and not self._may_repeat(number, seconds)
                and (has_tried_all or patience == "once")
            ):
                self._fail(number, UnavailableError(text))


class Credit:
    """Sums the credit that is given between two frames into one message, in the place of the first gift."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def give(self, tasks: int, activations: int) -> None:
        message = self._connection.late or self._connection.post_late(["credit", 0, 0])
        message[1] += tasks
        message[2] += activations
