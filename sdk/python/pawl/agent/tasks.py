"""Runs the attempts that the server hands out, and holds each until its report is answered."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Mapping
from time import time
from typing import Any

from ..business_error import BusinessError
from ..connection import Connection, Credit, Message, ignore
from ..errors import PawlError
from ..jobs.context import TaskContext, running_task
from ..jobs.job import Task
from ..jobs.options import Duration, milliseconds_of
from ..tracing import enter_trace
from ..values import encode, encode_error
from ..workflow.failure import explain
from .threads import Threads


class TaskRunner:
    def __init__(
        self,
        connection: Connection,
        credit: Credit,
        tasks: Mapping[str, Task[..., Any]],
        offer: Callable[[str, Message], None],
        say: Callable[[str], None],
    ) -> None:
        self.connection, self.credit, self.offer, self.say = connection, credit, offer, say
        self.tasks = {name: (task, inspect.iscoroutinefunction(task.function)) for name, task in tasks.items()}
        self.threads = Threads()
        self.held: dict[tuple[str, int, int], Attempt] = {}
        self.unfinished: dict[Attempt, asyncio.Task[None]] = {}  # Also aborted ones: a loop holds its tasks weakly.
        self.running = 0  # How many slots are taken.
        self.clock_offset = 0  # The server's clock minus this process's.
        self.clock: int | None = None  # A sandbox's time, which stands still.

    def run(self, message: Message) -> None:
        attempt = Attempt(message, self)
        self.unfinished[attempt] = asyncio.Task(attempt.run(), loop=self.connection.loop)

    def release(self, message: Message) -> None:
        """Hands a task back without starting it."""
        attempt = Attempt(message, self)
        attempt.report(["release", 0, *attempt.key])

    def abort(self, message: Message) -> None:
        attempt = self.held.get((message[1], message[2], message[3]))
        if attempt and attempt.has_slot:
            attempt.abort(message[4])

    def close(self) -> None:
        for attempt in list(self.unfinished):
            attempt.abort("lost")
        self.threads.close()


class Attempt(TaskContext):
    """One run of a task's function."""

    has_slot = True
    _is_on_loop = False
    _has_value = False

    def __init__(self, message: Message, runner: TaskRunner) -> None:
        self._message = message
        self._runner = runner
        self.key = key = (message[1], message[2], message[3])
        runner.held[key] = self
        runner.running += 1

    def set_timeout(self, timeout: Duration) -> None:
        connection = self._runner.connection
        request = ["limit", 0, *self.key, milliseconds_of(timeout, "A task's timeout", 0.001)]
        connection.loop.call_soon_threadsafe(connection.request, request, "endless", ignore)

    def abort(self, reason: str) -> None:
        """Frees the slot at once, since the code may never stop. But a cancellation waits for the report."""
        is_news = not (reason == self.abort_reason == "cancelling")
        if reason != "cancelling":
            self._runner.held.pop(self.key, None)
            self._free_slot()
        super().abort(reason)
        if self._is_on_loop and is_news:
            self._runner.unfinished[self].cancel(f"Task {self._message[4]} was aborted: {reason}")

    async def run(self) -> None:
        message, runner = self._message, self._runner
        try:
            running_task.set(self)
            if len(message) > 7 and message[7]:
                enter_trace(self)
            job, is_async = runner.tasks[message[4]]
            function: Any = job.function
            args, kwargs = job.signature.decode_input(message[5] if len(message) > 5 else None, job.input_label)
            try:
                if self.abort_reason:
                    raise asyncio.CancelledError
                if is_async:
                    self._is_on_loop = True
                    result = await function(*args, **kwargs)
                else:
                    result, error = await runner.threads.run(function, args, kwargs)
                    if error:
                        raise error
                    if inspect.isawaitable(result):
                        self._is_on_loop = True
                        result = await result
            except BusinessError as error:
                verb, status, value = "reject", "error", encode_error(error, f"the error of {job.name}")
            except GeneratorExit:
                raise
            except BaseException as error:
                self._is_on_loop = False
                return self._fail(*await self._ask_for_retry(job, error))
            else:
                verb, status, value = "complete", "value", encode(result, job.result_label)
        except Exception as error:
            # The input or the result cannot cross. Another attempt would end in the same way.
            self._fail(error.with_traceback(None) if isinstance(error, PawlError) else error, False)
        else:
            self._produce(verb, status, value)
        finally:
            self._is_on_loop = False
            del runner.unfinished[self]

    def report(self, request: Message) -> None:
        self._free_slot()
        self._runner.connection.request(request, "endless", self._answered)

    def _free_slot(self) -> None:
        if self.has_slot:
            self.has_slot = False
            self._runner.running -= 1
            self._runner.credit.give(1, 0)

    def _answered(self, error: PawlError | None, _: object) -> None:
        if error and self._has_value and error.status in (400, 413):
            self._has_value = False
            self.report(["fail", 0, *self.key, str(error), None, False])
        else:
            self._runner.held.pop(self.key, None)

    def _produce(self, verb: str, status: str, value: str | None) -> None:
        runner, had_slot, (id, step, number) = self._runner, self.has_slot, self.key
        self._has_value = True
        self.report([verb, 0, id, step, number, value])
        # Whether the result of an aborted attempt still counts is for the server to say.
        if had_slot:
            now = int(time() * 1000) + runner.clock_offset if runner.clock is None else runner.clock
            runner.offer(id, ["outcome", step, status, now, value, None, number])

    async def _ask_for_retry(self, job: Task[..., Any], error: BaseException) -> tuple[BaseException, int | None]:
        """The error to report, and a pause, False for an incident, or None to follow the task's policy."""
        if not job.retry_delay or self.abort_reason or not isinstance(error, Exception):
            return error, None
        try:
            delay: Any = job.retry_delay(error)
            if inspect.isawaitable(delay):
                delay = await delay
            if delay is None or delay is True:
                return error, None
            return error, False if delay is False else milliseconds_of(delay, "Its answer")
        except (Exception, SystemExit, asyncio.CancelledError) as cause:
            failure = PawlError(f"{explain(error)[0]} (then retry_delay failed: {explain(cause)[0]})")
            failure.__context__ = cause
            return failure, False

    def _fail(self, error: BaseException, retry: int | None) -> None:
        # The server has dealt with an aborted attempt already.
        if self.has_slot:
            message, stack = explain(error)
            if not self.abort_reason:
                self._runner.say(f"task {self._message[4]} of {self.key[0]} failed on attempt {self.attempt}: {stack}")
            self.report(["fail", 0, *self.key, message, stack, retry])
