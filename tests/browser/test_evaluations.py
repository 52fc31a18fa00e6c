"""From a table of examples to knowing whether a change has helped."""

import csv
import re
import threading

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.flows import agent, raw, router, text
from tests.support.model_server import Reply

LABEL = 'the "right" team'
QUESTIONS = [
    *((f"My card {n} is lost", "cards") for n in range(14)),
    *((f"Where is my Visa {n}?", "cards") for n in range(8)),
    *((f"Open account {n}", "other") for n in range(5)),
    ("<b>Close</b> my account, keep the card", "other"),
]
DROPPED_TABLE = """() => {
    const dropped = new DataTransfer();
    dropped.items.add(new File(["text\\nhello"], "unlabelled.csv"));
    return dropped;
}"""


def write_table(path, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def assert_accessible(page):
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [fault for fault in found if fault["impact"] in ("serious", "critical")]
    assert [(fault["id"], node["html"][:120]) for fault in serious for node in fault["nodes"][:2]] == []


def add_scorer(within, kind):
    within.get_by_role("button", name="Add a scorer").click()
    within.get_by_role("button", name=kind).click()
    return within.page.get_by_role("dialog", name=kind)


def upload(editor, path):
    editor.button("Evaluations").click()
    editor.button("Evaluate…").click()
    dialog = editor.page.get_by_role("dialog", name="Evaluate this flow")
    dialog.locator("input[type=file]").set_input_files(path)
    expect(dialog.get_by_label("Dataset").locator(":checked")).to_contain_text(path.stem)
    return dialog


def test_a_change_is_scored_against_the_labels_and_its_rows_are_found(open_flow, studio, page, tmp_path):
    nodes = [router("sort", "regex", cards="card"), text("a", "Cards"), text("b", "other")]
    editor = open_flow(raw(nodes, "start>sort.cards>a>end sort.other>b>end", name="Triage"))
    flow = editor.flow_id
    dialog = upload(editor, write_table(tmp_path / "questions.csv", [("text", LABEL), *QUESTIONS]))
    expect(dialog.get_by_label("Input")).to_have_value("text")
    expect(editor.button("Start the evaluation")).to_be_disabled()
    form = add_scorer(dialog, "Equals a column")
    expect(form.get_by_label("Column with the right answer").locator(":checked")).to_have_text(LABEL)
    editor.button("Add the scorer").click()
    expect(dialog.get_by_text(f"The output equals the column {LABEL}")).to_be_visible()
    expect(editor.button("Start the evaluation")).to_be_enabled()
    assert_accessible(page)
    editor.button("Start the evaluation").dblclick()

    scores, rows = page.get_by_role("region", name="Score correct"), page.get_by_role("region", name="Rows")
    expect(page.get_by_role("link", name="Evaluate again")).to_be_visible()
    expect(scores.get_by_role("listitem")).to_contain_text(["67.9% 49.3% to 82.1%"])  # 19 of 28
    editor.button("Later rows").click()
    expect(rows).to_contain_text("26 to 28 of 28")
    page.get_by_role("button", name="other answered as cards: 1 row").click()
    expect(rows.get_by_role("row")).to_have_count(2)
    page.reload()
    expect(rows.get_by_role("row")).to_contain_text(["Row", "<b>Close</b> my account"])

    page.get_by_role("link", name="Evaluate again").click()
    expect(dialog.get_by_label("Dataset").locator(":checked")).to_have_text("questions (28 rows)")
    dropped = page.evaluate_handle(DROPPED_TABLE)
    dialog.dispatch_event("drop", {"dataTransfer": dropped})
    expect(dialog.get_by_role("alert")).to_contain_text("right")  # the scorer's column, which this table lacks
    expect(editor.button("Start the evaluation")).to_be_disabled()
    editor.button("Close the dialog").click()
    expect(dialog).to_have_count(0)
    editor.ready().select("sort")
    editor.field("Value").fill("card|Visa")
    editor.button("Evaluations").click()
    listed = page.get_by_role("complementary", name="Evaluations").get_by_role("link", name="questions ·")
    expect(listed).to_contain_text(["correct: 67.9%"])  # the double click made one
    editor.button("Evaluate…").click()
    expect(dialog.get_by_role("button", name="Remove Version 2 (evaluated)")).to_be_visible()
    editor.button("Start the evaluation").click()

    expect(scores).to_contain_text("Version 3 is better than version 2.")
    expect(scores).to_contain_text("unlikely to be chance (p = 0.0078)")
    expect(scores.get_by_role("listitem")).to_contain_text(["96.4%", "67.9%"])
    expect(rows.get_by_role("row").nth(1)).to_contain_text("Visa 0")  # a changed row is first
    editor.button("8 rows better in version 3").click()
    expect(rows.get_by_role("row")).to_have_count(9)
    expect(rows.get_by_label("Show")).to_have_value("Better in version 3 than in version 2")
    assert_accessible(page)
    editor.button("Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + len(QUESTIONS)

    page.get_by_role("link", name="Run of row 15 in version 2").click()
    expect(editor.panel).to_contain_text("Part of an evaluation")
    expect(editor.panel).to_contain_text("Where is my Visa 0?")
    page.get_by_role("link", name="Its evaluation").click()
    page.get_by_role("link", name="Set a gate").click()
    expect(editor.dialog.get_by_label("Input")).to_have_value("text")  # as evaluated, or that would not count
    expect(editor.dialog).to_contain_text("version 3 scored 0.964")
    editor.dialog.get_by_label("Minimum for correct").fill("0.9")
    editor.button("Save the gate").click()
    expect(page.get_by_role("region", name="Gate")).to_contain_text("Version 3 passes its gate")
    expect(listed).to_contain_text(["correct: 96.4% against 67.9%", "correct: 67.9%"])
    listed.last.click()
    editor.button("Delete this evaluation").click()
    editor.button("Delete").click()
    expect(listed).to_have_count(1)
    assert editor.flow_id == flow


def test_a_judge_is_made_and_edited_and_an_unfinished_evaluation_gives_no_verdict(open_flow, model, page, tmp_path):
    editor = open_flow(raw([agent("reply")], name="Replies"))
    form = add_scorer(editor.inspector, "A model’s judgement")
    form.get_by_label("Rubric").fill("It is polite.")
    editor.button("Add the scorer").click()
    editor.inspector.get_by_role("link", name="Open the judge").click()
    expect(page.get_by_role("navigation", name="Breadcrumb")).to_contain_text("Judge of quality")
    editor.ready().select("judge")
    editor.field("Instructions").fill("Is it kind?")
    page.get_by_role("link", name="Replies").click()
    form = add_scorer(editor.inspector, "Fits a schema")
    form.get_by_role("group", name="Field 1").get_by_label("Name").fill("team")
    page.keyboard.press("Enter")
    editor.button("Add the scorer").click()
    editor.button("Edit the scorer fits").click()
    expect(form.get_by_role("group", name="Field 1").get_by_label("Name")).to_have_value("team")
    page.keyboard.press("Escape")
    editor.button("Remove the scorer quality").click()
    expect(editor.inspector.get_by_role("link", name="Open the judge")).to_have_count(0)
    editor.button("Undo").click()
    expect(editor.inspector.get_by_role("link", name="Open the judge")).to_be_visible()

    dialog = upload(editor, write_table(tmp_path / "chats.csv", [("message", "top mark"), ("hi", "x"), ("slow", "y")]))
    dialog.get_by_label("Input").select_option("message")
    form = add_scorer(dialog, "Your own expression")
    form.get_by_label("Expression").fill("output ==")
    editor.button("Add the scorer").click()
    expect(form.get_by_role("alert")).to_contain_text("not a valid expression")
    form.get_by_label("Expression").fill("row.top")
    form.get_by_role("option", name='row["top mark"]').click()
    editor.button("Add the scorer").click()
    expect(form).to_have_count(0)
    dialog.get_by_label("Compare with").select_option("other")
    dialog.get_by_label("Model", exact=True).fill("openai/other")
    editor.button("Add the model").click()
    expect(dialog.get_by_role("button", name="Remove Draft with openai/other")).to_be_visible()
    dialog.get_by_label("Let it act on other systems").click()
    expect(dialog.get_by_text("will really send")).to_be_visible()

    release = threading.Event()

    def answer(request):
        if request.system and "Is it kind?" in request.system:
            return Reply('{"reason": "It says hello.", "score": true}')
        return Reply("Hello there", hold=release if request.question == "slow" else None)

    model.answer = answer
    page.emulate_media(color_scheme="dark")
    editor.button("Start the evaluation").click()
    progress, quality = page.get_by_role("region", name="Progress"), page.get_by_role("region", name="Score quality")
    expect(progress).to_contain_text("1 of 2 rows")
    expect(quality).to_contain_text("Mean so far")
    expect(quality).not_to_contain_text("the same")
    editor.button("Stop").click()
    expect(progress).to_contain_text("stopped")
    assert_accessible(page)
    release.set()
    editor.button("Resume").click()
    expect(quality).to_contain_text("score the same on every row")
    expect(progress).to_have_count(0)
    expect(page.get_by_role("region", name="Score score")).to_contain_text(re.compile("scorer failed on 2 rows.*text"))
    expect(page.get_by_text("quality: It says hello.")).to_have_count(4)
    assert {request.body["model"] for request in model.requests} == {"scripted", "other"}
