"""How the agent's process is told to stop, and ends."""

import asyncio
import atexit
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from .output import say
from .supervised import own_post

SAME_SIGNAL_SECONDS = 1  # Ctrl-C reaches the agent twice when a parent passes it on.
CLEAN_UP_SECONDS = 5


def end(status: int, line: str | None = None) -> NoReturn:
    """Runs the `atexit` functions, for a while. It waits for no thread and no task, as sys.exit() would."""
    if line and status and (post := own_post()):
        # It would happen to each of the supervisor's processes, so the supervisor says it, once.
        post.report("hopeless", line)
    elif line:
        say(line)
    with suppress(RuntimeError):  # No thread can be started any more.
        threading.Timer(CLEAN_UP_SECONDS, _exit, [status]).start()
        # Python would close process pools here. Otherwise multiprocessing's `atexit` waits for their workers in vain.
        if close_pools := getattr(sys.modules.get("concurrent.futures.process"), "_python_exit", None):
            closing = threading.Thread(target=close_pools, daemon=True)
            closing.start()
            closing.join(CLEAN_UP_SECONDS / 2)
    atexit._run_exitfuncs()
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError, ValueError, AttributeError):
            stream.flush()
    _exit(status)


def _exit(status: int) -> NoReturn:
    """The workers of a process pool would wait for their parent for ever."""
    try:
        if multiprocessing := sys.modules.get("multiprocessing"):
            for child in multiprocessing.active_children():
                child.kill()
    finally:
        os._exit(status)


def on_stop_signal(stop: Callable[[], object]) -> None:
    """The first SIGTERM or SIGINT calls `stop` on the running loop. A later one ends the process, even if blocked."""
    loop, pid = asyncio.get_running_loop(), os.getpid()
    first: float | None = None

    def handle(number: int, _: object) -> None:
        nonlocal first
        if os.getpid() != pid:
            # A task has forked, as multiprocessing does, and expects the signal to end the child.
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif first is None:
            first = time.monotonic()
            loop.call_soon_threadsafe(stop)
        elif time.monotonic() - first > SAME_SIGNAL_SECONDS:
            with suppress(RuntimeError):  # The signal has interrupted a write to stderr.
                say("stopped without waiting")
            _exit(1)

    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, handle)
