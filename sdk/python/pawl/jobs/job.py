"""What the decorators give: a function that, called in a workflow, is a step."""

from __future__ import annotations

import asyncio
import copy
import functools
import inspect
import sys
import uuid
from collections.abc import Callable, Coroutine, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NoReturn, ParamSpec, TypeVar, cast

from ..errors import InvalidArgumentError, PawlError
from ..limits import check_key, check_name
from ..values import Signature
from ..workflow.loop import current
from .calls import WorkflowContext, local_workflow
from .context import TaskContext, running_task
from .options import Duration, Key, StartOptions, TaskStartOptions, check_names, start_options
from .target import Target

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ..client import AsyncRun

P = ParamSpec("P")
R = TypeVar("R")
Arguments = tuple[Any, ...]
RetryDelay = Callable[[Exception], Duration | bool | None]


class _DetachedRun:
    """What a workflow has dispatched has no id yet, and none that a replay would know."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise PawlError(
            f"A run that a workflow has dispatched has no {name}. Await the job itself, or reach it by where(key)"
        )


class Job(Generic[P, R]):
    """A task or a workflow. `function` is the code as it was written, or None if the job is served elsewhere."""

    kind: ClassVar[Literal["task", "workflow"]]
    # Decorators such as backoff's ask whether they are given a coroutine function.
    _is_coroutine = getattr(asyncio.coroutines, "_is_coroutine", None)

    def __init__(self, name: str, function: Callable[..., Any] | None) -> None:
        if function is not None:
            functools.update_wrapper(self, function, updated=())
        self.name = check_name(name, f"A {self.kind}'s name")
        self.function = function
        self.signature = Signature(function)
        self.policy: dict[str, Any] | None = None
        self.schedules: list[dict[str, Any]] = []
        self.start_options: Mapping[str, Any] = {}
        self.input_label = f"the input of {name}"
        self.result_label = f"the result of {name}"
        self._start: dict[str, Any] | None = None

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"

    async def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """In a workflow, a step that gives the job's result. Elsewhere, runs the function in this process."""
        execution = current()
        if execution is None:
            if self.function is None:
                return await (await self.dispatch(*args, **kwargs)).result()
            return cast(R, await self._run_here(self.function, args, kwargs))
        step = execution.perform(self._command(True, args, kwargs))
        try:
            text = await step.future
        except asyncio.CancelledError as error:
            raise execution.interrupt(step, error, self.decode_result) from None
        result: R = self.signature.decode_result(text, self.result_label)
        return result

    async def dispatch(self, /, *args: P.args, **kwargs: P.kwargs) -> AsyncRun[R]:
        """Stores the job to run on its own. In a workflow it is a step that does not block, and gives no usable run."""
        execution = current()
        if execution is None:
            from ..client import default_client

            return await default_client().start(self, *args, kwargs=kwargs)
        execution.issue(self._command(False, args, kwargs))
        return cast("AsyncRun[R]", _DetachedRun())

    def encode_input(self, args: Arguments, kwargs: dict[str, Any]) -> str | None:
        return self.signature.encode_input(args, kwargs, self.input_label)

    def decode_result(self, text: str | None) -> R:
        return cast(R, self.signature.decode_result(text, self.result_label))

    def key_for(self, args: Arguments, kwargs: dict[str, Any]) -> str | None:
        return None

    def _with(self, options: Mapping[str, Any], known: Mapping[str, Any]) -> Self:
        check_names(options, known, self.name)
        job = copy.copy(self)
        job.start_options = {**self.start_options, **options}
        job._start = start_options(job.start_options)
        return job

    def _command(self, is_awaited: bool, args: Arguments, kwargs: dict[str, Any]) -> list[Any]:
        raise NotImplementedError

    def _run_here(
        self, function: Callable[..., Any], args: Arguments, kwargs: dict[str, Any]
    ) -> Coroutine[Any, Any, Any]:
        raise NotImplementedError


if sys.version_info >= (3, 12):
    inspect.markcoroutinefunction(Job)


class Task(Job[P, R]):
    """A step that may do anything, and whose result is recorded."""

    kind = "task"
    wire_options: dict[str, Any] | None = None
    retry_delay: RetryDelay | None = None

    def options(self, **options: Unpack[TaskStartOptions]) -> Self:
        """The same task, to be called or dispatched with these options."""
        return self._with(options, TaskStartOptions.__annotations__)

    def _command(self, is_awaited: bool, args: Arguments, kwargs: dict[str, Any]) -> list[Any]:
        start = self._start
        if start is not None:
            if "attributes" in start:
                raise InvalidArgumentError(f"{self.name} is a task of a workflow, so it cannot have attributes")
            if is_awaited and start.keys() & {"startAt", "delay"}:
                raise InvalidArgumentError(f"{self.name} is awaited, so it has no `at` or `delay`. Sleep before it")
        value = self.signature.encode_input(args, kwargs, self.input_label)
        return ["task" if is_awaited else "dispatch", self.name, None, value, None, self.wire_options, start]

    async def _run_here(self, function: Callable[..., Any], args: Arguments, kwargs: dict[str, Any]) -> Any:
        # A task that another task calls is part of that one's attempt.
        token = running_task.set(running_task.get() or TaskContext(["task", uuid.uuid4().hex, 1, 1]))
        try:
            if inspect.iscoroutinefunction(function):
                return await function(*args, **kwargs)
            result = await asyncio.to_thread(function, *args, **kwargs)
            return await result if inspect.isawaitable(result) else result
        finally:
            running_task.reset(token)


class Workflow(Job[P, R]):
    """A function that decides which steps to take, and is replayed from their recorded results."""

    kind = "workflow"
    key_function: Callable[..., Key] | None = None

    def __init__(self, name: str, function: Callable[..., Any] | None) -> None:
        super().__init__(name, function)
        self.versions: list[Workflow[..., Any]] = [self]

    def options(self, **options: Unpack[StartOptions]) -> Self:
        """The same workflow, to be called or dispatched with these options."""
        return self._with(options, StartOptions.__annotations__)

    def where(self, key: Key) -> Target:
        """The open instance with that key."""
        return Target(self.name, check_key(key))

    def key_for(self, args: Arguments, kwargs: dict[str, Any]) -> str | None:
        if (key := self.start_options.get("key")) is not None:
            return check_key(key)
        if self.key_function is None:
            return None
        if kwargs and self.function is not None:
            # A lambda need not repeat the names of the workflow's parameters.
            bound = inspect.signature(self.function).bind(*args, **kwargs)
            args, kwargs = bound.args, bound.kwargs
        return check_key(self.key_function(*args, **kwargs), f"The key of {self.name}")

    def _command(self, is_awaited: bool, args: Arguments, kwargs: dict[str, Any]) -> list[Any]:
        value = self.encode_input(args, kwargs)
        return ["child" if is_awaited else "spawn", self.name, self.key_for(args, kwargs), value, None, self._start]

    async def _run_here(self, function: Callable[..., Any], args: Arguments, kwargs: dict[str, Any]) -> Any:
        token = local_workflow.set(WorkflowContext(None, self.key_for(args, kwargs)))
        try:
            return await function(*args, **kwargs)
        finally:
            local_workflow.reset(token)
