"""A contained run ends at its first approval, and nobody hears of it."""

import asyncio

import pytest
from sqlalchemy import text as sql

from engine import Context, WaylineError, tool
from engine.background.notifications.channels import Channel
from tests.support.contained import contained
from tests.support.flows import agent, approval, call, frame, node, raw, text


@tool(read_only=True)
def confirm(value, ctx: Context):
    try:
        return ctx.interrupt({"sure": value})
    except BaseException:
        return "went on"


@tool(read_only=True)
async def slow_for_a(value):
    await asyncio.sleep(0.1 if value == "a" else 0)
    return value


def wait(id, seconds=86400):
    return node("wait", id, seconds=seconds)


GATE = approval("gate")
INNER = {"inner": raw([text("t"), GATE])}
LATE = call("slow", "slow_for_a", input="a")
APPROVALS = {
    "a node": (raw([text("draft"), GATE, text("after")]), "draft(x)"),
    "a quorum of strangers": (raw([approval("gate", approvers=["ann", "bo"], quorum=2)]), "x"),
    "an invitation": (raw([approval("gate", invite=["ann@example.com"], mailbox="none", remind_after=60)]), "x"),
    "one that would expire": (raw([approval("gate", expires_after=0.001, on_expiry="approve"), text("after")]), "x"),
    "a question": (raw([text("draft"), node("ask", "ask", question="Well?"), text("after")]), "draft(x)"),
    "a tool's own": (raw([call("c", "confirm"), text("after")]), {"sure": "x"}),
    "a sub-flow": (raw([node("flow", "f", flow="inner", fallback="no"), text("after")], flows=INNER), "t(x)"),
    "a loop": (raw([frame("loop", "l", text("t"), GATE, until="round == 3")]), "t(x)"),
    "a map's first item": (raw([frame("map", "m", call("s", "slow_for_a"), GATE, over=[*"abcdefghijkl"])]), "a"),
    "the first of parallel steps": (
        raw([frame("parallel", "p", frame("pipeline", "one", LATE, GATE), approval("b"))]),
        "a",
    ),
    "the first in the file": (
        raw([LATE, text("t"), GATE, approval("b")], "start>t>b.approved>end start>slow>gate.approved>end"),
        "a",
    ),
    "the nearest to start": (raw([text("t"), GATE, approval("b", input="near")], "start>t>gate start>b"), "near"),
    "after long waits": (raw([frame("map", "m", wait("w"), wait("v", 30), over=[1, 2]), GATE]), [1, 2]),
    "one beside a wait": (raw([wait("w"), GATE, text("after")], "start>w>after>end start>gate"), "x"),
}


@pytest.mark.parametrize(("flow", "shown"), APPROVALS.values(), ids=APPROVALS)
def test_the_value_shown_is_the_output_even_with_effects(store, flow, shown):
    result = contained(store, flow, tools=[confirm, slow_for_a], effects=True)
    assert (result.status, result.output, result.error) == ("completed", shown, None)
    assert "nobody was asked" in result.notices[0]
    events = store.journal.read(result.run)
    assert "interrupt" not in {event.type for event in events}
    assert "after" not in {event.get("node") for event in events}


def test_a_gated_tool_gives_the_arguments_of_the_first_call(store, model, bench):
    model.script([("note", {"text": "one"}), ("note", {"text": "two"})])
    flow = raw([agent("a", tools=[{"use": "note", "approval": True}])])
    assert contained(store, flow, tools=bench.tools, effects=True).output == {"text": "one"}
    assert bench.log == []


def test_a_skipped_wait_wins_only_the_races_that_it_would_have_won(store):
    def race(*steps):
        return contained(store, raw([frame("parallel", "p", *steps, wait="first")]), tools=[slow_for_a]).output

    assert race(wait("w", 30), LATE) == "a"
    twice = frame("pipeline", "twice", wait("a", 3600), wait("b", 3600), text("t"))
    assert race(twice, frame("pipeline", "once", wait("c", 5400), text("u"))) == "u(x)"


@pytest.mark.parametrize(
    ("step", "timed_out"),
    [
        (node("wait", "w", seconds=30, timeout=1), "w"),
        (frame("pipeline", "p", wait("a", 3600), wait("b", 3600), timeout=5400), "p"),
        (frame("pipeline", "p", wait("a", 3600), wait("b", 3600), timeout=7300), None),
        (frame("parallel", "p", wait("a", 3600), wait("b", 3000), timeout=5400), None),
        (frame("parallel", "p", wait("a", 3600), node("wait", "b", seconds=900, timeout=600), timeout=1800), "b"),
    ],
)
def test_a_skipped_wait_counts_for_the_timeouts_around_it(store, step, timed_out):
    error = contained(store, raw([step])).error
    assert (error and (error.type, error.node)) == (timed_out and ("timeout", timed_out))


@pytest.mark.usefixtures("on_both_databases")
def test_neither_an_approval_nor_a_failure_is_announced(store, web):
    store.connections.save(Channel.create("team", "webhook", web.url))
    assert contained(store, raw([approval("gate", remind_after=60)])).status == "completed"
    assert contained(store, raw([text("t", "{{ 1 / 0 }}")])).status == "failed"
    with store.database.transaction("read") as connection:
        tables = ("interrupts", "announcements", "deliveries")
        assert [connection.scalar(sql(f"select count(*) from {table}")) for table in tables] == [0, 0, 0]


def test_it_cannot_add_to_a_thread(store):
    with pytest.raises(WaylineError, match="cannot add to a thread"):
        contained(store, raw([text("t")]), thread="chat")
