"""Decorators and their options, with no server."""

import asyncio
import inspect
import math
import pickle
import random
import re
import sys
import time
from datetime import datetime, timedelta

import pytest

import pawl
from pawl.jobs import registry


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "tasks", {})
    monkeypatch.setattr(registry, "workflows", {})


async def work(value=None):
    return value


def test_a_method_is_a_job_only_if_it_is_static_or_bound():
    class Service:
        async def charge(self, amount):
            return amount

        @staticmethod
        @pawl.task
        async def refund(amount):
            return -amount

    with pytest.raises(pawl.InvalidArgumentError, match=r"Service\.charge is a method"):
        pawl.task(Service.charge)
    assert asyncio.run(pawl.task(Service().charge)(1)) == 1
    assert asyncio.run(Service().refund(1)) == -1


def test_decorators_see_a_job_as_a_coroutine_function():
    assert (inspect if sys.version_info >= (3, 12) else asyncio).iscoroutinefunction(pawl.task(work))


def test_options_get_the_servers_names_and_units():
    task = pawl.task(
        retry={"attempts": math.inf, "backoff": 0.5, "cap": timedelta(minutes=1)},
        timeout=30,
        at_most_once=True,
        rate=[{"per_second": 5}, {"per_hour": 9, "key": "customer_id"}],
        fairness={"key": "tenant", "weights": {"big_one": 3}},
        schedule="0 9 * * *",
    )(work)
    assert task.wire_options == {
        "attempts": 10**9,
        "delay": 500,
        "maxDelay": 60000,
        "timeout": 30000,
        "atMostOnce": True,
    }
    assert task.policy == {
        "rate": [{"perSecond": 5}, {"perHour": 9, "key": "customer_id"}],
        "fairness": {"key": "tenant", "weights": {"big_one": 3}},
    }
    assert task.schedules == [{"cron": "0 9 * * *"}]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: pawl.task(retries=3)(work), 'The option "retries" of work is unknown'),
        (lambda: pawl.task(retry={"attempts": 2, "delay": 1})(work), '"delay" of work\'s retry'),
        (lambda: pawl.task(retry=0)(work), "retry.attempts of work"),
        (lambda: pawl.task(timeout="30")(work), "timeout of work, in seconds"),
        (lambda: pawl.task("Charge"), 'name="…"'),
        (lambda: pawl.task(schedule=["* * * * *", "0 * * * *"])(work), "they need names"),
        (lambda: [pawl.task(work), pawl.task(work)], "defined already"),
        (lambda: pawl.task(work).options(key="k"), '"key" of work is unknown'),
        (lambda: pawl.task(work).options(at=datetime(2030, 1, 1)), "with a time zone"),
        (lambda: pawl.workflow(retry=2)(work), '"retry" of work is unknown'),
        (lambda: pawl.workflow(lambda: None), "must be an async def"),
        (lambda: pawl.versions("work", [pawl.workflow(work)]), "has the name of the whole workflow"),
        (lambda: pawl.versions("all", [work]), "that @workflow has decorated"),
        (lambda: pawl.remote_task("far", concurrency=1), '"concurrency" of the remote task far'),
        (lambda: pawl.Wait().at("25"), "a time of day"),
        (lambda: pawl.Wait().monday().friday(), "a weekday after a weekday"),
        (lambda: pawl.Wait(zone="Paris"), "not an IANA time zone"),
        (lambda: pawl.wait_for_event([]), "must not be empty"),
    ],
)
def test_bad_definitions_are_refused(call, message):
    with pytest.raises(pawl.InvalidArgumentError, match=re.escape(message)):
        call()


def test_outside_a_workflow_a_job_runs_here():
    plain = pawl.task(name="plain")(lambda n: n + pawl.task_context().attempt)

    @pawl.workflow(key=lambda n: n)
    async def local(n):
        pawl.set_attributes(stage="ignored")
        with pytest.raises(pawl.PawlError, match="only in a workflow that an agent runs"):
            await pawl.wait_for_event("Go")
        return await plain(n), pawl.workflow_context().key

    assert asyncio.run(local(4)) == (5, "4")


def test_the_standard_library_is_as_it_was_outside_workflows():
    import pawl.workflow.replay  # noqa: F401

    class Moment(datetime):
        clock = time.time

    random.seed(1)
    same = random.Random(1)
    assert [random.random(), random.randrange(99), random.gauss(0, 1)] == [
        same.random(),
        same.randrange(99),
        same.gauss(0, 1),
    ]
    random.seed()
    assert type(Moment.now()) is type(Moment.today()) is Moment
    assert Moment.now().clock() > 1e9
    assert pickle.loads(pickle.dumps(time.sleep)) is time.sleep
