import pytest

from engine import WaylineError
from studio.editing.changes import Add, Delete
from studio.editing.field_edits import SetField
from tests.support.flows import node, raw, text


def send(tab, action, **content):
    return tab.send(tab.edit(action, content)).refusal


def save(tab, **content):
    if refusal := send(tab, "save scorer", **content):
        raise WaylineError(refusal)


def test_a_judge_is_edited_in_place_whatever_happens_to_the_scorers_round_it(opened):
    tab = opened(raw([text("a")]))
    save(tab, name="first", score="output == row.wanted")
    save(tab, name="polite", rubric="It is polite.", reference='the "right" answer')
    assert tab.problems == []
    assert 'input.row["the \\"right\\" answer"]' in tab.document.flows["Judge 1"].nodes[0].input

    inside = tab.another()
    inside.trail = tab.view["scorers"][1]["judge"]
    inside.trail = inside.view["trail"]  # as the page does
    assert {"output", "row"} <= set(inside.hints("judge").names) - set(tab.hints("a").names)
    send(tab, "remove scorer", name="first")
    save(tab, name="kind", replaces="polite")
    inside.do(SetField(node="judge", path=["instructions"], control="template", text="Is it kind?"))
    inside.do(SetField(node="", path=["name"], control="text", text="Manners"))
    assert [crumb.title for crumb in inside.view["crumbs"]] == ["Judge of kind"]
    assert (tab.raw()["scorers"], tab.problems) == ([{"name": "kind", "flow": "Judge 1"}], [])
    assert tab.document.flows["Judge 1"].nodes[0].instructions == "Is it kind?"

    send(tab, "remove scorer", name="kind")
    assert not {"scorers", "flows"} & tab.raw().keys()
    with pytest.raises(WaylineError, match="has been removed"):
        inside.do(Add(kind="wait"))
    tab.do("undo")
    assert inside.node("judge")["instructions"] == "Is it kind?"


@pytest.mark.parametrize("first", ["node", "scorer"])
def test_a_judge_that_a_node_runs_too_goes_with_the_last_of_the_two(opened, first):
    scorers, flows = [{"name": "s", "flow": "check"}], {"check": raw([text("t", "true")])}
    tab = opened(raw([node("flow", "f", flow="check")], scorers=scorers, flows=flows))
    removals = {"node": lambda: tab.do(Delete(nodes=["f"])), "scorer": lambda: send(tab, "remove scorer", name="s")}
    removals.pop(first)()
    assert list(tab.document.flows) == ["check"]
    removals.popitem()[1]()
    assert tab.document.flows == {}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"name": "same", "score": "true"}, '2 scorers have the name "same"'),
        ({"name": " ", "score": "true"}, "name is not valid"),
        ({"name": "new", "score": "output =="}, "not a valid expression"),
        ({"name": "new", "score": "outptu"}, 'Did you mean "output"'),
        ({"name": "new", "score": " "}, "nothing to score with"),
        ({"name": "new", "schema_text": "[1]"}, "schema is not valid"),
        ({"name": "new", "replaces": "gone", "score": "true"}, "renamed or removed"),
    ],
)
def test_a_scorer_that_could_not_work_is_refused_and_changes_nothing(opened, content, words):
    tab = opened(raw([text("a")], scorers=[{"name": "same", "score": "true"}]))
    before = tab.row.document
    with pytest.raises(WaylineError, match=words):
        save(tab, **content)
    assert tab.row.document == before


def test_a_broken_scorer_from_a_file_shows_its_problem_and_can_be_mended(opened):
    tab = opened(raw([text("a")], scorers=[{"name": "s", "flow": "gone", "label": "wanted"}]))
    [shown] = tab.view["scorers"]
    assert (shown["judge"], len(shown["problems"])) == ("", 1)
    save(tab, name="s", replaces="s", schema_text='{"type": "string"}')
    assert tab.raw()["scorers"] == [{"name": "s", "output_schema": {"type": "string"}, "label": "wanted"}]
    assert tab.problems == []


@pytest.mark.parametrize("scorers", ["text", [1], [{"score": "true"}], [{"name": "s", "score": "true", "wieght": 2}]])
def test_scorers_that_cannot_be_read_are_edited_as_json(opened, scorers):
    tab = opened(raw([text("a")], scorers=scorers))
    assert tab.problems
    [section] = [section for section in tab.view["forms"][""] if section["name"] == "scorers"]
    assert section["inputs"][0]["control"] == "json"
    tab.do(SetField(node="", path=["scorers"], control="json", text='[{"name": "s", "score": "true"}]'))
    assert (tab.problems, [scorer["name"] for scorer in tab.view["scorers"]]) == ([], ["s"])


def test_a_judge_is_given_the_chosen_model(opened):
    tab = opened(raw([text("a")]))
    with pytest.raises(WaylineError, match="model must be a model name"):
        save(tab, name="polite", rubric="It is polite.", model="two words")
    save(tab, name="polite", rubric="It is polite.", model="openai/strict")
    assert tab.document.flows["Judge 1"].nodes[0].model == "openai/strict"
