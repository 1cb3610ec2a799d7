"""One WebSocket: the sans-I/O protocol of `websockets` on an asyncio transport. It never goes through a proxy."""

import asyncio
import json
import logging
import socket
import ssl
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import Any

from websockets.client import ClientProtocol
from websockets.datastructures import Headers
from websockets.frames import Frame, Opcode
from websockets.http11 import Response
from websockets.protocol import State
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from ..errors import PawlError, RefusedError
from .addresses import addresses_of
from .settings import Settings
from .trust import tls_context, untrusted

MAX_INCOMING_BYTES = 256 << 20
MAX_REFUSAL_BYTES = 4096
KEEP_ALIVE_SECONDS = 10
LONGEST_RETRY_AFTER = 300
SHORTEST_SECRET = 8  # A shorter token is a placeholder, and hiding it would garble words.
# The server reads headers as UTF-8. Newer releases of the library write them as Latin-1.
HEADER_ENCODING = "utf-8" if "é".encode() in Headers(name="é").serialize() else "latin-1"
# In a program that logs at the DEBUG level, the library would log the token.
_QUIET = logging.getLogger("pawl.websocket")
_QUIET.disabled = True


def _seconds_until(retry_after: str) -> float:
    try:
        return (
            int(retry_after) if retry_after.isdigit() else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return 0


def refusal(
    url: str, status: int, body: bytes | bytearray, token: str | None = None, retry_after: str = ""
) -> PawlError:
    """The error for an HTTP answer. It is a RefusedError if trying again will not help."""
    try:
        problem = json.loads(body)
        detail, code = problem["detail"], problem["code"]
    except (ValueError, TypeError, KeyError):
        # A proxy, or another program on that port, answers in its own way.
        detail, code = body[:MAX_REFUSAL_BYTES].decode(errors="replace"), None
    if token and len(token) >= SHORTEST_SECRET:
        detail = str(detail).replace(token, "[token]")
    if status == 401:
        detail = f"{detail} ({'check' if token else 'set'} PAWL_TOKEN)"
    is_final = status < 500 and status not in (408, 429)
    error = (RefusedError if is_final else PawlError)(f"{url} answered with status {status}: {detail}")
    error.status, error.code = status, code
    error.retry_after = min(max(_seconds_until(retry_after), 0), LONGEST_RETRY_AFTER)
    return error


class Socket(asyncio.Protocol):
    """`ended` gets the cause, whether or not the socket ever opened."""

    def __init__(self, url: str, settings: Settings, opened: Callable[[], None], received: Callable[[bytes], None]):
        self.ended: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self.bytes_read = 0
        self._url, self._opened, self._received = url, opened, received
        self._settings = settings
        self._uri = parse_uri(f"ws{url.removeprefix('http')}/v1/connect")
        self._protocol = ClientProtocol(
            self._uri, subprotocols=[Subprotocol("pawl.v1")], max_size=MAX_INCOMING_BYTES, logger=_QUIET
        )
        self._headers = {name: value.encode().decode(HEADER_ENCODING) for name, value in settings.headers.items()}
        self._transport: asyncio.Transport | None = None
        self._fragments: list[bytes] = []

    def open(self, seconds: float) -> None:
        loop = self.ended.get_loop()
        self._deadline = loop.call_later(seconds, self.end, TimeoutError("the handshake timed out"))
        self._connecting = loop.create_task(self._connect(loop))

    def send(self, frame: bytes) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_binary(frame)
            self._write()

    def end(self, cause: Exception) -> None:
        if self.ended.done():
            return
        self.ended.set_result(cause)
        self._deadline.cancel()
        self._connecting.cancel()
        if self._transport:
            self._transport.abort()

    async def _connect(self, loop: asyncio.AbstractEventLoop) -> None:
        host, port, is_secure = self._uri.host, self._uri.port, self._uri.secure
        try:
            tls: dict[str, Any] = (
                {"ssl": tls_context(self._settings.ca_file), "server_hostname": host} if is_secure else {}
            )
            addresses = await addresses_of(host, port)
            failures: list[Exception] = []
            for address in addresses:
                try:
                    await loop.create_connection(lambda: self, address, port, **tls)
                except ssl.SSLCertVerificationError as error:
                    failures.append(untrusted(self._url, error))
                except OSError as error:
                    failures.append(error)
                else:
                    return
            # An address that was reached says more than one at which nothing listens.
            self.end(min(failures, key=lambda failure: isinstance(failure, ConnectionRefusedError)))
        except Exception as error:
            self.end(error)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport
        if self.ended.done():
            return transport.abort()
        raw = transport.get_extra_info("socket")
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if hasattr(socket, "TCP_KEEPIDLE"):
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, KEEP_ALIVE_SECONDS)
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 1)
        request = self._protocol.connect()
        # The settings have checked these. Some releases of the library refuse a namespace beyond Latin-1.
        add_header = getattr(request.headers, "set_insecure", request.headers.__setitem__)
        for name, value in self._headers.items():
            add_header(name, value)
        self._protocol.send_request(request)
        self._write()

    def data_received(self, data: bytes) -> None:
        self.bytes_read += len(data)
        self._protocol.receive_data(data)
        self._handle_events()

    def eof_received(self) -> None:
        self._protocol.receive_eof()
        self._handle_events()

    def connection_lost(self, error: Exception | None) -> None:
        self.end(error or ConnectionError("the connection was closed"))

    def _handle_events(self) -> None:
        protocol = self._protocol
        for event in protocol.events_received():
            if isinstance(event, Frame):
                if event.opcode is Opcode.BINARY or event.opcode is Opcode.CONT:
                    self._fragments.append(event.data)  # type: ignore[arg-type]
                    if event.fin:
                        fragments, self._fragments = self._fragments, []
                        self._received(b"".join(fragments))
            elif protocol.handshake_exc is None:
                self._deadline.cancel()
                self._opened()
            elif isinstance(event, Response) and event.status_code != 101:
                after = "".join(event.headers.get_all("Retry-After")[:1])
                self.end(refusal(self._url, event.status_code, event.body or b"", self._settings.token, after))
        self._write()
        if protocol.state is not State.OPEN and (protocol.handshake_exc or protocol.close_sent):
            self.end(protocol.handshake_exc or protocol.parser_exc or ConnectionError("the connection was closed"))

    def _write(self) -> None:
        for data in self._protocol.data_to_send():
            if data and self._transport and not self._transport.is_closing():
                self._transport.write(data)
