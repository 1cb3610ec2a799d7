"""The kits. Each is a client with more methods, and the blocking one wraps its async twin."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
import json
import math
import os
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import Context, copy_context
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypedDict, TypeVar

from ..client import AsyncClient, AsyncHandle, Client, Handle
from ..client.blocking import blocking, finish
from ..client.session import BlockingSession, detours, own_detour
from ..errors import InvalidArgumentError, PawlError
from ..jobs.context import running_task
from ..jobs.job import Job
from ..jobs.options import Duration, check_names, milliseconds_of, timestamp_of
from ..values import encode
from .clock import Waiter, acting
from .sandbox import File, Sandbox, deploy, fetch
from .staff import Function, Staff, name_of
from .steps import EPOCH, MILLISECOND, Incident, Step, read_arguments, read_step

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
T = TypeVar("T")
Instance = AsyncHandle[Any] | Handle[Any] | str
Named = Job[..., Any] | type | str

_AS_IT_WAS: Any = object()
_STOPPED = "The test kit has stopped"


class KitOptions(TypedDict, total=False):
    time: datetime
    """Where the clock starts. By default the real time."""
    binary: File
    """The path of `pawl`. By default PAWL_BIN, or else the one on the PATH."""
    max_jumps: int
    """How often the clock may jump while the test waits for one result. The default is 10,000."""
    queues: Sequence[str]
    """Queues to serve besides the default one and those that the jobs' policies name."""
    schedules: bool
    """False leaves out the schedules that the code declares."""


def _milliseconds_since_1970(time: datetime) -> int:
    return round(timestamp_of(time, "A kit's time") * 1000)


def _in_own_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """In a pool, actions that wait for time to pass would keep out one that holds the clock."""
    executor = ThreadPoolExecutor(1, "pawl-action")
    outcome = executor.submit(copy_context().run, function)
    executor.shutdown(wait=False)
    return asyncio.wrap_future(outcome)


class _Controls:
    """What needs no waiting, and so is the same in both kits."""

    url: str
    """For agents and clients in other processes."""
    _staff: Staff

    def now(self) -> datetime:
        """The virtual time, in UTC."""
        return EPOCH + self._staff.clock.time * MILLISECOND

    def replace(self, task: Named, function: Function) -> None:
        """Runs a plain or async function in place of the task's own. Its retries, time limit and policy stay."""
        if not callable(function):
            raise InvalidArgumentError(f"The replacement of {name_of(task)} must be a function")
        self._staff.replace_task(task, function)

    def replace_workflow(self, workflow: Named, function: Callable[..., Awaitable[Any]]) -> None:
        """`function` is workflow code: it may take steps, and must be deterministic."""
        if not callable(function):
            raise InvalidArgumentError(f"The replacement of {name_of(workflow)} must be an async def")
        self._staff.replace_workflow(workflow, function)

    def fail(self, task: Named, error: Exception | type[Exception] | None = None, *, times: float = math.inf) -> None:
        """Makes the task's attempts raise. A BusinessError reaches the workflow, and any other error is retried."""
        raised = error() if isinstance(error, type) else error or Exception(f"The test has made {name_of(task)} fail")
        if not isinstance(raised, Exception):
            raise InvalidArgumentError(f"fail() takes an exception, not {error!r}")

        async def fault(*args: Any, **kwargs: Any) -> None:
            raise raised.with_traceback(None)

        self._add_fault(task, fault, times)

    def time_out(self, task: Named, *, times: float = math.inf) -> None:
        """Makes the task's attempts hang until their time limit."""

        async def fault(*args: Any, **kwargs: Any) -> None:
            await self._staff.clock.wait(Waiter())

        self._add_fault(task, fault, times)

    def restore(self, job: Named) -> None:
        """Takes back the job's replacement and faults."""
        self._staff.restore(name_of(job))

    def calls(self, task: Named) -> list[tuple[Any, ...]]:
        """The arguments of each attempt of the task so far, whether or not it is replaced."""
        return [read_arguments(*each) for each in self._staff.scripts[name_of(task)].inputs]

    def after(self, delay: Duration, action: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Calls a plain or async function when that much time has passed. It does not itself make time pass."""
        clock, loop, call = self._staff.clock, self._staff.loop, functools.partial(action, *args, **kwargs)

        async def act(stack: contextlib.ExitStack) -> None:
            with stack:
                try:
                    result = call() if inspect.iscoroutinefunction(action) else await _in_own_thread(call)
                    if inspect.isawaitable(result):
                        await result
                except BaseException as error:
                    clock.close(error)

        def ring() -> None:
            stack = contextlib.ExitStack()
            own_detour.set(clock)
            acting.set(stack.enter_context(clock.busy()))
            asyncio.run_coroutine_threadsafe(act(stack), loop)

        clock.alarm(milliseconds_of(delay, "A delay"), lambda: Context().run(ring))

    def at(self, time: datetime, action: Callable[P, object], /, *args: P.args, **kwargs: P.kwargs) -> None:
        self.after(self._until(time), action, *args, **kwargs)

    def _until(self, time: datetime) -> timedelta:
        milliseconds = _milliseconds_since_1970(time) - self._staff.clock.time
        if milliseconds < 0:
            raise InvalidArgumentError(f"{time} is past: it is {self.now()} in the test")
        return milliseconds * MILLISECOND

    def _add_fault(self, task: Named, fault: Function, times: float) -> None:
        if times != math.inf and (type(times) is not int or times < 1):
            raise InvalidArgumentError("times must be a whole number from 1")
        self._staff.script(task).faults.append((fault, times))


class AsyncKit(_Controls, AsyncClient):
    """The real engine on a virtual clock, with an agent on the running loop for all jobs that are or will be defined.

    Until it is closed, the calls of all of this process's clients go to it.
    """

    _running: AsyncKit | None = None

    def __init__(self, **options: Unpack[KitOptions]) -> None:
        self._open(asyncio.get_running_loop(), options)

    def _open(self, loop: asyncio.AbstractEventLoop, options: KitOptions) -> None:
        check_names(options, KitOptions.__annotations__, "the kit")
        if isinstance(queues := options.get("queues", ()), str):
            raise InvalidArgumentError("A kit's queues must be a list of names")
        args = [f"--max-jumps={options['max_jumps']}"] if "max_jumps" in options else []
        if "time" in options:
            args.append(f"--time={_milliseconds_since_1970(options['time'])}")
        if AsyncKit._running:
            AsyncKit._running._stop("Another test kit has started, and a process has one at a time")
        self._sandbox = Sandbox(options.get("binary"), args)
        self._staff = Staff(self._sandbox, loop, queues, options.get("schedules", True))
        self.url = self._sandbox.url
        # For the programs that the test starts.
        environment = {"PAWL_URL": self.url, "PAWL_NAMESPACE": "default", "PAWL_TOKEN": ""}
        self._environment = {name: os.environ.get(name) for name in environment}
        os.environ.update(environment)
        AsyncKit._running, detours[:] = self, [self._staff.clock]
        super().__init__(self.url, timeout=0)

    async def sleep(self, duration: Duration = 0, /, **units: float) -> None:
        """Lets that much time pass, and returns once all that was due is done. `units` are timedelta's."""
        milliseconds = milliseconds_of(duration, "A sleep") + milliseconds_of(timedelta(**units), "A sleep")
        # An action that only settles, as `steps` does, is still to end before the test wakes.
        wakes_first = running_task.get() is not None or (milliseconds == 0 and acting.get() is not None)
        await self._session.call(["sleep", 0, milliseconds, wakes_first])

    async def sleep_until(self, time: datetime) -> None:
        await self.sleep(self._until(time))

    async def settle(self) -> None:
        """Returns once all that can happen without time passing has happened."""
        await self.sleep(0)

    async def wait_for(self, awaitable: Awaitable[T]) -> T:
        """In a task: lets time pass while it waits for something, such as an event that the test will set."""
        waiter, work = Waiter(), asyncio.ensure_future(awaitable)
        work.add_done_callback(waiter.future.set_result)
        try:
            await self._staff.clock.wait(waiter)
            return work.result()
        finally:
            work.cancel()

    async def steps(self, instance: Instance) -> list[Step]:
        """The instance's steps so far, in order, once it has settled."""
        return list(map(read_step, await self._session.call(["steps", 0, await self._settled_id(instance)])))

    async def incidents(self, instance: Instance) -> list[Incident]:
        incidents = json.loads(await self._fetch(instance))["incidents"]
        return [Incident(*map(each.get, Incident.__annotations__)) for each in incidents]

    async def retry(self, instance: Instance, *, step: int | None = None, input: object = _AS_IT_WAS) -> None:
        """Retries the instance's incidents, or one step's, optionally with a corrected input."""
        body = {"step": step} | ({} if input is _AS_IT_WAS else {"input": input})
        await self._fetch(instance, "/retry", str(encode(body, "the retry")).encode())

    async def save(self, instance: Instance, file: File) -> None:
        """Writes the instance's history to a file, for `replay`."""
        history = await self._fetch(instance, "/replay")
        await self._session.block(lambda _: Path(file).write_bytes(history))

    async def deploy(self, *files: File) -> None:
        """Deploys BPMN and DMN files."""
        await self._session.block(lambda settings: deploy(settings, files))

    async def close(self) -> None:
        """Ends the sandbox, and aborts the tasks that still run."""
        if stopping := self._stop(_STOPPED):
            await asyncio.wrap_future(stopping)

    def _stop(self, why: str) -> Future[None] | None:
        if AsyncKit._running is not self:
            return None
        self._staff.clock.close(PawlError(why))
        loop = self._staff.loop
        stopping = None if loop.is_closed() else asyncio.run_coroutine_threadsafe(self._staff.stop(), loop)
        self._sandbox.stop()
        AsyncKit._running, detours[:] = None, []
        for name, value in self._environment.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        return stopping

    async def _settled_id(self, instance: Instance) -> str:
        await self.settle()
        if isinstance(instance, str) or hasattr(instance, "id"):
            return str(getattr(instance, "id", instance))
        if not isinstance(instance, Handle | AsyncHandle):
            raise InvalidArgumentError(f"{instance!r} is no instance. Pass a run, what where() gives, or an id")
        target = (instance._twin if isinstance(instance, Handle) else instance)._target
        return str((await self._session.call(["get", 0, *target]))[0])

    async def _fetch(self, instance: Instance, path: str = "", body: bytes | None = None) -> bytes:
        path = f"/v1/instances/{await self._settled_id(instance)}{path}"
        return await self._session.block(lambda settings: fetch(settings, path, body))


class _Twin(AsyncKit):
    _session_type = BlockingSession

    def __init__(self, loop: asyncio.AbstractEventLoop, options: KitOptions) -> None:
        self._open(loop, options)


@functools.cache
def _agents_loop() -> asyncio.AbstractEventLoop:
    """One for all of a process's kits, as an agent has one for life: users' pools and locks stay bound to it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="pawl-kit", daemon=True).start()
    return loop


os.register_at_fork(after_in_child=_agents_loop.cache_clear)


class Kit(_Controls, Client):
    """`AsyncKit` with methods that block. Its agent has a thread of its own, so async tests can use it too."""

    _twin: _Twin

    def __init__(self, **options: Unpack[KitOptions]) -> None:
        self._twin = _Twin(_agents_loop(), options)
        self._staff, self.url = self._twin._staff, self._twin.url

    sleep = blocking(AsyncKit.sleep)
    sleep_until = blocking(AsyncKit.sleep_until)
    settle = blocking(AsyncKit.settle)
    steps = blocking(AsyncKit.steps)
    incidents = blocking(AsyncKit.incidents)
    retry = blocking(AsyncKit.retry)
    save = blocking(AsyncKit.save)
    deploy = blocking(AsyncKit.deploy)

    def wait_for(self, future: Future[T]) -> T:
        """In a plain task: lets time pass while it waits for a future, such as one that the test will resolve."""
        result: T = finish(self._staff.clock.wait(Waiter(future, blocks=True)))
        return result

    def close(self) -> None:
        """Ends the sandbox, and aborts the tasks that still run."""
        self._twin._stop(_STOPPED)
