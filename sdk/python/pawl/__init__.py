"""Durable workflows in Python. See docs/python.md."""

from .business_error import BusinessError
from .errors import (
    AbandonedError,
    CancelledError,
    CompletedAnyway,
    InvalidArgumentError,
    KeyInUseError,
    KilledError,
    ModifiedDeciderError,
    PawlError,
    RefusedError,
    UnavailableError,
)
from .jobs.calls import (
    HistorySize,
    WorkflowContext,
    continue_as_new,
    history_size,
    log,
    now,
    on_event,
    query,
    random,
    set_attributes,
    update,
    uuid4,
    workflow_context,
)
from .jobs.define import remote_task, remote_workflow, task, versions, workflow
from .jobs.job import Job, Task, Workflow
from .jobs.target import instance
from .jobs.wait import Event, Wait, wait_for_event, wait_until

__all__ = [
    "AbandonedError",
    "BusinessError",
    "CancelledError",
    "CompletedAnyway",
    "Event",
    "HistorySize",
    "InvalidArgumentError",
    "Job",
    "KeyInUseError",
    "KilledError",
    "ModifiedDeciderError",
    "PawlError",
    "RefusedError",
    "Task",
    "UnavailableError",
    "Wait",
    "Workflow",
    "WorkflowContext",
    "continue_as_new",
    "history_size",
    "instance",
    "log",
    "now",
    "on_event",
    "query",
    "random",
    "remote_task",
    "remote_workflow",
    "set_attributes",
    "task",
    "update",
    "uuid4",
    "versions",
    "wait_for_event",
    "wait_until",
    "workflow",
    "workflow_context",
]
