from playwright.sync_api import expect

from tests.support.flows import raw, text


def test_a_gate_is_set_passed_failed_overridden_and_removed(studio, page, open_flow):
    studio.api.post("/datasets?name=Shouts", content="text,wanted\na,A\n1,1\n").raise_for_status()
    scorers = [{"name": "correct", "score": "output == row.wanted"}]
    editor = open_flow(raw([text("t", "{{ input | upper }}")], scorers=scorers))
    gate, dialog = page.get_by_role("region", name="Gate"), page.get_by_role("dialog")

    def published():
        return studio.api.get(f"/flows/{editor.flow_id}").json()["published"]

    editor.button("Evaluations").click()
    editor.button("Set a gate…").click()
    dialog.get_by_label("Dataset").select_option(label="Shouts (2 rows)")
    expect(dialog.get_by_label("Input")).to_have_value("text")
    editor.button("Save the gate").click()
    expect(dialog.get_by_role("alert")).to_contain_text("needs a minimum")
    dialog.get_by_label("Minimum for correct").fill("0.9")
    editor.button("Save the gate").click()
    expect(gate).to_contain_text("a version needs correct at least 0.9 on Shouts")

    editor.button("Evaluate and publish…").click()
    expect(dialog).to_contain_text("Version 1 has no finished evaluation")
    editor.button("Run the evaluation").dblclick()
    expect(dialog).to_contain_text("Version 1 passes its gate")
    dialog.get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("Outside callers now get version 1.")).to_be_visible()
    expect(gate.get_by_role("button", name="The draft is published")).to_be_disabled()
    assert len(studio.api.get(f"/flows/{editor.flow_id}/evaluations").json()) == 1

    editor.select("t")
    editor.field("Template").fill("{{ input }}")
    editor.command("publish the draft")
    editor.button("Run the evaluation").click()
    expect(dialog).to_contain_text('"correct" scores 0.5, which is 0.4 short of 0.9')
    with page.context.expect_page() as opened:
        dialog.get_by_role("link", name="Open the comparison").click()
    expect(opened.value.get_by_role("main")).to_contain_text("version 1")
    expect(opened.value.get_by_role("region", name="Rows")).to_be_visible()
    expect(opened.value.get_by_text("Confusion matrix")).to_have_count(0)  # no right answer occurs twice
    opened.value.close()
    assert published() == 1

    dialog.get_by_label("Reason to override").fill("Outage")
    editor.button("Publish anyway").click()
    expect(page.get_by_text("Outside callers now get version 2.")).to_be_visible()
    assert published() == 2

    editor.button("Evaluations").click()
    editor.button("Change the gate…").click()
    expect(dialog.get_by_label("Minimum for correct")).to_have_value("0.9")
    dialog.get_by_label("Minimum for correct").fill("0.5")
    editor.button("Save the gate").click()
    expect(gate).to_contain_text("Version 2 passes its gate")
    editor.button("Remove the gate").click()
    dialog.get_by_role("button", name="Remove", exact=True).click()
    expect(editor.button("Set a gate…")).to_be_visible()
