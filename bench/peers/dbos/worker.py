"""DBOS is a library, so workflows start directly in this process, with no queue and no polling for results."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS, SetWorkflowID
from load import obey

DATABASE = "postgresql://postgres@127.0.0.1:5432/postgres?sslmode=disable"
POOL = 20

DBOS(config={"name": "yardstick", "system_database_url": DATABASE, "sys_db_pool_size": POOL, "log_level": "ERROR"})


@DBOS.step()
def step(value: int) -> int:
    return value + 1


@DBOS.workflow()
def chain(value: int, steps: int) -> int:
    for _ in range(steps):
        value = step(value)
    return value


def run(workflow_id: str, value: int, steps: int) -> int:
    with SetWorkflowID(workflow_id):
        return chain(value, steps)


DBOS.launch()
threads = ThreadPoolExecutor(POOL)
asyncio.run(obey(lambda *order: asyncio.wrap_future(threads.submit(run, *order))))
