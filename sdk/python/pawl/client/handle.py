"""Addresses an instance."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from ..errors import AbandonedError, CancelledError, KilledError, PawlError, RefusedError
from ..jobs.job import Job
from ..jobs.options import Duration, milliseconds_of, seconds_of
from ..limits import check_name, check_reason
from ..values import decode, decode_error, encode
from .session import Session, new_command_id, timed_out

R = TypeVar("R")
State = Literal["running", "stuck", "paused", "completed", "failed", "killed", "cancelled"]

_OPEN = ("running", "stuck", "paused")
_NO_INPUT: Any = object()


@dataclass(frozen=True)
class Status:
    id: str
    workflow: str
    version: str | None
    key: str | None
    state: State


def encode_event(name: str, data: object) -> str | None:
    return encode(data, "the data of event " + check_name(name, "An event's name"))


def _question(kind: str, name: str, input: object, timeout: Duration | None) -> list[Any]:
    check_name(name, f"The name of the {kind}")
    value = None if input is _NO_INPUT else encode(input, f"the input of {kind} {name}")
    return [name, value, None if timeout is None else milliseconds_of(timeout, "A timeout", 0.001)]


def _cancelled(message: str, reason: str | None) -> CancelledError:
    error = CancelledError(message)
    error.reason = reason
    return error


class AsyncUpdate:
    """An update that an instance has accepted."""

    def __init__(self, id: str, session: Session, target: list[Any], returns: Any, known: Any = None) -> None:
        self.id = id
        self._session, self._target, self._returns, self._standing = session, target, returns, known

    async def result(self) -> Any:
        """Waits for its handler. Raises its BusinessError or CancelledError, or AbandonedError if the instance ends."""
        while not self._standing or self._standing[1] == "pending":
            self._standing = await self._session.call(["updateResult", 0, self.id, *self._target], "endless")
        instance, state, value = [*self._standing, None][:3]
        if state == "abandoned":
            raise AbandonedError(f"{instance} ended before it had answered update {self.id}")
        if state == "failed":
            error = json.loads(value or "null")
            is_cancellation = isinstance(error, dict) and "reason" in error
            raise _cancelled(error["message"], error["reason"]) if is_cancellation else decode_error(value)
        return decode(value, f"the result of update {self.id}", self._returns)


class AsyncHandle(Generic[R]):
    """An instance by its workflow and key, or by its id."""

    def __init__(self, session: Session, job: Job[..., R] | None, workflow: str | None, key: str) -> None:
        self._session = session
        self._job = job
        self._target = [workflow, key]

    def __repr__(self) -> str:
        return f"<instance {' '.join(filter(None, self._target))}>"

    async def result(self, timeout: Duration | None = None) -> R:
        """Waits for the instance to finish, through incidents, server restarts and continuations.

        Raises its BusinessError if it failed, CancelledError or KilledError, or TimeoutError after `timeout`.
        With a timeout of 0 it asks the server once.
        """
        summary = await self._await_end(None if timeout is None else seconds_of(timeout, "A timeout"))
        state, value, job = summary[4], summary[5] if len(summary) > 5 else None, self._job
        if state == "completed":
            result: R = job.decode_result(value) if job else decode(value, f"the result of {summary[1]}")
            return result
        if state == "failed":
            raise decode_error(value)
        what = f"{summary[1]} {summary[0]} was {state}"
        if state == "killed":
            raise KilledError(what)
        reason = json.loads(value or "null")
        raise _cancelled(f"{what}: {reason}" if reason else what, reason)

    async def status(self) -> Status | None:
        """The instance's state now, or None if there is no such instance."""
        try:
            return Status(*(await self._session.call(["get", 0, *self._target]))[:5])
        except RefusedError as error:
            if error.code == "not-found":
                return None
            raise

    async def send(self, name: str, data: object = None) -> None:
        """Returns once the event is stored."""
        await self._session.call(["send", 0, new_command_id(), *self._target, name, encode_event(name, data)])

    async def begin(self) -> None:
        """Begins an instance whose start was delayed, now."""
        await self._session.call(["control", 0, new_command_id(), *self._target, "begin"])

    async def pause(self) -> None:
        await self._control("pause")

    async def resume(self) -> None:
        await self._control("resume")

    async def cancel(self, reason: str | None = None) -> None:
        """Asks it to clean up and end. Returns once the request is stored: `result()` waits for the end."""
        await self._control("cancel", check_reason(reason))

    async def kill(self) -> None:
        """Also reaches the instance's children and running tasks."""
        await self._control("kill")

    async def query(
        self, name: str, input: object = _NO_INPUT, *, returns: Any = Any, timeout: Duration | None = None
    ) -> Any:
        """Asks the instance's code, which has seen all that was acknowledged before. `returns` is a type hint."""
        value = await self._session.call(["query", 0, *self._target, *_question("query", name, input, timeout)])
        return decode(value, f"the result of query {name}", returns)

    async def update(
        self,
        name: str,
        input: object = _NO_INPUT,
        *,
        returns: Any = Any,
        id: str | None = None,
        timeout: Duration | None = None,
    ) -> Any:
        """Gives what the update's handler returns. If its check refuses, the error's `code` is "refused"."""
        return await (await self.start_update(name, input, returns=returns, id=id, timeout=timeout)).result()

    async def start_update(
        self,
        name: str,
        input: object = _NO_INPUT,
        *,
        returns: Any = Any,
        id: str | None = None,
        timeout: Duration | None = None,
    ) -> AsyncUpdate:
        """Returns once the update is accepted and stored. Under one `id` it is applied once."""
        id = new_command_id() if id is None else check_name(id, "An update's id")
        known = await self._session.call(["update", 0, id, *self._target, *_question("update", name, input, timeout)])
        return AsyncUpdate(id, self._session, [None, known[0]], returns, known)

    async def update_result(self, id: str, *, returns: Any = Any) -> Any:
        """Waits for the result of the update with that id, whoever has sent it."""
        return await AsyncUpdate(check_name(id, "An update's id"), self._session, self._target, returns).result()

    async def _await_end(self, seconds: float | None) -> Any:
        workflow, id = self._target
        if workflow is not None or seconds == 0:
            summary = await self._session.call(["get", 0, workflow, id], "bounded", seconds or None)
            if summary[4] not in _OPEN:
                return summary
            if seconds == 0:
                raise timed_out(seconds)
            id = summary[0]
        return await self._session.call(["result", 0, id], "endless", seconds)

    async def _control(self, action: str, reason: str | None = None) -> None:
        """Finding nothing open is no error, unless the id is unknown."""
        try:
            await self._session.call(["control", 0, new_command_id(), *self._target, action, reason])
        except PawlError as error:
            if error.code != "finished" and (error.code != "not-found" or self._target[0] is None):
                raise


class AsyncRun(AsyncHandle[R]):
    """One instance of a workflow, or one task that runs on its own. `started` is whether this call has started it."""

    def __init__(self, session: Session, job: Job[..., R] | None, id: str, started: bool = False) -> None:
        self._session = session
        self._job = job
        self._target = [None, id]
        self.id = id
        self.started = started
