"""`--check`: replays every open instance on the local code."""

import asyncio
from collections import deque
from collections.abc import Collection
from contextlib import closing
from typing import Any

from ..connection import Connection
from ..connection.settings import Settings
from ..jobs import registry
from ..workflow.execution import padded
from ..workflow.history import History
from ..workflow.replay import candidates
from .course import course_of
from .findings import Findings
from .progress import Progress
from .trial import Ask, at_once, try_out

AT_ONCE = 64  # Enough that the server reads histories while this process replays others.


async def _examine(id: str, workflow: str, version: str | None, ask: Ask, findings: Findings) -> None:
    history = await History(id, ask).fetch()
    if history.outline.has_ended:
        findings.finished += 1
        return
    replayed = next_failure = None
    if candidates(workflow, version):
        replayed, next_failure = await try_out(id, workflow, version, history, registry.workflows)
    if not replayed or replayed.failure or (version is None and history.outline.turns):
        # The listing is older than the history: the instance may have been killed, or have taken a version, in between.
        latest, _, version_now, _, state, *_ = await ask(["get", 0, None, id])
        if latest != id or state not in ("running", "stuck", "paused"):
            findings.finished += 1
            return
        if version_now != version:
            return await _examine(id, workflow, version_now, ask, findings)
    if replayed and not replayed.failure:
        return findings.add_fit(replayed.execution, next_failure)
    failures = [each.execution.failure for each in replayed.misfits] if replayed else []
    details = [failure.detail for failure in failures if failure and failure.detail]
    course = await course_of(history, " ".join(detail["recorded"] or "" for detail in details))
    findings.add_misfit(id, workflow, version, replayed, course)


async def check(settings: Settings, selected: Collection[str]) -> dict[str, Any]:
    """Gives the report on the workflows that `selected` names. Raises a PawlError if the server cannot be read."""
    findings, listed, paging = Findings(), deque[list[Any]](), asyncio.Lock()
    cursor: object = None

    async def read_page(start: object) -> int:
        nonlocal cursor
        page, cursor, total, *_ = padded(await connection.ask(["open", 0, start]), 3)
        listed.extend(page)
        return int(total or 0)

    async def examine_some() -> None:
        while listed or cursor is not None:
            if not listed:
                async with paging:
                    if not listed and cursor is not None:
                        await read_page(cursor)
                continue
            id, workflow, version, *_ = padded(listed.popleft(), 3)
            if workflow in selected:
                await _examine(id, workflow, version, connection.ask, findings)
            else:
                findings.skip(workflow, version)
            progress.advance(findings.misfit)

    with closing(Connection(settings)) as connection, closing(Progress(await read_page(None))) as progress:
        await at_once(AT_ONCE, examine_some)
    return findings.report(settings.namespace, selected)
