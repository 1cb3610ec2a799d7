"""The agent as a program."""

import asyncio
import gc
import io
import os
import sys
import time
from argparse import Namespace
from collections.abc import Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from ..check.commands import check_and_end, is_debugged, replay_and_end
from ..client import default_client
from ..connection import resolve_settings
from ..errors import InvalidArgumentError
from .agent import Agent
from .boot import describe_crash, hash_loaded_code, load, select_jobs
from .command_line import read_command_line
from .output import say
from .process import end, on_stop_signal
from .supervised import own_post
from .supervisor import supervise

DRAIN_POLL_SECONDS = 0.01
YOUNG_OBJECTS = 20_000  # With the default of 700, the objects of each batch of work are examined several times over.


def _fix_hash_seed() -> None:
    """Sets of strings must have the same order in every process that replays a workflow."""
    if os.environ.get("PYTHONHASHSEED"):
        return
    if is_debugged():
        # A new program would lose the debugger's breakpoints.
        say("if a workflow depends on the order of a set, start the debugger with PYTHONHASHSEED=0")
    else:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], {**os.environ, "PYTHONHASHSEED": "0"})


def _boot(file: str, failure_status: int = 1) -> Path:
    boot = Path(file).resolve()
    if not boot.is_file():
        end(2, f"the boot file {boot} {'is no file' if boot.exists() else 'does not exist'}")
    try:
        load(boot)
    except BaseException as error:
        end(failure_status, f"the boot file {file} has failed:\n{describe_crash(error)}")
    return boot


async def _drain(agent: Agent, seconds: int) -> str:
    agent.drain()
    say(f"stopping; tasks still running: {agent.runner.running}")
    deadline = time.monotonic() + seconds
    # Tasks may have left calls of their own under way.
    while not agent.is_idle or not default_client().is_idle:
        if time.monotonic() > deadline:
            return f"stopped after {seconds} s; tasks cut off: {agent.runner.running}"
        await asyncio.sleep(DRAIN_POLL_SECONDS)
    return "stopped"


async def _serve(options: Namespace, boot: Path) -> NoReturn:
    try:
        agent = Agent(
            resolve_settings(),
            *select_jobs(options.boot, options.only, options.excepted),
            build=options.build or hash_loaded_code(boot),
            post=own_post(),
            queues=options.queue,
            concurrency=options.concurrency,
            cache_size=options.cache,
            block_seconds=options.block_timeout,
        )
    except InvalidArgumentError as error:
        end(2, str(error))
    agent.refused.add_done_callback(lambda refusal: end(1, str(refusal.result())))
    stopping = asyncio.Event()
    on_stop_signal(stopping.set)
    if post := own_post():
        post.report("booted")
    gc.freeze()
    await stopping.wait()
    end(0, await _drain(agent, options.drain_timeout))


def _run(serving: Coroutine[Any, Any, NoReturn]) -> NoReturn:
    """asyncio lets sys.exit() in any of its tasks end the loop. Here that only fails whoever awaits the task."""
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    task = loop.create_task(serving)
    while not task.done():
        with suppress(SystemExit, KeyboardInterrupt):
            loop.run_until_complete(task)
    task.result()


def main() -> NoReturn:
    _fix_hash_seed()
    post = own_post()
    try:
        options = read_command_line(sys.argv[1:])
    except InvalidArgumentError as error:
        end(2, f"{error}\nSee python -m pawl.agent --help.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Unbuffered, print() writes its text and its line end apart, and tasks in threads would mix their lines.
        sys.stdout.reconfigure(line_buffering=True, write_through=False)
    gc.set_threshold(YOUNG_OBJECTS)
    if options.check or options.replay is not None:
        (check_and_end if options.check else replay_and_end)(options, lambda: _boot(options.boot, 2))
    if options.processes and not post:
        end(asyncio.run(supervise(options.processes)))
    _run(_serve(options, _boot(options.boot)))
