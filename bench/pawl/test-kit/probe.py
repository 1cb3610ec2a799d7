"""Does what a test file does, and prints the milliseconds of each part as JSON."""

import time

began = time.perf_counter()

import asyncio
import json
from datetime import timedelta

import pawl
from pawl.testing import Kit

loading = time.perf_counter() - began

DAYS = 30
DAY = timedelta(days=1)


@pawl.task
async def step(value: int) -> int:
    return value + 1


@pawl.workflow
async def month() -> int:
    value = 0
    while value < DAYS:
        await asyncio.sleep(DAY.total_seconds())
        value = await step(value)
    return value


def one_test() -> dict[str, float]:
    first = time.perf_counter()
    with Kit() as kit:
        ready = time.perf_counter()
        start = kit.now()
        kit.start(month).result()
        done = time.perf_counter()
        return {"start": (ready - first) * 1000, "run": (done - ready) * 1000, "days": (kit.now() - start) / DAY}


print(json.dumps({"loading": loading * 1000, "first": one_test(), "next": one_test()}))
