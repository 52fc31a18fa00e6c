import asyncio
import json
import math
import runpy

import pytest

from engine import WaylineError, tool
from engine.blocking import block_on
from engine.connectors.models.connection import ModelConnection
from engine.examples import examples
from engine.runtime.definition.tools import toolbox
from engine.services import LOCAL_USER as ME
from engine.services import Services
from engine.services.evaluations import Confusion, EvaluationRequest, RowFilter, Variant
from engine.sheets import read_sheet
from engine.store import open_store
from engine.workbench.evaluations.digests import content_digest, scorers_digest
from tests.support.evaluations import CORRECT, echo
from tests.support.flows import agent, approval, call, node, raw, text
from tests.support.model_server import Reply

TABLE = "q,wanted\na,a\nb,B\nc,C\n"


class Lab:
    """Evaluations of a saved flow."""

    def __init__(self, database, tools=()):
        self.services, self.store = Services(database, toolbox(tools)), open_store(database)
        self.evaluations, self.flow = self.services.evaluations, self.store.flows.create(raw([])).id

    def request(self, *flows, table=TABLE, column="q", **options):
        variants = [Variant(file=flow, name=f"v{number}") for number, flow in enumerate(flows)]
        return EvaluationRequest(variants, sheet=read_sheet("t.csv", table.encode()), column=column, **options)

    def run(self, *flows, **options):
        async def finish():
            id = await self.evaluations.start(ME, self.flow, self.request(*flows, **options))
            await (await self.evaluations.resume(ME, id))
            return id

        self.id = block_on(finish)
        return self.evaluations.summary(ME, self.id)

    def rows(self, **filter):
        return self.evaluations.rows(ME, self.id, RowFilter(**filter)).rows


@pytest.fixture
def lab(database):
    return Lab(database)


def judged(*nodes, **top):
    return echo("{{ input }}", {"name": "good", "flow": "judge"}, flows={"judge": raw(list(nodes))}, **top)


@pytest.mark.usefixtures("on_both_databases")
def test_variants_are_compared_by_the_firsts_scorers_and_outlive_their_runs(lab, monkeypatch):
    other = echo("{{ {'a': 'a', 'b': 'B', 'd': 'x'}[input] }}", {"name": "other", "score": "true"})
    first, second = lab.run(echo(), other, table=TABLE + "d,D\n")
    monkeypatch.setattr("engine.store.runs.retention._cutoff", lambda days: math.inf)
    assert lab.store.retention.prune(1) == 8
    assert lab.evaluations.summary(ME, lab.id) == [first, second]
    assert [(v.rows, v.failed, v.changed, v.scores["correct"].mean) for v in (first, second)] == [
        (4, 0, 0, 0.25),
        (4, 1, 3, 0.5),
    ]
    assert second.against_first["correct"].text == (
        "Against v0, v1 is better on 1 row and worse on 0. That could be chance (p = 1)."
    )
    shown = {show: [row.input for row in lab.rows(show=show)] for show in ("all", "better", "worse", "failed", "wrong")}
    assert shown == {"all": [*"bcda"], "better": ["b"], "worse": [], "failed": ["c"], "wrong": [*"bcd"]}
    matrix = lab.evaluations.confusion(ME, lab.id, 1)["correct"]
    assert matrix.labels == ["B", "a", "C", "D", "x", "(failed)"] and matrix.counts[2] == [0, 0, 0, 0, 0, 1]
    assert [row.cells for row in lab.rows(variant=1, expected="D", predicted="x")] == [{"q": "d", "wanted": "D"}]
    line = json.loads(lab.evaluations.results_file(ME, lab.id, "jsonl").splitlines()[1])
    assert [line[name] for name in ("q", "v0: output", "v0: correct", "v1: correct")] == ["b", "b", 0, 1]
    lab.evaluations.delete(ME, lab.id)
    assert lab.evaluations.recent(ME, lab.flow, 10) == []


def test_a_scorer_that_gives_no_score_is_reported_and_counts_as_zero(lab):
    causes = {
        "output": 'gave the text "a".',
        "'true'": 'gave the text "true".',
        "1.5": "gave 1.5.",
        "-1": "gave -1.",
        "none": "gave null.",
        "[true]": "gave [true].",
        "'nan' | float": "The scorer",
        "output.missing": "failed. The template",
    }
    scorers = [{"name": score, "score": f"true if input == 'c' else ({score})"} for score in causes]
    [variant] = lab.run(echo("{{ input }}", *scorers))
    for name, cause in causes.items():
        score = variant.scores[name]
        assert (score.mean, score.failed, cause in score.errors[0].message) == (1 / 3, 2, True), score
    assert (variant.failed, [row.input for row in lab.rows(show="unscored")]) == (0, ["a", "b"])


def test_a_schema_and_a_label_column_score_json_in_text(lab):
    shape = {"name": "shape", "output_schema": {"type": "object", "required": ["n"]}}
    loose = {"name": "loose", "score": "row.wanted in output", "label": "wanted"}
    table = 'q,Wanted\n"{""n"": 1}",n\n{},n\nno,no\n'
    [variant] = lab.run(echo("{{ input }}", shape, loose), table=table)
    assert (variant.scores["shape"].mean, variant.scores["loose"].mean) == (1 / 3, 2 / 3)
    assert "'n' is a required property" in lab.rows()[1].results[0].scores["shape"].reason
    assert lab.evaluations.confusion(ME, lab.id, 0) == {
        "loose": Confusion(["n", "no", '{"n": 1}', "{}"], [[0, 0, 1, 1], [0, 1, 0, 0], [0] * 4, [0] * 4])
    }


def test_a_judge_may_answer_in_text_and_judges_an_output_once(lab, model):
    answers = {"a": "True.", "b": " 0.5\n", "c": '```json\n{"score": 0.25, "reason": "Rude"}\n```', "d": "Fine, 1"}
    model.answer = lambda request: answers[request.question]
    flow = judged(agent("j", input="{{ output }}", instructions="{{ row.wanted }} {{ input }}"), model="openai/gpt-4o")
    first, second = lab.run(flow, echo("{{ input | trim }}"), table=TABLE + "d,D\n")
    scores = [row.results[1].scores["good"] for row in lab.rows()]
    assert [(score.value, score.reason) for score in scores] == [(1, None), (0.5, None), (0.25, "Rude"), (0, None)]
    assert 'gave the text "Fine, 1"' in scores[3].error and first.scores == second.scores
    assert second.against_first["good"].text.endswith("But the scorer failed on 1 row, and each failure counts as 0.")
    assert [request.body["model"] for request in model.requests] == ["gpt-4o"] * 4
    assert first.judging_cost == second.judging_cost == lab.evaluations.get(ME, lab.id).cost > 0


def test_the_gallerys_scored_example_is_scored_by_its_rule_and_by_its_judge(lab, model):
    replies = {"a": "We refund it.", "b": "word " * 61, "c": "We will check."}
    model.answer = lambda request: (
        replies.get(request.question) or json.dumps({"reason": "Read.", "score": "refund" not in request.question})
    )
    lab.run(examples()["scored"] | {"model": "openai/gpt-4o"})
    scores = [row.results[0].scores for row in lab.rows()]
    assert [(score["short"].value, score["no_promise"].value) for score in scores] == [(1, 0), (0, 1), (1, 1)]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("wait", "w", seconds=4, timeout=0.01), text("yes", "true")], 'no answer from its judge. Wait "w"'),
        ([node("wait", "w", seconds=30, timeout=1), text("yes", "true")], 'Wait "w" timed out after 1 s'),
        ([text("yes", "true"), approval("ok")], "asks a person, which a judge cannot do"),
    ],
)
def test_a_judge_that_times_out_or_asks_someone_passes_nothing(lab, nodes, cause):
    score = lab.run(judged(*nodes))[0].scores["good"]
    assert (score.mean, score.failed, cause in score.errors[0].message) == (0, 3, True), score


@pytest.mark.parametrize(
    ("flow", "column", "message"),
    [
        (echo("x", {"name": "s", "score": "'a' in row.wantd"}), "q", 'scorer "s" needs the column "wantd".*"wanted"'),
        (echo("x", {"name": "s", "score": r'row["a \"b\""]'}), "q", 'needs the column "a "b""'),
        (echo("x", {"name": "s", "score": "true", "label": "kind"}), "q", 'needs the column "kind"'),
        (judged(text("j", "{{ input.row.rubric }}")), "q", 'scorer "good" needs the column "rubric"'),
        (judged(text("i"), text("j", "{{ row['a b'] }}")), "q", 'scorer "good" needs the column "a b"'),
        (echo("{{ input.text }}"), None, 'The input of v0 needs the column "text"'),
        (echo(input_schema={"type": "object", "required": ["text"]}), None, "'text' is a required property"),
        (echo(), "text", 'no column "text"'),
        (raw([text("t")]), "q", "v0 has no scorers"),
        (judged(agent("j")), "q", 'The judge of "good" needs a model'),
        (judged(call("j", "absent")), "q", 'judge of "good".*needs the tool "absent"'),
    ],
)
def test_what_cannot_be_scored_is_refused_before_anything_runs(lab, flow, column, message):
    with pytest.raises(WaylineError, match=message):
        lab.run(flow, column=column)
    assert lab.evaluations.recent(ME, lab.flow, 10) == []


def test_a_column_that_a_template_can_do_without_need_not_exist(lab):
    flow = echo("{{ input.q }}{{ input.tail | default('') }}", {"name": "s", "score": "row.get('x', 'a') == output"})
    assert lab.run(flow, column=None)[0].scores["s"].mean == 1 / 3


def test_notes_warn_of_empty_answers_and_of_answers_that_the_model_is_sent(lab, model):
    def notes(flow, **options):
        request = lab.request(flow, **options)
        lab.evaluations.estimate(ME, lab.flow, request)
        return request.sheet.notes

    asking = raw([agent("a")], scorers=[CORRECT])
    assert notes(asking) == notes(echo(), column=None) == []
    assert '"wanted", which a model is also sent' in notes(asking, column=None)[0]
    assert notes(echo(), table=TABLE + "d,\n") == [
        'The scorer "correct" reads "wanted", which is empty in 1 of 4 rows.'
    ]


def test_a_command_carries_on_only_with_the_same_tools_and_models(database, tmp_path):
    def evaluation(answer):
        (file := tmp_path / "tools.py").write_text(f"ANSWER = {answer}\ndef look(value):\n    return ANSWER\n")
        lab = Lab(database, [runpy.run_path(str(file))["look"]])
        request = lab.request(raw([call("c", "look"), agent("a")], scorers=[CORRECT], model=small))
        return lab.evaluations.create_or_find(ME, lab.evaluations.prepare(ME, None, request)[0])

    def connect(model, port):
        connection = ModelConnection.create("ollama", model, f"http://127.0.0.1:{port}")
        open_store(database).connections.save(connection)
        return connection.name

    small = connect("small", 9)
    first = evaluation(1)
    connect("unused", 9)
    assert evaluation(1) == first != evaluation(2)
    connect("small", 10)
    assert evaluation(1) != first


@pytest.mark.usefixtures("on_both_databases")
def test_no_evaluation_shows_a_projects_rows_outside_it(lab):
    projects = lab.services.projects
    projects.add(ME, "payroll")
    dataset = lab.services.datasets.create(ME, "Wages", lab.request().sheet, project="payroll").id
    with pytest.raises(WaylineError, match="A file is in no project"):
        lab.evaluations.prepare(ME, None, EvaluationRequest([Variant(file=echo())], dataset))
    projects.move(ME, lab.flow, "payroll")
    lab.run(echo())
    lab.services.flows.delete(ME, lab.flow)  # or its copy of the rows would outlast the project
    assert (lab.evaluations.exists(ME, lab.id), lab.store.evaluations.outcomes(lab.id)) == (False, {})


@pytest.mark.usefixtures("on_both_databases")
def test_a_stopped_evaluation_keeps_its_runs_and_resumes_without_repeating_or_retrying(database, monkeypatch):
    calls, reached, released = [], asyncio.Event(), asyncio.Event()

    @tool(read_only=True)
    async def note(text: str):
        calls.append(text)
        if text == "a":
            raise ValueError("Bad luck")
        return text

    @tool(read_only=True)
    async def hold(text: str):
        reached.set()
        await released.wait()
        return text.upper()

    lab = Lab(database, [note, hold])
    request = lab.request(raw([call("n", "note"), call("h", "hold")], scorers=[CORRECT]), concurrency=1)
    monkeypatch.setattr("engine.store.runs.retention._cutoff", lambda days: math.inf)

    async def stop_and_resume():
        id = await lab.evaluations.start(ME, lab.flow, request)
        await reached.wait()
        await lab.evaluations.stop(ME, id)
        stopped, pruned = lab.evaluations.get(ME, id), lab.store.retention.prune(1)
        released.set()
        await (await lab.evaluations.resume(ME, id))
        return id, (stopped.status, stopped.done, pruned)

    id, when_stopped = block_on(stop_and_resume)
    [variant] = lab.evaluations.summary(ME, id)
    assert (when_stopped, calls, lab.evaluations.get(ME, id).status) == (("stopped", 1, 0), ["a", "b", "c"], "done")
    assert (variant.failed, variant.scores["correct"].mean) == (1, 2 / 3)


def test_the_estimate_goes_by_history_or_else_by_prices_and_admits_ignorance(lab, model):
    model.answer = lambda request: Reply("a", usage={"prompt_tokens": 1000, "completion_tokens": 1000})
    priced, unpriced = (raw([agent("a")], scorers=[CORRECT], model=name) for name in ("openai/gpt-4o", "openai/own"))

    def estimate(flow, **options):
        return lab.evaluations.estimate(ME, lab.flow, lab.request(flow, **options))

    assert (estimate(echo()).cost, estimate(priced).basis, model.requests) == (0, "prices", [])
    assert (estimate(unpriced).cost, "no list price for openai/own" in estimate(unpriced).text) == (None, True)
    past = lab.store.flows.save(lab.flow, priced, 1).id
    run = block_on(lambda: lab.services.runs.start(ME, past, "draft", "x"))
    cost = block_on(lambda: lab.services.runs.wait(ME, run)).cost
    assert (estimate(priced).basis, estimate(priced).cost) == ("history", pytest.approx(3 * cost))
    model.answer = lambda request: Reply("a", usage={"prompt_tokens": 10, "completion_tokens": 10})
    [variant] = lab.run(priced)
    twice = estimate(priced, table=TABLE + "d,d\ne,e\nf,f\n")
    assert (twice.basis, twice.cost) == ("history", pytest.approx(2 * variant.cost)) and variant.cost > 0
    cheap = priced | {"model": "openai/gpt-4o-mini"}
    lab.run(cheap)
    assert estimate(cheap).text == "It will cost under $0.0001, going by earlier runs."


def test_digests_tell_a_change_of_the_flow_from_one_of_its_scorers_or_its_layout():
    flow = judged(text("j", "true"))
    changes = [flow | {"layout": {"t": [1, 2]}}, flow | {"scorers": [CORRECT]}, flow | {"model": "openai/other"}]
    same = [(content_digest(c) == content_digest(flow), scorers_digest(c) == scorers_digest(flow)) for c in changes]
    assert same == [(True, True), (True, False), (False, False)]
    assert scorers_digest(judged(text("j", "false"))) != scorers_digest(flow)
