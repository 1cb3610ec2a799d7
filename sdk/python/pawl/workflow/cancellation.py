"""Where a workflow sees its cancellation.

The history records that choice as the order of deliveries, so a replay does not make it again.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from .execution import CANCELLATION, Execution, Outcome
from .failure import Command


def _is_success(outcome: Outcome) -> bool:
    return outcome[1] > 0 and outcome[2] in ("value", "event", "timeout")


def _is_cancellation(outcome: Outcome) -> bool:
    return bool(outcome[1] == CANCELLATION)


def _thrown_first(outcomes: list[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=_is_cancellation, reverse=True)


def needs_trials(outcomes: list[Outcome]) -> bool:
    return any(map(_is_cancellation, outcomes)) and any(map(_is_success, outcomes))


def arrange(execution: Execution, outcomes: list[Outcome]) -> list[Outcome]:
    """The outcomes for the next turn. Results go before a cancellation, and the steps that they lead to then throw."""
    for outcome in outcomes:
        if outcome[1] == CANCELLATION:
            break
    else:
        return outcomes
    # After a restart from the first turn. The server would take that turn's steps for clean-up, and run them.
    if not execution.has_begun:
        return []
    last = max((index for index, each in enumerate(outcomes) if _is_success(each)), default=None)
    if last is None:
        return _thrown_first(outcomes)
    # An error would start a clean-up that the cancellation then cuts off, so it gives way to that.
    return [each for each in outcomes[: last + 1] if _is_success(each) or CANCELLATION < each[1] < 0]


def _places_after(spare: Execution, outcomes: list[Outcome]) -> set[object]:
    """The places in the code that ask for a step, if it is handed these outcomes."""
    places: set[object] = set()

    def note(command: Command) -> None:
        if command[0] in ("task", "child", "wait"):
            places.add((command[0], command[1], spare.place()))

    spare.is_tracing, spare.on_command = True, note
    spare.take_turn(spare.clock, outcomes)
    spare.close()
    return places


async def arrange_by_trial(
    execution: Execution, outcomes: list[Outcome], make_spare: Callable[[], Awaitable[Execution]]
) -> list[Outcome]:
    """A step that both the results and the cancellation lead to is in a `finally` block, and must run.

    So then the cancellation goes first.
    """
    results, thrown = arrange(execution, outcomes), _thrown_first(outcomes)
    following = _places_after(await make_spare(), results) if results else None
    return thrown if following and following & _places_after(await make_spare(), thrown) else results
