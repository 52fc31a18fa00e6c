"""From empty Settings and an empty canvas to a booked invoice, with no Python file and no JSON."""

import pytest
from playwright.sync_api import expect

from tests.support.dovecot import PASSWORD
from tests.support.editor import Editor
from tests.support.invoices import SUPPLIER, TOTAL, Books, invoice_mail, read_fields
from tests.support.outside import MailServer, store_of
from tests.support.processes import eventually
from tests.support.settings import open_settings

CODE = """from decimal import Decimal
total = 0
for line in input["lines"]:
    total += Decimal(line["amount"])
    print("<b>", total)
{**input, "total": total, "invoice": run["input"]["attachments"]}"""


def add_connections(page, smtp, account, books):
    section = open_settings(page, "Mailboxes")
    section.get_by_text("Advanced").click()
    for label, value in {
        "Mailbox name": "desk",
        "From address": "desk@example.com",
        "Account": "wayline",
        "Account password": PASSWORD,
        "SMTP server": f"127.0.0.1:{smtp.port}",
        "IMAP server": f"127.0.0.1:{account.server.port}",
        "IMAP account": account.user,
        "Folder": account.folder,
    }.items():
        section.get_by_label(label, exact=True).fill(value)
    for protocol in ("SMTP", "IMAP"):
        section.get_by_label(f"{protocol} encryption").select_option("insecure")
    section.get_by_role("button", name="Save mailbox").click()
    section.get_by_role("button", name="Test desk").click()
    expect(section).to_contain_text("It can send as desk@example.com. It can read Büro")

    section = open_settings(page, "Databases")
    section.get_by_label("Name", exact=True).fill("books")
    section.get_by_label("URL").fill(books.url)
    section.get_by_label("Exactly once").check()
    section.get_by_role("button", name="Save database").click()
    expect(section.get_by_role("listitem")).to_contain_text("exactly once")


def draw(editor):
    keys, added = editor.page.keyboard, ["start"]

    def add(words, becomes):
        editor.node(added[-1]).click()
        editor.command(words, key="a")
        expect(editor.field("Id")).to_have_value(becomes)
        added.append(becomes)

    def name_last_field(name):
        editor.field("Name").last.fill(name)
        keys.press("Enter")

    def add_query(becomes, query, **values):
        add("sql", becomes)
        editor.field("Database").select_option("books")
        editor.field("Query").fill(query)
        for name, value in values.items():
            editor.button(f"Add {name}").click()
            keys.insert_text(value)

    add("pdf", "extract")
    add("agent", "agent")
    editor.field("Answer").select_option("Form")
    name_last_field("number")
    editor.button("Add field").click()
    name_last_field("lines")
    editor.field("Type").last.select_option("List of forms")
    name_last_field("amount")

    add("code", "code")
    editor.field("Code").fill(CODE[: CODE.index("\n    ")])
    keys.type('\ntotal += Decimal(line["amount"])\nprint("<b>", total)\n')
    keys.press("Backspace")
    keys.insert_text('{**input, "total": total, "invoice": ')
    editor.button('run["input"]').click()
    keys.insert_text('["attachments"]}')
    expect(editor.field("Code")).to_have_value(CODE)

    add_query("sql", "select id, name from suppliers where email = :email", email="{{ run.input.from }}")
    add("approval", "approval")
    editor.field("Message").fill("Book this from {{ nodes.sql[0].name }}?")
    editor.inspector.get_by_text("Advanced").click()
    editor.field("Input").fill("{{ nodes.code }}")
    values = {"id": "{{ nodes.sql[0].id }}", "number": "{{ input.number }}", "total": "{{ input.total }}"}
    add_query("sql_2", "insert into bills values (:id, :number, :total)", **values)

    add("email", "mail")
    editor.field("Mailbox").select_option("desk")
    editor.field("In reply to").fill("{{ run.input }}")
    editor.field("Body").fill("Booked {{ nodes.approval.total | ")
    keys.type("mon")
    expect(editor.page.get_by_role("listbox", name="Filters")).to_contain_text("parse_money")
    keys.press("Enter")
    assert editor.node("end").bounding_box()["x"] > editor.node("mail").bounding_box()["x"]
    editor.node("mail").click()
    editor.command("connect mail to end")
    expect(editor.page.get_by_role("button", name="problem")).to_have_count(0)


@pytest.mark.timeout(180)
@pytest.mark.filterwarnings("ignore:Session.login_data")  # aiosmtpd warns of its own code
def test_an_invoice_is_mailed_approved_booked_and_answered(studio, model, page, imap_account, postgres_server):
    editor, model.answer, mail = Editor(page), read_fields, invoice_mail("A-1")
    with MailServer(PASSWORD) as smtp, Books.on_postgres(postgres_server) as books:
        page.goto(f"{studio.url}/settings")
        add_connections(page, smtp, imap_account, books)
        page.get_by_role("link", name="Wayline").click()
        editor.button("New flow").click()
        draw(editor.ready())

        editor.button("Use this flow").click()
        editor.button("Publish").click()
        expect(editor.dialog).to_contain_text("Callers get the flow as it is now")
        editor.dialog.get_by_role("button", name="Mail", exact=True).click()
        editor.button("Add a mail trigger").click()
        expect(editor.dialog.get_by_role("listitem")).to_contain_text("New mail in desk")
        assert studio.api.post(f"/flows/{editor.flow_id}/mail-triggers", json={"mailbox": "desk"}).status_code == 409

        sealed = invoice_mail("<b>2</b>")
        sealed.set_type("multipart/encrypted")
        imap_account.receive(mail, sealed)
        [trigger] = (store := store_of(studio)).triggers.of(editor.flow_id)
        polls = store.mail_triggers  # its next turn is now, though a turn that is under way puts that off again
        eventually(lambda: polls.claim(store.triggers.get(trigger.id), 0) and polls.held(trigger.id))
        expect(editor.dialog.get_by_role("listitem")).to_contain_text(f'"Invoice <b>2</b>" from {SUPPLIER}: ')
        [listed] = studio.api.get(f"/flows/{editor.flow_id}/triggers").json()
        assert (listed["mail"]["held_count"], listed["trouble"][:9]) == (1, "1 message")
        editor.button("Remove New mail in desk").click()
        expect(editor.dialog.get_by_role("listitem")).to_have_count(0)
        editor.button("Close the dialog").click()

        page.get_by_role("link", name="Inbox").click()
        page.get_by_role("link", name="Book this from Acme?").click()
        expect(page.get_by_role("region", name="Previews")).to_contain_text("Desks 1299.80")
        expect(editor.dialog.get_by_role("term")).to_have_text(["Number", "Lines", "Total", "Invoice"])
        assert books.bills() == []
        editor.button("Approve").dblclick()
        assert smtp.text_with("Booked").strip() == "Booked 1,417.10"
        assert [(reply["To"], reply["In-Reply-To"]) for reply in smtp.mails] == [(SUPPLIER, mail["Message-ID"])]
        assert books.bills() == [(7, "A-1", TOTAL)]

    [run] = studio.api.get("/runs", params={"flow": trigger.flow_id}).json()
    page.goto(f"{studio.url}/runs/{run['run']}")
    editor.title("code").click()
    expect(editor.panel.get_by_role("region", name="Log")).to_contain_text("<b> 1299.80\n<b> 1417.10")
    for connection in ("mailbox/desk", "database/books"):
        studio.api.delete(f"/connections/{connection}").raise_for_status()
