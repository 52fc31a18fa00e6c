from functools import reduce

import pytest

from engine import FlowError, limits
from tests.support.flows import flow, frame, node, pipeline, raw, started, text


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
    ],
    ids=["steps", "sub-flows", "nodes"],
)
def test_a_flow_past_a_limit_is_refused(nodes, flows, words):
    with pytest.raises(FlowError, match=words):
        flow(nodes, flows=flows).run()


def test_a_map_past_its_limit_starts_no_item():
    run = flow([frame("map", "m", text("t"))]).run([0] * (limits.MAP_ITEMS + 1))
    assert ("limit is 100,000" in run.error.message, started(run)) == (True, ["m"])


def test_a_run_that_takes_too_many_steps_fails(monkeypatch):
    monkeypatch.setattr(limits, "STEPS", 50)
    assert flow([frame("loop", "l", text("t", "x"), max_rounds=99)]).run().error.type == "limit"


@pytest.mark.parametrize(
    "template", ["{{ input * 6 }}", "{% for i in range(9999) %}{{ input }}{% endfor %}", ["{{ input }}"] * 6]
)
def test_a_value_past_its_limit_fails_its_step(template):
    assert "larger than 5 MB" in flow([text("t", template)]).run("x" * 1_000_000).error.message
