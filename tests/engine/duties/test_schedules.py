import asyncio
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import tool
from engine.duties import schedules
from engine.duties.cron import Cron
from engine.errors import WaylineError
from engine.runs.runner import Runner
from engine.store import Store, open_store
from engine.store.database import Database, resolve
from tests.support.flows import approval, call, raw, text

DAY = 24 * 3600


def scheduled(store, nodes, cron="0 9 * * *"):
    flow = store.flows.create(raw(nodes))
    store.versions.publish(flow.id, flow.version)
    return schedules.add(store, flow.id, Cron.read(cron, "UTC"), "x")


def tick(now, *runners):
    """One round in each, all at once. Returns the results of every run so far."""

    async def round():
        await asyncio.gather(*(schedules.start_due(runner, now) for runner in runners))
        return [await runners[0].wait(result.run) for result in await runners[0].results(100)]

    return asyncio.run(round())


@pytest.fixture
def store(database):
    return open_store(database)


def test_it_starts_once_however_many_processes_try(on_both_databases, store, database):
    due = scheduled(store, [text("a")]).due

    def four():
        return [Runner(Store(Database(resolve(database)))) for _ in range(4)]

    assert tick(due - 1, *four()) == []
    assert [(result.output, result.origin) for result in tick(due, *four())] == [("a(x)", "schedule")]
    assert len(tick(due + 1, *four())) == 1
    assert len(tick(due + DAY, *four())) == 2


def test_a_crash_before_the_schedule_was_moved_on_starts_no_second_run(store):
    schedule = scheduled(store, [text("a")])
    tick(schedule.due, Runner(store))
    store.triggers.report(store.triggers.get(schedule.id), None, schedule.due)
    assert len(tick(schedule.due + 5, Runner(store))) == 1


def test_after_downtime_the_missed_times_start_one_run_and_its_approval_waits(store):
    schedule = scheduled(store, [approval("ok")])
    assert [result.status for result in tick(schedule.due + 10.5 * DAY, Runner(store))] == ["paused"]
    assert store.triggers.get(schedule.id).due == schedule.due + 11 * DAY


def test_a_flow_that_is_not_published_is_skipped_and_the_schedule_says_why(store):
    schedule = scheduled(store, [text("a")])
    store.versions.publish(schedule.flow_id, None)
    assert tick(schedule.due + schedules.GRACE_SECONDS, Runner(store)) == []
    assert "not published" in store.triggers.get(schedule.id).trouble
    store.versions.publish(schedule.flow_id, 1)
    assert tick(schedule.due + 3600, Runner(store)) == []
    assert len(tick(schedule.due + DAY, Runner(store))) == 1
    assert store.triggers.get(schedule.id).trouble is None


def test_a_process_that_lacks_a_tool_leaves_the_start_to_one_that_has_it(store):
    @tool
    def shout(text: str) -> str:
        """In capitals."""
        return text.upper()

    due = scheduled(store, [call("a", "shout")]).due
    assert tick(due, Runner(store)) == []
    assert [result.output for result in tick(due + 1, Runner(store, {"shout": shout}))] == ["X"]


@pytest.mark.parametrize(
    ("cron", "start", "times"),
    [
        ("30 2 * * *", "2027-03-27T12:00+01:00", ["03-28 03:00+0200", "03-29 02:30+0200"]),
        ("30 2 * * *", "2027-10-30T12:00+02:00", ["10-31 02:30+0200", "11-01 02:30+0100"]),
        ("30 2 * * *", "2027-10-31T02:10+01:00", ["11-01 02:30+0100"]),
        ("0 * * * *", "2027-10-31T01:30+02:00", ["10-31 02:00+0200", "10-31 02:00+0100", "10-31 03:00+0100"]),
    ],
)
def test_when_the_clocks_change_no_time_is_lost_or_doubled(cron, start, times):
    cron, moment = Cron.read(cron, "Europe/Berlin"), datetime.fromisoformat(start).timestamp()
    assert [f"{cron.local(moment := cron.after(moment)):%m-%d %H:%M%z}" for _ in times] == times


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [
        ("0 9 * *", "UTC", "five fields"),
        ("* * * * * *", "UTC", "five fields"),
        ("² 9 * * *", "UTC", "five fields"),
        ("0 25 * * *", "UTC", "bad hour"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        ("0 0 */31 * 1#5", "UTC", "never be due"),
        ("0 9 * * *", "Europe/Berln", 'Did you mean "Europe/Berlin"'),
        ("0 9 * * *", "../tzdata.zi", "no time zone"),
    ],
)
def test_a_schedule_that_cannot_be_kept_is_refused(cron, zone, cause):
    store = open_store(None)
    with pytest.raises(WaylineError, match=cause):
        schedules.add(store, store.flows.create(raw([text("a")])).id, Cron.read(cron, zone), "")


terms = st.sampled_from(["*", "*", "*", "0", "1", "7", "31", "L", "LW", "5L", "1#2", "MON", "FEB", "1-5", "-"])
fields = terms | st.builds("{}{}{}".format, terms, st.sampled_from(",/-"), terms)


@given(st.lists(fields, min_size=5, max_size=5).map(" ".join))
def test_any_expression_is_refused_or_can_be_kept_and_put_in_words(expression):
    try:
        cron = Cron.read(expression, "America/Santiago")
    except WaylineError as refusal:
        assert "cron expression" in str(refusal)
    else:
        assert cron.in_words() and (cron.after(DAY) or DAY + 1) > DAY
