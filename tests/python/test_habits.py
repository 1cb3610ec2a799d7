"""What Python's users do without thinking of replays. The agent replays for every turn."""

import sys
from pathlib import Path

import pytest

BOOT = Path(__file__).parent / "boots/habits.py"


@pytest.fixture(scope="module")
def namespace(module_namespace, module_agent):
    module_agent(BOOT, "--cache", "0")
    return module_namespace


def result(api, workflow):
    return api.reaches(api.start(workflow), "completed")["result"]


@pytest.mark.parametrize(
    "how, what",
    [
        ("urlopen", "the network"),
        ("pooled", "the network"),
        ("subprocess", "a subprocess"),
        ("database", "a database"),
        ("pool", "a thread"),
        ("secrets", "secrets"),
    ],
)
def test_a_blocking_call_works_in_a_task_and_is_an_incident_in_a_workflow(api, how, what):
    (incident,) = api.reaches(api.start("blocking", how), "stuck")["incidents"]
    assert incident["kind"] == "WorkflowError"
    assert f"calls {what}" in incident["message"]
    assert f'"{how}": lambda' in incident["stack"].rpartition('  File "')[2]


def test_logs_imports_and_finalizers_may_do_io_and_draw_none_of_the_workflows_values(api):
    assert 0 <= result(api, "asides") < 1


def test_handlers_and_conditions_see_the_workflows_context_variables(api):
    for _ in range(2):
        id = api.start("variables")
        assert api.post(f"/v1/instances/{id}/query", {"name": "tenant"})["result"] == "acme"
        api.post(f"/v1/instances/{id}/update", {"name": "note"})
        api.post("/v1/events", {"instance": id, "name": "Any"})
        assert api.reaches(id, "completed")["result"] == ["nobody", "acme", "acme"]


def test_the_error_of_a_shielded_task_can_be_retrieved_later(api):
    assert result(api, "shielded") == "late"


def test_wait_for_tells_its_time_out_from_a_cancellation(api):
    assert result(api, "deadlines") == ["CancelledError", 2, 3, "TimeoutError", 1, "TimeoutError"]


def test_the_garbage_collector_takes_no_step(api):
    id = api.start("abandoning")
    api.reaches(id, "completed")
    assert [entry["value"] for entry in api.history(id) if entry["type"] == "TaskCompleted"] == ["end"]


def test_default_names_and_times_are_the_workflows(api):
    assert result(api, "defaults") == ["2001"] * 4 + ["1970"]


if sys.version_info >= (3, 11):

    def test_a_failed_task_group_leaves_no_cancellation_behind(api):
        assert result(api, "after_a_failed_group") == 0
