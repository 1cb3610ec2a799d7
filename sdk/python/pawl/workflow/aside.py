"""Tells a workflow's own code from code that only happens to run inside its turn."""

from __future__ import annotations

import gc
import sys
import threading
from types import FrameType

_ASIDE = {
    **dict.fromkeys(["logging", "bdb", "pdb", "pydevd", "_pydevd_bundle", "debugpy"], ""),
    "importlib": "_find_and_load",
    "loguru": "_log",
    "structlog": "_proxy_to_logger",
}
"""Packages, each with how the names of its functions that count begin. Others may be decorators of a workflow's code."""
_ENTRIES = {f"{__package__}.{module}" for module in ("loop", "execution", "ending", "reading")}
"""Where the runtime calls a workflow's code."""
_collecting_thread: int | None = None


def _note_collection(phase: str, _: object) -> None:
    global _collecting_thread
    _collecting_thread = threading.get_ident() if phase == "start" else None


def watch_collector() -> None:
    gc.callbacks.append(_note_collection)


def is_collecting() -> bool:
    return _collecting_thread == threading.get_ident()


def is_aside() -> bool:
    """Whether the caller's caller runs for an import, a log, a debugger or the garbage collector.

    A replay may not run those, so they must not draw the workflow's random values. And they are free to do I/O.
    """
    frame: FrameType | None = sys._getframe(1).f_back
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        if module in _ENTRIES:
            break
        prefix = _ASIDE.get(module.partition(".")[0])
        if prefix is not None and frame.f_code.co_name.startswith(prefix):
            return True
        frame = frame.f_back
    return is_collecting()
