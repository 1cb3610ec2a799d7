"""The limits of docs/limits.md. Checking them here names the cause where it arises, and spares the connection."""

import re
from uuid import UUID

from .errors import InvalidArgumentError

MIB = 1024 * 1024
_MAX_NAME_BYTES = 255
_MAX_KEY_BYTES = 1024
_MAX_REASON_BYTES = 1000
_NOT_IN_NAMES = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_IN_TEXT = re.compile("[\0\ud800-\udfff]")


def check_name(name: object, what: str) -> str:
    if not isinstance(name, str):
        raise InvalidArgumentError(f"{what} must be a string, not {type(name).__name__}")
    if not name or _NOT_IN_NAMES.search(name) or len(name.encode()) > _MAX_NAME_BYTES:
        raise InvalidArgumentError(f"{what} must have 1 to {_MAX_NAME_BYTES} bytes and no control characters")
    return name


def check_queue(queue: object) -> str:
    """Queues are given in lists with commas."""
    name = check_name(queue, "A queue's name")
    if "," in name or name != name.strip(" "):
        raise InvalidArgumentError("A queue's name must have no comma, and no space at either end")
    return name


def check_key(key: object, what: str = "A key") -> str:
    """Turns a string, an integer or a UUID into an instance's key."""
    if type(key) is int or isinstance(key, UUID):
        key = str(key)
    if not isinstance(key, str):
        raise InvalidArgumentError(f"{what} must be a string, an integer or a UUID, not {type(key).__name__}")
    if not key or _NOT_IN_TEXT.search(key) or len(key.encode()) > _MAX_KEY_BYTES:
        raise InvalidArgumentError(f"{what} must have 1 to {_MAX_KEY_BYTES} bytes of valid text and no NUL")
    return key


def check_reason(reason: object) -> str | None:
    if reason is None or reason == "":
        return None
    if isinstance(reason, str) and len(data := reason.encode(errors="replace")) <= _MAX_REASON_BYTES:
        return data.decode()
    raise InvalidArgumentError(f"The reason for a cancellation must be a string of up to {_MAX_REASON_BYTES} bytes")
