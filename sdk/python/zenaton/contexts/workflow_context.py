from dataclasses import dataclass


@dataclass
class WorkflowContext:
    id: str | None = None
    """The instance's id, which is not what `id()` gives."""
