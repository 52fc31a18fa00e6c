"""The authoring tools, as an MCP client meets them."""

import asyncio
import json
import os
import re
import sys

import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from engine.connectors.http.connection import Secret
from engine.runtime.definition.node import all_kinds
from engine.services import LOCAL_USER
from studio.authoring.reference import guide, reference
from tests.support.authoring import Author, chain
from tests.support.flows import agent, approval, node, raw, router, text
from tests.support.team import add_team, bearer
from tests.support.web_server import WebServer

TOOLS = ["describe_kinds", "list_connections", "list_flows", "get_flow", "get_run", "save_draft", "rehearse"]
REFUNDS = json.JSONDecoder().raw_decode(guide(), guide().index("{"))[0]


@pytest.fixture
def author(client):
    return Author(client)


def ran(report):
    return [step["node"] for step in report["steps"]]


def test_the_command_serves_the_tools_on_standard_input_and_output(home, services):
    async def draw():
        command = StdioServerParameters(command=sys.executable, args=["-m", "studio", "authoring"], env={**os.environ})
        async with stdio_client(command) as streams, ClientSession(*streams) as session:
            assert "describe_kinds" in (await session.initialize()).instructions
            assert [tool.name for tool in (await session.list_tools()).tools] == TOOLS
            saved = (await session.call_tool("save_draft", {"flow": REFUNDS})).structured_content
            rehearsed = await session.call_tool("rehearse", {"id": saved["id"], "decisions": {"*": "approve"}})
            return saved, rehearsed.structured_content

    saved, report = asyncio.run(draw())
    assert report["output"] == "Your refund is on its way."
    assert services.flows.get(LOCAL_USER, saved["id"]).name == "Refunds"


def test_each_kind_has_an_example_that_checks_clean_and_gives_what_it_says(author):
    kinds = author.describe_kinds()["kinds"]
    built_in = {name for name, kind in all_kinds().items() if kind.is_in_palette and kind.__module__[:7] == "engine."}
    assert built_in <= {kind["kind"] for kind in kinds}
    for kind in (kind for kind in kinds if kind["kind"] in built_in):
        example = kind["example"]
        first = all_kinds()[kind["kind"]].model_validate(example["nodes"][0])
        edges = [{"from": first.id, "port": port, "to": "end"} for port in first.ports()]
        flow = {"nodes": example["nodes"], "edges": [{"from": "start", "to": first.id}, *edges]}
        saved = author.save_draft(flow=flow | {"flows": example.get("flows", {})})
        assert saved["problems"] == [], kind["kind"]
        decisions = example.get("decisions", {"*": "approve"})
        report = author.rehearse(id=saved["id"], input=example["input"], decisions=decisions)
        assert report["status"] == "completed", report
        assert report["output"] == example.get("result", report["output"]), kind["kind"]
        assert report["steps"][0]["port"] == example.get("port", "out")


def test_the_reference_gives_types_and_is_short(author):
    [agent] = author.describe_kinds(kinds=["agent"])["kinds"]
    assert agent["fields"]["max_turns"].startswith("(number, default 10)")
    assert agent["fields"]["tools[].use"].startswith("(text, required)")
    assert len(json.dumps(reference(), ensure_ascii=False)) < 36_000
    assert 'Did you mean "router"' in author.refusal("describe_kinds", kinds=["routr"])


def test_a_rehearsal_goes_down_each_route_and_past_each_approval_and_asks_nobody(author, client):
    saved = author.save_draft(flow=REFUNDS)
    id = saved["id"]
    assert saved == {"id": id, "version": 1, "problems": []}

    held = author.rehearse(id=id)
    assert (held["stopped_at"], held["steps"][-1]["asks"]) == ("manager", ["Refund 250 for A-17?"])
    assert held["not_run"] == ["pay", "reply", "refusal"]
    assert ran(author.rehearse(id=id, decisions={"*": "approve"})) == ["size", "manager", "pay", "reply"]
    refused = author.rehearse(id=id, decisions={"manager": {"decision": "reject", "comment": "Too late."}})
    assert refused["output"] == "No refund: Too late."
    small = author.rehearse(id=id, input='{"order": "B", "amount": 5}', samples={"reply": "Done."})
    assert (ran(small), small["output"]) == (["size", "pay", "reply"], "Done.")

    assert (
        'It takes: "approve", "reject", {' in author.rehearse(id=id, decisions={"manager": "maybe"})["error"]["message"]
    )
    assert 'Did you mean "manager"' in author.refusal("rehearse", id=id, decisions={"manger": "approve"})
    assert "takes a sample" in author.refusal("rehearse", id=id, samples={"manager": "x"})
    assert "input_schema" in author.refusal("rehearse", id=id, input={})
    assert [*client.get("/api/interrupts").json(), *client.get("/api/runs").json()] == []
    assert {run["origin"] for run in client.get("/api/runs", params={"origin": "authoring"}).json()} == {"authoring"}


def test_decisions_are_used_in_turn_in_a_cycle_and_pass_a_gated_tool(author):
    writer = {"id": "writer", "kind": "agent", "tools": [{"use": "note", "approval": True}], "sample": "{{ results }}"}
    flow = chain(writer | {"sample_calls": [{"tool": "note"}]}, {"id": "review", "kind": "approval"})
    flow["nodes"].append({"id": "note", "kind": "template", "template": "noted"})
    flow["edges"].append({"from": "review", "port": "rejected", "to": "writer"})
    id = author.save_draft(flow=flow)["id"]
    assert author.rehearse(id=id)["stopped_at"] == "writer"
    report = author.rehearse(id=id, decisions={"writer": "approve", "review": ["reject", "approve"]})
    assert ran(report) == ["writer", "note", "review"] * 2
    assert "stopped_at" not in report
    assert author.rehearse(id=id, decisions={"*": "approve", "review": ["reject"]})["stopped_at"] == "review"


def test_a_rehearsal_takes_files_edits_expiries_and_failures_and_shows_what_it_would_send(author):
    review = {"id": "review", "kind": "approval", "approvers": ["kim"], "expires_after": 60}
    post = {"id": "post", "kind": "http", "method": "POST", "url": "https://example.com/{{ input[0].id }}", "retry": 2}
    search = {"id": "search", "kind": "retrieve", "collection": "faq", "sample": []}
    mail = {
        "id": "mail",
        "kind": "mail",
        "mailbox": "office",
        "to": "a@example.com",
        "body": "x",
        "fallback": "Unsent.",
    }
    flow = chain({"id": "read", "kind": "extract", "as": "rows"}, review, post | {"sample": 1}, search, mail)
    saved = author.save_draft(flow=flow | {"input_schema": {"type": "object", "format": "file"}})
    assert (saved["problems"], saved["to_set_up"]) == ([], ['collection "faq"', 'mailbox "office"'])

    def rehearse(decision, **failures):
        input = {"name": "orders.csv", "content": "id,sum\nA,5"}
        return author.rehearse(id=saved["id"], input=input, decisions={"review": decision}, failures=failures)

    report = rehearse({"decision": "approve", "value": [{"id": "B/1"}]}, post=2, mail=1)
    read, asked, posted, *_ = report["steps"]
    assert read["output"] == [{"id": "A", "sum": "5"}]
    assert 'approvers: ["kim"]' in asked["asks"][0]
    assert (posted["would_send"], len(posted["retries"])) == ({"method": "POST", "url": "https://example.com/B%2F1"}, 2)
    assert report["output"] == "Unsent."
    assert rehearse("approve", post=3)["error"]["node"] == "post"
    assert "Nobody decided in time" in rehearse("expire")["error"]["message"]


def test_a_rehearsal_shows_how_long_it_would_wait_and_counts_a_reflexions_revisions(author):
    flow = chain(node("wait", "pause", seconds=7200), node("reflexion", "refine", worker="writer", critic="judge"))
    verdict = {"satisfactory": "{{ revision == 2 }}", "reason": "Too short."}
    flow["nodes"] += [agent("writer", sample="Draft {{ revision }}"), agent("judge", sample=verdict)]
    report = author.rehearse(id=author.save_draft(flow=flow)["id"], input="x")
    assert (report["steps"][0]["waits_seconds"], report["output"]) == (7200, "Draft 2")


def test_exclusive_routes_may_share_an_approval_that_sends_work_back(author):
    nodes = [router("sort", bug="BUG"), text("fix"), text("thank"), approval("ok")]
    edges = "sort.bug>fix>ok.approved>end sort.other>thank>ok.rejected>back back.bug>fix back.other>thank"
    nodes.append(router("back", bug="BUG"))
    saved = author.save_draft(flow=raw(nodes, f"start>sort {edges}"))
    assert saved["problems"] == []
    for input, writer in (("BUG", "fix"), ("Thanks", "thank")):
        report = author.rehearse(id=saved["id"], input=input, decisions={"ok": ["reject", "approve"]})
        assert ran(report) == ["sort", writer, "ok", "back", writer, "ok"]
    both = author.save_draft(flow=raw(nodes, f"start>sort start>thank {edges}"))
    assert [problem["code"] for problem in both["problems"]] == ["several-entries"]


def test_a_live_rehearsal_calls_the_model_and_still_sends_nothing(author, model, monkeypatch):
    monkeypatch.setenv("WAYLINE_MODEL", "openai/gpt-4o-mini")
    monkeypatch.setenv("WAYLINE_ALLOW_HOSTS", "127.0.0.1")
    model.script("Real.")
    with WebServer() as web:
        send = {"id": "send", "kind": "http", "method": "POST", "url": web.url}
        flow = chain({"id": "writer", "kind": "agent", "sample": "Sampled."}, {"id": "ok", "kind": "approval"}, send)
        id = author.save_draft(flow=flow)["id"]
        for live, answer in ((None, "Real."), (False, "Sampled.")):
            report = author.rehearse(id=id, input="x", decisions={"*": "approve"}, live=live)
            assert (report["steps"][0]["output"], report["error"]["node"]) == (answer, "send")
            assert report["error"]["message"].endswith('Give it a "sample".')
        assert web.requests == []


def test_a_change_keeps_the_layout_and_the_tests_and_a_stale_one_is_refused(author, client):
    one, two = ({"id": id, "kind": "template", "template": "x"} for id in ("one", "two"))
    kept = {"name": "Mine", "tests": [{"name": "recorded"}]}
    id = client.post("/api/flows", json=chain(one, two) | kept | {"layout": {"one": [5, 6], "two": [7, 8]}}).json()[
        "id"
    ]
    assert author.get_flow(id=id)["flow"].keys().isdisjoint({"layout", "tests"})

    saved = author.save_draft(id=id, version=1, flow=json.dumps(chain(one, {"id": "new", "kind": "agnt"})))
    assert saved["version"] == 2
    assert 'Did you mean "agent"' in saved["problems"][0]["message"]
    stored = client.get(f"/api/flows/{id}/export").json()
    assert {key: stored[key] for key in (*kept, "layout")} == kept | {
        "layout": {"one": [5, 6], "new": [325, 6], "end": [645, 6]}
    }
    assert "changed elsewhere" in author.refusal("save_draft", id=id, version=1, flow=chain(one))
    assert '"version"' in author.refusal("save_draft", id=id, flow=chain(one))
    assert "must be a list" in author.refusal("save_draft", flow={"nodes": {}})
    assert "unknown kind" in author.refusal("rehearse", id=id)
    assert author.list_flows(search="min")["flows"] == [{"id": id, "name": "Mine", "version": 2, "published": None}]


def test_a_report_is_bounded_shows_the_failure_and_holds_no_secret(author, client, services):
    echo = {
        "id": "echo",
        "kind": "template",
        "template": "{{ run.input.api_key }} {{ 'x' * 5000 }} 0",
    }
    strict = {"id": "strict", "kind": "template", "template": "{{ nothing if index == 99 else 1 }}"}
    each = {"id": "each", "kind": "map", "over": "{{ range(100) | list }}", "concurrency": 1, "steps": [strict, echo]}
    id = author.save_draft(flow=chain(each))["id"]
    run = client.post(f"/api/flows/{id}/runs", json={"input": {"api_key": "sk-very-private-1234"}, "draft": True})
    client.portal.call(services.runs.wait, LOCAL_USER, run := run.json()["run"])
    report = author.get_run(run=run)
    assert report["status"] == "failed"
    assert (report["steps"][-1]["path"], report["next_offset"]) == ("each#1/strict[99]", 50)
    assert len(json.dumps(report)) < 25_000
    whole = author.get_run(run=run, step="each#1/echo[70]")
    assert re.fullmatch(r"\[secret\] x{5000} 0", whole["steps"][0]["output"])
    assert "very-private" not in json.dumps([report, whole])
    assert "next_offset" not in author.get_run(run=run, offset=150)


def test_connections_are_named_without_their_values_and_each_tool_keeps_to_the_callers_projects(client, services, home):
    tokens = add_team(home)
    admin, editor = (Author(client, bearer(tokens[role])) for role in ("admin", "editor"))
    secret = Secret(name="desk", value="sk-very-private-1234", origins=["https://desk.example.com"])
    client.portal.call(services.connections.save, LOCAL_USER, secret)
    services.groups.add(LOCAL_USER, "finance", [services.accounts.all(LOCAL_USER)[0].name])
    listed = editor.list_connections()
    assert listed["groups"] == ["@finance"]
    assert listed["connections"]["secret"] == ["desk"]
    assert "private" not in json.dumps(listed)

    services.projects.add(LOCAL_USER, "payroll")
    id = admin.save_draft(flow=REFUNDS, project="payroll")["id"]
    run = admin.rehearse(id=id)["run"]
    assert editor.list_flows()["flows"] == []
    for tool in ("get_flow", "rehearse", "list_connections"):
        assert "There is no flow" in editor.refusal(tool, id=id)
    assert "There is no flow" in editor.refusal("save_draft", id=id, version=1, flow=REFUNDS)
    assert "payroll" in editor.refusal("save_draft", flow=REFUNDS, project="payroll")
    assert "There is no run" in editor.refusal("get_run", run=run)
    assert "There is no tool" in admin.refusal("publish", id=id)
