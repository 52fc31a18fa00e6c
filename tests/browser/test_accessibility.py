"""axe finds nothing serious on any page or dialog, in either theme."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from engine.examples import examples
from engine.store import open_store
from tests.support.editor import Editor
from tests.support.processes import Studio
from tests.support.settings import open_settings
from tests.support.team import add_team, bearer, sign_in


@pytest.mark.timeout(300)
def test_every_page_in_both_themes(built_site, home, page):
    editor, faults = Editor(page), []

    def check(name, sign):
        expect(sign).to_be_visible()
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            expect(page.locator(f"html.{theme}")).to_be_attached()
            found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
            serious = (fault for fault in found if fault["impact"] in ("serious", "critical"))
            faults.extend(
                (name, theme, fault["id"], node["html"][:120]) for fault in serious for node in fault["nodes"][:2]
            )

    def visit(path, sign):
        page.goto(studio.url + path)
        check(path, sign)

    with Studio(home) as studio:
        studio.api.headers.update(bearer(add_team(home)["admin"]))
        id = studio.add(examples()["triage"] | {"notes": ["A note"]})
        first, _ = (studio.run(id, "A bug", rehearse=True) for _ in range(2))
        studio.api.post(f"/interrupts/{first['interrupts'][0]['id']}", json={"decision": "approve", "value": "Thanks."})
        table = studio.api.post(f"/flows/{id}/tables?column=q&rehearse=true", content="q\nhi\n").json()["id"]
        studio.api.post("/projects", json={"name": "books"}).raise_for_status()
        open_store(home / "wayline.db").versions.publish(id, 1, actor=None)
        visit("/", editor.button("Sign in"))
        sign_in(page, "admin")
        check("home", editor.button("New flow"))
        visit("/runs", page.get_by_role("list", name="Runs"))
        visit("/overview?since=7d", page.get_by_role("table"))
        visit(f"/tables/{table}", page.get_by_text("1 of 1 rows"))
        visit(f"/runs/{first['run']}", editor.button("Replay"))
        visit("/settings", page.get_by_label("Provider"))
        for heading in ("Notifications", "MCP servers", "Secrets", "APIs", "Databases", "Mailboxes"):
            check(heading, open_settings(page, heading))
        for heading, sign in {
            "Collections": editor.button("Add documents"),
            "People": page.get_by_label("Role of editor"),
            "Projects": editor.button("Manage books"),
            "My account": editor.button("Revoke tests"),
            "Audit log": page.get_by_role("table"),
        }.items():
            open_settings(page, heading)
            check(heading, sign)
        visit("/runs/none", page.get_by_text("There is no such run"))
        visit("/inbox", page.get_by_label("Select all"))
        page.get_by_role("listitem").get_by_role("link").click()
        check("approval", editor.button("Decide later"))
        editor.decide_later()
        editor.button("Decided").click()
        check("decided", page.get_by_role("insertion").first)

        page.goto(f"{studio.url}/flows/{id}")
        editor.ready().button("Save as a test").click()
        editor.select("sort")
        check("editor", editor.button("Run again from here"))
        editor.button("Tests").click()
        check("tests", page.get_by_text("Passed"))
        editor.button("Versions").click()
        page.get_by_role("button", name="Version 1").click()
        check("comparison", editor.button("Restore version 1"))
        editor.button("Chat").click()
        check("chat", page.get_by_label("Message", exact=True))
        editor.button("Close the chat").click()
        for name, key in (("commands", "Control+k"), ("help", "?"), ("launch", "r")):
            page.keyboard.press(key)
            check(name, editor.dialog)
            page.keyboard.press("Escape")
            expect(editor.dialog).not_to_be_attached()
        page.goto("about:blank")
        assert (faults, studio.log) == ([], "")
