"""What a running task knows of itself."""

from __future__ import annotations

import json
import threading
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from ..errors import PawlError
from .options import Duration, seconds_of

aborts = threading.Condition()


def parse_time(text: str) -> datetime:
    """Reads a time of the server's. Python 3.10 does not know the Z."""
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


@dataclass(frozen=True)
class ScheduleOrigin:
    """The schedule that has started an instance, and the time that it was due."""

    name: str
    due_at: datetime

    @staticmethod
    def parse(text: str | None) -> ScheduleOrigin | None:
        origin = json.loads(text) if text else None
        return ScheduleOrigin(origin["name"], parse_time(origin["dueAt"])) if origin else None


class TaskContext:
    """One attempt of a task, read from its `task` message."""

    abort_reason: str | None = None
    """Once it should stop: "timeout", "cancelling", "cancelled", "killed" or "lost"."""

    def __init__(self, message: list[Any]) -> None:
        self._message = message

    def _field(self, index: int) -> Any:
        return self._message[index] if index < len(self._message) else None

    @property
    def idempotency_key(self) -> str:
        """The same on every attempt. Pass it to the service that the task calls, so that nothing applies twice."""
        return f"{self._message[1]}.{self._message[2]}"

    @property
    def attempt(self) -> int:
        """Counts from 1, and rises each time that the task is handed out."""
        return int(self._message[3])

    @property
    def retry_index(self) -> int:
        """One more than the failures so far. A retry by hand starts it again."""
        return int(self._field(6) or 0) + 1

    @property
    def traceparent(self) -> str | None:
        """With `tracestate`, the W3C trace context that the instance was started in."""
        return cast("str | None", (self._field(7) or [None])[0])

    @property
    def tracestate(self) -> str | None:
        return cast("str | None", (self._field(7) or [None, None])[1])

    @property
    def schedule(self) -> ScheduleOrigin | None:
        """Set if a schedule has started this task on its own."""
        return ScheduleOrigin.parse(self._field(8))

    @property
    def is_aborted(self) -> bool:
        return self.abort_reason is not None

    def wait_for_abort(self, timeout: Duration | None = None) -> bool:
        """For a plain task: a sleep that an abort cuts short. Returns `is_aborted`."""
        with aborts:
            return aborts.wait_for(lambda: self.is_aborted, None if timeout is None else seconds_of(timeout, "A wait"))

    def set_timeout(self, timeout: Duration) -> None:
        """Sets this attempt's time limit, counted from its start. A task that no agent runs has none."""

    def abort(self, reason: str) -> None:
        with aborts:
            self.abort_reason = reason
            aborts.notify_all()


running_task: ContextVar[TaskContext | None] = ContextVar("pawl.task", default=None)


def task_context() -> TaskContext:
    """The context of the calling task."""
    if context := running_task.get():
        return context
    raise PawlError("task_context() can be called only inside a task")
