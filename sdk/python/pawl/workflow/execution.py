"""One instance's live function. It does no I/O: outcomes go in and commands come out, live or in a replay."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import inspect
import json
import math
import random
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import CancelledError, CompletedAnyway, KilledError
from ..values import decode_error
from .blocking import guard_drivers
from .ending import Ending, is_answer
from .failure import Command, Failure, Frame, Place, modified, not_durable
from .loop import Task
from .talk import Talk

if TYPE_CHECKING:
    from ..jobs.job import Workflow

Item = list[Any]
Outcome = list[Any]
"""["outcome", ref, status, time, value, name, extra], in full. `extra` is an update's id, or the attempt of a result
that this agent has produced and the server has yet to confirm."""

CANCELLATION = -(2**53 - 1)
"""The ref of a workflow's own cancellation."""

_END_OF_SLEEP = vars(asyncio.futures)["_set_result_unless_cancelled"]
_EMPTY_CONTEXT = contextvars.Context()


class _CountingMain(Task):
    """Before 3.11 a plain task does not count its cancellations."""

    __hash__ = object.__hash__


_Main = asyncio.Task if sys.version_info >= (3, 11) else _CountingMain


def padded(item: Item, length: int) -> Item:
    """The server leaves trailing fields out."""
    return item if len(item) >= length else item + [None] * (length - len(item))


def describe_wait(events: Sequence[str] | None, time: Sequence[tuple[str, float | str]]) -> str:
    parts = [[method, int(n) if isinstance(n, float) and n.is_integer() else n] for method, n in time]
    description = {name: value for name, value in (("events", events), ("time", parts)) if value}
    return json.dumps(description, separators=(",", ":"), ensure_ascii=False)


class Turn:
    """What one turn did."""

    __slots__ = ("commands", "delivered", "logs")

    def __init__(self) -> None:
        self.delivered: list[Any] = []
        self.commands: list[Command] = []
        self.logs: list[str] | None = None


class Step:
    """A command that has an outcome. Its future gives a value's text, an event's name and text, or None."""

    __slots__ = ("completed", "future", "number")
    future: asyncio.Future[Any]
    number: int
    completed: str | None
    """Set only if it has given its result although the workflow is cancelled."""


class _Timer:
    """What `call_later` gives: a wait on the server."""

    def __init__(self, execution: Execution, delay: float, callback: Any, args: tuple[Any, ...], context: Any) -> None:
        self._execution, self._callback, self._args = execution, callback, args
        self._when = execution.time() + delay
        time = [] if delay == math.inf else [("seconds", round(delay, 3))]
        self._step = execution.perform(["wait", None, None, describe_wait(None, time), None])
        self._step.future.add_done_callback(self._fire, context=context or contextvars.copy_context())

    def _fire(self, future: asyncio.Future[Any]) -> None:
        if future.cancelled():
            if self._callback is _END_OF_SLEEP:
                self._args[0].cancel()
        elif self._callback is not None:
            self._callback(*self._args)

    def cancel(self) -> None:
        self._callback = None
        self._execution.withdraw(self._step)

    def cancelled(self) -> bool:
        return self._callback is None

    def when(self) -> float:
        return self._when


class Execution(Ending):
    next_step = 1
    """The number of the next command. A restart leaves a gap."""
    has_begun = False
    is_finished = False
    events_seen = 0
    deliveries = 0
    on_event: Callable[[str, str | None], object] | None = None
    event_context = _EMPTY_CONTEXT
    """The context variables that `on_event` begins with."""
    on_command: Callable[[Command], None] | None = None
    """Told of each command, from the code that gives it."""
    attributes: dict[str, Any] | None = None
    """Changes that the server has not been sent, also those of turns that were replayed."""
    state: Any = None
    """For a layer above, to keep what it must find again after a replay."""
    talk: Talk | None = None
    turn: Turn | None = None
    _recorded: Sequence[Command] | None = None
    """The commands that this turn must give, if it is a replay."""
    _last_event = 0
    _last_place: Place = ()

    def __init__(self, workflow: Workflow[..., Any], version: Workflow[..., Any], id: str, start: Item) -> None:
        super().__init__(start[4])
        self.workflow = workflow
        self.version = version
        self.name = version.name
        self.id = id
        self.start = start
        self.clock = start[1]
        self.weight = len(start[2] or "")
        """The size of the input and the outcomes that the code has been given."""
        self.open: dict[int, Step] = {}

    @functools.cached_property
    def random(self) -> random.Random:
        """Histories depend on this never changing."""
        return random.Random(int(self.seed, 16))

    @property
    def listens(self) -> bool:
        # The events that come once it has decided to continue are for the next run.
        return self.on_event is not None and self.ending != "continue"

    def talking(self) -> Talk:
        if self.talk is None:
            self.talk = Talk(self)
        return self.talk

    def awaits(self, outcome: Outcome) -> bool:
        """False for an outcome that was delivered already, or whose step was cancelled."""
        ref: int = outcome[1]
        if ref > 0:
            return ref in self.open
        if outcome[2] == "update":
            return ref not in self.talking().delivered
        if ref == CANCELLATION:
            return not self.is_cancelled
        return ref < self._last_event and self.ending != "continue"

    def take_turn(
        self,
        clock: int,
        outcomes: Sequence[Outcome],
        recorded: Sequence[Command] | None = None,
        admit: Callable[[Outcome], bool] | None = None,
    ) -> Turn:
        """Hands over the outcomes one at a time, or those that `admit` lets through. See `failure` after.

        Given `recorded`, the commands must be just those.
        """
        if self.ready:
            self.strayed()
        self.turn = turn = Turn()
        self._recorded = recorded
        self.clock = clock
        before = self.enter()
        try:
            if not self.has_begun:
                self.has_begun = True
                guard_drivers()
                # It must not see the context variables of whatever is running in the agent.
                self.main = _EMPTY_CONTEXT.copy().run(_Main, self.run_main(self.start[2]), loop=self)
                self.tasks[self.main] = None
                self._settle()
            for outcome in outcomes:
                if self.is_finished or self.failure:
                    break
                ref = outcome[1]
                if step := self.open.pop(ref, None):
                    turn.delivered.append(ref if outcome[6] is None else [ref, outcome[6]])
                    self._resolve(step, outcome)
                elif ref <= 0 and self.awaits(outcome) and (admit is None or admit(outcome)):
                    turn.delivered.append(ref or [outcome[6], outcome[5], outcome[4]])
                    self._deliver(outcome, outcomes, turn)
                else:
                    continue
                self.deliveries += 1
                self._settle()
            if recorded is not None and len(recorded) > len(turn.commands):
                self._differ(recorded[len(turn.commands)], None)
            if not self.open and not self.is_finished:
                self._check_stranded()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.fail(Failure("WorkflowError", error))
        finally:
            self.leave(before)
            self.turn = self._recorded = None
        return turn

    def issue(self, command: Command) -> bool:
        """Gives a command, which has at least five fields. False if it does not count."""
        turn = self.turn
        if turn is None or self.failure or self.is_finished or self.is_muted:
            if turn is None:
                self.strayed()
            return False
        if self.is_tracing:
            if self._recorded is not None:
                index = len(turn.commands)
                recorded = self._recorded[index] if index < len(self._recorded) else None
                if recorded != command[:5]:
                    self._differ(recorded, command)
                    return False
            self._last_place = self.place()
            if self.on_command:
                self.on_command(command)
        self.next_step += 1
        turn.commands.append(command)
        return True

    def perform(self, command: Command) -> Step:
        """Gives a command that has an outcome."""
        step = Step()
        step.future = asyncio.Future(loop=self)
        step.number = self.next_step
        if self.issue(command):
            self.open[step.number] = step
        return step

    def withdraw(self, step: Step) -> bool:
        """Cancels a step. False if it was not open."""
        if self.open.get(step.number) is not step:
            return False
        del self.open[step.number]
        return self.issue(["cancel", None, None, str(step.number), None])

    def interrupt(self, step: Step, error: BaseException, decode: Callable[[str | None], Any]) -> BaseException:
        """The code that awaits a step has been cancelled. Gives the error to raise."""
        self.withdraw(step)
        return CompletedAnyway(decode(step.completed)) if hasattr(step, "completed") else error

    def log(self, line: str) -> None:
        if self.is_muted:
            return
        if self.turn is None:
            print(line, flush=True)
        elif self._recorded is None:
            self.turn.logs = self.turn.logs or []
            self.turn.logs.append(line)

    def strayed(self) -> None:
        what = f"Workflow {self.name} was resumed by something outside this instance, such as a shared asyncio.Event"
        self.fail(not_durable(what, self.place()))

    def call_later(self, delay: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        if delay <= 0:
            return self.call_soon(callback, *args, context=context)
        return _Timer(self, delay, callback, args, context)

    def call_at(self, when: float, callback: Any, *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        return self.call_later(when - self.time(), callback, *args, context=context)

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """A future has gone, with an exception that nothing has retrieved."""
        error = context.get("exception")
        if error is None or isinstance(error, asyncio.CancelledError) or self.is_finished:
            return
        if is_answer(error) or isinstance(error, asyncio.TimeoutError):
            self.unhandled = self.unhandled or error
        else:
            self.threw(error)

    def _resolve(self, step: Step, outcome: Outcome) -> None:
        _, ref, status, _, value, name, _ = outcome
        if value:
            self.weight += len(value)
        future = step.future
        if status == "value" or status == "timeout":
            future.set_result(value)
        elif status == "event":
            future.set_result((name, value))
        elif status == "error":
            future.set_exception(decode_error(value))
        elif status == "killed":
            future.set_exception(KilledError(f"The child workflow of step {ref} was killed"))
        else:
            reason = json.loads(value or "null")
            error = CancelledError(f"The child workflow of step {ref} was cancelled{f': {reason}' if reason else ''}")
            error.reason = reason
            future.set_exception(error)

    def _deliver(self, outcome: Outcome, outcomes: Sequence[Outcome], turn: Turn) -> None:
        """For what is no step's outcome."""
        _, ref, status, _, value, name, _ = outcome
        self.weight += len(value or "")
        if status == "update":
            self.talking().deliver(outcome)
        elif ref == CANCELLATION:
            self._cancel(json.loads(value or "null"), outcomes, turn)
        else:
            self._last_event = ref
            self.events_seen += 1
            if self.on_event:
                self.beside(functools.partial(self.on_event, name, value), self.event_context)

    def beside(self, code: Callable[[], object], context: contextvars.Context) -> None:
        """Runs a handler beside the main function. The instance does not end before it has."""
        self.handlers += 1
        task = context.copy().run(self.create_task, self.run_handler(code))
        task.is_handler = True

    def _cancel(self, reason: str | None, outcomes: Sequence[Outcome], turn: Turn) -> None:
        """From the top first, so that task groups and time-outs unwind in order. Then at the steps that are left."""
        self.note_cancellation(reason)
        steps, self.open = self.open, {}
        for outcome in outcomes:
            if outcome[2] == "value" and outcome[1] in steps:
                steps[outcome[1]].completed = outcome[4]
                turn.delivered.append(outcome[1])
        for task in list(self.tasks):
            if task is self.main or getattr(task, "is_handler", False):
                task.cancel(reason)
        self.run_ready()
        for step in steps.values():
            step.future.cancel(reason)

    def _settle(self) -> None:
        """Runs the code until it is blocked, and ends the run if it is time."""
        self.run_ready()
        while self.talk is not None and not self.failure and self.talk.stir():
            self.run_ready()
        if self.ending is not None and (last := self.last_command(not self.open)):
            if self._failed:
                self.report_unretrieved()
            self.is_finished = self.issue(last)

    def _check_stranded(self) -> None:
        # A handler may yet settle what the code waits for.
        if self.listens or (self.talk and self.talk.updates and self.ending is None):
            return
        self.report_unretrieved()
        what = f"Workflow {self.name} is waiting for something that no step, event or update can bring about"
        self.fail(not_durable(what, self.waiting_place()))

    def _differ(self, recorded: Command | None, asked: Command | None) -> None:
        place = self.place() or self._last_place or self.defined_at()
        self.fail(modified(self.name, place, self.next_step, recorded, asked))

    def defined_at(self) -> Place:
        code = getattr(self.version.function and inspect.unwrap(self.version.function), "__code__", None)
        return (Frame(code.co_filename, code.co_firstlineno, code.co_name),) if code else ()
