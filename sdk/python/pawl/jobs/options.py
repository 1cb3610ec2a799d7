"""The options of jobs and of their starts, as users write them and as the server takes them."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, TypeAlias, TypedDict
from uuid import UUID

from ..errors import InvalidArgumentError
from ..limits import check_queue
from ..values import encode

Duration: TypeAlias = float | timedelta
"""Seconds, or a timedelta."""
Key: TypeAlias = str | int | UUID
Attributes: TypeAlias = Mapping[str, str | float | bool | datetime | None]

_MAX_SECONDS = 36_525 * 86_400
_MAX_ATTEMPTS = 1_000_000_000
_MAX_PRIORITY = 1_000_000


class Retry(TypedDict, total=False):
    """The pause after the n-th failure is `backoff * factor ** (n - 1)`, at most `cap`."""

    attempts: float
    backoff: Duration
    factor: float
    cap: Duration
    jitter: float


class Concurrency(TypedDict, total=False):
    """`key` is a path into the input, such as "customer.id"."""

    limit: int
    key: str


class Rate(TypedDict, total=False):
    """At most this many starts in any such period. It has exactly one unit."""

    per_second: float
    per_minute: float
    per_hour: float
    per_day: float
    key: str


class Fairness(TypedDict, total=False):
    key: str
    weights: Mapping[str, float]


class Breaker(TypedDict, total=False):
    failures: int
    probe_seconds: float
    release_per_second: float


class Dependency(TypedDict, total=False):
    name: str
    breaker: Breaker | bool
    concurrency: int
    rate: Rate


class DeclaredSchedule(TypedDict, total=False):
    """It has `cron` or `every`. `input` is the job's one argument."""

    cron: str
    every: Duration
    input: Any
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


class Policy(TypedDict, total=False):
    concurrency: int | Concurrency | Sequence[int | Concurrency]
    rate: Rate | Sequence[Rate]
    fairness: Fairness
    priority: int
    queue: str


class WorkflowOptions(Policy, total=False):
    schedule: str | DeclaredSchedule | Sequence[str | DeclaredSchedule]


class AttemptOptions(TypedDict, total=False):
    retry: float | Retry
    timeout: Duration
    at_most_once: bool


class TaskOptions(WorkflowOptions, AttemptOptions, total=False):
    dependency: str | Dependency


class TaskStartOptions(TypedDict, total=False):
    attributes: Attributes | None
    priority: int | None
    queue: str | None
    at: datetime | None
    delay: Duration | None


class StartOptions(TaskStartOptions, total=False):
    key: Key | None


def check_names(given: Mapping[str, object], known: Collection[str], label: str) -> None:
    """A misspelt option would otherwise do nothing, in silence."""
    for name in given:
        if name not in known:
            raise InvalidArgumentError(f'The option "{name}" of {label} is unknown. Options are {", ".join(known)}')


def _number(value: object, what: str, least: float, most: float) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and least <= value <= most:
        return value
    raise InvalidArgumentError(f"{what} must be a number from {least} to {most}")


def seconds_of(duration: object, what: str, least: float = 0) -> float:
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return _number(seconds, f"{what}, in seconds,", least, _MAX_SECONDS)


def milliseconds_of(duration: object, what: str, least: float = 0) -> int:
    return round(seconds_of(duration, what, least) * 1000)


def timestamp_of(moment: object, what: str) -> float:
    """A naive datetime would mean another moment on each machine."""
    if isinstance(moment, datetime) and moment.utcoffset() is not None:
        return moment.timestamp()
    raise InvalidArgumentError(f"{what} must be a datetime with a time zone")


def check_attributes(attributes: object) -> dict[str, Any]:
    """The server checks the names and the values."""
    if not isinstance(attributes, Mapping):
        raise InvalidArgumentError("The attributes must be a mapping")
    for name, value in attributes.items():
        if isinstance(value, datetime):
            timestamp_of(value, f"The attribute {name}")
    return dict(attributes)


def encode_attributes(attributes: object) -> str | None:
    return encode(check_attributes(attributes), "the attributes")


def start_options(given: Mapping[str, Any]) -> dict[str, Any] | None:
    """The `start` map of the protocol, which does not have the key."""
    wire: dict[str, Any] = {}
    if (attributes := given.get("attributes")) is not None:
        wire["attributes"] = encode_attributes(attributes)
    if (priority := given.get("priority")) is not None:
        if type(priority) is not int or abs(priority) > _MAX_PRIORITY:
            raise InvalidArgumentError(f"A priority must be a whole number from {-_MAX_PRIORITY} to {_MAX_PRIORITY}")
        wire["priority"] = priority
    if (queue := given.get("queue")) is not None:
        wire["queue"] = check_queue(queue)
    if (at := given.get("at")) is not None:
        wire["startAt"] = round(timestamp_of(at, "A start's `at`") * 1000)
    if (delay := given.get("delay")) is not None:
        wire["delay"] = milliseconds_of(delay, "A start's delay")
    return wire or None


def _retry_options(task: str, retry: Any) -> dict[str, Any]:
    policy = retry if isinstance(retry, Mapping) else {"attempts": retry}
    check_names(policy, Retry.__annotations__, f"{task}'s retry")
    attempts = _MAX_ATTEMPTS if policy.get("attempts") == math.inf else policy.get("attempts")
    if type(attempts) is not int or not 1 <= attempts <= _MAX_ATTEMPTS:
        raise InvalidArgumentError(f"retry.attempts of {task} must be a whole number from 1, or math.inf")
    wire: dict[str, Any] = {"attempts": attempts}
    for name, wire_name in ("backoff", "delay"), ("cap", "maxDelay"):
        if name in policy:
            wire[wire_name] = milliseconds_of(policy[name], f"retry.{name} of {task}")
    for name, least, most in ("factor", 1, 1000), ("jitter", 0, 1):
        if name in policy:
            wire[name] = _number(policy[name], f"retry.{name} of {task}", least, most)
    return wire


def attempt_options(task: str, given: Mapping[str, Any]) -> dict[str, Any] | None:
    """The task options of the protocol."""
    wire = {} if given.get("retry") is None else _retry_options(task, given["retry"])
    if (timeout := given.get("timeout")) is not None:
        wire["timeout"] = milliseconds_of(timeout, f"timeout of {task}", 0.001)
    if (at_most_once := given.get("at_most_once")) is not None:
        if not isinstance(at_most_once, bool):
            raise InvalidArgumentError(f"at_most_once of {task} must be True or False")
        wire["atMostOnce"] = at_most_once
    return wire or None


def camel_case(name: object) -> str:
    first, *rest = str(name).split("_")
    return first + "".join(word.capitalize() for word in rest)


def _with_wire_names(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_with_wire_names(each) for each in value]
    if not isinstance(value, Mapping):
        return value
    # The names in `weights` are the user's data.
    return {camel_case(name): each if name == "weights" else _with_wire_names(each) for name, each in value.items()}


def policy_of(given: Mapping[str, Any]) -> dict[str, Any] | None:
    """The server checks it, when an agent declares it."""
    names = [*Policy.__annotations__, "dependency"]
    return {name: _with_wire_names(given[name]) for name in names if given.get(name) is not None} or None


def schedules_of(job: str, given: Any) -> list[dict[str, Any]]:
    listed = [] if given is None else given if isinstance(given, list | tuple) else [given]
    schedules = [{"cron": each} if isinstance(each, str) else each for each in listed]
    for schedule in schedules:
        if not isinstance(schedule, Mapping) or not schedule.keys() & {"cron", "every"}:
            raise InvalidArgumentError(f"schedule of {job} must be a cron line, or have cron or every")
        check_names(schedule, DeclaredSchedule.__annotations__, f"{job}'s schedule")
    if sum("name" not in schedule for schedule in schedules) > 1:
        raise InvalidArgumentError(f"{job} has several schedules, so they need names")
    return [dict(schedule) for schedule in schedules]
