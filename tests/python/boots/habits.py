"""The workflows of test_habits.py."""

import asyncio
import contextlib
import contextvars
import gc
import http.client
import logging
import os
import random
import secrets
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pawl

URL = os.environ["PAWL_URL"]
pooled = http.client.HTTPConnection(URL.removeprefix("http://"))
pooled.connect()
database = sqlite3.connect(":memory:")
near, far = socket.socketpair()
tenant = contextvars.ContextVar("tenant", default="nobody")


@pawl.task
async def echo(value=None):
    return value


BLOCKING = {
    "urlopen": lambda: urllib.request.build_opener(urllib.request.ProxyHandler({})).open(URL).status,
    "pooled": lambda: pooled.request("GET", "/"),
    "subprocess": lambda: subprocess.run([sys.executable, "-V"], check=True).returncode,
    "database": lambda: database.execute("select 1").fetchone(),
    "pool": lambda: ThreadPoolExecutor().submit(int).result(),
    "secrets": lambda: secrets.token_hex(),
}


@pawl.task
async def block(how):
    BLOCKING[how]()


@pawl.workflow
async def blocking(how):
    if how != "pooled":
        await block(how)
    with contextlib.suppress(BaseException):
        BLOCKING[how]()


class Shipper(logging.Handler):
    """Like a replay under another log level, a second run draws nothing."""

    def emit(self, record):
        near.sendall(uuid4().bytes)
        time.sleep(0)
        log.removeHandler(self)


log = logging.getLogger("habits")
log.addHandler(Shipper())


class Garbage:
    def __del__(self):
        near.sendall(random.randbytes(1))


garbage = [Garbage()]
garbage[0].cycle = garbage[0]


@pawl.workflow
async def asides():
    log.warning("Begun")
    import lazily  # noqa: F401

    garbage.clear()
    gc.collect()
    await echo(str(uuid4()))
    return await echo(random.random())


@pawl.workflow
async def variables():
    seen = [tenant.get()]
    tenant.set("acme")
    pawl.query(lambda: tenant.get(), name="tenant")
    pawl.update(lambda: seen.append(tenant.get()), name="note", check=lambda: tenant.get() == "acme")
    pawl.on_event(lambda name, data: seen.append(tenant.get()))
    try:
        await pawl.wait_until(lambda: len(seen) == 3 and tenant.get() == "acme")
    finally:
        tenant.set("leaked")
    return seen


@pawl.workflow
async def shielded():
    async def fail():
        await has_expired.wait()
        raise ValueError("late")

    has_expired = asyncio.Event()
    task = asyncio.create_task(fail())
    try:
        await asyncio.wait_for(asyncio.shield(task), 0.001)
    except asyncio.TimeoutError:
        await echo()
        has_expired.set()
        await asyncio.wait([task])
    return str(task.exception())


@pawl.workflow
async def deadlines():
    async def slow_to_stop():
        try:
            await pawl.wait_for_event("Never")
        finally:
            stopping.set()
            await pawl.wait_for_event("Never")

    async def outcome(awaitable):
        (result,) = await asyncio.gather(awaitable, return_exceptions=True)
        return type(result).__name__ if isinstance(result, BaseException) else result

    stopping = asyncio.Event()
    expired = asyncio.create_task(asyncio.wait_for(slow_to_stop(), 0.001))
    await stopping.wait()
    expired.cancel()
    done = asyncio.create_task(echo(1))
    await done
    calls = (echo(2), 1000), (echo(3), None), (echo(4), 0), (done, 0), (asyncio.sleep(1000), 0.001)
    return [await outcome(expired), *[await outcome(asyncio.wait_for(*call)) for call in calls]]


@pawl.workflow
async def abandoning():
    async def numbers():
        try:
            yield 1
        finally:
            await echo("collected")

    cycle = [numbers()]
    cycle.append(cycle)
    await anext(cycle[0])
    del cycle
    gc.collect()
    return await echo("end")


@pawl.workflow
async def defaults():
    name = asyncio.create_task(asyncio.sleep(0)).get_name()
    await echo(name)
    # Far from the real time, as in a replay.
    loop = asyncio.get_running_loop()
    loop.clock, clock = 10**12, loop.clock
    years = [str(time.gmtime().tm_year), str(time.localtime(None).tm_year), time.ctime()[-4:], time.strftime("%Y")]
    loop.clock = clock
    return [*years, time.strftime("%Y", time.gmtime(0))]


@pawl.workflow
async def after_a_failed_group():
    async def decline():
        await echo()
        raise pawl.BusinessError("No")

    async def carry_on():
        with contextlib.suppress(Exception):
            async with asyncio.TaskGroup() as group:
                group.create_task(decline())
        waiting.set()
        await pawl.wait_for_event("Never")

    waiting = asyncio.Event()
    task = asyncio.create_task(carry_on())
    await waiting.wait()
    return task.cancelling()
