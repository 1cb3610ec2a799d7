"""The process `pawl sandbox`, and its HTTP API."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from secrets import token_hex
from urllib.parse import quote, urlsplit

from ..connection import Settings
from ..connection.socket import refusal
from ..errors import PawlError

File = str | os.PathLike[str]


class Sandbox:
    """It ends when its standard input closes, and so however this process ends."""

    def __init__(self, binary: File | None, args: Sequence[str]) -> None:
        binary = binary or os.environ.get("PAWL_BIN") or "pawl"
        try:
            # In a session of its own, it survives a Ctrl-C that is meant for a debugger.
            self.process = subprocess.Popen(
                [binary, "sandbox", *args], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            advice = "Put pawl on the PATH, or give its path in PAWL_BIN"
            raise PawlError(f"The test kit cannot run {binary}: {error.strerror}. {advice}") from None
        assert self.process.stdout
        listening = re.match(rb"Pawl is listening on (\S+)", self.process.stdout.readline())
        if not listening:
            self.process.communicate()
            raise PawlError(f"`{binary} sandbox` has ended with status {self.process.returncode}. See its stderr")
        self.url = listening[1].decode()

    def stop(self) -> None:
        """It has nothing to save, and would wait for agents whose loop this call may be blocking."""
        with self.process:
            self.process.kill()


def fetch(settings: Settings, path: str, body: bytes | None = None, type: str = "application/json") -> bytes:
    with closing(HTTPConnection(urlsplit(settings.urls[0]).netloc)) as connection:
        connection.request("GET" if body is None else "POST", quote(path), body, {"Content-Type": type})
        response = connection.getresponse()
        answer = response.read()
    if response.status >= 300:
        raise refusal("The sandbox", response.status, answer)
    return answer


def deploy(settings: Settings, files: Sequence[File]) -> None:
    boundary, body = token_hex(), b""
    for path in map(Path, files):
        name = re.sub(r'["\\\r\n]', "_", path.name)
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
        body += head.encode() + path.read_bytes() + b"\r\n"
    fetch(settings, "/v1/deployments", body + f"--{boundary}--".encode(), f"multipart/form-data; boundary={boundary}")
