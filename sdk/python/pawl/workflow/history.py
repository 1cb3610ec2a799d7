"""Reads an instance's replay items."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..limits import MIB
from .execution import Item, Outcome, padded
from .failure import Command

_ENDINGS = "complete", "fail", "cancelled", "continue"
_KEPT_WEIGHT = 4 * MIB
"""Pages of this weight together stay in memory. The rest are fetched each time that they are read."""
_ITEM_WEIGHT = 64


class Outline:
    """What must be known of a whole history before any of it is replayed, since a restart discards earlier turns."""

    start: Item
    """Its time is when the workflow began, which a delayed start or a limit makes later."""

    def __init__(self, items: Iterable[Item] = ()) -> None:
        self.position = 0
        self.restarted_at = 0
        """The position just after the latest restart, or 0."""
        self.turns = 0
        """Without those that restarts have discarded."""
        self.has_ended = False
        self.recorded_by: str | None = None
        """The build that took the last turn. It has replayed all before that, so its code is sure to fit."""
        self._build: str | None = None
        self._runs: list[range] = []
        """The positions of the turns that count, up to the latest restart."""
        self.add(items)

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            kind = item[0]
            if kind == "command":
                self.has_ended = item[1] in _ENDINGS
            elif kind == "turn":
                self.recorded_by = self._build
                self.position += 1
                self.turns += 1
            elif kind == "start":
                self.start = item
            elif kind == "begin":
                self.start = ["start", item[1], *self.start[2:]]
            elif kind == "agent":
                self._build = padded(item, 3)[2]
            elif kind == "restart":
                self._restart(item[1])

    def keeps(self, position: int) -> bool:
        """Whether the turn that was taken at this position still counts."""
        return position >= self.restarted_at or any(position in run for run in self._runs)

    def _restart(self, kept_turns: int) -> None:
        self._runs.append(range(self.restarted_at, self.position))
        self.turns = 0
        for index, run in enumerate(self._runs):
            self._runs[index] = run = run[: kept_turns - self.turns]
            self.turns += len(run)
        self.has_ended = False
        self.restarted_at = self.position = self.position + 1


@dataclass
class RecordedTurn:
    clock: int
    agent: Item | None
    """["agent", name, build]"""
    next_step: int | None
    """The number of the next command, if a restart came just before."""
    outcomes: list[Outcome] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)


class TurnReader:
    """Goes through a history once, and gives the turns that no restart has discarded."""

    def __init__(self, outline: Outline) -> None:
        self.pending: dict[int, Outcome] = {}
        """The outcomes that no turn has delivered so far, oldest first."""
        self.next_step: int | None = None
        """The number of the next command, if a restart came after the last turn."""
        self._outline = outline
        self._position = 0
        self._agent: Item | None = None
        self._turn: RecordedTurn | None = None

    def read(self, items: Iterable[Item], is_last: bool = True) -> Iterator[RecordedTurn]:
        """A page may end inside a turn, which then comes with the next."""
        for item in items:
            kind, turn = item[0], self._turn
            if kind == "outcome":
                self.pending[item[1]] = padded(item, 7)
            elif kind == "deliver" or kind == "withdraw":
                if (outcome := self.pending.pop(item[1], None)) and turn and kind == "deliver":
                    turn.outcomes.append(outcome)
            elif kind == "command":
                if turn:
                    turn.commands.append(padded(item, 6)[1:6])
            elif kind == "agent":
                self._agent = padded(item, 3)
            elif kind == "turn" or kind == "restart":
                if turn:
                    yield turn
                self._begin(item)
        if is_last and self._turn:
            yield self._turn

    def _begin(self, item: Item) -> None:
        self._turn = None
        if item[0] == "restart":
            self.pending.clear()
            self.next_step = item[2]
        else:
            if self._outline.keeps(self._position):
                self._turn = RecordedTurn(item[1], self._agent, self.next_step)
            self.next_step = None
        self._position += 1


def _weigh(items: list[Item]) -> int:
    return sum(_ITEM_WEIGHT + sum(len(field) for field in item if type(field) is str) for item in items)


class History:
    """An instance's items as they were when first fetched, to be read any number of times in bounded memory."""

    def __init__(self, id: str, ask: Callable[[list[Any]], Awaitable[Any]]) -> None:
        self.outline = Outline()
        self._id = id
        self._ask = ask
        self._pages: list[tuple[Any, int, list[Item] | None]] = []

    async def fetch(self) -> History:
        cursor, weight = None, 0
        while True:
            items, following = await self._page(cursor)
            self.outline.add(items)
            if self._pages and weight <= _KEPT_WEIGHT:
                weight += _weigh(items)
            self._pages.append((cursor, len(items), items if weight <= _KEPT_WEIGHT else None))
            if (cursor := following) is None:
                return self

    async def pages(self) -> AsyncIterator[tuple[list[Item], bool]]:
        """Each page, and whether it is the last. Other work gets its turn between them."""
        for number, (cursor, length, items) in enumerate(self._pages, 1):
            if items is None:
                # The last page may have grown since.
                items = (await self._page(cursor))[0][:length]
            elif number > 1:
                await asyncio.sleep(0)
            yield items, number == len(self._pages)

    async def _page(self, cursor: Any) -> list[Any]:
        return padded(await self._ask(["history", 0, self._id, cursor]), 2)
