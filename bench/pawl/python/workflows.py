"""The agent's boot file. The client loads it too."""

import pawl


@pawl.task
async def step(value: int) -> int:
    return value + 1


@pawl.workflow
async def chain(value: int, steps: int) -> int:
    for _ in range(steps):
        value = await step(value)
    return value
