"""The page on which an outsider decides, and the forms that the public pages share."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from engine.connectors.mail.connection import Mailbox
from tests.support.flows import approval, raw
from tests.support.mail import links_to, save_mailbox
from tests.support.outside import MailServer, store_of
from tests.support.processes import eventually

ADA, BOB = "ada@example.com", "bob@example.com"
OFFER = {
    "customer": "Nordlicht <b>GmbH</b>",
    "order_id": 9007199254740993,
    "is_urgent": False,
    "lines": [
        {"item": "Design workshop", "days": 2, "price": 1200.0},
        {"item": "Prototype", "days": 5, "price": 950.5},
    ],
}


@pytest.fixture
def mail(studio, monkeypatch):
    monkeypatch.setenv("WAYLINE_HOME", str(studio.home))  # for its key
    with MailServer() as server:
        save_mailbox(store_of(studio), f"smtp://127.0.0.1:{server.port}", name="offers", sender="Acme <a@example.com>")
        yield server
    store_of(studio).connections.delete(Mailbox, "offers")


def assert_fits_and_is_accessible(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        assert [(theme, fault["id"], fault["nodes"][0]["html"]) for fault in found] == []


def test_an_outsider_edits_and_approves_on_a_phone(studio, page, mail):
    offer = OFFER | {"contract": studio.api.post("/files?name=terms.txt", content="Net 30").json()}
    gate = approval("ok", message="Sign off this offer?", invite=[ADA, BOB], mailbox="offers", show="Since 2019.")
    run = studio.run(studio.add(raw([gate])), offer)
    eventually(lambda: len(mail.mails) == 2)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(links_to(mail, ADA)[0])
    expect(page.get_by_role("heading", name="Sign off this offer?")).to_be_visible()
    for words in ("Acme asks", "Nordlicht <b>GmbH</b>", "9007199254740993", "Since 2019."):
        expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_role("term")).to_have_text(["Customer", "Order ID", "Is urgent", "Lines", "Contract"])
    expect(page.get_by_role("row", name="Prototype").get_by_role("cell")).to_have_text(["Prototype", "5", "950.5"])
    with page.expect_download() as download:
        page.get_by_role("link", name="terms.txt").click()
    assert download.value.path().read_text() == "Net 30"
    assert_fits_and_is_accessible(page)

    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Is urgent").check()
    page.get_by_role("button", name="Remove Lines 2").click()
    page.get_by_role("button", name="Add to Lines").click()
    page.keyboard.type("Travel")
    page.keyboard.press("Tab")
    page.keyboard.type("1")
    assert_fits_and_is_accessible(page)
    page.get_by_role("button", name="Approve with changes").click()
    expect(page.get_by_role("alert")).to_contain_text("Price")
    page.keyboard.type(".5")
    page.get_by_label("Comment").fill("Without the prototype.")
    page.get_by_role("button", name="Approve with changes").dblclick()
    expect(page.get_by_role("heading", name="You approved this")).to_be_focused()
    assert_fits_and_is_accessible(page)
    output = eventually(lambda: studio.api.get(f"/runs/{run['run']}").json()["output"])
    edited = offer | {"is_urgent": True, "lines": [OFFER["lines"][0], {"item": "Travel", "days": 1, "price": 0.5}]}
    assert json.dumps(output) == json.dumps(edited)
    page.goto(links_to(mail, BOB)[0])
    expect(page.get_by_role("heading", name="This is already decided")).to_be_visible()


ADDRESS = {"type": "object", "properties": {"city": {"type": "string"}, "next": {"$ref": "#/$defs/Address"}}}
SCHEMA = {
    "type": "object",
    "$defs": {"Address": ADDRESS | {"required": ["city"]}},
    "required": ["count", "size"],
    "properties": {
        "count": {"type": "integer", "default": 3},
        "size": {"enum": [1, "2", None]},
        "gift": {"type": "boolean", "default": True},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "tags": {"type": "array", "items": {"type": "number"}},
        "address": {"anyOf": [{"$ref": "#/$defs/Address"}, {"type": "null"}]},
    },
}
VALUES = [
    *(OFFER, "", "a\r\nb ", None, 1e300, -0.0, 10**30, [], {}, [[], [1, "1", None, True], {}], [None, {"a": None}]),
    {"__proto__": {"a": 1}, "constructor": "", "": [{"$file": "0" * 32, "name": "a"}], 'q"1': '\\" 1.0'},
    {"count": "many", "size": "other", "gift": None, "note": None, "tags": None, "address": None, "more": 1},
    {"count": 1, "size": None, "note": "", "tags": [], "address": {}},
]
SHOW_FORM = """async ([schema, text]) => {
  const { createForm } = await import("/public/forms.js");
  const { parse, stringify } = await import("/public/json.js");
  const form = createForm(schema ?? undefined, text ? parse(text) : undefined);
  document.querySelector("main").replaceChildren(form.element);
  window.read = () => stringify(form.read());
}"""


def test_a_form_keeps_what_is_untouched_and_the_types_of_what_is_entered(studio, page, console_errors):
    page.goto(f"{studio.url}/d/none")
    eventually(lambda: page.evaluate("1") and console_errors)
    console_errors.clear()  # the 404
    for schema in (None, SCHEMA):
        for text in (
            json.dumps(value, separators=(",", ":")) for value in VALUES if not schema or isinstance(value, dict)
        ):
            page.evaluate(SHOW_FORM, [schema, text])
            assert page.evaluate("read()") == text
    page.evaluate(SHOW_FORM, [SCHEMA, None])
    page.get_by_label("Size").select_option(label="2")
    assert json.loads(page.evaluate("read()")) == {"count": 3, "size": "2", "gift": True}
    page.get_by_label("Count").fill("012345678901234567890")
    page.get_by_label("City").first.fill("Oslo")
    page.get_by_role("button", name="Add to Tags").click()
    page.keyboard.type("-1.50")
    entered = {"count": 12345678901234567890, "size": "2", "gift": True, "tags": [-1.5], "address": {"city": "Oslo"}}
    assert json.loads(page.evaluate("read()")) == entered


def test_an_edit_that_is_sent_with_a_rejection_becomes_a_suggestion(studio, page, mail):
    gate = approval("ok", invite=[ADA], mailbox="offers")
    run = studio.run(studio.add(raw([gate], "start>ok.approved>end ok.rejected>end")), "Net 30")
    page.goto(eventually(lambda: links_to(mail, ADA))[0])
    page.get_by_role("button", name="Edit").click()
    page.get_by_label("Your version").fill("Net 60")
    page.get_by_role("button", name="Reject").click()
    assert studio.output_of(run["run"]) == {"value": "Net 30", "comment": "Suggested edit:\nNet 60"}
