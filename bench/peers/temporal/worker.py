"""The client shares the worker's connection, which eager workflow start requires."""

import asyncio
from datetime import timedelta

from load import obey
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

QUEUE = "yardstick"


@activity.defn
async def step(value: int) -> int:
    return value + 1


@workflow.defn
class Chain:
    @workflow.run
    async def run(self, value: int, steps: int) -> int:
        for _ in range(steps):
            value = await workflow.execute_activity(step, value, start_to_close_timeout=timedelta(minutes=5))
        return value


async def main() -> None:
    client = await Client.connect("127.0.0.1:7233")

    async def run(workflow_id: str, value: int, steps: int) -> int:
        handle = await client.start_workflow(
            Chain.run,
            args=[value, steps],
            id=workflow_id,
            task_queue=QUEUE,
            request_eager_start=True,
            task_timeout=timedelta(seconds=60),
        )
        result: int = await handle.result()
        return result

    async with Worker(
        client,
        task_queue=QUEUE,
        workflows=[Chain],
        activities=[step],
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_cached_workflows=2000,
        max_concurrent_workflow_tasks=600,
        max_concurrent_activities=1000,
        max_concurrent_workflow_task_polls=16,
        max_concurrent_activity_task_polls=16,
    ):
        await obey(run)


asyncio.run(main())
