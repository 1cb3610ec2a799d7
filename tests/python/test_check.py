"""`--check` and the dry run of a retry, which both try stored histories on other code."""

import json
import os
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import ROOT, until

BOOT = Path(__file__).parent / "fixtures" / "releases.py"


def line_with(text):
    return next(number for number, line in enumerate(BOOT.read_text().splitlines(), 1) if text in line)


def check(code, *args, boot=BOOT):
    command = [sys.executable, "-m", "pawl.agent", "--boot", boot, "--check", *args]
    return subprocess.run(
        command, env={**os.environ, "RELEASE": code}, cwd=ROOT, capture_output=True, text=True, check=False
    )


def report_on(code):
    done = check(code, "--json")
    assert done.returncode < 2, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == bool(report["misfit"])
    return report


def proposal(report):
    [fix] = report["fixes"]
    return [(version["name"], version.get("build", version["code"])) for version in fix["versions"]]


@pytest.fixture
def park(api, agent):
    """Takes an instance for each person to its wait, on a release whose build is named after its code."""

    def park(code, *people, build=None):
        process = agent(BOOT, "--build", build or code, env={"RELEASE": code})
        ids = [api.start("Signup", person, key=person) for person in people]
        until(lambda: all('"Go"' in json.dumps(api.instance(id)) for id in ids), "the waits")
        process.kill()
        return ids

    return park


def test_it_replays_open_instances_and_notes_what_does_not_fail_it(api, park):
    poisoned, paused = park("V2=a,c", "poisoned", "paused")
    api.post("/v1/events", {"instance": poisoned, "name": "Go", "data": "poison"})
    api.post(f"/v1/instances/{paused}/pause")
    new = api.start("Signup", "new")
    api.start("Elsewhere")
    api.start("Other", "x")
    before = [api.history(id) for id in (poisoned, paused, new)]
    done = check("V1=z V2=a,chatter,c V3=b", "--except", "Other")
    assert (done.returncode, done.stderr) == (0, "booted\npawl-agent: checking 5 open instances\n")
    assert sorted(done.stdout.splitlines()) == [
        f"Checked 3 open instances in namespace {api.namespace}: all fit this code.",
        "No open instance of Signup needs V1.",
        "Not checked: 1 instance of Elsewhere, which the boot file does not define.",
        "Not checked: 1 instance of Other, which --only or --except leaves out.",
        (
            "Warning: the next turn of 1 instance of Signup raises at tests/python/fixtures/releases.py:"
            f"{line_with('Poisoned')}: ValueError: Poisoned (for example {poisoned})"
        ),
    ]
    assert [api.history(id) for id in (poisoned, paused, new)] == before


def test_changed_code_goes_after_the_old_and_code_that_raises_does_not_fit(api, park):
    park("a,c", "ann", "bob")
    done = check("a,greet,c")
    id = re.search(r"\w{32}-\d+", done.stdout)[0]
    assert done.returncode == 1
    assert re.sub(r"\d{4}-\d\d-\d\dT.*Z", "TIME", done.stdout) == (
        f"""Signup: 2 instances began on other code, and the workflow has no versions.
  Step 2, at tests/python/fixtures/releases.py:{line_with("await greet")}
    recorded   task Step("c")
    new code   task Greet("{api.instance(id)["key"]}")
  Recorded by  build a,c (2), TIME
  For example  {id}

To fix Signup, define it with these versions, and check again:
  pawl.versions("Signup", [
      pawl.workflow(name="Signup_v1")(…),  # the code as it was in build a,c
      pawl.workflow(name="Signup_v2")(…),  # the new code; new instances take the last
  ])

Checked 2 open instances in namespace {api.namespace}: 2 would not go on with this code.
"""
    )
    assert report_on("Signup_v1=a,c Signup_v2=a,greet,c")["fit"] == 2
    [problem] = report_on("a,raise,c")["problems"]
    [difference] = problem["differences"]
    assert (problem["count"], difference["kind"], difference["line"]) == (2, "WorkflowError", line_with("No way"))


def test_edited_removed_and_unmatched_versions_are_put_back(park):
    park("a,b", "unmatched")
    park("V1=a", "removed")
    park("V2=b", "edited", "edited too")
    report = report_on("V0=a,c V2=x")
    problems = {each["cause"]: each for each in report["problems"]}
    assert {cause: (each["version"], each["count"]) for cause, each in problems.items()} == {
        "edited": ("V2", 2),
        "removed": ("V1", 1),
        "unmatched": ("Signup", 1),
    }
    assert [(each["version"], each["step"], each["asked"]) for each in problems["unmatched"]["differences"]] == [
        ("V0", 2, 'task Step("c")'),
        ("V2", 1, 'task Step("x")'),
    ]
    expected = [("V0", "listed"), ("V2", "V2=b"), ("Signup_a_b", "a,b"), ("V1", "V1=a"), ("Signup_v3", "local")]
    assert proposal(report) == expected
    assert report_on("V0=a,c V2=b Signup_a_b=a,b V1=a Signup_v3=x")["fit"] == 4


def test_builds_are_told_apart_by_their_code_and_not_by_their_data(park):
    park("greet,b", "ann", build="the same code")
    park("greet,b", "bob")
    park("greet,c", "cleo")
    assert proposal(report_on("greet,z")) == [
        ("Signup_v1", "greet,b"),
        ("Signup_v2", "greet,c"),
        ("Signup_v3", "local"),
    ]
    assert proposal(report_on("z")) == [("Signup_v1", "greet,c"), ("Signup_v2", "local")]


def test_it_reads_every_page_of_the_listing_and_of_a_long_history(park, client):
    long = ",".join(["greet"] + ["a"] * 600)
    park(long, "long", build="long")
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(lambda n: client.start("Other", n), range(1100)))
    report = report_on(f"{long},b")
    assert (report["fit"], report["problems"][0]["differences"][0]["step"]) == (1100, 602)


@pytest.mark.parametrize(
    "source, said",
    [
        ("import no_such_module", "No module named 'no_such_module'"),
        ("raise SystemExit(0)", "SystemExit: 0"),
        ("import pawl\npawl.configure(timeout=0)\npawl.task(len)", "could not check: No Pawl server answered"),
    ],
)
def test_the_status_is_2_if_it_cannot_check(source, said, tmp_path, monkeypatch):
    (tmp_path / "boot.py").write_text(source)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PAWL_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        done = check("a", boot=tmp_path / "boot.py")
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr


def test_a_dry_run_is_rehearsed_on_the_agents_code(api, park, agent):
    cured, changed = *park("V1=a", "cured"), *park("V2=b", "changed")
    poisoned = agent(BOOT, env={"RELEASE": "V1=a V2=b"})
    for id in cured, changed:
        api.post("/v1/events", {"instance": id, "name": "Go", "data": "poison"})
        api.reaches(id, "stuck")
    rehearsal = api.post("/v1/incidents/retry", {"dryRun": True})["rehearsal"]
    assert (rehearsal["failing"], rehearsal["failures"][0]["message"]) == (2, "ValueError: Poisoned")
    poisoned.stop()

    agent(BOOT, env={"RELEASE": "V1=a V2=x", "ANTIDOTE": "1"})
    rehearsal = api.post("/v1/incidents/retry", {"dryRun": True})["rehearsal"]
    assert (rehearsal["clean"], [each["kind"] for each in rehearsal["failures"]]) == (1, ["ModifiedDecider"])
    assert api.instance(cured)["state"] == "stuck"
