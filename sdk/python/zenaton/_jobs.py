"""Makes a Pawl job of each class, which rebuilds the object from its properties and calls `handle`."""

import asyncio
import functools
import sys
import weakref
from collections.abc import Callable
from typing import Any, cast

import pawl
from pawl.jobs import registry
from pawl.jobs.job import Job, RetryDelay, Task, Workflow
from pawl.values import decode
from pawl.values.forms import Sharing
from pawl.workflow.loop import current

from . import _objects
from ._blocking import branch
from .abstracts.event import Event, event_class
from .contexts.task_context import TaskContext
from .contexts.workflow_context import WorkflowContext
from .exceptions import ExternalError, InvalidArgumentError

_jobs: weakref.WeakKeyDictionary[type, Job[..., Any]] = weakref.WeakKeyDictionary()
_ID_CHARACTERS = 256


def job_of(kind: type) -> Any:
    if kind not in _jobs:
        raise InvalidArgumentError(f"{kind.__name__} must be a Task or a Workflow that has a handle method")
    return _jobs[kind]


def defined_classes() -> list[type]:
    return list(_jobs)


def input_of(holder: object) -> Sharing:
    """A job's or an event's properties."""
    fields = _objects.properties(holder)
    fields.pop("_context", None)
    return _objects.store(fields, f"the properties of {type(holder).__name__}")


def key_of(id: object) -> str:
    if isinstance(id, bool) or not isinstance(id, str | int):
        raise InvalidArgumentError(f"A workflow's id must be a string or an integer, not {type(id).__name__}")
    if not 0 < len(str(id)) <= _ID_CHARACTERS:
        raise InvalidArgumentError(f"A workflow's id must have 1 to {_ID_CHARACTERS} characters")
    return str(id)


def owners(kind: type) -> list[type]:
    """The classes whose modules may hold the classes in a value of that job or event."""
    execution = current()
    return [kind, type(execution.state)] if execution and execution.state is not None else [kind]


def rebuild_event(name: str, data: Any, kind: type[Event] | None = None) -> Any:
    execution = current()
    kind = kind or event_class(name, type(execution.state) if execution else Event)
    data = _objects.restore(data, f"the event {name}", owners(kind))
    return _objects.rebuild(kind, data if isinstance(data, dict) else {} if data is None else {"data": data})


def _rebuild(kind: type, arguments: tuple[Any, ...]) -> Any:
    """An input that is no object of properties has come from elsewhere, and goes to the constructor."""
    values = _objects.restore(list(arguments), f"the input of {kind.__name__}", [kind])
    if len(values) == 1 and isinstance(values[0], dict):
        return _objects.rebuild(kind, values[0])
    return kind() if values == [None] else kind(*values)


def _register(kind: type, job: Job[..., Any], jobs: dict[str, Any]) -> None:
    # A file that runs as a script may also be imported, and then defines its classes twice.
    for other, known in _jobs.items():
        if known is jobs.get(job.name) and _origin(other) == _origin(kind):
            del jobs[job.name]
    if job.name in jobs:
        raise InvalidArgumentError(f'A {job.kind} named "{job.name}" is defined already. Its name is its class\'s')
    jobs[job.name] = _jobs[kind] = job


def _origin(kind: type) -> tuple[str | None, str]:
    return getattr(sys.modules.get(kind.__module__), "__file__", None), kind.__qualname__


def define_task(kind: type) -> None:
    def run(*arguments: Any) -> Any:
        attempt = pawl.task_context()
        task = vars(attempt)["zenaton_task"] = _rebuild(kind, arguments)
        task._context = TaskContext(attempt.idempotency_key, attempt.retry_index)
        if seconds := hasattr(task, "max_processing_time") and task.max_processing_time():
            attempt.set_timeout(seconds)
        return _objects.store(task.handle(), f"the result of {kind.__name__}")

    async def retry_delay(error: Exception) -> Any:
        task = vars(pawl.task_context()).get("zenaton_task")
        return (task is not None and await asyncio.to_thread(task.on_error_retry_delay, error)) or False

    job: Task[..., Any] = Task(kind.__name__, run)
    job.retry_delay = cast(RetryDelay, retry_delay)
    _register(kind, job, registry.tasks)


def _workflow_function(kind_now: Callable[[], type]) -> Any:
    async def run(*arguments: Any) -> Any:
        execution, kind = current(), kind_now()
        if execution is None:
            raise ExternalError(f"Run {kind.__name__} with its own execute() or dispatch()")
        workflow = execution.state = _rebuild(kind, arguments)
        workflow._context = WorkflowContext(execution.id)

        async def on_event(name: str, text: str | None) -> None:
            await branch(lambda: workflow.on_event(rebuild_event(name, decode(text, f"the event {name}"))))

        if hasattr(workflow, "on_event"):
            execution.on_event = on_event
        return _objects.store(await branch(workflow.handle), f"the result of {kind.__name__}")

    return run


def define_workflow(kind: Any) -> None:
    run = _workflow_function(lambda: kind)
    _register(kind, Workflow(kind.__name__, run), registry.workflows)
    # An incident that has no better line names the definition's.
    run.__wrapped__ = kind.handle


class _Versioned(Workflow[..., Any]):
    """`versions()` may name classes that come later in its file, so it is asked at first use."""

    def __init__(self, kind: Any) -> None:
        self._blank = object.__new__(kind)
        super().__init__(kind.__name__, _workflow_function(self._blank.current))
        del self.versions

    @functools.cached_property
    def versions(self) -> list[Workflow[..., Any]]:  # type: ignore[override]
        return [job_of(version) for version in self._blank._checked_versions()]


def define_versions(kind: type) -> None:
    _register(kind, _Versioned(kind), registry.workflows)
