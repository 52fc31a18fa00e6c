import pytest

from engine import FlowError, WaylineError
from tests.support.flows import agent, flow, router
from tests.support.model_server import INPUT_TOKENS


def test_it_sends_instructions_and_input_and_streams_the_answer(model):
    model.script("Dear Ann, hello")
    stream = flow([agent("a", instructions="Greet {{ input.name }}.", params={"temperature": 0})]).stream(
        {"name": "Ann"}
    )
    events = list(stream)
    [request] = model.requests
    assert (request.system, request.question, request.body["temperature"]) == ("Greet Ann.", '{"name": "Ann"}', 0)
    assert [event["text"] for event in events if event.type == "model_delta"] == ["Dear ", "Ann, ", "hello"]
    assert [e["tokens"] for e in events if e.type == "model_call"] == [{"input": INPUT_TOKENS, "output": 3}]
    assert stream.run.output == "Dear Ann, hello"


@pytest.mark.parametrize(
    ("flag", "own", "flows", "used"),
    [
        ("flag", "own", "flows", "flag"),
        (None, "own", "flows", "own"),
        (None, None, "flows", "flows"),
        (*[None] * 3, "scripted"),
    ],
)
def test_the_model_is_the_callers_the_nodes_the_flows_or_the_environments(model, flag, own, flows, used):
    flag, own, flows = (name and f"openai/{name}" for name in (flag, own, flows))
    model.script("ok")
    flow([agent("a", model=own)], model=flows).run(model=flag)
    assert model.requests[0].body["model"] == used


@pytest.mark.parametrize(("memory", "said"), [(True, ["go", "again", "again"]), (False, ["again"])])
def test_it_remembers_its_earlier_visits(model, memory, said):
    model.script("again", "done")
    flow([agent("a", memory=memory), router("r", done="done")], "start>a>r.done>end r.other>a").run("go")
    assert [message["content"] for message in model.requests[1].body["messages"]] == said


def test_with_no_model_the_flow_is_refused_before_its_first_step():
    with pytest.raises(WaylineError, match="WAYLINE_MODEL"):
        flow([agent("a")]).run()


def test_a_rehearsal_gives_the_sample_and_calls_no_model(model):
    run = flow([agent("a", sample="Hello {{ input }}")]).run("Ann", rehearse=True)
    assert (run.output, run.rehearsal, model.requests) == ("Hello Ann", True, [])


@pytest.mark.parametrize(
    "fields",
    [{"params": {"api_base": "http://127.0.0.1:1"}}, {"params": {"api_key": "k"}}, {"model": "x/http://127.0.0.1:1"}],
)
def test_a_file_cannot_choose_an_address_or_a_key(fields):
    with pytest.raises(FlowError):
        flow([agent("a", **fields)])
