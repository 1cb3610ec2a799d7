"""One real server for the session, and a namespace for each test or module."""

import signal
import textwrap
import uuid

import pytest
from support import Api, Server, start_agent

import pawl


@pytest.fixture(autouse=True)
def deadline():
    """A result that never comes fails its test, and does not hang the run."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("The test has taken over two minutes"))
    signal.alarm(120)
    yield
    signal.alarm(0)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server") / "pawl.db")
    yield server
    server.stop()


@pytest.fixture
def own_server(tmp_path):
    """For a test that restarts or freezes it."""
    server = Server(tmp_path / "pawl.db")
    yield server
    server.stop()


@pytest.fixture
def namespace():
    """A module whose tests share an agent overrides this with `module_namespace`."""
    return uuid.uuid4().hex


@pytest.fixture(scope="module")
def module_namespace():
    return uuid.uuid4().hex


@pytest.fixture
def api(server, namespace, monkeypatch):
    """Also points this process and its children at the test's namespace."""
    monkeypatch.setenv("PAWL_URL", server.url)
    monkeypatch.setenv("PAWL_NAMESPACE", namespace)
    return Api(server.url, namespace)


@pytest.fixture
def client(api):
    with pawl.Client() as client:
        yield client


def _agents(directory, where):
    started = []

    def start(boot, *args, env=None, wait=True):
        if isinstance(boot, str):
            source, boot = boot, directory / f"boot{len(started)}.py"
            boot.write_text(textwrap.dedent(source))
        started.append(start_agent(boot, *args, env={**where, **(env or {})}, cwd=directory))
        if wait:
            started[-1].printed("serving")
        return started[-1]

    yield start
    for process in started:
        process.kill()
        print(process.output)


@pytest.fixture
def agent(api, tmp_path):
    """`agent(boot, *flags, env=None, wait=True)` starts an agent on a Path, or on source text, and gives its Process."""
    yield from _agents(tmp_path, {})


@pytest.fixture(scope="module")
def module_agent(server, module_namespace, tmp_path_factory):
    """The same, in `module_namespace` and for as long as the module's tests run."""
    yield from _agents(tmp_path_factory.mktemp("agents"), {"PAWL_URL": server.url, "PAWL_NAMESPACE": module_namespace})
