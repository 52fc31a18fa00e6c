"""The rule under "How long an approval holds" in docs/approvals.md, by example."""

import asyncio
from contextlib import aclosing

import pytest

from engine.runs.decisions import Decision
from engine.runs.runner import Runner
from engine.runtime.definition.tools import toolbox
from engine.store import open_store
from tests.support.flows import approval, call, flow, node, pipeline, raw, router, started, text

TWO_SIGN_OFFS = (
    "start>draft>legal.approved>stamp>pay>end draft>finance.approved>pay legal.rejected>end finance.rejected>draft"
)


def two_sign_offs():
    draft = text("draft", "{{ input.comment | default(input) }}")
    gates = approval("legal"), approval("finance")
    return flow([draft, *gates, text("stamp"), text("pay", require="all")], TWO_SIGN_OFFS)


def decide(run, **decisions):
    for gate, decision in decisions.items():
        [asked] = [interrupt for interrupt in run.interrupts if interrupt.node == gate]
        run = run.approve(asked.id) if decision is True else run.reject(asked.id, comment=decision)
    return run


def warnings(nodes, edges=None, **top):
    return [problem.message for problem in flow(nodes, edges, **top).check() if problem.code == "approval-bypassed"]


def test_a_yes_to_one_draft_does_not_pay_for_the_next():
    def second_draft():
        return decide(two_sign_offs().run("first"), legal=True, finance="second")

    assert "pay" not in started(decide(second_draft(), finance=True, legal="no"))
    paid = decide(second_draft(), finance=True, legal=True)
    assert paid.output == 'pay({"stamp": "stamp(second)", "finance": "second"})'


def test_a_back_edge_does_not_stand_in_for_an_approval_that_is_required():
    nodes = [approval("a"), approval("b"), text("pay", require="all"), router("again", yes="pay")]
    edges = "start>a.approved>pay>again.yes>pay start>b.approved>pay again.other>end b.rejected>end"
    assert "pay" not in started(decide(flow(nodes, edges).run("x"), a=True, b="no"))
    run = decide(flow(nodes, edges).run("x"), a=True, b=True)
    assert started(run).count("pay") == 1
    assert any('"pay" did not take what "again" sent' in event.get("message", "") for event in run.events())


def test_a_step_after_a_yes_reads_the_draft_of_that_round():
    nodes = [text("draft"), approval("ok"), router("more", again="draft(draft"), text("send", "{{ nodes.draft }}")]
    edges = "start>draft>ok.approved>send>end draft>more.other>draft more.again>end"
    run = flow(nodes, edges).run("x")
    assert started(run).count("draft") == 2
    run = run.approve(run.interrupts[0].id)
    assert [event["output"] for event in run.events() if event.type == "node_end" and event.node == "send"] == [
        "draft(x)"
    ]


@pytest.mark.parametrize(
    ("nodes", "edges", "words"),
    [
        ([pipeline("p", approval("ok"), fallback="x"), text("pay")], None, "its fallback goes on without the approval"),
        (
            [pipeline("p", approval("ok")), text("pay")],
            "start>p>pay>end p.failed>pay",
            'without the approval of "p", when "p" fails',
        ),
        (
            [approval("ok"), call("pay", "pay"), router("more", again="x")],
            "start>ok.approved>pay>more.again>pay more.other>end",
            'can run again without the approval of "ok"',
        ),
        (
            [approval("ok"), text("side"), text("pay")],
            "start>ok.approved>pay>end start>side>pay",
            'set its "require" to "all"',
        ),
    ],
    ids=["fallback", "failed port", "back edge", "side edge"],
)
def test_each_bypass_of_an_approval_gets_a_warning(nodes, edges, words):
    [warning] = warnings(nodes, edges)
    assert words in warning


def test_a_sub_flow_that_can_end_without_its_approval_gets_a_warning():
    inner = raw([approval("ok"), text("side")], "start>ok.approved>end start>side>end")
    [warning] = warnings([node("flow", "f", flow="inner")], flows={"inner": inner})
    assert 'a result without the approval of "ok"' in warning


def test_a_choice_that_skips_an_approval_and_a_loop_through_one_get_no_warning():
    threshold = [router("size", large="big"), approval("ok"), text("pay")]
    assert not warnings(threshold, "start>size.large>ok.approved>pay>end size.other>pay")
    assert not warnings(
        [text("draft"), approval("ok"), text("pay")], "start>draft>ok.approved>pay>end ok.rejected>draft"
    )


@pytest.mark.parametrize(
    "inner",
    [
        "start>a>ok.approved>end a.failed>b",
        "start>a>ok.approved>b ok.rejected>end",
        "start>a>ok.approved>end ok.rejected>b>end",
    ],
)
def test_a_sub_flow_that_handles_a_no_or_a_failure_does_not_guard_what_follows(inner):
    flows, sub = {"in": raw([text("a"), approval("ok"), text("b")], inner)}, node("flow", "s", flow="in")
    for nodes in ([sub, text("t"), call("pay", "note")], [pipeline("p", sub, call("pay", "note"))]):
        [warning] = warnings(nodes, flows=flows)
        assert "run without its approval" in warning
    routed = [sub, router("r", yes="fine"), call("pay", "note")]
    assert warnings(routed, "start>s>r.yes>pay>end r.other>end", flows=flows) == []


def test_a_sub_flow_that_asks_again_after_a_no_does():
    flows = {"in": raw([text("a"), approval("ok")], "start>a>ok.approved>end ok.rejected>a")}
    assert warnings([node("flow", "s", flow="in"), call("pay", "note")], flows=flows) == []


def ends_of(run, *nodes):
    ends = [event for event in run.events() if event.type == "node_end" and event.node in nodes]
    return [(end.node, end["error"]["type"] if "error" in end else "done") for end in ends]


def test_a_rejection_stops_a_node_that_waits_with_the_value_that_had_been_approved():
    nodes = [approval("ok"), pipeline("work", approval("inner"), text("pay")), approval("last")]
    run = flow(nodes, "start>ok.approved>work>end ok.approved>ok ok.rejected>last.approved>end").run("x")
    run = decide(run, ok=True)
    assert {interrupt.node for interrupt in run.interrupts} == {"ok", "inner"}
    run = decide(run, ok="I was wrong")
    assert [interrupt.node for interrupt in run.interrupts] == ["last"]
    run = decide(run, last=True)  # which replays the rejection
    assert (run.status, ends_of(run, "inner", "work")) == ("completed", [("inner", "cancelled"), ("work", "cancelled")])
    assert "pay" not in started(run)
    assert ['"ok" has since rejected' in notice for notice in run.notices] == [True]


def test_a_rejection_stops_a_node_that_is_busy_with_the_value_that_had_been_approved(database):
    busy, store = asyncio.Event(), open_store(database)

    async def slow() -> str:
        """Waits until it is cancelled."""
        busy.set()
        await asyncio.Event().wait()
        return "late"

    async def scene():
        nodes = [approval("ok"), pipeline("work", call("slow", "slow"), text("pay"))]
        runner = Runner(store, toolbox([slow]))
        run = await runner.start(raw(nodes, "start>ok.approved>work>end ok.approved>ok ok.rejected>end"), "x")
        first = await runner.wait(run)
        await runner.decide(first.interrupts[0].id, Decision(decision="approve"))
        async with aclosing(runner.watch(run)) as events:
            second = await anext(event async for event in events if event.get("path") == "ok#2" and "id" in event)
        await busy.wait()
        await runner.decide(second["id"], Decision(decision="reject"))
        result = await runner.wait(run)
        await runner.close()
        return result

    result = asyncio.run(scene())
    assert (result.status, result.output) == ("completed", {"value": "x", "comment": ""})
    assert "pay" not in [event.get("node") for event in store.journal.read(result.run)]
