"""How an agent runs tasks."""

import signal
from pathlib import Path

import pytest
from boots import link
from support import until


@pytest.fixture(scope="module")
def shared(module_agent):
    return module_agent(Path(link.__file__))


@pytest.fixture(scope="module")
def namespace(module_namespace, shared):
    return module_namespace


def incident_of(api, run):
    (incident,) = api.reaches(run.id, "stuck")["incidents"]
    return incident


def holds(path, text):
    until(lambda: path.exists() and path.read_text() == text, text)


def test_plain_tasks_run_side_by_side_each_in_its_context(client):
    runs = [client.start(link.meet) for _ in range(40)]
    assert [run.result() for run in runs] == [f"{run.id}.1" for run in runs]


def test_attempts_count_up_under_one_key(client, shared):
    run = client.start(link.third_time)
    assert run.result() == [3, 3, f"{run.id}.1"]
    shared.printed(f"task third_time of {run.id} failed on attempt 2: Traceback")


def test_retry_delay_decides(client, api):
    assert client.start(link.moody, "soon").result() == "better"
    assert "never" in incident_of(api, client.start(link.moody, "never"))["message"]
    assert "then retry_delay failed" in incident_of(api, client.start(link.moody, "unheard of"))["message"]


def test_what_cannot_cross_is_an_incident_at_once(client, api, shared):
    run = client.start(link.unstorable)
    assert "lock" in incident_of(api, run)["message"]
    assert f"{run.id} failed on attempt 2" not in shared.output
    assert "weight" in incident_of(api, client.start(link.weigh, {"weight": "heavy"}))["message"]


@pytest.mark.parametrize("how", ["exit", "subtask", "cancel", "escape"])
def test_nothing_that_a_task_raises_ends_the_agent(client, api, shared, how):
    assert incident_of(api, client.start(link.misbehave, how))["kind"] == "TaskFailed"
    assert client.start(link.same, how).result() == how
    assert "\x1b" not in shared.output


def test_a_thread_may_raise_what_a_future_cannot_hold(client, api):
    assert "StopIteration" in incident_of(api, client.start(link.exhausted))["message"]


def test_a_forked_child_does_not_inherit_the_drain(client):
    assert client.start(link.end_a_child).result() == -signal.SIGTERM


@pytest.mark.parametrize("sleeper", [link.sleep_on_loop, link.sleep_in_thread])
def test_aborts_reach_the_task(client, api, tmp_path, sleeper):
    run = client.start(sleeper, str(tmp_path / "limited"), 0.05)
    holds(tmp_path / "limited", "timeout")
    assert incident_of(api, run)["kind"] == "TaskTimedOut"

    for action, reason, state in ("kill", "killed", "killed"), ("cancel", "cancelling", "cancelled"):
        run = client.start(sleeper, str(tmp_path / action))
        holds(tmp_path / action, "running")
        getattr(run, action)()
        holds(tmp_path / action, reason)
        api.reaches(run.id, state)
