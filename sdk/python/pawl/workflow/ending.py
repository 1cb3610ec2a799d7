"""Follows a live workflow's main function and the handlers beside it, and says when and how the run ends."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..business_error import BusinessError
from ..errors import CancelledError, KilledError, PawlError
from ..values import encode, encode_error
from .failure import Command, Failure
from .loop import Dropped, Loop

if TYPE_CHECKING:
    from ..jobs.job import Workflow


class ContinueAsNew(BaseException):
    """Unwinds the main function. It has the arguments and the keyword arguments of the next run."""


def leaves(error: BaseException) -> list[BaseException]:
    """The errors in a group of them, as a TaskGroup raises it, or else the error itself."""
    members = getattr(error, "exceptions", None)
    if not isinstance(members, tuple) or not members or isinstance(error, BusinessError):
        return [error]
    return [leaf for member in members for leaf in leaves(member)]


def is_answer(error: BaseException) -> bool:
    """Whether it is the outcome of a step, as opposed to a bug."""
    return all(isinstance(leaf, BusinessError | CancelledError | KilledError) for leaf in leaves(error))


def cause_of(error: BaseException) -> BaseException:
    """The first of a group in which no error is a bug. Otherwise the error itself."""
    found = leaves(error)
    is_meant = all(isinstance(leaf, BusinessError | CancelledError | ContinueAsNew) for leaf in found)
    return found[0] if is_meant else error


def encode_reason(reason: str | None) -> str | None:
    return json.dumps(reason, ensure_ascii=False) if reason else None


class Ending(Loop):
    workflow: Workflow[..., Any]
    version: Workflow[..., Any]
    main: asyncio.Task[None] | None = None
    handlers = 0
    """How many calls of handlers are under way."""
    is_cancelled = False
    cancel_reason: str | None = None
    ending: str | None = None
    """The kind of the last command, once the main function is over or a handler has ended the run."""
    _value: str | None = None
    _next_input: tuple[Any, ...]
    _hands_on_cancellation = False

    async def run_main(self, input: str | None) -> None:
        version: Any = self.version
        try:
            args, kwargs = version.signature.decode_input(input, version.input_label)
            value = encode(await version.function(*args, **kwargs), version.result_label)
            if self.ending is None:
                self.ending, self._value = "complete", value
        except BaseException as error:
            self.threw(error, is_main=True)
        finally:
            self.tasks.pop(self.main, None)  # type: ignore[arg-type]
            self.main = None

    async def run_handler(self, code: Callable[[], object]) -> None:
        try:
            if inspect.isawaitable(result := code()):
                await result
        except BaseException as error:
            self.threw(error)
        self.handlers -= 1

    def threw(self, error: BaseException, is_main: bool = False) -> None:
        if isinstance(error, KeyboardInterrupt):
            raise error
        if self.is_muted or isinstance(error, Dropped):
            return
        cause = cause_of(error)
        if isinstance(cause, BusinessError):
            try:
                self._end("fail", encode_error(cause, f"the error of {self.name}"))
            except PawlError as refusal:
                self.fail(Failure("WorkflowError", refusal))
        elif isinstance(cause, ContinueAsNew) and is_main:
            self._next_input = cause.args
            self._end("continue", None)
        elif isinstance(cause, ContinueAsNew):
            misplaced = PawlError(
                "continue_as_new() must be called in the main function, not in a handler or beside it"
            )
            self.fail(Failure("WorkflowError", misplaced.with_traceback(cause.__traceback__)))
        elif isinstance(cause, CancelledError) or (self.is_cancelled and isinstance(cause, asyncio.CancelledError)):
            # What comes out of a handler must not cut the main function's clean-up short.
            if is_main or not self.is_cancelled:
                reason = cause.reason if isinstance(cause, CancelledError) else self.cancel_reason
                self._end("cancelled", encode_reason(reason))
        else:
            self.fail(Failure("WorkflowError", error))

    def _end(self, kind: str, value: str | None) -> None:
        if self.ending != "fail":
            self.ending, self._value = kind, value

    def note_cancellation(self, reason: str | None) -> None:
        self.is_cancelled, self.cancel_reason = True, reason
        # It comes too late for this run's main function, so the next run's must get it.
        self._hands_on_cancellation = self.ending == "continue"

    def last_command(self, is_idle: bool) -> Command | None:
        """For when the code is blocked and `ending` is set. `is_idle` if no step is open."""
        kind = self.ending
        if kind == "cancelled":
            # The error may come from one of several branches that clean up.
            if self.is_cancelled and not is_idle:
                return None
        elif self.handlers and kind != "fail":
            return None
        if kind != "continue":
            return [kind, None, None, self._value, None]
        value = self.workflow.versions[-1].encode_input(*self._next_input)
        return [kind, "cancelled" if self._hands_on_cancellation else None, None, value, None]
