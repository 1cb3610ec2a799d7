"""The workflows of workflows.cjs."""

import asyncio
from typing import Any, TypedDict

import pawl


class Line(TypedDict):
    sku: str
    quantity: int
    cents: int


def line_of(i: int) -> Line:
    return {"sku": f"SKU-{i * 7919 % 100003}", "quantity": 1 + i % 7, "cents": 100 + i * 31 % 9973}


def price_of(item: Line) -> int:
    return item["quantity"] * item["cents"]


@pawl.task
async def price(item: Line) -> int:
    return price_of(item)


@pawl.workflow
async def line(item: Line) -> int:
    return await price(item)


@pawl.workflow
async def sequence(count: int) -> int:
    total = 0
    for i in range(count):
        total += await price(line_of(i))
    return total


@pawl.workflow
async def fanout(count: int) -> int:
    return sum(await asyncio.gather(*(price(line_of(i)) for i in range(count))))


@pawl.workflow
async def children(count: int) -> int:
    return sum(await asyncio.gather(*(line(line_of(i)) for i in range(count))))


@pawl.workflow
async def events(count: int) -> int:
    total = 0
    for _ in range(count):
        total += price_of((await pawl.wait_for_event("line", data=Line)).data)
    return total


@pawl.workflow
async def held(count: int) -> None:
    total = await sequence.function(count)

    @pawl.query(name="total")
    def get_total() -> int:
        return total

    await pawl.wait_for_event("end")


@pawl.task
async def repeat(value: Any) -> Any:
    return value


@pawl.workflow
async def echo(value: Any) -> Any:
    return await repeat(value)
