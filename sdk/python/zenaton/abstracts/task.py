from .._jobs import define_task
from ..contexts.task_context import TaskContext
from .job import Job, is_runnable


class Task(Job):
    """Subclass it with Zenatonable, and define `handle`. It may also have `max_processing_time`, in seconds."""

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if is_runnable(cls):
            define_task(cls)

    def on_error_retry_delay(self, error: Exception) -> float | None:
        """The seconds until the next attempt. Anything false makes the failure an incident."""
        return None

    def get_context(self) -> TaskContext:
        return self._context or TaskContext()
