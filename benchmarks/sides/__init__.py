"""The same workloads, written once for each engine that peers.py compares."""

import asyncio
import os
from collections.abc import Awaitable, Callable

Job = Callable[[], Awaitable[object]]  # one run; it gives what the benchmark checks

BRANCH_SECONDS = 0.05
SHORT_STEPS, SHORT_SECONDS, LONG_SECONDS = 10, 0.02, 0.2


async def add_one(number: int) -> int:
    return number + 1


async def slow_branch(number: int) -> int:
    await asyncio.sleep(BRANCH_SECONDS)
    return number + 1


async def short_step(number: int) -> int:
    await asyncio.sleep(SHORT_SECONDS)
    return number + 1


async def long_step(number: int) -> int:
    await asyncio.sleep(LONG_SECONDS)
    return number + 1


def message() -> str:
    """2 KB that no two rounds share."""
    return os.urandom(1024).hex()
