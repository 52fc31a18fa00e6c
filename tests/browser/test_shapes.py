"""Each shape is drawn, set up without JSON, and watched."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import approval, call, node, raw, text
from tests.support.processes import Studio
from tests.support.web_server import WebServer


@pytest.fixture
def editor(open_flow):
    """An edge from Start to End, to drop the first node on."""
    return open_flow(raw([], "start>end", layout={"start": [0, -250], "end": [700, -250]}))


def insert(editor, kind, becomes, source="start"):
    editor.add(kind, editor.edge(source, "out", "end"), becomes)


def fill_row(editor, field, number, name, value):
    rows = editor.inspector.get_by_role("group", name=field)
    rows.get_by_role("button", name="Add row").click()
    rows.get_by_label(f"Name {number}").fill(name)
    rows.get_by_label(f"Value {number}").fill(value)


def test_a_parallel_inside_a_pipeline_inside_a_graph(editor, model):
    model.answer = lambda request: f"an answer to {request.question}"
    insert(editor, "Pipeline", "pipeline")
    editor.add("Parallel", editor.empty("pipeline"), "parallel")
    editor.add("Agent", editor.empty("parallel"), "agent")
    editor.button("Fit View").click()
    editor.add("shout", editor.below("agent"), "shout")
    editor.add("Template", editor.below("parallel"), "template")
    editor.field("Template").fill("{{ input | join(' & ') }}")
    editor.run("hi")
    expect(editor.output()).to_contain_text("an answer to hi & HI")
    for id in ("pipeline", "parallel", "agent", "shout", "template"):
        expect(editor.node(id)).to_have_attribute("data-status", "done")


def test_a_loop_shows_its_round_and_the_state_as_it_changes(editor):
    fill_row(editor, "State", 1, "total", "0")
    insert(editor, "Loop", "loop")
    editor.field("Until").fill("state.total >= 6")
    editor.add("Set", editor.empty("loop"), "set")
    fill_row(editor, "Values", 1, "total", "{{ state.total + round }}")
    editor.add("Approval", editor.below("set"), "approval")
    editor.run("x")
    for round, total in enumerate("136", 1):
        expect(editor.node("loop")).to_contain_text(f"Round {round} of 10")
        expect(editor.panel.get_by_role("region", name="State")).to_contain_text(f"total{total}")
        editor.button("Approve").click()
    expect(editor.status).to_have_text("completed")


def test_a_map_with_an_approval_for_each_item(editor):
    editor.field("Input").select_option("List")
    insert(editor, "Map", "map")
    editor.add("Approval", editor.empty("map"), "approval")
    editor.field("Message").fill("Send number {{ index + 1 }}?")
    editor.button("Run").click()
    for number, item in enumerate(["one", "two", "three"], 1):
        editor.button("Add item").click()
        editor.dialog.get_by_label(f"Input {number}").fill(item)
    editor.button("Start run").click()
    expect(editor.dialog).to_contain_text("Send number 1?")
    editor.button("Approve").dblclick(delay=200)
    expect(editor.dialog).to_contain_text("Send number 2?")
    editor.decide_later()
    expect(editor.node("map")).to_contain_text("1 of 3 items")
    editor.node("approval").get_by_role("button", name="Review").click()
    editor.button("Edit").click()
    editor.dialog.get_by_label("Value").fill("TWO")
    editor.button("Approve").click()
    expect(editor.node("map")).to_contain_text("2 of 3 items")
    editor.panel.get_by_role("button", name="Review").click()
    editor.button("Approve").click()
    expect(editor.output()).to_contain_text('[ "one", "TWO", "three" ]')


def test_a_questions_form_is_built_and_filled_in_without_json(studio, editor):
    insert(editor, "Ask", "ask")
    editor.field("Answer").select_option("Form")
    for number, (name, type) in enumerate(
        [("seats", "Whole number"), ("meal", "One of several"), ("window", "Yes or no")], 1
    ):
        if number > 1:
            editor.button("Add field").click()
        field = editor.inspector.get_by_role("group", name=f"Field {number}")
        field.get_by_label("Name").fill(name)
        field.get_by_label("Type").select_option(type)
    editor.inspector.get_by_label("Choices").fill("fish, pasta")
    editor.run("x")
    editor.dialog.get_by_label("Seats").fill("2")
    editor.dialog.get_by_label("Meal").select_option("pasta")
    editor.button("Send answer").click()
    expect(editor.status).to_have_text("completed")
    [run] = studio.api.get("/runs", params={"flow": editor.flow_id}).json()
    assert run["output"] == {"seats": 2, "meal": "pasta", "window": False}


def test_a_tool_gets_its_arguments_and_its_interrupt_an_answer(open_flow):
    editor = open_flow(raw([call("check", "confirm")]))
    editor.add("repeat", editor.edge("start", "out", "check"), "repeat")
    editor.inspector.get_by_label("Value 2").fill("2")
    editor.run("ab")
    expect(editor.dialog).to_contain_text("abab")
    editor.dialog.get_by_label("Answer").fill("fine")
    editor.button("Send answer").click()
    expect(editor.output()).to_contain_text('[ "abab", "fine" ]')


def test_a_selection_becomes_a_sub_flow_that_opens_in_place(open_flow, page):
    editor = open_flow(raw([text("a"), approval("ok"), text("b")], name="Outer"))
    editor.select("a")
    editor.title("ok").click(modifiers=["Shift"])
    editor.button("Turn into a sub-flow").click()
    expect(editor.edge("sub_flow_1", "out", "b")).to_be_attached()
    editor.run("x")
    editor.decide_later()
    editor.node("sub_flow_1").get_by_role("button", name="Open").click()
    expect(editor.node("ok")).to_have_attribute("data-status", "waiting")
    editor.ready().rename("a", "first")
    page.reload()
    expect(editor.node("first")).to_be_visible()
    page.get_by_role("navigation", name="Breadcrumb").get_by_role("link", name="Outer").click()
    expect(editor.node("sub_flow_1")).to_have_attribute("data-status", "waiting")


def test_a_saved_flow_is_picked_and_updated_on_request(studio, open_flow, page):
    saved = studio.add(raw([text("old")], name="Greeter"))
    editor = open_flow(raw([node("flow", "f", flow="")]))
    editor.select("f")
    editor.field("Flow").select_option("Greeter")
    editor.run("x")
    expect(editor.output()).to_contain_text("old(x)")
    studio.api.put(f"/flows/{saved}", json={"version": 1, "flow": raw([text("new")], name="Greeter")})
    editor.select("f")
    editor.button("Update from the saved flow").click()
    editor.run("x")
    expect(editor.output()).to_contain_text("new(x)")


def test_a_failed_port_leads_to_a_wait_and_a_join(open_flow):
    nodes = [text("bad", "{{ nope }}"), node("wait", "w", seconds=3600), node("join", "j")]
    editor = open_flow(raw(nodes, "start>bad>j>end w>j"))
    editor.select("bad")
    editor.wire("bad", "failed", "w")
    editor.run("x")
    expect(editor.status).to_have_text("paused")
    expect(editor.node("w")).to_contain_text(re.compile(r"Until .*\d:\d\d"))
    expect(editor.node("bad")).to_have_attribute("data-status", "failed")


def test_an_http_node_sends_a_secret_from_settings(built_site, home, page):
    with WebServer() as web, Studio(home, WAYLINE_ALLOW_HOSTS=web.host) as studio:
        editor = Editor(page)
        page.goto(f"{studio.url}/settings/secrets")
        secrets = page.get_by_role("region", name="Secrets")
        for label, value in {"Name": "crm", "Value": "t0ken", "Hosts": web.url}.items():
            secrets.get_by_label(label).fill(value)
        editor.button("Save secret").click()
        expect(secrets).to_contain_text(f"Sent in Authorization to {web.url}")
        page.goto(f"{studio.url}/flows/{studio.add(raw([], 'start>end', layout={'start': [0, 0], 'end': [700, 0]}))}")
        insert(editor.ready(), "HTTP", "http")
        editor.field("URL").fill(f"{web.url}/find")
        fill_row(editor, "Query", 1, "q", "{{ input }}")
        editor.field("Secret").select_option("crm")
        editor.run("a b")
        expect(editor.output()).to_contain_text("Bearer [secret]")
        assert (web.requests[0].path, web.requests[0].headers["authorization"]) == ("/find?q=a%20b", "Bearer t0ken")
        page.goto("about:blank")
