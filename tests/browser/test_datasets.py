"""Datasets in the browser: importing and editing one, and making one of an approval's corrections."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import approval, node, raw

TABLE = "text;label\r\n" + "".join(f"Question {number} <b>é</b>;other\r\n" for number in range(1, 121))


def cell(page, row, column):
    return page.get_by_role("row").nth(row).get_by_role("gridcell").nth(column)


def assert_accessible(page):
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        expect(page.locator(f"html.{theme}")).to_be_attached()
        found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
        assert [fault["id"] for fault in found if fault["impact"] in ("serious", "critical")] == []


def test_a_file_is_imported_and_edited_and_a_stale_edit_is_shown_the_other(studio, page, console_errors):
    button, dialog = Editor(page).button, page.get_by_role("dialog")
    page.goto(studio.url)
    page.get_by_role("link", name="Datasets").click()
    with page.expect_file_chooser() as chooser:
        button("Import a file").click()
    chooser.value.set_files({"name": "Questions.csv", "mimeType": "text/csv", "buffer": TABLE.encode("utf-16")})
    expect(page.get_by_text("1–50 of 120 rows")).to_be_visible()
    expect(cell(page, 1, 0)).to_have_text("Question 1 <b>é</b>")
    path = "/datasets/" + page.url.rpartition("/")[2]

    def stored(row):
        return studio.api.get(f"{path}/rows").json()["rows"][row - 1]["cells"]

    cell(page, 1, 0).click()
    page.keyboard.type("!")
    for key in ("Enter", "ArrowRight", "Enter", "s", "Enter", "ArrowDown", "Enter", "x", "Escape"):
        page.keyboard.press(key)
    expect(page.get_by_text("Saving…")).to_be_hidden()
    assert (stored(1), stored(2)["label"]) == ({"text": "Question 1 <b>é</b>!", "label": "others"}, "other")

    cell(page, 2, 1).click()
    page.get_by_label("label of row 2").fill("mine")
    studio.api.patch(f"{path}/rows/2", json={"cells": {"label": "theirs"}, "revision": 1}).raise_for_status()
    page.keyboard.press("Enter")
    expect(dialog).to_contain_text("It now holds: theirs")
    assert stored(2)["label"] == "theirs" and "409" in console_errors.pop()
    button("Save mine").click()
    expect(dialog).to_be_hidden()
    assert stored(2)["label"] == "mine"

    button("label").click()
    button("Rename the column").click()
    dialog.get_by_label("Name").fill("category")
    page.keyboard.press("Enter")
    expect(button("category")).to_be_visible()
    assert_accessible(page)
    page.get_by_label("Search the rows").fill("question 120")
    expect(page.get_by_role("rowheader")).to_have_text(["120"])
    button("Remove row 120").dblclick()
    expect(page.get_by_text("No row matches.")).to_be_visible()
    button("Put it back, at the end").click()
    expect(page.get_by_text("101–120 of 120 rows")).to_be_visible()

    button("More").click()
    button("Delete the dataset").click()
    button("Delete").click()
    expect(page.get_by_role("heading", name="Datasets", exact=True)).to_be_visible()
    assert studio.api.get(path).status_code == 404
    console_errors.ignore("404")  # a last look at the deleted one


def test_one_click_turns_an_approvals_corrections_into_a_dataset(studio, page):
    editor, dialog = Editor(page), page.get_by_role("dialog")
    refund = node("template", "refund", template={"reason": "{{ input }}", "amount": 100})
    id = studio.add(raw([refund, approval("check")], name="Refunds"))
    for input, decision in [
        ("fine", {"decision": "approve"}),
        ("late", {"decision": "approve", "value": {"reason": "late", "amount": 20}}),
        ("broken", {"decision": "approve"}),
    ]:
        run = studio.run(id, input)
        studio.api.post(f"/interrupts/{run['interrupts'][0]['id']}", json=decision | {"wait": True})
    waiting = studio.run(id, "greedy")
    studio.api.post(f"/interrupts/{waiting['interrupts'][0]['id']}", json={"decision": "reject", "wait": True})

    page.goto(f"{studio.url}/flows/{id}")
    expect(editor.ready().node("check")).to_contain_text("50% unchanged")
    editor.select("check")
    expect(editor.inspector).to_contain_text("Of 4 in the last 30 days: 2 unchanged, 1 edited, 1 rejected.")
    editor.button("Make a dataset of the corrections").dblclick()
    expect(page.get_by_role("heading", name="Refunds: decisions at check")).to_be_visible()
    expect(cell(page, 2, 1)).to_have_text("Reason: late Amount: 20")

    cell(page, 1, 1).click()  # the rejection expects nothing yet, so its form starts from what was proposed
    dialog.get_by_label("Amount").fill("0")
    editor.button("Save").click()
    expect(dialog).to_be_hidden()
    path = "/datasets/" + page.url.rpartition("/")[2]
    assert studio.api.get(f"{path}/rows").json()["rows"][0]["cells"]["expected"] == {"reason": "greedy", "amount": 0}

    page.goto(f"{studio.url}/runs/{run['run']}")
    editor.button("Add to a dataset").click()
    dialog.get_by_label("Dataset").select_option(label="Refunds: decisions at check")
    editor.button("Add").click()
    expect(page.get_by_text("Added to “Refunds: decisions at check”.")).to_be_visible()
    assert studio.api.get(path).json()["rows"] == 3
