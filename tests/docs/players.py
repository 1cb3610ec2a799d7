"""Plays the manual's Python samples on the test kit, each with what it leaves out, and prints their names."""

import asyncio
import io
import json
import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pydantic
import pytest

import pawl
from pawl.jobs import registry
from pawl.testing import Kit

SAMPLES = json.loads(sys.argv[1])
START = datetime(2030, 1, 1, tzinfo=timezone.utc)
PLAYERS = {}


@dataclass
class Order:
    total: int


@dataclass
class Receipt:
    amount: int


@dataclass
class Outcome:
    status: str


def plays(name):
    return lambda player: PLAYERS.setdefault(name, player)


def evaluate(code, **given):
    imported = {"asyncio": asyncio, "pawl": pawl, "pydantic": pydantic, "pytest": pytest}
    scope = {"__name__": __name__, "datetime": datetime, "timezone": timezone, **imported, **given}
    exec(code, scope)  # noqa: S102
    return SimpleNamespace(**scope)


def workflow_around(code, parameter="", **given):
    return pawl.workflow(evaluate(f"async def sample({parameter}):\n{textwrap.indent(code, '    ')}", **given).sample)


def echo(name):
    async def task(value):
        return value

    return pawl.task(name=name)(task)


def run_as_pytest_would(module):
    [test] = [value for name, value in vars(module).items() if name.startswith("test_")]
    options = {name: value for mark in getattr(test, "pytestmark", []) for name, value in mark.kwargs.items()}
    with Kit(**options) as kit:
        test(kit)


@plays("docs/start.md: pawl_kit")
def _(code, kit):
    sys.modules["boot"] = evaluate(SAMPLES["README.md: # boot.py"])
    run_as_pytest_would(evaluate(code))


@plays("docs/testing.md: pawl_kit")
def _(code, kit):
    refund = echo("Refund")

    @pawl.task(name="Charge")
    async def charge(order: Order) -> Receipt:
        raise AssertionError("The sample replaces this")

    @pawl.workflow
    async def order_flow(order: Order) -> Outcome:
        receipt = await charge(order)
        await pawl.wait_for_event("Shipped", timeout=timedelta(days=3))
        await refund(receipt)
        return Outcome("cancelled")

    run_as_pytest_would(evaluate(code, charge=charge, order_flow=order_flow, Order=Order, Receipt=Receipt))


@plays("docs/python.md: remote_task")
def _(code, kit):
    ship = evaluate(code, Order=Order, Parcel=Receipt).ship
    kit.replace("Ship", lambda _: {"amount": 120})
    assert kit.start(ship, Order(120)).result() == Receipt(120)


@plays("docs/python.md: asyncio.sleep")
def _(code, kit):
    run = kit.start(workflow_around(code, Payment=Receipt, items=[]))
    run.send("Paid", {"amount": 120})
    run.result()
    assert kit.now() == datetime(2030, 1, 10, 17, tzinfo=timezone.utc)


@plays("docs/python.md: withdraw")
def _(code, kit):
    @pawl.task
    async def pay(amount: int) -> Receipt:
        return Receipt(amount)

    run = kit.start(evaluate(code, pay=pay, Receipt=Receipt).account, 100)
    assert (run.update("withdraw", 30), run.query("balance")) == ({"amount": 30}, 70)
    with pytest.raises(pawl.RefusedError):
        run.update("withdraw", 71)
    run.send("Close")
    run.result()


@plays("docs/python.md: CancelledError")
def _(code, kit):
    tasks = {name: echo(name) for name in ("charge", "ship", "refund")}
    run = kit.start(workflow_around(code, "order", **tasks), "order-7")
    kit.settle()
    run.cancel()
    with pytest.raises(pawl.CancelledError):
        run.result()
    assert (kit.calls("refund"), kit.calls("ship")) == ([("order-7",)], [])


@plays("docs/python.md: continue_as_new")
def _(code, kit):
    run = kit.start(workflow_around(code, "balance"), [], key="ada")
    # This makes the history long, and adds only its key to the list.
    run.send("Deposit", {"receipt": "x" * (5 << 20)})
    kit.settle()
    assert run.status().id != run.id


@plays("docs/python.md: Signup_v1")
def _(code, kit):
    run = kit.start(evaluate(code, User=str).signup, "ada")
    run.result()
    assert run.status().version == "Signup_v2"


@plays("docs/python.md: search_filter")
def _(code, kit):
    flow = workflow_around("pass")
    ada, _bob = (kit.start(flow, key=key) for key in ("ada", "bob"))
    with redirect_stdout(io.StringIO()) as printed:
        evaluate(code, client=kit, keys=["ada"], monday=START - timedelta(days=1))
    assert [line.split()[0] for line in printed.getvalue().splitlines()] == [ada.id]


@plays("docs/values.md: pydantic.BaseModel")
def _(code, kit):
    class Strict(evaluate(code).Order):
        total: int

    async def order_flow(order: Strict) -> int:
        return order.total

    pawl.workflow(order_flow)
    assert kit.start("order_flow", {"total": 12}).result() == 12
    for order in ({"total": "12"}, {"total": 12, "colour": "red"}):
        assert kit.incidents(kit.start("order_flow", order))


for name, player in PLAYERS.items():
    # Many samples define the same names.
    registry.tasks.clear()
    registry.workflows.clear()
    with Kit(time=START) as kit:
        player(SAMPLES[name], kit)
    print(name)
