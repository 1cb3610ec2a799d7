"""The errors that the SDK itself raises."""

import asyncio
from typing import Any


class PawlError(Exception):
    """`status` and `code` are those of the HTTP API, if the server has refused a request."""

    status: int | None = None
    code: str | None = None
    retry_after: float = 0  # Seconds, from the answer's Retry-After.


class InvalidArgumentError(PawlError, ValueError):
    """An argument or a value that Pawl cannot take, or that Python cannot hold."""


class UnavailableError(PawlError, ConnectionError):
    """No server has answered in time. The call may or may not have applied."""


class RefusedError(PawlError):
    """The server has refused the call, and would do so again."""


class KeyInUseError(RefusedError):
    """The workflow has an open instance with that key already, and `id` names it."""

    id: str


class KilledError(PawlError):
    """The instance whose result was awaited has been killed."""


class CancelledError(PawlError):
    """The instance whose result was awaited has ended as cancelled. A workflow's own cancellation is asyncio's."""

    reason: str | None = None


class AbandonedError(PawlError):
    """The instance ended before the handler of an update had answered."""


class ModifiedDeciderError(PawlError):
    """A workflow's code asks for other steps than its history has."""


class CompletedAnyway(asyncio.CancelledError):
    """A workflow's cancellation, at a step that was running and has given its `result` all the same."""

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result


class ReplayError(PawlError):
    """A saved history does not fit the code. `kind` is that of the incident that it would be."""

    kind: str
    step: int
    file: str | None
    line: int | None
