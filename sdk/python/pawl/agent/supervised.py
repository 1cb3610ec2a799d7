"""What a process that `--processes` has started knows of its supervisor, and tells it."""

import contextlib
import functools
import json
import os
import signal
import threading
from dataclasses import dataclass
from typing import Literal

POST_VARIABLE = "PAWL_AGENT_POST"


@dataclass
class Post:
    """A process's place among its siblings. It `is_drained` if an operator had drained the one that it replaces."""

    supervisor: int
    number: int
    is_drained: bool = False
    channel: int = -1
    """The descriptor of a socket, whose other end the supervisor holds for as long as it lives."""

    def report(self, news: Literal["booted", "drained", "hopeless"], value: object = True) -> None:
        """`hopeless` has the last words of a process that it would not help to start again."""
        with contextlib.suppress(OSError), open(self.channel, "w", closefd=False) as channel:
            print(json.dumps({news: value}), file=channel)

    def _end_when_orphaned(self) -> None:
        with contextlib.suppress(OSError):
            os.read(self.channel, 1)
        os.kill(os.getpid(), signal.SIGKILL)


@functools.cache
def own_post() -> Post | None:
    """None in a process that has no supervisor. After the first call, programs that it starts do not inherit it."""
    text = os.environ.pop(POST_VARIABLE, None)
    if not text:
        return None
    post = Post(**json.loads(text))
    os.set_inheritable(post.channel, False)
    threading.Thread(target=post._end_when_orphaned, name="pawl-supervised", daemon=True).start()
    return post
