from .._jobs import define_workflow
from ..contexts.workflow_context import WorkflowContext
from .job import Job, is_runnable


class Workflow(Job):
    """Subclass it with Zenatonable, and define `handle`. It may also have `on_event`."""

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if is_runnable(cls):
            cls._define()

    @classmethod
    def _define(cls) -> None:
        define_workflow(cls)

    def id(self) -> str | int | None:
        """The instance's key: only one is open under it."""
        return None

    def get_context(self) -> WorkflowContext:
        return self._context or WorkflowContext()
