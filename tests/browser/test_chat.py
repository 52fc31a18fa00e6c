"""Whose a conversation is, and what becomes of a text that cannot be sent."""

import re

from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import approval, raw, text
from tests.support.network import ignore_connection_errors
from tests.support.team import add_team, sign_in


def say(page, words):
    expect(page.get_by_label("Message", exact=True)).to_be_focused()
    page.keyboard.type(words)
    page.keyboard.press("Enter")


def test_each_account_has_its_own_chats_and_each_chat_an_address(bare_studio, page, console_errors):
    studio, editor, log = bare_studio, Editor(page), page.get_by_role("log")
    flow = f"{studio.url}/flows/{studio.add(raw([text('echo')]))}"
    add_team(studio.home)
    page.goto(flow)
    sign_in(page, "editor")
    editor.button("Chat").click()
    say(page, "one")
    say(page, "two")
    expect(log).to_have_text("oneecho(one)twoecho(two)")
    first = re.search(r"chat=\w+", page.url)[0]
    editor.button("New chat").click()
    say(page, "three")
    expect(log).to_have_text("threeecho(three)")
    editor.button("Your chats").click()
    page.get_by_role("button", name="one 2 messages").click()
    expect(log).to_contain_text("echo(two)")
    expect(page).to_have_url(re.compile(first))
    editor.button("Close the chat").click()
    expect(page).not_to_have_url(re.compile("chat"))

    page.context.clear_cookies()
    page.goto(flow)
    sign_in(page, "admin")
    editor.button("Chat").click()
    say(page, "mine")
    expect(log).to_have_text("mineecho(mine)")
    editor.button("Close the chat").click()
    page.goto(f"{flow}?panel=chat&{first}")
    expect(log).to_contain_text("echo(two)")
    expect(page.get_by_text("This conversation is editor's")).to_be_visible()
    expect(page.get_by_label("Message", exact=True)).to_have_count(0)
    console_errors.ignore("401")


def test_a_refused_message_goes_back_into_the_box_each_time(open_flow, page, console_errors):
    editor, box = open_flow(raw([approval("ok")])), page.get_by_label("Message", exact=True)
    editor.button("Chat").click()
    say(page, "one")
    editor.decide_later()
    box.fill("two")
    for _ in range(2):
        with page.expect_response(re.compile("/chat$")):
            box.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text('An earlier message waits for a person at "ok"')
        expect(box).to_have_value("two")
    page.get_by_role("log").get_by_role("button", name="Review").click()
    editor.button("Approve").click()
    expect(editor.status).to_have_text("completed")
    box.press("Enter")
    expect(editor.dialog).to_contain_text("two")
    console_errors.ignore("409")


def test_a_message_and_a_runs_input_outlive_a_restart(bare_studio, page, console_errors):
    studio, editor, box = bare_studio, Editor(page), page.get_by_label("Message", exact=True)
    schema = {"type": ["string", "object"], "title": "Words"}
    page.goto(f"{studio.url}/flows/{studio.add(raw([text('echo')], input_schema=schema))}")
    editor.button("Chat").click()
    box.fill("hello")
    editor.button("Run").click()
    editor.dialog.get_by_label("Words").fill('"typed')
    studio.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.keyboard.type(" during")
    studio.start()
    expect(page.get_by_text("Reconnecting")).to_have_count(0)
    page.keyboard.type(' and after"')
    editor.button("Start run").click()
    expect(editor.output()).to_contain_text("echo(typed during and after)")

    studio.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    box.press("Enter")
    expect(page.get_by_text("Your message is kept")).to_be_visible()
    studio.start()
    page.reload()
    say(page, " again")
    expect(page.get_by_role("log")).to_have_text("hello againecho(hello again)")
    ignore_connection_errors(console_errors)
