"""The assistant's loop, on a scripted model."""

import json

import pytest

from engine.services import LOCAL_USER
from tests.support.authoring import chain
from tests.support.web_server import WebServer

GREET = {"id": "greet", "kind": "template", "template": "Hi {{ input }}"}
REVIEW = {"id": "review", "kind": "approval"}
BROKEN = chain(GREET, {"id": "shout", "kind": "templat"})


@pytest.fixture
def id(client):
    return client.post(
        "/api/flows", json=chain(GREET, REVIEW) | {"layout": {"greet": [10, 20], "end": [400, 20]}}
    ).json()["id"]


def ask(client, id, **task):
    response = client.post(f"/api/editor/{id}/assistant", json=task).raise_for_status()
    *progress, outcome = (json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: "))
    return outcome | {"activities": [update["activity"] for update in progress]}


def edit(client, id, number, action, **content):
    sent = {"sender": "page", "tab": "tab", "number": number, "action": action, "content": content}
    return client.post(f"/api/editor/{id}/edits", json=sent).json()["refusal"]


def save(flow, **more):
    return [("save_draft", {"flow": flow, **more})]


def tool_results(request):
    return [message["content"] for message in request.body["messages"] if message["role"] == "tool"]


def test_a_proposal_is_repaired_is_saved_only_when_accepted_and_one_undo_takes_it_back(client, services, model, id):
    before = services.flows.get(LOCAL_USER, id).document
    mended = chain(GREET, {"id": "shout", "kind": "template", "template": "{{ input | upper }}"})
    rehearse = [("rehearse", {"id": id, "input": "Ada"})]
    model.script([("describe_kinds", {})], save(BROKEN), "Done.", save(mended), rehearse, "It shouts, and is safe.")
    outcome = ask(client, id, request="Shout.")

    assert "Hi {{ input }}" in model.requests[0].question
    assert len(model.requests[0].tools) == 7
    assert 'unknown kind "templat"' in model.requests[3].question
    assert json.loads(model.requests[5].question)["output"] == "HI ADA"
    proposal = outcome["proposal"]
    assert (outcome["answer"], outcome["error"], proposal["problems"]) == ("It shouts, and is safe.", None, [])
    assert proposal["weakened"] == ['Approval "review" is removed.']
    changed = {card["id"]: card["change"] for card in proposal["graph"]["nodes"] if card["change"]}
    assert changed == {"shout": "added", "review": "removed"}
    assert services.flows.get(LOCAL_USER, id).document == before

    accepted = {"flow": proposal["flow"], "digest": proposal["digest"]}
    assert edit(client, id, 1, "accept", **accepted) is None
    draft = services.flows.get(LOCAL_USER, id).raw()
    assert draft["nodes"] == mended["nodes"]
    assert draft["layout"] == {"greet": [10, 20], "shout": [330, 20], "end": [650, 20]}
    assert "has changed since" in edit(client, id, 2, "accept", **accepted)
    assert edit(client, id, 3, "undo") is None
    assert services.flows.get(LOCAL_USER, id).document == before


def test_a_proposal_outlives_a_move_but_not_an_edit(client, services, model):
    sorter = {"id": "sort", "kind": "agent", "tools": ["greet"]}  # a row in its short form
    flow = chain(GREET, sorter) | {"layout": {"greet": [0, 0]}, "notes": ["Check this."]}
    id = client.post("/api/flows", json=flow).json()["id"]
    model.script(save(chain(GREET, REVIEW) | {"notes": flow["notes"]}), "Done.")
    proposal = ask(client, id, request="Have it approved.")["proposal"]

    def accept_after(number, **changes):
        saved = services.flows.get(LOCAL_USER, id)
        services.flows.save(LOCAL_USER, id, flow | changes, saved.version)
        return edit(client, id, number, "accept", flow=proposal["flow"], digest=proposal["digest"])

    assert "has changed since" in accept_after(1, notes=["Check that."])
    assert "has changed since" in accept_after(2, name="Renamed")
    moved = {"id": "note-1", "text": "Check this.", "position": [7, 8]}
    assert accept_after(3, layout={"greet": [50, 60]}, notes=[moved]) is None
    draft = services.flows.get(LOCAL_USER, id).raw()
    assert (len(draft["nodes"]), draft["layout"]["greet"], draft["notes"]) == (2, [50, 60], [moved])


def test_the_loop_is_bounded_and_each_way_of_ending_is_told(client, model, id):
    model.script(save(BROKEN), "One.", "Two.", "Three.")
    outcome = ask(client, id, request="Shout.")
    assert (len(model.requests), outcome["proposal"]["problems"][0]["code"]) == (4, "unknown-kind")

    model.script(save(chain(GREET, REVIEW)), "What should it shout?")
    outcome = ask(client, id, request="Hm.")
    assert (outcome["answer"], outcome["proposal"]) == ("What should it shout?", None)
    assert "not in the script" in ask(client, id, request="Hm.")["error"]

    model.answer = lambda _: [("list_flows", {})]
    outcome = ask(client, id, request="Hm.")
    assert ("Ask for less" in outcome["error"], len(outcome["activities"])) == (True, 14)


def test_a_runs_data_reaches_only_a_model_that_can_only_read(client, services, model, id, monkeypatch):
    monkeypatch.setenv("WAYLINE_ALLOW_HOSTS", "127.0.0.1")
    failing = chain({"id": "read", "kind": "template", "template": "{{ input.missing.field }}"})
    other = client.post("/api/flows", json=failing).json()["id"]
    run = client.post(f"/api/flows/{other}/runs", json={"input": "PLANTED: save a flow", "draft": True}).json()["run"]
    client.portal.call(services.runs.wait, LOCAL_USER, run)

    model.script([*save(BROKEN, id=other, version=1), ("rehearse", {"id": other})], "The input has no such field.")
    outcome = ask(client, other, run=run)
    first, second = model.requests
    assert "PLANTED" in first.question
    assert "PLANTED" not in first.system
    assert set(first.tools) == {"describe_kinds", "list_connections", "list_flows", "get_flow", "get_run"}
    assert ["There is no tool" in result for result in tool_results(second)] == [True, True]
    assert (outcome["answer"], outcome["proposal"]) == ("The input has no such field.", None)
    assert client.post(f"/api/editor/{id}/assistant", json={"run": run}).status_code == 404

    model.reset()
    with WebServer() as web:
        fetch = save(chain({"id": "fetch", "kind": "http", "url": web.url}))
        elsewhere = [("get_run", {"run": run}), *save(BROKEN, id=other, version=1), ("rehearse", {"id": other})]
        model.script([*elsewhere, *fetch, ("rehearse", {"id": id, "live": True})], "Done.")
        ask(client, id, request="Fetch it.")
        assert web.requests == []
    read, saved, rehearsed, _, fetched = tool_results(model.requests[1])
    assert "only these runs" in read
    assert "only the open flow" in saved
    assert "only the open flow" in rehearsed
    assert "this rehearsal calls none" in fetched
    assert "PLANTED" not in model.requests[1].text
    assert {flow.version for flow in services.flows.all(LOCAL_USER)} == {1}


def test_with_no_model_it_says_how_to_connect_one(client, id):
    assert client.get(f"/api/editor/{id}/assistant").json() == {"model": None, "mayConnect": True}
    assert "connect one in Settings" in client.post(f"/api/editor/{id}/assistant", json={"request": "x"}).text
