"""Defines tasks and workflows."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, Protocol, TypeVar, overload

from ..errors import InvalidArgumentError
from . import registry
from .job import Job, RetryDelay, Task, Workflow
from .options import (
    AttemptOptions,
    Key,
    Policy,
    TaskOptions,
    WorkflowOptions,
    attempt_options,
    check_names,
    policy_of,
    schedules_of,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
R = TypeVar("R")
J = TypeVar("J", bound=Job[..., Any])


class _TaskDecorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Task[P, R]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Task[P, R]: ...


class _WorkflowDecorator(Protocol):
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Workflow[P, R]: ...


def _takes_self(function: Callable[..., Any]) -> bool:
    is_in_class = not f"<locals>.{function.__qualname__}".rpartition(".")[0].endswith("<locals>")
    return is_in_class and next(iter(inspect.signature(function).parameters), None) in ("self", "cls")


def _name_of(function: Any, name: str | None, kind: str) -> Any:
    if not callable(function) or isinstance(function, Job):
        raise InvalidArgumentError(f'@{kind} decorates a function. Give a name as @{kind}(name="…")')
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InvalidArgumentError(f"{function.__name__} is a generator, so it cannot be a {kind}")
    if inspect.isfunction(function) and _takes_self(function):
        instead = f"Use a function or a staticmethod, or give a bound method: pawl.{kind}(service.method)"
        raise InvalidArgumentError(f"{function.__qualname__} is a method, so it cannot be a {kind}. {instead}")
    return getattr(function, "__name__", None) if name is None else name


def _register(jobs: dict[str, J], job: J, options: Mapping[str, Any]) -> J:
    if job.name in jobs:
        raise InvalidArgumentError(f'A {job.kind} named "{job.name}" is defined already')
    job.policy = policy_of(options)
    job.schedules = schedules_of(job.name, options.get("schedule"))
    jobs[job.name] = job
    return job


@overload
def task(function: Callable[P, Coroutine[Any, Any, R]], /) -> Task[P, R]: ...
@overload
def task(function: Callable[P, R], /) -> Task[P, R]: ...
@overload
def task(
    *, name: str | None = None, retry_delay: RetryDelay | None = None, **options: Unpack[TaskOptions]
) -> _TaskDecorator: ...
def task(
    function: Any = None, /, *, name: str | None = None, retry_delay: RetryDelay | None = None, **options: Any
) -> Any:
    """Defines a task, under the function's name unless it is given another. A plain `def` runs in a thread."""

    def define(function: Any) -> Task[..., Any]:
        job: Task[..., Any] = Task(_name_of(function, name, "task"), function)
        check_names(options, ["name", "retry_delay", *TaskOptions.__annotations__], job.name)
        if retry_delay is not None and not callable(retry_delay):
            raise InvalidArgumentError(f"retry_delay of {job.name} must be a function of the error")
        job.wire_options = attempt_options(job.name, options)
        job.retry_delay = retry_delay
        return _register(registry.tasks, job, options)

    return define if function is None else define(function)


@overload
def workflow(function: Callable[P, Coroutine[Any, Any, R]], /) -> Workflow[P, R]: ...
@overload
def workflow(
    *, name: str | None = None, key: Callable[..., Key] | None = None, **options: Unpack[WorkflowOptions]
) -> _WorkflowDecorator: ...
def workflow(
    function: Any = None, /, *, name: str | None = None, key: Callable[..., Key] | None = None, **options: Any
) -> Any:
    """Defines a workflow. `key` gives each instance's key from its arguments."""

    def define(function: Any) -> Workflow[..., Any]:
        job: Workflow[..., Any] = Workflow(_name_of(function, name, "workflow"), function)
        check_names(options, ["name", "key", *WorkflowOptions.__annotations__], job.name)
        if not inspect.iscoroutinefunction(function) and not inspect.iscoroutinefunction(inspect.unwrap(function)):
            raise InvalidArgumentError(f"Workflow {job.name} must be an async def")
        if key is not None and not callable(key):
            raise InvalidArgumentError(f"key of {job.name} must be a function of its arguments")
        job.key_function = key
        return _register(registry.workflows, job, options)

    return define if function is None else define(function)


@overload
def versions(name: str, listed: Sequence[Workflow[P, R]], /, **policy: Unpack[Policy]) -> Workflow[P, R]: ...  # type: ignore[overload-overlap]
@overload
def versions(name: str, listed: Sequence[object], /, **policy: Unpack[Policy]) -> Workflow[..., Any]: ...
def versions(name: str, listed: Sequence[Any], /, **policy: Any) -> Any:
    """Defines a workflow by its versions, oldest first. A new instance takes the last, and keeps it for life.

    All instances share one policy: the last version's, with `policy` over it.
    """
    check_names(policy, Policy.__annotations__, name)
    if not isinstance(listed, Sequence) or not listed:
        raise InvalidArgumentError(f"The versions of {name} must be a list of at least one workflow")
    for version in listed:
        if not isinstance(version, Workflow) or version.function is None or version.versions != [version]:
            raise InvalidArgumentError(f"Each version of {name} must be a function that @workflow has decorated")
        if version.name == name:
            raise InvalidArgumentError(
                f"A version of {name} has the name of the whole workflow. Rename that version, to a name such as "
                f'"{name}_v1": the instances that began before there were versions will still find it'
            )
    last = listed[-1]
    whole: Workflow[..., Any] = _register(registry.workflows, Workflow(name, last.function), {})
    whole.versions = list(listed)
    whole.key_function = last.key_function
    whole.policy = {**(last.policy or {}), **(policy_of(policy) or {})} or None
    whole.schedules = last.schedules
    return whole


@overload
def remote_task(name: str, /, **options: Unpack[AttemptOptions]) -> Task[..., Any]: ...
@overload
def remote_task(
    name: str, like: Callable[P, Coroutine[Any, Any, R]], /, **options: Unpack[AttemptOptions]
) -> Task[P, R]: ...
@overload
def remote_task(name: str, like: Callable[P, R], /, **options: Unpack[AttemptOptions]) -> Task[P, R]: ...
def remote_task(name: str, like: Any = None, /, **options: Any) -> Any:
    """A task that is served elsewhere. It has the parameters and the result of the function `like`, which never runs."""
    check_names(options, AttemptOptions.__annotations__, f"the remote task {name}")
    job: Task[..., Any] = Task(name, like)
    job.function = None
    job.wire_options = attempt_options(name, options)
    return job


@overload
def remote_workflow(name: str, /) -> Workflow[..., Any]: ...
@overload
def remote_workflow(name: str, like: Callable[P, Coroutine[Any, Any, R]], /) -> Workflow[P, R]: ...
@overload
def remote_workflow(name: str, like: Callable[P, R], /) -> Workflow[P, R]: ...
def remote_workflow(name: str, like: Any = None, /) -> Any:
    """A workflow that is served elsewhere. `like` is as for `remote_task`."""
    job: Workflow[..., Any] = Workflow(name, like)
    job.function = None
    return job
