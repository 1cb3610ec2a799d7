"""What writing and reading share."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..errors import InvalidArgumentError

T = TypeVar("T")

TAG = "$pawl"
MAX_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 2048
MAX_SAFE_INTEGER = 2**53 - 1
TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"

# JavaScript's typed arrays, by the type codes of `array`.
TYPED_ARRAYS = {
    "b": "Int8Array",
    "B": "Uint8Array",
    "h": "Int16Array",
    "H": "Uint16Array",
    "i": "Int32Array",
    "I": "Uint32Array",
    "q": "BigInt64Array",
    "Q": "BigUint64Array",
    "f": "Float32Array",
    "d": "Float64Array",
}


@dataclass
class Call:
    """A job's input when that is not one plain argument. `data` is the state of a job that is an object."""

    arguments: list[Any]
    keywords: dict[str, Any] = field(default_factory=dict)
    data: Any = None


@dataclass
class Sharing:
    """Wraps a whole value in which an object that occurs twice must stay one object."""

    value: Any


class Misfit(Exception):
    """A part of a value that cannot cross. It gathers its path on the way out, so that a good value pays nothing."""

    def __init__(self, problem: str, path: tuple[object, ...] = ()) -> None:
        self.problem = problem
        self.path = path

    def within(self, *steps: object) -> "Misfit":
        return Misfit(self.problem, (*steps, *self.path))

    def refusal(self, verb: str, what: str) -> InvalidArgumentError:
        path = "".join(f".{step}" if isinstance(step, str) else f"[{step!r}]" for step in self.path)
        return InvalidArgumentError(f"Cannot {verb} {what}: {path.removeprefix('.') or 'it'} {self.problem}")


def describe(value: object) -> str:
    """Names the type only, since the value may be long or secret."""
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeioAEIO' else 'a'} {name}"


_FRAMES_PER_LEVEL = 5
_deep_work = threading.RLock()


def deeply(work: Callable[..., T], *arguments: Any) -> T:
    """Values may nest deeper than Python's usual limit on recursion, so the few that meet it get a second try."""
    try:
        return work(*arguments)
    except RecursionError:
        pass
    with _deep_work:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_PER_LEVEL * MAX_DEPTH)
        try:
            return work(*arguments)
        except RecursionError:
            raise Misfit("is nested too deep") from None
        finally:
            sys.setrecursionlimit(limit)
