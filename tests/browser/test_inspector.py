"""The large editor, the model picker and the schema builder."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.flows import agent, raw, text
from tests.support.processes import eventually

TEXT = {"type": "string"}


def assert_accessible(page, selector):
    assert [fault["id"] for fault in Axe().run(page, context=selector).response["violations"]] == []


def test_a_prompt_is_written_large_with_the_last_runs_values(studio, open_flow, page):
    order = {"customer": {"full name": "Ada"}, "lines": [{"sku": "A-1"}]}
    nodes = [text("order", order), agent("a", instructions="Dear , hello.")]
    editor, keys = open_flow(raw(nodes)), page.keyboard
    editor.run("x", button="Rehearse")
    expect(editor.status).to_have_text("completed")
    editor.button("Hide this run").click()
    expect(editor.panel).to_be_hidden()
    editor.select("a")
    keys.press("e")
    expect(editor.field("Instructions")).to_be_focused()
    editor.field("Instructions").evaluate("area => area.setSelectionRange(5, 5)")
    editor.button("Expand Instructions").dblclick()
    expect(editor.dialog.get_by_label("Instructions", exact=True)).to_be_focused()
    variable = lambda name: editor.dialog.get_by_role("treeitem", name=name, exact=True)  # noqa: E731
    variable("nodes.order.customer").press("ArrowRight")
    expect(variable('nodes.order.customer["full name"]')).to_contain_text("Ada")
    variable('nodes.order.customer["full name"]').dblclick()
    keys.press("End")
    editor.dialog.get_by_label("Search the variables").fill("a-1")
    keys.press("Enter")
    expect(editor.dialog.get_by_role("region", name="Preview")).to_contain_text("Dear Ada, hello.A-1")
    assert_accessible(page, "dialog")
    keys.type("!")
    keys.press("Escape")
    written = 'Dear {{ nodes.order.customer["full name"] }}, hello.{{ input.lines[0].sku }}!'
    expect(editor.button("Expand Instructions")).to_be_focused()
    eventually(lambda: studio.saved(editor.flow_id)["nodes"][1]["instructions"] == written)

    top = editor.field("Instructions").bounding_box()["y"]
    editor.field("Instructions").fill("W" * 300 + "\n" * 60 + "{{")
    expect(editor.inspector.get_by_role("alert")).to_be_in_viewport()
    assert editor.field("Instructions").bounding_box()["y"] == top
    assert editor.inspector.evaluate("panel => panel.scrollWidth === panel.clientWidth")
    editor.button("Expand Instructions").click()
    eventually(lambda: editor.dialog.locator(".autocomplete").evaluate("text => text.scrollTop"))  # to the caret
    editor.button("Done").click()

    editor.button("Add SQL").click()
    editor.field("Query").fill("select ")
    editor.button("Expand Query").click()
    variable("run.input").click()
    editor.button("Done").click()
    expect(editor.field("Query")).to_have_value("select :input")
    expect(editor.field("Value 1")).to_have_value("{{ run.input }}")


def test_the_large_editor_keeps_its_text_through_a_lost_connection_and_a_conflict(studio, open_through_proxy):
    id = studio.add(raw([text("a", "old")]))
    editor = open_through_proxy(id, delay=0)
    editor.select("a")
    editor.button("Expand Template").click()
    expect(editor.dialog.get_by_role("treeitem", name="input", exact=True)).to_be_visible()
    editor.proxy.cut()
    editor.dialog.get_by_label("Template", exact=True).fill("mine")
    studio.api.put(f"/flows/{id}", json={"version": 1, "flow": raw([text("a", "theirs")])}).raise_for_status()
    editor.proxy.restore()
    expect(editor.dialog).to_contain_text("theirs")
    expect(editor.dialog.get_by_label("Template", exact=True)).to_have_value("mine")
    editor.page.keyboard.press("Escape")
    editor.inspector.get_by_role("button", name="Keep mine").click()
    eventually(lambda: studio.saved(id)["nodes"][0]["template"] == "mine")


def test_a_model_is_picked_or_typed_and_a_schema_is_made_from_an_example(studio, open_flow, page):
    editor, keys = open_flow(raw([agent("a")])), page.keyboard
    saved = lambda field: studio.saved(editor.flow_id)["nodes"][0].get(field)  # noqa: E731
    editor.select("a")
    expect(editor.field("Model")).to_have_attribute("placeholder", "Default: openai/scripted")
    editor.field("Model").press("ArrowDown")
    expect(page.get_by_role("option", name="openai/scripted Default")).to_contain_text("capabilities unknown")
    assert_accessible(page, ".model-picker")
    page.get_by_role("option", name="openai/scripted Default").click()
    eventually(lambda: saved("model") == "openai/scripted")
    editor.field("Model").fill("anthropic/claude-haiku-4-5")
    expect(editor.inspector).to_contain_text("$1 in, $5 out per 1M tokens")
    expect(editor.inspector).to_contain_text("200K context")
    expect(editor.inspector.get_by_role("link", name="Manage models")).to_have_attribute("href", "/settings/models")

    editor.field("Answer").select_option("Text")
    editor.button("From an example").click()
    keys.insert_text('{"tags": [], "seats": 2')
    editor.button("Use the example").click()
    expect(editor.inspector.get_by_role("alert")).to_contain_text("not valid JSON")
    editor.field("Example").fill('{"tags": ["a"], "seats": 2}')
    editor.button("Use the example").click()
    expect(editor.field("Type").last).to_have_value("integer")
    editor.saved()  # edits of one field that are still queued would be one step to undo
    editor.button("Move field 2 up").click()
    eventually(lambda: list((saved("output_schema") or {}).get("properties", ())) == ["seats", "tags"])
    assert_accessible(page, ".inspector")
    editor.button("Undo").click()
    expect(editor.field("Name").first).to_have_value("tags")
    editor.button("Undo").click()
    expect(editor.field("Answer")).to_have_value("string")
    editor.button("From an example").click()
    expect(editor.field("Example")).to_be_empty()


def test_what_is_typed_in_a_schema_is_neither_lost_nor_put_in_another_field(studio, open_flow, page):
    def flow(*names, **more):
        return raw([agent("a", output_schema={"type": "object", "properties": dict.fromkeys(names, TEXT)})], **more)

    editor, keys = open_flow(flow("x", "y")), page.keyboard
    fields = lambda: studio.saved(editor.flow_id)["nodes"][0]["output_schema"]["properties"]  # noqa: E731
    editor.select("a")
    editor.button("Add field").click()
    editor.saved()
    keys.type("city")
    expect(page.get_by_text("Editing…")).to_be_visible()
    page.reload()
    eventually(lambda: list(fields()) == ["x", "y", "city"])

    editor.ready().select("a")
    editor.saved()
    editor.field("Hint").nth(1).fill("About y")
    path = f"/flows/{editor.flow_id}"
    theirs = {"version": studio.api.get(path).json()["version"], "flow": flow("y", "city", name="Theirs")}
    studio.api.put(path, json=theirs).raise_for_status()
    expect(editor.button("Theirs")).to_be_visible()
    keys.press("Enter")
    editor.button("Keep mine").click()
    eventually(lambda: fields() == {"x": TEXT, "y": {**TEXT, "description": "About y"}, "city": TEXT})
