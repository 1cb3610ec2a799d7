"""One instance on the local code, apart from its live function."""

import asyncio
import re
import traceback
from collections.abc import Awaitable, Callable
from typing import Any

from ..workflow.execution import Execution
from ..workflow.failure import NOT_THE_USERS, Failure, message_of
from ..workflow.history import History
from ..workflow.replay import Replay, Workflows, catch_up, replay_pages

Ask = Callable[[list[Any]], Awaitable[Any]]


async def try_out(
    id: str, workflow: str, version: str | None, history: History, workflows: Workflows
) -> tuple[Replay, Failure | None]:
    """Gives the replay and, if that has no failure, why the turn after it would raise an incident."""
    replayed = await replay_pages(id, workflow, version, history, workflows)
    try:
        return replayed, None if replayed.failure else catch_up(replayed)
    finally:
        replayed.execution.close()


def locate(failure: Failure, execution: Execution) -> dict[str, Any]:
    """At the innermost place that is the user's. A library's counts only if there is no other."""
    raised = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(failure.error.__traceback__)]
    own = [place for place in raised if not place[0].startswith(NOT_THE_USERS)]
    places = [frame[:2] for frame in failure.place] or own or [frame[:2] for frame in execution.defined_at()]
    places.sort(key=lambda place: not re.search(r"^<|[/\\](site-packages|dist-packages|python3\.\d+)[/\\]", place[0]))
    file, line = places[-1] if places else (None, None)
    return {"message": message_of(failure.error).partition("\n")[0][:1000], "file": file, "line": line}


def difference_of(execution: Execution) -> dict[str, Any]:
    """Where the code parts from the history."""
    failure = execution.failure
    assert failure
    detail = failure.detail or {"step": execution.next_step, "recorded": None, "asked": None}
    return {"version": execution.name, "kind": failure.kind, **detail, **locate(failure, execution)}


async def at_once(count: int, work: Callable[[], Awaitable[None]]) -> None:
    """Runs that many copies of `work`, and stops them all if one raises."""
    copies = [asyncio.ensure_future(work()) for _ in range(count)]
    try:
        await asyncio.gather(*copies)
    finally:
        for copy in copies:
            copy.cancel()
