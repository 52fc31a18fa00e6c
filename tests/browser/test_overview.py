"""The Overview page, from an empty studio to the runs behind its figures."""

import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.flows import approval, raw, text

NAME = "<b>Greeter</b> & co"


def test_the_overview_follows_runs_and_each_figure_opens_its_own(bare_studio, page):
    studio = bare_studio
    greeter = studio.add(raw([text("greet", "{{ input.name }}")], name=NAME))
    asker = studio.add(raw([approval("gate")], name="Asker"))
    page.goto(studio.url)
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_text("No runs in this period")).to_be_visible()

    for input in ({"name": "Ann"}, {"id": 1}, {"id": 2}):
        studio.run(greeter, input)
    studio.run(asker, "May I?")
    totals, listed = (
        page.get_by_role("list", name="Totals"),
        page.get_by_role("list", name="Runs").get_by_role("listitem"),
    )
    expect(totals.get_by_role("link", name="Waiting now 1")).to_be_visible()
    failure = page.get_by_role("region", name="Failures").get_by_role("link", name=f"2 {NAME} at greet")
    expect(failure).to_contain_text("is undefined")
    assert Axe().run(page).response["violations"] == []

    def follow(link, runs):
        link.click()
        expect(listed).to_have_count(runs)
        page.go_back()

    follow(totals.get_by_role("link", name="Runs 4"), 4)
    follow(page.get_by_role("row", name=NAME).get_by_role("cell").nth(1).get_by_role("link"), 1)
    failure.click()
    expect(listed).to_have_count(2)
    for words in ("Same cause", "Failed at greet", "Needs attention"):
        page.get_by_role("button", name=f"Remove the filter: {words}").click()
    expect(listed).to_have_count(3)
    page.go_back()
    page.get_by_role("link", name="1 For anyone Longest wait").click()
    expect(page.get_by_text("May I?")).to_be_visible()
    expect(page.get_by_role("button", name="Remove the filter: Waiting for anyone")).to_be_visible()
    page.go_back()

    page.get_by_role("button", name="7 days").click()
    plot = page.get_by_role("region", name="Runs by day")
    bars = plot.get_by_role("link")
    expect(bars).to_have_count(7)
    plot.get_by_role("button", name="Show as a table").focus()
    for key, bar in [("Tab", 6), ("Home", 0), ("ArrowRight", 1)]:
        page.keyboard.press(key)
        expect(bars.nth(bar)).to_be_focused()
    expect(bars.nth(1)).to_have_accessible_name(re.compile(": no runs"))
    plot.get_by_role("button", name="Show as a table").click()
    expect(plot.get_by_role("columnheader", name="failed")).to_be_visible()

    page.get_by_role("button", name="Custom").click()
    page.get_by_label("Until").fill("2020-01-02T00:00")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("The period ends before it begins")
    page.get_by_label("From").fill("2020-01-01T00:00")
    page.get_by_role("button", name="Show", exact=True).click()
    expect(page.get_by_text("since 1 Jan 2020, 00:00 and before 2 Jan 2020, 00:00")).to_be_visible()
    expect(page.get_by_text("No runs in this period")).to_be_visible()

    page.goto(f"{studio.url}/runs?since=soon")
    expect(page.get_by_text('since is "soon", which is not a time.')).to_be_visible()
    page.get_by_label("Period").select_option("Last 24 hours")
    expect(listed).to_have_count(4)
