"""What asks first, and what happens once however often it is pressed."""

import sys

import pytest
from playwright.sync_api import expect

from engine.connectors.http.connection import Secret
from engine.connectors.mcp.connection import McpServer
from tests.support.connections import WITH_PACKAGE
from tests.support.editor import Editor, point
from tests.support.flows import approval, node, raw
from tests.support.network import FlakyProxy
from tests.support.outside import publish, store_of
from tests.support.processes import ROOT, Studio, free_port
from tests.support.settings import open_settings
from tests.support.web_server import WebServer


@pytest.fixture(autouse=True)
def same_key_file(home, studio, monkeypatch):
    monkeypatch.setenv("WAYLINE_HOME", str(studio.home))


@pytest.fixture
def proxy(studio, page):
    with FlakyProxy(studio.port) as proxy:
        yield proxy
        page.goto("about:blank")


def double_click(page, button):
    button.scroll_into_view_if_needed()
    page.mouse.dblclick(*point(button), delay=40)


def press_twice(page, button):
    """As an impatient person does. The browser does not count that as a double click."""
    button.evaluate("button => { button.click(); button.click(); }")


@pytest.mark.parametrize("press", [double_click, press_twice])
def test_pressing_twice_on_a_slow_line_is_one_action(studio, page, proxy, press):
    def press_slowly(button, outcome):
        expect(button).to_be_visible()
        proxy.delay = 0.06
        press(page, button)
        outcome()
        proxy.delay = 0

    editor, store = Editor(page), store_of(studio)
    before = len(store.flows.all())
    page.goto(proxy.url)
    for name in ("New flow", "Brainstorm to blog post"):
        press_slowly(editor.button(name), editor.ready)
        made = page.locator(f'article a[href="/flows/{editor.flow_id}"]')
        page.go_back()
        expect(made).to_be_visible()

    for name in ("first", "second"):
        store.connections.save(Secret.create(name, studio.url, "value"))
    page.goto(f"{proxy.url}/settings/secrets")
    press_slowly(editor.button("Remove first"), expect(editor.dialog).to_be_visible)
    press_slowly(editor.dialog.get_by_role("button", name="Remove"), expect(editor.button("Remove first")).to_be_hidden)
    editor.button("Remove second").click()  # its dialog comes after the answers to all before it
    expect(editor.dialog).to_contain_text("second")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert (store.connections.find(Secret, "first"), store.connections.find(Secret, "second").name) == (None, "second")
    assert len(store.flows.all()) == before + 2


def test_replacing_a_secret_says_what_uses_it_and_cancelling_keeps_the_old_and_the_typed(studio, page):
    editor, secrets = Editor(page), store_of(studio).connections
    secrets.save(Secret.create("billing", studio.url, "old"))
    publish(studio, raw([node("http", "charge", url=studio.url, secret="billing")], name="Invoices"))
    page.goto(f"{studio.url}/settings/secrets")
    section = page.get_by_role("region", name="Secrets")
    for label, value in {"Name": "billing", "Value": "new", "Hosts": studio.url}.items():
        section.get_by_label(label, exact=True).fill(value)
    secrets.save(Secret.create("elsewhere", studio.url, "value"))
    expect(editor.button("Remove elsewhere")).to_be_visible()
    secrets.delete(Secret, "elsewhere")
    expect(editor.button("Remove elsewhere")).to_be_hidden()
    page.evaluate(  # each visit cancels the loading of the one before it, at another point
        """async () => {
            for (let pause = 0; pause < 40; pause++) {
                document.querySelector(`a[href="/settings/${pause % 2 ? "apis" : "models"}"]`).click();
                await new Promise((done) => setTimeout(done, pause));
            }
        }"""
    )
    open_settings(page, "Secrets")

    section.get_by_label("Hosts").press("Enter")
    expect(editor.dialog.get_by_role("link")).to_have_text('InvoicesPublished · HTTP "charge"')
    editor.button("Cancel").click()
    expect(editor.dialog).to_be_hidden()
    assert secrets.get(Secret, "billing").value.get_secret_value() == "old"
    editor.button("Save secret").click()
    editor.button("Replace").click()
    expect(section.get_by_label("Value")).to_be_empty()
    assert secrets.get(Secret, "billing").value.get_secret_value() == "new"


def test_a_collection_follows_changes_and_keeps_what_is_typed(studio, page):
    editor = Editor(page)
    page.goto(f"{studio.url}/settings/collections")
    panel = page.locator(".panel", has=page.get_by_role("heading", name="handbook", exact=True))  # other tests add more
    collections, model = store_of(studio).collections, panel.get_by_label("Embedding model")
    collections.add_document("handbook", "leave.txt", b"Ask first.", None, actor=None)
    expect(model).to_be_empty()
    collections.set_model("handbook", "openai/small", actor=None)
    expect(model).to_have_value("openai/small")
    model.fill("typed")
    collections.set_model("handbook", None, actor=None)
    collections.add_document("handbook", "pay.txt", b"Monthly.", None, actor=None)
    expect(editor.button("Remove pay.txt")).to_be_visible()
    expect(model).to_have_value("typed")
    collections.remove("handbook", None, actor=None)
    expect(model).to_be_hidden()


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
    store_of(studio).connections.save(
        McpServer.create("clock", [sys.executable, str(ROOT / "engine/connectors/mcp/sample_clock.py")])
    )
    page.goto(f"{studio.url}/settings/mcp-servers")
    editor.button("Test clock").click()
    expect(section.get_by_role("term").first).to_be_visible()
    section.get_by_label("Name").fill("down")
    section.get_by_label("URL").fill("http://[broken/mcp")
    editor.button("Save server").click()
    expect(section.get_by_role("alert")).to_contain_text("cannot be read")
    section.get_by_label("URL").fill(f"http://127.0.0.1:{free_port()}/mcp")
    editor.button("Save server").click()
    editor.button("Test down").click()
    expect(section.get_by_role("status").filter(has_text='"down" (http://127.0.0.1')).to_be_visible()


def test_settings_show_nothing_until_they_are_loaded(studio, page):
    page.route_web_socket("**/_event/**", lambda socket: None)
    page.goto(f"{studio.url}/settings/people")
    expect(page.get_by_role("status", name="Loading")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("heading")).to_have_count(0)


def test_a_packages_type_gets_its_page_form_test_button_chooser_and_used_by(built_site, home, page):
    editor, section, frames = Editor(page), page.get_by_role("region", name="CRM accounts"), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(str(frame))))
    with WebServer() as crm, Studio(home, **WITH_PACKAGE) as studio:
        crm.routes["/me"] = 403, {}, b"planted-9f8e7d is revoked"
        flow = studio.add(raw([node("crm_link", "link")], name="Links"))
        page.goto(f"{studio.url}/settings")
        expect(open_settings(page, "CRM accounts")).to_contain_text("The customer databases that CRM nodes work on.")
        section.get_by_label("Name").fill("main")
        section.get_by_label("API key").fill("planted-9f8e7d")
        section.get_by_label("Region").select_option("us")
        section.get_by_label("Sandbox").uncheck()
        assert section.get_by_label("Sandbox").bounding_box()["width"] == 32
        expect(page.locator("[data-connection=secret]").get_by_text("Advanced")).to_have_count(0)
        expect(section.get_by_label("Page size")).to_be_hidden()
        section.get_by_text("Advanced").click()
        section.get_by_label("Page size").fill("20")
        section.get_by_text("Advanced").click()
        editor.button("Save account").click()
        expect(section.get_by_role("alert")).to_have_text("URL: Fill this in.")
        section.get_by_label("URL").fill(crm.url)
        editor.button("Save account").click()
        editor.button("Test main").click()
        expect(section.get_by_role("status")).to_contain_text("is revoked")
        expect(section.get_by_label("API key")).to_be_empty()
        [saved] = studio.api.get("/connections/crm").json()
        assert saved["fields"] == {"url": crm.url, "region": "us", "page_size": 20, "is_sandbox": False}

        page.goto(f"{studio.url}/flows/{flow}")
        editor.ready().select("link")
        editor.field("Account").select_option("main")
        editor.saved()
        page.goto(f"{studio.url}/settings/crm-accounts")
        editor.button("Remove main").click()
        expect(editor.dialog.get_by_role("link")).to_contain_text("Links")
        editor.button("Remove").click()
        expect(section.get_by_role("listitem")).to_have_count(0)
        assert frames and "planted-9f8e7d" not in "".join(frames) + page.content() + studio.log
        page.goto("about:blank")
