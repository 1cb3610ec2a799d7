"""Packed messages into frames that the server takes."""

from collections.abc import Iterator

from msgpack import Packer

from ..errors import InvalidArgumentError

MAX_FRAME_BYTES = 128 << 20
MAX_FRAME_VALUES = 4_000_000
# A frame is cut at this size, which is inside both limits, since a value takes a byte at least.
FRAME_BYTES = 3 << 20


def _count_values(value: object) -> int:
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(_count_values, value.values()))
    return 1 + sum(map(_count_values, value)) if isinstance(value, list | tuple) else 1


def check_fit(message: object, packed: bytes) -> None:
    """Raises unless the server takes a frame that holds only this message."""
    if len(packed) >= MAX_FRAME_BYTES or _count_values(message) >= MAX_FRAME_VALUES:
        raise InvalidArgumentError(f"A message has over {MAX_FRAME_BYTES >> 20} MiB or {MAX_FRAME_VALUES:,} fields")


def frames_of(messages: list[bytes], packer: Packer) -> Iterator[bytes]:
    """As few as the limits allow."""
    if len(messages) > 1 and sum(map(len, messages)) > FRAME_BYTES:
        half = len(messages) // 2
        yield from frames_of(messages[:half], packer)
        yield from frames_of(messages[half:], packer)
    else:
        yield b"".join((packer.pack_array_header(len(messages)), *messages))
