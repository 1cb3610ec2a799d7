"""`--processes`: several agents under one command."""

import os
import re
import signal
from pathlib import Path

from support import until

import pawl

BOOT = """
    import os, time, pathlib, pawl

    if pathlib.Path("broken").exists():
        raise RuntimeError("The boot file is broken")
    print(f"pid {os.getpid()}")

    @pawl.task
    def hold():
        print("holding")
        while not pathlib.Path("released").exists():
            time.sleep(0.01)
        print("no line end", end="")
        return os.environ.get("PAWL_AGENT_POST", "no post")

    @pawl.task
    async def spin():
        print("spinning")
        while True:
            pass
"""


def pids(process):
    return [int(pid) for pid in re.findall(r"^pid (\d+)$", process.output, re.MULTILINE)]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def agents(api):
    return {each["name"].split(":", 1)[1]: each for each in api.get("/v1/agents")["items"]}


def test_all_serve_under_their_numbers_and_drain_at_a_signal(api, agent, client, tmp_path):
    command = agent(BOOT, "--processes", "2")
    for number in 1, 2:
        command.printed(rf"(?m)^pawl-agent: \[{number}\] serving")
    assert agents(api).keys() == {f"{command.pid}:1", f"{command.pid}:2"}
    run = client.start(pawl.remote_task("hold"))
    command.printed("holding")
    command.signal(signal.SIGTERM)
    command.printed("tasks still running: 1")
    (tmp_path / "released").touch()
    assert (run.result(), command.wait()) == ("no post", 0)
    assert "no line end\n" in command.output
    assert all(map(has_ended, pids(command)))


def test_one_that_dies_returns_still_drained_even_after_a_broken_boot_file(api, agent, tmp_path):
    command = agent(BOOT, "--processes", "1")
    [name] = (each["name"] for each in agents(api).values())
    api.post(f"/v1/agents/{name}/drain")
    command.printed("drained: taking no new work")
    (tmp_path / "broken").touch()
    os.kill(pids(command)[0], signal.SIGKILL)
    command.printed("process 1 was ended by SIGKILL; starting it again in 0.25 s")
    command.printed("(?s)The boot file is broken.*process 1 exited with 1; starting it again in 0.5 s")
    (tmp_path / "broken").unlink()
    command.printed("(?s)is broken.*drained: taking no new work")


def test_a_boot_file_that_fails_at_the_start_is_reported_once(agent, tmp_path):
    (tmp_path / "broken").touch()
    command = agent(BOOT, "--processes", "2", wait=False)
    assert command.wait() == 1
    assert command.output.count("RuntimeError: The boot file is broken") == 1


def test_they_end_with_the_command_even_if_they_block_their_loop(agent, client):
    command = agent(BOOT, "--processes", "1")
    client.start(pawl.remote_task("spin"))
    command.printed("spinning")
    command.kill()
    until(lambda: has_ended(pids(command)[0]), "the process to end")
