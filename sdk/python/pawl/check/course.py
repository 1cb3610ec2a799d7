"""Reduces a history to the little that the report needs of a misfit."""

import re
from typing import NamedTuple

from ..workflow.history import History, RecordedTurn, TurnReader

PATH_TURNS = 200
VALUE_LENGTH = 4096


class Course(NamedTuple):
    last_turn: RecordedTurn | None
    path: str
    """The words of the differing steps that come from the code, and the kinds and names of its first steps."""


def _words_of(text: str | None) -> list[str]:
    return re.findall(r"[^\W_]+", (text or "")[:VALUE_LENGTH])


async def course_of(history: History, differing: str) -> Course:
    """`differing` describes the recorded steps that the local code does not give."""
    words = [word for word in _words_of(differing) if word.isalpha()]
    # What the input, the key and the results do not account for comes from the code.
    unexplained = set(words).difference(*map(_words_of, history.outline.start[2:4]))
    reader, turn = TurnReader(history.outline), None
    turns: list[str] = []
    async for items, is_last in history.pages():
        for turn in reader.read(items, is_last):
            unexplained.difference_update(*(_words_of(outcome[4]) for outcome in turn.outcomes if unexplained))
            if len(turns) < PATH_TURNS:
                turns.append("".join(f"{kind} {name}\n" for kind, name, *_ in turn.commands[:PATH_TURNS]))
    return Course(turn, ",".join(word for word in words if word in unexplained) + "\n" + "".join(turns))
