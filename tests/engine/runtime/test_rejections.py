"""A rejection never turns into a yes, whatever else happens at that moment."""

import time

import pytest

from engine import Context
from engine.store import open_store
from tests.support.flows import approval, call, flow, frame, node, pipeline, started, text
from tests.support.processes import eventually


@pytest.mark.parametrize("second_time", ["does not ask", "raises"])
def test_a_rejected_tool_does_not_get_to_run_again(second_time):
    calls = []

    def pay(text, ctx: Context):
        calls.append(text)
        assert len(calls) == 1 or second_time == "does not ask"
        return ctx.interrupt("ok?") if len(calls) == 1 else "paid"

    run = flow([call("t", "pay", fallback="anyway"), text("ship")]).run("x", tools=[pay]).reject()
    assert (run.error.type, calls) == ("rejected", ["x"])


@pytest.mark.parametrize("fields", [{"fallback": "anyway"}, {"retry": 1}, {}, {"wait": "first"}])
def test_a_rejection_that_came_just_before_a_siblings_end_counts(database, fields):
    store = open_store(database)

    def confirm(text, ctx: Context):
        return ctx.interrupt("ok?")

    def sibling(text):
        [(asked, _)] = eventually(lambda: store.interrupts.waiting(1))
        store.interrupts.decide(asked, {"decision": "reject", "comment": "", "by": "someone"})
        assert "wait" in fields

    both = frame("parallel", "p", pipeline("q", call("a", "confirm")), call("b", "sibling"), **fields)
    run = flow([both, text("ship")]).run(tools=[confirm, sibling], store=database)
    assert (run.error.type, "ship" in started(run)) == ("rejected", False)


def test_of_two_decisions_at_once_a_failure_does_not_hide_the_rejection(monkeypatch):
    fails = approval("a", expires_after=600, on_expiry="approve", output="{{ nope }}")
    run = flow([fails, approval("b", expires_after=600)], "start>a start>b").run()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 600)
    assert run.resume().error.type == "rejected"


def test_a_tool_goes_on_with_the_state_that_its_approver_was_shown():
    def pay(text, ctx: Context):
        ctx.interrupt({"pay": ctx.state["amount"]})
        return ctx.state["amount"]

    nodes = [call("t", "pay"), approval("later"), node("set", "raise", values={"amount": 9999})]
    run = flow(nodes, "start>t>end start>later.approved>raise", state={"amount": 5}).run(tools=[pay])
    run = run.approve("later").approve()
    assert (run.output, run.state) == (5, {"amount": 9999})


def test_an_interrupt_inside_once_does_not_answer_a_later_one():
    def thrice(text, ctx: Context):
        return [ctx.once("a", lambda: ctx.interrupt("1")), ctx.interrupt("2"), ctx.interrupt("3")]

    assert flow([call("t", "thrice")]).run(tools=[thrice]).answer("a").answer("b").answer("c").output == ["a", "b", "c"]
