"""Makes a blocking call in a workflow an incident, since each replay would repeat it.

An audit hook would slow the whole process down, and would miss what is sent on a connection that is open already.
"""

from __future__ import annotations

import ctypes
import functools
import gc
import importlib
import sys
from asyncio import _get_running_loop
from typing import Any

from .aside import is_aside
from .loop import Loop

_NETWORK, _DATABASE = "the network", "a database"
_STANDARD = {
    "socket": (_NETWORK, "getaddrinfo socket.connect socket.connect_ex socket.send socket.sendall socket.sendto"),
    "ssl": (_NETWORK, "SSLSocket.send"),
    "subprocess": ("a subprocess", "Popen.__init__"),
    "os": ("a subprocess", "system fork"),
    "threading": ("a thread", "Thread.start"),
    "random": ("secrets or SystemRandom", "_urandom"),
}
_drivers = {
    "sqlite3": "connect Connection.execute Connection.executemany Cursor.execute Cursor.executemany",
    "psycopg": "connection.conninfo_attempts waiting.wait_conn Connection.wait",
    "psycopg2": "_connect extensions.cursor.execute extensions.cursor.executemany",
}
"""Those that have their sockets or files in C, and have yet to be imported."""
_modules_seen = 0


def set_member(owner: type, name: str, value: object) -> None:
    """A built-in class refuses setattr, and a subclass in its place would break `type(x) is datetime`."""
    gc.get_referents(vars(owner))[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(owner))


def _guard(module: object, path: str, what: str) -> None:
    *owners, name = path.split(".")
    owner = functools.reduce(lambda owner, name: getattr(owner, name, None), owners, module)
    if (original := getattr(owner, name, None)) is None:
        return

    @functools.wraps(original)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        loop = _get_running_loop()
        if isinstance(loop, Loop) and not is_aside():
            loop.refuse(what)
        return original(*args, **kwargs)

    try:
        setattr(owner, name, guarded)
    except TypeError:
        set_member(owner, name, guarded)  # type: ignore[arg-type]


def guard_standard_library() -> None:
    for module, (what, paths) in _STANDARD.items():
        for path in paths.split():
            _guard(importlib.import_module(module), path, what)


def guard_drivers() -> None:
    """Cheap unless something has been imported since the last call."""
    global _modules_seen
    if len(sys.modules) != _modules_seen:
        _modules_seen = len(sys.modules)
        for module in _drivers.keys() & sys.modules.keys():
            for path in _drivers.pop(module, "").split():
                # Importing waits for a thread that is in the middle of it.
                _guard(importlib.import_module(module), path, _DATABASE)
