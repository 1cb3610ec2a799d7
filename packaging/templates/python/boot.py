"""An agent serves every task and workflow that this file defines or imports."""

from datetime import timedelta

import pawl


@pawl.task(name="Charge")
async def charge(order: dict[str, int]) -> str:
    """A task does the real work, and can be retried if it raises."""
    return f"receipt for {order['total']}"


@pawl.workflow(name="Order")
async def order_flow(order: dict[str, int]) -> dict[str, object]:
    """A workflow decides what comes next. Each step is recorded, so it goes on after any restart."""
    receipt = await charge(order)
    shipped = await pawl.wait_for_event("Shipped", timeout=timedelta(days=3))  # None after three days
    return {"receipt": receipt, "late": shipped is None}
