from playwright.sync_api import expect

from tests.browser.test_editing import drop
from tests.support.dify import answer, chat, code, llm, start
from tests.support.editor import Editor


def test_a_dropped_app_shows_what_is_left_to_do(studio, page):
    script = code("tidy", "function main() { return {} }", {}, code_language="javascript")
    editor = Editor(page)
    page.goto(studio.url)
    expect(editor.button("New flow")).to_be_visible()
    drop(page, "app.yml", chat([start(), script, llm("m", "system: Help."), answer("a", "{{#m.text#}}")]).decode())
    expect(editor.ready().node("tidy")).to_contain_text("JavaScript code. Write it as Python")
    expect(page.get_by_role("textbox", name="Note")).to_have_value(
        "Converted from Dify\n\nConnect these models in Settings, or choose others: openai/scripted."
    )
    expect(page.get_by_role("button", name="Router")).to_be_visible()
    expect(page.get_by_role("button", name="Unconverted")).to_have_count(0)
    editor.select("tidy")
    expect(page.get_by_role("complementary", name="Inspector")).to_contain_text('"tidy" was not converted')
    expect(editor.field("Original code")).to_have_value("function main() { return {} }")


def test_unconverted_nodes_are_replaced_in_place_and_a_chats_fields_are_a_form(studio, page):
    scripts = [code(id, "function main() {}", {}, code_language="javascript") for id in ("one", "two")]
    fields = start(tone={"type": "select", "label": "Tone", "options": ["warm", "dry"]})
    editor = Editor(page)
    page.goto(studio.url)
    expect(editor.button("New flow")).to_be_visible()
    drop(page, "app.yml", chat([fields, *scripts, answer("a", "{{#s.tone#}} {{#sys.query#}}")]).decode())
    editor.ready().add("Template", editor.node("one"), "one")
    expect(editor.node("one")).to_have_attribute("data-kind", "template")
    editor.select("two")
    editor.command("Replace two with Code")
    expect(editor.node("two")).to_have_attribute("data-kind", "code")
    expect(editor.edge("one", "out", "two")).to_be_attached()
    editor.button("Run").click()
    editor.dialog.get_by_label("Message").fill("hello")
    editor.dialog.get_by_label("Tone").select_option(label="dry")
    editor.dialog.get_by_role("button", name="Start run").click()
    expect(editor.output()).to_contain_text("dry hello")
