"""The agent's own lines go to stderr, which leaves stdout to users' code."""

import re
import sys
from contextlib import suppress

OWN_PREFIX = "pawl-agent: "
# All but tabs and line ends, and those that turn the text's direction.
_CONTROLS = re.compile("(?!\r?\n|\t)[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def own_line(line: str) -> str:
    """Errors quote users' data, which must not steer the terminal."""
    escaped = _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", line)
    return f"{OWN_PREFIX}{escaped}\n"


def say(line: str) -> None:
    # A log that is closed or full is no reason to stop working.
    with suppress(OSError, ValueError):
        sys.stderr.write(own_line(line))
        sys.stderr.flush()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
