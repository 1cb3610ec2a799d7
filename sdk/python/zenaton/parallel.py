from typing import Any

from .engine import Engine


class Parallel:
    def __init__(self, *items: Any) -> None:
        self.items = items

    def execute(self) -> list[Any]:
        """The results, in order. Outside a workflow the jobs run here, one after another."""
        return Engine().execute(self.items)

    def dispatch(self) -> list[Any] | None:
        return Engine().dispatch(self.items)
