"""The kit's agents, and what they run in place of the real code."""

from __future__ import annotations

import asyncio
import copy
import inspect
import logging
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..agent.agent import Agent
from ..client.session import own_detour
from ..errors import InvalidArgumentError
from ..jobs import registry
from ..jobs.context import task_context
from ..jobs.job import Job, Task, Workflow
from ..values import Signature
from .clock import Clock
from .sandbox import Sandbox

CONCURRENCY = 10_000  # Tasks that sleep keep their slots.

Function = Callable[..., Any]


@dataclass
class Script:
    """What the test has said of one task, and what it has seen."""

    job: Task[..., Any] | None = None
    replacement: Task[..., Any] | None = None
    faults: list[tuple[Function, float]] = field(default_factory=list)
    """Each with the number of attempts that it has left."""
    inputs: list[tuple[Signature, str | None]] = field(default_factory=list)


def name_of(job: object) -> str:
    """Zenaton's jobs are classes."""
    name = job.name if isinstance(job, Job) else job.__name__ if isinstance(job, type) else job
    if not isinstance(name, str):
        raise InvalidArgumentError(f"{job!r} is neither a job's name nor what @task or @workflow has decorated")
    return name


def _with_function(job: Any, function: Function) -> Any:
    """The job's options and type hints stay. One that is only a name takes the function's hints."""
    changed = copy.copy(job)
    changed.function = function
    if job.function is None and not hasattr(job, "__wrapped__"):
        with suppress(TypeError, ValueError):  # Built-in functions and some mocks have none.
            changed.signature = Signature(function)
    return changed


class _Casting(dict[str, tuple[Task[..., Any], bool]]):
    """A task runner's table, whose entry is chosen as each attempt begins."""

    def __init__(self, choose: Callable[[str], Task[..., Any]]) -> None:
        self._choose = choose

    def __missing__(self, name: str) -> tuple[Task[..., Any], bool]:
        job = self._choose(name)
        return job, inspect.iscoroutinefunction(job.function)


class Staff:
    """Names that are new get one more agent, so that none has to reconnect."""

    def __init__(self, sandbox: Sandbox, loop: asyncio.AbstractEventLoop, queues: Iterable[str], schedules: bool):
        self.loop = loop
        self.scripts: defaultdict[str, Script] = defaultdict(Script)
        self._queues, self._declares_schedules = ["default", *queues], schedules
        self._agents: list[Agent] = []
        self._workflows: dict[str, Workflow[..., Any]] = {}
        """The replaced ones."""
        self._tables: dict[str, dict[str, Workflow[..., Any]]] = {}
        """For each workflow that is served, its agent's table."""
        self._tasks: set[str] = set()
        self._lock = threading.Lock()
        self._ready: Future[None] = Future()
        self._ready.set_result(None)
        self.clock = Clock(sandbox, loop, self.prepare)

    def script(self, task: object) -> Script:
        """For a task that is to be served, even if this process does not define it. It ends a fault that has no end."""
        name = name_of(task)
        if isinstance(task, Workflow) or (name in registry.workflows and name not in registry.tasks):
            raise InvalidArgumentError(f"{name} is a workflow, and no task. Use replace_workflow()")
        script = self.scripts[name]
        script.job = registry.tasks.get(name) or (task if isinstance(task, Task) else script.job) or Task(name, None)
        script.faults = [(fault, times) for fault, times in script.faults if times < math.inf]
        return script

    def replace_task(self, task: object, function: Function) -> None:
        script = self.script(task)
        script.replacement = _with_function(script.job, function)

    def replace_workflow(self, workflow: object, function: Function) -> None:
        name = name_of(workflow)
        job = registry.workflows.get(name) or (workflow if isinstance(workflow, Workflow) else Workflow(name, None))
        self._workflows[name] = whole = _with_function(job, function)
        whole.versions = [_with_function(version, function) for version in job.versions]
        self._tables.get(name, {})[name] = whole

    def restore(self, name: str) -> None:
        if script := self.scripts.get(name):
            script.replacement, script.faults = None, []
        if self._workflows.pop(name, None) and name in registry.workflows:
            self._tables.get(name, {})[name] = registry.workflows[name]

    def prepare(self) -> Future[None]:
        """Has the names served that are new, and says when they are."""
        with self._lock:
            known = registry.workflows | self._workflows
            workflows = {name: job for name, job in known.items() if name not in self._tables}
            scripted = {name: script.job for name, script in self.scripts.copy().items() if script.job}
            tasks = {name: job for name, job in (scripted | registry.tasks).items() if name not in self._tasks}
            if (workflows or tasks) and not self.clock.end:
                self._tables |= dict.fromkeys(workflows, workflows)
                self._tasks |= tasks.keys()
                self._ready = asyncio.run_coroutine_threadsafe(self._hire(workflows, tasks, self._ready), self.loop)
            return self._ready

    async def stop(self) -> None:
        for agent in self._agents:
            await agent.stop()

    async def _hire(self, workflows: dict[str, Any], tasks: dict[str, Any], earlier: Future[None]) -> None:
        jobs = [*registry.workflows.values(), *registry.tasks.values()]
        named = [each.get("queue") for job in jobs for each in (job.policy or {}, *job.schedules)]
        try:
            agent = Agent(
                self.clock.settings,
                workflows,
                tasks,
                queues=list(dict.fromkeys([*self._queues, *filter(None, named)])),
                concurrency=CONCURRENCY,
                declares_schedules=self._declares_schedules,
                say=logging.getLogger(__package__).info,
            )
        except Exception as error:
            return self.clock.close(error)
        self._agents.append(agent)
        agent.runner.tasks = _Casting(self._choose)
        agent.refused.add_done_callback(lambda refusal: self.clock.close(refusal.result()))
        while not agent.serving.is_set() and not self.clock.end:
            await asyncio.sleep(0.001)
        await asyncio.wrap_future(earlier)

    def _choose(self, name: str) -> Task[..., Any]:
        own_detour.set(self.clock)
        script = self.scripts[name]
        job = script.replacement or registry.tasks.get(name) or script.job
        assert job
        script.inputs.append((job.signature, task_context()._field(5)))
        if script.faults:
            function, times = script.faults.pop(0)
            if times > 1:
                script.faults.insert(0, (function, times - 1))
            job = _with_function(job, function)
        elif job.function is None:
            raise InvalidArgumentError(f"Task {name} has no code in this process. Import it, or replace it")
        return job
