"""Why an instance cannot go on, in the words of its incident."""

from __future__ import annotations

import asyncio
import json
import os
import sys
import traceback
from dataclasses import dataclass
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

from ..errors import ModifiedDeciderError, PawlError

Command = list[Any]

_SHOWN_IN_MESSAGE = 200
_SHOWN_IN_DETAIL = 4096
_MAX_MESSAGE = 8192
_MAX_STACK = 32_768
_MAX_CAUSES = 20
_PACKAGES = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
NOT_THE_USERS = tuple(
    os.path.join(folder, "")
    for folder in (os.path.join(_PACKAGES, "pawl"), os.path.join(_PACKAGES, "zenaton"), *asyncio.__path__)
)
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")
_NO_STEP = "no further step"
_OUTLINES = {
    "wait": "a wait",
    "cancel": "the cancelling of a step",
    "complete": "the end of the workflow",
    "fail": "the failure of the workflow",
    "cancelled": "the end of the workflow by its cancellation",
    "continue": "the continuation as new",
    "requestCancel": "the cancelling of an instance",
}
_DURATIONS = {"seconds", "minutes", "hours", "days", "weeks", "months", "years"}
_CHECK = "then retry. python -m pawl.agent --check proposes the list."


class Frame(NamedTuple):
    file: str
    line: int
    function: str


Place = tuple[Frame, ...]
"""Frames of the user's code, innermost last."""


@dataclass(frozen=True)
class Failure:
    kind: Literal["ModifiedDecider", "WorkflowError"]
    error: BaseException
    place: Place = ()
    """For an error that was never raised, and so has no traceback."""
    detail: dict[str, Any] | None = None

    def explain(self) -> tuple[str, str]:
        return explain(self.error, self.place)


def _users(frames: list[FrameType]) -> Place:
    return tuple(
        Frame(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
        for frame in frames
        if not frame.f_code.co_filename.startswith(NOT_THE_USERS)
    )


def is_installed(file: str) -> bool:
    """Whether it is of the standard library or of a package."""
    return file.startswith((_STANDARD_LIBRARY, "<frozen ")) or any(
        folder in ("site-packages", "dist-packages") for folder in file.split(os.sep)
    )


def callers(boundary: CodeType) -> Place:
    """The frames that are running inside a call of `boundary`."""
    frames = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not boundary:
        frames.append(frame)
        frame = frame.f_back
    return _users(frames[::-1])


def awaiting(coroutine: Any) -> Place:
    """The frames in which a coroutine is suspended."""
    frames = []
    while frame := getattr(coroutine, "cr_frame", None):
        frames.append(frame)
        coroutine = coroutine.cr_await
    return _users(frames)


def not_durable(what: str, place: Place) -> Failure:
    instead = "Use asyncio.sleep() for a delay, and move I/O into a task."
    error = PawlError(f"{what}. A workflow may await only tasks, waits and child workflows. {instead}")
    return Failure("WorkflowError", error, place)


def excerpt(text: str, other: str, length: int) -> str:
    """Shows `text` around the place where it first differs from `other`."""
    if len(text) <= length:
        return text
    difference = len(os.path.commonprefix([text, other]))
    start = 0 if difference < length else difference - length // 2
    return f"{'…' if start else ''}{text[start : start + length]}{'…' if start + length < len(text) else ''}"


def _time_in_words(method: str, argument: object) -> str:
    if method in _DURATIONS:
        return f"{argument} {method[:-1] if argument == 1 else method}"
    return f"until {argument}" if method == "at" else f"until {method}({argument})"


def _value_in_words(command: Command | None) -> str:
    """Without the forms that hold it."""
    value: str = (command and command[3]) or ""
    if command and command[0] == "wait" and value:
        wait = json.loads(value)
        span = ", then ".join(_time_in_words(*part) for part in wait.get("time", ()))
        return f"for {' or '.join(wait['events'])}{span and f', at most {span}'}" if "events" in wait else span
    opening = '{"$pawl":"call","arguments":['
    return value[len(opening) : -2] if value.startswith(opening) and value.endswith("]}") else value


def _describe(command: Command | None, other: Command | None, length: int) -> str | None:
    if not command:
        return None
    kind, name, key, _, target = command[:5]
    shown = excerpt(_value_in_words(command), _value_in_words(other), length)
    parts = kind, f"{name}({shown})" if name else shown, target and f"to {target}", key and f"with key {key}"
    return " ".join(filter(None, parts))


def _outline(command: Command | None) -> str:
    if not command:
        return _NO_STEP
    kind, name = command[:2]
    if kind in ("answer", "decline"):
        return f"the {'result' if kind == 'answer' else 'error'} of update {name}"
    return f"{kind} {name}" if name else _OUTLINES.get(kind) or str(kind)


def _contrast(recorded: Command | None, asked: Command | None) -> str:
    """Without inputs or keys: incidents are grouped by their first line, and all of one change belong together."""
    before, now = _outline(recorded), _outline(asked)
    if before != now or not recorded or not asked:
        return f"the history has {before}, but the code asked for {now}"
    different = "input" if recorded[3] != asked[3] else "key or target"
    return f"the history has {before}, and the code asked for it with a different {different}"


def modified(workflow: str, place: Place, step: int, recorded: Command | None, asked: Command | None) -> Failure:
    error = ModifiedDeciderError(
        f"Workflow {workflow} has changed: at step {step} {_contrast(recorded, asked)}.\n"
        f"Recorded: {_describe(recorded, asked, _SHOWN_IN_MESSAGE) or _NO_STEP}\n"
        f"Asked for: {_describe(asked, recorded, _SHOWN_IN_MESSAGE) or _NO_STEP}\n"
        f"Restore the old code, or list it before the new code in pawl.versions(), {_CHECK}"
    )
    detail = {
        "step": step,
        "recorded": _describe(recorded, asked, _SHOWN_IN_DETAIL),
        "asked": _describe(asked, recorded, _SHOWN_IN_DETAIL),
    }
    return Failure("ModifiedDecider", error, place, detail)


def fits_no_version(workflow: str, versions: list[str], closest: str, build: str | None, failure: Failure) -> Failure:
    """Rewords the closest version's difference, since no version has changed: one is missing. A bug stays as it is."""
    if not failure.detail:
        return failure
    ran_on = "a build with no label" if build is None else f"build {build}"
    names = ", ".join(versions)
    lines = [
        f"An instance of {workflow} began before there were versions, ran on {ran_on} and fits none of {names}.",
        f"{closest} fits furthest, to step {failure.detail['step']}.",
        *str(failure.error).split("\n")[1:-1],
        f"Add that build's code to pawl.versions(), before the last, {_CHECK}",
    ]
    detail = {**failure.detail, "versions": versions, "recordedBy": build}
    return Failure(failure.kind, ModifiedDeciderError("\n".join(lines)), failure.place, detail)


def message_of(error: BaseException) -> str:
    """Python's messages often say nothing without their class, as KeyError's does."""
    try:
        text = str(error)
    except Exception:
        text = ""
    if text and (isinstance(error, PawlError) or type(error) is Exception):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def _message_with_causes(error: BaseException) -> str:
    """A line for each cause that adds to the message. The first line, which groups incidents, stays as it is."""
    text = message_of(error)
    found = [error]
    for each in found:
        if (message := message_of(each)) not in text:
            text += f"\nCaused by {message}"
        members = getattr(each, "exceptions", None)
        causes = [each.__cause__, *(members if isinstance(members, tuple) else ())]
        found += [cause for cause in causes if isinstance(cause, BaseException)][: _MAX_CAUSES - len(found)]
    return text


def _valid(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def explain(error: BaseException, place: Place = ()) -> tuple[str, str]:
    """The message and traceback of an error, cut to what the server keeps."""
    trace = traceback.TracebackException.from_exception(error)
    own = [frame for frame in trace.stack if not frame.filename.startswith(NOT_THE_USERS)]
    trace.stack[:] = [traceback.FrameSummary(*frame) for frame in place] or own or trace.stack
    return _valid(_message_with_causes(error)[:_MAX_MESSAGE]), _valid("".join(trace.format()).rstrip()[-_MAX_STACK:])
