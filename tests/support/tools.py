"""Tools for tests, with a log of what they did."""

import asyncio
from collections import defaultdict

from engine import Context


class Bench:
    """`hold` waits until a test, or `release`, opens the gate of that name."""

    def __init__(self):
        self.log, self.cancelled, self.keys = [], [], []
        self.gates = defaultdict(asyncio.Event)
        self.tools = [self.note, self.flaky, self.hold, self.release]

    def note(self, text):
        self.log.append(text)
        return text

    def flaky(self, text, failures: int, ctx: Context):
        self.keys.append(ctx.key)
        if self.note(text) and self.log.count(text) <= failures:
            raise RuntimeError("out of order")
        return text

    async def hold(self, text):
        try:
            await self.gates[text].wait()
        except asyncio.CancelledError:
            self.cancelled.append(text)
            raise
        return self.note(text)

    async def release(self, text):
        self.gates[text].set()
        return self.note(f"released {text}")
