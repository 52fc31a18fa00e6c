from playwright.sync_api import expect

from tests.support.editor import Editor, point
from tests.support.flows import agent, approval, pipeline, raw, router, text


def steps_of(editor, frame):
    return editor.node(frame).get_by_role("listitem").get_by_role("heading")


def test_a_file_without_layout_is_laid_out_and_looking_does_not_change_it(studio, open_flow):
    editor = open_flow(raw([text("a"), text("constructor")]))
    lefts = [editor.node(id).bounding_box()["x"] for id in ("start", "a", "constructor", "end")]
    assert lefts == sorted(set(lefts))
    assert "layout" not in studio.saved(editor.flow_id)


def test_steps_are_dragged_into_a_pipeline_reordered_and_dragged_out(open_flow):
    editor = open_flow(raw([text("a"), pipeline("p", text("b"))]))
    editor.drag(editor.title("a"), point(editor.node("b"), down=0.9))
    expect(steps_of(editor, "p")).to_have_text(["b", "a"])
    expect(editor.edge("start", "out", "p")).to_be_attached()
    editor.drag(editor.title("a"), point(editor.node("b"), down=0.1))
    expect(steps_of(editor, "p")).to_have_text(["a", "b"])
    editor.drag(editor.title("b"), editor.at(0.5, 0.85))
    expect(steps_of(editor, "p")).to_have_text(["a"])
    expect(editor.node("b")).to_be_visible()


def test_a_node_dropped_on_an_edge_is_inserted(open_flow):
    editor = open_flow(raw([], "start>end", layout={"start": [0, 0], "end": [600, 0]}))
    editor.add("Approval", editor.edge("start", "out", "end"), becomes="approval")
    expect(editor.edge("approval", "approved", "end")).to_be_attached()
    expect(editor.edge("start", "out", "end")).not_to_be_attached()


def test_a_wire_dropped_on_empty_space_offers_a_search(open_flow, page):
    editor = open_flow(raw([text("a")], "start>a"))
    editor.drag(editor.outlet("a"), editor.at(0.6, 0.2))
    expect(page.get_by_role("region", name="Add a node here").get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("appr\n")
    expect(editor.edge("a", "out", "approval")).to_be_attached()


def test_a_wire_that_cannot_be_valid_does_not_attach(studio, open_flow):
    editor = open_flow(raw([text("a")], "start>a"))
    editor.drag(editor.outlet("a"), editor.node("start"))
    editor.drag(editor.outlet("a"), editor.title("a"))
    editor.wire("a", "out", "end")
    assert len(studio.saved(editor.flow_id)["edges"]) == 2


def test_delete_undo_and_redo_with_the_problems_kept_current(open_flow, page):
    editor = open_flow(raw([text("a"), text("b")]))
    editor.select("a")
    page.keyboard.press("Delete")
    page.get_by_role("button", name="1 problem").click()
    expect(page.get_by_role("button", name='Nothing is connected to "start"')).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("Control+z")
    expect(editor.edge("a", "out", "b")).to_be_attached()
    page.mouse.click(*point(editor.edge("a", "out", "b")))
    editor.button("Delete this edge").click()
    expect(editor.node("b").get_by_role("img", name="never runs")).to_be_visible()
    editor.button("Undo").click()
    expect(editor.edge("a", "out", "b")).to_be_attached()
    editor.button("Redo").click()
    page.get_by_role("button", name="1 problem").click()
    page.get_by_role("button", name="never runs").click()
    expect(editor.field("Id")).to_have_value("b")


def test_a_move_and_half_typed_text_survive_a_reload(studio, open_flow, page):
    editor = open_flow(raw([agent("a")], layout={"start": [0, 0], "a": [200, 0], "end": [600, 0]}))
    x, y = point(editor.title("a"))
    editor.drag((x, y), (x, y + 160))
    editor.field("Instructions").press_sequentially("Be brief.")
    page.reload()
    expect(editor.node("a")).to_contain_text("Be brief.")
    assert studio.saved(editor.flow_id)["layout"]["a"][1] > 100


def test_text_whose_save_never_arrived_is_sent_again_after_a_reload(open_flow, page):
    editor = open_flow(raw([agent("a")]))
    page.route("**/edits", lambda _never_answered: None, times=1)
    editor.select("a")
    with page.expect_request("**/edits"):
        editor.field("Instructions").fill("Be brief.")
    page.reload()
    expect(editor.node("a")).to_contain_text("Be brief.")


def test_a_second_tab_shows_a_change(open_flow, page):
    editor = open_flow(raw([text("a")]))
    other = Editor(page.context.new_page())
    other.page.goto(page.url)
    other.ready().rename("a", "renamed")
    page.bring_to_front()
    expect(editor.edge("start", "out", "renamed")).to_be_attached()


def test_a_renamed_route_keeps_its_edge_and_a_text_can_be_tried(open_flow):
    editor = open_flow(raw([router("r", bug="BUG"), approval("ok")], "start>r.bug>ok r.other>end"))
    editor.select("r")
    editor.inspector.get_by_role("group", name="route 1").get_by_label("Name").fill("defect")
    editor.field("Try it").fill("a BUG")
    expect(editor.inspector).to_contain_text("→ defect")
    expect(editor.edge("r", "defect", "ok")).to_be_attached()


def test_a_bad_entry_is_explained_beside_its_field(open_flow):
    editor = open_flow(raw([text("a"), text("b")]))
    editor.select("a")
    editor.field("Id").fill("b")
    editor.field("Id").press("Enter")
    expect(editor.inspector.get_by_role("alert")).to_contain_text('Another node has the id "b"')


def test_a_template_completes_names_and_previews_with_the_last_run(open_flow, page):
    editor = open_flow(raw([text("first"), text("second")]))
    editor.run("x")
    expect(editor.status).to_have_text("completed")
    editor.select("second")
    editor.field("Template").fill("")
    editor.field("Template").press_sequentially("Got {{ fir")
    expect(page.get_by_role("option", name="nodes.first")).to_be_visible()
    page.keyboard.press("Enter")
    expect(editor.field("Template")).to_have_value("Got {{ nodes.first }}")
    expect(editor.inspector.get_by_role("status")).to_contain_text("Got first(x)")
