"""The "Use this flow" dialog, and the notifications in Settings."""

import json
import os
import subprocess
import sys

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from studio.snippets import SECRET_VARIABLE
from tests.support.flows import approval, raw, text
from tests.support.outside import MailServer, add_webhook, store_of
from tests.support.processes import eventually
from tests.support.web_server import WebServer

CHOOSE_AND_SUBMIT = """async (select, value) => {
  select.value = value;
  await select.dispatchEvent(new Event("change", { bubbles: true }));
  select.form.querySelector("[type=submit]").click();
}"""  # sooner than the server can answer the choice


def assert_accessible(page, selector):
    eventually(lambda: page.evaluate("document.getAnimations().length === 0"))  # text that is fading in lacks contrast
    assert [fault["id"] for fault in Axe().run(page, context=selector).response["violations"]] == []


def frames(page, direction):
    seen = []
    page.on("websocket", lambda socket: socket.on(direction, lambda frame: seen.append(str(frame))))
    return seen


def test_a_flow_is_published_and_called_with_what_the_dialog_gives(studio, page, open_flow):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    id = open_flow(raw([text("greet")], name="Greeter")).flow_id
    page.get_by_role("button", name="Use this flow").click()
    dialog = page.get_by_role("dialog", name="Use this flow")

    def press(name):
        dialog.get_by_role("button", name=name, exact=True).click()

    def copy(label):
        figure = dialog.get_by_role("figure", name=label)
        figure.get_by_role("button", name="Copy").click()
        code = figure.locator("pre").text_content()
        return eventually(lambda: page.evaluate("navigator.clipboard.readText()") == code and code)

    def run(*command, **environment):
        environment = {**os.environ, "NO_PROXY": "127.0.0.1", **environment}
        return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)["output"]

    press("Publish")
    expect(dialog.get_by_text("Published", exact=True)).to_be_visible()
    assert run("sh", "-c", copy("Shell")) == "greet(Hello)"

    press("Webhook")
    press("Add a webhook")
    secret = copy("Signing secret")
    add_webhook(studio.api, id)
    expect(dialog.get_by_role("listitem")).to_have_count(2)
    assert copy("Signing secret") == secret
    assert run(sys.executable, "-c", copy("Python"), **{SECRET_VARIABLE: secret}) == "greet(Hello)"
    assert_accessible(page, "dialog")

    press("Schedule")
    dialog.get_by_label("When").fill("0 25 1 1 *")
    flows = store_of(studio).flows
    flows.save(id, raw([text("edited")], name="Greeter"), flows.version_of(id))
    expect(dialog).to_contain_text("without your latest edits")
    press("Save schedule")
    expect(dialog.get_by_role("alert")).to_contain_text("bad hour")
    assert_accessible(page, "dialog")
    dialog.get_by_label("When").fill("30 7 1 1 *")
    dialog.get_by_label("Time zone").fill("Asia/Tokyo")
    press("Save schedule")
    expect(dialog.get_by_role("listitem")).to_contain_text("Asia/Tokyo, next on")
    dialog.get_by_role("button", name="Remove At 07:30").click()
    expect(dialog.get_by_role("listitem")).to_have_count(0)

    press("Webhook")
    expect(dialog.get_by_role("listitem")).to_contain_text(["/api/hooks/"] * 2)
    assert secret not in page.content()

    dialog.get_by_role("combobox", name="Sender").evaluate(CHOOSE_AND_SUBMIT, "stripe")
    expect(dialog.get_by_role("alert")).to_contain_text("Stripe's dashboard")
    dialog.get_by_role("combobox", name="Sender").select_option("Bearer token")
    dialog.get_by_label("The sender's secret").fill("t0ken")
    dialog.get_by_label("Reply with the output").check()
    press("Add a webhook")
    expect(dialog.get_by_role("listitem").last).to_contain_text("Bearer token · Replies with the output")
    expect(dialog.get_by_label("The sender's secret")).to_have_value("")
    assert "Authorization: Bearer" in copy("Shell")


def test_a_new_secret_does_not_come_again_after_a_reload(studio, page, open_flow):
    sent, received = frames(page, "framesent"), frames(page, "framereceived")
    open_flow(raw([text("greet")]))
    page.get_by_role("button", name="Use this flow").click()
    page.get_by_role("button", name="Webhook", exact=True).click()
    page.get_by_role("button", name="Add a webhook").click()
    secret = page.get_by_role("figure", name="Signing secret").locator("pre").text_content()
    eventually(lambda: page.title() and any("forget_secret" in frame for frame in sent))  # asking lets frames in
    received.clear()
    page.reload()
    page.get_by_role("button", name="Use this flow").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text("/api/hooks/")
    assert not any(secret in frame for frame in received)


def test_channels_are_added_tried_and_watched_in_settings(bare_studio, page):
    received = frames(page, "framereceived")
    page.goto(f"{bare_studio.url}/settings/notifications")
    section = page.get_by_role("region", name="Notifications")
    with MailServer("PLANTED") as mail, WebServer() as web:
        section.get_by_label("Send by").select_option("Signed webhook")
        section.get_by_label("Webhook URL").fill(f"{web.url}/PLANTED")
        section.get_by_label("Channel name").fill("Pager")
        section.get_by_role("button", name="Save channel").click()
        expect(section.get_by_role("figure", name="Signing secret")).to_contain_text("whsec_")
        web.routes["/PLANTED"] = 503, {}, b""

        section.get_by_label("Send by").select_option("Email")
        section.get_by_label("Encryption").select_option("insecure")
        for label, value in {
            "Channel name": "Support",
            "Recipients": "team@example.com",
            "From address": "wayline@example.com",
            "SMTP server": f"127.0.0.1:{mail.port}",
            "Account": "wayline",
            "Account password": "PLANTED",
        }.items():
            section.get_by_label(label, exact=True).fill(value)
        section.get_by_role("button", name="Save channel").click()
        pager, support = (section.get_by_role("listitem").filter(has_text=name) for name in ("Pager", "Support"))
        support.get_by_role("button", name="Send a test").click()
        expect(support.get_by_role("status")).to_have_text("The test was sent.")
        assert [sent["subject"] for sent in mail.mails] == ["A test from Wayline"]

        bare_studio.run(bare_studio.add(raw([approval("review")])))
        expect(support).to_contain_text("1 sent")
        expect(pager).to_contain_text("HTTP 503")
        assert_accessible(page, "[data-connection=channel]")
    pager.get_by_role("button", name="Remove Pager").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(pager).to_have_count(0)
    assert received and "PLANTED" not in "".join(received) + page.content()
    assert "whsec_" not in page.content()
