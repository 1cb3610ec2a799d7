"""One live function's queries and updates, and the conditions that it waits for."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..business_error import BusinessError
from ..errors import CancelledError
from ..values import Signature, encode, encode_error
from .ending import cause_of

if TYPE_CHECKING:
    from .execution import Execution, Outcome, Step


class Handler:
    """A query or an update."""

    def __init__(self, label: str, function: Callable[..., Any], check: Callable[..., Any] | None = None) -> None:
        self.label = label
        self.function = function
        self.check = check
        self.context = contextvars.copy_context()
        """Each call begins with a copy of the context variables at its definition."""

    @functools.cached_property
    def _signature(self) -> Signature:
        return Signature(self.function)

    def call(self, function: Callable[..., Any], input: str | None) -> Any:
        """Calls the handler or its check. Each gets a copy of the input, of the types that the handler declares."""
        args, kwargs = self._signature.decode_input(input, f"the input of {self.label}")
        return function(*args, **kwargs)


class Talk:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self.queries: dict[str, Handler] = {}
        self.updates: dict[str, Handler] = {}
        self.conditions: dict[Step, Callable[[], object]] = {}
        self.delivered: set[int] = set()
        """The refs of updates. One that is being accepted has none yet, and comes with 0."""
        self._early: list[Outcome] = []
        """A restart can hand an update over again before the code has got to its handler."""

    def deliver(self, outcome: Outcome) -> None:
        if outcome[1]:
            self.delivered.add(outcome[1])
        self._start(outcome)

    def stir(self) -> bool:
        """For when the code is blocked. Sets one thing going that now can go on, or returns False."""
        for outcome in self._early:
            if outcome[5] in self.updates:
                self._early.remove(outcome)
                self._start(outcome)
                return True
        for step, condition in self.conditions.items():
            if condition() and self._execution.withdraw(step):
                step.future.set_result(True)
                return True
        return False

    def _start(self, outcome: Outcome) -> None:
        _, _, _, _, input, name, id = outcome
        if update := self.updates.get(name):
            self._execution.beside(functools.partial(self._run, update, name, id, input), update.context)
        else:
            self._early.append(outcome)

    async def _run(self, update: Handler, name: str, id: str, input: str | None) -> None:
        execution = self._execution
        try:
            result = update.call(update.function, input)
            if inspect.isawaitable(result):
                result = await result
        except BaseException as error:
            cause = cause_of(error)
            if isinstance(cause, BusinessError):
                value: str | None = encode_error(cause, f"the error of {update.label}")
            elif isinstance(cause, CancelledError):
                value = _cancellation(str(cause), cause.reason)
            elif isinstance(cause, asyncio.CancelledError) and execution.is_cancelled:
                value = _cancellation("The workflow was cancelled", execution.cancel_reason)
            else:
                raise
            execution.issue(["decline", name, id, value, None])
        else:
            execution.issue(["answer", name, id, encode(result, f"the result of {update.label}"), None])


def _cancellation(message: str, reason: str | None) -> str | None:
    return encode({"name": "CancelledError", "message": message, "reason": reason}, "a cancellation")
