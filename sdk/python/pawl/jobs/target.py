"""What a workflow can do to another instance."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..limits import check_name, check_reason
from ..values import encode
from ..workflow.ending import encode_reason
from ..workflow.loop import current


@dataclass(frozen=True)
class Target:
    """An instance by its key, or by its id if `workflow` is None.

    In a workflow each method is a step that does not block. Elsewhere it is a call of the default client.
    """

    workflow: str | None
    key: str

    async def send(self, name: str, data: object = None) -> None:
        if execution := current():
            value = encode(data, "the data of event " + check_name(name, "An event's name"))
            execution.issue(["send", name, self.key, value, self.workflow])
        else:
            await self._handle().send(name, data)

    async def pause(self) -> None:
        await self._control("pause")

    async def resume(self) -> None:
        await self._control("resume")

    async def kill(self) -> None:
        await self._control("kill")

    async def cancel(self, reason: str | None = None) -> None:
        if execution := current():
            execution.issue(["requestCancel", None, self.key, encode_reason(check_reason(reason)), self.workflow])
        else:
            await self._handle().cancel(reason)

    async def _control(self, action: str) -> None:
        if execution := current():
            execution.issue([action, None, self.key, None, self.workflow])
        else:
            await getattr(self._handle(), action)()

    def _handle(self) -> Any:
        from ..client import default_client

        client = default_client()
        return client.instance(self.key) if self.workflow is None else client.where(self.workflow, self.key)


def instance(id: str) -> Target:
    """The instance with that id."""
    return Target(None, check_name(id, "An instance's id"))
