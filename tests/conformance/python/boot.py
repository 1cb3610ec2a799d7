"""The workflows and tasks of the cases. The programs of the other languages define the same."""

import asyncio
import os
import random
import time
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta

import pawl

IS_NEW_RELEASE = "RELEASE" in os.environ

# ---- Tasks ----


def note(words):
    os.write(1, f"{pawl.task_context().idempotency_key} {words}\n".encode())


@pawl.task(name="Double")
async def double(n: int) -> int:
    note("Double")
    return n * 2


@pawl.task(name="Echo")
async def echo(value):
    note("Echo")
    return value


def holding(name, **options):
    @pawl.task(name=name, **options)
    def hold(manner: str) -> str:
        """Returns once the runner has made a file. Unless it is stubborn, an abort makes it raise."""
        note(name)
        context = pawl.task_context()
        while not context.wait_for_abort(0.01):
            if os.path.exists(context.idempotency_key):
                return "released"
        note("aborted")
        if manner == "stubborn":
            return "done anyway"
        raise RuntimeError(context.abort_reason)

    return hold


hold = holding("Hold")
holding("HoldBriefly", timeout=0.05)
holding("HoldOnce", at_most_once=True)


@pawl.task(name="Flaky", retry={"attempts": 3, "backoff": 0.01})
def flaky(good_attempt: int) -> int:
    note("Flaky")
    attempt = pawl.task_context().attempt
    if attempt < good_attempt:
        raise RuntimeError(f"Attempt {attempt} went wrong")
    return attempt


@pawl.task(name="Decline", retry=3)
async def decline(limit: int):
    note("Decline")
    raise pawl.BusinessError("Declined", code="limit", data={"limit": limit})


@dataclass
class Natives:
    count: int
    bytes: bytes
    time: datetime
    nothing: bool | None


@pawl.task(name="Advance")
async def advance(given: Natives) -> Natives:
    return Natives(given.count + 1, given.bytes[::-1], given.time + timedelta(seconds=1), given.nothing is None)


@pawl.task(name="Sign-python")
async def sign(names: list[str]) -> list[str]:
    return [*names, "python task"]


# The runner serves this one over HTTP, and so sets the order of outcomes.
gate = pawl.remote_task("Gate")

# ---- Steps ----


@pawl.workflow(name="Chain")
async def chain(length: int) -> int:
    n = 1
    for _ in range(length):
        n = await double(n)
    return n


@pawl.workflow(name="Sandwich")
async def sandwich():
    first = await double(1)
    second = await gate("middle")
    return [first, second, await double(second)]


def execute(job):
    return (pawl.remote_task(job["task"]) if "task" in job else pawl.remote_workflow(job["workflow"]))(job["input"])


@pawl.workflow(name="Call")
async def call(job):
    return await execute(job)


@pawl.workflow(name="Try")
async def try_call(job):
    try:
        return {"gave": await execute(job)}
    except pawl.KilledError:
        outcome = "killed"
    except pawl.CancelledError as error:
        outcome = {"cancelled": error.reason}
    except pawl.BusinessError as error:
        outcome = {"message": error.message, "code": error.code, "data": error.data}
    await gate("caught")
    return outcome


@pawl.workflow(name="Dispatch")
async def dispatch():
    await double.dispatch(4)
    await chain.dispatch(1)
    return "dispatched"


@pawl.workflow(name="Relay")
async def relay(value):
    return await echo(value)


@dataclass
class Tour:
    tasks: list[str]
    children: list[str]
    names: list[str]


@pawl.workflow(name="Tour-python")
async def tour(plan: Tour):
    names = [*plan.names, "python workflow"]
    for name in plan.tasks:
        names = await pawl.remote_task(name)(names)
    for name in plan.children:
        names = await pawl.remote_workflow(name)(Tour(plan.tasks, [], names))
    return names


# ---- Races ----


@pawl.workflow(name="All")
async def all_gates(labels):
    return await asyncio.gather(*map(gate, labels))


@pawl.workflow(name="Branches")
async def branches(labels):
    async def branch(label):
        return await double(await gate(label))

    return await asyncio.gather(*map(branch, labels))


@pawl.workflow(name="Race")
async def race(labels):
    winner = await next(iter(asyncio.as_completed([gate(label) for label in labels])))
    await gate("after")
    return winner


@pawl.workflow(name="EventOrTask")
async def event_or_task():
    event, work = asyncio.create_task(pawl.wait_for_event("Go")), asyncio.create_task(gate("work"))
    done, _ = await asyncio.wait([event, work], return_when=asyncio.FIRST_COMPLETED)
    winner = event.result().data if event in done else work.result()
    await gate("after")
    return [winner, (await pawl.wait_for_event("Go")).data]


@pawl.workflow(name="TaskOrTimer")
async def task_or_timer():
    steps = [asyncio.create_task(gate("work")), asyncio.create_task(asyncio.sleep(3600, "late"))]
    done, _ = await asyncio.wait(steps, return_when=asyncio.FIRST_COMPLETED)
    await gate("after")
    return done.pop().result()


# ---- Events and time ----


@pawl.workflow(name="Collect")
async def collect(wanted):
    await gate("open")
    return [await pawl.wait_for_event(wanted["names"]) for _ in range(wanted["count"])]


@pawl.workflow(name="Deadline")
async def deadline(seconds: float):
    event = await pawl.wait_for_event("Go", timeout=seconds)
    await gate("after")
    return event.data if event else "late"


@pawl.workflow(name="Sleep")
async def sleep(seconds: float):
    await asyncio.sleep(seconds)
    return await double(1)


@pawl.workflow(name="Calendar")
async def calendar():
    await pawl.Wait().timestamp(4102444800)
    return "woke"


@pawl.workflow(name="Steer")
async def steer(order):
    other = pawl.remote_workflow(order["workflow"]).where(order["key"])
    match order["action"]:
        case "send":
            await other.send("Go", "from afar")
        case "cancel":
            await other.cancel("steered")
        case "kill":
            await other.kill()
    return await gate("after")


@pawl.workflow(name="Clock")
async def clock():
    seconds = [time.time()]
    for label in ("tick", "tock"):
        await gate(label)
        seconds.append(datetime.now().timestamp())
    return [round(each * 1000) for each in seconds]


def draw():
    return [random.random(), str(uuid.uuid4())]


@pawl.workflow(name="Draw")
async def draw_apart():
    return draw()


@pawl.workflow(name="Dice")
async def dice():
    number, name = drawn = draw()
    stored = await echo(drawn)
    others = [await draw_apart(), draw()]
    await gate("pause")
    return {
        "stable": stored == drawn,
        "fresh": all(other[0] != number and other[1] != name for other in others),
        "wellFormed": 0 <= number < 1 and len(name) == 36 and name[14] == "4",
    }


@pawl.workflow(name="Identity")
async def identity():
    return pawl.workflow_context().key


@pawl.workflow(name="Till")
async def till():
    amounts = []
    is_closed = False

    @pawl.query
    def total():
        return sum(amounts)

    def check(amount: int):
        if amount < 0:
            raise ValueError("Negative")

    @pawl.update(check=check)
    def add(amount: int):
        amounts.append(amount)
        return sum(amounts)

    @pawl.update
    def close():
        nonlocal is_closed
        is_closed = True
        return True

    await pawl.wait_until(lambda: is_closed)
    await gate("after")
    return sum(amounts)


# ---- Endings ----


@pawl.workflow(name="Saga")
async def saga(plan):
    done = []
    try:
        done.append(await (hold(plan["manner"]) if "manner" in plan else echo("booked")))
        await pawl.wait_for_event("Go")
        return done
    except asyncio.CancelledError:
        await echo(done)
        await gate("undo")
        if plan.get("recovers"):
            return {"recovered": pawl.workflow_context().cancel_reason}
        raise


@pawl.workflow(name="Guarded")
async def guarded():
    try:
        return await hold("stubborn")
    finally:
        await echo("unlock")


@dataclass
class Account:
    balance: int
    runs: int


@pawl.workflow(name="Account")
async def account(state: Account):
    balance = state.balance + (await pawl.wait_for_event("Deposit")).data
    if state.runs > 1:
        pawl.continue_as_new(Account(balance, state.runs - 1))
    return balance


# ---- Releases ----


@pawl.workflow(name="Buggy")
async def buggy():
    n = await double(1)
    if not IS_NEW_RELEASE:
        raise RuntimeError("A bug in the workflow")
    return await double(n)


@pawl.workflow(name="Edited")
async def edited(edit):
    if not IS_NEW_RELEASE:
        edit = "none"
    first = (echo if edit == "task" else double)(5 if edit == "input" else 1)
    await (asyncio.gather(first, echo(0)) if edit == "more" else first)
    if edit == "fewer":
        return "early"
    await (pawl.wait_for_event("Go") if edit == "kind" else gate("middle"))
    return await echo("new end") if edit == "future" else "old end"


def release(name, n):
    """The versions of one workflow differ in the input of their first step."""

    @pawl.workflow(name=name)
    async def version():
        await double(n)
        await gate("middle")
        return n

    return version


def versions(name, numbers):
    pawl.versions(name, [release(f"{name}_v{n}", n) for n in numbers])


versions("Pinned", [1, 2] if IS_NEW_RELEASE else [1])
if IS_NEW_RELEASE:
    versions("Adopted", [0, 1, 2])
    versions("Orphaned", [2, 3])
else:
    release("Adopted", 1)
    release("Orphaned", 1)
