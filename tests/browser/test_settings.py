"""What asks first, and what happens once however often it is pressed."""

import sys

import pytest
from playwright.sync_api import expect

from engine.servers.settings import Server
from engine.web.secrets import Secret
from tests.support.editor import Editor, point
from tests.support.flows import approval, node, raw
from tests.support.network import Cable
from tests.support.outside import publish, store_of
from tests.support.processes import ROOT, free_port


@pytest.fixture(autouse=True)
def same_key_file(home, studio, monkeypatch):
    monkeypatch.setenv("WAYLINE_HOME", str(studio.home))


@pytest.fixture
def cable(studio, page):
    with Cable(studio.port) as cable:
        yield cable
        page.goto("about:blank")


def double_click(page, button):
    button.scroll_into_view_if_needed()
    page.mouse.dblclick(*point(button), delay=40)


def press_twice(page, button):
    """As an impatient person does. The browser does not count that as a double click."""
    button.evaluate("button => { button.click(); button.click(); }")


@pytest.mark.parametrize("press", [double_click, press_twice])
def test_pressing_twice_on_a_slow_line_is_one_action(studio, page, cable, press):
    def press_slowly(button, outcome):
        expect(button).to_be_visible()
        cable.delay = 0.06
        press(page, button)
        outcome()
        cable.delay = 0

    editor, store = Editor(page), store_of(studio)
    before = len(store.flows.all())
    page.goto(cable.url)
    for made, name in enumerate(["New flow", "Brainstorm to blog post"], 1):
        press_slowly(editor.button(name), editor.ready)
        page.go_back()
        expect(page.get_by_role("region", name="My flows").get_by_role("article")).to_have_count(before + made)

    for name in ("first", "second"):
        store.secrets.save(Secret.from_form(name, studio.url, "value"))
    page.goto(f"{cable.url}/settings")
    press_slowly(editor.button("Remove first"), expect(editor.dialog).to_be_visible)
    press_slowly(editor.dialog.get_by_role("button", name="Remove"), expect(editor.button("Remove first")).to_be_hidden)
    editor.button("Remove second").click()  # its dialog comes after the answers to all before it
    expect(editor.dialog).to_contain_text("second")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert (store.secrets.find("first"), store.secrets.find("second").name) == (None, "second")
    assert len(store.flows.all()) == before + 2


def test_replacing_a_secret_says_what_uses_it_and_cancelling_keeps_the_old_and_the_typed(studio, page):
    editor, secrets = Editor(page), store_of(studio).secrets
    secrets.save(Secret.from_form("billing", studio.url, "old"))
    publish(studio, raw([node("http", "charge", url=studio.url, secret="billing")], name="Invoices"))
    page.goto(f"{studio.url}/settings")
    section = page.get_by_role("region", name="Secrets")
    for label, value in {"Name": "billing", "Value": "new", "Hosts": studio.url}.items():
        section.get_by_label(label, exact=True).fill(value)
    page.keyboard.press("Enter")
    expect(editor.dialog.get_by_role("link")).to_have_text('InvoicesPublished · HTTP "charge"')
    editor.button("Cancel").click()
    expect(editor.dialog).to_be_hidden()
    assert secrets.find("billing").value == "old"
    editor.button("Save secret").click()
    editor.button("Replace").click()
    expect(section.get_by_label("Value")).to_be_empty()
    assert secrets.find("billing").value == "new"


def test_publishing_with_an_unknown_approver_and_withdrawing_ask_first(studio, page, open_flow):
    editor = open_flow(raw([approval("ok", approvers=["kim"])]))
    flows, asked = store_of(studio).flows, page.get_by_role("dialog", name="Publish version 1?")
    editor.command("publish the draft")
    asked.get_by_role("button", name="Cancel").click()
    editor.button("Use this flow").click()
    editor.button("Publish").click()
    expect(asked).to_contain_text("No account is called kim")
    assert flows.get(editor.flow_id).published is None
    editor.button("Publish anyway").click()
    expect(editor.dialog.get_by_text("Published", exact=True)).to_be_visible()
    editor.button("Close the dialog").click()

    editor.button("Versions").click()
    editor.button("Withdraw the published version").click()
    expect(editor.dialog).to_contain_text("Outside callers")
    editor.button("Withdraw").click()
    expect(page.get_by_text("No version is published.")).to_be_visible()
    assert flows.get(editor.flow_id).published is None


def test_a_server_is_tested_and_lists_its_tools(studio, page):
    editor, section = Editor(page), page.get_by_role("region", name="MCP servers")
    store_of(studio).servers.save(Server("clock", [sys.executable, str(ROOT / "engine/servers/sample_clock.py")]))
    page.goto(f"{studio.url}/settings")
    editor.button("Test clock").click()
    expect(section.get_by_role("term").first).to_be_visible()
    section.get_by_label("Name").fill("down")
    section.get_by_label("URL").fill("http://[broken/mcp")
    editor.button("Save server").click()
    expect(section.get_by_role("alert")).to_contain_text("cannot be read")
    section.get_by_label("URL").fill(f"http://127.0.0.1:{free_port()}/mcp")
    editor.button("Save server").click()
    editor.button("Test down").click()
    expect(section.get_by_role("status")).to_contain_text('"down" (http://127.0.0.1')


def test_settings_show_nothing_until_they_are_loaded(studio, page):
    page.route_web_socket("**/_event/**", lambda socket: None)
    page.goto(f"{studio.url}/settings")
    expect(page.get_by_role("status", name="Loading")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("heading")).to_have_text(["Settings"])
