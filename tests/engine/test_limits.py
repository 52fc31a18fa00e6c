from functools import reduce

import pytest

from engine import Context, FlowError, WaylineError, limits
from engine.flow.reading import read
from engine.flow.writing import export
from tests.support.flows import call, flow, frame, node, pipeline, raw, started, text


def nested(depth):
    return reduce(lambda inner, n: pipeline(f"p{n}", inner), range(depth - 1), text("t"))


def test_nesting_works_up_to_its_limit():
    assert flow([nested(limits.NESTING)]).run("x").output == "t(x)"


@pytest.mark.parametrize(
    ("nodes", "flows", "words"),
    [
        ([nested(limits.NESTING + 1)], {}, "nested more than 30"),
        (
            [node("flow", "f", flow="0")],
            {str(n): raw([node("flow", "f", flow=str(n + 1))]) for n in range(2000)} | {"2000": raw([])},
            "nested more",
        ),
        ([text(f"t{n}") for n in range(limits.NODES + 1)], {}, "more than 20,000 nodes"),
        ([text("t", "{{ '}}' " + "+1" * 30_000 + " }}")], {}, "in one tag"),
    ],
    ids=["steps", "sub-flows", "nodes", "template"],
)
def test_a_flow_past_a_limit_is_refused(nodes, flows, words):
    with pytest.raises(FlowError, match=words):
        flow(nodes, flows=flows).run()


def test_a_map_past_its_limit_starts_no_item():
    run = flow([frame("map", "m", text("t"))]).run([0] * (limits.MAP_ITEMS + 1))
    assert ("limit is 100,000" in run.error.message, started(run)) == (True, ["m"])


def test_a_map_that_would_take_too_many_steps_starts_no_item(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 50)
    run = flow([frame("map", "m", text("a"), text("b"))]).run([0] * 30)
    assert ("past its 50 steps" in run.error.message, started(run)) == (True, ["m"])


@pytest.mark.parametrize(
    ("nodes", "edges"),
    [
        ([text("a"), text("b"), text("j", "x")], "start>a>j>end start>b>j"),
        ([text("a"), text("b")], "start>a>end start>b>end"),
        ([text("a", save_as="a"), text("b", save_as="b")], None),
    ],
    ids=["join", "output", "state"],
)
def test_values_that_are_too_large_together_fail_the_run(nodes, edges, monkeypatch):
    monkeypatch.setattr(limits, "COMBINED_BYTES", 1500)
    assert flow(nodes, edges).run("x" * 500).status == "completed"
    assert flow(nodes, edges).run("x" * 1000).error.type == "limit"


def test_a_run_that_records_too_much_fails(monkeypatch):
    monkeypatch.setattr(limits, "RUN_BYTES", 100_000)
    run = flow([frame("loop", "l", text("t", "{{ input }}."), max_rounds=999)]).run("x" * 1000)
    assert (run.error.type, len(started(run)) < 200) == ("limit", True)


def test_a_run_that_takes_too_many_steps_fails(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 50)
    assert flow([frame("loop", "l", text("t", "x"), max_rounds=99)]).run().error.type == "limit"


@pytest.mark.parametrize(
    "template", ["{{ input * 6 }}", "{% for i in range(9999) %}{{ input }}{% endfor %}", ["{{ input }}"] * 6]
)
def test_a_value_past_its_limit_fails_its_step(template):
    assert "larger than 5 MB" in flow([text("t", template)]).run("x" * 1_000_000).error.message


@pytest.mark.parametrize(
    ("schema", "words"),
    [({"pattern": "^(a+)+$"}, "does not match"), ({"$ref": "#/required", "required": ["a"]}, "cannot be applied")],
)
def test_a_hostile_schema_is_answered_in_words(schema, words):
    with pytest.raises(WaylineError, match=words):
        flow([text("t")], input_schema=schema).run("a" * 9999 + "!")


def test_a_file_within_the_limit_stays_so_when_exported():
    document = raw([text("t", [[[[[[[0]]]]]]] * 40_000)])
    assert read(export(document))["nodes"] == document["nodes"]


def test_state_that_grows_costs_the_journal_only_what_is_new():
    def log(text, ctx: Context):
        ctx.state["log"].append(text)
        return text

    steps = [call("t", "log"), node("set", "s", values={"all": "{{ state.all }}{{ input }}"})]
    run = flow([frame("loop", "l", *steps, max_rounds=200)], state={"log": [], "all": ""}).run("x" * 100, tools=[log])
    assert run.state == {"log": ["x" * 100] * 200, "all": "x" * 20_000}
    assert len(str(run.events())) < 200 * 4000
