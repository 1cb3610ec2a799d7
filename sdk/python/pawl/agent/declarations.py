"""The policies and schedules that the code declares."""

import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from ..client.schedules import write_schedule
from ..connection import Connection
from ..errors import PawlError, RefusedError
from ..jobs import registry
from ..jobs.job import Job

# A shard may be down. Refusals that came faster would make the agent leave its node, and would hold up its stop.
AGAIN_SECONDS = 3

Jobs = Mapping[str, Job[..., Any]]


def _visible(value: object) -> object:
    """What JSON lacks becomes text, which the server refuses with the member's name."""
    if isinstance(value, Mapping):
        return {str(name): _visible(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_visible(each) for each in value]
    is_json = value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_json else [repr(value)]


def write_policies(workflows: Jobs, tasks: Jobs) -> str:
    served = {"workflow": workflows, "task": tasks}
    return json.dumps(
        {kind: {name: _visible(job.policy) for name, job in jobs.items()} for kind, jobs in served.items()}
    )


class Declaration:
    """The schedules of the jobs that an agent serves. The server retires those that these jobs no longer have."""

    def __init__(self, workflows: Jobs, tasks: Jobs, refused: Callable[[Exception], None]) -> None:
        self._refused = refused
        self._names: list[str] = []
        # A workflow with versions has the schedules of its last one, and a version has none under its own name.
        versions = [each for whole in registry.workflows.values() for each in whole.versions if each is not whole]
        texts = []
        for job in (*workflows.values(), *tasks.values()):
            for schedule in job.schedules if job.schedules and job not in versions else ():
                # A schedule's name is part of a URL.
                options = {"name": job.name.replace("/", "-"), **schedule}
                args = (options.pop("input"),) if "input" in options else ()
                self._names.append(options["name"])
                texts.append(write_schedule(job, args, options))
        jobs = json.dumps({"workflows": list(workflows), "tasks": list(tasks)})
        self._body: str | None = f'{jobs[:-1]},"schedules":[{",".join(texts)}]}}'

    def send(self, connection: Connection) -> None:
        """Does nothing once it has been taken, so that an old agent that reconnects cannot undo a new release's."""

        def answered(error: PawlError | None, _: object) -> None:
            if isinstance(error, RefusedError):
                named = re.sub(r"^schedules\[(\d+)]", lambda at: f"the schedule {self._names[int(at[1])]}", str(error))
                self._refused(RefusedError(named))
            elif error:
                self._body = body
                connection.loop.call_later(AGAIN_SECONDS, self.send, connection)

        if self._body and connection.is_open:
            body, self._body = self._body, None
            connection.request(["schedule", 0, None, "declare", None, body], "once", answered)
