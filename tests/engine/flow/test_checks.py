import pytest

from engine import FlowError
from engine.examples import examples
from engine.flow.checks import check
from tests.support.flows import agent, approval, codes, flow, frame, node, pipeline, raw, router, text

A, B = text("a"), text("b")
GATE = raw([approval("ok")])


def use(name):
    return node("flow", "f", flow=name)


@pytest.mark.parametrize(
    ("code", "where", "words", "document"),
    [
        ("invalid-field", "a", 'Did you mean "instructions"? A newer', raw([agent("a", instrucions="x")])),
        ("invalid-field", "a", '("yes"): it must be true or false', raw([agent("a", memory="yes")])),
        ("invalid-field", "a", 'needs the field "template"', raw([node("template", "a")])),
        ("invalid-field", "a-b", "letters, digits and _", raw([text("a-b")])),
        ("invalid-field", "r", "cannot be a step", raw([pipeline("p", router("r", x="x"))])),
        ("unknown-kind", "a", 'Did you mean "agent"', raw([node("agnet", "a")])),
        ("duplicate-id", "a", "2 nodes", raw([A, pipeline("p", A)])),
        ("unknown-node", "a", '"nope"', raw([A], "start>a>nope")),
        ("unknown-node", None, 'inside "p"', raw([pipeline("p", A)], "start>p start>a")),
        ("unknown-port", "ok", 'needs a "port"', raw([approval("ok")], "start>ok>end")),
        ("unknown-port", "ok", 'Did you mean "approved"', raw([approval("ok")], "start>ok.aproved>end")),
        ("no-start", None, '"start"', raw([A], "a>end")),
        ("no-exit", "a", "no way out", raw([A, B], "start>a>b>a")),
        ("bad-template", "a", "not a valid template", raw([text("a", "{{ input")])),
        ("bad-template", "a", "nodes.nope", raw([text("a", "{{ nodes.nope }}")])),
        ("bad-template", "l", "not a valid template", raw([frame("loop", "l", A, until="output >")])),
        ("bad-template", "r", "nodes.no", raw([router("r", "expression", "x", x="nodes.no")], "start>r.x>end")),
        ("invalid-field", "r", "RE2", raw([router("r", "regex", "x", x="(a)\\1")], "start>r.x>end")),
        ("invalid-field", "ok", "fallback", raw([approval("ok", fallback="yes")])),
        ("invalid-field", "j", "cannot be a step", raw([pipeline("p", node("join", "j"))])),
        ("invalid-field", "j", 'unknown field "shape"', raw([node("join", "j", shape="list")])),
        ("invalid-field", "q", "JSON Schema", raw([node("ask", "q", schema={"type": "nope"})])),
        ("invalid-field", "f", 'Did you mean "sign"', raw([use("sing")], flows={"sign": raw([A])})),
        ("unknown-node", "a", 'In the sub-flow "s"', raw([use("s")], flows={"s": raw([A], "start>a>b")})),
        ("recursion", "f", "contain itself", raw([use("s")], flows={"s": raw([use("t")]), "t": raw([use("s")])})),
        ("approval-in-race", "ok", "race", raw([frame("parallel", "p", pipeline("q", approval("ok")), wait="first")])),
        ("approval-in-race", "p", "race", raw([frame("parallel", "p", use("s"), wait="first")], flows={"s": GATE})),
        ("approval-bypassed", "b", '"f"', raw([use("s"), B], "start>f>b start>b", flows={"s": GATE})),
        ("not-upstream", "b", "each item", raw([frame("map", "m", A), text("b", "{{ nodes.a }}")])),
        ("not-upstream", "b", "nodes.a", raw([frame("parallel", "p", A, text("b", "{{ nodes.a }}"))])),
        ("unknown-node", "a", '"nope"', raw([agent("a", handoffs=["nope"])])),
        ("invalid-field", "a", "only to an agent", raw([agent("a", handoffs=["b"]), B], "start>a")),
        ("invalid-field", "a", 'skill "sql"', raw([agent("a", skills=["sql"])])),
        ("invalid-field", "a", "whole number", raw([agent("a", checks=[{"rule": "min_length", "value": "x"}])])),
        ("invalid-field", "a", '"approval"', raw([agent("a", tools=[{"use": "f", "aproval": True}])])),
        ("recursion", "a", "leads back", raw([agent("a", tools=["b"]), agent("b", handoffs=["a"])], "start>a")),
        (
            "approval-in-race",
            "a",
            "race",
            raw([frame("parallel", "p", agent("a", tools=[{"use": "f", "approval": True}]), wait="first")]),
        ),
        ("unreachable", "b", "never runs", raw([A, B], "start>a>end")),
        ("unwired-port", "r", '"x"', raw([router("r", x="x")], "start>r.other>end")),
        ("no-default", "r", "default", raw([router("r", default=None, x="x")], "start>r.x>end")),
        (
            "shadowed-route",
            "r",
            "never takes y",
            raw([router("r", default="x", x="a", y="ab")], "start>r.x>end r.y>end"),
        ),
        ("not-upstream", "a", "nodes.b", raw([text("a", "{{ nodes.b }}"), B])),
        ("not-upstream", "a", "nodes.b", raw([pipeline("p", text("a", "{{ nodes.b }}"), B)])),
        ("several-entries", "a", '"r"', raw([A, router("r", x="x")], "start>a>r.x>end r.other>a start>r")),
        ("approval-bypassed", "b", '"ok"', raw([approval("ok"), A, B], "start>ok.approved>b start>a>b")),
    ],
)
def test_each_problem_is_found_alone(code, where, words, document):
    [problem] = check(document)[1]
    assert (problem.code, problem.node) == (code, where)
    assert words in problem.message


def test_branches_that_exclude_each_other_bypass_no_approval():
    assert flow([router("r", x="x"), approval("ok"), A], "start>r.x>ok.approved>a r.other>a").check() == []


def test_a_router_that_takes_every_match_can_bypass_one():
    nodes = [router("r", x="x", fields={"select": "all"}), approval("ok"), A]
    assert codes(flow(nodes, "start>r.x>ok.approved>a r.other>a")) == {("approval-bypassed", "a")}


def test_every_problem_is_reported_at_once_errors_first():
    problems = check(raw([agent("a", modle="x", instructions="{{"), B], "start>a>nope"))[1]
    assert [problem.code for problem in problems] == ["invalid-field", "unknown-node", "bad-template", "unreachable"]


def test_a_flow_with_errors_cannot_run_and_one_with_warnings_can():
    with pytest.raises(FlowError, match="nope"):
        flow([A], "start>a>nope").run()
    assert flow([A, B], "start>a>end").run("x").output == "a(x)"


@pytest.mark.parametrize(
    ("template", "warning"),
    [
        ("{{ input | uper }}", 'the filter "uper", which does not exist. Did you mean "upper"?'),
        ("{% if input | trim | wordcount > 3 %}long{% endif %}", 'the filter "wordcount", which does not exist.'),
        ("{{ input | lines | groupby('a') | date }}", None),
        ("a | b {{ 'c | d' }} {% raw %}{{ e | f }}{% endraw %}", None),
    ],
)
def test_a_filter_that_does_not_exist_is_a_warning(template, warning):
    problems = check(raw([text("a", template)]))[1]
    assert [(one.severity, one.code, warning in one.message) for one in problems] == (
        [("warning", "unknown-filter", True)] if warning else []
    )


def test_a_scorers_filter_that_does_not_exist_is_a_warning():
    [problem] = check(raw([A], scorers=[{"name": "short", "score": "output | wordcount < 9"}]))[1]
    assert (problem.code, '"short" uses the filter "wordcount"' in problem.message) == ("unknown-filter", True)


@pytest.mark.parametrize("name", examples())
def test_the_gallery_has_no_problems(name):
    assert check(examples()[name])[1] == []
