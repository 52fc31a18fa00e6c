import json

import jsonschema
import pytest

from engine import Agent, Flow, Scorer, Template
from engine.flow.checks import check
from engine.flow.schema import flow_schema
from tests.support.evaluations import CORRECT, echo
from tests.support.flows import agent, call, flow, raw, text


@pytest.mark.parametrize(
    ("scorers", "message"),
    [
        ([CORRECT, CORRECT], '2 scorers have the name "correct".'),
        ([{"name": "a"}], "has nothing to score with"),
        ([{"name": "a", "score": "true", "flow": "judge"}], 'has "score" and "flow". Keep one'),
        ([{"name": "a", "score": "output =="}], "not a valid expression"),
        ([{"name": "a", "score": "outpt == 1"}], 'reads "outpt", which a scorer cannot see. Did you mean "output"?'),
        ([{"name": "a", "flow": "jugde"}], 'Did you mean "judge"?'),
        ([{"name": "a", "output_schema": {"type": "nothing"}}], "not a valid JSON Schema"),
        ([{"score": "true"}], 'needs the field "scorers[0].name"'),
    ],
)
def test_a_bad_scorer_is_an_error_of_its_flow(scorers, message):
    [problem] = check(echo("x", *scorers, flows={"judge": raw([text("j")])}))[1]
    assert (problem.severity, message in problem.message) == ("error", True), problem.message


def test_an_ordinary_run_needs_neither_the_model_nor_the_tools_of_a_judge():
    judge = raw([agent("a"), call("c", "absent")])
    scored = flow([text("t")], scorers=[{"name": "good", "flow": "judge"}], flows={"judge": judge})
    assert (scored.check(tools=[]), scored.run("x").output) == ([], "t(x)")


def test_scorers_built_in_python_make_a_file_that_fits_the_schema_and_reads_back():
    scorers = [Scorer(name="kind", flow=Flow.sequence(Agent(id="a"))), Scorer(name="shape", output_schema=int), CORRECT]
    written = Flow.sequence(Template(id="t", template="x"), scorers=scorers).to_json()
    jsonschema.validate(json.loads(written), flow_schema())
    assert json.loads(written)["scorers"] == [
        {"name": "kind", "flow": "judge"},
        {"name": "shape", "output_schema": {"type": "integer"}},
        CORRECT,
    ]
    assert (Flow.from_json(written).to_json(), Flow.from_json(written).check()) == (written, [])
