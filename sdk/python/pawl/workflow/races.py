"""An event wait that has lost a race must not swallow the next event."""

from __future__ import annotations

import asyncio
from typing import Any, cast

from .execution import Execution, Step
from .failure import Command
from .loop import Task


class _RacingTask(Task):
    """A task that is nothing but an event wait.

    Its step is cancelled when the last code that waited for it gives up, as `asyncio.wait` does with those that are
    pending. The step is given anew, to the first deadline, if the code comes back to the task.
    """

    execution: Execution
    step: Step
    command: Command
    since: int
    left_at: int | None = None
    """The delivery during which its step was cancelled."""

    def remove_done_callback(self, callback: Any, /) -> int:
        removed = super().remove_done_callback(callback)
        # The loop's own callback stays.
        if removed and len(self._callbacks or ()) == 1 and self.execution.withdraw(self.step):
            self.left_at = self.execution.deliveries
        return removed

    def add_done_callback(self, callback: Any, /, **options: Any) -> None:
        self._resume()
        super().add_done_callback(callback, **options)

    def done(self) -> bool:
        # asyncio.wait itself asks as it gives up, and a query must change nothing.
        if self.left_at != self.execution.deliveries and self.execution.turn:
            self._resume()
        return super().done()

    def _resume(self) -> None:
        execution, step = self.execution, self.step
        if self.left_at is not None and not step.future.done():
            self.left_at = None
            step.number = execution.next_step
            if execution.issue([*self.command[:5], {**(self.command[5] or {}), "since": self.since}]):
                execution.open[step.number] = step


def join_races(execution: Execution, task: asyncio.Task[Any], step: Step, command: Command) -> None:
    if type(task) is Task:
        task.__class__ = _RacingTask
        racing = cast(_RacingTask, task)
        racing.execution, racing.step, racing.command, racing.since = execution, step, command, execution.clock
