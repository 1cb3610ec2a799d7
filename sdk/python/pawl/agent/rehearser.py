"""Answers the server's dry runs, one after another."""

import asyncio
from typing import Any

from ..check.trial import at_once, try_out
from ..connection import Connection
from ..errors import PawlError
from ..workflow.failure import Failure
from ..workflow.history import History
from ..workflow.replay import Workflows

AT_ONCE = 32  # Few enough that real work goes on between them.


class Rehearser:
    def __init__(self, connection: Connection, workflows: Workflows) -> None:
        self._connection, self._workflows = connection, workflows
        self._turn = asyncio.Lock()
        self._rehearsals: set[asyncio.Task[None]] = set()

    def rehearse(self, message: list[Any]) -> None:
        rehearsal = self._connection.loop.create_task(self._answer(message[1], message[2]))
        self._rehearsals.add(rehearsal)
        rehearsal.add_done_callback(self._rehearsals.discard)

    def abandon(self) -> None:
        """The connection is lost, and its questions with it."""
        for rehearsal in self._rehearsals:
            rehearsal.cancel()

    async def _answer(self, number: int, instances: list[list[Any]]) -> None:
        verdicts: list[tuple[str, str] | None] = [None] * len(instances)
        remaining = enumerate(instances)

        async def judge_some() -> None:
            for index, instance in remaining:
                if failure := await self._judge(*instance):
                    verdicts[index] = failure.kind, failure.explain()[0]

        async with self._turn:
            await at_once(AT_ONCE, judge_some)
        self._connection.post(["rehearsed", number, verdicts])

    async def _judge(self, id: str, workflow: str, version: str | None = None, *_: object) -> Failure | None:
        try:
            history = await History(id, self._connection.ask).fetch()
            replayed, next_failure = await try_out(id, workflow, version, history, self._workflows)
        except PawlError as error:
            return Failure("WorkflowError", error)
        return replayed.failure or next_failure
