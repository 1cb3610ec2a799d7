"""`--processes`: runs the same command several times over, and keeps those processes running."""

import asyncio
import dataclasses
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from .output import OWN_PREFIX, say
from .process import on_stop_signal
from .supervised import POST_VARIABLE, Post

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30
HEALTHY_SECONDS = 60  # A process that has lived this long was not in a loop of crashes.
LAST_OUTPUT_SECONDS = 1  # A program that a dead process has started may keep its output open for ever.
MAX_LINE_BYTES = 16 * 1024 * 1024

_writing = threading.Lock()


def _in_thread(function: Callable[..., object], *args: Any) -> threading.Thread:
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread


def _forward_lines(source: IO[bytes], target: IO[bytes], number: int | None = None) -> None:
    """Passes on only whole lines, so that those of different processes do not mix. An agent's own get its number."""
    own = OWN_PREFIX.encode()
    with source:
        while line := source.readline(MAX_LINE_BYTES):
            if len(line) < MAX_LINE_BYTES and not line.endswith(b"\n"):
                line += b"\n"
            if number and line.startswith(own):
                line = b"%s[%d] %s" % (own, number, line[len(own) :])
            with _writing, suppress(OSError):
                target.write(line)
                target.flush()


def _read_reports(channel: socket.socket, news: dict[str, Any]) -> None:
    # A process may be killed in the middle of a report.
    with channel, channel.makefile() as lines, suppress(ValueError):
        for line in lines:
            news.update(json.loads(line))


class _Supervisor:
    def __init__(self) -> None:
        self.status = 0
        self.children: set[subprocess.Popen[bytes]] = set()
        self._stopping = threading.Event()

    def stop(self) -> None:
        if not self._stopping.is_set():
            self._stopping.set()
            for child in list(self.children):
                child.terminate()

    def keep_running(self, post: Post) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            began = time.monotonic()
            status, ending, news = self._run_once(post)
            hopeless = news.get("hopeless")
            post.is_drained = news.get("drained", post.is_drained)
            with _writing:
                if self._stopping.is_set():
                    return
                # Code that breaks on disk later is no reason to stop the processes that still have the old one.
                if hopeless if "booted" in news else not pause:
                    say(hopeless or f"process {post.number} {ending} while it was loading the boot file")
                    self.status = max(status, 1)
                    return self.stop()
                is_in_loop = pause and time.monotonic() - began < HEALTHY_SECONDS
                pause = min(2 * pause, LONGEST_PAUSE) if is_in_loop else FIRST_PAUSE
                if hopeless:
                    say(hopeless)
                say(f"process {post.number} {ending}; starting it again in {pause:g} s")

    def _run_once(self, post: Post) -> tuple[int, str, dict[str, Any]]:
        """Gives its exit status, that in words, and what it has reported."""
        try:
            channel, theirs = socket.socketpair()
            with theirs:
                post.channel = theirs.fileno()
                child = subprocess.Popen(
                    [sys.executable, *sys.orig_argv[1:]],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    pass_fds=[post.channel],
                    env={**os.environ, POST_VARIABLE: json.dumps(dataclasses.asdict(post))},
                )
        except OSError as error:
            return 1, f"could not be started ({error})", {}
        self.children.add(child)
        if self._stopping.is_set():
            child.terminate()
        news: dict[str, Any] = {}
        readers = [
            _in_thread(_read_reports, channel, news),
            _in_thread(_forward_lines, child.stdout, sys.stdout.buffer),
            _in_thread(_forward_lines, child.stderr, sys.stderr.buffer, post.number),
        ]
        status = child.wait()
        self.children.remove(child)
        deadline = time.monotonic() + LAST_OUTPUT_SECONDS
        for reader in readers:
            reader.join(deadline - time.monotonic())
        names = {-each.value: f"was ended by {each.name}" for each in signal.Signals}
        return status, names.get(status, f"exited with {status}"), news


async def supervise(processes: int) -> int:
    """Gives the exit status. However this process ends, the others notice and end too."""
    supervisor = _Supervisor()
    on_stop_signal(supervisor.stop)
    posts = [Post(os.getpid(), number) for number in range(1, processes + 1)]
    for thread in [_in_thread(supervisor.keep_running, post) for post in posts]:
        await asyncio.to_thread(thread.join)
    return supervisor.status
