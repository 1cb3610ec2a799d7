"""Shows on stderr how far a check is: one line that updates on a terminal, and a line now and then elsewhere."""

import sys
import time

from ..agent.output import count, say

TERMINAL_SECONDS = 0.1
LOG_SECONDS = 5
ERASE_LINE = "\r\x1b[K"


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._is_terminal = sys.stderr.isatty()
        self._show(f"checking {count(total, 'open instance')}")

    def advance(self, misfits: int) -> None:
        self._done += 1
        if time.monotonic() >= self._next_at:
            failing = f", of which {misfits:,} do not fit" if misfits else ""
            # Instances that start meanwhile may be listed too.
            self._show(f"checked {self._done:,} of {max(self._total, self._done):,}{failing}")

    def close(self) -> None:
        if self._is_terminal:
            self._show("")

    def _show(self, line: str) -> None:
        self._next_at = time.monotonic() + (TERMINAL_SECONDS if self._is_terminal else LOG_SECONDS)
        if self._is_terminal:
            print(ERASE_LINE + line, end="", file=sys.stderr, flush=True)
        else:
            say(line)
