"""Datasets over HTTP and on the command line."""

import json

from tests.support.flows import approval, node, raw, text
from tests.support.processes import eventually


def test_a_file_is_saved_edited_and_downloaded(client):
    def call(method, path="", status=200, **request):
        response = client.request(method, f"/api/datasets/{made['id']}{path}", **request)
        assert response.status_code == status, response.text
        return response

    table = "Export of May\n\ntext;label;n\nHello;a;1\nBye;b;2\n".encode("utf-16")
    made = client.post("/api/datasets?file=May.csv", content=table).json()
    assert (made["name"], made["columns"], made["rows"], len(made["notes"])) == ("May", ["text", "label", "n"], 2, 1)
    assert "has no rows" in client.post("/api/datasets", content="").json()["detail"]
    call("PATCH", "/rows/1", json={"cells": {"label": "x"}, "revision": 1})
    call("PATCH", "/rows/1", 409, json={"cells": {"label": "y"}, "revision": 1})
    call("PATCH", "/columns?column=n", json={"name": "a/b"})
    call("DELETE", "/columns?column=a/b")
    assert call("PATCH", json={"name": "June", "input_column": "text"}).json()["input_column"] == "text"
    assert call("POST", "/import", content="text,label\nWhy,c\n").json()["added"] == 1
    page = call("GET", "/rows?limit=1&offset=2").json()
    assert (page["rows"], page["total"]) == ([{"id": 3, "number": 3, "cells": {"text": "Why", "label": "c"}}], 3)
    download = call("GET", "/export?as=jsonl")
    assert "june.jsonl" in download.headers["content-disposition"]
    assert json.loads(download.text.splitlines()[0]) == {"text": "Hello", "label": "x"}
    call("DELETE", status=204)
    call("GET", status=404)


def test_decisions_are_counted_and_collected_with_one_request_or_one_command(client, wayline, tmp_path):
    id = client.post("/api/flows", json=raw([text("a"), approval("ok")], name="Replies")).json()["id"]
    for input, decision in [("1", {"decision": "approve"}), ("2", {"decision": "reject", "suggestion": "Two"})]:
        run = client.post(f"/api/flows/{id}/runs", json={"input": input, "wait": True}).json()
        client.post(f"/api/interrupts/{run['interrupts'][0]['id']}", json=decision | {"wait": True}).raise_for_status()
    [counts] = client.get(f"/api/flows/{id}/approvals").json()["approvals"]
    assert counts == {"step": "ok", "decided": 2, "unchanged": 1, "edited": 0, "rejected": 1, "chosen": 0, "expired": 0}
    assert "is not a time" in client.get(f"/api/flows/{id}/approvals?since=soon").json()["detail"]
    made = client.post(f"/api/flows/{id}/examples").json()
    again = wayline("dataset", "collect", "Replies")
    assert (again.out, made["added"]) == (f"{made['id']}\n", 1) and "Skipped, as added before: 1" in again.err
    assert wayline("dataset", "list", "--json").json == client.get("/api/datasets").json()
    wayline("dataset", "export", "Replies: decisions", str(tmp_path / "out.jsonl"))
    assert json.loads((tmp_path / "out.jsonl").read_text())["expected"] == "Two"
    refused = wayline("dataset", "collect", "Replies", "--status", "failed")
    assert refused.status == 2 and '"status" chooses among runs' in refused.err
    assert (wayline("dataset", "remove", made["id"]).status, client.get("/api/datasets").json()) == (0, [])


def test_a_good_rating_expects_the_answer_and_a_bad_one_does_not(client, published):
    id = published(raw([text("a")]))
    share = "/p/" + client.put(f"/api/flows/{id}/share", json={}).json()["url"].rpartition("/")[2]
    for input, rating in [("1", "good"), ("2", "bad"), ("3", None)]:
        visit = f"{share}/visits/{client.post(f'{share}/visits').json()['visit']}"
        client.post(visit, json={"input": input}).raise_for_status()
        eventually(lambda visit=visit: client.get(visit).json()["status"] == "idle")
        client.post(f"{visit}/ratings/1", json={"rating": rating}).raise_for_status()
    made = client.post(f"/api/flows/{id}/examples", json={"source": "ratings"}).json()
    rows = [row["cells"] for row in client.get(f"/api/datasets/{made['id']}/rows").json()["rows"]]
    assert [(row["proposed"], row["expected"], row["decision"]) for row in rows] == [
        ("a(2)", "", "rated bad"),
        ("a(1)", "a(1)", "rated good"),
    ]


def test_corrections_with_files_are_evaluated_as_they_are(client, wayline, file):
    def flow(greeting):
        nodes = [node("extract", "read"), text("a", greeting + " {{ input }}"), approval("ok")]
        return raw(nodes, scorers=[{"name": "correct", "score": "output == row.expected"}])

    id = client.post("/api/flows", json=flow("Hi")).json()["id"]
    for name in ("Sam", "Kim"):
        upload = client.post("/api/files?name=name.txt", content=name).json()
        [asked] = client.post(f"/api/flows/{id}/runs", json={"input": upload, "wait": True}).json()["interrupts"]
        client.post(f"/api/interrupts/{asked['id']}", json={"decision": "approve", "value": f"Dear {name}"})
    dataset = client.post(f"/api/flows/{id}/examples").json()["id"]

    def score(greeting):
        [variant] = wayline("eval", file(flow(greeting)), "--dataset", dataset, "--json").json["variants"]
        return variant["failed"], variant["scores"]["correct"]["mean"]

    assert [score("Hi"), score("Dear")] == [(0, 0), (0, 1)]
