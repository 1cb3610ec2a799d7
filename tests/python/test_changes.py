"""Releases, versions, restarts and long histories."""

import pytest
from support import until

HEAD = """
import asyncio, pawl

@pawl.task
async def first(n): return n

@pawl.task
async def second(n): return n
"""


def flow(name, *steps):
    lines = "".join(f"    {step}\n" for step in steps)
    return f'\n@pawl.workflow\nasync def {name}(_):\n{lines}    await pawl.wait_for_event("Go")\n    return "{name}"\n'


def waiting(api, workflow="signup"):
    id = api.start(workflow)
    until(lambda: any(entry["type"] == "WaitStarted" for entry in api.history(id)))
    return id


def go(api, id, state="completed"):
    api.post("/v1/events", {"instance": id, "name": "Go"})
    return api.reaches(id, state)


def test_changed_code_is_an_incident_with_the_step_and_the_line(api, agent):
    changes = {
        "other": ("await second(1)", "the history has task first, but the code asked for task second"),
        "input": ("await first(2)", "Recorded: task first(1)\nAsked for: task first(2)"),
        "gathered": ("await asyncio.gather(first(1), second(1))", "at step 2 the history has no further step"),
        "missing": ("await asyncio.Event().wait()", "the code asked for no further step"),
    }
    old = agent(HEAD + "".join(flow(name, "await first(1)") for name in changes))
    ids = {name: waiting(api, name) for name in changes}
    old.stop()
    agent(HEAD + "".join(flow(name, line) for name, (line, _) in changes.items()))
    for name, (line, message) in changes.items():
        (incident,) = go(api, ids[name], "stuck")["incidents"]
        assert incident["kind"] == "ModifiedDecider"
        assert message in incident["message"]
        assert f", in {name}\n    {line}" in incident["stack"]


def test_instances_keep_their_versions_and_older_ones_take_the_first_that_fits(api, agent):
    ids = []
    for step in "await second(1)", "await first(9)":
        old = agent(HEAD + flow("signup", step))
        ids.append(waiting(api))
        old.stop()
    code = HEAD + flow("v1", "await first(1)") + flow("v2", "await second(1)")
    listing = agent(code + 'pawl.versions("signup", [v1, v2])')
    pinned = waiting(api)
    assert go(api, ids[0])["result"] == "v2"
    assert "does not fit v1 (at step 1)" in str(api.history(ids[0]))
    assert "fits none of v1, v2" in go(api, ids[1], "stuck")["incidents"][0]["message"]
    listing.stop()

    agent(code + flow("v3", "await second(1)") + 'pawl.versions("signup", [v1, v2, v3])')
    assert [go(api, id)["result"] for id in (pinned, waiting(api))] == ["v2", "v3"]


@pytest.mark.parametrize("step, runs", [(1, 4), (2, 3)])
def test_a_restart_discards_later_steps(api, agent, step, runs):
    agent(HEAD + flow("signup", "await first(1)", "await second(2)"))
    id = waiting(api)
    api.post(f"/v1/instances/{id}/restart", {"step": step})
    go(api, id)
    assert sum(entry["type"] == "TaskCompleted" for entry in api.history(id)) == runs


def test_a_history_of_many_pages_replays(api, agent):
    steps = "for n in range(12): await first(str(n) * 300_000)", "await asyncio.gather(*map(second, range(1500)))"
    boot = HEAD + flow("signup", *steps, "pawl.set_attributes(steps=pawl.history_size().steps)")
    old = agent(boot)
    id = api.start("signup")
    until(lambda: api.get("/v1/instances?q=attributes.steps=1512")["items"])
    old.stop()
    agent(boot)
    assert go(api, id)["result"] == "signup"
