import asyncio
import contextlib
import datetime
import sys
import threading

import pytest
from pydantic import BaseModel

from engine import Context, FlowError, Run, WaylineError, tool
from tests.support.flows import approval, call, flow, frame, text


def run_of(function, input="x", args=None, **fields):
    return flow([call("t", function.__name__, args, **fields)], state={"list": [1], "old": 0}).run(
        input, tools=[function]
    )


class Order(BaseModel):
    due: datetime.date


def test_arguments_and_results_follow_the_annotations():
    @tool
    def delay(order: Order, days: int = 1, schema: str = "") -> Order:
        return Order(due=order.due + datetime.timedelta(days))

    assert run_of(delay, {"due": "2030-01-01"}).output == {"due": "2030-01-02"}
    assert run_of(delay, "3", {"order": {"due": "2030-01-01"}, "days": "{{ input }}"}).output == {"due": "2030-01-04"}
    assert "order.due" in run_of(delay, {"due": "soon"}).error.message
    assert delay(Order(due="2030-01-01")).due.day == 2


def raises(text):
    raise KeyError("gone")


def exits(text):
    sys.exit(3)


async def cancels(text):
    raise asyncio.CancelledError


def refuses(text):
    raise WaylineError("no")


async def blocks(text):
    return flow([]).run()


def returns_a_set(text):
    return {1}


def returns_nan(text):
    return float("nan")


def spoils_state(text, ctx):
    ctx.state["file"] = sys.stdin


def hangs(text):
    threading.Event().wait()


async def hangs_and_will_not_stop(text):
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.sleep(600)
    await asyncio.sleep(2)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (raises, "raised KeyError: 'gone'"),
        (exits, "SystemExit"),
        (cancels, "CancelledError"),
        (refuses, "WaylineError: no"),
        (blocks, "flow.arun()"),
        (returns_a_set, "not JSON"),
        (returns_nan, "not JSON"),
        (spoils_state, "state.file is not JSON"),
        (hangs, "timed out"),
        (hangs_and_will_not_stop, "timed out"),
    ],
)
def test_a_bad_tool_fails_its_own_step_by_name(function, words):
    error = run_of(function, timeout=0.3 if words == "timed out" else None).error
    assert (error.node, function.__name__ in error.message, words in error.message) == ("t", True, True)


def test_a_tool_cannot_change_a_value_that_others_read():
    def spoil(items):
        items.append("spoiled")

    nodes = [text("a", [1]), call("t", "spoil"), text("b", "{{ nodes.a }}")]
    assert flow(nodes).run(tools=[spoil]).output == [1]


def test_changes_to_state_count_with_the_result_and_not_with_a_failure():
    def change(text, ctx: Context):
        ctx.state["list"].append(2)
        del ctx.state["old"]
        assert text == "x"

    assert run_of(change).state == {"list": [1, 2]}
    assert run_of(change, "fail", fallback="").state == {"list": [1], "old": 0}


@pytest.mark.parametrize("is_async", [False, True])
def test_interrupts_replay_and_once_does_not(is_async):
    reserved = []

    def reserve():
        reserved.append(1)
        return "seat 7"

    def plain(text, ctx: Context):
        return [ctx.once("reserve", reserve), ctx.interrupt({"draft": text}), ctx.interrupt("Sure?")]

    async def awaiting(text, ctx: Context):
        seat = await ctx.once("reserve", lambda: asyncio.to_thread(reserve))
        return [seat, ctx.interrupt({"draft": text}), ctx.interrupt("Sure?")]

    run = run_of(awaiting if is_async else plain)
    assert (run.interrupts[0].type, run.interrupts[0].value) == ("custom", {"draft": "x"})
    assert (run.answer(None).approve().output, reserved) == (["seat 7", None, "approve"], [1])


def test_a_tool_can_neither_swallow_its_interrupt_nor_take_a_rejection_for_a_yes():
    def careless(text, ctx: Context):
        with contextlib.suppress(BaseException):
            ctx.interrupt("May I?")
        return "done"

    run = run_of(careless, retry=2, fallback="anyway")
    assert run.status == "paused"
    assert run.reject().error.type == "rejected"


def test_the_key_is_stable_across_retries_and_differs_between_steps(bench):
    each = frame("map", "m", call("t", "flaky", {"text": "{{ item }}", "failures": 1}, retry=1))
    flow([each]).run(["a", "b"], tools=bench.tools)
    assert (len(bench.keys), len(set(bench.keys))) == (4, 2)


def test_a_sync_tool_that_timed_out_is_not_retried_while_its_thread_runs():
    calls, over = [], threading.Event()

    def slow(text):
        calls.append(text)
        return over.wait()

    run = run_of(slow, timeout=0.2, retry=2)
    assert (run.error.type, calls) == ("timeout", ["x"])
    over.set()


def test_a_flow_that_misuses_its_tools_is_refused_before_its_first_step(bench):
    for step, words in [
        (call("t", "noet"), 'Did you mean "note"'),
        (call("t", "note", {"txt": 1}), 'no argument "txt"'),
        (call("t", "flaky"), "needs args for: failures"),
    ]:
        with pytest.raises(FlowError, match=words):
            flow([call("first", "note"), step]).run(tools=bench.tools)
    assert bench.log == []


def test_a_process_without_the_tool_decides_nothing_but_can_cancel(bench, database):
    gated = flow([approval("ok"), call("t", "note")])
    paused = gated.run("x", tools=bench.tools, store=database)
    with pytest.raises(WaylineError, match="needs tools that were not given here: note"):
        Run.load(paused.id, store=database).approve()
    assert Run.load(paused.id, store=database, tools=bench.tools).approve().output == "x"
    assert Run.load(gated.run(tools=bench.tools, store=database).id, store=database).cancel().status == "cancelled"
