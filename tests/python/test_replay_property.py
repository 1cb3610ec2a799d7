"""Random programs do the same live and when another process replays them. A replay compares the result too."""

import json
import random
import sys
from pathlib import Path

from support import Process

BOOT = Path(__file__).parent / "boots/programs.py"
RECORDED = Path(__file__).parent / "fixtures/recorded.jsonl"
"""Saved histories of these programs, one a line, from several releases of Python. Add to them, and change none."""
LEAVES = ["task", "task", "task", "sleep", "event", "lock", "semaphore"]
BRANCHES = [
    "sequence",
    "gather",
    "race",
    "wait",
    "as_completed",
    "wait_for",
    "shield",
    "group",
    "cancel",
    "clean_up",
    "hand_over",
    "late",
    "failing_group",
]


def tree(chance, depth):
    label = str(chance.randrange(1000))
    if depth == 0 or chance.random() < 0.15:
        return [chance.choice(LEAVES), label, chance.choice([0, 0, 0.002, 0.015])]
    return [chance.choice(BRANCHES), label, *(tree(chance, depth - 1) for _ in range(chance.randint(2, 3)))]


def run_all(api, seeds):
    ids = [api.start("program", tree(random.Random(seed), 3)) for seed in seeds]
    return {id: api.reaches(id, "completed")["result"] for id in ids}


def test_programs_replay_exactly_in_another_process(api, agent):
    live = agent(BOOT)
    results = run_all(api, range(60))
    live.stop()
    assert sum(step[1] == "cancelled" for trace in results.values() for step in trace) > 20

    forgetful = agent(BOOT, "--cache", "0")
    for id, result in results.items():
        assert api.post(f"/v1/instances/{id}/query", {"name": "trace"})["result"][: len(result)] == result
    run_all(api, range(60, 75))
    assert "Traceback" not in live.output + forgetful.output


def test_recorded_histories_still_replay(tmp_path):
    histories = [
        line for line in RECORDED.read_text().splitlines() if sys.version_info >= (3, 11) or "group" not in line
    ]
    for history in histories:
        (tmp_path / f"{json.loads(history)['id']}.json").write_text(history)
    script = "import sys, pawl.testing, programs; print(sum(pawl.testing.replay(f).has_ended for f in sys.argv[1:]))"
    process = Process(sys.executable, "-c", script, *tmp_path.iterdir(), cwd=BOOT.parent)
    process.wait()
    assert process.output == f"{len(histories)}\n"
