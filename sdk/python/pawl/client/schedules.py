"""Schedules, as they are written, read and addressed."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import datetime, timezone
from typing import Any, Literal, TypedDict

from ..errors import InvalidArgumentError, RefusedError
from ..jobs.context import parse_time
from ..jobs.job import Job
from ..jobs.options import Attributes, Duration, Key, camel_case, encode_attributes, seconds_of, timestamp_of
from ..limits import check_key
from ..values import decode_listing
from .handle import AsyncRun
from .session import Session, new_command_id


class ScheduleOptions(TypedDict, total=False):
    """It has `cron` or `every`. See docs/schedules.md."""

    cron: str
    every: Duration
    name: str
    zone: str
    start_at: datetime
    end_at: datetime
    overlap: Literal["skip", "allow", "queue", "replace"]
    catch_up: Literal["latest", "skip", "all"]
    limit: int
    paused: bool
    key: Key
    attributes: Attributes
    priority: int
    queue: str


@dataclass(frozen=True)
class Firing:
    due_at: datetime
    at: datetime
    cause: Literal["time", "catch-up", "manual", "backfill"]
    outcome: Literal["starting", "started", "repeated", "skipped", "missed", "refused"]
    instance: str | None
    reason: str | None
    count: int
    """Of times in a row that were skipped or missed alike."""


@dataclass(frozen=True)
class ScheduleStatus:
    name: str
    workflow: str | None
    task: str | None
    input: Any
    cron: str | None
    every: float | None
    zone: str
    overlap: Literal["skip", "allow", "queue", "replace"]
    catch_up: Literal["latest", "skip", "all"]
    source: Literal["api", "code", "model"]
    state: Literal["active", "paused", "finished", "retired"]
    next: list[datetime]
    """Up to five times, while it is active."""
    waiting: int
    """How many times wait for an earlier instance to end."""
    firings: list[Firing]
    """Newest first. In a list, only the newest."""


def from_answer(kind: Any, answer: Mapping[str, Any], **read: Any) -> Any:
    """Fills a dataclass from the members of an answer, but for the fields in `read`."""
    return kind(**{field.name: answer.get(camel_case(field.name)) for field in fields(kind)} | read)


def read_status(answer: Mapping[str, Any]) -> ScheduleStatus:
    firings = [
        from_answer(Firing, each, due_at=parse_time(each["dueAt"]), at=parse_time(each["at"]))
        for each in answer["firings"]
    ]
    status: ScheduleStatus = from_answer(
        ScheduleStatus, answer, next=list(map(parse_time, answer["next"])), firings=firings
    )
    return status


def _write_member(name: str, value: object) -> str | None:
    what = f"{name} of a schedule"
    if name == "attributes":
        return encode_attributes(value)
    if name == "every":
        value = seconds_of(value, what)
    elif name in ("start_at", "end_at", "from", "to"):
        value = datetime.fromtimestamp(timestamp_of(value, what), timezone.utc).isoformat(timespec="milliseconds")
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        raise InvalidArgumentError(f"{what} cannot be {value!r}") from None


def _write(members: Mapping[str, object], input: str | None = None) -> str:
    texts = {camel_case(name): _write_member(name, value) for name, value in members.items() if value is not None}
    return "{" + ",".join(f'"{name}":{text}' for name, text in (texts | {"input": input}).items() if text) + "}"


def write_schedule(job: Job[..., Any], args: tuple[Any, ...], options: Mapping[str, Any]) -> str:
    """A schedule as JSON text. The server checks it."""
    key = job.key_for(args, {}) if options.get("key") is None else check_key(options["key"])
    return _write({**options, job.kind: job.name, "key": key}, job.encode_input(args, {}))


async def ask(session: Session, action: str, name: str | None, body: str | None = None) -> Any:
    command_id = None if action in ("get", "list") else new_command_id()
    return decode_listing(await session.call(["schedule", 0, command_id, action, name, body]) or "null")


class AsyncSchedule:
    """Addresses a schedule by its name."""

    def __init__(self, session: Session, job: Job[..., Any] | None, name: str) -> None:
        self.name = name
        self._session, self._job = session, job

    async def status(self) -> ScheduleStatus | None:
        """How it stands now, or None if there is no such schedule."""
        try:
            return read_status(await ask(self._session, "get", self.name))
        except RefusedError as error:
            if error.code == "not-found":
                return None
            raise

    async def pause(self) -> None:
        await ask(self._session, "pause", self.name)

    async def resume(self) -> None:
        await ask(self._session, "resume", self.name)

    async def run(self) -> AsyncRun[Any] | None:
        """Starts an instance now, also while it is paused. Gives None if that must wait for an earlier one."""
        status = read_status(await ask(self._session, "run", self.name))
        firing = None if status.waiting else next((each for each in status.firings if each.cause == "manual"), None)
        if firing and firing.outcome == "refused":
            raise RefusedError(firing.reason)
        return AsyncRun(self._session, self._job, firing.instance, True) if firing and firing.instance else None

    async def backfill(self, start: datetime, end: datetime, *, per_second: float | None = None) -> None:
        """Returns once the server has taken it on. That then starts an instance for each time in the range."""
        await ask(self._session, "backfill", self.name, _write({"from": start, "to": end, "per_second": per_second}))

    async def stop_backfill(self) -> None:
        await ask(self._session, "stopBackfill", self.name)

    async def delete(self) -> None:
        """The instances that it has started go on."""
        await ask(self._session, "delete", self.name)
