import threading

from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import agent, approval, raw, router, text
from tests.support.model_server import Reply


def test_a_click_shows_a_steps_input_output_and_messages(open_flow, model):
    model.script("Bonjour")
    nodes = [router("r", hi="Hello"), agent("a", instructions="Translate."), text("unused")]
    editor = open_flow(raw(nodes, "start>r.hi>a>end r.other>unused>end"))
    editor.run("Hello")
    expect(editor.node("unused").get_by_role("img", name="Skipped")).to_be_visible()
    editor.select("a")
    expect(editor.panel.get_by_role("region", name="Input", exact=True)).to_contain_text("Hello")
    expect(editor.panel.get_by_role("region", name="Output", exact=True)).to_contain_text("Bonjour")
    expect(editor.node("a")).to_contain_text("12 tokens")
    editor.panel.get_by_text("Messages").click()
    expect(editor.panel.get_by_text("Translate.")).to_be_visible()


def test_stop_aborts_the_model_call(open_flow, model):
    model.script(Reply("Once upon a time", hold=threading.Event()))
    editor = open_flow(raw([agent("a")]))
    editor.run("x")
    expect(editor.node("a")).to_contain_text("Once")
    editor.button("Stop").click()
    expect(editor.status).to_have_text("cancelled")
    assert model.hung_up.wait(30)


def test_a_refusal_shows_on_the_node_and_the_run_resumes_from_there(open_flow, model):
    model.script("first", Reply("Bad key", 401), "second")
    editor = open_flow(raw([agent("a"), agent("b")]))
    editor.run("x")
    expect(editor.node("b")).to_contain_text("refused the API key")
    editor.button("Resume from here").click()
    expect(editor.status).to_have_text("completed")
    assert [request.question for request in model.requests] == ["x", "first", "first"]


def test_a_flow_with_errors_says_why_it_cannot_run(open_flow):
    editor = open_flow(raw([text("a")], ""))
    editor.button("Run").click()
    expect(editor.dialog).to_contain_text('Nothing is connected to "start"')


def test_a_runs_page_draws_the_flow_that_it_ran_even_once_that_is_deleted(studio, page, console_errors):
    id = studio.add(raw([text("a")]))
    run = studio.run(id, "x")["run"]
    studio.api.delete(f"/flows/{id}")
    page.goto(f"{studio.url}/runs/{run}")
    expect(Editor(page).node("a")).to_have_attribute("data-status", "done")
    page.goto(f"{studio.url}/flows/{id}")
    expect(page.get_by_text("There is no such flow")).to_be_visible()
    page.goto("about:blank")
    console_errors.ignore("404")


def test_an_approval_is_put_off_and_decided_from_the_inbox_on_a_phone(studio, open_flow, page):
    editor = open_flow(raw([approval("ok", message="Pay this invoice?")]))
    editor.run("line one")
    editor.decide_later()
    expect(editor.status).to_have_text("paused")
    [run] = studio.api.get("/runs", params={"flow": editor.flow_id}).json()
    page.get_by_role("link", name="Inbox").click()
    page.set_viewport_size({"width": 375, "height": 667})
    page.get_by_role("link", name="Pay this invoice?").click()
    expect(page).to_have_url(f"{studio.url}/inbox/{run['interrupts'][0]['id']}")
    expect(editor.button("Approve")).to_be_in_viewport(ratio=1)
    editor.button("Approve").click()
    expect(page.get_by_role("link", name="Pay this invoice?")).to_have_count(0)
    assert studio.output_of(run["run"]) == "line one"


def open_approval(studio, page, value):
    paused = studio.run(studio.add(raw([approval("ok", message="{{ input }}")])), value)
    page.goto(f"{studio.url}/inbox/{paused['interrupts'][0]['id']}")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    return paused


def test_the_dialog_says_who_decided_first(studio, page):
    id = open_approval(studio, page, "x")["interrupts"][0]["id"]
    studio.api.post(f"/interrupts/{id}", json={"decision": "reject", "comment": "Not today"})
    expect(page.get_by_role("dialog")).to_contain_text("already rejected by")
    expect(page.get_by_role("dialog")).to_contain_text("Not today")
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)


def test_an_open_dialog_does_not_follow_to_another_page(studio, page, open_flow):
    open_approval(studio, page, "x")
    expect(open_flow(raw([text("a")])).dialog).to_have_count(0)


def test_a_models_text_stays_text_and_goes_on_exactly_as_it_was(studio, page):
    value = f"**Hi**\r\n<img src=x onerror=alert(1)> ![a]({studio.url}/pixel.png) [b](javascript:alert(1)) {{{{ 1 }}}}"
    run = open_approval(studio, page, value)["run"]
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Formatted").click()
    expect(dialog.locator("strong")).to_have_text("Hi")
    expect(dialog.locator("img, [href^=javascript]")).to_have_count(0)
    dialog.get_by_role("button", name="Edit").click()
    dialog.get_by_role("button", name="Approve").click()
    assert studio.output_of(run) == value


def test_an_edit_that_is_not_json_decides_nothing_and_is_not_lost(studio, page):
    run = open_approval(studio, page, {"2": 1, "1": 2**70})["run"]
    editor = Editor(page)
    editor.button("Edit").click()
    editor.button("Edit as JSON").click()
    mended = editor.dialog.get_by_label("Value").input_value().replace(": 1,", ": 5,")
    editor.dialog.get_by_label("Value").fill(mended[:-1])
    editor.button("Approve").click()
    expect(editor.dialog.get_by_role("alert")).to_contain_text("cut off")
    editor.dialog.get_by_label("Value").press("Control+End")
    page.keyboard.type("}")
    editor.button("Approve").click()
    assert repr(studio.output_of(run)) == repr({"2": 5, "1": 2**70})
