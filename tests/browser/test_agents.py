import re
import threading

from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import agent, raw, text
from tests.support.model_server import INPUT_TOKENS, Reply
from tests.support.network import ignore_connection_errors


def test_a_supervisor_with_a_gated_tool_is_drawn_and_watched(open_flow, page, model):
    editor = open_flow(raw([], "start>end", layout={"start": [0, 0], "end": [800, 0]}))
    editor.add("Agent", editor.edge("start", "out", "end"), becomes="agent")
    editor.add("Agent", editor.at(0.8, 0.75), becomes="agent_2")
    editor.rename("agent_2", "clerk")
    editor.button("Add tool").click()
    tool = editor.inspector.get_by_role("group", name="tool 1")
    tool.get_by_label("Use").select_option("shout")
    tool.get_by_label("Approval").check()
    editor.select("agent")
    editor.drag(editor.outlet("agent", "tools@agent"), editor.title("clerk"))
    expect(editor.edge("agent", "@tools", "clerk")).to_have_attribute("data-link", "true")

    model.script([("clerk", {"input": "Shout it."})], [("shout", {"text": "pay 900"})])
    model.answer = lambda request: f"Done: {request.question}"
    editor.run("Pay the bill")
    expect(editor.dialog).to_contain_text('May clerk use "shout"')
    expect(editor.node("clerk")).to_have_attribute("data-status", "waiting")
    expect(editor.node("agent").get_by_text("clerk", exact=True)).to_have_attribute("data-status", "running")
    editor.button("Edit").click()
    editor.dialog.get_by_label("Text", exact=True).fill("pay 90")
    editor.button("Approve").click()
    expect(editor.output()).to_contain_text("Done: Done: PAY 90")


def test_a_handoff_chat_goes_on_over_a_restart(studio, open_flow, page, model, console_errors):
    rest = threading.Event()
    model.script([("transfer_to_support", {})], Reply("Reboot it", hold=rest), "Send it in")
    nodes = [agent("sales", handoffs=["support"]), agent("support", instructions="Support.", handoffs=["sales"])]
    editor, chat = open_flow(raw(nodes, "start>sales>end")), page.get_by_role("complementary", name="Chat")

    def say(text):
        chat.get_by_label("Message").fill(text)
        page.keyboard.press("Enter")

    editor.button("Chat").click()
    say("It is broken")
    expect(editor.node("support")).to_have_attribute("data-status", "running")
    expect(editor.node("sales")).to_contain_text("support has the conversation")
    expect(chat).to_contain_text("Reboot")
    rest.set()
    expect(editor.status).to_have_text("completed")
    studio.restart()
    page.reload()
    expect(chat).to_contain_text("Reboot it")
    say("Still dead")
    expect(chat).to_contain_text("Send it in")
    assert (model.requests[-1].system, "Reboot it" in model.requests[-1].text) == ("Support.", True)
    ignore_connection_errors(console_errors)


def test_each_agent_of_a_handoff_has_its_own_tokens_and_error_and_a_silent_model_is_waited_for(open_flow, model):
    def fail_late(request):
        is_over.wait(60)
        return Reply("No such model", status=400)

    is_over, model.answer = threading.Event(), fail_late
    model.script(Reply(calls=[("transfer_to_support", {})], usage={}), [("t", {"input": "x"})])
    nodes = [agent("sales", handoffs=["support"]), agent("support", tools=["t"]), text("t")]
    editor = open_flow(raw(nodes, "start>sales>end"))
    editor.run("It is broken")
    sales, support = editor.node("sales"), editor.node("support")
    expect(support).to_contain_text(re.compile(r"Waiting for the model · ([2-9]|\d\d) s"))
    is_over.set()
    expect(support).to_contain_text("No such model")
    expect(support).to_contain_text(f"· {INPUT_TOKENS} tokens")
    expect(sales).to_contain_text(re.compile(r"about \d+ tokens"))
    expect(sales).to_have_attribute("data-status", "done")
    expect(sales).not_to_contain_text("No such model")


def test_a_rehearsed_supervisor_says_why_it_calls_nothing_and_is_offered_its_tools(open_flow):
    editor = open_flow(raw([agent("boss", tools=["clerk"]), text("clerk"), text("stranger")], "start>boss>end"))
    editor.run("Pay", button="Rehearse")
    expect(editor.panel).to_contain_text("none of its tools has a sample call")
    editor.select("boss")
    editor.inspector.get_by_text("Advanced").click()
    editor.button("Add sample call").click()
    expect(editor.field("Tool").get_by_role("option")).to_have_text(["Choose…", "clerk"])
    editor.field("Tool").select_option("clerk")
    editor.run(button="Rehearse")
    expect(editor.node("clerk")).to_have_attribute("data-status", "done")


def upload(editor, button, name, content):
    with editor.page.expect_file_chooser() as chooser:
        editor.button(button).first.click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content.encode()})


def test_an_uploaded_document_is_searched(studio, open_flow, page):
    page.goto(f"{studio.url}/settings/collections")
    expect(page.get_by_role("region", name="Collections")).to_be_visible()
    upload(Editor(page), "Add documents", "条款.md", "电池的保修期是两年。")
    expect(page.get_by_role("region", name="Collections")).to_contain_text("1 passage")
    upload(Editor(page), "Add documents", "条款.md", "电池的保修期是三年。")
    page.get_by_role("dialog", name="Replace “条款.md”?").get_by_role("button", name="Replace").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    panel = page.locator(".panel", has=page.get_by_role("heading", name="documents", exact=True))
    panel.get_by_label("Try a question").fill("保修多久")
    panel.get_by_role("button", name="Search").click()
    expect(panel.get_by_role("list", name="Passages found")).to_have_text("条款.md电池的保修期是三年。")
    editor = open_flow(raw([], "start>end", layout={"start": [0, 0], "end": [800, 0]}))
    editor.add("Retrieve", editor.edge("start", "out", "end"), becomes="retrieve")
    editor.field("Collection").select_option("documents")
    editor.run("保修多久")
    expect(editor.output()).to_contain_text("条款.md")


def test_a_skill_is_imported_given_to_an_agent_and_exported(studio, open_flow, page):
    editor, file = open_flow(raw([agent("a")])), "---\nname: sales\ndescription: Orders\n---\n\nreferences/orders.md\n"
    upload(editor, "Import a SKILL.md or ZIP", "SKILL.md", file)
    expect(page.get_by_text("Not imported: references/orders.md")).to_be_visible()
    with page.expect_download() as download:
        editor.inspector.get_by_role("button", name="sales").click()
    assert download.value.path().read_text() == file
    editor.select("a")
    editor.inspector.get_by_text("Advanced").click()
    editor.inspector.get_by_role("button", name="sales").click()
    expect(editor.node("a")).to_contain_text("sales")


def test_each_rounds_verdict_shows_and_so_does_running_out(open_flow, model):
    model.answer = lambda request: "Evaluation: Unsatisfactory\nReason: too thin" if request.system else "A draft"
    nodes = [
        {"id": "r", "kind": "reflexion", "worker": "w", "critic": "c", "max_rounds": 2},
        agent("w"),
        agent("c", instructions="Judge."),
    ]
    editor = open_flow(raw(nodes, "start>r>end"))
    editor.run("x")
    expect(editor.panel).to_contain_text("ran out of rounds")
    editor.select("r")
    expect(editor.panel.get_by_text("Needs revision. too thin")).to_have_count(2)


def test_reasoning_is_folded_away_beside_the_answer(open_flow, page, model):
    model.script("<think>They greet me, so I greet them.</think>\n\nHello to you")
    editor = open_flow(raw([agent("greeter")]))
    editor.run("Hello")
    expect(editor.output()).to_contain_text("Hello to you")
    expect(editor.output()).not_to_contain_text("greet them")
    editor.select("greeter")
    output = page.get_by_role("region", name="Output", exact=True)
    expect(output.get_by_text("They greet me")).to_be_hidden()
    output.get_by_text("Reasoning").click()
    expect(output.get_by_text("They greet me")).to_be_visible()
    page.get_by_text("Messages").click()
    expect(page.get_by_role("definition").get_by_text("Reasoning")).to_be_visible()
