"""The load that every engine's Python client is under. See ../languages.js for what it reads and prints."""

import asyncio
import itertools
import json
import sys
import time
from collections.abc import Awaitable, Callable

Chain = Callable[[str, int, int], Awaitable[int]]
"""Takes a unique id, a value and a number of steps, and gives the workflow's result."""

_values = itertools.count()


async def _sustain(chain: Chain, concurrency: int, seconds: float, steps: int) -> list[float]:
    latencies: list[float] = []
    end = time.perf_counter() + seconds

    async def keep_busy() -> None:
        while (began := time.perf_counter()) < end:
            value = next(_values)
            result = await chain(f"c{value}", value, steps)
            if result != value + steps:
                raise ValueError(f"wrong result: c{value} gave {result!r}, not {value + steps}")
            latencies.append(round((time.perf_counter() - began) * 1000, 3))

    await asyncio.gather(*(keep_busy() for _ in range(concurrency)))
    return latencies


async def obey(chain: Chain) -> None:
    while order := await asyncio.to_thread(sys.stdin.readline):
        concurrency, seconds, steps = order.split()
        print(json.dumps(await _sustain(chain, int(concurrency), float(seconds), int(steps))), flush=True)
