"""Breakpoints on the command line, and the marks that the editor keeps for one designer."""

import json
import os
import pty
import subprocess
from itertools import count

import pytest

from engine.background import schedules
from engine.services import LOCAL_USER, Principal
from engine.services.tables import TableRunOptions
from engine.sheets import read_sheet
from studio import backend
from tests.support.authoring import Author
from tests.support.flows import approval, frame, node, raw, router, text
from tests.support.processes import WAYLINE, eventually

NUMBERS = count(1)


class Page:
    """What the editor's page does with one flow."""

    def __init__(self, client, id):
        self.client, self.id, self.url = client, id, f"/api/editor/{id}"

    def key(self, id):
        return backend.editor().drafts.latest(LOCAL_USER, self.id).at("").key_of(id)

    def mark(self, id, action="add", **fields):
        return self.client.post(f"{self.url}/marks", json={"action": action, "key": self.key(id), **fields})

    def marks(self):
        return sorted((mark["type"], *mark["address"]) for mark in self.client.get(f"{self.url}/marks").json())

    def edit(self, action, **content):
        edit = {"sender": "a", "tab": "a", "number": next(NUMBERS), "action": action, "content": content}
        assert self.client.post(f"{self.url}/edits", json=edit).json()["refusal"] is None

    def run(self, input="x", **options):
        return self.client.post(f"/api/flows/{self.id}/runs", json={"input": input, "wait": True, **options}).json()

    def terms(self, principal=LOCAL_USER):
        return backend.editor().debugging(principal, self.id)


@pytest.fixture
def open_page(client, published):
    return lambda flow: Page(client, published(flow))


def test_run_stops_at_each_break_and_approve_passes_it(wayline, file):
    flow = raw([text("a"), node("flow", "sub", flow="inner"), text("z", "{{ input }} {{ state.n }}")], state={"n": 1})
    path = file(flow | {"flows": {"inner": raw([text("deep")])}})
    stopped = wayline("run", path, "x", "--break", "a", "--break", "sub/deep", "--json")
    [first] = stopped.json["interrupts"]
    assert (stopped.status, first["type"], first["node"], first["value"]) == (3, "breakpoint", "a", "x")
    assert f"wayline approve {first['id']} --step" in wayline("show", stopped.json["run"]).err
    [second] = wayline("approve", first["id"], "--value", '"y"', "--json").json["interrupts"]
    [third] = wayline("approve", second["id"], "--step", "--json").json["interrupts"]
    assert (second["node"], third["node"]) == ("deep", "z")
    assert wayline("approve", third["id"], "--state", '{"n": 2}').out == "deep(a(y)) 2\n"
    assert wayline("approve", third["id"]).status == 2
    assert wayline("run", path, "x", "--break", "deep", "--json").json["interrupts"][0]["node"] == "deep"
    for unknown in ("depe", "a/deep", "sub/a", "start", ""):
        refused = wayline("run", path, "x", "--break", unknown)
        assert (refused.status, f'has no node "{unknown}"' in refused.err) == (2, True)


def test_neither_reaches_an_export_another_editor_or_a_published_run(open_page, client):
    page = open_page(raw([text("a"), text("b")], name="Marked"))
    before = client.get(f"/api/flows/{page.id}/export").text, client.get(f"/api/flows/{page.id}").json()
    page.mark("a", type="pin", run=page.run("old")["run"], path="a#1").raise_for_status()
    page.mark("b").raise_for_status()
    assert (page.terms().breakpoints, page.terms().pins[0][1].output) == ([["b"]], "a(old)")
    assert page.terms(Principal("lee", "editor")) is None
    assert (client.get(f"/api/flows/{page.id}/export").text, client.get(f"/api/flows/{page.id}").json()) == before

    for result in (page.run(), page.run(draft=True)):
        assert (result["output"], result["pins"]) == ("b(a(x))", [])
    chat = client.post("/v1/chat/completions", json={"model": page.id, "messages": [{"role": "user", "content": "x"}]})
    assert chat.json()["choices"][0]["message"]["content"] == "b(a(x))"
    hook = client.post(f"/api/flows/{page.id}/webhooks", json={"verify": "token"}).json()
    run = client.post(hook["url"], json="x", headers={"Authorization": f"Bearer {hook['secret']}"}).json()["run"]
    client.get(f"/api/runs/{run}/events")  # which ends with the run
    assert client.get(f"/api/runs/{run}").json()["output"] == "b(a(x))"
    assert client.delete(f"/api/flows/{page.id}").is_success


def test_neither_reaches_a_table_an_evaluation_a_visitor_a_schedule_a_rehearsal_or_a_saved_test(
    open_page, client, services, wayline, file
):
    page = open_page(raw([text("a"), text("b")], name="Marked", scorers=[{"name": "any", "score": "true"}]))
    sheet = read_sheet("t.csv", b"text,n\nx,1\n")
    page.mark("a", type="pin", run=page.run("old")["run"], path="a#1").raise_for_status()
    page.mark("b").raise_for_status()
    page.edit("add test", run=page.run()["run"])

    client.portal.call(services.tables.start, LOCAL_USER, page.id, "draft", sheet, "t.csv", TableRunOptions("text"))
    services.datasets.create(LOCAL_USER, "Words", sheet)
    client.post(f"/api/flows/{page.id}/evaluations", json={"dataset": "Words", "column": "text"}).raise_for_status()
    shared = client.put(f"/api/flows/{page.id}/share", json={}).json()["url"].rpartition("/")[2]
    visit = client.post(f"/p/{shared}/visits").json()["visit"]
    client.post(f"/p/{shared}/visits/{visit}", json={"input": "x"}).raise_for_status()
    due = services.triggers.add_schedule(LOCAL_USER, page.id, "0 9 * * *", "UTC", "x").due
    client.portal.call(schedules.start_due, services._runner, due)
    Author(client).rehearse(id=page.id, input="x")

    def ended(origin):
        runs = client.get("/api/runs", params={"origin": origin}).json()
        return [run for run in runs if run["origin"] == origin and run["status"] != "running"]

    for origin in ("table", "evaluation", "visitor", "schedule", "authoring"):
        run = eventually(lambda origin=origin: ended(origin))[0]
        assert (origin, run["output"], run["pins"]) == (origin, "b(a(x))", [])
    exported = wayline("export", "Marked").out
    assert ("b(a(x))" in exported, "old" in exported) == (True, False)
    assert wayline("test", file(json.loads(exported))).status == 0


def test_a_pinned_file_is_read_by_later_runs_and_an_edit_names_no_other(open_page, client, services):
    page = open_page(raw([text("given", "{{ input }}"), node("extract", "read")]))
    first, other = (client.post(f"/api/files?name={name}.txt", content=name).json() for name in ("first", "other"))
    page.mark("given", type="pin", run=page.run(first)["run"], path="given#1").raise_for_status()

    async def debug():
        run = await services.runs.start(LOCAL_USER, page.id, "draft", "no file", debugging=page.terms())
        return await services.runs.wait(LOCAL_USER, run)

    assert client.portal.call(debug).output == "first"
    page.mark("given", "edit", type="pin", output=json.dumps(other)).raise_for_status()
    assert client.portal.call(debug).error.node == "read"


def test_on_a_terminal_a_breakpoint_asks_in_place(file):
    ours, theirs = pty.openpty()
    os.write(ours, b"\nr\ns\ne\nedited\nc\n")
    command = [*WAYLINE, "run", file(raw([text("a"), text("b"), text("c")])), "x", "--break", "a", "--break", "c"]
    done = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=60)
    assert (done.returncode, done.stdout) == (0, b"c(b(edited))\n")
    assert os.read(ours, 65536).count(b"[c]ontinue, [s]tep") == 5


def test_marks_follow_a_rename_and_go_with_their_node(open_page, services):
    page = open_page(raw([router("sort", bug="BUG"), text("fix")], "start>sort sort.bug>fix>end sort.other>end"))
    page.mark("sort", type="pin", run=page.run("BUG")["run"], path="sort#1")
    page.mark("sort", "edit", type="pin", output='{"n": 1.0}')
    page.mark("fix")
    route = backend.editor().drafts.latest(LOCAL_USER, page.id).at("").key_of("sort", "routes", 0)
    page.edit("field", node=page.key("sort"), path=["routes", route, "name"], control="text", text="fault")
    page.edit("field", node=page.key("sort"), path=["id"], control="text", text="triage")
    assert page.marks() == [("breakpoint", "fix"), ("pin", "triage")]
    [(address, pin)] = page.terms().pins
    assert (address, pin.ports, pin.output) == (["triage"], ["fault"], {"n": 1.0})
    page.edit("change", op="delete", nodes=[page.key("fix")])
    assert (page.marks(), page.terms().breakpoints) == ([("pin", "triage")], [])
    assert len(services.debugging.marks(LOCAL_USER, page.id)) == 1


def test_what_cannot_be_pinned_is_refused_with_the_reason(open_page):
    page, other = open_page(raw([text("a"), frame("pipeline", "p", approval("ok"))])), open_page(raw([text("a")]))
    run = page.run()["run"]
    for response, reason in [
        (page.mark("p", type="pin", run=run, path="a#1"), 'holds the approval of "ok"'),
        (page.mark("a", type="pin", run=run, path="p#1"), "has no output to pin"),
        (page.mark("a", type="pin", run=other.run()["run"], path="a#1"), "no run with that id"),
        (page.mark("a", "edit", output="1"), "no longer pinned"),
        (page.mark("gone"), "has been deleted"),
    ]:
        assert reason in response.json()["detail"]
    assert page.marks() == []
