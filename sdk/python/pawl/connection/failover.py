"""Chooses among several addresses, and leaves a server that has fallen silent or keeps refusing."""

import asyncio
from collections.abc import Callable
from random import SystemRandom

from .socket import Socket

# Time is counted in ticks, so that a blocked event loop is not taken for a silent server.
TICK_SECONDS = 0.25
TICKS_TO_PROBE = 3
TICKS_TO_GIVE_UP = 11
TICKS_BETWEEN_REFUSALS = 6  # Refusals count as one run unless this many ticks lie between two.
TICKS_OF_REFUSALS = 4
TICKS_TO_SETTLE = 240  # A stay this long shows that the trouble is over.
MOST_DOUBLINGS = 4

# The program's own generator may be seeded, and its sequence is not ours to use up.
_random = SystemRandom()


class Failover:
    def __init__(
        self, count: int, is_wanted: Callable[[], bool], probe: Callable[[], None], leave: Callable[[str], None]
    ) -> None:
        self.place = _random.randrange(count)
        self.refused_since: int | None = None
        self._count, self._is_wanted, self._probe, self._leave = count, is_wanted, probe, leave
        self._untried: list[int] = []  # In this round, the next one last.
        self._failures = 0  # Connections that have ended since one was answered.
        self._departures = 0  # How often it has left a server since it last settled.
        self._ticks = self._heard_at = self._refused_at = 0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def handshake_seconds(self) -> float:
        """Short while there are others to try."""
        return 1.5 if self._count > 1 and self._failures < self._count else 5

    def prefer(self, place: int) -> None:
        """The next connection goes there."""
        self._untried = [*(other for other in self._others() if other != place), place]

    def opened(self, socket: Socket) -> None:
        if self._count > 1:
            self._ticks = self._heard_at = self._refused_at = 0
            self.refused_since = None
            self._tick(socket, 0)

    def answered(self) -> None:
        self._failures = 0
        self._untried.clear()

    def refused(self, detail: str) -> None:
        if not self._timer:
            return
        if self.refused_since is None or self._ticks - self._refused_at > TICKS_BETWEEN_REFUSALS:
            self.refused_since = self._ticks
        self._refused_at = self._ticks
        if self._ticks - self.refused_since >= TICKS_OF_REFUSALS * self._patience:
            self._depart(f"it says: {detail}")

    def closed(self) -> bool:
        """Moves on. Returns whether a round of all addresses has failed."""
        self._stop_watching()
        self._untried = self._untried or self._others()
        if self._untried:
            self.place = self._untried.pop()
        self._failures += 1
        return self._failures % self._count == 0

    @property
    def _patience(self) -> int:
        """Trouble that every node has, such as a shard that is down, slows the moves with each round."""
        return 1 << min(self._departures // self._count, MOST_DOUBLINGS)

    def _others(self) -> list[int]:
        """In random order, so that the clients of a node that has died spread over all others."""
        return [place for place in _random.sample(range(self._count), self._count) if place != self.place]

    def _tick(self, socket: Socket, bytes_read: int) -> None:
        self._timer = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick, socket, socket.bytes_read)
        self._ticks += 1
        if self._ticks == TICKS_TO_SETTLE:
            self._departures = 0
        if socket.bytes_read != bytes_read or not self._is_wanted():
            self._heard_at = self._ticks
        silence = self._ticks - self._heard_at
        if silence == TICKS_TO_PROBE:
            self._probe()
        if silence >= TICKS_TO_GIVE_UP * self._patience:
            self._depart("it has stopped answering")

    def _depart(self, reason: str) -> None:
        self._stop_watching()
        self._departures += 1
        self._leave(reason)

    def _stop_watching(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
