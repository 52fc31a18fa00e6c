"""A designer stops a run at a breakpoint, edits its values, steps, and pins an output."""

from playwright.sync_api import expect

from tests.browser.test_recovery import assert_accessible
from tests.support.editor import Editor
from tests.support.flows import agent, approval, frame, raw, text


def test_a_designer_stops_edits_steps_and_pins(studio, model, page, open_flow):
    nodes = [agent("draft"), text("sign", "{{ input }} from {{ state.team.name }}"), text("wrap"), approval("review")]
    editor = open_flow(raw(nodes, name="Debugged", state={"team": {"name": "Sales", "size": 3}}))
    button, stop = editor.button, page.get_by_role("form", name="Breakpoint")
    panel, status = page.get_by_role("region", name="Run", exact=True), page.get_by_label("Run status")
    editor.select("sign")
    page.keyboard.press("b")
    expect(editor.node("sign").get_by_role("img", name="Breakpoint")).to_be_visible()
    model.script("Hello")
    editor.run("hi")

    expect(editor.node("sign")).to_contain_text("Stopped at a breakpoint")
    expect(stop.get_by_label("Input", exact=True)).to_have_value("Hello")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert studio.api.get("/interrupts", params={"limit": 1000}).text.count('"breakpoint"') == 0
    page.reload()
    stop.get_by_label("Input", exact=True).fill("Goodbye")
    stop.get_by_label("Name").fill("Support")
    assert_accessible(page)
    button("Step").dblclick()
    expect(stop).to_contain_text("Stopped before wrap")
    expect(stop.get_by_label("Input", exact=True)).to_have_value("Goodbye from Support")
    button("Continue").click()
    expect(page.get_by_role("dialog")).to_contain_text("wrap(Goodbye from Support)")
    button("Approve").click()
    expect(status).to_have_text("completed")

    editor.select("draft")
    button("Pin output").click()
    pin = page.get_by_role("form", name="Pin")
    pin.get_by_label("Pinned output").fill("Greetings")
    button("Save the pin").click()
    expect(button("Save the pin")).to_have_count(0)
    editor.rename("draft", "writer")
    expect(editor.node("writer").get_by_role("img", name="Pinned")).to_be_visible()
    editor.run("hi")
    expect(stop.get_by_label("Input", exact=True)).to_have_value("Greetings")
    expect(panel).to_contain_text("Pinned: writer")
    expect(editor.node("writer")).to_contain_text("Gave its pinned output")
    assert len(model.requests) == 1
    button("Stop").click()
    expect(status).to_have_text("cancelled")

    button("1 breakpoint · 1 pin").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_count(2)
    assert_accessible(page)
    button("Clear all").click()
    expect(page.get_by_role("img", name="Pinned")).to_have_count(0)
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_a_breakpoint_is_toggled_twice_on_a_slow_line(studio, page, open_through_proxy):
    editor = open_through_proxy(studio.add(raw([text("a"), text("b")])), delay=0.3)
    for node, presses in {"a": "bb", "b": "b"}.items():
        editor.select(node)
        page.keyboard.type(presses)
    expect(editor.node("b").get_by_role("img", name="Breakpoint")).to_be_visible()
    expect(editor.node("a").get_by_role("img", name="Breakpoint")).to_have_count(0)


def test_every_item_is_passed_at_once_and_a_second_tab_follows(studio, page, open_flow):
    editor = open_flow(raw([text("items", "{{ ['p', 'q', 'r'] }}"), frame("map", "each", text("wrap"))]))
    editor.select("wrap")
    page.keyboard.press("b")
    editor.run("x")
    expect(editor.button("Continue all 3")).to_be_visible()
    other = Editor(page.context.new_page())
    other.page.goto(page.url)
    expect(other.button("Continue all 3")).to_be_visible()
    page.get_by_role("form", name="Breakpoint").get_by_label("Input", exact=True).fill("z")
    page.get_by_role("link", name="Inbox").click()  # which removes the run panel, as a restart does for a moment
    expect(editor.button("Continue all 3")).to_have_count(0)
    page.go_back()
    editor.button("Continue all 3").dblclick()
    expect(other.status).to_have_text("completed")
    assert studio.api.get("/runs", params={"flow": editor.flow_id}).json()[0]["output"] == [
        "wrap(z)",
        "wrap(q)",
        "wrap(r)",
    ]
