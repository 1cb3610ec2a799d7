import copy
from collections.abc import Coroutine
from typing import Any, TypeVar

import pawl
from pawl.jobs.target import Target
from pawl.workflow.loop import current

from .._blocking import block
from .._jobs import input_of, key_of
from .._server import calling
from ..abstracts.event import Event
from ..abstracts.workflow import Workflow
from ..exceptions import ExternalError, InvalidArgumentError

T = TypeVar("T")


class Builder:
    """Addresses a workflow's instance by what its `id()` gave. In a workflow, all but `find` are recorded steps."""

    id: str | int | None = None

    def __init__(self, class_: type) -> None:
        if not (isinstance(class_, type) and issubclass(class_, Workflow)):
            raise ExternalError(f"{class_!r} is not a subclass of Workflow")
        self.class_ = class_

    def where_id(self, id: str | int) -> "Builder":
        self.id = id
        return self

    def send_event(self, event: Event) -> None:
        if not isinstance(event, Event):
            raise InvalidArgumentError(f"send_event() takes an instance of an Event, not {event!r}")
        self._call("send", type(event).__name__, input_of(event))

    def kill(self) -> "Builder":
        return self._call("kill")

    def pause(self) -> "Builder":
        return self._call("pause")

    def resume(self) -> "Builder":
        return self._call("resume")

    def find(self) -> Any:
        """The latest instance with its current properties, or None. It replays the history here, and runs no task."""
        # Importing this replaces the clocks and random functions, which most clients have no need of.
        from pawl.workflow.history import History
        from pawl.workflow.replay import catch_up, replay_pages

        with calling() as client:
            status = client.where(self.class_.__name__, key_of(self.id)).status()
            if status is None:
                return None
            history = _finish(History(status.id, client._twin._session.call).fetch())
            replay = _finish(replay_pages(status.id, status.workflow, status.version, history))
        try:
            if replay.failure:
                raise ExternalError(f"{status.workflow} {status.id} cannot be replayed: {replay.failure.explain()[0]}")
            failure = catch_up(replay, delivers=status.state == "running")
            if failure and replay.execution.state is None:
                raise ExternalError(f"{status.workflow} {status.id} cannot be read: {failure.explain()[0]}")
            # Closing runs the code's `finally` blocks, which may change the original.
            return copy.deepcopy(replay.execution.state)
        finally:
            replay.execution.close()

    def _call(self, method: str, *arguments: Any) -> "Builder":
        workflow, key = self.class_.__name__, key_of(self.id)
        if current():
            block(getattr(Target(workflow, key), method)(*arguments))
            return self
        with calling() as client:
            try:
                getattr(client.where(workflow, key), method)(*arguments)
            except pawl.RefusedError as error:
                if error.code not in ("finished", "not-found"):
                    raise
        return self


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """For one whose calls block, and which suspends only to give way."""
    try:
        while True:
            coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
