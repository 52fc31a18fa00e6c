"""What is being looked at stays on show, and belongs to the flow and the run that the page names."""

import threading

from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import agent, frame, raw, text
from tests.support.model_server import Reply
from tests.support.processes import eventually


def test_an_old_run_and_its_step_are_kept_from_its_page_to_the_editor_and_back(studio, page):
    id = studio.add(raw([frame("loop", "twice", text("a"), max_rounds=2), text("b")]))
    oldest, *_ = [studio.run(id, f"input {number}")["run"] for number in range(10)]
    editor = Editor(page)
    step_input = editor.panel.get_by_role("region", name="Input", exact=True)
    page.goto(f"{studio.url}/runs/{oldest}")
    editor.ready().button("Save as a test").click()
    expect(page.get_by_text("Saved as a test.")).to_be_visible()
    page.get_by_role("navigation", name="Steps").get_by_text("a", exact=True).click()  # not the latest visit
    page.get_by_role("link", name="Edit the flow").click()
    expect(editor.field("Id")).to_have_value("a")
    editor.button("Tests").click()
    page.reload()
    expect(page.get_by_role("complementary", name="Tests").get_by_role("listitem")).to_have_text("Passedinput 0")
    expect(step_input).to_have_text("Inputinput 0")
    page.go_back()
    expect(page.get_by_text("as this run saw it")).to_be_visible()
    expect(step_input).to_have_text("Inputinput 0")

    page.go_forward()
    editor.select("b")
    editor.field("Template").fill("New {{ input }}")
    editor.button("Run again from here").click()
    expect(editor.output()).to_contain_text("New a(a(input 0))")
    editor.button("Older").click()
    editor.inspector.get_by_role("button", name="input 1").click()
    expect(editor.output()).to_contain_text("b(a(a(input 1)))")
    page.reload()
    expect(editor.ready().output()).to_contain_text("b(a(a(input 1)))")


def test_a_live_test_that_hangs_can_be_stopped_and_is_not_shown_for_another_flow(studio, page, model):
    def with_test(name):
        case = {"name": name, "input": "x", "answers": [{"step": "a#1", "of": "model 1", "result": "Hi"}]}
        return raw([agent("a")], name=name, tests=[case | {"path": [{"step": "a#1", "port": "out"}], "output": "Hi"}])

    model.answer = lambda request: Reply("Never ends", hold=threading.Event())
    studio.add(with_test("The other one"))
    page.goto(f"{studio.url}/flows/{studio.add(with_test('Hanging'))}?panel=tests")
    editor, verdict = Editor(page), page.get_by_role("complementary", name="Tests").get_by_role("listitem")

    def hang(calls):
        model.hung_up.clear()
        editor.button("Run with the real model").click()
        expect(verdict).to_have_text("runningHanging")
        eventually(lambda: len(model.requests) == calls)

    expect(verdict).to_have_text("PassedHanging")
    hang(1)
    editor.button("Stop the tests").click()
    expect(verdict).to_have_text("stoppedHanging")
    assert model.hung_up.wait(30)
    hang(2)
    page.get_by_role("link", name="Wayline").click()
    page.get_by_role("link", name="The other one").click()
    editor.button("Tests").click()
    expect(verdict).to_have_text("PassedThe other one")
    assert model.hung_up.wait(30)
