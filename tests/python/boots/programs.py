"""Interprets random programs of asyncio's combinators, and notes all that it sees in the order in which it sees it."""

import asyncio
import contextlib
import random
import sys
import time
import uuid

import pawl


@pawl.task
async def echo(label, delay):
    await asyncio.sleep(delay)
    if label.endswith("7"):
        raise pawl.BusinessError(label)
    return label


@pawl.workflow
async def program(tree):
    trace = []
    lock, room, queue = asyncio.Lock(), asyncio.Semaphore(2), asyncio.Queue()
    pawl.query(lambda: trace, name="trace")

    async def run(node):
        kind, label, *parts = node
        try:
            seen = await forms[kind](label, *parts)
        except (pawl.BusinessError, asyncio.TimeoutError) as error:
            seen = type(error).__name__
        except asyncio.CancelledError:
            trace.append([label, "cancelled"])
            raise
        trace.append([label, seen, time.time(), random.randrange(1000)])
        return label

    async def sequence(_, *parts):
        return [await run(part) for part in parts]

    async def race(_, *parts):
        done, pending = await asyncio.wait(
            {asyncio.create_task(run(part)) for part in parts}, return_when=asyncio.FIRST_COMPLETED
        )
        for task in pending:
            task.cancel()
        return [task.result() for task in done]

    async def wait(_, *parts):
        done, pending = await asyncio.wait([asyncio.gather(run(part)) for part in parts], timeout=0.01)
        return [each.result() for each in done] + [await each for each in pending | set()]

    async def as_completed(_, *parts):
        return [await each for each in asyncio.as_completed([run(part) for part in parts])]

    async def group(label, *parts):
        if sys.version_info < (3, 11):
            return await sequence(label, *parts)
        async with asyncio.timeout(0.02), asyncio.TaskGroup() as tasks:
            for part in parts:
                tasks.create_task(run(part))

    async def cancel(_, victim, *parts):
        task = asyncio.create_task(run(victim))
        await sequence(_, *parts)
        task.cancel()
        return (await asyncio.wait([task]))[0].pop().cancelled()

    async def clean_up(label, *parts):
        try:
            return await sequence(label, *parts)
        finally:
            with contextlib.suppress(pawl.BusinessError):
                await echo(label, 0)

    async def holding(guard, label):
        async with guard:
            return await echo(label, 0)

    async def hand_over(label, *parts):
        async def produce():
            await sequence(label, *parts)
            queue.put_nowait(str(uuid.uuid4()))

        return await asyncio.gather(asyncio.wait_for(queue.get(), 0.05), produce())

    async def late(_, *parts):
        tasks = [asyncio.create_task(run(part)) for part in parts]
        await asyncio.wait(tasks[:1])
        return [await asyncio.gather(tasks[0], return_exceptions=True), await asyncio.gather(*tasks)]

    async def failing_group(label, *parts):
        async def fail():
            await run(parts[0])
            raise pawl.BusinessError(label)

        if sys.version_info < (3, 11):
            return await sequence(label, *parts)
        with contextlib.suppress(Exception):
            async with asyncio.TaskGroup() as tasks:
                for each in fail(), *map(run, parts[1:]):
                    tasks.create_task(each)

    forms = {
        "failing_group": failing_group,
        "late": late,
        "task": echo,
        "sleep": lambda label, delay: asyncio.sleep(delay, label),
        "event": lambda label, delay: pawl.wait_for_event("Never", delay),
        "lock": lambda label, _: holding(lock, label),
        "semaphore": lambda label, _: holding(room, label),
        "sequence": sequence,
        "gather": lambda _, *parts: asyncio.gather(*map(run, parts)),
        "race": race,
        "wait": wait,
        "as_completed": as_completed,
        "wait_for": lambda label, *parts: asyncio.wait_for(sequence(label, *parts), 0.01),
        "shield": lambda label, *parts: asyncio.shield(sequence(label, *parts)),
        "group": group,
        "cancel": cancel,
        "clean_up": clean_up,
        "hand_over": hand_over,
    }
    await run(tree)
    return trace
