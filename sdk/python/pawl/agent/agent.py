"""Serves workflows and tasks over one connection, which it reopens whenever it is lost."""

from __future__ import annotations

import asyncio
import os
import secrets
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..connection import Connection, Credit, Message, Settings, ignore
from ..connection.trust import UntrustedError
from ..errors import PawlError, RefusedError
from ..jobs.job import Task, Workflow
from . import output
from .decider import Decider
from .declarations import Declaration, write_policies
from .output import count
from .pulse import PULSE_SECONDS, Pulse
from .rehearser import Rehearser
from .supervised import Post
from .tasks import TaskRunner

ACTIVATION_WINDOW = 512  # How many activations may be on their way here or unanswered.
SERVE_PATIENCE_SECONDS = 5


class Agent:
    """It starts on the running loop, in any thread.

    With `block_seconds`, a process of its own keeps its lease while the loop is blocked, and kills this one after that
    long. `serving` is set once the server has taken it, and `refused` gets the error if the server never will.
    """

    def __init__(
        self,
        settings: Settings,
        workflows: Mapping[str, Workflow[..., Any]],
        tasks: Mapping[str, Task[..., Any]],
        *,
        build: str | None = None,
        post: Post | None = None,
        queues: Sequence[str] | None = None,
        concurrency: int = 100,
        cache_size: int = 10_000,
        block_seconds: float | None = None,
        declares_schedules: bool = True,
        say: Callable[[str], None] = output.say,
    ) -> None:
        self.serving = asyncio.Event()
        self.refused: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._concurrency, self._say, self._post = concurrency, say, post
        self._offer: dict[str, Any] = {
            "agent": secrets.token_hex(6),
            "name": socket.gethostname() + (f":{post.supervisor}:{post.number}" if post else f":{os.getpid()}"),
            "rehearses": True,
            "build": build,
            "workflows": {name: [version.name for version in job.versions] for name, job in workflows.items()},
            "tasks": {name: job.wire_options for name, job in tasks.items()},
            "queues": list(queues) if queues else None,
            "policies": write_policies(workflows, tasks),
            # From then on it replaces no declaration, so an old build that reconnects cannot undo a new one's.
            "hasDeclared": False,
        }
        self._schedules = Declaration(workflows, tasks, self._refuse) if declares_schedules else None
        self._is_held_up = False  # The server is slow to store its policies, and gives it no work until then.
        self._is_draining = False
        self._is_drained = False  # By an operator, who can undo it.
        self._has_said_away = self._has_said_untrusted = self._has_said_idle = False

        self.connection = Connection(settings, self)
        self._credit = Credit(self.connection)
        self._decider = Decider(
            self.connection, self._credit, cache_size, workflows, lambda: {id for id, _, _ in self.runner.held}, say
        )
        self.runner: TaskRunner = TaskRunner(self.connection, self._credit, tasks, self._decider.offer, say)
        self._rehearser = Rehearser(self.connection, workflows)
        self._pulse = Pulse(settings, self._offer["agent"], block_seconds) if block_seconds else None
        self._timer = self.connection.loop.call_later(PULSE_SECONDS, self._tick)
        self._note_drained(bool(post and post.is_drained))

    @property
    def is_idle(self) -> bool:
        """Whether stopping now would cut nothing off."""
        is_waiting = self.connection.is_open and self.connection.backlog > 0 and not self._is_held_up
        return not self.runner.held and self._decider.is_idle and not is_waiting

    def drain(self) -> None:
        """Takes no more work."""
        self._is_draining = True
        if self.connection.is_open:
            self.connection.post(["drain"])
            # The reply comes after the work that is on its way, so until then the agent is not idle.
            self.connection.request(["pulse", 0, None], "once", ignore)

    async def stop(self) -> None:
        """Stops at once, and aborts the tasks that still run."""
        self._timer.cancel()
        self._decider.reset()
        self._rehearser.abandon()
        self.connection.close()
        self.runner.close()
        if self._pulse:
            self._pulse.close()
        await asyncio.sleep(0)

    def opened(self) -> None:
        connection = self.connection
        self._beat(connection.place)
        if self._schedules:
            self._schedules.send(connection)

        def held_up() -> None:
            self._is_held_up = True
            self._say("waiting for the server to store this agent's policies")

        def answered(error: PawlError | None, server_time: Any) -> None:
            patience.cancel()
            self._is_held_up = False
            if isinstance(error, RefusedError):
                self._refuse(error)
            elif not error:
                self._served(server_time)

        patience = connection.loop.call_later(SERVE_PATIENCE_SECONDS, held_up)
        offer = {**self._offer, "holding": list(self.runner.held), "drained": self._is_drained}
        connection.request(["serve", 0, offer], "once", answered)
        if self._is_draining:
            self.drain()
        else:
            self._credit.give(self._concurrency - self.runner.running, ACTIVATION_WINDOW)

    def received(self, message: Message) -> None:
        kind = message[0]
        if kind == "task":
            if self._is_draining or self._is_drained:
                self.runner.release(message)
            else:
                self.runner.run(message)
        elif kind == "activate":
            self._decider.activate(message)
        elif kind == "ask":
            self._decider.ask(message)
        elif kind == "abort":
            self.runner.abort(message)
        elif kind == "clock":
            self.runner.clock = message[1]
        elif kind in ("drained", "resumed"):
            self._note_drained(kind == "drained")
        elif kind == "rehearse":
            self._rehearser.rehearse(message)

    def closed(self, cause: Exception) -> None:
        self._beat(None)
        # Which decisions were stored is unknown. The server activates anew each instance that needs it.
        self._decider.reset()
        self._rehearser.abandon()
        if isinstance(cause, RefusedError):
            self._refuse(cause)
        elif not (self._has_said_untrusted if isinstance(cause, UntrustedError) else self._has_said_away):
            self._has_said_away = True
            self._has_said_untrusted |= isinstance(cause, UntrustedError)
            self._say(f"waiting for a server at {', '.join(self.connection.settings.urls)} ({cause})")

    def _note_drained(self, is_drained: bool) -> None:
        if is_drained != self._is_drained:
            self._is_drained, self._has_said_idle = is_drained, False
            if self._post:
                self._post.report("drained", is_drained)
            drained = f"drained: taking no new work; tasks still running: {self.runner.running}"
            self._say(drained if is_drained else "no longer drained")
            self._say_if_idle()

    def _served(self, server_time: float) -> None:
        offer, settings = self._offer, self.connection.settings
        offer["hasDeclared"], self._has_said_away, self._has_said_untrusted = True, False, False
        self.runner.clock_offset = round(server_time - time.time() * 1000)
        served = f"{count(len(offer['workflows']), 'workflow')} and {count(len(offer['tasks']), 'task')}"
        if queues := offer["queues"]:
            served += f" from {'queues' if len(queues) > 1 else 'queue'} {', '.join(queues)}"
        at = f", at {settings.urls[self.connection.place]}" if len(settings.urls) > 1 else ""
        space = "its token's default namespace" if settings.follows_token else f"namespace {settings.namespace}"
        self._say(f"serving {served} in {space}, as build {offer['build']}{at}")
        self.serving.set()

    def _refuse(self, error: Exception) -> None:
        if not self.refused.done():
            self.refused.set_result(error)

    def _beat(self, place: int | None) -> None:
        if self._pulse:
            self._pulse.beat(place)

    def _tick(self) -> None:
        connection = self.connection
        self._timer = connection.loop.call_later(PULSE_SECONDS, self._tick)
        self._beat(connection.place if connection.is_open else None)
        connection.probe()
        self._say_if_idle()

    def _say_if_idle(self) -> None:
        if self._is_drained and not self._has_said_idle and self.is_idle:
            self._has_said_idle = True
            self._say("idle, and safe to stop")
