"""A saved flow's monthly budget, and its limit on runs at once."""

import asyncio
import math
import time

import pytest
from sqlalchemy import event

from engine import WaylineError
from engine.background import schedules
from engine.background.notifications.channels import Channel
from engine.background.notifications.messages import build_message
from engine.errors import OverBudget
from engine.runs.decisions import Decision
from engine.runtime.journal.events import Event
from engine.services import Principal
from engine.services.tables import TableRunOptions
from engine.sheets import read_sheet
from engine.store.runs.leases import LeaseLost
from engine.store.runs.run_store import Origin
from tests.support.flows import agent, approval, call, raw, text
from tests.support.model_server import Reply
from tests.support.operations import Site, until

KIM = Principal("kim", "admin")
HOLD, TWO_CALLS = call("wait", "hold"), raw([agent("a"), agent("b")], name="Writer")


@pytest.fixture
def site(database, bench):
    return Site(database, bench.tools)


@pytest.fixture
def paid(model):
    """Each call costs ten cents."""
    model.answer = lambda request: Reply("Yes.", usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.1})
    return model


def test_runs_wait_their_turn_in_order_and_can_be_cancelled(site, bench, on_both_databases):
    flow = site.publish(raw([HOLD]), runs_at_once=2)
    studios = [site.services, site.another_process()]

    async def scene():
        runs = {name: await studios[n % 2].runs.start(KIM, flow, "published", name) for n, name in enumerate("abcdef")}
        await until(lambda: len(bench.gates) == 2)
        waiting = await site.result(runs["c"])
        assert (waiting.status, waiting.held_up) == (
            "running",
            "It waits its turn: this flow is limited to 2 runs at once.",
        )
        assert site.services.limits.of_flow(KIM, flow).describe_runs() == "2 of 2 running, 4 waiting"
        assert (await site.settled(await site.services.runs.cancel(KIM, runs["d"]))).status == "cancelled"
        for ends, begins in ("bc", "ae"):
            before = set(bench.gates)
            bench.gates[ends].set()
            assert await until(lambda before=before: bench.gates.keys() - before) == {begins}
        site.services.limits.set(KIM, flow, {"runs_at_once": None})
        await until(lambda: "f" in bench.gates)
        assert site.audit()[-1] == ("kim", "set the runs at once of", "no limit, from 2")

    site.play(scene)


def test_the_limit_is_exact_when_many_processes_start_runs_together(database, on_both_databases):
    inside, counts = [], []

    async def busy(text):
        inside.append(text)
        counts.append(len(inside))
        await until(lambda: len(counts) >= 3)  # so that the limit is reached
        await asyncio.sleep(0)
        return inside.pop()

    site = Site(database, [busy])
    flow = site.publish(raw([call("work", "busy")]), runs_at_once=3)
    processes = [site.services, site.another_process(), site.another_process(is_server=False)]

    async def scene():
        runs = await asyncio.gather(*(one.runs.start(KIM, flow, "published", "x") for one in processes * 6))
        assert {(await site.settled(run)).status for run in runs} == {"completed"}

    site.play(scene)
    assert (max(counts), len(counts)) == (3, 18)


def test_a_paused_run_holds_no_place_and_then_goes_first(site, bench):
    flow = site.publish(raw([approval("ok"), HOLD]), runs_at_once=1)

    async def scene():
        asked = [await site.run(flow, name) for name in "abc"]
        for result in (asked[2], asked[1], asked[0]):
            await site.services.inbox.decide(KIM, result.interrupts[0].id, Decision(decision="approve"))
            await until(lambda: bench.gates)
        await until(lambda: site.store.run_queue.counts(flow) == (1, 2))
        for name in "abc":
            bench.gates[name].set()
        await site.settled(asked[1].run)
        assert bench.log == ["c", "a", "b"]

    site.play(scene)


def test_a_crash_frees_its_place_even_if_nobody_can_take_its_run_over(database, bench):
    site, has_the_tool = Site(database, []), Site(database, bench.tools)
    flow = site.publish(raw([HOLD]), runs_at_once=1)

    async def scene():
        stuck = await has_the_tool.start(flow)
        await until(lambda: bench.gates)
        site.publish(raw([text("a")]), flow)
        assert (await site.result(following := await site.start(flow))).held_up
        await has_the_tool.services.close()
        assert (await site.settled(following)).output == "a(x)"
        assert "needs tools" in (await site.result(stuck)).held_up

    site.play(scene)


def test_a_slow_owner_is_shut_out_once_its_run_is_queued_again(site, on_both_databases):
    flow, runs = site.publish(raw([HOLD]), runs_at_once=1), site.store.runs
    site.services._runner.dispatch.submit = lambda execute: None
    first, second = (asyncio.run(site.start(flow)) for _ in range(2))
    slow = runs.claim(first, bool, seconds=-1)
    slow.mark_unused()  # as if it were another process's
    assert runs.claim(second, bool) and not runs.claim(first, bool)
    end = Event(type="workflow_end", run=first, seq=1, time=0, status="completed", output=None, error=None)

    async def finish():
        await site.store.journal.append(slow, [end])

    with pytest.raises(LeaseLost):  # or a completed run would head the queue for good
        asyncio.run(finish())
    assert site.store.run_queue.counts(flow) == (1, 1)


@pytest.mark.parametrize(("thread", "status"), [(None, "running"), ("t", "completed")])
def test_a_command_does_not_wait_for_good_behind_a_queued_run_that_nobody_starts(site, monkeypatch, thread, status):
    monkeypatch.setattr("engine.runs.supervision.queue_poller.UNCLAIMED_SECONDS", 0)
    flow, command = site.publish(raw([text("a")]), runs_at_once=1), site.another_process(is_server=False)
    site.services._runner.dispatch.submit = lambda execute: None
    left = asyncio.run(site.start(flow, thread=thread))

    async def scene():
        async with asyncio.timeout(20):
            return await command.runs.wait(KIM, await command.runs.start(KIM, flow, "published", "mine", thread=thread))

    assert (asyncio.run(scene()).output, site.store.runs.get(left).status) == ("a(mine)", status)


def test_a_used_up_budget_stops_runs_until_it_is_raised(site, paid, on_both_databases):
    flow, limits = site.publish(TWO_CALLS, monthly_budget=0.3), site.services.limits

    async def scene():
        first, stopped = await site.run(flow, idempotency_key="1"), await site.run(flow)
        assert (stopped.error.type, stopped.error.node, len(paid.requests)) == ("monthly_budget", "b", 3)
        with pytest.raises(OverBudget, match=r'"Writer" has used up its monthly budget: \$0.30 of \$0.30. Raise'):
            await site.start(flow)
        for refused in (
            site.start(flow, thread="t"),
            site.services.runs.fork(KIM, first.run, "b"),
            site.services.runs.resume(KIM, stopped.run),
        ):
            with pytest.raises(OverBudget):
                await refused
        for action in ("resume", "replace"):
            assert (await site.services.recovery.recover(KIM, [stopped.run], action)).skipped[0].reason == "over_budget"
        assert await site.start(flow, idempotency_key="1") == first.run
        evaluated = await site.services._runner.start(TWO_CALLS, "x", flow_id=flow, origin=Origin("evaluation"))
        assert (await site.settled(evaluated)).cost == 0.2
        limits.set(KIM, flow, {"monthly_budget": 5})
        assert (await site.settled(await site.services.runs.resume(KIM, stopped.run))).output == "Yes."
        await site.settled(await site.services.runs.fork(KIM, first.run, "b"))
        assert limits.of_flow(KIM, flow).describe_spending() == "$0.50 of $5.00 spent this month"
        assert site.audit()[-1] == ("kim", "set the monthly budget of", "$5.00, from $0.30")

    site.play(scene)


def test_a_new_budget_counts_the_whole_month_and_the_next_begins_afresh(site, paid, bench, monkeypatch):
    flow, limits = site.publish(TWO_CALLS), site.services.limits
    monkeypatch.setattr("engine.store.runs.retention._cutoff", lambda days: math.inf)

    async def scene():
        await site.run(flow)
        assert site.store.retention.prune(1) == 1
        await site.run(flow)
        site.publish(raw([HOLD, agent("a"), agent("b")]), flow)
        under_way = await site.start(flow)
        await until(lambda: bench.gates)
        assert limits.set(KIM, flow, {"monthly_budget": 0.5}).spent == 0.4
        bench.gates["x"].set()
        assert (await site.settled(under_way)).error.node == "b"
        assert site.store.retention.prune(1) == 2
        assert [(one.spent, one.is_used_up) for one in limits.budgets(KIM)] == [(0.5, True)]
        monkeypatch.setattr("engine.store.flows.limits.month_of", lambda moment: "2999-01")
        assert ((await site.run(flow)).status, limits.of_flow(KIM, flow).spent) == ("completed", 0.2)

    site.play(scene)


def test_channels_are_told_once_and_tables_and_schedules_say_why_they_stop(site, paid):
    flow, tables = site.publish(raw([agent("a")], name="Writer"), monthly_budget=0.5), site.services.tables
    site.store.connections.save(Channel.create("ops", "webhook", paid.origin))

    async def scene():
        sheet = read_sheet("t.csv", b"name,n\n" + b"a,1\n" * 7)
        table = await tables.start(KIM, flow, "published", sheet, "t.csv", TableRunOptions("name", 1))
        assert "used up its monthly budget" in await until(lambda: tables.progress(KIM, table).held_up)
        due = site.services.triggers.add_schedule(KIM, flow, "0 9 * * *", "UTC", "").due
        await schedules.start_due(site.services._runner, due)
        assert "used up its monthly budget" in site.services.triggers.of_flow(KIM, flow)[0].trouble
        assert (await site.services._runner.start(raw([text("a")]), "", flow_id=flow, rehearse=True)) is not None
        site.services.limits.set(KIM, flow, {"monthly_budget": None})
        await (await tables.resume(KIM, table))
        assert (tables.progress(KIM, table).counts, len(paid.requests)) == ({"completed": 7}, 7)

    asyncio.run(scene())  # without the background work, which would send the alerts
    claims = iter(lambda: site.store.deliveries.claim("ops", time.time() + 1, gather=True), None)
    assert [(one.title, one.event["type"], one.event["data"]["spent"]) for one in map(build_message, claims)] == [
        ("Budget nearly used up: Writer", "budget.warning", 0.4),
        ("Budget used up: Writer", "budget.reached", 0.5),
    ]


def test_a_flow_without_limits_makes_no_query_about_them_alone(site, paid):
    flow, statements = site.publish(TWO_CALLS), []
    event.listen(site.store.database.backend.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    assert asyncio.run(site.run(flow)).cost == 0.2
    about_limits = [sql.split()[:2] for sql in statements if "flow_limits" in sql or "flow_spending" in sql]
    assert about_limits == [["SELECT", "anon_1.digest"], ["UPDATE", "runs"], ["UPDATE", "runs"]]


@pytest.mark.parametrize(
    ("name", "bad"),
    [("monthly_budget", bad) for bad in (-1, "nan", "inf", "1,5", "")] + [("runs_at_once", bad) for bad in (0, 1.5)],
)
def test_a_bad_limit_is_refused_with_the_remedy(site, name, bad):
    with pytest.raises(WaylineError, match=r"is (an amount of US dollars|a whole number)"):
        site.services.limits.set(KIM, site.publish(TWO_CALLS), {name: bad})
