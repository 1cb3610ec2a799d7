"""The agent's arguments, and the variables that they add to the environment."""

import argparse
import codecs
import io
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..errors import InvalidArgumentError
from ..limits import check_queue

_ENVIRONMENT = """The server is at PAWL_URL (default http://127.0.0.1:7295). PAWL_NAMESPACE, PAWL_TOKEN and
PAWL_CA_FILE are read too, as are Zenaton's variables and its --app_id, --api_token and --app_env."""
MAX_PROCESSES = 256
_ZENATON_FLAGS = ("app_id", "api_token", "app_env")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InvalidArgumentError(message)


def _whole_number(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if text.isascii() and text.isdigit() and len(text) < 10 and int(text) >= least:
            return int(text)
        raise argparse.ArgumentTypeError(f'must be a whole number of at least {least}, not "{text}"')

    return read


def _process_count(text: str) -> int:
    if text == "auto":
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, MAX_PROCESSES)
    if text in map(str, range(1, MAX_PROCESSES + 1)):
        return int(text)
    raise argparse.ArgumentTypeError(f'must be auto or a whole number from 1 to {MAX_PROCESSES}, not "{text}"')


def _names(texts: Sequence[str]) -> list[str] | None:
    return list(dict.fromkeys(filter(None, map(str.strip, ",".join(texts).split(","))))) or None


def _parser() -> _Parser:
    parser = _Parser(
        prog="python -m pawl.agent",
        usage="%(prog)s --boot FILE [options]",
        description="Runs the workflows and tasks that FILE defines or imports.",
        epilog=_ENVIRONMENT,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--boot", metavar="FILE", required=True, help="A Python file")
    add("--env", metavar="FILE", help="Read environment variables from this file")
    add("--concurrency", metavar="N", type=_whole_number(1), help="Tasks that run at once in a process (default 100)")
    add("--processes", metavar="N|auto", type=_process_count, help="Run this many processes, or one for each core")
    add("--queue", metavar="NAMES", action="append", help="Serve these queues, separated by commas (default: default)")
    add("--only", metavar="NAMES", action="append", help="Serve only these workflows and tasks, separated by commas")
    add("--except", metavar="NAMES", action="append", dest="excepted", help="Serve all but these")
    for flag, unit, least, default, meaning in (
        ("--cache", "N", 0, 10_000, "Idle workflows that are kept in memory"),
        ("--drain-timeout", "SECONDS", 0, 30, "How long running tasks get to finish after SIGTERM"),
        ("--block-timeout", "SECONDS", 2, 300, "How long code may block the event loop before the agent is ended"),
    ):
        add(flag, metavar=unit, type=_whole_number(least), default=default, help=f"{meaning} (default {default})")
    add("--build", metavar="LABEL", help="Names this release in histories (default: a hash of its source files)")
    instead = parser.add_argument_group(
        "instead of serving", "These exit with 0 if the code fits, 1 if it does not, and 2 if they cannot tell."
    ).add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="Replay every open instance on this code")
    instead.add_argument(
        "--replay", metavar="FILE", action="append", help="Replay a history that `pawl save` has written"
    )
    add("--json", action="store_true", help="With --check, print the report as JSON")
    add("--version", action="version", version=__version__)
    for flag in _ZENATON_FLAGS:
        add(f"--{flag}", help=argparse.SUPPRESS)
    return parser


def _load_env_file(path: str) -> None:
    """UTF-8, or UTF-16 with a byte order mark, as PowerShell's `>` writes it. Variables that are set already win."""
    from dotenv import dotenv_values

    try:
        data = Path(path).read_bytes()
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16") if is_wide else data.decode("utf-8-sig", "surrogateescape")
        if "\0" in text:
            raise ValueError("it has NUL bytes. Save it as UTF-8")
        for name, value in dotenv_values(stream=io.StringIO(text, newline=None)).items():
            if value is not None:
                os.environ.setdefault(name, value)
    except (OSError, ValueError) as error:
        raise InvalidArgumentError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def read_command_line(args: Sequence[str]) -> argparse.Namespace:
    """Raises InvalidArgumentError if the arguments make no sense."""
    options, env = _parser().parse_args(args), os.environ
    if options.json and not options.check:
        raise InvalidArgumentError("--json goes with --check")
    if options.env is not None:
        _load_env_file(options.env)
    for flag in _ZENATON_FLAGS:
        if (value := getattr(options, flag)) is not None:
            env[f"ZENATON_{flag.upper()}"] = value
    try:
        options.concurrency = options.concurrency or _whole_number(1)(env.get("ZENATON_CONCURRENT_MAX") or "100")
    except argparse.ArgumentTypeError as error:
        raise InvalidArgumentError(f"ZENATON_CONCURRENT_MAX {error}") from None
    if options.queue:
        options.queue = [check_queue(name) for name in _names(options.queue) or ()]
        if not options.queue:
            raise InvalidArgumentError("--queue names no queue")
    options.only = _names(options.only or [env.get("ZENATON_HANDLE_ONLY", "")])
    options.excepted = _names(options.excepted or [env.get("ZENATON_HANDLE_EXCEPT", "")])
    return options
