"""Rebuilds an instance's live function from its history. Nothing is sent and no task runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..errors import PawlError
from ..jobs import registry
from ..jobs.job import Workflow
from .cancellation import arrange
from .execution import Execution, Item, Outcome
from .failure import Failure, fits_no_version
from .history import History, Outline, RecordedTurn, TurnReader
from .stable import stabilize

Workflows = Mapping[str, Workflow[..., Any]]

stabilize()


class Replay:
    """One version's run through a history. Call `execution.close()` when it is of no more use."""

    def __init__(self, workflow: Workflow[..., Any], version: Workflow[..., Any], id: str, outline: Outline) -> None:
        self.outline = outline
        self.execution = Execution(workflow, version, id, outline.start)  # type: ignore[abstract]
        self.turn: RecordedTurn | None = None
        """The turn in which it failed, or else the last."""
        self.failure: Failure | None = None
        """Why the history does not replay."""
        self.misfits: list[Replay] = []
        """The versions that the history does not fit, in the order tried. Each execution has its own failure."""
        self._reader = TurnReader(outline)

    def feed(self, items: Iterable[Item], is_last: bool = True) -> bool:
        """Whether the history fits so far."""
        execution = self.execution
        execution.is_tracing = True
        for turn in self._reader.read(items, is_last):
            self.turn = turn
            execution.next_step = turn.next_step or execution.next_step
            execution.take_turn(turn.clock, turn.outcomes, turn.commands)
            if execution.failure:
                self.failure = execution.failure
                execution.close()
                return False
        if is_last:
            execution.next_step = self._reader.next_step or execution.next_step
            execution.is_tracing = False
        return True

    def undelivered(self) -> list[Outcome]:
        """The outcomes for a new turn, oldest first."""
        return list(filter(self.execution.awaits, self._reader.pending.values()))

    def explain_choice(self) -> str:
        """For the history of an instance that began before there were versions, and now takes one."""
        began = "It began before the workflow had versions"
        if not self.misfits:
            return f"{began}, so it takes the first."
        others = " or ".join(f"{each.execution.name} (at step {each.execution.next_step})" for each in self.misfits)
        return f"{began}. Its history does not fit {others}, and {self.execution.name} is the first that it fits."


def candidates(
    workflow: str, version: str | None, workflows: Workflows = registry.workflows
) -> list[Workflow[..., Any]]:
    """The code that may run an instance, in the order in which to try it."""
    versions = workflows[workflow].versions if workflow in workflows else []
    if version is None:
        return versions[-1:]
    return versions if version == workflow else [each for each in versions if each.name == version]


def _chosen(tried: list[Replay], workflow: str, version: str | None) -> Replay:
    """The last if it fits, or else the one that got furthest."""
    if not tried:
        raise PawlError(f"Workflow {version or workflow} is not defined in this process")
    best = max(tried, key=lambda each: each.execution.next_step) if tried[-1].failure else tried[-1]
    best.misfits = [each for each in tried if each.failure]
    if best.failure and version == workflow != best.execution.name:
        names = [each.execution.name for each in tried]
        best.failure = fits_no_version(workflow, names, best.execution.name, best.outline.recorded_by, best.failure)
    return best


def replay(
    id: str, workflow: str, version: str | None, items: list[Item], workflows: Workflows = registry.workflows
) -> Replay:
    """Replays on the first candidate that the history fits. If it fits none, the result has a failure."""
    outline = Outline(items)
    tried = []
    for candidate in candidates(workflow, version, workflows):
        tried.append(Replay(workflows[workflow], candidate, id, outline))
        if tried[-1].feed(items):
            break
    return _chosen(tried, workflow, version)


async def replay_pages(
    id: str, workflow: str, version: str | None, history: History, workflows: Workflows = registry.workflows
) -> Replay:
    """The same as `replay`, for a history of any length."""
    tried = []
    for candidate in candidates(workflow, version, workflows):
        tried.append(attempt := Replay(workflows[workflow], candidate, id, history.outline))
        try:
            async for items, is_last in history.pages():
                if not attempt.feed(items, is_last):
                    break
        except BaseException:
            attempt.execution.close()
            raise
        if not attempt.failure:
            break
    return _chosen(tried, workflow, version)


def clock_after(execution: Execution, outcomes: Iterable[Outcome]) -> int:
    """The time that a turn sees if it delivers these outcomes."""
    clock = execution.clock
    for outcome in outcomes:
        clock = max(clock, outcome[3])
    return clock


def catch_up(replayed: Replay, delivers: bool = True) -> Failure | None:
    """Takes the turns that would follow a replay, and says why one of them would raise an incident.

    An instance that has had no turn takes its first even if `delivers` is false.
    """
    execution = replayed.execution
    while not execution.is_finished and not execution.failure:
        outcomes = arrange(execution, replayed.undelivered()) if delivers else []
        if execution.has_begun and not outcomes:
            break
        execution.take_turn(clock_after(execution, outcomes), outcomes)
    return execution.failure
