"""The instances that an agent keeps in memory."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from ..limits import MIB

if TYPE_CHECKING:
    from ..workflow.execution import Execution, Outcome
    from .talker import Talker

_KEPT_SHARE = 0.9
"""What is kept after a trim. Evicting in batches keeps the search for victims cheap."""
_MAX_WEIGHT = 512 * MIB
"""Of the idle instances together. A weight only estimates: what code keeps of its values cannot be measured."""
_MAX_GROWTH = _MAX_WEIGHT // 8


class LiveInstance:
    """An instance as this agent knows it."""

    execution: Execution | None = None
    position = 0
    version: str | None = None
    """The position and version that the server has acknowledged."""
    note: str | None = None
    """Why it takes the version that it is about to."""
    restarted_at = 0
    """What activations before this position offer, a restart has discarded or offered anew."""
    talker: Talker | None = None
    is_gone = False
    weight = 0
    """Its function's, when it was last idle."""

    def __init__(self, id: str, workflow: str) -> None:
        self.id = id
        self.workflow = workflow
        # What comes while it is busy is put aside here.
        self.activations: list[list[Any]] = []
        self.outcomes: list[Outcome] = []

    def drop_function(self) -> None:
        execution, self.execution = self.execution, None
        self.outcomes = []
        if execution:
            execution.close()


class Cache:
    """Instances by id. The busy ones are all kept. Of the idle ones at most `size` are, the most recently used.

    An instance is busy from the start of a turn until the server's reply.
    """

    def __init__(self, size: int, needed_soon: Callable[[], Collection[str]]) -> None:
        """The instances that `needed_soon` names are the last to go."""
        self.instances: dict[str, LiveInstance] = {}
        self.idle: dict[str, LiveInstance] = {}
        self._size = size
        self._growth = 0
        """The weight that has been added since the last trim."""
        self._needed_soon = needed_soon

    def rest(self, instance: LiveInstance, weight: int) -> None:
        self.idle[instance.id] = instance
        self._growth += weight - instance.weight
        instance.weight = weight
        if len(self.idle) > self._size or self._growth > _MAX_GROWTH:
            self._trim()

    def _trim(self) -> None:
        needed = self._needed_soon()
        kept = math.ceil(self._size * _KEPT_SHARE)
        weight = sum(instance.weight for instance in self.idle.values())
        self._growth = 0
        for id in sorted(self.idle, key=needed.__contains__):
            # For its weight alone, one that is at work would only be rebuilt at once.
            if len(self.idle) <= kept and (weight <= _MAX_WEIGHT or id in needed or len(self.idle) == 1):
                break
            weight -= self.idle[id].weight
            self.delete(self.idle.pop(id))

    def delete(self, instance: LiveInstance) -> None:
        """It must not be idle."""
        del self.instances[instance.id]
        instance.is_gone = True
        instance.drop_function()

    def clear(self) -> None:
        self.idle.clear()
        for instance in list(self.instances.values()):
            self.delete(instance)
