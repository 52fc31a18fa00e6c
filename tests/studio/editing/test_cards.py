"""What a card shows without a click."""

import pytest
from pydantic_core import to_json

from engine.flow.validation import validate
from studio.editing.graph_view import graph_view
from tests.support.flows import agent, approval, node, pipeline, raw, router


def cards_of(*nodes, **top):
    document, problems = validate(raw(list(nodes), "", **top))
    assert problems == []
    return {card["id"]: card for card in graph_view(document)["nodes"]}


@pytest.mark.parametrize(
    ("kind", "fields", "facts", "summary"),
    [
        ("agent", {"instructions": "\nBe brief.", "checks": [{"value": 3}]}, ["1 check"], "Be brief."),
        ("approval", {}, ["Any approver"], "Approve this?"),
        ("approval", {"approvers": ["ana", "@hr"], "quorum": 2, "message": ""}, ["2 of ana, @hr"], ""),
        ("approval", {"invite": ["a@b.c"], "mailbox": "m", "message": ""}, ["Any approver, or a@b.c"], ""),
        ("approval", {"quorum": 2, "not_own": True, "message": ""}, ["Any 2 approvers, not who started it"], ""),
        ("ask", {"to": "visitor", "question": "Which?"}, ["The visitor"], "Which?"),
        ("http", {"url": "https://good.test:pw@real.test/a?key=k", "secret": "s"}, ["GET real.test", "s"], "/a"),
        ("http", {"method": "POST", "url": "{{ state.base }}/{{ input }}"}, ["POST {{ state.base }}"], "/{{ input }}"),
        ("sql", {"database": "erp", "query": "SELECT id\nFROM t"}, ["erp"], "SELECT id FROM t"),
        ("sql", {"database": "erp", "input": "{{ input }}"}, ["erp", "The model writes the query"], ""),
        ("mail", {"mailbox": "m", "to": ["a", "b"], "bcc": "c", "subject": "Hi"}, ["m"], "To a, b · Bcc c · Hi"),
        ("mail", {"mailbox": "m", "reply_to_message": "{{ input }}"}, ["m"], "Replies to the sender"),
        ("api", {"api": "shop", "operations": ["refund"]}, ["shop"], "refund"),
        ("mcp", {"server": "clock"}, ["clock"], "All tools"),
        ("retrieve", {"collection": "kb", "rerank": "a/b"}, ["kb"], "Top 4, reranked"),
        ("index", {"collection": "kb"}, ["kb"], ""),
        ("loop", {"until": "output > 3", "max_rounds": 1}, ["1 round at most"], "Until output > 3"),
        ("map", {"over": "{{ input.lines }}"}, [], "For each item of {{ input.lines }}"),
        ("set", {"values": {"n": 1}}, [], "state.n = 1"),
        ("wait", {"seconds": 7200}, [], "2 hours"),
    ],
)
def test_a_card_has_its_kinds_main_settings(kind, fields, facts, summary):
    card = cards_of(node(kind, "n", **fields))["n"]
    assert ([fact["text"] for fact in card.get("facts", [])], card["summary"]) == (facts, summary)


def test_a_port_has_the_rules_that_lead_to_it():
    routes = [("bug", "contains", "bug"), ("big", "expression", "input.n > 9"), ("bug", "contains", "crash")]
    routes += [("bug", "prefix", "E{0}"), ("rest", "exact", 0)]
    rows = [dict(zip(("name", "match", "value"), route, strict=True)) for route in routes]
    cards = cards_of(
        node("router", "r", routes=rows, default="rest"), approval("a", expires_after=86400, on_expiry="approve")
    )
    assert dict(cards["r"]["rules"]) == {
        "bug": "contains “bug”, “crash” or starts with “E{0}”",
        "big": "input.n > 9",
        "rest": "is “0” or otherwise",
    }
    assert cards["a"]["rules"] == [("approved", "also after 1 day")]


def test_a_card_names_the_model_that_a_run_would_use(opened):
    nodes = [agent("own", model="a/own"), agent("heir"), router("rules", x="x"), router("intent", "intent", x="x")]
    models = [[cards_of(*nodes, **top)[one["id"]].get("model") for one in nodes] for top in ({}, {"model": "a/flow"})]
    assert models == [["a/own", "", None, ""], ["a/own", "a/flow", None, "a/flow"]]

    tab = opened(raw([node("flow", "sub", flow="inner")], model="a/outer", flows={"inner": raw([agent("a")])}))
    tab.trail = "sub"
    assert tab.view["graph"]["nodes"][1]["model"] == "a/outer"


def test_only_a_gated_tool_has_a_lock():
    gate = {"when": "args.n > 9", "approvers": ["ana"]}
    clerk = agent(
        "clerk",
        tools=[{"use": "pay", "approval": gate}, "look"],
        stages={"s": {"tools": [{"use": "f", "approval": True}]}},
    )
    cards = cards_of(pipeline("p", clerk), node("http", "pay", url="x"), node("http", "look", url="x"))
    assert cards["pay"]["lock"] == "From clerk: Needs approval if args.n > 9 (ana)" and "lock" not in cards["look"]
    assert [tool for tool, _ in cards["p"]["steps"][0]["gates"]] == ["pay", "f"]


def test_long_texts_are_cut_short():
    long = "x" * 50_000
    for one in (
        agent("n", instructions=long, model=long, tools=[{"use": "f", "approval": {"when": long}}]),
        router("n", a=long),
        approval("n", approvers=[long]),
        node("http", "n", url=f"https://{long}/{long}"),
    ):
        assert len(to_json(cards_of(one)["n"] | {"words": ""})) < 1000
