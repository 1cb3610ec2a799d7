"""One instance on the local code, apart from its live function."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from ..workflow.failure import Failure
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


async def at_once(count: int, work: Callable[[], Awaitable[None]]) -> None:
    """Runs that many copies of `work`, and stops them all if one raises."""
    copies = [asyncio.ensure_future(work()) for _ in range(count)]
    try:
        await asyncio.gather(*copies)
    finally:
        for copy in copies:
            copy.cancel()
