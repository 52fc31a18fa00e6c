"""A call that an earlier run has made is not made again."""

import asyncio
import itertools

import pytest

from engine import Context, File, tool
from engine.runs.containment.usage import usage_of
from engine.runs.runner import Runner
from tests.support.contained import contained, finished
from tests.support.flows import agent, call, frame, node, raw, text
from tests.support.model_server import Reply

PRICED = "openai/gpt-4o-mini"


@pytest.fixture
def numbered(model):
    numbers = itertools.count(1)
    model.answer = lambda request: f"answer {next(numbers)}"
    return model


@pytest.mark.usefixtures("on_both_databases")
def test_a_call_after_a_changed_step_is_paid_for_once_and_counts_for_both(store, numbered):
    old = raw([agent("a", instructions="Old.", output="same"), agent("b")], model=PRICED)
    new = raw([agent("a", instructions="New.", output="same"), agent("renamed")], model=PRICED)
    first = contained(store, old)
    second = contained(store, new, reuse=[first])
    assert (first.output, second.output, len(numbered.requests)) == ("answer 2", "answer 2", 3)
    alone, shared = usage_of(store, first.run), usage_of(store, second.run)
    assert (shared.cost, shared.tokens) == (pytest.approx(alone.cost), alone.tokens)
    assert second.cost == shared.paid == pytest.approx(alone.paid / 2)
    assert shared.paid > 0


def test_every_turn_of_an_agent_is_shared(store, model):
    sum = [("calculate", {"expression": "1 + 2"})]
    model.script(sum, sum, "Three.")  # the server repeats its call's id, so each run makes one up
    flow = raw([agent("a", tools=["calculate"])])
    assert contained(store, flow, reuse=[contained(store, flow)]).output == "Three."
    assert len(model.requests) == 3


def test_equal_calls_in_one_run_stay_apart(store, numbered):
    def sampling(times):
        return raw([frame("map", "m", agent("a"), over=["q"] * times)])

    first = contained(store, sampling(2))
    second = contained(store, sampling(3), reuse=[first])
    assert second.output == [*first.output, "answer 3"]
    assert contained(store, sampling(4), reuse=[first, second]).output == [*second.output, "answer 4"]


def test_only_the_model_that_answers_tells_calls_apart(store, numbered):
    first = contained(store, raw([agent("a")]))
    assert contained(store, raw([agent("a")]), reuse=[first], model="openai/other").output == "answer 2"
    assert (
        contained(store, raw([agent("a", model="openai/third")]), reuse=[first], model="openai/scripted").output
        == "answer 1"
    )


def test_a_resumed_run_does_not_use_an_answer_twice(store, model):
    flow = raw([agent("a", input="q"), agent("other"), agent("b", input="q")])
    model.script("one", Reply("No.", status=400), "fine", "two")
    first = contained(store, raw([agent("a", input="q")]))
    second = contained(store, flow, reuse=[first])
    assert second.status == "failed"
    assert finished(store, lambda runner: Runner.resume(runner, second.run)).output == "two"


def test_reads_and_tools_are_shared_with_their_changes_to_the_state(store, web):
    calls = []

    @tool(read_only=True)
    def look(value, ctx: Context):
        calls.append(value)
        ctx.state["seen"] = len(calls)

    steps = [node("http", "get", url=web.url), call("c", "look", input="v"), text("end_", "{{ state.seen }}")]
    first = contained(store, raw(steps), tools=[look])
    assert contained(store, raw([text("t"), *steps]), tools=[look], reuse=[first]).output == 1
    assert (len(web.requests), calls) == (1, ["v"])
    assert contained(store, raw(steps, state={"seen": 0}), tools=[look], reuse=[first]).output == 2


def test_a_result_with_a_file_is_made_anew_so_that_the_run_can_open_it(store):
    @tool(read_only=True)
    def download(value):
        return File("a.txt", "Hello")

    flow = raw([call("c", "download"), node("extract", "e")])
    assert contained(store, flow, tools=[download], reuse=[contained(store, flow, tools=[download])]).output == "Hello"


def test_with_effects_an_equal_write_is_made_once_and_a_read_after_another_is_made_anew(store, web):
    def write_and_read(body):
        return raw([node("http", "w", method="POST", url=web.url, body=body), node("http", "r", url=web.url)])

    first = contained(store, write_and_read("a"), effects=True)
    for body in "ab":
        contained(store, write_and_read(body), effects=True, reuse=[first])
    assert [(request.method, request.body) for request in web.requests] == [
        ("POST", "a"),
        ("GET", ""),
        ("POST", "b"),
        ("GET", ""),
    ]


def test_the_time_alone_counts_shared_calls_and_those_side_by_side_once(store):
    @tool(read_only=True)
    async def nap(value):
        await asyncio.sleep(0.2)

    flow = raw([frame("map", "m", call("c", "nap"), over=list(range(8)))])
    first = contained(store, flow, tools=[nap])
    second = contained(store, flow, tools=[nap], reuse=[first])
    events = store.journal.read(second.run)
    saved = usage_of(store, second.run).seconds - (events[-1]["time"] - events[0]["time"])
    assert 0.19 < saved <= usage_of(store, first.run).seconds + 0.01


def test_a_shared_call_beats_no_timeout_and_wins_no_race_that_it_would_have_lost(store):
    calls = []

    @tool(read_only=True)
    async def nap(seconds: float):
        calls.append(seconds)
        await asyncio.sleep(seconds)
        return seconds

    def after_first(step):
        return contained(store, raw([step]), tools=[nap], reuse=[first])

    slow = call("slow", "nap", input=0.5)
    first = contained(store, raw([slow]), tools=[nap])
    assert after_first(slow | {"timeout": 0.01}).error.type == "timeout"
    assert after_first(frame("parallel", "p", slow, node("wait", "w", seconds=0.01), wait="first")).output == "x"
    assert (after_first(slow | {"timeout": 60}).output, calls) == (0.5, [0.5])
