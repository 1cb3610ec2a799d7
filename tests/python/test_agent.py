"""The agent as a program, and both ends of a connection that is lost."""

import resource
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from support import Api, Server, until

import pawl

GATED = """
import os, time, pawl

@pawl.task
def gated(gate):
    print("began", gate)
    while not os.path.exists(gate):
        time.sleep(0.01)
    return pawl.task_context().attempt

@pawl.workflow
async def twice(gate):
    return [await gated(gate), await gated(gate)]
"""
HOGS = """
import ctypes, pawl

@pawl.task
async def hog(seconds):
    ctypes.PyDLL(None).sleep(seconds)  # Unlike time.sleep, it keeps every other thread from running.
    return pawl.task_context().attempt
"""
gated, hog = pawl.remote_task("gated"), pawl.remote_task("hog")


@pytest.fixture(scope="module", autouse=True)
def hogs(server, module_namespace, module_agent):
    """These take longer than a lease, so they run while the other tests do."""
    client = pawl.Client(server.url, namespace=module_namespace)
    client.start(hog, 600, queue="hung")
    slow = module_agent(HOGS, wait=False)
    return client.start(hog, 10), slow, module_agent(HOGS, "--queue", "hung", "--block-timeout", "2", wait=False)


@pytest.mark.parametrize(
    ("source", "flags", "status", "message"),
    [
        (GATED, ["--concurrency", "0"], 2, "--concurrency: must be a whole number of at least 1"),
        (GATED, ["--only", "gated,typo"], 2, 'defines no workflow or task named "typo"'),
        (GATED, ["--env", "none.env"], 2, "cannot read none.env: No such file"),
        (GATED, ["--boot", "none.py"], 2, "none.py does not exist"),
        ("import pawl", [], 2, "leaves nothing to serve"),
        ("\nimport nowhere", [], 1, r'last\):\n  File ".*boot0.py", line 2(.|\n)*No module named \'nowhere\''),
        ("raise SystemExit(0)", [], 1, "has failed"),
        ("import pawl; pawl.task(concurrency=float('nan'))(lambda: 1)", [], 1, "concurrency"),
        ("import pawl; pawl.task(name='t', schedule='61 * * * *')(lambda: 1)", [], 1, "the schedule t"),
    ],
)
def test_a_bad_start_says_why(agent, source, flags, status, message):
    process = agent(source, *flags, wait=False)
    process.printed(message)
    assert process.wait() == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_env_file_as_windows_saves_it(agent, tmp_path, encoding):
    (tmp_path / ".env").write_bytes('A=café\r\n# note\r\nexport B="x y"\r\nPAWL_URL=loses\r\n'.encode(encoding))
    process = agent(GATED + "print([os.environ[name] for name in 'AB'])", "--env", ".env")
    assert "['café', 'x y']" in process.output


def test_it_declares_what_it_serves_under_a_label_of_its_code(agent, api, client, tmp_path):
    def project(name, newline):
        package = tmp_path / name / "shop"
        package.mkdir(parents=True)
        (package / "__init__.py").touch()
        (package / "boot.py").write_text("from . import jobs")
        jobs = """import pawl
import shop.boot
pawl.task(name="a/b", concurrency=2, schedule={"every": 3600, "input": 1})(lambda number: number)
pawl.task(name="other", schedule="0 0 * * *")(lambda: 1)
"""
        (package / "jobs.py").write_text(jobs, newline=newline)
        process = agent(package / "boot.py", "--except", "other", "--queue", "x,default")
        return process.printed(r"serving 0 workflows and 1 task from queues x, default .* as build (\w{8})")[1]

    assert project("one", "\n") == project("two", "\r\n")
    (schedule,) = until(lambda: list(client.schedules()))
    assert (schedule.name, schedule.source, schedule.input) == ("a-b", "code", 1)
    (queue,) = api.get("/v1/queues")["items"]
    assert queue["limits"]["concurrency"]


def test_a_signal_lets_running_tasks_finish_and_starts_no_other(agent, client, tmp_path):
    process = agent(GATED + "import atexit; atexit.register(print, 'cleaned up')", "--concurrency", "1")
    run = client.start(gated, "gate")
    process.printed("began")
    waiting = client.start(gated, "other")
    process.signal(signal.SIGTERM)
    process.printed("stopping; tasks still running: 1")
    (tmp_path / "gate").touch()
    assert process.wait() == 0
    assert (run.result(), waiting.status().state) == (1, "running")
    assert "began other" not in process.output
    assert process.output.endswith("stopped\ncleaned up\n")


def test_an_operator_drains_it_and_a_thread_does_not_hold_up_its_exit(agent, api, client):
    process = agent(GATED, "--drain-timeout", "0")
    name = f"{socket.gethostname()}:{process.pid}"
    api.post(f"/v1/agents/{name}/drain")
    process.printed("idle, and safe to stop")
    client.start(gated, "gate")
    api.post(f"/v1/agents/{name}/resume")
    process.printed("no longer drained\nbegan")
    assert process.stop() == 0
    assert "tasks cut off: 1" in process.output


@pytest.mark.parametrize("seconds", [0, 600], ids=["idle", "busy"])
def test_the_workers_of_a_process_pool_end_with_it(agent, client, seconds):
    process = agent(f"""
        import atexit, time, pawl
        atexit.register(print, "cleaned up")
        from concurrent.futures import ProcessPoolExecutor
        pool = ProcessPoolExecutor(1)
        @pawl.task
        def compute():
            pool.submit(time.sleep, {seconds})
    """)
    client.start(pawl.remote_task("compute")).result()
    assert process.stop() == 0
    assert process.has_closed_output
    assert seconds or "cleaned up" in process.output


def test_a_crash_of_the_server_repeats_no_task_and_no_call(agent, own_server, tmp_path):
    process = agent(GATED, env={"PAWL_URL": own_server.url})
    with pawl.Client(own_server.url) as client, ThreadPoolExecutor() as threads:
        result = threads.submit(client.start("twice", "gate").result)
        process.printed("began")
        own_server.process.kill()
        process.printed("waiting for a server")
        started = threads.submit(client.start, "Unserved")
        own_server.start()
        process.printed("(?s)serving.*serving")
        (tmp_path / "gate").touch()
        assert result.result() == [1, 1]
        assert process.output.count("began") == 2
        assert until(lambda: [found.id for found in client.search('workflow = "Unserved"')]) == [started.result().id]


def test_a_call_is_repeated_after_a_503_and_applies_once(own_server):
    limit = resource.prlimit(own_server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(own_server.process.pid, resource.RLIMIT_FSIZE, (0, limit[1]))
    with ThreadPoolExecutor() as threads, pawl.Client(own_server.url, timeout=timedelta(minutes=1)) as client:
        patient = threads.submit(client.start, "Patient")
        with pytest.raises(pawl.PawlError) as failure:
            pawl.Client(own_server.url, timeout=0.3).start("Hasty")
        assert (failure.value.status, failure.value.code, patient.done()) == (503, "storage", False)
        resource.prlimit(own_server.process.pid, resource.RLIMIT_FSIZE, limit)
        id = patient.result().id
        assert until(lambda: [found.id for found in client.search('workflow = "Patient"')]) == [id]


def test_both_leave_a_server_that_falls_silent(agent, server, own_server, namespace, tmp_path):
    late = Server(tmp_path / "late.db")
    late.stop()
    urls = f"{own_server.url},{late.url}"
    process = agent(GATED, env={"PAWL_URL": urls})
    with pawl.Client(urls) as client:
        assert Api(own_server.url, namespace).instance(client.start("Unserved").id)
        assert client.count('workflow = "twice"') == 0
        late.start()
        try:
            own_server.process.signal(signal.SIGSTOP)
            assert client.start("twice", ".").result() == [1, 1]
            process.printed(f"serving .* at {late.url}")
        finally:
            late.stop()


def test_no_server_and_a_refusal_are_told_apart(own_server):
    with pytest.raises(pawl.RefusedError, match="status 404"):
        pawl.Client(f"{own_server.url}/elsewhere").start("Unserved")
    own_server.stop()
    client = pawl.Client(own_server.url, timeout=0)
    with pytest.raises(pawl.UnavailableError, match='No Pawl server answered at .* Start one with "pawl serve"'):
        client.start("Unserved")
    with pytest.raises(pawl.UnavailableError):
        client.count()


def test_a_hung_agent_is_ended(hogs):
    _, _, hung = hogs
    hung.printed("blocked the event loop for over 2 s")
    assert hung.wait() == -signal.SIGKILL


def test_a_task_that_holds_the_interpreter_keeps_its_lease(hogs):
    run, slow, _ = hogs
    assert run.result() == 1
    assert slow.stop() == 0
    assert "waiting for a server" not in slow.output
