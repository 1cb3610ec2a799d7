"""For mypy, which refuses a `type: ignore` that is not needed. So each marks a mistake that users are told of."""

import asyncio

import pawl


@pawl.task(retry=3)
async def charge(total: int, *, note: str = "") -> str:
    return note


@pawl.task
def ship(order: str) -> int:
    return 0


@pawl.workflow(name="v1")
async def order(total: int) -> int:
    shipped: int = await ship(await charge.options(priority=1)(total, note="x"))
    event = await pawl.wait_for_event("Paid", data=int)
    await asyncio.create_task(pawl.Wait().monday())
    await charge("1")  # type: ignore[arg-type]
    await ship.dispatch()  # type: ignore[call-arg]
    ship.options(key="k")  # type: ignore[call-arg]
    await charge(await charge(1))  # type: ignore[arg-type]
    print((await pawl.wait_for_event("Paid", 3)).data)  # type: ignore[union-attr]
    await pawl.versions("Order", [order])("1")  # type: ignore[arg-type]
    await pawl.remote_task("Far", len)()  # type: ignore[call-arg]
    return shipped + event.data


pawl.task(retries=3)  # type: ignore[call-overload]


async def clients(client: pawl.Client, other: pawl.AsyncClient) -> int:
    client.start(order, "1")  # type: ignore[arg-type]
    client.start(order, 1, keys="k")  # type: ignore[call-overload]
    client.where(order, "k").send(1)  # type: ignore[arg-type]
    client.start(order, 1, key="k").result().upper()  # type: ignore[attr-defined]
    (await other.where(order, "k").result()).upper()  # type: ignore[attr-defined]
    note: str = client.start(charge, 1, kwargs={"note": "x"}).result()
    return await (await other.start(ship, note)).result() + client.count(pawl.search_filter("key = {}", note))
