import json
import re

import httpx
import pytest
from playwright.sync_api import expect

from studio.access import SESSION_COOKIE
from tests.support.editor import Editor
from tests.support.flows import agent, approval, node, raw, text
from tests.support.model_server import ModelServer, Reply
from tests.support.network import PUBLIC_NAME, nginx
from tests.support.outside import Collector, MailServer, add_channel, add_webhook, call_webhook, publish, store_of
from tests.support.processes import Studio, eventually, free_port
from tests.support.settings import open_settings
from tests.support.team import PASSWORD, add_team, bearer, sign_in
from tests.support.web_server import WebServer


@pytest.fixture(scope="module")
def team(built_site, tmp_path_factory):
    home = tmp_path_factory.mktemp("team") / "home"
    tokens = add_team(home)
    with ModelServer() as model, Collector() as collector, WebServer() as web, MailServer() as mail:
        environment = {
            **collector.environment,
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "true",
            "OTEL_BSP_SCHEDULE_DELAY": "50",
            "WAYLINE_ALLOW_HOSTS": web.host,
        }
        with Studio(home, **model.environment, **environment) as studio:
            studio.api.headers.update(bearer(tokens["admin"]))
            studio.model, studio.collector, studio.web, studio.mail, studio.tokens = model, collector, web, mail, tokens
            yield studio
            assert studio.log == ""


def test_a_webhook_starts_a_run_an_approver_rejects_from_the_mail_and_the_editor_sees_it_revise(team, page, browser):
    team.model.script("A curt reply", "A kinder reply")
    add_channel(team.api, "mail", team.mail.address)
    nodes = [agent("draft"), approval("review", approvers=["approver"])]
    id = publish(team, raw(nodes, "start>draft>review review.approved>end review.rejected>draft", name="Replies"))
    page.goto(f"{team.url}/flows/{id}")
    sign_in(page, "editor")
    editor = Editor(page).ready()

    assert call_webhook(add_webhook(team.api, id), "Where is my card?").json()["status"] == "paused"
    expect(editor.node("draft")).to_contain_text("A curt reply")
    editor.panel.get_by_role("button", name="Review", exact=True).click()
    expect(editor.dialog).to_contain_text("Only approver may decide")
    editor.button("Close").click()

    with browser.new_context(viewport={"width": 375, "height": 667}, has_touch=True, is_mobile=True) as phone:
        approver = Editor(phone.new_page())
        approver.page.goto(re.search(r"http\S+/inbox/\w+", team.mail.text_with("/inbox/"))[0])
        sign_in(approver.page, "approver")
        expect(approver.dialog).to_contain_text("A curt reply")
        approver.dialog.get_by_label("Comment").fill("Be kinder")
        approver.button("Reject").tap()
        expect(editor.node("draft")).to_contain_text("A kinder reply")
        approver.page.goto(f"{team.url}/flows/{id}")
        expect(approver.page.get_by_role("heading", name="Inbox")).to_be_visible()
    assert "Be kinder" in team.model.requests[-1].question
    decided = next(entry for entry in team.api.get("/audit").json() if entry["action"] == "rejected")
    assert (decided["who"], decided["detail"]) == ("approver", "Be kinder")


def test_an_admin_adds_someone_whose_open_page_closes_when_they_are_removed(team, page, browser, console_errors):
    page.goto(f"{team.url}/settings/people")
    sign_in(page, "admin", "not the password")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    assert "403" in console_errors.pop()
    sign_in(page, "admin")
    page.get_by_label("Account name").fill("Guest")
    page.get_by_label("First password").fill(PASSWORD)
    store_of(team).accounts.add("elsewhere", PASSWORD, "editor", actor=None)
    expect(page.get_by_label("Role of elsewhere")).to_have_value("editor")
    page.get_by_role("button", name="Add account").click()
    expect(page.get_by_label("Role of guest")).to_have_value("approver")
    with browser.new_context() as elsewhere:
        guest = elsewhere.new_page()
        guest.goto(f"{team.url}/account")
        sign_in(guest, "GUEST")
        guest.get_by_label("What it is for").fill("A script")
        guest.get_by_role("button", name="Make a token").click()
        token = bearer(guest.get_by_role("figure", name="Token").locator("pre").text_content())
        assert team.api.get("/interrupts", headers=token).status_code == 200
        page.get_by_role("button", name="Revoke A script").wait_for()
        expect(guest.get_by_role("figure", name="Token")).to_be_visible()
        page.get_by_role("button", name="Remove guest").click()
        page.get_by_role("dialog").get_by_role("button", name="Remove", exact=True).click()
        expect(guest.get_by_role("button", name="Sign in")).to_be_visible()
        assert team.api.get("/interrupts", headers=token).status_code == 401


def test_a_project_is_hidden_from_an_editor_until_and_unless_they_are_a_member(team, page, browser):
    flow = team.add(raw([approval("ok")], name="Salaries"))
    run = team.run(flow, "Raise for Kim")
    table = team.api.post(f"/flows/{flow}/tables?column=q", content="q\nRaise for Lee\n").json()["id"]
    page.goto(f"{team.url}/settings/projects")
    sign_in(page, "admin")
    admin = Editor(page)
    page.get_by_label("Project name").fill("Payroll")
    admin.button("Add project").click()
    admin.button("Done").click()
    page.goto(team.url)
    admin.button("Actions for Salaries").click()
    admin.button("Move to a project").click()
    admin.dialog.get_by_label("Move to").select_option("payroll")
    admin.button("Move").click()
    expect(page.get_by_role("article").filter(has_text="Salaries")).to_contain_text("payroll")
    page.get_by_label("Project", exact=True).select_option("payroll")
    expect(page).to_have_url(re.compile("project=payroll"))
    admin.button("Members").click()

    with browser.new_context() as elsewhere:
        outsider, received = elsewhere.new_page(), []
        outsider.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(str(frame))))
        outsider.goto(f"{team.url}/flows/{flow}")
        sign_in(outsider, "editor")
        expect(outsider.get_by_text("There is no such flow")).to_be_visible()
        for path in (f"runs/{run['run']}", f"tables/{table}"):
            outsider.goto(f"{team.url}/{path}")
            expect(outsider.get_by_text("There is no such")).to_be_visible()
        outsider.goto(f"{team.url}/inbox/{run['interrupts'][0]['id']}")
        expect(outsider.get_by_text("Nothing waits under this link")).to_be_visible()
        outsider.goto(team.url)
        expect(outsider.get_by_role("button", name="New flow")).to_be_visible()
        assert received and not [frame for frame in received if "Salaries" in frame or "Raise for" in frame]

        admin.dialog.get_by_label("Account or @group").fill("editor")
        admin.button("Add member").click()
        outsider.get_by_role("link", name="Salaries").click()
        Editor(outsider).ready()
        admin.button("Remove editor").click()
        expect(outsider.get_by_text("There is no such flow")).to_be_visible()
    for request in team.api.get("/interrupts").json():
        team.api.post(f"/runs/{request['run']}/cancel")


def session_cookie(context):
    [cookie] = (cookie for cookie in context.cookies() if cookie["name"] == SESSION_COOKIE)
    return cookie


def test_a_planted_secret_appears_nowhere(team, page):
    planted, seen, editor = "planted-9f8e7d", [], Editor(page)
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: seen.append(str(frame))))
    page.goto(f"{team.url}/settings")
    sign_in(page, "admin")

    def save(section, button, **fields):
        open_settings(page, section)
        for label, value in fields.items():
            page.get_by_role("region", name=section).get_by_label(label, exact=True).fill(value)
        editor.button(button).click()
        expect(page.get_by_role("region", name=section).get_by_role("listitem")).to_be_visible()

    save("Secrets", "Save secret", Name="crm", Value=planted, Hosts=team.web.url)
    save("MCP servers", "Save server", Name="desk", URL=f"{team.web.url}/denied", Token=planted)
    team.model.script("Hello", Reply(f"The key {planted} is wrong", status=400))
    open_settings(page, "Models").get_by_label("Provider").select_option(label="OpenAI-compatible")
    for label, value in {"Address": team.model.url, "Model": "own", "API key, if": planted}.items():
        page.get_by_label(label, exact=label != "API key, if").first.fill(value)
    editor.button("Test and save").click()
    expect(page.get_by_text("is connected")).to_be_visible()
    add_channel(team.api, "hook", f"{team.web.url}/denied?key={planted}", kind="webhook")
    team.web.routes |= dict.fromkeys(["/denied", f"/denied?key={planted}"], (403, {}, f"Bad key {planted}".encode()))

    nodes = [
        node("http", "echo", url=f"{team.web.url}/echo", secret="crm"),
        node("http", "denied", url=f"{team.web.url}/denied", secret="crm", fallback="{{ error }}"),
        node("mcp", "desk", server="desk", fallback="{{ error }}"),
        agent("last", model="openai/own"),
    ]
    id = team.add(raw(nodes))
    run = team.run(id)["run"]
    assert team.web.requests[0].headers["authorization"] == f"Bearer {planted}"
    assert planted in team.model.requests[-1].headers["authorization"]
    page.goto(f"{team.url}/flows/{id}")
    editor.ready().button("Save as a test").click()
    expect(page.get_by_text("Saved as a test.")).to_be_visible()
    for path, sign in {
        "/settings/secrets": "crm",
        "/audit": "saved the secret",
        "/runs": "The key",
        f"/runs/{run}": "The key",
    }.items():
        page.goto(team.url + path)
        expect(page.get_by_text(sign).first).to_be_visible()
        seen.append(page.content())
    exports = [f"/flows/{id}/export?as={form}" for form in ("json", "python", "mermaid")]
    seen += [
        team.api.get(path).raise_for_status().text
        for path in (*exports, "/runs", f"/runs/{run}/events", "/audit", "/channels")
    ]
    seen.append(team.api.post("/channels/hook/test").text)
    eventually(lambda: b"The key" in team.collector.received)
    seen += [team.log, json.dumps([mail.get_content() for mail in team.mail.mails]), repr(team.collector.received)]
    seen += [repr(file.read_bytes()) for file in team.home.glob("wayline.db*")]
    session = session_cookie(page.context)["value"]
    leaks = [
        text[max(text.find(s) - 200, 0) :][:300]
        for s in (planted, PASSWORD, session, *team.tokens.values())
        for text in seen
        if s in text
    ]
    assert leaks == []


def test_behind_nginx_with_tls(team, browser, tmp_path):
    id, port = team.add(raw([approval("ok"), text("t")])), free_port()
    with nginx(tmp_path, port, team.port), browser.new_context(ignore_https_errors=True) as context:
        editor = Editor(page := context.new_page())
        page.goto(f"https://127.0.0.1:{port}/flows/{id}")
        sign_in(page, "editor")
        editor.ready().run("x")
        editor.button("Approve").click()
        expect(editor.output()).to_contain_text("t(x)")
        cookie = session_cookie(context)
        assert (cookie["secure"], cookie["httpOnly"]) == (True, True)
        headers = {"Host": PUBLIC_NAME, **bearer(team.tokens["editor"])}
        with httpx.Client(
            base_url=f"https://127.0.0.1:{port}", headers=headers, verify=False, trust_env=False
        ) as client:
            origins = (f"https://{PUBLIC_NAME}", "https://elsewhere.example")
            assert [client.get("/api/flows", headers={"Origin": origin}).status_code for origin in origins] == [
                200,
                403,
            ]
