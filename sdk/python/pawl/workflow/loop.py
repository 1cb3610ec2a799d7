"""The event loop of one live workflow. It has no selector and no clock: it runs what is ready, in order."""

from __future__ import annotations

import asyncio
import contextvars
import sys
import weakref
from asyncio import _get_running_loop, _set_running_loop
from collections import deque
from collections.abc import AsyncGenerator, Callable
from typing import TYPE_CHECKING, Any, NoReturn, cast

from ..errors import PawlError
from .aside import is_collecting
from .failure import Failure, Place, awaiting, callers, is_installed, not_durable

if TYPE_CHECKING:
    from .execution import Execution

_MAX_CALLBACKS = 2_000_000
_CALLBACKS = range(_MAX_CALLBACKS)
_MAX_MAKERS = 32
"""How many frames a task keeps of the tasks that have led to it, which may be a chain of any length."""
_UNWINDINGS = range(1000)
# From 3.14 a thread has one current task. Before, each loop had its own.
_swap_task = vars(asyncio.tasks)["_swap_current_task"] if sys.version_info >= (3, 14) else None
_undying: list[object] = []
"""Code that will not stop. The garbage collector would run it again, at any time."""


def current() -> Execution | None:
    """The live workflow whose code is running."""
    loop = _get_running_loop()
    return loop if isinstance(loop, Loop) else None  # type: ignore[return-value]


def refuse_in_workflow(call: str) -> None:
    if current():
        raise PawlError(f"{call} is not recorded, so a workflow cannot use it. Call it in a task")


class Dropped(BaseException):
    """Unwinds code that has no future here: its instance has ended or has a failure, or has left the cache."""


class _Call(list[Any]):
    """A handle that costs no Python call to make: a context, a callback and its arguments, or nothing once cancelled."""

    __slots__ = ()
    cancel = list.clear

    def cancelled(self) -> bool:
        return not self


class Future(asyncio.Future[Any]):
    """Sets of futures are ordered by their hashes, so those must not be addresses."""

    number: int

    def __hash__(self) -> int:
        # Numbered late, so that the futures that asyncio makes for itself, which vary with its release, do not count.
        if not hasattr(self, "number"):
            self.number = cast(Loop, self.get_loop()).next_number()
        return self.number


class Task(asyncio.Task[Any]):
    number: int
    made_at: Place = ()
    is_handler = False

    def __hash__(self) -> int:
        return self.number

    if sys.version_info < (3, 11):
        _requests = 0

        def cancel(self, msg: Any = None) -> bool:
            self._requests += not self.done()
            return super().cancel(msg)

        def cancelling(self) -> int:
            return self._requests

        def uncancel(self) -> int:
            self._requests = max(0, self._requests - 1)
            return self._requests


class Loop(asyncio.AbstractEventLoop):
    name: str
    clock: int
    """The time that the code sees, in milliseconds."""
    failure: Failure | None = None
    is_muted = False
    """Its code is being unwound, and what that asks for does not count."""
    is_tracing = False
    """Whether to note where the code asks for things, which a live turn has no time for."""
    unhandled: BaseException | None = None
    """An error that is no bug, but that nothing has looked at."""
    _last_number = 0
    _abandoned: list[AsyncGenerator[Any, Any]] | None = None
    _failed: weakref.WeakSet[Task] | None = None

    get_debug: Any = bool  # Each future asks.

    def __init__(self, seed: str) -> None:
        self.seed = seed
        self.ready: deque[_Call] = deque()
        self.tasks: dict[asyncio.Task[Any], None] = {}
        """Those that have not ended, oldest first."""

    def fail(self, failure: Failure) -> None:
        """The first failure stands."""
        if self.failure is None and not self.is_muted:
            self.failure = failure

    def refuse(self, call: str) -> NoReturn:
        place = self.place()
        own = tuple(frame for frame in place if not is_installed(frame.file))
        self.fail(not_durable(f"Workflow {self.name} calls {call}, which is not durable", own or place))
        raise Dropped

    def place(self) -> Place:
        """The user's frames that have led here. If there are none, those at which the main function waits."""
        task = asyncio.current_task(self) if _get_running_loop() is self else None
        place: Place = getattr(task, "made_at", ()) + callers(Loop.run_ready.__code__) if task else ()
        return place or self.waiting_place()

    def waiting_place(self) -> Place:
        return awaiting(next(iter(self.tasks)).get_coro()) if self.tasks else ()

    def enter(self) -> tuple[Any, Any, Any]:
        """Makes this the running loop, inside whatever loop and task are running. Pass the result to `leave`."""
        outer = _get_running_loop()
        before = outer, sys.get_asyncgen_hooks(), _swap_task and outer and _swap_task(outer, None)
        _set_running_loop(self)
        sys.set_asyncgen_hooks(None, self._finalize)
        return before

    def leave(self, before: tuple[Any, Any, Any]) -> None:
        outer, hooks, task = before
        sys.set_asyncgen_hooks(*hooks)
        _set_running_loop(outer)
        if task is not None and _swap_task:
            _swap_task(outer, task)

    def run_ready(self) -> None:
        """Runs the code until all of it is blocked."""
        ready = self.ready
        try:
            for _ in _CALLBACKS:
                if not ready:
                    return
                if call := ready.popleft():
                    call[0].run(call[1], *call[2])
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            self.fail(Failure("WorkflowError", error))
        else:
            spins = f"Workflow {self.name} has run {_MAX_CALLBACKS:,} callbacks without waiting for a step"
            self.fail(Failure("WorkflowError", PawlError(f"{spins}. Use wait_until() for a condition"), self.place()))

    def close(self) -> None:
        """Unwinds the code that is still waiting. Left to the collector, it would run inside some other workflow."""
        self.is_muted = True
        while self.tasks:
            tasks, self.tasks = self.tasks, {}
            for task in tasks:
                self.unwind(task.get_coro())
        while self._abandoned:
            self._finalize(self._abandoned.pop())
        self.ready.clear()

    def _finalize(self, generator: AsyncGenerator[Any, Any]) -> None:
        if self.is_muted:
            self.unwind(generator.athrow(Dropped()), is_started=False)
        elif _get_running_loop() is self and not is_collecting():
            self.create_task(generator.aclose())
        else:
            # The collector would come at another time in a replay.
            self._abandoned = self._abandoned or []
            self._abandoned.append(generator)

    def unwind(self, coroutine: Any, is_started: bool = True) -> None:
        """A `finally` block may wait again, and is then unwound in its turn."""
        was_muted, self.is_muted = self.is_muted, True
        before = self.enter()
        context = contextvars.Context()  # What it sets must not reach the agent's.
        try:
            if not is_started:
                context.run(coroutine.send, None)
            for _ in _UNWINDINGS:
                context.run(coroutine.throw, Dropped())
            _undying.append(coroutine)
        except KeyboardInterrupt:
            raise
        except BaseException:
            return
        finally:
            self.leave(before)
            self.is_muted = was_muted

    def next_number(self) -> int:
        """They begin at the seed, since asyncio keeps the tasks of all loops in one set."""
        self._last_number = (self._last_number or int(self.seed[:14], 16)) + 1
        return self._last_number

    def create_future(self) -> Future:
        return Future(loop=self)

    def create_task(self, coro: Any, **options: Any) -> Task:
        task = Task.__new__(Task)
        task.number = self.next_number()
        if self.is_tracing:
            task.made_at = self.place()[-_MAX_MAKERS:]
        options.pop("eager_start", None)
        options["name"] = options.get("name") or f"Task-{task.number}"
        Task.__init__(task, coro, loop=self, **{name: value for name, value in options.items() if value is not None})
        self.tasks[task] = None
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: Task) -> None:
        self.tasks.pop(task, None)
        if task._log_traceback:
            if self._failed is None:
                self._failed = weakref.WeakSet()
            self._failed.add(task)

    def report_unretrieved(self) -> None:
        """For when no code will look at a task's exception any more."""
        for task in sorted(self._failed or (), key=hash):
            if task._log_traceback:
                self.call_exception_handler({"exception": task.exception()})

    def call_soon(self, callback: Callable[..., object], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        call = _Call((contextvars.copy_context() if context is None else context, callback, args))
        self.ready.append(call)
        return call

    def time(self) -> float:
        return self.clock / 1000

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False

    def get_task_factory(self) -> None:
        return None


def _refusing(method: str) -> Callable[..., NoReturn]:
    call = "a thread (to_thread or run_in_executor)" if method == "run_in_executor" else f"the event loop's {method}()"
    return lambda self, *args, **kwargs: self.refuse(call)


for _method in vars(asyncio.AbstractEventLoop):
    if not _method.startswith("_") and _method not in vars(Loop):
        setattr(Loop, _method, _refusing(_method))
