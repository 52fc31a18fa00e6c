import asyncio

import pytest

from tests.support.flows import agent, approval, call, flow, frame, node, pipeline, raw, started, text


def test_parallel_results_are_in_step_order_whichever_ends_first(bench):
    run = flow([frame("parallel", "p", call("slow", "hold"), call("quick", "release"))]).run("x", tools=bench.tools)
    assert (run.output, bench.log) == (["x", "released x"], ["released x", "x"])


@pytest.mark.parametrize("kind", ["parallel", "map"])
def test_concurrency_is_a_limit_that_is_reached(kind):
    busy, peaks = [], []

    async def work(item):
        busy.append(item)
        while max(peaks, default=0) < 3:
            peaks.append(len(busy))
            await asyncio.sleep(0.001)
        peaks.append(len(busy))
        busy.pop()

    steps = [call(f"s{index}", "work") for index in range(9 if kind == "parallel" else 1)]
    assert flow([frame(kind, "f", *steps, concurrency=3)]).run(list(range(9)), tools=[work]).output == [None] * 9
    assert max(peaks) == 3


def test_in_a_race_the_first_success_wins_and_the_rest_are_cancelled(bench):
    race = frame("parallel", "p", text("bad", "{{ no }}"), call("slow", "hold"), call("ok", "note"), wait="first")
    assert flow([race]).run("x", tools=bench.tools).output == "x"
    assert bench.cancelled == ["x"]


def test_a_race_that_nobody_wins_gives_every_reason():
    error = flow([frame("parallel", "p", text("a", "{{ one }}"), text("b", "{{ two }}"), wait="first")]).run().error
    assert (error.node, "one" in error.message, "two" in error.message) == ("p", True, True)


@pytest.mark.parametrize(
    ("until", "output"), [("output | length >= 2", "12"), ("round == 3", "123"), ("false", "1234")]
)
def test_a_loop_ends_when_its_condition_holds_or_its_rounds_run_out(until, output):
    run = flow([frame("loop", "l", text("t", "{{ input }}{{ round }}"), until=until, max_rounds=4)]).run("")
    assert run.output == output
    assert [event["count"] for event in run.events() if event.type == "progress"] == list(map(int, output))


def test_a_resumed_loop_does_not_judge_its_past_rounds_by_todays_state():
    count = node("set", "count", values={"n": "{{ state.n + 1 }}"})
    run = flow([frame("loop", "l", count, approval("ok"), until="state.n >= 2")], state={"n": 0}).run("x")
    assert run.approve().approve(value="second round").output == "second round"


def test_each_item_of_a_map_has_its_own_nodes_and_sees_those_outside(bench):
    steps = [text("a", "{{ item }}"), call("n", "note"), text("b", "{{ index }}{{ nodes.a }}{{ nodes.outer }}")]
    nodes = [text("outer", "!"), frame("map", "m", *steps, over="{{ run.input.items }}")]
    assert flow(nodes).run({"items": ["x", "y"]}, tools=bench.tools).output == ["0x!", "1y!"]


def test_a_map_of_anything_but_a_list_fails_and_a_failure_names_its_item():
    each = flow([frame("map", "m", text("t", "{{ item.n }}"))])
    assert (each.run([]).output, each.run("abc").error.node) == ([], "m")
    assert "index 1" in each.run([{"n": 1}, {}]).error.message


def test_items_that_wait_for_a_person_do_not_hold_up_the_others():
    run = flow([frame("map", "m", approval("ok"), concurrency=1)]).run(["a", "b", "c"])
    assert [asked.value for asked in run.interrupts] == ["a", "b", "c"]
    for asked in reversed(run.interrupts):
        run = run.approve(asked.id, value=asked.value.upper())
    assert run.output == ["A", "B", "C"]


def test_one_rejected_item_withdraws_the_others_approvals():
    run = flow([frame("map", "m", approval("ok"))], "start>m.rejected>end").run(["a", "b"])
    run = run.reject(run.interrupts[1].id)
    assert (run.status, run.output["value"], run.interrupts) == ("completed", "b", [])


def test_an_agent_starts_fresh_for_each_item(model):
    model.answer = lambda request: "ok"
    flow([frame("map", "m", agent("a"), concurrency=1)]).run(["x", "y"])
    assert [len(request.body["messages"]) for request in model.requests] == [1, 1]


def test_a_sub_flow_shares_state_and_has_its_own_nodes():
    inner = raw(
        [text("a", "{{ nodes.a | default('own') }}{{ state.x }}{{ state.y }}", save_as="z")], state={"x": 0, "y": 2}
    )
    nodes = [text("a", "outer"), node("flow", "f", flow="s"), text("b", "{{ nodes.a }} {{ state.z }}")]
    run = flow(nodes, flows={"s": inner}, state={"x": 1}).run()
    assert run.output == "outer own12"
    assert [(e.path, e.get("within")) for e in run.events() if e.type == "node_start"][2] == ("f#1/a#1", "f")


def test_a_sub_flows_agents_use_its_model(model):
    model.answer = lambda request: "ok"
    flows = {"own": raw([agent("a")], model="openai/inner"), "plain": raw([agent("a")])}
    flow([node("flow", "f", flow="own"), node("flow", "g", flow="plain")], flows=flows, model="openai/outer").run()
    assert [request.body["model"] for request in model.requests] == ["inner", "outer"]


KINDS = ["pipeline", "parallel", "loop", "map", "flow"]


@pytest.mark.parametrize("outer", KINDS)
@pytest.mark.parametrize("inner", KINDS)
def test_any_kind_nests_in_any_other_and_pauses_there(outer, inner):
    flows, step = {}, pipeline("core", approval("ok"), text("t"))
    for id, kind in (("inner", inner), ("outer", outer)):
        fields = {"loop": {"max_rounds": 1}, "map": {"over": ["{{ input }}"]}}.get(kind, {})
        flows |= {id: raw([step])} if kind == "flow" else {}
        step = node("flow", id, flow=id) if kind == "flow" else frame(kind, id, step, **fields)
    run = flow([step], flows=flows).run("x").approve()
    lists = sum(kind in ("parallel", "map") for kind in (outer, inner))
    assert (str(run.output), started(run)) == (
        f"{'[' * lists}{repr('t(x)') if lists else 't(x)'}{']' * lists}",
        ["outer", "inner", "core", "ok", "t"],
    )


def test_a_loop_that_runs_out_of_rounds_says_so():
    def notices(until):
        run = flow([frame("loop", "l", text("t"), max_rounds=2, until=until)]).run("x")
        return [event["message"] for event in run.events() if event.type == "notice"]

    [notice] = notices("round > 5")
    assert "ran out of rounds" in notice
    assert not notices("round == 2")
