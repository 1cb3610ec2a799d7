"""Answers the server's questions about a live function: queries, and updates that are to be checked and accepted."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from ..errors import PawlError
from ..limits import MIB
from ..values import encode
from ..workflow.execution import Execution, Outcome, Turn, padded
from ..workflow.failure import Failure, explain
from ..workflow.reading import read

_UPDATES_AT_ONCE = 1000
_INPUT_BYTES_AT_ONCE = 4 * MIB

Verdict = tuple[str, str | None]
_AGAIN: Verdict = "again", None
_ACCEPTED: Verdict = "accepted", None


@dataclass
class Question:
    ticket: str
    version: str | None
    position: int
    name: str | None
    input: str | None
    update_id: str | None
    """None for a query."""
    time: int
    is_suspect: bool = False
    """It was in a turn that failed, and may be the cause."""
    verdict: Verdict = _AGAIN
    """An update's, which holds only if its turn is recorded."""


def _unknown(kind: str, name: str | None, execution: Execution, known: Collection[str]) -> Verdict:
    names = f"It has: {', '.join(known)}" if known else "It has none"
    return "unknown", f'{execution.name} has no {kind} "{name}". {names}'


def _broken(error: BaseException, opening: str = "") -> Verdict:
    is_too_large = isinstance(error, PawlError) and error.code == "too-large"
    return "too-large" if is_too_large else "broken", opening + explain(error)[0]


class Talker:
    """The questions about one instance."""

    def __init__(self, post: Callable[[list[Any]], None]) -> None:
        self.waiting: list[Question] = []
        self._post = post
        self._batch: list[Question] = []
        """The updates of the turn that is under way."""

    def add(self, message: list[Any]) -> None:
        _, ticket, _, _, *fields = padded(message, 10)[:10]
        self.waiting.append(Question(ticket, *fields))

    def answer(self, execution: Execution, position: int) -> Turn | None:
        """Answers the queries, and gives the turn that accepts updates, if any. The execution may then have a failure."""
        # A function that has not begun has no state yet. Its first turn is not for us to record.
        is_preview = not execution.has_begun
        if is_preview:
            execution.take_turn(execution.clock, [])
            if execution.failure:
                self.refuse_all(execution.failure)
        questions, self.waiting = self.waiting, []
        batch, size = self._batch, 0
        for question in questions:
            is_full = len(batch) >= _UPDATES_AT_ONCE or size >= _INPUT_BYTES_AT_ONCE
            must_wait = batch and (is_full or question.is_suspect or batch[0].is_suspect)
            if execution.failure or question.position > position or (question.update_id is not None and must_wait):
                self.waiting.append(question)
            elif question.update_id is None:
                self._tell(question, _query(execution, question))
            elif is_preview:
                self._tell(question, _AGAIN)
            else:
                batch.append(question)
                size += len(question.input or "")
        if is_preview:
            execution.fail(Failure("WorkflowError", PawlError("The first turn was only a preview")))
        if execution.failure:
            self._put_back()
        return self._take_updates(execution) if self._batch else None

    def confirm(self, turn: Turn | None) -> None:
        """The turn has been recorded, or has accepted nothing."""
        verdicts = {"answer": "value", "decline": "error"}
        commands = turn.commands if turn else []
        answers = {each[2]: (verdicts[each[0]], each[3]) for each in commands if each[0] in verdicts}
        for question in self._take_batch():
            is_accepted = question.verdict == _ACCEPTED
            self._tell(question, answers.get(question.update_id, _ACCEPTED) if is_accepted else question.verdict)

    def retract(self, failure: Failure | None) -> None:
        """Nothing of the turn has been recorded. With no `failure`, that is no fault of the updates."""
        if failure and len(self._batch) > 1:
            for question in self._batch:
                question.is_suspect = True
            self._put_back()
        for question in self._take_batch():
            opening = f"Update {question.name} was not accepted: "
            self._tell(question, _broken(failure.error, opening) if failure else _AGAIN)

    def refuse_all(self, failure: Failure | None) -> None:
        """The history cannot be replayed. With no `failure`, it could not be had."""
        questions, self.waiting = self.waiting, []
        for question in questions:
            self._tell(question, _broken(failure.error, "The instance cannot be replayed: ") if failure else _AGAIN)

    def _take_batch(self) -> list[Question]:
        batch, self._batch = self._batch, []
        return batch

    def _put_back(self) -> None:
        self.waiting[:0] = self._take_batch()

    def _tell(self, question: Question, verdict: Verdict) -> None:
        self._post(["answer", question.ticket, *verdict])

    def _take_updates(self, execution: Execution) -> Turn | None:
        questions: dict[str | None, Question] = {}
        for question in self._batch:
            question.verdict = _AGAIN
            # The server answers a repeat by itself, once it has the first.
            questions.setdefault(question.update_id, question)
        outcomes: list[Outcome] = [
            ["outcome", 0, "update", each.time, each.input, each.name, id] for id, each in questions.items()
        ]
        before = execution.clock
        clock = max(before, *(each.time for each in questions.values()))
        turn = execution.take_turn(clock, outcomes, admit=lambda outcome: _admit(execution, questions[outcome[6]]))
        if turn.delivered:
            return turn
        execution.clock = before
        return None


def _query(execution: Execution, question: Question) -> Verdict:
    talk, name = execution.talking(), question.name
    if name is None:
        return "value", json.dumps({"queries": list(talk.queries), "updates": list(talk.updates)})
    if name not in talk.queries:
        return _unknown("query", name, execution, talk.queries)
    query = talk.queries[name]
    result, error = read(execution, f"Query {name}", query, query.function, question.input)
    if execution.failure:
        return _broken(execution.failure.error)
    if error is None:
        try:
            return "value", encode(result, "its result")
        except PawlError as refusal:
            error = refusal
    return _broken(error, f"Query {name} failed: ")


def _admit(execution: Execution, question: Question) -> bool:
    # Under a stream of updates it would otherwise never end.
    if execution.ending is not None:
        return False
    updates, name = execution.talking().updates, question.name
    if name is None or name not in updates:
        question.verdict = _unknown("update", name, execution, updates)
        return False
    question.verdict = _ACCEPTED
    if check := updates[name].check:
        result, error = read(execution, "Its check", updates[name], check, question.input)
        if error is not None:
            question.verdict = "refused", explain(Exception(str(error)) if str(error) else error)[0]
        elif result is False or execution.failure:
            question.verdict = "refused", f"The check of update {name} has refused it"
    return question.verdict == _ACCEPTED
