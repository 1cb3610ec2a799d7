import asyncio

from load import obey
from workflows import chain

import pawl


async def main() -> None:
    async with pawl.AsyncClient() as client:

        async def run(key: str, value: int, steps: int) -> int:
            return await (await client.start(chain, value, steps, key=key)).result()

        await obey(run)


asyncio.run(main())
