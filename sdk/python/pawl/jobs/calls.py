"""What a workflow's code calls, but for steps and waits."""

from __future__ import annotations

import datetime
import random as _random
import uuid
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar, overload

from ..errors import InvalidArgumentError, PawlError
from ..limits import MIB, check_name
from ..values import decode
from ..workflow.ending import ContinueAsNew
from ..workflow.execution import Execution, padded
from ..workflow.loop import current
from ..workflow.talk import Handler
from .context import ScheduleOrigin
from .options import Attributes, check_attributes, encode_attributes

F = TypeVar("F", bound=Callable[..., Any])
EventHandler = TypeVar("EventHandler", bound=Callable[[str, Any], object])

_LONG_STEPS = 2000
_LONG_BYTES = 4 * MIB


@dataclass(frozen=True)
class WorkflowContext:
    id: str | None
    """None in a workflow that was called outside an agent."""
    key: str | None
    schedule: ScheduleOrigin | None = None
    is_cancelled: bool = False
    cancel_reason: str | None = None


@dataclass(frozen=True)
class HistorySize:
    steps: int
    """The steps that this run has asked for, and the events that its `on_event` has seen."""
    bytes: int
    """About the size of its input, and of the results and events that it has been given."""

    @property
    def is_long(self) -> bool:
        """Whether it is time to continue as new. It never is before the first step."""
        return self.steps >= _LONG_STEPS or (self.steps > 0 and self.bytes >= _LONG_BYTES)


local_workflow: ContextVar[WorkflowContext | None] = ContextVar("pawl.local_workflow", default=None)
"""The workflow that has been called in this process, with no server."""


def live_workflow(call: str) -> Execution:
    if execution := current():
        return execution
    raise PawlError(f"{call} works only in a workflow that an agent runs. Start it with dispatch() or a client")


def _any_workflow(call: str) -> Execution | None:
    """None in a workflow that was called locally, which nobody can find or talk to."""
    execution = current()
    if execution is None and local_workflow.get() is None:
        raise PawlError(f"{call} works only in a workflow")
    return execution


def workflow_context() -> WorkflowContext:
    """The calling instance, as it is now."""
    execution = _any_workflow("workflow_context()")
    if execution is None:
        return local_workflow.get() or WorkflowContext(None, None)
    _, _, _, key, _, schedule = padded(execution.start, 6)[:6]
    return WorkflowContext(
        execution.id, key, ScheduleOrigin.parse(schedule), execution.is_cancelled, execution.cancel_reason
    )


def now() -> datetime.datetime:
    """The time in UTC. In a workflow, that of its latest outcome."""
    utc = datetime.timezone.utc
    return (
        datetime.datetime.fromtimestamp(execution.time(), utc)
        if (execution := current())
        else datetime.datetime.now(utc)
    )


def random() -> float:
    """A number from 0 to below 1. In a workflow, the same on every replay."""
    return execution.random.random() if (execution := current()) else _random.random()


def uuid4() -> uuid.UUID:
    """In a workflow, the same on every replay."""
    return uuid.uuid4()


def log(*values: object, sep: str = " ") -> None:
    """Prints. In a workflow it does so once the turn is stored, and never on a replay."""
    if execution := current():
        execution.log(sep.join(map(str, values)))
    else:
        print(*values, sep=sep)


def set_attributes(changes: Attributes | None = None, /, **more: str | float | bool | datetime.datetime | None) -> None:
    """Changes some of the calling workflow's attributes. It is no step, so it may be added to code that is running."""
    checked = check_attributes({} if changes is None else changes) | check_attributes(more)
    encode_attributes(checked)  # What cannot be stored is refused here, where the traceback has the line.
    if execution := _any_workflow("set_attributes()"):
        execution.attributes = (execution.attributes or {}) | checked


def history_size() -> HistorySize:
    """How long this run's history is so far. A replay gets the same answer."""
    execution = live_workflow("history_size()")
    return HistorySize(execution.next_step - 1 + execution.events_seen, execution.weight)


def continue_as_new(*args: Any, **kwargs: Any) -> NoReturn:
    """Leaves the main function, and goes on as a fresh run with these arguments once the handlers have finished."""
    live_workflow("continue_as_new()")
    raise ContinueAsNew(args, kwargs)


def _checked(function: object, what: str) -> None:
    if not callable(function):
        raise InvalidArgumentError(f"{what} must be a function")


def on_event(handler: EventHandler, /) -> EventHandler:
    """From now on, `handler(name, data)` runs for every event, beside the main function. It may take steps."""
    _checked(handler, "What on_event decorates")
    if execution := _any_workflow("on_event"):
        execution.on_event = lambda name, text: handler(name, decode(text, f"the data of event {name}"))
        execution.event_context = copy_context()
    return handler


def _handle(kind: str, function: F, name: str | None, check: Callable[..., object] | None = None) -> F:
    _checked(function, f'What {kind} decorates (give a name as name="…")')
    name = check_name(getattr(function, "__name__", None) if name is None else name, f"The name of a {kind}")
    if check is not None:
        _checked(check, f"The check of update {name}")
    if execution := _any_workflow(kind):
        talk = execution.talking()
        (talk.queries if kind == "query" else talk.updates)[name] = Handler(f"{kind} {name}", function, check)
    return function


@overload
def query(function: F, /, *, name: str | None = None) -> F: ...
@overload
def query(*, name: str | None = None) -> Callable[[F], F]: ...
def query(function: Any = None, /, *, name: str | None = None) -> Any:
    """From now on, this instance answers the query of that name with what the function returns. It may only read."""
    return (lambda function: _handle("query", function, name)) if function is None else _handle("query", function, name)


@overload
def update(function: F, /, *, name: str | None = None, check: Callable[..., object] | None = None) -> F: ...
@overload
def update(*, name: str | None = None, check: Callable[..., object] | None = None) -> Callable[[F], F]: ...
def update(function: Any = None, /, *, name: str | None = None, check: Callable[..., object] | None = None) -> Any:
    """From now on, this instance takes the update of that name. The function runs beside the main one.

    `check` gets the same arguments, may only read, and refuses by raising or by returning False.
    """
    if function is None:
        return lambda function: _handle("update", function, name, check)
    return _handle("update", function, name, check)
