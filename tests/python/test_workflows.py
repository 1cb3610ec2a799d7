"""Each case runs on an agent that keeps its live functions, and on one that replays for every turn."""

import re
import sys
import uuid
from datetime import datetime
from pathlib import Path
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from support import start_agent, until

BOOT = Path(__file__).parent / "boots/flows.py"
GROUP = ["group"] if sys.version_info >= (3, 11) else []


@pytest.fixture(scope="module", params=["live", "replayed"])
def serving(request, server):
    namespace = uuid.uuid4().hex
    flags = ["--cache", "0"] if request.param == "replayed" else []
    process = start_agent(BOOT, *flags, env={"PAWL_URL": server.url, "PAWL_NAMESPACE": namespace})
    process.namespace = namespace
    process.printed("serving")
    yield process
    process.kill()


@pytest.fixture
def namespace(serving):
    return serving.namespace


def result(api, id):
    return api.reaches(id, "completed")["result"]


def send(api, id, name, data=None):
    api.post("/v1/events", {"instance": id, "name": name, "data": data})


def query(api, id, name):
    return api.post(f"/v1/instances/{id}/query", {"name": name})["result"]


def entries(api, id, type):
    return [entry for entry in api.history(id) if entry["type"] == type]


def is_found(api, id, filter):
    return id in [each["id"] for each in api.get(f"/v1/instances?q={quote(filter)}")["items"]]


def echoed(api, id):
    return [entry["value"] for entry in entries(api, id, "TaskCompleted")]


def test_children_dispatch_and_remote_tasks(api):
    assert result(api, api.start("parent", key="p")) == [120, "remote", "p"]
    children = until(lambda: len(found := api.get("/v1/instances?workflow=priced")["items"]) == 2 and found)
    assert {each["key"]: result(api, each["id"])["id"] for each in children} == {"7": 7, "spawned": 8}


def test_a_workflow_controls_another(api):
    ids = [api.start("controller", action) for action in ("send", "kill", "cancel")]
    assert [result(api, id) for id in ids] == [5, ["KilledError", None], ["CancelledError", "why"]]


def test_business_errors_are_caught_or_fail_the_run(api):
    assert result(api, api.start("declining", "caught")) == "caught"
    for how in ["plain", *GROUP]:
        assert api.reaches(api.start("declining", how), "failed")["error"]["name"] == "Declined"


def test_time_and_random_values_are_stable_only_in_the_workflow(api):
    first, second, (real_time, real_random) = result(api, api.start("stable"))
    assert len({*first["clocks"]}) == len({*second["clocks"]}) == 1
    assert first["clocks"][0] + 0.049 < second["clocks"][0] < real_time + 1
    other = result(api, api.start("stable"))[0]
    assert len({*first["drawn"], *second["drawn"], *other["drawn"], real_random}) == 16


@pytest.mark.parametrize("how", ["abandon", "cancel", "timeout", "again"])
def test_a_wait_that_lost_a_race_swallows_no_event(api, how):
    id = api.start("racer", how)
    until(lambda: is_found(api, id, 'attributes.stage = "raced"'))
    send(api, id, "Go", 1)
    send(api, id, "Next")
    assert result(api, id) == 1


def test_calendar_waits_and_typed_events(api):
    id = api.start("calendar")
    send(api, id, "Order", {"id": 1, "total": 3})
    until(lambda: is_found(api, id, "attributes.past = true and attributes.total = 3"))
    until_text = entries(api, id, "WaitStarted")[-1]["until"].replace("Z", "+00:00")
    assert f"{datetime.fromisoformat(until_text).astimezone(ZoneInfo('Asia/Kolkata')):%a %H:%M}" == "Mon 09:15"


def test_on_event_and_continuing_as_new(api):
    id = api.start("counter", 10)
    send(api, id, "Add", 1)
    until(lambda: query(api, id, "total") == [11, True])
    send(api, id, "Roll")
    send(api, id, "Add", 5)
    assert api.reaches(id, "completed")["next"]
    until(lambda: query(api, id, "total")[0] == 16)


def test_queries_and_updates(api):
    id = api.start("account", 100)

    def update(name, input=None):
        return api.post(f"/v1/instances/{id}/update", {"name": name, "input": input})

    assert query(api, id, None)["updates"] == ["withdraw", "close", "crash"]
    assert update("withdraw", {"id": 1, "total": 30})["result"] == 70
    assert update("withdraw", {"id": 0})["error"]["name"] == "Declined"
    for call, refusal in [
        (lambda: update("withdraw", {"id": 2, "total": 71}), "refused.*Only 70 is left|Only 70 is left.*refused"),
        (lambda: update("withdraw", {"id": "x"}), "input of update withdraw"),
        (lambda: update("crash"), "ZeroDivisionError"),
        (lambda: update("other"), "It has: withdraw, close, crash"),
        (lambda: query(api, id, "meddle"), "changed the workflow's state"),
        (lambda: query(api, id, "step"), "tried to take a step"),
    ]:
        with pytest.raises(AssertionError, match=refusal):
            call()
    assert query(api, id, "statement") == [30]
    assert update("close")["state"] == "completed"
    assert result(api, id) == [70, False]
    assert query(api, id, "statement") == [30]


def test_a_run_that_has_not_begun_answers_as_if_it_had(api):
    id = api.start("account", 1, delay=1000)
    assert query(api, id, "statement") == []
    assert not entries(api, id, "Decided")


@pytest.mark.parametrize("how", ["gather", "wait", *GROUP])
def test_cancellation_waits_for_the_clean_up_of_all_branches(api, how):
    id = api.start("cancellable", how)
    until(lambda: entries(api, id, "WaitStarted"))
    api.post(f"/v1/instances/{id}/cancel", {"reason": "why"})
    assert api.reaches(id, "cancelled")["cancellation"]["reason"] == "why"
    assert sorted(echoed(api, id)) == ["a done", "a why", "b done", "b why"]


@pytest.mark.parametrize(
    "workflow, state, results",
    [("compensating", "completed", ["charge", ["charge"]]), ("releasing", "cancelled", ["work", "release work"])],
)
def test_a_task_that_completes_anyway(api, workflow, state, results):
    id = api.start(workflow)
    until(lambda: entries(api, id, "TaskStarted"))
    api.post(f"/v1/instances/{id}/cancel")
    api.reaches(id, state)
    assert echoed(api, id) == results


@pytest.mark.parametrize(
    "how, message, line",
    [
        ("throw", "KeyError: 'missing'", '{}["missing"]'),
        ("lost", "KeyError: 'missing'", '{}["missing"]'),
        ("held", "KeyError: 'missing'", '{}["missing"]'),
        ("stranded", "is waiting for something", "asyncio.Event().wait()"),
        ("thread", "calls a thread", "to_thread(print)"),
        ("sleep", "calls time.sleep()", "time.sleep(1)"),
        ("result", "the result of buggy", ""),
        ("run", "has no id", "echo.dispatch()"),
        ("exit", "SystemExit: 3", "SystemExit(3)"),
    ],
)
def test_a_bug_is_an_incident_with_its_line(api, how, message, line):
    (incident,) = api.reaches(api.start("buggy", how), "stuck")["incidents"]
    assert incident["kind"] == "WorkflowError"
    assert message in incident["message"]
    assert line in incident["stack"]


@pytest.mark.parametrize("serving", ["live"], indirect=True)
def test_being_woken_from_outside_is_an_incident(api):
    assert "outside this instance" in api.reaches(api.start("buggy", "shared"), "stuck")["incidents"][0]["message"]


def test_cancelling_an_asyncio_task_aborts_its_step(api, serving):
    id = api.start("giving_up")
    serving.printed("began")
    send(api, id, "Stop")
    serving.printed("aborted as cancelled")


def test_loose_ends_are_warned_of(api, serving):
    result(api, api.start("careless"))
    serving.printed(r"ended without awaiting 1 task \(echo\)")
    serving.printed(r"an exception that nothing retrieved \(Declined: No\)")


def test_dropping_a_live_function_does_and_records_nothing(api, serving):
    id = api.start("dropped")
    result(api, id)
    assert echoed(api, id) == [1, -1, 2, -2, "generator", "finally"]
    serving.printed("logged finally")
    assert re.findall("logged (.*)", serving.output) == ["-1", "-2", "finally"]
    assert not re.search("ignored|never awaited|destroyed", serving.output)
