"""Contained runs, in few words."""

import asyncio

from engine.runs.runner import Runner
from engine.runtime.definition.tools import toolbox
from engine.store.runs.run_store import Containment, Origin
from tests.support.events import check_declared


def contained(store, flow, input="x", *, tools=(), effects=False, reuse=(), **options):
    """The result of a contained run. `reuse` holds the results of earlier ones."""
    origin = Origin("evaluation", containment=Containment(effects, [result.run for result in reuse]))
    return finished(store, lambda runner: runner.start(flow, input, origin=origin, **options), tools)


def finished(store, begin, tools=()):
    async def run():
        runner = Runner(store, toolbox(tools))
        try:
            return await runner.wait(await begin(runner))
        finally:
            await runner.close()

    result = asyncio.run(run())
    check_declared(store.journal.read(result.run))
    return result
