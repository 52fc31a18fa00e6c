"""Converted HTTP requests, and the credentials that are never copied."""

import json

import pytest

from engine import File, Flow, dify
from engine.flow.writing import export
from tests.support.dify import app, code, end, llm, node, output_of, runnable, start, template
from tests.support.web_server import WebServer, as_json, parts_of

KEY = "Zq8xT41mmPw7Lk2v9RbN"


@pytest.fixture
def web(monkeypatch):
    with WebServer() as server:
        monkeypatch.setenv("WAYLINE_ALLOW_HOSTS", server.host)
        yield server


def request(id, url, type="none", data=(), **settings):
    return node("http-request", id, url=url, method="post", body={"type": type, "data": data}, **settings)


def test_every_type_of_body(web):
    text, file = {"key": "t", "type": "text", "value": "{{#s.t#}}"}, {"key": "f", "type": "file", "file": ["s", "f"]}
    nodes = [
        start(t="paragraph", f="file"),
        template("made", '{"n": 1}'),
        request(
            "a",
            "{{#env.base#}}/a",
            "json",
            [{"value": '{"q":{"t":"{{#s.t#}}"}}'}],
            params="x:1\nx:2",
            headers="X-A: b:c",
        ),
        request("b", web.url, "json", "{{#made.output#}}"),
        request("c", web.url, "raw-text", [text]),
        request("d", web.url, "x-www-form-urlencoded", "t:{{#s.t#}}\nu:2"),
        request("f", web.url, "form-data", [text, file]),
        request("g", web.url, "binary", [file]),
        end(body="a.body", status="a.status_code"),
    ]
    web.routes["/a"] = lambda _: as_json({"ok": "<是>"}, 201)
    file = app(nodes, environment_variables=[{"name": "base", "value_type": "string", "value": web.url}])
    assert output_of(file, {"t": 'a "b"', "f": File("f.txt", b"F")}) == {"body": '{"ok": "<是>"}', "status": 201}
    a, b, c, d, f, g = web.requests
    assert (a.path, a.headers["x-a"], json.loads(a.body)) == ("/a?x=1&x=2", "b:c", {"q": {"t": 'a "b"'}})
    assert (json.loads(b.body), b.headers["content-type"]) == ({"n": 1}, "application/json")
    assert (c.body, d.body, g.body) == ('a "b"', "t=a+%22b%22&u=2", "F")
    assert [(name, data) for name, _, _, data in parts_of(f)] == [("t", b'a "b"'), ("f", b"F")]


def test_an_error_status_goes_on_only_if_it_is_read(web, monkeypatch):
    web.routes["/"] = as_json({}, 404)
    reads = runnable(app([start(), request("h", web.url), end(status="h.status_code")]))
    assert reads.run({}).output == {"status": 404}
    retrying = app(
        [start(), request("h", web.url, retry_config={"retry_enabled": True, "max_retries": 2}), end(b="h.body")]
    )
    assert dify.convert(retrying).flow["nodes"][0]["retry"] == 2 and runnable(retrying).run({}).status == "failed"
    monkeypatch.delenv("WAYLINE_ALLOW_HOSTS")
    assert reads.run({}).status == "failed"


def auth(type, key, header=""):
    return {"authorization": {"type": "api-key", "config": {"type": type, "api_key": key, "header": header}}}


@pytest.mark.parametrize(
    ("path", "settings", "option", "sent"),
    [
        ("/", auth("bearer", KEY), "", ("/", "authorization", "Bearer entered")),
        ("/", auth("custom", "{{#env.service#}}", "X-K"), " --header X-K", ("/", "x-k", "entered")),
        ("/", {"headers": f"Accept: a/b\nAuthorization: Bearer {KEY}"}, "", ("/", "authorization", "Bearer entered")),
        ("/", {"headers": f"X-Odd:{KEY}"}, " --header X-Odd", ("/", "x-odd", "entered")),
        ("/", {"params": f"a:1\nkey:{KEY}"}, " --query key", ("/?a=1&key=entered", "x", None)),
        (f"/?access_token={KEY}&a=1", {}, " --query access_token", ("/?a=1&access_token=entered", "x", None)),
    ],
)
def test_a_credential_becomes_the_secret_that_the_note_names(web, monkeypatch, path, settings, option, sent):
    environment = [{"name": "service", "value_type": "string", "value": KEY}]
    file = app([start(), request("h", web.url + path, **settings), end()], environment_variables=environment)
    flow, notes = dify.convert(file)
    assert KEY not in export(flow) + str(notes)
    assert f"`wayline secret set service --host {web.url}{option}`" in notes[0]
    monkeypatch.setenv("WAYLINE_SECRET_SERVICE", "entered")
    monkeypatch.setenv("WAYLINE_SECRET_SERVICE_HOSTS", web.url)
    if option:
        monkeypatch.setenv(f"WAYLINE_SECRET_SERVICE_{option.split()[0][2:].upper()}", option.split()[1])
    output_of(file)
    assert (web.requests[0].path, sent[1], web.requests[0].headers.get(sent[1])) == sent


def test_a_secret_address_and_a_token_from_an_earlier_node(web, monkeypatch):
    nodes = [start(), template("t", "fresh"), request("a", f"{web.url}/bot12:{KEY}/send?a=1")]
    file = app([*nodes, request("b", web.url, **auth("bearer", "{{#t.output#}}")), end()])
    assert f"`wayline secret set service --url`, and enter the address {web.url}/KEY." in dify.convert(file).notes[0]
    monkeypatch.setenv("WAYLINE_SECRET_SERVICE", f"{web.url}/entered")
    output_of(file)
    assert (web.requests[0].path, web.requests[1].headers["authorization"]) == ("/entered/send?a=1", "Bearer fresh")


def test_no_credential_is_copied_from_anywhere():
    source = (
        "import requests, os\nAPI_KEY = 'LEAKa'\n# old: sk-LEAKb1234567890abcdefgh\n"
        "def main(password='LEAKc', token=None):\n    other = os.getenv('DB_PASSWORD', 'LEAKd')\n"
        "    url = 'postgresql://me:LEAKe@db.example/x'\n    token = f'{password}'\n"
        "    return requests.get(url, headers={'Authorization': 'Bearer LEAKf'})"
    )
    configurations = {"db_password": "LEAKg", "api_key": {"type": "mixed", "value": "LEAKh"}, "max_tokens": 4096}
    configurations |= {"server": '{"url": "https://mcp.example/sse/LEAKi0123456789abcdef"}', "hook_key": f"LEAKs{KEY}"}
    configurations["api_keys"] = [f"LEAKv{KEY}"]
    script = "// api_key: LEAKw12\nconst token = `LEAKx`, next_token = token2"
    labelled = '''secret = """LEAKy"""; dsn = "host=a password=LEAKz12"; smtp.login(user, "LEAKA")
get(url, auth=("me", "LEAKB"), json={"password": "two LEAKC 3"})'''
    nodes = [
        start(access_token={"default": "LEAKj"}),
        node("code", "j", code_language="javascript", code=script),
        code("p", labelled, {}),
        request("r", "https://a.example/", "json", [{"key": "", "type": "text", "value": '{"password": "LEAKD"}'}]),
        code("c", source, {}),
        node("tool", "t", tool_name="sql", tool_configurations=configurations),
        request("a", "https://me:LEAKk@a.example/", "json", '{"app_secret": "LEAKl"}', **auth("basic", "me:LEAKm")),
        request(
            "b", "https://b.example/", "form-data", [{"key": "password", "value": "LEAKn"}], headers="Cookie: a=LEAKo"
        ),
        llm("m", 'user: Give {"password": "a word"}. {{#env.plain#}} LEAKp0123456789 密码：LEAKt123'),
        end(),
    ]
    environment = [{"name": "plain", "value_type": "secret", "value": "LEAKp0123456789"}]
    environment.append({"name": "SMTP_PASSWORD", "value_type": "string", "value": "LEAKq"})
    environment.append({"name": "MAPS", "value_type": "string", "value": "LEAKu0123456789abcdef0123"})
    conversation = [{"name": "session_token", "value_type": "string", "value": "LEAKr"}]
    flow, notes = dify.convert(app(nodes, environment_variables=environment, conversation_variables=conversation))
    text = export(flow) + "\n".join(notes)
    assert "LEAK" not in text and "next_token = token2" in text
    for kept in ("token = f'{password}'", '"max_tokens": 4096', "a word", "https://a.example/", "secret set plain"):
        assert kept in text
    assert 'set up the secret "smtp_password"' in text and "a field's default was not copied" in text
    assert all(any(note.startswith(f"{id}: ") and "not copied" in note for note in notes) for id in "ctabm")


def test_a_marker_is_never_sent(web):
    body = request("h", web.url, "json", f'{{"api_key": "{KEY}"}}')
    script = code("c", f"def main():\n    return {{'token': '{KEY}'}}", {})
    declared = [{"name": "session_token", "value_type": "string", "value": KEY}]
    file = app(
        [start(api_key={"default": KEY, "required": False}), script, body, end()], conversation_variables=declared
    )
    flow = Flow.from_json(export(dify.convert(file).flow))
    assert [(one.severity, one.code, one.node) for one in flow.check()] == [
        ("warning", "removed-secret", id) for id in (None, "c", "h")
    ]
    assert flow.input_schema == {
        "type": "object",
        "properties": {"api_key": {"type": "string"}},
        "required": ["api_key"],
    }
    assert "sent nothing, since a key in it was not copied" in flow.run({"api_key": "k"}).error.message
    assert web.requests == []


def test_a_key_inside_an_environment_variable_becomes_the_secret(web):
    environment = [{"name": "login", "value_type": "string", "value": f"Bearer sk-{KEY}"}]
    file = app(
        [start(), request("h", web.url, headers="X-Who: {{#env.login#}}"), end()], environment_variables=environment
    )
    flow, notes = dify.convert(file)
    assert flow["nodes"][0]["secret"] == "service" and "removed secret" not in export(flow)
    assert '--header X-Who`, and enter "Bearer KEY"' in notes[0]


def test_a_loose_json_body_is_repaired_and_an_errors_body_is_read(web):
    web.routes["/"] = as_json({"why": "no"}, 422)
    loose = request("h", web.url, "json", '{"a": "x,]\ny", "b": [1,\n],}')
    assert output_of(app([start(), loose, end(s="h.status_code", b="h.body")])) == {"s": 422, "b": '{"why": "no"}'}
    assert json.loads(web.requests[0].body) == {"a": "x,]\ny", "b": [1]}
