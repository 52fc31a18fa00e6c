"""Two people draw at once: each sees where the other is, and undoes only their own edits."""

import pytest
from playwright.sync_api import expect

from studio.access import SESSION_COOKIE
from tests.support.editor import Editor
from tests.support.flows import node, pipeline, raw, text
from tests.support.network import FlakyProxy, ignore_connection_errors
from tests.support.processes import Studio, eventually
from tests.support.team import add_team, bearer
from tests.support.traffic import Traffic

FLOW = raw(
    [text("greet"), pipeline("steps", text("first"), text("second")), node("flow", "inner", flow="Inner")],
    flows={"Inner": raw([text("deep")])},
)


def avatar(editor, name):
    return editor.page.get_by_role("button", name=f"{name}: go to their place")


def sees(editor, name, id):
    """Waits until the only outline is round this node, and has this name."""
    outline = editor.canvas.locator(".presence-outline")
    expect(outline).to_have_text([name])
    eventually(lambda: outline.bounding_box() == pytest.approx(editor.node(id).bounding_box(), abs=2))


def test_two_people_see_each_other_over_a_slow_line_and_a_restart(built_site, home, browser, page, console_errors):
    tokens = add_team(home)
    with Studio(home) as studio, FlakyProxy(studio.port) as proxy, browser.new_context(color_scheme="dark") as context:
        studio.api.headers.update(bearer(tokens["admin"]))
        id, ana, ben = studio.add(FLOW), Editor(page), Editor(context.new_page())
        traffic = Traffic(ana.page, ben.page)
        for editor, name, url in ((ana, "admin", studio.url), (ben, "editor", proxy.url)):
            editor.page.context.add_cookies([{"name": SESSION_COOKIE, "value": tokens[name], "url": url}])
            editor.page.goto(f"{url}/flows/{id}")
            editor.ready()
        proxy.delay = 0.1
        ana.select("greet")
        ben.select("second")
        sees(ana, "editor", "second")
        sees(ben, "admin", "greet")

        ana.rename("greet", "hello")
        sees(ben, "admin", "hello")
        ana.field("Template").fill("Mine")
        ben.select("hello")
        expect(ben.field("Template")).to_have_value("Mine")
        ben.field("Template").fill("Theirs")
        expect(ana.node("hello")).to_contain_text("Theirs")
        ana.button("Undo").click()
        expect(page.get_by_text('not undone: the "template" of "hello" has been changed since')).to_be_visible()
        ana.button("Undo").click()
        expect(ben.node("greet")).to_contain_text("Theirs")

        ben.node("inner").get_by_role("button", name="Open").click()
        ben.select("deep")
        sees(ana, "editor", "inner")
        avatar(ana, "editor").click()
        expect(ana.field("Id")).to_have_value("deep")
        sees(ben, "admin", "deep")
        traffic.until_idle(page)

        studio.kill()
        expect(avatar(ana, "editor")).to_have_count(0)
        studio.start()
        sees(ana, "editor", "deep")
        ben.page.close()
        expect(avatar(ana, "editor")).to_have_count(0)
        page.goto("about:blank")
        assert studio.log == ""
    ignore_connection_errors(console_errors)
