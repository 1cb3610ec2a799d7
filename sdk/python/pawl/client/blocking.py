"""The client for code that blocks. Each class wraps its async twin, whose coroutines never suspend on this session."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from os import PathLike
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from ..connection import Settings
from ..jobs.job import Job
from ..jobs.options import Duration, Key, StartOptions
from .client import AsyncClient
from .handle import AsyncHandle, AsyncRun, AsyncUpdate
from .schedules import AsyncSchedule, ScheduleStatus
from .search import Found
from .session import BlockingSession

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from .client import Args, Startable

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")


def finish(call: Awaitable[T]) -> T:
    try:
        next(call.__await__())
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("A blocking call has suspended")


def _iterate(items: AsyncIterator[T]) -> Iterator[T]:
    while True:
        try:
            yield finish(anext(items))
        except StopAsyncIteration:
            return


def _wrapped(
    method: Callable[Concatenate[Any, P], Awaitable[R]], wrap: Callable[[R], T]
) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return wrap(finish(method(self._twin, *args, **kwargs)))

    return call


def blocking(method: Callable[Concatenate[Any, P], Awaitable[R]]) -> Callable[Concatenate[Any, P], R]:
    return _wrapped(method, lambda result: result)


class Update:
    """An update that an instance has accepted."""

    def __init__(self, twin: AsyncUpdate) -> None:
        self._twin, self.id = twin, twin.id

    result = blocking(AsyncUpdate.result)


class Handle(Generic[R]):
    """An instance by its workflow and key, or by its id."""

    def __init__(self, twin: AsyncHandle[R]) -> None:
        self._twin = twin

    def __repr__(self) -> str:
        return repr(self._twin)

    def result(self, timeout: Duration | None = None) -> R:
        """Waits for the instance to finish. See `AsyncHandle.result`."""
        return finish(self._twin.result(timeout))

    status = blocking(AsyncHandle.status)
    send = blocking(AsyncHandle.send)
    begin = blocking(AsyncHandle.begin)
    pause = blocking(AsyncHandle.pause)
    resume = blocking(AsyncHandle.resume)
    cancel = blocking(AsyncHandle.cancel)
    kill = blocking(AsyncHandle.kill)
    query = blocking(AsyncHandle.query)
    update = blocking(AsyncHandle.update)
    start_update = _wrapped(AsyncHandle.start_update, Update)
    update_result = blocking(AsyncHandle.update_result)


class Run(Handle[R]):
    """One instance of a workflow, or one task that runs on its own."""

    def __init__(self, twin: AsyncRun[R]) -> None:
        self._twin, self.id, self.started = twin, twin.id, twin.started


class Schedule:
    """Addresses a schedule by its name."""

    def __init__(self, twin: AsyncSchedule) -> None:
        self._twin, self.name = twin, twin.name

    status = blocking(AsyncSchedule.status)
    pause = blocking(AsyncSchedule.pause)
    resume = blocking(AsyncSchedule.resume)
    run = _wrapped(AsyncSchedule.run, lambda run: Run(run) if run else None)
    backfill = blocking(AsyncSchedule.backfill)
    stop_backfill = blocking(AsyncSchedule.stop_backfill)
    delete = blocking(AsyncSchedule.delete)


class _Twin(AsyncClient):
    _session_type = BlockingSession


class Client:
    """`AsyncClient` with methods that block. Threads may share it, and a forked child may go on using it."""

    _twin: AsyncClient

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        token: str | None = None,
        timeout: Duration | None = None,
        ca_file: str | PathLike[str] | None = None,
    ) -> None:
        self._twin = _Twin(url, namespace=namespace, token=token, timeout=timeout, ca_file=ca_file)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def settings(self) -> Settings:
        return self._twin.settings

    @overload
    def start(
        self, job: Startable[Unpack[Args], R], /, *args: Unpack[Args], **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    def start(
        self, job: Job[..., R], /, *args: Any, kwargs: dict[str, Any], **options: Unpack[StartOptions]
    ) -> Run[R]: ...
    @overload
    def start(
        self, job: str, /, *args: Any, kwargs: dict[str, Any] = ..., **options: Unpack[StartOptions]
    ) -> Run[Any]: ...
    def start(self, job: Any, /, *args: Any, **options: Any) -> Run[Any]:  # type: ignore[misc]
        """Starts a workflow, or a task on its own, and returns once that is stored. `kwargs` go to the job."""
        return Run(finish(self._twin.start(job, *args, **options)))

    def start_or_send(
        self,
        job: Job[..., R] | str,
        /,
        *args: Any,
        event: str,
        data: object = None,
        kwargs: dict[str, Any] | None = None,
        **options: Unpack[StartOptions],
    ) -> Run[R]:
        """Sends an event to the open instance with the job's key. If there is none, starts one in the same commit."""
        return Run(finish(self._twin.start_or_send(job, *args, event=event, data=data, kwargs=kwargs, **options)))

    def where(self, job: Job[..., R] | str, key: Key) -> Handle[R]:
        """Addresses the workflow's latest instance with that key."""
        return Handle(self._twin.where(job, key))

    def instance(self, id: str, job: Job[..., R] | None = None) -> Run[R]:
        """Addresses an instance by its id. Its result is read by the type hint of `job`."""
        return Run(self._twin.instance(id, job))

    def schedule(self, name: str) -> Schedule:
        return Schedule(self._twin.schedule(name))

    def schedules(self) -> Iterator[ScheduleStatus]:
        """All of the namespace's schedules. It reads a page at a time."""
        return _iterate(self._twin.schedules())

    def search(self, q: str = "", *, sort: str = "-startedAt", limit: int | None = None) -> Iterator[Found]:
        """The instances that match a filter, by default newest first. It reads a page at a time."""
        return _iterate(self._twin.search(q, sort=sort, limit=limit))

    set_schedule = _wrapped(AsyncClient.set_schedule, Schedule)
    count = blocking(AsyncClient.count)
    close = blocking(AsyncClient.close)
