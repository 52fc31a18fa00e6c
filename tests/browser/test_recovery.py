"""Failed runs are taken up from the Overview and the Runs page, and a flow's limits are set in the Use dialog."""

import re
import threading

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.editor import Editor
from tests.support.flows import agent, call, raw, text
from tests.support.model_server import Reply


def assert_accessible(page):
    assert [fault["id"] for fault in Axe().run(page).response["violations"] if fault["impact"] != "moderate"] == []


def publish(studio, id, flow, version):
    if version > 1:
        studio.api.put(f"/flows/{id}", json={"version": version - 1, "flow": flow}).raise_for_status()
    studio.api.put(f"/flows/{id}/published", json={"version": version}).raise_for_status()


def test_failed_runs_are_resumed_and_then_replaced(studio, page):
    def orders(first, last):
        return raw([text("draft", first), call("send", "shout"), text("last", last)], name="Night orders")

    id, button = studio.add(orders("{{ input }}", "{{ input.missing.key }}")), Editor(page).button
    old, dialog = [studio.run(id, f"order {number}")["run"] for number in range(3)], page.get_by_role("dialog")
    page.goto(f"{studio.url}/runs?flow={id}")
    page.get_by_label("Select failed runs").check()  # which fails unless it ticks at once
    expect(page.get_by_text("3 selected")).to_be_visible()
    page.get_by_label(f"Select run {old[0]}").uncheck()
    expect(page.get_by_text("2 selected")).to_be_visible()
    expect(button("Run on the published version")).to_have_count(0)
    assert_accessible(page)
    button("Resume").click()
    button("Resume 2 runs").click()
    expect(dialog).to_contain_text("2 runs resumed.")
    for run in old:
        studio.api.get(f"/runs/{run}/events")  # which ends with the run

    publish(studio, id, orders("Dear {{ input }}", "{{ input }}"), 2)
    page.goto(f"{studio.url}/overview")
    group = page.get_by_role("region", name="Failures").get_by_role("listitem").filter(has_text="Night orders")
    group.get_by_role("button", name="Run on the published version").click()
    button("Replace 3 runs").dblclick()
    expect(dialog).to_contain_text('may do again what has been done by "send"')
    assert_accessible(page)
    button("Replace 3 runs anyway").click()
    expect(dialog).to_contain_text("3 runs replaced.")
    button("Close").click()
    expect(group).to_have_count(0)

    new = studio.api.get(f"/runs/{old[0]}").json()["replaced_by"]
    page.goto(f"{studio.url}/runs?flow={id}")
    listed = page.get_by_role("list", name="Runs").get_by_role("link")
    expect(listed).to_have_count(6)
    listed.filter(has_text=f"Replaced by run {new}").click()
    expect(page.get_by_label("Run status")).to_have_text("failed")
    expect(page.get_by_role("button", name=re.compile("Resume|published version"))).to_have_count(0)
    button(f"Replaced by run {new}").click()
    expect(button(f"Replaces run {old[0]}")).to_be_visible()
    expect(page.get_by_label("Run status")).to_have_text("completed")


def test_limits_are_set_and_a_queued_run_says_why_it_waits(studio, model, page, open_flow):
    editor, answers = open_flow(raw([agent("a")], name="Thrifty")), threading.Event()
    id, dialog = re.search(r"/flows/(\w+)", page.url)[1], page.get_by_role("dialog", name="Use this flow")
    model.script(Reply("Yes indeed.", hold=answers, usage={"prompt_tokens": 1, "completion_tokens": 1, "cost": 2.25}))
    editor.button("Use this flow").click()
    editor.button("Limits").click()
    dialog.get_by_label("Monthly budget").fill("2.5")
    dialog.get_by_label("Runs at once").fill("1")
    dialog.get_by_role("button", name="Save").click()
    expect(dialog).to_contain_text("$0.00 of $2.50 spent this month")
    studio.run(id, wait=False)
    queued = studio.run(id, wait=False)["run"]
    expect(dialog).to_contain_text("1 of 1 running, 1 waiting")
    assert_accessible(page)

    page.goto(f"{studio.url}/runs/{queued}")
    expect(page.get_by_label("Run status")).to_have_text("queued")
    expect(page.get_by_text("this flow is limited to 1 run at once")).to_be_visible()
    editor.button("Stop").click()
    expect(page.get_by_label("Run status")).to_have_text("cancelled")
    answers.set()
    page.goto(f"{studio.url}/overview")
    expect(page.get_by_role("region", name="Monthly budgets")).to_contain_text("$2.25 of $2.50 spent this month")
