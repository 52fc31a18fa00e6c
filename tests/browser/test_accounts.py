"""A team comes together in the browser: the first account, an invitation, a group and single sign-on."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from engine.store import open_store
from tests.support.flows import raw, text
from tests.support.openid import OpenIdProvider
from tests.support.processes import Studio
from tests.support.team import PASSWORD, bearer


@pytest.fixture
def studio(built_site, home, tmp_path):
    with OpenIdProvider(tmp_path) as provider, Studio(home, **provider.environment, NO_PROXY="127.0.0.1") as studio:
        yield studio
        assert studio.log == ""


@pytest.fixture
def phone(browser, console_errors):
    """Someone else's browser."""
    with browser.new_context(viewport={"width": 375, "height": 667}, reduced_motion="reduce") as context:
        context.on("console", lambda message: message.type == "error" and console_errors.append(message.text))
        context.on("weberror", lambda error: console_errors.append(str(error.error)))
        yield context.new_page()


def check(page):
    """axe finds nothing serious."""
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    assert [(f["id"], f["nodes"][0]["html"]) for f in found if f["impact"] in ("serious", "critical")] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose_password(page):
    for label in ("Password", "Password again"):
        page.get_by_label(label, exact=True).fill(PASSWORD)


def test_a_team_comes_together(studio, home, page, phone):
    flow = studio.add(raw([text("t")], name="Invoices"))
    page.goto(f"{studio.url}/settings/people")
    page.get_by_role("link", name="Make the first account").click()
    page.get_by_role("heading", name="Make the first account").wait_for()
    page.get_by_label("Name", exact=True).fill("Ada")
    choose_password(page)
    check(page)
    press(page, "Make the account")
    expect(page.get_by_label("Role of ada")).to_have_value("admin")

    press(page, "Invite a colleague")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Email (optional)").fill("max@example.com")
    check(page)
    press(page, "Make the link")
    link = page.get_by_role("figure", name="Invitation link").locator("pre").text_content()
    press(page, "Done")
    phone.goto(link)
    phone.get_by_label("Name", exact=True).fill("max")
    choose_password(phone)
    check(phone)
    press(phone, "Make my account")
    expect(phone.get_by_role("heading", name="Inbox")).to_be_visible()
    phone.context.clear_cookies()

    phone.goto(f"{studio.url}/inbox")
    phone.get_by_role("link", name="Continue with single sign-on").click()
    phone.get_by_placeholder("Username").fill("kim")
    phone.get_by_placeholder("Password").fill(PASSWORD)
    phone.get_by_placeholder("Password").press("Enter")
    expect(phone.get_by_text("nothing is shared with you yet")).to_be_visible()
    check(phone)

    press(page, "Edit the group finance")
    dialog.get_by_label("max").check()
    check(page)
    press(page, "Save the group")
    expect(page.get_by_role("list", name="Groups")).to_contain_text("kim@example.com, max")

    # A grant reaches the open page, and so does its loss.
    def as_ada(method, path, **body):
        page.request.fetch(f"{studio.url}/api{path}", method=method, data=body, fail_on_status_code=True)

    as_ada("POST", "/projects", name="books")
    as_ada("PUT", f"/flows/{flow}/project", project="books")
    as_ada("PUT", "/projects/books/members/@finance", role="editor")
    expect(phone.get_by_role("link", name="Invoices")).to_be_visible()
    phone.goto(f"{studio.url}/account")
    phone.get_by_label("What it is for").fill("The shop")
    phone.get_by_label("What it can do").select_option(label="Only run Invoices")
    phone.get_by_label("Expires").select_option(label="In a week")
    press(phone, "Make a token")
    token = bearer(phone.get_by_role("figure", name="Token").locator("pre").text_content())
    press(phone, "Done")
    expect(phone.get_by_role("list", name="API tokens")).to_contain_text("only runs Invoices · expires")
    assert studio.api.get("/interrupts", headers=token).status_code == 403
    phone.get_by_role("link", name="Wayline", exact=True).click()
    expect(phone.get_by_role("link", name="Invoices")).to_be_visible()
    as_ada("PUT", "/projects/books/members/@finance", role="approver")
    expect(phone.get_by_role("heading", name="Inbox")).to_be_visible()
    as_ada("PUT", "/projects/books/members/@finance", role="none")
    expect(phone.get_by_text("nothing is shared with you yet")).to_be_visible()
    open_store(home / "wayline.db").accounts.remove("kim@example.com", actor=None)
    expect(phone.get_by_role("heading", name="Sign in to Wayline")).to_be_visible()
