"""Whatever has happened to the runs, each figure of the overview equals the run list that it links to."""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from urllib.parse import parse_qsl
from zoneinfo import ZoneInfo

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event, update

from engine import Conflict
from engine.runs.decisions import Decision
from engine.services import LOCAL_USER as ADMIN
from engine.services import Principal, Services
from engine.services.history import Filter
from engine.store import open_store
from engine.store.db.tables import runs
from tests.support.flows import approval, flow, raw, text
from tests.support.team import PASSWORD

DAY = 86400
ZONE = ZoneInfo("Asia/Kathmandu")
READERS = [ADMIN, Principal("lee", "editor"), Principal("kim", "none", (("payroll", "editor"),))]
NODES = [text("a", "{{ input.a }}{{ input.b }}"), text("b", "{{ 1 // (input | int) }}")]
INPUTS = [{}, {"a": 1}, {"a": 0, "b": 0}, *[{"a": 1, "b": 2}] * 4]


class Team:
    """Does random things to a studio."""

    def __init__(self, database, seed):
        self.services, self.store, self.random = Services(database), open_store(database), random.Random(seed)
        self.database, self.midnight = database, time.time() // DAY * DAY - 5.75 * 3600  # in ZONE
        self.made = []
        self.services.projects.add(ADMIN, "payroll")
        self.services.accounts.add(ADMIN, "ana", PASSWORD, "admin")
        gates = [[], [approval("gate")], [approval("gate", approvers=["Ana"])]]
        self.flows = [
            self.services.flows.create(ADMIN, raw([*NODES, *gate], name="Flow"), project).id
            for gate in gates
            for project in (None, "payroll")
        ]

    async def act(self):
        services, choose = self.services, self.random.choice
        action = choose(["start"] * 9 + ["unsaved", "resume", "cancel", "approve", "reject", "replace", "stall"])
        if action == "start":
            await self.settle(
                await services.runs.start(ADMIN, choose(self.flows), "draft", choose(INPUTS)), is_new=True
            )
        elif action == "unsaved":
            run = await flow(NODES, name=choose(["One", "Two" * 999])).arun(choose(INPUTS), store=self.database)
            await self.settle(run.id, is_new=True)
        elif action in ("approve", "reject"):
            for request in list(services.inbox.waiting(ADMIN, 1)):
                await self.settle(
                    await services.inbox.decide(Principal("ana", "admin"), request.id, Decision(decision=action))
                )
        elif found := self.store.lists.run_ids(Filter(status="paused" if action == "cancel" else "failed"), 99):
            run = choose(sorted(found, key=self.made.index))  # ids are random, and break ties in the list
            with suppress(Conflict):
                if action == "replace":
                    self.change(run, replaced_by="another")
                elif action == "stall":
                    self.store.runs.reopen(run)  # and nothing executes it
                else:
                    await self.settle(await getattr(services.runs, action)(ADMIN, run))

    async def settle(self, run, is_new=False):
        """Wait for a run. A new one is moved into the past, often to the very start of an hour or a day."""
        await self.services.runs.wait(ADMIN, run)
        if is_new:
            self.made.append(run)
            ago = self.random.choice([self.random.randrange(40) * 3600, self.random.randrange(9) * DAY])
            created = self.midnight - ago - self.random.choice([0, 0, self.random.random()])
            usage = {"tokens": self.random.randrange(2**31), "cost": self.random.randrange(99) / 64}
            origin = self.random.choice([None, None, "schedule", "webhook"])
            is_paused = self.store.runs.get(run).status == "paused"
            origin = "evaluation" if self.random.random() < 0.15 and not is_paused else origin
            self.change(run, created=created, lease_until=created, origin=origin, **usage)

    def change(self, run, **values):
        with self.store.database.transaction("rows") as connection:
            connection.execute(update(runs).where(runs.c.id == run).values(values))

    def check(self, reader, since, until):
        """Compare an overview with the lists, and return it."""
        seen = self.services.overview.get(reader, since, until, ZONE)

        def listed(query):
            return self.services.history.page(reader, Filter.from_query(dict(parse_qsl(query))), 999).runs

        for figures in (seen.total, seen.evaluations, *seen.flows, *seen.series):
            found = listed(figures.query)
            assert +Counter(figures.runs) == Counter(run.status for run in found)
            assert (figures.tokens, figures.cost) == (sum(run.tokens for run in found), sum(run.cost for run in found))
        everything = self.services.history.page(reader, Filter(since=since, until=until), 999).runs
        assert len(everything) == sum(one.count for one in seen.flows) == sum(one.count for one in seen.series)

        failed = [self.store.runs.get(run.id) for run in everything if run.status == "failed"]
        faults = [run.id for run in failed if not run.replaced_by and '"rejected"' not in run.error]
        groups = [[run.id for run in listed(failure.query)] for failure in seen.failures]
        assert [failure.count for failure in seen.failures] == list(map(len, groups))
        assert all(failure.run in group for failure, group in zip(seen.failures, groups, strict=True))
        assert sorted(id for group in groups for id in group) == sorted(faults) and seen.needs_attention == len(faults)
        assert seen.rejected == len(listed(f"{seen.total.query}&cause=rejected"))

        assert sum(group.count for group in seen.waiting) == self.services.inbox.count_waiting(reader)
        for group in seen.waiting:
            requests = self.services.inbox.search(reader, Filter(deciders=group.deciders), 999)
            assert group.count == len(requests) == len(listed(group.query))
            assert group.oldest.timestamp() == pytest.approx(requests[0].created, abs=0.001)
        return seen

    def metrics(self, reader):
        """The runs of each status, as another studio on the database reports them."""
        counts = Counter()
        for family in text_string_to_metric_families(Services(self.database).metrics.scrape(reader).decode()):
            for sample in family.samples if family.name == "wayline_runs" else ():
                counts[sample.labels["status"]] += sample.value
        return counts


def test_every_figure_equals_its_list(on_both_databases, database):
    team, seen = Team(database, seed=17), []

    async def act(times):
        for _ in range(times):
            await team.act()

    for change in (
        lambda: None,
        lambda: team.services.flows.delete(ADMIN, team.flows.pop()),
        lambda: team.store.retention.prune(4),
    ):
        asyncio.run(act(30))
        change()
        for reader in READERS:
            seen.append(team.check(reader, None, None))
            assert team.metrics(reader) == Counter(seen[-1].total.runs)
        since = team.midnight - team.random.randrange(1, 30) * 3600
        team.check(team.random.choice(READERS), since, team.random.choice([team.midnight, since + 5400]))

    # The trial must have met every case.
    assert all(any(one.total.runs[status] for one in seen) for status in seen[0].total.runs)
    assert {one.kind for overview in seen for one in overview.flows} == {"saved", "deleted", "unsaved"}
    assert {group.deciders for overview in seen for group in overview.waiting} == {"anyone", "ana"}
    assert any(one.total.runs["failed"] > one.needs_attention + one.rejected > one.needs_attention for one in seen)
    assert any(one.evaluations.cost for one in seen)


def test_the_counts_are_read_from_indexes_alone(database):
    services, store, statements = Services(database), open_store(database), []
    flow(NODES).run({}, store=database)
    event.listen(store.database.backend.engine, "before_cursor_execute", lambda *call: statements.append(call[2:4]))
    services.overview.get(READERS[1], time.time() - 60)
    with store.database.transaction("read") as connection:
        counts = [one for one in statements if "GROUP BY runs." in one[0]]
        plans = str([connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values).all() for sql, values in counts])
    assert "COVERING INDEX runs_for_totals" in plans and "COVERING INDEX runs_for_failures" in plans


def test_a_failure_that_an_earlier_release_stored_during_an_upgrade_is_listed(database):
    team = Team(database, seed=0)
    team.change(flow(NODES).run({}, store=database).id, cause=None, failed_node=None, unsaved_name=None)
    [failure] = team.services.overview.get(ADMIN).failures
    assert (failure.cause, failure.count) == ("unknown", 1)
    assert len(team.store.lists.run_ids(Filter(cause="unknown", needs_attention=True), 9)) == 1


def test_metrics_count_the_queue_and_the_workers_that_are_alive(postgres):
    services = Services(postgres, is_server=True)
    id = services.flows.create(ADMIN, raw(NODES)).id
    asyncio.run(services.runs.start(ADMIN, id, "draft", {}))
    with open_store(postgres).database.transaction("rows") as connection:
        connection.exec_driver_sql(
            "INSERT INTO procrastinate_workers (last_heartbeat) VALUES ('2020-01-01'), ('infinity')"
        )
    lines = services.metrics.scrape(ADMIN).decode().splitlines()
    assert {"wayline_queued_runs 1.0", "wayline_workers 1.0"} < set(lines)
