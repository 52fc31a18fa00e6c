"""A shared flow as its visitors use it, on a phone and in another site's page, and as its owner sets it up."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import agent, approval, node, raw, router, text
from tests.support.model_server import Reply
from tests.support.network import ignore_connection_errors
from tests.support.processes import Studio, eventually
from tests.support.team import add_team, bearer, sign_in
from tests.support.web_server import WebServer

SHOP = (
    '<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Shop</title>'
    '<link rel="icon" href="data:,"><main><h1>Kettles</h1></main>'
)
NO_STORAGE_IN_FRAMES = (  # as in a browser that blocks third-party cookies
    "if (parent !== window) Object.defineProperty(window, 'localStorage', {get() { throw new Error('Denied') }})"
)
ORDER = {"type": "object", "properties": {"order": {"type": "integer", "title": "Order number"}}, "required": ["order"]}
HANDS_OVER = raw(
    [
        router("sort", staff="refund"),
        text("answer", "You asked: {{ input }}"),
        node("ask", "which", question="Which order is it?", schema=ORDER, to="visitor"),
        text("draft", "A private draft about {{ input.order }}"),
        approval("review"),
    ],
    "start>sort sort.other>answer>end sort.staff>which>draft>review.approved>end",
)


@pytest.fixture
def phone(playwright, browser, console_errors):
    context = browser.new_context(**playwright.devices["Pixel 7"], reduced_motion="reduce")
    context.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
    context.on("weberror", lambda error: console_errors.append(str(error.error)))
    page = context.new_page()
    page.on("websocket", lambda socket: console_errors.append(socket.url))
    yield page
    context.close()


def assert_accessible(page, part):
    """In both themes. `part` is the page, or a frame of it."""
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        faults = Axe().run(part, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
        serious = [fault for fault in faults if fault["impact"] in ("serious", "critical")]
        assert [(theme, fault["id"], fault["nodes"][0]["html"]) for fault in serious] == []
    assert part.evaluate("document.documentElement.scrollWidth <= innerWidth")


def say(chat, words):
    chat.get_by_role("textbox", name="Message").fill(words)
    chat.get_by_role("textbox", name="Message").press("Enter")


def test_a_visitor_in_another_site_gets_the_answer_of_staff_across_a_restart(
    built_site, home, page, phone, console_errors
):
    with Studio(home) as studio, WebServer() as site:
        shop, admin = f"http://localhost:{site.server_port}", bearer(add_team(home)["admin"])
        studio.api.headers.update(admin)
        id = studio.add(HANDS_OVER)
        studio.api.put(f"/flows/{id}/published", json={"version": 1}).raise_for_status()
        settings = {"title": "Kettle help", "colour": "#ffd60a", "origins": [shop]}
        embed = studio.api.put(f"/flows/{id}/share", json=settings).json()["embed"]
        site.routes["/"] = 200, {"Content-Type": "text/html"}, (SHOP + embed).encode()

        phone.add_init_script(NO_STORAGE_IN_FRAMES)
        phone.goto(shop)
        phone.get_by_role("button", name="Kettle help").tap()
        chat = phone.frame_locator("iframe")
        log = chat.get_by_role("log")
        say(chat, "I want a <b>refund</b>")
        chat.get_by_label("Order number").fill("1042")
        frame = phone.frames[1]
        assert_accessible(phone, frame)
        chat.get_by_role("button", name="Send").tap()
        expect(log).to_contain_text("We have asked a person to look at this.")
        say(chat, "Are you there?")
        expect(log).to_contain_text("Next in line")
        frame.evaluate("window.isSamePage = true")

        studio.kill()
        say(chat, "Hello?")
        expect(log).to_contain_text("Not sent yet")
        assert_accessible(phone, frame)
        phone.get_by_role("button", name="Close").tap()
        expect(phone.get_by_role("button", name="Kettle help")).to_be_focused()
        assert_accessible(phone, phone)
        studio.start()
        studio.api.headers.update(admin)

        staff = Editor(page)
        page.goto(f"{studio.url}/inbox")
        sign_in(page, "approver")
        page.get_by_role("listitem").get_by_role("link").click()
        for words in ("I want a <b>refund</b>", "Which order is it?", "Are you there?"):
            expect(staff.dialog).to_contain_text(words)
        staff.button("Edit").click()
        staff.dialog.get_by_label("Value").fill("We have **refunded** it.")
        assert "private" not in frame.content()
        staff.dialog.get_by_role("button", name="Approve").click()

        phone.get_by_role("button", name="Kettle help: there is an answer").tap()
        expect(log.locator(".bubble")).to_have_text(
            [
                "You: I want a <b>refund</b>",
                "Kettle help: Which order is it?",
                "You: Order number1042",
                "Kettle help: We have refunded it.",
                "You: Are you there?",
                "Kettle help: You asked: Are you there?",
                "You: Hello?",
                "Kettle help: You asked: Hello?",
            ]
        )
        assert frame.evaluate("window.isSamePage")

        say(chat, "Another refund")
        chat.get_by_label("Order number").fill("7")
        chat.get_by_role("button", name="Send").tap()
        expect(log).to_contain_text("We have asked a person to look at this.")
        phone.goto("about:blank")
        [request] = studio.api.get("/interrupts").json()
        studio.api.post(f"/interrupts/{request['id']}", json={"decision": "approve"}).raise_for_status()
        eventually(lambda: studio.api.get(f"/runs/{request['run']}").json()["output"])
        phone.goto(shop)
        phone.get_by_role("button", name="Kettle help: there is an answer").tap()
        expect(log).to_contain_text("We have refunded it.")
        assert studio.log == ""
        page.goto("about:blank")
    ignore_connection_errors(console_errors)


def test_the_owner_shares_a_chat_that_streams_and_sees_its_ratings_and_limits(
    studio, model, page, open_flow, phone, console_errors
):
    editor = open_flow(raw([agent("reply")], name="Kettles"))
    editor.button("Use this flow").click()
    dialog = page.get_by_role("dialog", name="Use this flow")
    for name in ("Publish", "Visitors"):
        dialog.get_by_role("button", name=name, exact=True).click()
    dialog.get_by_label("Greeting").fill("Ask about **kettles**.")
    dialog.get_by_label("Sites that may embed it").fill("https://shop.example")
    dialog.get_by_label("Runs a day from one address").fill("1")
    dialog.get_by_role("button", name="Share", exact=True).click()
    expect(dialog.get_by_role("figure", name="A chat bubble")).to_contain_text("/embed.js")

    answer = "Steel <img src=x> [lasts](javascript:alert(1)), see [our list](https://shop.example/list)\n\n- One\n- Two"
    model.script(Reply(answer, hold=(hold := threading.Event())))
    phone.goto(dialog.get_by_role("link", name="Open the page").get_attribute("href"))
    expect(phone.get_by_role("strong")).to_have_text("kettles")
    log = phone.get_by_role("log")
    say(phone, "Which is best?")
    expect(log).to_contain_text("Steel")
    hold.set()
    with phone.expect_response("**/ratings/1"):
        phone.get_by_role("button", name="Not helpful").tap()
    phone.reload()
    expect(phone.get_by_role("button", name="Not helpful", pressed=True)).to_be_visible()
    assert_accessible(phone, phone)
    expect(log.get_by_role("listitem")).to_have_text(["One", "Two"])
    expect(log.get_by_role("link")).to_have_text(["our list"])
    expect(log).to_contain_text("Steel <img src=x>")
    say(phone, "And the cheapest?")
    expect(phone.get_by_role("alert")).to_contain_text("today's limit")
    expect(phone.get_by_role("textbox")).to_have_value("And the cheapest?")

    published = f"/flows/{page.url.partition('/flows/')[2].partition('?')[0]}/published"
    studio.api.put(published, json={"version": None}).raise_for_status()
    phone.get_by_role("button", name="Send").tap()
    expect(phone.get_by_role("heading")).to_have_text("This page is no longer available")
    studio.api.put(published, json={"version": 1}).raise_for_status()
    phone.reload()
    expect(log).to_contain_text("Which is best?")
    expect(phone.get_by_role("textbox")).to_have_value("And the cheapest?")

    expect(dialog).to_contain_text("from one address was met 2 times")
    dialog.get_by_text("The latest that were rated not helpful").click()
    expect(dialog.get_by_role("link", name="Which is best?")).to_be_visible()
    eventually(lambda: page.evaluate("document.getAnimations().length === 0"))
    assert Axe().run(page, context=".integrations-dialog").response["violations"] == []
    for name in ("Stop sharing", "End the link"):
        dialog.get_by_role("button", name=name).click()
    expect(dialog.get_by_role("button", name="Share", exact=True)).to_be_visible()
    say(phone, "Hello?")
    expect(phone.get_by_role("heading")).to_have_text("This page is no longer available")
    phone.close()
    console_errors.ignore("status of 429", "status of 404")


def test_a_form_keeps_what_was_entered_after_a_failure(studio, phone):
    id = studio.add(raw([text("each", "{{ 12 // input.order }} each")], input_schema=ORDER))
    studio.api.put(f"/flows/{id}/published", json={"version": 1}).raise_for_status()
    phone.goto(studio.api.put(f"/flows/{id}/share").json()["url"])
    field, send = phone.get_by_label("Order number"), phone.get_by_role("button", name="Send")
    field.fill("0")
    send.tap()
    expect(phone.get_by_role("log")).to_contain_text("Sorry, we could not help with that.")
    expect(field).to_have_value("0")
    assert_accessible(phone, phone)
    field.fill("4")
    send.tap()
    expect(phone.get_by_role("log")).to_contain_text("3 each")
    other = phone.context.new_page()
    other.goto(phone.url)
    other.get_by_role("button", name="Start again").tap()
    phone.reload()
    expect(phone.get_by_role("log").locator(".bubble")).to_contain_text(["Order number4", "3 each"])
    phone.get_by_role("button", name="Start again").tap()
    expect(field).to_be_empty()
