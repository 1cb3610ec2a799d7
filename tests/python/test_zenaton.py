"""Zenaton's Python API, against a real server and agent."""

import subprocess
import sys
from collections import deque
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from boots import zenaton_jobs as jobs
from support import until

import pawl
from pawl.jobs.context import parse_time
from zenaton.abstracts.task import Task
from zenaton.exceptions import ExternalError, InvalidArgumentError
from zenaton.parallel import Parallel
from zenaton.services.serializer import Serializer
from zenaton.tasks.wait import Wait

BOOT = Path(jobs.__file__)


@pytest.fixture
def namespace(module_namespace):
    return module_namespace


@pytest.fixture(scope="module", autouse=True)
def serving(module_agent):
    # With no cache, every turn is a replay and every greenlet is unwound.
    return module_agent(BOOT, "--cache", "0")


def start(job):
    (run,) = job.dispatch()
    return run


def test_steps_block_and_give_their_results(api):
    run = start(jobs.ZSteps(1))
    assert run.result() == [1, None, 2, None, 3, []]
    assert api.instance(run.id)["input"] == {"value": 1}


def test_outside_a_workflow_execute_runs_here():
    assert Parallel(jobs.ZChild(1), Wait().days(1), jobs.ZEcho(2)).execute() == [1, None, 2]
    assert jobs.ZVersions("k").execute() == ["second", "k"]
    assert jobs.ZEcho().get_context().retry_index is None


def test_objects_keep_their_class_and_identity(api):
    assert start(jobs.ZObjects(jobs.Parcel())).result() == ["Parcel", True, True, 2030]


class Slotted:
    __slots__ = ("size",)


class Crate(Slotted):
    def __reduce__(self):
        return Crate, ()


def test_an_object_keeps_all_of_its_attributes(monkeypatch):
    monkeypatch.setattr(jobs, "Crate", Crate, raising=False)
    crate = Crate()
    crate.size, crate.parcels = 2, deque([jobs.Parcel()])
    back = Serializer().decode(Serializer().encode(crate))
    assert (back.size, type(back.parcels[0])) == (2, jobs.Parcel)


@pytest.mark.parametrize("name", ["Unheard", "Popen", "date"])
def test_data_cannot_name_a_class_that_the_program_has_not(name):
    with pytest.raises(InvalidArgumentError, match=rf"a\[0\] is of the class {name}, which the job's module must"):
        Serializer().decode(f'{{"a":[{{"$class":"{name}"}}]}}')


def test_an_input_over_http_is_properties_or_else_arguments(api):
    for input in ({"value": 7}, 7):
        assert api.reaches(api.start("ZChild", input), "completed")["result"] == 7


def test_events_reach_on_event_and_the_wait_for_their_own_class(api):
    run, contract = start(jobs.ZContract(0)), jobs.ZContract.where_id(0)
    with pytest.raises(ExternalError, match="key"):
        jobs.ZContract(0).dispatch()
    contract.send_event(jobs.Countersigned("bob"))
    found = until(lambda: hasattr(found := contract.find(), "echoed") and found)
    assert (type(found), found.stage, found.echoed) == (jobs.ZContract, "open", "bob")
    start(jobs.ZSigner(0))
    assert run.result() == ["Signed", "a workflow", [True, True], run.id]
    assert contract.find().stage == "closed"
    assert contract.send_event(jobs.Signed("too late")) is None
    assert jobs.ZContract.where_id("nobody").find() is None


def test_pause_resume_and_kill(api):
    run, contract = start(jobs.ZContract("controlled")), jobs.ZContract.where_id("controlled")
    for method, state in (("pause", "paused"), ("resume", "running"), ("kill", "killed")):
        assert getattr(contract, method)() is contract
        assert api.instance(run.id)["state"] == state


def test_a_cancellation_unwinds_handle(api):
    run = start(jobs.ZContract("cancelled"))
    until(lambda: api.instance(run.id)["waitingFor"])
    run.cancel()
    with pytest.raises(pawl.CancelledError):
        run.result()


def test_a_task_retries_until_its_hook_says_no(api):
    assert start(jobs.ZFlaky(2)).result() == 3
    assert "not yet" in api.reaches(start(jobs.ZFlaky(3)).id, "stuck")["incidents"][0]["message"]


def test_max_processing_time(api):
    assert api.reaches(start(jobs.ZSlow()).id, "stuck")["incidents"][0]["kind"] == "TaskTimedOut"


def test_a_new_instance_takes_the_last_version_with_its_arguments(api):
    run = start(jobs.ZVersions("v"))
    assert run.result() == ["second", "v"]
    assert (run.status().workflow, run.status().version, run.status().key) == ("ZVersions", "ZSecond", "v")
    assert type(jobs.ZVersions.where_id("v").find()) is jobs.ZSecond


def test_schedule(client):
    assert jobs.ZEcho(1).schedule("0 0 1 1 * 2099") is None
    (schedule,) = client.schedules()
    assert (schedule.task, schedule.input, schedule.overlap) == ("ZEcho", {"value": 1}, "allow")


def next_day(now, fits, at=None):
    """The first moment after `now` whose day fits, at that hour or else at the same time."""
    moment = now if at is None else now.replace(hour=at, minute=0, second=0, microsecond=0)
    while moment <= now or not fits(moment):
        moment += timedelta(days=1)
    return moment


def test_waits_end_when_zenatons_did(api):
    today = datetime.now(timezone.utc)
    weekday = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"][today.weekday()]

    def is_that_weekday(day):
        return day.weekday() == today.weekday()

    for moves, end in [
        ([["seconds", 5.9], ["days", 1], ["seconds", 1]], lambda now: now + timedelta(days=1, seconds=6)),
        ([[weekday, 2]], lambda now: next_day(now, is_that_weekday) + timedelta(weeks=1)),
        ([[weekday, 1], ["at", "23:0:0"]], lambda now: next_day(now, is_that_weekday, 23)),
        ([["days", 2], ["at", "8:00:00"]], lambda now: next_day(now, bool, 8) + timedelta(days=2)),
        ([["day_of_month", today.day]], lambda now: next_day(now, lambda day: day.day == today.day)),
        ([["day_of_month", 31], ["at", "1:0:0"]], lambda now: next_day(now, lambda day: day.day == 31, 1)),
    ]:
        id = start(jobs.ZWaiting(moves)).id
        (timer,) = until(lambda id=id: [each for each in api.instance(id)["waitingFor"] if each["type"] == "timer"])
        assert parse_time(timer["until"]) == end(parse_time(api.instance(id)["startedAt"])), moves
        api.post(f"/v1/instances/{id}/kill")


def test_an_incident_names_the_line_in_handle(api):
    run = start(jobs.ZWaiting([["at", "noon"]]))
    assert "getattr(wait, method)" in api.reaches(run.id, "stuck")["incidents"][0]["stack"]


def test_mistakes(api):
    with pytest.raises(InvalidArgumentError, match=r"the input of ZEcho: value\[0\] is a function"):
        jobs.ZEcho([start]).dispatch()
    for mistake in (
        lambda: jobs.ZContract(1.5).dispatch(),
        lambda: jobs.ZContract("x" * 257).dispatch(),
        lambda: jobs.ZEcho().schedule(""),
        lambda: Parallel(jobs.ZEcho).execute(),
        lambda: type("ZEcho", (Task,), {"handle": print}),
    ):
        with pytest.raises(InvalidArgumentError):
            mistake()
    for mistake in (lambda: jobs.ZEcho.where_id(1), lambda: Wait(7), lambda: Wait().timestamp(1).monday()):
        with pytest.raises(ExternalError):
            mistake()


def test_the_client_selects_the_namespace_once(api):
    code = (
        "from zenaton.client import Client; import pawl; first = Client('app', 't', '');"
        "assert Client('other', 't', 'dev') is first; print(pawl.Client().settings.namespace)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "app.dev\n"
