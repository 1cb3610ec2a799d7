"""Keeps an agent's lease while its code blocks the event loop, and ends an agent that hangs.

A thread would not do, since one call into C can hold the interpreter's lock for minutes. So a small process listens for
the agent's beats on a pipe, and pulses over a connection of its own.
"""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path

from ..connection import Connection, Message, Settings, ignore
from .output import say

PULSE_SECONDS = 1
NOWHERE = 255
PULSES_BEFORE_RETURN = 5  # For longer than the agent takes to notice that its server is frozen.
_VARIABLE = "PAWL_AGENT_PULSE"
# From before the boot file's directory is added, whose files may have the names of standard modules.
_OWN_PATH = [*sys.path[1:], str(Path(__file__).parents[2])]

# Nothing is imported in the first second, when the agent needs the processor and its lease is new.
_PROGRAM = f"""
import sys; sys.path[:] = sys.argv[1:]
import select, signal
for number in signal.SIGINT, signal.SIGTERM: signal.signal(number, signal.SIG_IGN)
pipe = select.poll(); pipe.register(0, select.POLLHUP)
if not pipe.poll({PULSE_SECONDS * 1000}):
    from pawl.agent.pulse import keep; keep()
"""


class Pulse:
    """The agent's end."""

    def __init__(self, settings: Settings, agent: str, block_seconds: float) -> None:
        orders = json.dumps([astuple(settings), agent, block_seconds, os.getpid()])
        command = [sys.executable, "-S", "-c", _PROGRAM, *_OWN_PATH]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0, env={**os.environ, _VARIABLE: orders}
        )
        assert self._process.stdin
        self._pipe = self._process.stdin
        os.set_blocking(self._pipe.fileno(), False)

    def beat(self, place: int | None) -> None:
        """Says that the loop runs, and at which of the addresses the agent serves."""
        with suppress(OSError, ValueError):
            self._pipe.write(bytes([NOWHERE if place is None else min(place, NOWHERE)]))

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.wait()


class _Keeper:
    """The process's end."""

    def __init__(self, settings: Settings, agent: str, block_seconds: float, parent: int) -> None:
        self._agent, self._block_seconds, self._parent = agent, block_seconds, parent
        self._place = self._followed = NOWHERE
        self._missed_beats = self._pulses_apart = 0
        self._connection = Connection(settings, self)

    def opened(self) -> None:
        if self._connection.is_open and not self._is_parent_stopped():
            self._connection.request(["pulse", 0, self._agent], "once", ignore)

    def received(self, message: Message) -> None:
        pass

    def closed(self, cause: Exception) -> None:
        pass

    async def run(self) -> None:
        self._connection.loop.add_reader(0, self._hear)
        # The pipe stays open after the agent's end if a task has forked.
        while os.getppid() == self._parent:
            if self._missed_beats * PULSE_SECONDS >= self._block_seconds:
                say(
                    f"a task or workflow has blocked the event loop for over {self._block_seconds} s; ending the process"
                )
                # A container's first process survives this. It at least loses its lease.
                return os.kill(self._parent, signal.SIGKILL)
            self._follow()
            self.opened()
            self._missed_beats += not self._is_parent_stopped()
            await asyncio.sleep(PULSE_SECONDS)

    def _hear(self) -> None:
        if not (beats := os.read(0, 4096)):
            os._exit(0)
        self._missed_beats, self._place = 0, beats[-1]

    def _is_parent_stopped(self) -> bool:
        """An agent that a signal or a debugger has frozen must lose its lease."""
        with suppress(OSError):
            return Path(f"/proc/{self._parent}/stat").read_bytes().rpartition(b") ")[2][:1] in b"Tt"
        return False

    def _follow(self) -> None:
        """A blocked loop cannot know whether its server is still there, so the keeper then finds its own.

        Nor does it hurry back to one that it has left: closing a connection that is heard would cut the lease short.
        """
        if self._place == NOWHERE or self._missed_beats > 1:
            return
        self._pulses_apart = 0 if self._place == self._connection.place else self._pulses_apart + 1
        if self._place != self._followed or self._pulses_apart >= PULSES_BEFORE_RETURN:
            self._followed, self._pulses_apart = self._place, 0
            self._connection.move_to(self._place)


def keep() -> None:
    async def run() -> None:
        settings, *orders = json.loads(os.environ[_VARIABLE])
        await _Keeper(Settings(*settings), *orders).run()
        os._exit(0)

    asyncio.run(run())
