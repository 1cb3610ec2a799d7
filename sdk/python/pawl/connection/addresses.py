"""Looks up a host without the loop's executor, which tasks may fill, and which closes when the main thread ends."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from ipaddress import ip_address


async def addresses_of(host: str, port: int) -> list[str]:
    with suppress(ValueError):
        return [str(ip_address(host))]
    found: Future[list[str]] = Future()
    found.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            found.set_result([str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)])
        except Exception as error:
            found.set_exception(error)

    try:
        threading.Thread(target=look_up, name="pawl-lookup", daemon=True).start()
    except RuntimeError:  # No thread can be started any more.
        look_up()
    return await asyncio.wrap_future(found)
