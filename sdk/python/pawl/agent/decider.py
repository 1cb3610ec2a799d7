"""Takes workflows' turns: on the server's activations, and on the results of tasks that ran here."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import Any

from ..connection import Connection, Credit
from ..errors import PawlError
from ..jobs import registry
from ..values import encode
from ..workflow.cancellation import arrange, arrange_by_trial, needs_trials
from ..workflow.execution import Execution, Item, Outcome, Turn, padded
from ..workflow.failure import Failure, message_of
from ..workflow.history import History
from ..workflow.replay import Replay, Workflows, clock_after, replay, replay_pages
from . import output
from .cache import Cache, LiveInstance
from .talker import Talker

Message = list[Any]

_HISTORIES_AT_ONCE = 32
_QUIET_SECONDS = 60
_NAMES_SHOWN = 3


def _outcomes_in(items: list[Item]) -> list[Outcome]:
    """Those that no restart or withdrawal has come after."""
    outcomes: dict[int, Outcome] = {}
    for item in items:
        kind = item[0]
        if kind == "outcome":
            outcomes[item[1]] = padded(item, 7)
        # A live function never learns the refs of the updates that it has accepted, so it cannot tell that it has them.
        elif kind == "withdraw" or kind == "deliver":
            outcomes.pop(item[1], None)
        elif kind == "restart":
            outcomes.clear()
    return list(outcomes.values())


class Decider:
    def __init__(
        self,
        connection: Connection,
        credit: Credit,
        cache_size: int,
        workflows: Workflows = registry.workflows,
        needed_soon: Callable[[], Collection[str]] = set,
        say: Callable[[str], None] = output.say,
    ) -> None:
        """`needed_soon` gives the ids of the instances that have a task running here."""
        self._connection = connection
        self._credit = credit
        self._workflows = workflows
        self._say = say
        self._cache = Cache(cache_size, needed_soon)
        self._instances, self._idle = self._cache.instances, self._cache.idle
        self._fetches: set[asyncio.Task[None]] = set()
        self._room_for_histories = asyncio.Semaphore(_HISTORIES_AT_ONCE)
        self._warned_at: dict[tuple[str, str], float] = {}

    @property
    def is_idle(self) -> bool:
        return len(self._idle) == len(self._instances)

    def activate(self, message: Message) -> None:
        _, id, workflow, version, position, items = message[:6]
        instance = self._instances.get(id)
        if instance is not None:
            instance.activations.append(message)
            if self._idle.pop(id, None):
                self._advance(instance)
            return
        instance = self._instances[id] = LiveInstance(id, workflow)
        if (
            position == 0
            and version is None
            and len(items) == 1
            and items[0][0] == "start"
            and workflow in self._workflows
        ):
            # A new instance has nothing to replay.
            whole = self._workflows[workflow]
            execution = instance.execution = Execution(whole, whole.versions[-1], id, items[0])  # type: ignore[abstract]
            self._credit.give(0, 1)
            self._decide(instance, execution, execution.take_turn(execution.clock, ()))
        else:
            instance.activations.append(message)
            self._advance(instance)

    def ask(self, message: Message) -> None:
        id = message[2]
        is_free = id not in self._instances or self._idle.pop(id, None) is not None
        instance = self._instances.setdefault(id, LiveInstance(id, message[3]))
        instance.talker = instance.talker or Talker(self._connection.post)
        instance.talker.add(message)
        if is_free:
            self._advance(instance)

    def offer(self, instance_id: str, outcome: Outcome) -> None:
        """Uses the result of a task that ran here, if its workflow lives here too. The report must be on its way."""
        instance = self._instances.get(instance_id)
        if instance is None or (execution := instance.execution) is None:
            return
        if instance_id not in self._idle:
            instance.outcomes.append(outcome)
        elif outcome[1] in execution.open:
            del self._idle[instance_id]
            clock = max(execution.clock, outcome[3])
            self._decide(instance, execution, execution.take_turn(clock, (outcome,)))

    def reset(self) -> None:
        """The connection was lost, and with it the activations."""
        for fetch in self._fetches:
            fetch.cancel()
        self._cache.clear()

    def _advance(self, instance: LiveInstance) -> None:
        """For an instance that is busy, and has nothing under way."""
        execution, talker, activations = instance.execution, instance.talker, instance.activations
        if talker and talker.waiting and not (execution and execution.failure):
            if execution and talker.waiting[0].position <= instance.position:
                return self._decide(instance, execution, talker.answer(execution, instance.position), talker)
            if not activations:
                return self._fetch(instance, self._rebuild_for(instance, talker))
        instance.activations = []
        if not activations:
            return self._take_turn(instance, [], [])
        _, _, _, version, position, items = max(reversed(activations), key=lambda message: message[4])[:6]
        has_trials = len(items) > 1 and needs_trials(_outcomes_in(items))
        if execution and instance.position >= position and not has_trials:
            return self._take_turn(instance, activations, [])
        if has_trials or not items or items[0][0] != "start":
            instance.position = position
            return self._fetch(instance, self._rebuild_and_take_turn(instance, version, len(activations)))
        instance.drop_function()
        try:
            replayed = replay(instance.id, instance.workflow, version, items, self._workflows)
        except PawlError as error:
            instance.position = position
            self._credit.give(0, len(activations))
            return self._raise(instance, Failure("WorkflowError", error))
        self._adopt(instance, version, replayed)
        self._take_turn(instance, activations, replayed.undelivered())

    def _take_turn(self, instance: LiveInstance, activations: list[Message], offered: list[Outcome]) -> None:
        execution = instance.execution
        assert execution
        is_asked = False
        for message in activations:
            is_asked = is_asked or message[4] == instance.position
            if message[4] >= instance.restarted_at:
                offered += _outcomes_in(message[5])
        offered += instance.outcomes
        instance.outcomes = []
        if activations:
            self._credit.give(0, len(activations))
        self._deliver(instance, execution, arrange(execution, list(filter(execution.awaits, offered))), is_asked)

    def _deliver(self, instance: LiveInstance, execution: Execution, outcomes: list[Outcome], is_asked: bool) -> None:
        is_due = (is_asked or outcomes) and not execution.failure and not execution.is_finished
        turn = execution.take_turn(clock_after(execution, outcomes), outcomes) if is_due else None
        self._decide(instance, execution, turn)

    def _adopt(self, instance: LiveInstance, version: str | None, replayed: Replay) -> None:
        execution = instance.execution = replayed.execution
        execution.failure = replayed.failure
        instance.position, instance.restarted_at = replayed.outline.position, replayed.outline.restarted_at
        instance.version = version
        instance.note = replayed.explain_choice() if version == instance.workflow != execution.name else None

    def _fetch(self, instance: LiveInstance, work: Coroutine[Any, Any, None]) -> None:
        instance.drop_function()
        fetch = Context().run(self._connection.loop.create_task, work)
        self._fetches.add(fetch)
        fetch.add_done_callback(self._fetches.discard)

    async def _history(self, instance: LiveInstance) -> History:
        return await History(instance.id, partial(self._connection.ask, patience="endless")).fetch()

    async def _replay(self, instance: LiveInstance, version: str | None, history: History) -> Replay:
        return await replay_pages(instance.id, instance.workflow, version, history, self._workflows)

    async def _rebuild_and_take_turn(self, instance: LiveInstance, version: str | None, credit: int) -> None:
        """The history has all that the activations had."""
        asked_at = instance.position

        async def make_spare() -> Execution:
            return (await self._replay(instance, version, history)).execution

        try:
            async with self._room_for_histories:
                history = await self._history(instance)
                self._adopt(instance, version, replayed := await self._replay(instance, version, history))
                execution, outcomes = replayed.execution, replayed.undelivered()
                if needs_trials(outcomes) and not execution.failure:
                    outcomes = await arrange_by_trial(execution, outcomes, make_spare)
                else:
                    outcomes = arrange(execution, outcomes)
        except Exception as error:
            # The server still expects an answer, and an instance must not stop in silence.
            self._credit.give(0, credit)
            return self._raise(instance, Failure("WorkflowError", error))
        self._credit.give(0, credit)
        self._deliver(instance, execution, outcomes, asked_at == instance.position)

    async def _rebuild_for(self, instance: LiveInstance, talker: Talker) -> None:
        oldest = talker.waiting[0]
        try:
            async with self._room_for_histories:
                replayed = await self._replay(instance, oldest.version, await self._history(instance))
            self._adopt(instance, oldest.version, replayed)
            failure = replayed.failure
        except Exception as error:
            failure = Failure("WorkflowError", error)
        is_usable = not failure and instance.position >= oldest.position
        if not is_usable:
            talker.refuse_all(failure)
        self._continue(instance, is_usable)

    def _decide(
        self, instance: LiveInstance, execution: Execution, turn: Turn | None, talker: Talker | None = None
    ) -> None:
        """Sends what a turn has come to. Given `talker`, it was for questions, whose failures are no incidents."""
        if execution.failure:
            return self._raise(instance, execution.failure, talker)
        if turn is None:
            if talker:
                talker.confirm(None)
            return self._continue(instance, True)
        version = None if execution.name == instance.version else execution.name
        listens = execution.on_event is not None and execution.listens
        request = ["decide", 0, instance.id, instance.position, execution.clock, version, listens]
        request += turn.delivered, turn.commands
        try:
            if instance.note or execution.attributes:
                attributes, execution.attributes = execution.attributes, None
                request += version and instance.note, encode(attributes, "the attributes") if attributes else None
            self._connection.request(request, "once", partial(self._decided, instance, execution, turn, talker))
        except PawlError as error:
            if len(turn.commands) > 1:
                gave = f"Workflow {execution.name} gave {len(turn.commands)} commands at once"
                error.args = (f"{error}. {gave}. If those are too many, await them in smaller batches.",)
            self._raise(instance, Failure("WorkflowError", error), talker)

    def _decided(
        self,
        instance: LiveInstance,
        execution: Execution,
        turn: Turn,
        talker: Talker | None,
        error: PawlError | None,
        _: object,
    ) -> None:
        if error is None:
            instance.position += 1
            instance.version = execution.name
            if turn.logs:
                with suppress(OSError, ValueError):  # A closed pipe must not stop the instance.
                    print(*turn.logs, sep="\n", flush=True)
            if execution.is_finished and (execution.open or execution.unhandled):
                self._warn_of_loose_ends(execution, turn)
            if talker:
                talker.confirm(turn)
        elif talker:
            talker.retract(Failure("WorkflowError", error) if error.status in (400, 413) else None)
        elif error.status in (400, 413):
            self._say(f"{instance.workflow} {instance.id} is stuck (WorkflowError): {error}")
        self._continue(instance, error is None)

    def _raise(self, instance: LiveInstance, failure: Failure, talker: Talker | None = None) -> None:
        if talker:
            talker.retract(failure)
            return self._continue(instance, False)
        message, stack = failure.explain()
        detail = failure.detail and json.dumps(failure.detail)

        def raised(refusal: PawlError | None, _: object) -> None:
            if refusal is None:
                self._say(f"{instance.workflow} {instance.id} is stuck ({failure.kind}): {stack}")
            self._continue(instance, False)

        request = ["raise", 0, instance.id, instance.position, failure.kind, message, stack, detail]
        self._connection.request(request, "once", raised)

    def _continue(self, instance: LiveInstance, is_in_step: bool) -> None:
        """Turns to what was put aside. The live function is of use only if the server has all that it did."""
        if instance.is_gone:
            return
        if not is_in_step:
            instance.drop_function()
        execution = instance.execution
        has_questions = instance.talker is not None and instance.talker.waiting
        if execution is not None and execution.is_finished and not has_questions:
            if instance.activations:
                self._credit.give(0, len(instance.activations))
            self._cache.delete(instance)
        elif instance.activations or instance.outcomes or has_questions:
            self._advance(instance)
        elif execution is not None:
            self._cache.rest(instance, execution.weight)
        else:
            self._cache.delete(instance)

    def _warn_of_loose_ends(self, execution: Execution, turn: Turn) -> None:
        """Work and errors that a workflow's end has dropped nearly always mean a missing await."""
        steps = enumerate(turn.commands, execution.next_step - len(turn.commands))
        tasks = [command[1] for step, command in steps if command[0] == "task" and step in execution.open]
        if tasks and execution.ending == "complete":
            names = ", ".join(list(dict.fromkeys(tasks))[:_NAMES_SHOWN])
            instead = "Await tasks, several with asyncio.gather, or dispatch() one that should outlive the workflow."
            what = f"ended without awaiting {output.count(len(tasks), 'task')} ({names}), which will not run"
            self._warn(execution, "tasks", f"{what}. {instead}")
        if execution.unhandled:
            what = f"ended with an exception that nothing retrieved ({message_of(execution.unhandled)})"
            self._warn(execution, "exception", f"{what}. Await that asyncio task.")

    def _warn(self, execution: Execution, kind: str, text: str) -> None:
        key, now = (kind, execution.name), time.monotonic()
        if key not in self._warned_at or now - self._warned_at[key] >= _QUIET_SECONDS:
            self._warned_at[key] = now
            self._say(f"warning: {execution.name} {execution.id} {text}")
