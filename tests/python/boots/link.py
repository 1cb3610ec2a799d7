"""Jobs for the tests of the clients and of tasks."""

import asyncio
import multiprocessing
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from opentelemetry import trace

import pawl


@dataclass
class Parcel:
    weight: int
    to: str = "Paris"


class Overweight(pawl.BusinessError):
    pass


@pawl.task
async def weigh(parcel: Parcel, *, extra: int = 0) -> Parcel:
    if parcel.weight > 100:
        raise Overweight("too heavy", code=7)
    return Parcel(parcel.weight + extra, parcel.to)


@pawl.task
async def same(value):
    return value


@pawl.workflow(key=lambda parcel: parcel.to)
async def post(parcel: Parcel) -> Parcel:
    @pawl.query
    def contents() -> Parcel:
        return parcel

    @pawl.update(check=lambda weight: weight > 0)
    async def repack(weight: int) -> Parcel:
        parcel.weight = (await weigh(Parcel(weight))).weight
        return parcel

    event = await pawl.wait_for_event("Go")
    return await weigh(parcel, extra=event.data or 0)


@pawl.task
def origin():
    schedule = pawl.task_context().schedule
    return [schedule.name, schedule.due_at]


@pawl.task
def trace_seen():
    return [pawl.task_context().traceparent, f"{trace.get_current_span().get_span_context().trace_id:032x}"]


@pawl.task
async def trace_handed_on():
    return await (await trace_seen.dispatch()).result()


_everyone = threading.Barrier(40)


@pawl.task
def meet():
    _everyone.wait(20)
    return pawl.task_context().idempotency_key


@pawl.task(retry={"attempts": 3, "backoff": 0.001})
def third_time():
    context = pawl.task_context()
    if context.attempt < 3:
        raise OSError("not yet")
    return [context.attempt, context.retry_index, context.idempotency_key]


@pawl.task(retry_delay=lambda error: {"soon": 0.001, "never": False}[str(error)])
async def moody(mood):
    if pawl.task_context().attempt == 1:
        raise ValueError(mood)
    return "better"


@pawl.task(retry=5)
async def unstorable():
    return {"lock": threading.Lock()}


@pawl.task
async def misbehave(how):
    async def leave():
        sys.exit(0)

    if how == "subtask":
        await asyncio.create_task(leave())
    raise {"exit": SystemExit(3), "cancel": asyncio.CancelledError(), "escape": ValueError("\x1b[2J\ud800")}[how]


@pawl.task
def exhausted():
    return next(iter([]))


@pawl.task
async def sleep_on_loop(path, timeout=None):
    try:
        Path(path).write_text("running")
        if timeout:
            pawl.task_context().set_timeout(timeout)
        await asyncio.sleep(600)
    finally:
        Path(path).write_text(pawl.task_context().abort_reason)


@pawl.task
def sleep_in_thread(path, timeout=None):
    Path(path).write_text("running")
    if timeout:
        pawl.task_context().set_timeout(timeout)
    pawl.task_context().wait_for_abort(600)
    Path(path).write_text(pawl.task_context().abort_reason)
    raise RuntimeError("stopped")


@pawl.task
def end_a_child():
    child = multiprocessing.get_context("fork").Process(target=_say_and_sleep, args=[ready := multiprocessing.Event()])
    child.start()
    ready.wait()
    child.terminate()
    child.join()
    return child.exitcode


def _say_and_sleep(ready):
    ready.set()
    time.sleep(20)
