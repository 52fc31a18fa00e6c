"""Editing with a quick hand, on a slow line, in two tabs."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.editor import Editor, point
from tests.support.flows import agent, approval, node, raw, router, text
from tests.support.network import ignore_connection_errors
from tests.support.processes import eventually

ROW = {"start": [0, 20], "a": [150, 0], "b": [450, 0], "c": [750, 0], "end": [1050, 20]}
NOTE = {"id": "note-1", "text": "", "position": [150, 200]}


def nodes_of(studio, id):
    return {node["id"]: node for node in studio.saved(id)["nodes"]}


def three_texts(**top):
    return raw([text("a"), text("b"), text("c")], layout=ROW, **top)


def test_a_switch_that_is_clicked_right_after_a_rename_is_saved(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(raw([approval("a")])))
    editor.select("a")
    editor.inspector.get_by_text("Advanced", exact=True).click()
    editor.field("Id").fill("manager")
    editor.field("Not one's own run").check()
    editor.saved()
    assert nodes_of(studio, id)["manager"]["not_own"] is True
    expect(editor.page).to_have_url(re.compile(r"\?node=manager$"))


def test_offline_any_node_can_be_selected_renamed_added_and_typed_in(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(raw([agent("a", instructions="one"), agent("b")], layout=ROW)))
    editor.select("a")
    editor.proxy.cut()
    editor.field("Id").fill("first")
    editor.field("Label").fill("First")
    editor.select("b")
    editor.field("Instructions").fill("two")
    editor.button("Add Template").click()
    editor.field("Template").fill("three")
    expect(editor.page.get_by_text("Saved", exact=True)).not_to_be_visible()
    editor.proxy.restore()
    editor.saved()
    saved = nodes_of(studio, id)
    assert (saved["first"]["label"], saved["first"]["instructions"]) == ("First", "one")
    assert (saved["b"]["instructions"], saved["template"]["template"]) == ("two", "three")


@pytest.mark.parametrize("place", ["field", "note"])
def test_a_text_typed_over_a_newer_one_is_kept_and_not_saved_until_it_is_chosen(studio, open_through_proxy, place):
    id = studio.add(three_texts(notes=[NOTE]))
    late, early = open_through_proxy(id), open_through_proxy(id)

    def box(editor):
        return editor.field("Label") if place == "field" else editor.page.get_by_role("textbox", name="Note")

    late.proxy.cut()
    for editor, words in ((late, "Late"), (early, "Early")):
        editor.select("a")
        box(editor).fill(words)
    early.saved()
    late.proxy.restore()
    expect(late.button("1 text not saved")).to_be_visible()
    expect(box(late)).to_have_value("Late")
    assert "Late" not in json.dumps(studio.saved(id))
    late.button("Keep mine").click()
    late.saved()
    expect(box(early)).to_have_value("Late")


def test_changes_from_elsewhere_leave_the_cursor_and_the_text_even_of_a_deleted_node(studio, open_through_proxy):
    id = studio.add(three_texts())
    editor, other = open_through_proxy(id), open_through_proxy(id, delay=0)
    editor.select("a")
    editor.field("Label").press_sequentially("Hello!")
    editor.saved()
    expect(other.title("a")).to_have_text("Hello!")
    other.rename("a", "z")
    other.button("Add Wait").click()
    expect(editor.node("wait")).to_be_attached()
    editor.page.keyboard.press("Backspace")
    editor.saved()
    assert nodes_of(studio, id)["z"]["label"] == "Hello"

    expect(other.title("z")).to_have_text("Hello")
    other.select("z")
    other.button("Delete this node").click()
    expect(editor.inspector).to_contain_text("deleted elsewhere")
    editor.page.keyboard.type(" and then")
    editor.button("1 text not saved").click()
    expect(editor.page.get_by_label("Your text")).to_have_value("Hello and then")
    assert list(nodes_of(studio, id)) == ["b", "c", "wait"]


def test_a_restart_leaves_the_cursor_where_it_is(bare_studio, page, console_errors):
    page.goto(f"{bare_studio.url}/flows/{(id := bare_studio.add(three_texts()))}")
    editor = Editor(page).ready()
    editor.select("a")
    editor.field("Label").press_sequentially("Hello!")
    bare_studio.restart()
    page.keyboard.type("?")
    editor.saved()
    expect(page.get_by_text("cannot be reached")).not_to_be_visible()
    editor.button("Run").focus()
    editor.field("Label").focus()
    page.keyboard.press("Backspace")
    editor.saved()
    assert nodes_of(bare_studio, id)["a"]["label"] == "Hello!"
    ignore_connection_errors(console_errors)


def test_delete_removes_what_is_highlighted(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(three_texts()))
    page, box = editor.page, editor.node("c").bounding_box()
    editor.select("a")
    page.keyboard.down("Shift")
    editor.drag((box["x"] - 12, box["y"] - 30), (box["x"] + box["width"] + 12, box["y"] + box["height"] + 30))
    page.keyboard.up("Shift")
    page.keyboard.press("Delete")
    editor.saved()
    assert list(nodes_of(studio, id)) == ["a", "b"]
    editor.select("a")
    for _ in range(2):
        editor.title("b").click(modifiers=["Shift"])
    page.keyboard.press("Delete")
    editor.saved()
    assert list(nodes_of(studio, id)) == ["b"]


def test_publishing_running_and_exporting_wait_for_the_edits_before_them(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(three_texts()), delay=0.12)
    editor.select("c")
    editor.field("Template").fill("published")
    editor.command("publish the draft")
    expect(editor.page.get_by_text("Outside callers now get version 2")).to_be_visible()
    assert "published" in studio.api.get(f"/flows/{id}/export?version=2").text

    editor.field("Template").fill("exported")
    with editor.page.expect_download() as download:
        editor.command("export flow file")
    assert "exported" in download.value.path().read_text()

    editor.field("Template").fill("ran")
    editor.run("x")
    expect(editor.output()).to_contain_text("ran")


def test_half_a_number_is_never_saved(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(raw([node("wait", "a", seconds=5)])))
    editor.select("a")
    editor.field("Seconds").fill("86")
    expect(editor.page.get_by_text("Editing…")).to_be_visible()
    editor.page.keyboard.type(",400\n")
    expect(editor.inspector.get_by_role("alert")).to_contain_text("Not saved. Enter a number")
    assert nodes_of(studio, id)["a"]["seconds"] == 5
    editor.inspector.get_by_role("button", name="Discard").click()
    expect(editor.field("Seconds")).to_have_value("5")
    editor.saved()


def test_undo_takes_back_the_switch_and_not_a_letter_typed_before_it(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(raw([approval("a")])))
    editor.select("a")
    editor.field("Message").press_sequentially("Pay?")
    editor.field("Editable").uncheck()
    editor.page.keyboard.press("Control+z")
    editor.saved()
    expect(editor.field("Editable")).to_be_checked()
    assert nodes_of(studio, id)["a"] == approval("a", message="Pay?")


def test_a_new_route_takes_what_is_typed_next_and_a_double_click_removes_one(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(raw([router("a", x="1", y="2")], "start>a")), delay=0.12)
    editor.select("a")
    editor.button("Add route").click()
    editor.page.keyboard.type("rant\n", delay=90)
    editor.page.mouse.dblclick(*point(editor.button("Remove route 1")), delay=80)
    editor.saved()
    assert [route["name"] for route in nodes_of(studio, id)["a"]["routes"]] == ["y", "rant"]
    assert ("notes" in studio.saved(id), list(nodes_of(studio, id))) == (False, ["a"])


def test_a_refused_change_is_taken_back(studio, open_through_proxy):
    editor = open_through_proxy(studio.add(raw([node("pipeline", "a")], layout=ROW)))
    editor.button("Add Join").scroll_into_view_if_needed()
    editor.drag(editor.button("Add Join"), editor.empty("a"))
    expect(editor.page.get_by_role("alert")).to_contain_text("Not saved. A join cannot be a step")
    expect(editor.inspector.get_by_role("heading", name="Flow", exact=True)).to_be_visible()


def test_the_selected_node_is_in_the_address(studio, page, open_flow):
    editor = open_flow(three_texts())
    editor.select("b")
    page.reload()
    expect(editor.field("Id")).to_have_value("b")
    page.get_by_role("link", name="Inbox").click()
    expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
    page.go_back()
    expect(editor.field("Id")).to_have_value("b")


@pytest.mark.parametrize("width", [390, 720])
def test_a_narrow_editor_has_a_canvas_and_can_add_a_node(page, open_flow, width):
    page.set_viewport_size({"width": width, "height": 800})
    editor = open_flow(three_texts(name="Answer the support mail"))
    assert editor.canvas.bounding_box()["width"] == editor.inspector.bounding_box()["width"] == width
    name = page.get_by_role("heading", level=1)
    for part in (name, page.get_by_text("Saved", exact=True), editor.button("Run"), editor.button("Menu")):
        expect(part).to_be_in_viewport(ratio=1)
    assert name.bounding_box()["width"] > 100
    editor.button("Add a node").click()
    page.get_by_role("option", name="Add Wait").click()
    expect(editor.field("Id")).to_have_value("wait")


def test_an_edge_to_a_missing_node_can_be_removed(studio, open_flow):
    editor = open_flow(raw([text("a")], "start>a>end a>nowhere"))
    editor.button("Remove the edge from a to nowhere").click()
    eventually(lambda: editor.page.wait_for_timeout(20) or len(studio.saved(editor.flow_id)["edges"]) == 2)


def test_a_drag_adds_nothing_if_it_is_cancelled_or_ends_beside_the_canvas(studio, page, open_flow):
    editor = open_flow(raw([text("a")]))
    editor.drag(editor.button("Add Agent"), editor.inspector)
    page.mouse.move(*point(editor.button("Add Router")))
    page.mouse.down()
    page.mouse.move(*editor.at(0.5, 0.8), steps=4)
    expect(page.locator(".drag-preview")).to_have_text("Router")
    page.keyboard.press("Escape")
    page.mouse.up()
    for keys in ([], ["Escape"]):  # released on its own button
        page.mouse.move(*point(editor.button("Add Template")))
        page.mouse.down()
        page.mouse.move(*editor.at(0.5, 0.8), steps=2)
        for key in keys:
            page.keyboard.press(key)
        page.mouse.move(*point(editor.button("Add Template")))
        page.mouse.up()
    editor.add("Approval", editor.at(0.5, 0.8), becomes="approval")
    page.keyboard.press("Enter")
    editor.saved()
    assert [node["id"] for node in studio.saved(editor.flow_id)["nodes"]] == ["a", "approval"]
