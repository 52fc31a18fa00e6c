"""A studio in this process, with two workers if its database is PostgreSQL. Each has a store, as in another process."""

import asyncio
from contextlib import asynccontextmanager

from engine.runtime.definition.tools import toolbox
from engine.services import LOCAL_USER, Services
from engine.store import Store
from engine.store.db.database import Database, resolve


class Site:
    def __init__(self, database, tools):
        self._database, self._tools = database, toolbox(tools)
        self.services = self.another_process()
        self.store = self.services._store

    def another_process(self, is_server=True):
        services = Services(self._database, self._tools, is_server=is_server)
        services._store = Store(Database(resolve(self._database)))
        return services

    @asynccontextmanager
    async def running(self):
        workers = [self.another_process().create_worker(20) for _ in range(2 if self.store.database.is_shared else 0)]
        working = [asyncio.create_task(worker.run(0)) for worker in workers]
        try:
            async with self.services.background_work():
                yield self
        finally:
            for worker in workers:
                worker.stop()
            await asyncio.gather(*working)

    def play(self, scene):
        async def play():
            async with self.running():
                return await scene()

        return asyncio.run(play())

    def publish(self, flow, id=None, **limits):
        """Saves and publishes a flow, or a new version of one, and gives its id."""
        flows = self.store.flows
        row = flows.save(id, flow, flows.version_of(id)) if id else flows.create(flow)
        self.store.versions.publish(row.id, row.version, actor=None)
        self.services.limits.set(LOCAL_USER, row.id, limits)
        return row.id

    async def start(self, flow, input="x", **options):
        return await self.services.runs.start(LOCAL_USER, flow, "published or draft", input, **options)

    async def run(self, flow, input="x", **options):
        return await self.settled(await self.start(flow, input, **options))

    async def result(self, run):
        return await self.services.runs.result(LOCAL_USER, run)

    async def settled(self, run):
        """Unlike `wait`, this goes on waiting while no worker is there."""
        await until(lambda: self.store.summaries.metadata(run).status != "running")
        return await self.result(run)

    def audit(self):
        return [(entry.who, entry.action, entry.detail) for entry in self.store.audit.page(1000)][::-1]


async def until(look):
    async with asyncio.timeout(60):
        while not (found := look()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return found
