import pytest

from engine import WaylineError
from tests.support.flows import flow, frame, node, text


@pytest.mark.parametrize(
    ("fields", "edges", "output"),
    [
        ({}, "start>a>j>end", {"a": {"k": 1}}),
        ({"as": "list"}, "start>a>j>end", [{"k": 1}]),
        ({"as": "list"}, "start>a start>b>j a>j>end", ["B", {"k": 1}]),
        ({"as": "text"}, "start>a>j>end start>b>j", '{"k": 1}\n\nB'),
        ({"as": "text", "separator": ""}, "start>a>j>end start>b>j", '{"k": 1}B'),
    ],
)
def test_join_gives_its_shape_in_edge_order_even_for_one_value(fields, edges, output):
    assert flow([text("a", {"k": 1}), text("b", "B"), node("join", "j", **fields)], edges).run().output == output


def test_set_loses_no_update_between_branches_and_passes_its_input_on():
    count = node("set", "s", values={"n": "{{ state.n + 1 }}", "before": "{{ state.n }}"})
    run = flow([frame("map", "m", count, concurrency=50)], state={"n": 0}).run(list(range(200)))
    assert (run.output, run.state) == (list(range(200)), {"n": 200, "before": 199})


def test_a_question_stays_open_until_an_answer_fits():
    run = flow([node("ask", "q", question="How many {{ input }}?", schema={"type": "integer"})]).run("eggs")
    assert (run.interrupts[0].type, run.interrupts[0].message) == ("ask", "How many eggs?")
    with pytest.raises(WaylineError, match="not of type 'integer'"):
        run.answer("many")
    with pytest.raises(WaylineError, match="nothing to approve"):
        run.approve()
    assert run.answer(0).output == 0


def test_a_question_can_be_declined():
    assert flow([node("ask", "q", fallback="anyway")]).run("x").reject().error.type == "rejected"
