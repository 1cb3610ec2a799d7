"""The workflows of test_workflows.py."""

import asyncio
import contextlib
import dataclasses
import random
import time
from datetime import date, datetime, timedelta, timezone
from random import choice
from time import time as seconds
from uuid import UUID, uuid4

import pydantic

import pawl


class Declined(pawl.BusinessError):
    pass


@dataclasses.dataclass
class Order:
    id: int
    total: int = 0


@pawl.task
async def echo(value=None):
    return value


@pawl.task
async def price(order: Order) -> Order:
    return Order(order.id, 120)


@pawl.task
async def decline():
    raise Declined("No")


@pawl.task
def stubborn(value):
    pawl.task_context().wait_for_abort(30)
    return value


@pawl.task
def real_values():
    return [time.time(), random.random()]


@pawl.workflow(key=lambda order: order.id)
async def priced(order: Order) -> Order:
    return await price(order)


@pawl.workflow
async def parent():
    order = await priced(order=Order(7))
    await priced.options(key="spawned", priority=1).dispatch(Order(8))
    await echo.options(delay=0).dispatch(1)
    return [order.total, await pawl.remote_task("echo")("remote"), pawl.workflow_context().key]


@pawl.workflow
async def listener():
    return (await pawl.wait_for_event("Go")).data


@pawl.workflow
async def controller(action):
    child = asyncio.create_task(listener.options(key=action)())
    await echo()
    target = listener.where(action)
    await target.pause()
    await target.resume()
    await {"send": lambda: target.send("Go", 5), "kill": target.kill, "cancel": lambda: target.cancel("why")}[action]()
    try:
        return await child
    except (pawl.KilledError, pawl.CancelledError) as error:
        return [type(error).__name__, getattr(error, "reason", None)]


@pawl.workflow
async def declining(how):
    if how == "caught":
        with contextlib.suppress(Declined):
            await decline()
        return how
    if how == "group":
        async with asyncio.TaskGroup() as group:
            group.create_task(decline())
            group.create_task(asyncio.sleep(1000))
    await decline()


class Stamped(pydantic.BaseModel):
    id: UUID = pydantic.Field(default_factory=uuid4)
    at: datetime = pydantic.Field(default_factory=datetime.now)
    day: date = pydantic.Field(default_factory=date.today)
    seconds: float = pydantic.Field(default_factory=time.time)


@pawl.workflow
async def stable():
    async def values():
        await echo()
        clocks = [time.time(), seconds(), time.monotonic(), datetime.now().timestamp(), pawl.now().timestamp()]
        drawn = [random.random(), choice(range(10**9)), random.gauss(0, 1), pawl.random(), str(uuid4())]
        return {"clocks": clocks, "drawn": drawn, "stamped": repr(Stamped()), "set": list({"a", "b", "c", "d"})}

    first = await echo(await values())
    await asyncio.sleep(0.05)
    return [first, await values(), await real_values()]


@pawl.workflow
async def racer(how):
    waiting = asyncio.create_task(pawl.Wait("Go") if how == "again" else pawl.wait_for_event("Go"))
    if how == "timeout":
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(waiting, 0.001)
    else:
        await asyncio.wait([waiting, asyncio.create_task(echo())], return_when=asyncio.FIRST_COMPLETED)
    if how == "cancel":
        waiting.cancel()
    pawl.set_attributes(stage="raced")
    await pawl.wait_for_event("Next")
    return (await (waiting if how == "again" else pawl.wait_for_event(["Go", "Other"], timedelta(days=1)))).data


@pawl.workflow
async def calendar():
    past = await pawl.Wait("Never").timestamp(datetime(2020, 1, 1, tzinfo=timezone.utc))
    typed = await pawl.wait_for_event("Order", data=Order)
    pawl.set_attributes({"past": past is None, "total": typed.data.total})
    await pawl.Wait(zone="Asia/Kolkata").years(1).monday().at("9:15")


@pawl.workflow
async def counter(total):
    is_full = False
    pawl.query(lambda: [total, pawl.history_size().steps > 2], name="total")
    await asyncio.sleep(0.05)  # Events that come before there is a handler are kept for it.

    @pawl.on_event
    async def add(name, data):
        nonlocal total, is_full
        is_full = name == "Roll"
        if name == "Add":
            amount = await echo(data)
            total += amount

    await pawl.wait_until(lambda: is_full)
    pawl.continue_as_new(total)


@pawl.workflow
async def account(balance):
    entries, is_closed = [], asyncio.Event()

    @pawl.query
    def statement():
        return entries

    @pawl.query
    def meddle():
        entries.append("meddled")

    @pawl.query
    async def step():
        await echo()

    def covered(order):
        if order.total > balance:
            raise ValueError(f"Only {balance} is left")

    @pawl.update(check=covered)
    async def withdraw(order: Order):
        nonlocal balance
        if order.id == 0:
            raise Declined("No such order")
        balance -= order.total
        entries.append(await echo(order.total))
        return balance

    pawl.update(is_closed.set, name="close")
    pawl.update(lambda: 1 / 0, name="crash")
    await is_closed.wait()
    return [balance, await pawl.wait_until(lambda: False, 0.001)]


@pawl.workflow
async def cancellable(how):
    async def branch(name):
        try:
            await asyncio.sleep(1000)
        finally:
            await echo(f"{name} {pawl.workflow_context().cancel_reason}")
            await echo(f"{name} done")

    if how == "gather":
        await asyncio.gather(branch("a"), branch("b"))
    elif how == "group":
        async with asyncio.TaskGroup() as group:
            group.create_task(branch("a"))
            group.create_task(branch("b"))
    else:
        await asyncio.wait([asyncio.create_task(branch("a")), asyncio.create_task(branch("b"))])
    await echo("went on")


@pawl.workflow
async def compensating():
    undo = []
    try:
        undo.append(await stubborn("charge"))
        await echo("ship")
    except asyncio.CancelledError:
        return await echo(undo)


@pawl.task
def aborted():
    context = pawl.task_context()
    print("began", flush=True)
    context.wait_for_abort(30)
    print("aborted as", context.abort_reason, flush=True)


@pawl.workflow
async def giving_up():
    running = asyncio.create_task(aborted())
    await pawl.wait_for_event("Stop")
    running.cancel()
    await asyncio.sleep(1000)


@pawl.workflow
async def releasing():
    seen = None
    try:
        await stubborn("work")
    except pawl.CompletedAnyway as error:
        seen = error.result
        raise
    finally:
        await echo(f"release {seen}")


shared = asyncio.Event()


@pawl.task
async def set_shared():
    shared.set()


@pawl.workflow
async def buggy(how):
    async def crash():
        return {}["missing"]

    await echo()
    if how == "throw":
        await crash()
    elif how == "lost":
        asyncio.create_task(crash())
        await asyncio.sleep(1000)
    elif how == "held":
        held = asyncio.create_task(crash())
        await echo(held.done())
    elif how == "stranded":
        await asyncio.Event().wait()
    elif how == "thread":
        await asyncio.to_thread(print)
    elif how == "sleep":
        time.sleep(1)  # noqa: ASYNC251
    elif how == "shared":
        await asyncio.gather(shared.wait(), set_shared())
    elif how == "result":
        return object()
    elif how == "run":
        return (await echo.dispatch()).id
    elif how == "exit":
        raise SystemExit(3)


@pawl.workflow
async def careless():
    failing = asyncio.create_task(decline())
    await asyncio.wait([failing])
    asyncio.create_task(echo("forgotten"))


@pawl.workflow
async def dropped():
    async def numbers():
        try:
            yield await echo(1)
            yield await echo(2)
        finally:
            await echo("generator")

    try:
        async with contextlib.aclosing(numbers()) as each:
            async for number in each:
                pawl.log("logged", await echo(-number))
    finally:
        pawl.log("logged finally")
        await echo("finally")
