"""What the editor shows and allows while its edits have no answer, or were refused."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from studio.editing.flow_json import edge_id
from tests.browser.test_hurried_editing import ROW, nodes_of, three_texts
from tests.support.flows import agent, node, pipeline, raw, router, text
from tests.support.network import ignore_connection_errors

ASKS_BEFORE_CLOSING = "() => !dispatchEvent(new Event('beforeunload', { cancelable: true }))"
FRAMED = {"start": [0, 20], "p": [150, 0], "z": [550, 0], "end": [900, 20]}


def go_offline(editor):
    editor.page.context.set_offline(True)
    expect(editor.page.get_by_text("Not connected")).to_be_visible()


def come_back(editor):
    editor.page.context.set_offline(False)
    editor.proxy.restore()
    editor.saved()


def wires(editor):
    ids = editor.canvas.locator("[data-edge-id]").evaluate_all("all => all.map((edge) => edge.dataset.edgeId)")
    return {id.removeprefix("new ") for id in ids}


def test_a_refused_text_holds_up_actions_and_the_closing_of_the_tab(page, open_flow):
    editor = open_flow(raw([node("wait", "a", seconds=0)]))
    editor.select("a")
    editor.field("Seconds").fill("86,400")
    page.keyboard.press("Enter")
    expect(editor.button("1 text not saved")).to_be_visible()
    assert page.evaluate(ASKS_BEFORE_CLOSING)
    for command in ("publish the draft", "export flow file", "run again"):
        editor.command(command)
        expect(page.locator(".notice")).to_contain_text("not done, since a text is not saved (a: Seconds)")
        editor.button("Dismiss").click()
    editor.inspector.get_by_role("button", name="Discard").click()
    assert not page.evaluate(ASKS_BEFORE_CLOSING)
    editor.button("Run").click()
    editor.dialog.get_by_label("Input").fill("by the keys")
    page.keyboard.press("Control+Enter")
    expect(editor.output()).to_contain_text("by the keys")


def test_closing_the_tab_asks_first_if_an_edit_is_overdue(studio, open_through_proxy):
    editor = open_through_proxy(studio.add(three_texts()), delay=0)
    editor.proxy.cut()
    editor.button("Add Wait").click()
    editor.page.wait_for_function(ASKS_BEFORE_CLOSING, timeout=10_000)  # before the request is given up
    come_back(editor)


def test_an_edge_is_deleted_after_its_route_was_renamed(studio, open_through_proxy):
    editor = open_through_proxy(
        id := studio.add(raw([router("a", x="1"), text("b")], "start>a.x>b", layout=ROW)), delay=0
    )
    editor.select("a")
    editor.proxy.cut()
    editor.field("Name").fill("bug")
    editor.command("disconnect a (x) from b")
    come_back(editor)
    assert wires(editor) == {"start:out:a"}
    assert nodes_of(studio, id)["a"]["routes"][0]["name"] == "bug"


def test_offline_steps_and_wires_are_drawn_as_they_will_be_saved(studio, open_through_proxy):
    id = studio.add(raw([pipeline("p", text("s"), agent("t")), text("z")], layout=FRAMED))
    editor = open_through_proxy(id, delay=0)
    steps = editor.node("p").get_by_role("heading")
    places = [editor.canvas.bounding_box(), editor.node("z").bounding_box()]
    go_offline(editor)
    expect(editor.page.get_by_role("alert")).to_contain_text("Wayline cannot be reached")
    assert [editor.canvas.bounding_box(), editor.node("z").bounding_box()] == places  # or a press could miss
    editor.drag(editor.title("z"), editor.below("s"))
    expect(steps).to_have_text(["p", "s", "z", "t"])
    editor.drag(editor.title("s"), editor.at(0.6, 0.8))
    expect(steps).to_have_text(["p", "z", "t"])
    editor.command("connect s to end")
    editor.select("t")
    editor.command("connect t (tools) to s")
    editor.drag(editor.button("Add Template"), editor.below("t"))
    expect(steps).to_have_text(["p", "z", "t", "Template"])
    expect(editor.canvas.locator("[data-edge-id]")).to_have_count(4)
    edges = {"start:out:p", "p:out:end", "s:out:end"}
    assert wires(editor) > edges
    come_back(editor)
    assert set(map(edge_id, studio.saved(id)["edges"])) == edges
    expect(steps).to_have_text(["p", "z", "t", "template"])
    expect(editor.edge("t", "@tools", "s")).to_be_attached()


@pytest.mark.parametrize("is_noticed", [True, False])
def test_undo_does_not_wait_for_a_lost_connection(studio, open_through_proxy, is_noticed):
    editor = open_through_proxy(id := studio.add(three_texts()), delay=0)
    editor.select("a")
    editor.field("Template").fill("good work")
    editor.saved()
    go_offline(editor) if is_noticed else editor.proxy.cut()
    editor.select("b")
    for key in ("Delete", "Control+z", "Control+z"):
        editor.page.keyboard.press(key)
    if is_noticed:
        expect(editor.page.locator(".notice")).to_contain_text("cannot be reached, so that was not done")
    editor.page.clock.set_system_time(datetime.now(UTC) + timedelta(minutes=1))
    come_back(editor)
    expect(editor.page.locator(".notice")).to_contain_text("is back" if is_noticed else "undo or redo was not done")
    saved = nodes_of(studio, id)
    assert (list(saved), saved["a"]["template"]) == (["a", "c"], "good work")


def test_a_paste_waits_for_the_cut_before_it(studio, page, open_through_proxy):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    editor = open_through_proxy(id := studio.add(three_texts()), delay=0)
    page.evaluate("""navigator.clipboard.writeText('{"id": "earlier", "kind": "template"}')""")
    held = []
    page.route("**/excerpt", lambda route: held.append(route))
    editor.select("c")
    with page.expect_request("**/excerpt"):
        page.keyboard.press("Control+x")
    page.keyboard.press("Control+v")
    held[0].continue_()
    expect(editor.edge("b", "out", "c")).not_to_be_attached()
    expect(editor.node("c")).to_be_attached()
    editor.saved()
    assert list(nodes_of(studio, id)) == ["a", "b", "c"]


def test_what_is_typed_right_after_a_duplicate_is_for_the_copy(studio, open_through_proxy):
    editor = open_through_proxy(id := studio.add(three_texts(name="Mine")), delay=0)
    editor.select("a")
    editor.proxy.cut()
    editor.page.keyboard.press("Control+d")
    editor.page.keyboard.type("ecopy")
    come_back(editor)
    has_the_text = ["copy" in node["template"] for node in nodes_of(studio, id).values()]
    assert (studio.saved(id)["name"], has_the_text) == ("Mine", [False, False, False, True])


def test_typing_builds_on_ones_own_rename_and_undo(studio, open_through_proxy):
    id = studio.add(raw([text("a"), text("b", "{{ nodes.a }}!")], layout=ROW))
    editor = open_through_proxy(id, delay=0)
    keyboard = editor.page.keyboard
    editor.select("a")
    editor.proxy.cut()
    editor.field("Id").fill("first")
    editor.select("b")
    editor.field("Template").press("End")
    keyboard.press("ArrowLeft")
    keyboard.type(" hi")
    come_back(editor)
    keyboard.type(" there")
    editor.saved()
    assert nodes_of(studio, id)["b"]["template"] == "{{ nodes.first }} hi there!"

    editor.field("Label").fill("one")
    editor.saved()
    editor.proxy.cut()
    editor.button("Undo").click()
    editor.field("Label").press("End")
    keyboard.type("two")
    come_back(editor)
    expect(editor.field("Label")).to_have_value("two")
    assert nodes_of(studio, id)["b"]["label"] == "two"


def test_a_run_starts_if_the_server_is_back_before_the_page_has_noticed(open_flow, page, console_errors):
    editor = open_flow(raw([text("echo")]))
    editor.button("Run").click()
    editor.dialog.get_by_label("Input").fill("hi")
    page.route("**/api/editor/*/view?*", lambda route: route.abort())
    page.evaluate("dispatchEvent(new Event('online'))")
    expect(page.get_by_text("Not connected")).to_be_visible()
    editor.button("Start run").click()
    expect(editor.output()).to_contain_text("echo(hi)")
    ignore_connection_errors(console_errors)
