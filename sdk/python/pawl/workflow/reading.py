"""Runs a query, or an update's check: code that may look at a live function but must leave it as it is."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import enum
import functools
import inspect
import logging
import operator
import random
import types
from collections import deque
from collections.abc import Callable
from typing import Any

from ..errors import PawlError
from .execution import Execution
from .failure import Failure
from .talk import Handler

_END = object()
_PLAIN = {str, int, float, bool, bytes, type(None)}
_NOT_STATE = type, types.ModuleType, enum.Enum, logging.Logger, asyncio.Future, asyncio.AbstractEventLoop


def _parts(value: Any) -> Any:
    """Calls no property, since that is code too."""
    if isinstance(value, dict):
        return *value, *dict.values(value)
    if isinstance(value, list | tuple | set | frozenset | deque | bytearray):
        return value
    if isinstance(value, types.FunctionType):
        return value.__closure__ or ()
    if isinstance(value, types.MethodType | types.BuiltinMethodType):
        return (value.__self__,)
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, types.CellType):
        with contextlib.suppress(ValueError):
            return (value.cell_contents,)
    elif not isinstance(value, _NOT_STATE):
        if hasattr(value, "__dict__"):
            return _parts(vars(value))
        if dataclasses.is_dataclass(value):
            return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return ()


def _state_of(execution: Execution, code: Callable[..., Any]) -> list[Any]:
    """All that `code` could change of an instance, as a list to compare with a later one."""
    values: list[Any] = [code, execution.attributes]
    # The variables around the workflow's definition are not the instance's own.
    seen = {id(cell) for cell in getattr(execution.version.function, "__closure__", None) or ()}
    for value in values:
        if type(value) not in _PLAIN and value is not _END and id(value) not in seen:
            seen.add(id(value))
            values += _parts(value)
            values.append(_END)
    return values


def read(
    execution: Execution, what: str, handler: Handler, code: Callable[..., Any], input: str | None
) -> tuple[Any, BaseException | None]:
    """Gives what `code` returns, or what it raises.

    If it has done more than read, the execution has a failure that says so, and must be dropped.
    """
    state = _state_of(execution, code)
    turn, execution.turn = execution.turn, None
    generator, execution.random = execution.random, random.Random(0)
    result, error, has_waited = None, None, False
    context = handler.context.copy()
    before = execution.enter()
    try:
        result = context.run(handler.call, code, input)
        if inspect.iscoroutine(result):
            try:
                context.run(result.send, None)
                has_waited = True
                execution.unwind(result)
            except StopIteration as stop:
                result = stop.value
    except KeyboardInterrupt:
        raise
    except BaseException as raised:
        error = raised
    finally:
        execution.leave(before)
        execution.turn, execution.random = turn, generator
    after = _state_of(execution, code)
    if has_waited or execution.failure or execution.ready:
        fault = "tried to take a step, to wait or to wake other code"
    elif len(state) != len(after) or any(map(operator.is_not, state, after)):
        fault = "changed the workflow's state"
    else:
        return result, error
    execution.failure = Failure("WorkflowError", PawlError(f"{what} {fault}, but may only read. It has had no effect."))
    return None, None
