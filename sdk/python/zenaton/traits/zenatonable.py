from typing import Any

from ..engine import Engine
from ..query.builder import Builder


class Zenatonable:
    def execute(self) -> Any:
        """In a workflow, a step that blocks and gives the result. Elsewhere it calls `handle`."""
        return Engine().execute([self])[0]

    def dispatch(self) -> list[Any] | None:
        """Stores the job to run on its own. Outside a workflow it gives a list of one `pawl.Run`."""
        return Engine().dispatch([self])

    def schedule(self, cron: str) -> None:
        Engine().schedule([self], cron)

    @classmethod
    def where_id(cls, workflow_id: str | int) -> Builder:
        return Builder(cls).where_id(workflow_id)
