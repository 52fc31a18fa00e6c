import pytest

from engine import Flow
from engine.examples import examples
from engine.flow.writing import export
from tests.support.flows import agent, codes, flow, node, started, text


def supervisor(*calls, worker=None):
    boss = agent("boss", tools=["clerk"], handoffs=["peer"], sample_calls=list(calls), sample="{{ results }}")
    return flow([boss, worker or text("clerk"), agent("peer")], "start>boss>end")


def test_a_sample_call_with_no_args_passes_the_input_on():
    run = supervisor({"tool": "clerk"}).run("Pay", rehearse=True)
    assert (started(run), "clerk(Pay)" in run.output, run.notices) == (["boss", "clerk"], True, [])


def test_an_agent_says_why_it_calls_nothing():
    [notice] = supervisor().run("Pay", rehearse=True).notices
    assert "none of its tools has a sample call" in notice
    clerk = text("clerk", parameters={"type": "object", "required": ["sum"]})
    [notice] = supervisor({"tool": "clerk"}, worker=clerk).run("Pay", rehearse=True).notices
    assert 'do not fit "clerk"' in notice


def test_a_sample_call_must_name_what_its_agent_can_call():
    [problem] = supervisor({"tool": "clerc"}, {"tool": "transfer_to_peer"}).check()
    assert (problem.severity, problem.code, '"clerk"' in problem.message) == ("warning", "unknown-sample-call", True)
    server = node("mcp", "clerk", server="sample-clock")
    assert codes(supervisor({"tool": "anything"}, worker=server)) == set()
    assert codes(supervisor({"tool": "anything"}, worker=server | {"tools": ["now"]})) == {
        ("unknown-sample-call", "boss")
    }


@pytest.mark.parametrize("name", examples())
def test_no_example_is_told_of_its_sample_calls(name):
    example = Flow.from_json(export(examples()[name]))
    run = example.run(examples()[name]["input_schema"]["examples"][0], rehearse=True)
    assert [text for text in (*run.notices, *(p.message for p in example.check())) if "sample call" in text] == []
