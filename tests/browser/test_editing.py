import json
import os

from playwright.sync_api import expect

from tests.support.editor import Editor, point
from tests.support.flows import agent, approval, raw, text
from tests.support.model_server import Reply
from tests.support.network import FlakyProxy, ignore_connection_errors
from tests.support.processes import eventually

SPREAD_OUT = {"start": [0, 0], "a": [200, 0], "b": [520, 170], "end": [900, 0]}


def ids(flow):
    return [node["id"] for node in flow["nodes"]]


def drop(page, name, content):
    transfer = page.evaluate_handle(
        "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d; }",
        [name, content],
    )
    page.dispatch_event("main", "drop", {"dataTransfer": transfer})


def test_a_flow_is_built_run_and_approved_by_keyboard_alone(studio, page):
    page.goto(studio.url)
    editor, keys = Editor(page), page.keyboard
    expect(editor.button("New flow")).to_be_visible()
    editor.command("new flow")
    editor.ready().command("start", "/")
    editor.command("template", "a")
    expect(editor.edge("start", "out", "template")).to_be_attached()
    keys.press("e")
    expect(editor.field("Template")).to_be_focused()
    for _ in range(4):  # past its Expand button, Advanced and Id
        keys.press("Tab")
    keys.type("Greeting")
    expect(editor.title("template")).to_have_text("Greeting")
    keys.press("Escape")
    editor.command("approval", "a")
    expect(editor.edge("template", "out", "approval")).to_be_attached()
    editor.command("approved end", "c")
    expect(editor.edge("approval", "approved", "end")).to_be_attached()
    editor.command("greeting", "/")
    editor.command("set", "a")
    expect(editor.edge("set", "out", "approval")).to_be_attached()
    layout = studio.saved(editor.flow_id)["layout"]
    assert layout["template"][0] + 224 < layout["set"][0] < layout["approval"][0] - 224

    keys.press("r")
    expect(editor.dialog.get_by_label("Input")).to_be_focused()
    keys.type("Hello")
    for button in ("Start run", "Approve"):
        expect(editor.button(button)).to_be_visible()
        eventually(
            lambda button=button: keys.press("Tab") or editor.button(button).evaluate("e => e.matches(':focus')")
        )
        keys.press("Enter")
    expect(editor.status).to_have_text("completed")
    keys.press("Control+Enter")
    expect(editor.dialog).to_contain_text("Hello")


def test_nodes_are_copied_as_text_pasted_into_another_flow_and_duplicated(studio, page, open_flow):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    editor = open_flow(raw([text("a"), text("b", "{{ nodes.a }}")]))
    page.evaluate("navigator.clipboard.writeText('')")  # all tests share it
    page.keyboard.press("Control+a")
    expect(page.get_by_text("4 selected")).to_be_visible()
    page.keyboard.press("Control+c")
    assert ids(json.loads(eventually(lambda: page.evaluate("navigator.clipboard.readText()")))) == ["a", "b"]

    editor = open_flow(raw([text("a")]))
    page.keyboard.press("Control+v")
    expect(editor.edge("a_2", "out", "b")).to_be_attached()
    expect(page.get_by_text("2 selected")).to_be_visible()
    page.keyboard.press("Control+d")
    expect(editor.edge("a_3", "out", "b_2")).to_be_attached()
    assert [node["template"] for node in studio.saved(editor.flow_id)["nodes"][2::2]] == [
        "{{ nodes.a_2 }}",
        "{{ nodes.a_3 }}",
    ]
    page.keyboard.press("Control+x")
    expect(editor.node("b_2")).not_to_be_attached()
    page.keyboard.press("Control+z")
    expect(editor.node("b_2")).to_be_attached()


def test_nodes_snap_align_and_tidy_and_each_can_be_undone(studio, page, open_flow):
    editor = open_flow(raw([text("a"), text("b")], layout=SPREAD_OUT | {"a": [200, 3]}))

    def layout_becomes(holds):
        eventually(lambda: page.wait_for_timeout(20) or holds(studio.saved(editor.flow_id)["layout"]))
        editor.saved()

    x, y = point(editor.title("b"))
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x, y - 3)
    page.mouse.move(x, point(editor.title("a"))[1] + 1, steps=5)
    expect(page.locator(".guide").first).to_be_attached()
    page.mouse.up()
    layout_becomes(lambda layout: layout["b"] == [520, 3])
    page.keyboard.press("ArrowDown")
    layout_becomes(lambda layout: layout["b"] == [520, 8])
    editor.title("a").click(modifiers=["Shift"])
    editor.button("Align left").click()
    layout_becomes(lambda layout: layout["b"][0] == 200)
    editor.button("Tidy the layout").click()
    layout_becomes(lambda layout: layout["a"][1] == layout["b"][1] and layout["b"][0] > layout["a"][0] + 224)
    for _ in range(4):
        page.keyboard.press("Control+z")
    layout_becomes(lambda layout: layout == SPREAD_OUT | {"a": [200, 3]})


def test_notes_search_the_minimap_and_the_help_sheet(studio, page, open_flow):
    editor = open_flow(raw([text(f"n{n}", "needle" if n == 11 else "hay") for n in range(12)]))
    editor.select("n3")
    page.keyboard.press("n")
    expect(page.get_by_role("textbox", name="Note")).to_be_focused()
    page.keyboard.type("Ask 小李")
    page.keyboard.press("Escape")
    expect(editor.field("Name")).to_be_visible()  # so Delete would now mean the note
    expect(page.get_by_role("img", name="Minimap")).not_to_be_attached()
    editor.command("needle", "/")
    expect(editor.field("Id")).to_have_value("n11")
    expect(page.get_by_role("img", name="Minimap")).to_be_visible()
    assert [note["text"] for note in studio.saved(editor.flow_id)["notes"]] == ["Ask 小李"]
    editor.command("小李", "/")
    page.keyboard.press("Delete")
    expect(page.get_by_role("textbox", name="Note")).not_to_be_attached()
    assert len(studio.saved(editor.flow_id)["nodes"]) == 12
    page.keyboard.press("?")
    expect(editor.dialog).to_contain_text("Duplicate")


def test_a_file_dropped_on_any_page_is_imported(studio, page):
    page.goto(f"{studio.url}/inbox")
    expect(page.get_by_role("link", name="Runs")).to_be_visible()
    drop(page, "broken.json", "{")
    expect(page.get_by_role("alert")).to_contain_text("“broken.json” was not imported")
    drop(page, "mine.json", json.dumps(raw([text("dropped")])))
    expect(Editor(page).ready().node("dropped")).to_be_visible()


def test_no_edit_and_no_event_is_lost_while_offline(studio, page, model, console_errors):
    """OFFLINE_SECONDS=60 makes the gap long enough for both ends to give up on the socket."""
    model.script(Reply("Written meanwhile"))
    id = studio.add(
        raw([approval("ok"), agent("a")], layout={"start": [0, 0], "ok": [150, 0], "a": [450, 0], "end": [800, 0]})
    )
    run = studio.run(id)
    with FlakyProxy(studio.port) as proxy:
        page.goto(f"{proxy.url}/flows/{id}")
        editor = Editor(page).ready()
        editor.decide_later()
        editor.select("a")
        proxy.cut()
        editor.field("Label").fill("Typed offline")
        editor.button("Add Template").click()
        editor.button("Add Template").click()
        studio.api.post(f"/interrupts/{run['interrupts'][0]['id']}", json={"decision": "approve", "wait": True})
        page.wait_for_timeout(1000 * float(os.environ.get("OFFLINE_SECONDS", 0)))
        assert ids(studio.saved(id)) == ["ok", "a"]
        proxy.restore()

        expect(editor.node("template_2")).to_be_attached()
        expect(editor.status).to_have_text("completed")
        expect(editor.node("a")).to_contain_text("Written meanwhile")
        editor.saved()
        assert (ids(studio.saved(id)), studio.saved(id)["nodes"][1]["label"]) == (
            ["ok", "a", "template", "template_2"],
            "Typed offline",
        )

        proxy.cut()
        editor.button("Add Wait").click()
        page.goto("about:blank")
        proxy.restore()
        page.goto(f"{proxy.url}/flows/{id}")
        expect(editor.ready().node("wait")).to_be_attached()
        page.goto("about:blank")
    ignore_connection_errors(console_errors)
