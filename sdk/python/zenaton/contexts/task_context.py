from dataclasses import dataclass


@dataclass
class TaskContext:
    id: str | None = None
    """The same on every attempt."""
    retry_index: int | None = None
    """One more than the failures so far. A retry by hand starts it again."""
