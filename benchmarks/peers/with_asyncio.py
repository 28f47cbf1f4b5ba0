"""The floor: a task for each step, and nothing else."""

import asyncio

from benchmarks.peers.work import add_one, total


async def chain(size: int) -> object:
    n = 0
    for _ in range(size):
        n = await asyncio.create_task(add_one(n))
    return n


async def fan_out(size: int) -> object:
    return await total(await asyncio.gather(*map(add_one, range(size))))


each = fan_out
