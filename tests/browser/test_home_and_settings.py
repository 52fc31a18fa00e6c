import json

from playwright.sync_api import expect

from engine.examples import examples
from tests.support.editor import Editor
from tests.support.flows import approval, raw, text
from tests.support.model_server import Reply
from tests.support.network import ignore_connection_errors
from tests.support.outside import store_of
from tests.support.settings import open_settings
from tests.support.team import add_team, sign_in


def test_a_new_user_rehearses_an_example_then_connects_a_model(bare_studio, page, model, console_errors):
    editor, frames = Editor(page), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    page.goto(bare_studio.url)
    editor.button("Brainstorm to blog post").click()
    editor.ready().button("Run").click()
    expect(editor.dialog.get_by_label("Input")).to_have_value("Why a short walk helps you think")
    editor.button("Rehearse").click()
    expect(editor.dialog.get_by_text("Rehearsal")).to_be_visible()
    editor.button("Approve").click()
    expect(editor.panel).to_contain_text('"status": "published"')
    page.get_by_role("link", name="Wayline").click()
    expect(page.get_by_role("link", name="Rehearsed")).to_be_visible()
    page.go_back()

    editor.ready().button("Run").click()
    page.get_by_role("link", name="Connect a model").click()
    page.get_by_label("Provider").select_option("OpenAI-compatible")
    page.get_by_label("Address", exact=True).fill(model.url)
    page.get_by_label("Model", exact=True).fill("local")
    page.get_by_label("API key").fill("sk-typed")
    bare_studio.restart()
    secret = {"name": "later", "value": "v", "origins": model.url}
    bare_studio.api.post("/connections/secret", json=secret).raise_for_status()
    expect(page.get_by_label("Remove later")).to_be_attached()  # on the page of secrets
    page.keyboard.type("-secret")  # the form has kept its provider, its text and the focus
    ignore_connection_errors(console_errors)
    model.script(Reply("Wrong key sk-typed-secret", 401), "Hello there", "Angles", "The post")
    editor.button("Test and save").click()
    expect(page.get_by_role("alert")).to_contain_text("refused the API key")
    editor.button("Test and save").click()
    expect(page.get_by_text("It said: “Hello there”")).to_be_visible()

    page.go_back()
    editor.ready().run()
    expect(editor.dialog).to_contain_text("The post")
    assert model.requests[-1].headers["authorization"] == "Bearer sk-typed-secret"
    assert any("openai/local" in frame for frame in frames)
    assert not any("sk-typed-secret" in frame for frame in frames)


def test_flows_are_imported_renamed_duplicated_and_deleted(bare_studio, page):
    editor = Editor(page)

    def choose_file(content):
        with page.expect_file_chooser() as chooser:
            editor.button("Import").click()
        chooser.value.set_files({"name": "mine.json", "mimeType": "application/json", "buffer": content})

    def act(name, action):
        editor.button(f"Actions for {name}").click()
        editor.button(action).click()

    page.goto(bare_studio.url)
    choose_file(b'{"data": {"nodes": [], "edges": []}}')
    expect(editor.dialog).to_contain_text("Langflow")
    editor.button("Close").click()
    choose_file(json.dumps(raw([text("a")], name="<b>工单</b>")).encode("utf-16"))
    expect(editor.node("a")).to_be_visible()
    page.get_by_role("link", name="Wayline").click()
    act("<b>工单</b>", "Rename")
    editor.dialog.get_by_label("Name").fill("Mine")
    page.keyboard.press("Enter")
    act("Mine", "Duplicate")
    expect(page.get_by_role("link", name="Mine")).to_have_text(["Mine (copy)", "Mine"])
    act("Mine", "Delete")
    editor.dialog.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("link", name="Mine")).to_have_text(["Mine (copy)"])


def test_home_searches_pages_and_follows_publishing_and_runs(bare_studio, page):
    studio, editor, store = bare_studio, Editor(page), store_of(bare_studio)
    search, gallery = page.get_by_label("Search flows"), page.get_by_role("region", name="Gallery")
    tiles = page.get_by_role("region", name="My flows").get_by_role("article")
    page.goto(studio.url)
    expect(gallery.get_by_role("article")).to_have_count(len(examples()))
    expect(gallery.get_by_role("button").first).to_have_text("Ticket triage")
    expect(search).to_have_count(0)

    id = studio.add(raw([approval("ok")], name="Refunds", description="Pays an invoice back."))
    expect(tiles).to_contain_text("No runs yet")
    expect(page.get_by_label("Project", exact=True)).to_have_count(0)
    store.versions.publish(id, 1, actor=None)
    run = studio.run(id)
    expect(tiles.get_by_role("link", name="Paused")).to_be_visible()
    expect(tiles.locator(".status")).to_have_text(["Published"])
    studio.api.post(f"/interrupts/{run['interrupts'][0]['id']}", json={"decision": "approve"})
    store.flows.save(id, store.flows.raw(id) | {"name": "Returns"}, 1)
    expect(tiles.locator(".status")).to_have_text(["Published", "Draft differs"])

    for number in range(24):
        store.flows.create(raw([text(f"t{n}") for n in range(1 if number else 61)], name=f"Filler {number}"))
    expect(tiles).to_have_count(24)
    expect(tiles.last).to_contain_text("61 nodes")  # too many for a thumbnail
    editor.button("Older").click()
    expect(tiles.get_by_role("heading")).to_have_text(["Returns"])
    search.fill("no such thing")
    expect(page.get_by_text("No flow matches")).to_be_visible()
    search.fill("INVOICE")
    expect(gallery.get_by_role("button")).to_have_text(["Invoices by mail"])
    expect(page).to_have_url(f"{studio.url}/?text=INVOICE")
    tiles.get_by_role("link", name="Completed").click()
    expect(page).to_have_url(f"{studio.url}/runs/{run['run']}")
    editor.ready().page.go_back()
    expect(search).to_have_value("INVOICE")
    expect(tiles.get_by_role("heading")).to_have_text(["Returns"])


def test_old_links_lead_to_the_pages_of_settings_and_each_role_sees_only_its_own(bare_studio, page):
    studio, links = bare_studio, page.get_by_role("navigation", name="Settings").get_by_role("link")
    for old, new in {"settings#mcp": "mcp-servers", "settings/channel": "notifications", "audit": "audit"}.items():
        page.goto(f"{studio.url}/{old}")
        expect(page).to_have_url(f"{studio.url}/settings/{new}")
    page.goto(f"{studio.url}/settings/nothing")
    expect(page.get_by_text("There is no such page")).to_be_visible()
    page.set_viewport_size({"width": 320, "height": 800})
    expect(Editor(page).button("Menu")).to_be_in_viewport(ratio=1)
    expect(links).to_have_count(0)
    Editor(page).button("All settings").click()
    expect(open_settings(page, "Secrets")).to_contain_text("Add the first secret")
    expect(page).to_have_title("Secrets · Wayline")
    expect(links).to_have_count(0)

    page.set_viewport_size({"width": 1440, "height": 900})
    add_team(studio.home)
    page.goto(f"{studio.url}/settings")
    sign_in(page, "editor")
    expect(page).to_have_url(f"{studio.url}/settings/account")
    expect(links).to_have_text(["My account"])
    projects = store_of(studio).projects
    projects.grant(projects.add("books", actor=None), "editor", "admin", actor=None)
    expect(links).to_have_text(["Projects", "My account"])
    expect(open_settings(page, "Projects").get_by_role("button")).to_have_text(["Manage"])
    page.goto(f"{studio.url}/settings/models")
    expect(page.get_by_role("heading", name="My flows")).to_be_visible()
