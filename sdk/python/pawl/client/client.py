"""The client for asyncio. All of the logic is here, and the blocking client drives it."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import AsyncIterator, Callable, Coroutine
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ..connection import Settings, resolve_settings
from ..errors import InvalidArgumentError
from ..jobs.job import Job, Task, Workflow
from ..jobs.options import Duration, Key, StartOptions, TaskStartOptions, check_names, start_options
from ..limits import check_key, check_name
from ..tracing import callers_trace
from . import schedules, search
from .handle import AsyncHandle, AsyncRun, encode_event
from .schedules import AsyncSchedule, ScheduleOptions, ScheduleStatus
from .search import Found
from .session import Session, new_command_id

R = TypeVar("R")

if TYPE_CHECKING:
    from typing_extensions import Self, TypeVarTuple, Unpack

    Args = TypeVarTuple("Args")
    # A job, seen as the function that it is, so that a type checker matches its parameters with `*args`.
    Startable = Callable[[Unpack[Args]], Coroutine[Any, Any, R]]

SEARCH_PAGE = 1000
SCHEDULES_PAGE = 100


@functools.lru_cache(maxsize=1024)
def _named(workflow: str) -> Workflow[..., Any]:
    return Workflow(workflow, None)


def _job_of(job: object) -> Job[..., Any]:
    if isinstance(job, Job):
        return job
    if isinstance(job, str):
        return _named(job)
    raise InvalidArgumentError(f"{job!r} is neither a workflow's name nor what @workflow or @task has decorated")


def _workflow_of(job: object) -> Job[..., Any]:
    workflow = _job_of(job)
    if workflow.kind != "workflow":
        raise InvalidArgumentError(f"{workflow.name} is a task, so it has no key and takes no events")
    return workflow


def _describe_start(
    job: Job[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], options: dict[str, Any]
) -> tuple[str | None, str | None, dict[str, Any] | None]:
    """The key, the input and the `start` map."""
    input = job.signature.encode_input(args, kwargs, job.input_label)
    key = options.pop("key", None) if job.kind == "workflow" else None
    start: dict[str, Any] | None = callers_trace()
    if options or job.start_options:
        known = StartOptions if job.kind == "workflow" else TaskStartOptions
        check_names(options, [*known.__annotations__, "kwargs"], job.name)
        start = {**(start or {}), **(start_options({**job.start_options, **options}) or {})}
    return job.key_for(args, kwargs) if key is None else check_key(key), input, start


class AsyncClient:
    """What is left out comes from `configure`, and then from the variables, such as PAWL_URL and PAWL_TOKEN.

    It connects at its first call, and may be used from any loop.
    """

    _session_type = Session

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        token: str | None = None,
        timeout: Duration | None = None,
        ca_file: str | PathLike[str] | None = None,
    ) -> None:
        self._session = self._session_type(resolve_settings(url, namespace, token, timeout, ca_file))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def settings(self) -> Settings:
        return self._session.settings

    @property
    def is_idle(self) -> bool:
        """Whether no call waits for the server."""
        return self._session.is_idle

    async def close(self) -> None:
        """Lets go of the connection, and fails the calls that wait. A later call opens another."""
        await self._session.close()

    @overload
    async def start(
        self, job: Startable[Unpack[Args], R], /, *args: Unpack[Args], **options: Unpack[StartOptions]
    ) -> AsyncRun[R]: ...
    @overload
    async def start(
        self, job: Job[..., R], /, *args: Any, kwargs: dict[str, Any], **options: Unpack[StartOptions]
    ) -> AsyncRun[R]: ...
    @overload
    async def start(
        self, job: str, /, *args: Any, kwargs: dict[str, Any] = ..., **options: Unpack[StartOptions]
    ) -> AsyncRun[Any]: ...
    async def start(self, job: Any, /, *args: Any, kwargs: Any = None, **options: Any) -> AsyncRun[Any]:  # type: ignore[misc]
        """Starts a workflow, or a task on its own, and returns once that is stored. `kwargs` go to the job."""
        job, session = _job_of(job), self._session
        key, input, start = _describe_start(job, args, kwargs or {}, options)
        if isinstance(job, Task):
            request = ["startTask", 0, new_command_id(), job.name, input, job.wire_options, start]
        else:
            request = ["start", 0, new_command_id(), job.name, key, input, start]
        return AsyncRun(session, job, await session.call(request), True)

    async def start_or_send(
        self,
        job: Job[..., R] | str,
        /,
        *args: Any,
        event: str,
        data: object = None,
        kwargs: dict[str, Any] | None = None,
        **options: Unpack[StartOptions],
    ) -> AsyncRun[R]:
        """Sends an event to the open instance with the job's key. If there is none, starts one in the same commit."""
        workflow = _workflow_of(job)
        key, input, start = _describe_start(workflow, args, kwargs or {}, dict(options))
        if key is None:
            raise InvalidArgumentError(f"start_or_send() needs a key: pass one, or give {workflow.name} a key function")
        request = ["send", 0, new_command_id(), workflow.name, key, event, encode_event(event, data), [input, start]]
        status, id, *_ = await self._session.call(request)
        return AsyncRun(self._session, workflow, id, status == "started")

    def where(self, job: Job[..., R] | str, key: Key) -> AsyncHandle[R]:
        """Addresses the workflow's latest instance with that key."""
        workflow = _workflow_of(job)
        return AsyncHandle(self._session, workflow, workflow.name, check_key(key))

    def instance(self, id: str, job: Job[..., R] | None = None) -> AsyncRun[R]:
        """Addresses an instance by its id. Its result is read by the type hint of `job`."""
        if not isinstance(id, str) or not re.fullmatch(r"[0-9a-f]{32}-[0-9]{1,15}", id):
            raise InvalidArgumentError("An instance's id is 32 hexadecimal digits, a dash and a number")
        return AsyncRun(self._session, job, id)

    async def set_schedule(
        self, job: Job[..., Any] | str, /, *args: Any, **options: Unpack[ScheduleOptions]
    ) -> AsyncSchedule:
        """Has the server start the job by `cron` or `every`. Setting the same schedule again changes nothing."""
        job = _job_of(job)
        check_names(options, ScheduleOptions.__annotations__, f"{job.name}'s schedule")
        answer = await schedules.ask(self._session, "set", None, schedules.write_schedule(job, args, options))
        return AsyncSchedule(self._session, job, answer["name"])

    def schedule(self, name: str) -> AsyncSchedule:
        return AsyncSchedule(self._session, None, check_name(name, "A schedule's name"))

    async def schedules(self) -> AsyncIterator[ScheduleStatus]:
        """All of the namespace's schedules. It reads a page at a time."""
        query = {"limit": SCHEDULES_PAGE}
        while True:
            page = await schedules.ask(self._session, "list", None, json.dumps(query))
            for item in page["items"]:
                yield schedules.read_status(item)
            if page["next"] is None:
                return
            query["cursor"] = page["next"]

    async def search(self, q: str = "", *, sort: str = "-startedAt", limit: int | None = None) -> AsyncIterator[Found]:
        """The instances that match a filter, by default newest first. It reads a page at a time."""
        query = {"q": q, "sort": sort}
        while limit is None or limit > 0:
            page = await self._get("/v1/instances", {**query, "limit": min(limit or SEARCH_PAGE, SEARCH_PAGE)})
            for item in page["items"]:
                yield search.read_found(item)
            if page["next"] is None:
                return
            query["cursor"] = page["next"]
            limit = limit and limit - len(page["items"])

    async def count(self, q: str = "") -> int:
        """How many instances match a filter."""
        return int((await self._get("/v1/search/counts", {"q": q}))["total"])

    async def _get(self, path: str, query: dict[str, Any]) -> Any:
        return await self._session.block(functools.partial(search.get, path=path, query=query))


_clients: dict[Settings, AsyncClient] = {}


def default_client() -> AsyncClient:
    """The client that `dispatch` and `where` use outside a workflow. It follows `configure` and the environment."""
    settings = resolve_settings()
    return _clients.get(settings) or _clients.setdefault(settings, AsyncClient())
