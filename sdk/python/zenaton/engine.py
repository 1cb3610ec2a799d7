"""Runs jobs: as steps in a workflow, and elsewhere here or through the server."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any

from pawl.workflow.loop import current

from . import _objects
from ._blocking import block
from ._jobs import input_of, job_of, key_of, owners
from ._server import calling
from .abstracts.task import Task
from .abstracts.workflow import Workflow
from .exceptions import InvalidArgumentError


class Engine:
    def execute(self, jobs: Iterable[Any]) -> list[Any]:
        checked = _checked(jobs)
        if not current():
            return [job.handle() for job in checked]
        steps = [job._zenaton_wait() if _is_wait(job) else _perform(type(job), *_call_of(job)) for job in checked]
        return [block(steps[0])] if len(steps) == 1 else block(_all(steps))

    def dispatch(self, jobs: Iterable[Any]) -> list[Any] | None:
        """Outside a workflow it gives a `pawl.Run` for each job."""
        calls = [_call_of(job) for job in _checked(jobs) if not _is_wait(job)]
        if current():
            for job, input in calls:
                block(job.dispatch(input))
            return None
        with calling() as client:
            return [client.start(job, input) for job, input in calls]

    def schedule(self, jobs: Iterable[Any], cron: str) -> None:
        if not isinstance(cron, str) or not cron:
            raise InvalidArgumentError("schedule() takes a cron line")
        with calling() as client:
            for job, input in map(_call_of, _checked(jobs)):
                client.set_schedule(job, input, cron=cron, overlap="allow")


def _checked(jobs: Iterable[Any]) -> list[Any]:
    checked = list(jobs)
    for job in checked:
        if not isinstance(job, Task | Workflow):
            raise InvalidArgumentError(f"A job must be an instance of a Task or a Workflow, not {job!r}")
    return checked


def _is_wait(job: object) -> bool:
    return hasattr(type(job), "_zenaton_wait")


def _call_of(job: Any) -> tuple[Any, Any]:
    """Pawl's job, with its key, and its input."""
    target = job_of(type(job))
    if not isinstance(job, Workflow):
        return target, input_of(job)
    holder = job.current_implementation() if hasattr(job, "_checked_versions") else job  # type: ignore[attr-defined]
    # A class's own `id`, since a property may have that name too.
    id = type(job).id(job)
    if id is None and holder is not job:
        id = type(holder).id(holder)
    return target if id is None else target.options(key=key_of(id)), input_of(holder)


async def _perform(kind: type, job: Any, input: Any) -> Any:
    return _objects.restore(await job(input), job.result_label, owners(kind))


async def _all(steps: list[Coroutine[Any, Any, Any]]) -> list[Any]:
    return await asyncio.gather(*steps)
