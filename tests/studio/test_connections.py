"""The routes and commands that every type of connection gets, a package's included."""

import json
import os
import subprocess

import pytest

from tests.support.connections import WITH_PACKAGE
from tests.support.flows import node, pipeline, raw
from tests.support.mcp_server import ScriptedMcpServer
from tests.support.model_server import Reply
from tests.support.processes import WAYLINE, Studio
from tests.support.web_server import WebServer

KEY = "planted-9f8e7d"


@pytest.fixture(scope="module")
def studio(built_site, tmp_path_factory):
    with Studio(tmp_path_factory.mktemp("connections") / "home", **WITH_PACKAGE) as studio:
        yield studio
        assert studio.log == ""


@pytest.fixture
def crm():
    with WebServer() as web:
        web.routes["/me"] = 200, {}, f"Ada, with {KEY}".encode()
        yield web


def test_a_packages_type_gets_the_routes(studio, crm):
    api, answers = studio.api, []
    api.event_hooks["response"] = [lambda response: answers.append(response.read().decode())]
    types = {one["type"]: one for one in api.get("/connections").json()}
    assert list(types) == ["model", "channel", "mcp", "secret", "api", "database", "mailbox", "crm"]
    controls = [field["control"] for field in types["crm"]["forms"]["default"]]
    assert controls == ["text", "text", "password", "choice", "number", "switch"]

    refused = api.post("/connections/crm", json={"name": "main", "url": KEY, "api_key": KEY, "page_size": 0})
    assert refused.status_code == 422 and "URL: " in refused.text and "Page size: " in refused.text
    saved = api.post("/connections/crm", json={"name": "main", "url": crm.url, "api_key": KEY}).json()["connection"]
    assert saved["fields"] == {"url": crm.url, "region": "eu", "page_size": 50, "is_sandbox": True}

    assert api.post("/connections/crm/main/test").json()["message"].startswith("Signed in as Ada")
    assert crm.requests[0].headers["x-key"] == KEY
    crm.routes["/me"] = 403, {}, f"{KEY} is revoked".encode()
    failed = api.post("/connections/crm/main/test")
    assert failed.status_code == 422 and "is revoked" in failed.text

    links = studio.add(raw([pipeline("p", node("crm_link", "link", account="main"))], name="Links"))
    catalog = api.get(f"/editor/{links}/catalog").json()
    offered = [(item["group"], item["kind"], item["fields"]) for item in catalog["kinds"] if "fields" in item]
    assert offered == [("CRM accounts", kind, {"account": "main"}) for kind in ("crm_link", "crm_note")]
    assert api.get(f"/editor/{links}/catalog", params={"known": catalog["digest"]}).json() is None
    studio.add(raw([node("crm_link", "link", account="other"), node("mcp", "m", server="main")], name="Unrelated"))
    assert [user["name"] for user in api.get("/connections/crm/main").json()["used_by"]] == ["Links"]

    assert api.delete("/connections/crm/main").status_code == 204
    assert (api.get("/connections/crm").json(), api.get("/connections/crm/main").status_code) == ([], 404)
    audit = api.get("/audit").text
    assert "saved the CRM account" in audit and "removed the CRM account" in audit
    assert KEY not in "".join(answers)
    assert not any(KEY.encode() in file.read_bytes() for file in studio.home.glob("wayline.db*"))


def test_a_model_is_saved_only_once_it_has_answered_and_the_default_can_be_chosen(studio, model):
    def save(name):
        values = {"name": name, "address": model.url, "key": KEY}
        return studio.api.post("/connections/model", params={"form": "compatible"}, json=values)

    def listed():
        return [(one["name"], one["is_default"]) for one in studio.api.get("/connections/model").json()]

    model.script(Reply(f"Wrong key {KEY}", 401), "Hello", "Hello")
    refused = save("first")
    assert (refused.status_code, KEY in refused.text, listed()) == (422, False, [])
    assert "It said: “Hello”" in save("first").json()["test"]["message"]
    save("second")
    assert listed() == [("openai/second", True), ("openai/first", False)]
    studio.api.post("/connections/model/openai/first/default").raise_for_status()
    assert listed() == [("openai/first", True), ("openai/second", False)]


def test_an_mcp_servers_headers_are_saved_and_never_shown(studio):
    with ScriptedMcpServer() as server:
        server.required_headers = headers = {"X-Api-Key": "open-sesame"}
        saved = studio.api.post("/connections/mcp", json={"name": "crm", "url": server.url, "headers": headers})
        assert studio.api.post("/connections/mcp/crm/test").status_code == 200
    assert "open-sesame" not in saved.text + studio.api.get("/connections/mcp/crm").text
    studio.api.delete("/connections/mcp/crm").raise_for_status()


@pytest.mark.parametrize("values", [{"url": "python"}, {"target": ["python"]}])
def test_a_request_cannot_save_a_command_as_an_mcp_server(studio, values):
    assert studio.api.post("/connections/mcp", json={"name": "local", **values}).status_code == 422
    assert studio.api.get("/connections/mcp").json() == []


def test_a_packages_type_gets_the_commands(crm):
    def wayline(*arguments, typed=""):
        command, environment = [*WAYLINE, "connection", *arguments], os.environ | WITH_PACKAGE
        done = subprocess.run(command, input=typed, env=environment, capture_output=True, text=True)
        assert KEY not in done.stdout + done.stderr
        return done.returncode, done.stdout + done.stderr

    assert "is secret" in wayline("add", "crm", "main", f"api_key={KEY}")[1]
    assert wayline("add", "crm", "main", f"url={crm.url}", "is_sandbox=false", typed=f"{KEY}\n")[0] == 0
    [listed] = json.loads(wayline("list", "--json")[1])
    assert (listed["type"], listed["name"], listed["fields"]["is_sandbox"]) == ("crm", "main", False)
    assert wayline("test", "crm", "main")[1].startswith("Signed in as Ada")
    assert crm.requests[0].headers["x-key"] == KEY
