"""What every runtime is given to do."""

import asyncio

BRANCHES = [[0.5, 0.05], [0.05, 0.45]]
"""Each is a chain of pauses. Running them in lockstep takes 0.95 s."""
CRITICAL_PATH = max(map(sum, BRANCHES))


async def add_one(n: int) -> int:
    """Add one to a number."""
    return n + 1


async def total(numbers: list[int]) -> int:
    return sum(numbers)


async def pause(n: int, seconds: float) -> int:
    await asyncio.sleep(seconds)
    return n + 1
