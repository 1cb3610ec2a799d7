"""The kit runs the real engine on a clock that skips waits."""

from boot import order_flow


def test_an_order_that_is_never_shipped_is_late(pawl_kit):
    run = pawl_kit.start(order_flow, {"total": 120})
    assert run.result() == {"receipt": "receipt for 120", "late": True}
