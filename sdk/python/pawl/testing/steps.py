"""What an instance has done, as a test reads it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any, Literal

from ..business_error import BusinessError
from ..jobs import registry
from ..values import Signature, decode, decode_error

EPOCH = datetime.fromtimestamp(0, timezone.utc)
MILLISECOND = timedelta(milliseconds=1)

_UNTYPED = Signature(None)


@dataclass(frozen=True)
class Step:
    """The `input` of a job with several arguments is their tuple."""

    step: int
    kind: str
    name: str | None
    state: Literal["open", "stuck", "completed", "failed", "timeout", "event", "cancelled", "killed"]
    input: Any
    result: Any
    error: BusinessError | None
    key: str | None
    event: str | None
    events: list[str]
    attempts: int
    errors: list[str]
    instance: str | None
    element: str | None
    started_at: datetime
    ended_at: datetime | None


@dataclass(frozen=True)
class Incident:
    """`step` is None if the workflow's own code is at fault."""

    kind: str
    step: int | None
    name: str | None
    message: str
    stack: str | None


def read_arguments(signature: Signature, text: str | None) -> tuple[Any, ...]:
    """Keyword-only arguments come last, as one dict."""
    args, kwargs = signature.decode_input(text, "a step's input")
    return (*args, kwargs) if kwargs else args


def read_step(row: dict[str, Any]) -> Step:
    jobs = {
        "task": registry.tasks,
        "dispatch": registry.tasks,
        "child": registry.workflows,
        "spawn": registry.workflows,
    }
    job = jobs.get(row["kind"], {}).get(row["name"])  # type: ignore[attr-defined]
    try:
        input, result = _read_values(row, job.signature if job else _UNTYPED)
    except ValueError:
        # A step whose values do not fit their hints is just what a test may want to look at.
        input, result = _read_values(row, _UNTYPED)
    error = decode_error(row["result"]) if row["state"] == "failed" else None
    row |= {"input": input, "result": result, "error": error}
    row["started_at"] = EPOCH + row.pop("startedAt") * MILLISECOND
    row["ended_at"] = (ended := row.pop("endedAt")) and EPOCH + ended * MILLISECOND
    return Step(**{name: row[name] for name in Step.__annotations__})


def _read_values(row: dict[str, Any], signature: Signature) -> tuple[Any, Any]:
    args, text = read_arguments(signature, row["input"]), row["result"]
    input = args if len(args) > 1 else args[0] if args else None
    if row["state"] == "completed" and row["kind"] in ("task", "child"):
        return input, signature.decode_result(text, "a step's result")
    return input, None if row["state"] == "failed" else decode(text, "a step's result")
