"""Replays a history that was saved to a file. It needs no server."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from ..errors import InvalidArgumentError, ReplayError
from ..workflow.replay import candidates, catch_up
from ..workflow.replay import replay as replay_items
from .trial import difference_of

FORMAT = 1


@dataclass(frozen=True)
class Replayed:
    """A history that fits the code. `version` is the one that it fits."""

    id: str
    workflow: str
    version: str
    turns: int
    has_ended: bool


def replay(file: str | os.PathLike[str]) -> Replayed:
    """Runs this process's code through a saved history, and then through the turn that would follow. No task runs.

    Raises ReplayError if that would be an incident. Its cause is the error that the code has raised, if any.
    """
    try:
        saved = json.loads(Path(file).read_bytes())
        if saved["format"] != FORMAT:
            raise InvalidArgumentError(f"it has format {saved['format']}, and this SDK reads {FORMAT}")
        id, workflow, version, items = saved["id"], saved["workflow"], saved.get("version"), saved["items"]
        if not candidates(workflow, version):
            raise InvalidArgumentError(f"the workflow {version or workflow} is not defined in this process")
        replayed = replay_items(id, workflow, version, items)
    except (OSError, InvalidArgumentError) as error:
        raise InvalidArgumentError(f"Cannot replay {file}: {getattr(error, 'strerror', error)}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InvalidArgumentError(f"Cannot replay {file}: it is not a history that `pawl save` has written") from error
    execution = replayed.execution
    try:
        execution.is_tracing = True
        failure = replayed.failure or catch_up(replayed)
    finally:
        execution.close()
    if failure:
        message, trace = failure.explain()
        what = "does not replay" if replayed.failure else "replays, but its next turn fails"
        # A traceback ends with the message, but for its causes.
        text = trace if message.partition("\n")[0] in trace else f"{message}\n{trace}"
        incident = ReplayError(f"{workflow} {id} {what} ({failure.kind}):\n{text}")
        difference = difference_of(execution)
        vars(incident).update({name: difference[name] for name in ("kind", "step", "file", "line")})
        raise incident from failure.error if failure.error.__traceback__ else None
    return Replayed(id, workflow, execution.name, replayed.outline.turns, execution.is_finished)
