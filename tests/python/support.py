"""Real servers and agents as processes, and the HTTP API."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAWL_BIN = ROOT / os.environ.get("PAWL_BIN", "build/pawl")
PATIENCE = 30
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

# A shell starts background jobs with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def until(condition, what="a condition"):
    """Returns the first true value that `condition` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.01)
    return value


class Process:
    """`output` is its stdout and stderr so far."""

    def __init__(self, *command, env=None, cwd=None):
        self.output = ""
        self.popen = subprocess.Popen(
            [str(part) for part in command],
            env={**os.environ, "PYTHONUNBUFFERED": "1", **(env or {})},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self.pid = self.popen.pid
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        with self.popen.stdout as lines:
            for line in lines:
                self.output += line

    def printed(self, pattern):
        """Waits for output that matches, and returns the match."""
        until(
            lambda: not self._reader.is_alive() or re.search(pattern, self.output), lambda: f"{pattern}:\n{self.output}"
        )
        match = re.search(pattern, self.output)
        assert match, f"It ended without printing {pattern}:\n{self.output}"
        return match

    @property
    def has_closed_output(self):
        """Also its children have, which inherit it."""
        return not self._reader.is_alive()

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self):
        """Returns its exit status."""
        status = self.popen.wait(PATIENCE)
        self._reader.join(PATIENCE)
        return status

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        self.signal(signal.SIGKILL)
        return self.wait()


class Server:
    """A server on an SQLite file. It keeps its port when it is started again."""

    def __init__(self, path, *args):
        self.path, self.args, self.port = path, args, 0
        self.start()

    def start(self):
        where = ["--listen", f"127.0.0.1:{self.port}", "--store", f"sqlite:{self.path}"]
        self.process = Process(PAWL_BIN, "serve", *where, *self.args)
        self.url, self.port = self.process.printed(r"Pawl is listening on (http://127\.0\.0\.1:(\d+))\n").groups()

    def stop(self):
        self.process.signal(signal.SIGCONT)
        assert self.process.stop() in (0, -signal.SIGKILL), self.process.output
        assert not re.search(r"Sanitizer|runtime error:", self.process.output), self.process.output

    def restart(self, crash=False):
        self.process.kill() if crash else self.stop()
        self.start()


class Api:
    """The HTTP API in one namespace. Calls return the JSON of the answer, and fail on an error."""

    def __init__(self, url, namespace):
        self.url, self.namespace = url, namespace

    def call(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Pawl-Namespace": self.namespace.encode(), "Content-Type": "application/json"}
        try:
            with _direct.open(urllib.request.Request(self.url + path, data, headers, method=method)) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{method} {path}: {error.code} {error.read().decode()}") from None

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body=None):
        return self.call("POST", path, body or {})

    def start(self, workflow, input=None, **members):
        """Returns the id."""
        return self.post("/v1/instances", {"workflow": workflow, "input": input, **members})["id"]

    def instance(self, id):
        return self.get(f"/v1/instances/{id}")

    def history(self, id):
        return self.get(f"/v1/instances/{id}/history?limit=1000")["items"]

    def reaches(self, id, state):
        """Waits for the instance to be in that state, and returns it."""
        until(lambda: self.instance(id)["state"] == state, lambda: f"{state}: {self.instance(id)}")
        return self.instance(id)


def start_agent(boot, *args, env=None, cwd=None):
    """`python -m pawl.agent`. Wait for it with `printed("serving")`."""
    return Process(sys.executable, "-m", "pawl.agent", "--boot", boot, *args, env=env, cwd=cwd)
