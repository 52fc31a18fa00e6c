"""What browsers do in their own ways, in Firefox: dragging, the clipboard, streams and dialogs."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import firefox
from tests.support.editor import point
from tests.support.flows import agent, approval, pipeline, raw, text
from tests.support.processes import eventually


@pytest.fixture(scope="module")
def browser(playwright):
    with firefox.launch(playwright) as browser:
        yield browser


def test_a_node_is_moved_and_wired(studio, page, open_flow):
    layout = {"start": [0, 0], "a": [250, 0], "end": [800, 0]}
    editor = open_flow(raw([text("a")], "start>a", layout=layout))
    assert "Firefox" in page.evaluate("navigator.userAgent")
    editor.drag(editor.title("a"), editor.at(0.5, 0.8))
    eventually(lambda: studio.saved(editor.flow_id)["layout"]["a"][1] > 100)
    editor.wire("a", "out", "end")
    editor.drag(editor.outlet("a"), editor.at(0.7, 0.2))
    expect(page.get_by_role("region", name="Add a node here").get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("appr")
    page.keyboard.press("Enter")
    expect(editor.edge("a", "out", "approval")).to_be_attached()


def test_a_kind_is_dragged_from_the_palette_onto_an_edge(open_flow):
    editor = open_flow(raw([], "start>end", layout={"start": [0, 0], "end": [600, 0]}))
    editor.add("Approval", editor.edge("start", "out", "end"), becomes="approval")
    expect(editor.edge("approval", "approved", "end")).to_be_attached()


def test_steps_are_dragged_into_a_pipeline_reordered_and_dragged_out(open_flow):
    editor = open_flow(raw([text("a"), pipeline("p", text("b"))]))
    steps = editor.node("p").get_by_role("listitem").get_by_role("heading")
    editor.drag(editor.title("a"), point(editor.node("b"), down=0.9))
    expect(steps).to_have_text(["b", "a"])
    editor.drag(editor.title("a"), point(editor.node("b"), down=0.1))
    expect(steps).to_have_text(["a", "b"])
    editor.drag(editor.title("b"), editor.at(0.5, 0.85))
    expect(steps).to_have_text(["a"])


def test_nodes_are_copied_cut_and_pasted_through_the_clipboard(page, open_flow):
    editor = open_flow(raw([text("a"), text("b")]))
    editor.select("a")
    page.keyboard.press("Control+x")
    expect(editor.node("a")).to_be_hidden()  # a cut removes it once the clipboard has it
    editor = open_flow(raw([text("c")]))
    page.keyboard.press("Control+v")
    expect(editor.node("a")).to_be_visible()

    editor.select("c")
    with page.expect_response("**/excerpt"):
        page.keyboard.press("Control+c")

    def pasted():
        editor.field("Template").clear()
        editor.field("Template").press("Control+v")
        return [node["id"] for node in json.loads(editor.field("Template").input_value() or "{}").get("nodes", [])]

    eventually(lambda: pasted() == ["c"])


def test_a_run_streams_pauses_and_is_approved(model, page, open_flow):
    model.script("A kind reply")
    editor = open_flow(raw([agent("draft"), approval("review"), text("send")]))
    editor.button("Run").click()
    expect(editor.dialog.get_by_label("Input")).to_be_focused()
    page.keyboard.type("Where is my card?")  # over BiDi, React does not notice `fill`
    editor.button("Start run").click()
    expect(editor.dialog).to_contain_text("A kind reply")
    editor.button("Approve").click()
    expect(editor.output()).to_contain_text("send(A kind reply)")
    assert model.requests[0].question == "Where is my card?"
