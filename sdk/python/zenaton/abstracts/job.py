from abc import abstractmethod
from typing import Any


class Job:
    _context: Any = None

    @abstractmethod
    def handle(self) -> Any: ...

    def set_context(self, context: Any) -> None:
        if self._context is not None:
            raise RuntimeError("A job's context can be set only once")
        self._context = context


def is_runnable(kind: type[Job]) -> bool:
    """False for a base class that leaves `handle` to its subclasses, and for this package's own."""
    return not getattr(kind.handle, "__isabstractmethod__", False) and not kind.__module__.startswith("zenaton.")
