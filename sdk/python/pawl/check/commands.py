"""The agent's `--check` and `--replay`. Each ends with 0 if the code fits, 1 if not, and 2 if it cannot tell."""

import asyncio
import io
import json
import os
import re
import sys
import traceback
from argparse import Namespace
from collections.abc import Callable
from typing import NoReturn

from ..agent.boot import describe_crash, select_jobs
from ..agent.output import count, say
from ..agent.process import end
from ..connection import resolve_settings
from ..errors import PawlError, ReplayError
from ..workflow.loop import current
from .release import check
from .saved import replay
from .wording import in_words


class _DeafToWorkflows(io.TextIOWrapper):
    def write(self, text: str, /) -> int:
        return len(text) if current() else super().write(text)


def is_debugged() -> bool:
    """Whether pdb, debugpy or PyCharm has started this program."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(re.search(r"[/\\](bdb\.py|pydevd\.py|debugpy[/\\].*)$", file) for file in files)


def check_and_end(options: Namespace, boot: Callable[[], object]) -> NoReturn:
    """Keeps stdout for the report. What workflows print is dropped, and what other code prints goes to stderr."""
    with open(os.dup(1), "w", encoding="utf-8", errors="backslashreplace") as stdout:
        os.dup2(2, 1)
        sys.stdout = sys.stderr = _DeafToWorkflows(io.FileIO(2, "w", closefd=False), errors="backslashreplace")
        sys.stderr.reconfigure(line_buffering=True)
        boot()
        try:
            workflows, _ = select_jobs(options.boot, options.only, options.excepted)
            report = asyncio.run(check(resolve_settings(), workflows))
        except BaseException as error:
            end(2, f"could not check: {error if isinstance(error, PawlError) else describe_crash(error)}")
        print(json.dumps(report, separators=(",", ":")) if options.json else in_words(report), file=stdout)
    end(1 if report["misfit"] else 0)


def _replay_one(file: str) -> int:
    try:
        replayed = replay(file)
    except PawlError as error:
        if isinstance(error, ReplayError) and is_debugged():
            # A debugger stops where the code has raised it.
            raise error.__cause__ or error from None
        say(str(error))
        return 1 if isinstance(error, ReplayError) else 2
    version = "this code" if replayed.version == replayed.workflow else f"version {replayed.version}"
    print(f"Replayed {count(replayed.turns, 'turn')} of {replayed.workflow} {replayed.id}: it fits {version}.")
    return 0


def replay_and_end(options: Namespace, boot: Callable[[], object]) -> NoReturn:
    boot()
    status = max(map(_replay_one, options.replay))
    if is_debugged():
        sys.exit(status)  # The debugger goes on.
    end(status)
