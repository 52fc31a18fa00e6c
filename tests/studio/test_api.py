import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.flow.writing import export
from tests.support.flows import agent, approval, call, raw, text
from tests.support.processes import TOOLS, WAYLINE

GATE = raw([approval("ok"), text("yes"), text("no")], "start>ok.approved>yes>end ok.rejected>no>end", name="Gate")


def events_of(response):
    return [json.loads(line[6:]) for line in response.read().decode().split("\n") if line.startswith("data: ")]


def test_a_flow_is_imported_changed_exported_and_deleted(api):
    created = api.post("/flows", content=json.dumps(GATE).encode("utf-16")).json()
    path = f"/flows/{created['id']}"
    assert api.get(f"{path}/export").text == export(GATE)
    created["flow"]["name"] = 'Ünï "code"\r\nX-Injected: 1'
    assert api.put(path, json=created).json()["version"] == 2
    assert api.put(path, json=created).status_code == 409
    assert api.get(f"{path}/export").headers["content-disposition"].endswith("%C3%BCn%C3%AF-code-x-injected-1.json")
    assert api.get("/flows").json()[0]["id"] == created["id"]
    assert [api.delete(path).status_code, api.get(path).status_code] == [204, 404]


def test_a_broken_file_changes_nothing(api):
    before = api.get("/flows").json()
    refusal = api.post("/flows", content=json.dumps(GATE)[:-9])
    assert (refusal.status_code, "cut off" in refusal.json()["detail"]) == (422, True)
    assert api.get("/flows").json() == before


@pytest.mark.parametrize(("flow", "words"), [(raw([text("a")], "start>b"), '"b"'), (raw([agent("a")]), "No model")])
def test_a_flow_that_cannot_run_is_saved_and_its_run_refused(studio, flow, words):
    id = studio.add(flow)
    assert words in studio.run(id)["detail"]
    assert studio.api.get("/runs", params={"flow": id}).json() == []


def test_a_run_pauses_is_listed_and_carries_on_as_it_began(studio, api):
    id = studio.add(GATE)
    paused = studio.run(id, "x")
    [asked] = paused["interrupts"]
    assert asked in api.get("/interrupts").json()
    api.put(f"/flows/{id}", json={"version": 1, "flow": raw([text("other")])}).raise_for_status()
    done = api.post(f"/interrupts/{asked['id']}", json={"decision": "approve", "value": "y", "wait": True}).json()
    assert (done["status"], done["output"]) == ("completed", "yes(y)")
    assert api.get(f"/runs/{paused['run']}").json() == done


def test_of_two_decisions_at_the_same_moment_one_gets_409(studio, api):
    id, together = studio.add(GATE), threading.Barrier(2)

    def decide(decision, interrupt):
        together.wait()
        return api.post(f"/interrupts/{interrupt}", json={"decision": decision, "wait": True})

    with ThreadPoolExecutor(2) as pool:
        for _ in range(25):
            interrupt = studio.run(id)["interrupts"][0]["id"]
            yes, no = pool.map(decide, ["approve", "reject"], [interrupt] * 2)
            assert sorted([yes.status_code, no.status_code]) == [200, 409]
            assert (yes if yes.is_success else no).json()["output"].startswith("yes" if yes.is_success else "no")


def test_an_idempotency_key_starts_one_run(studio, api):
    path, key = f"/flows/{studio.add(GATE)}/runs", {"Idempotency-Key": "order-7"}
    with ThreadPoolExecutor(4) as pool:
        runs = set(pool.map(lambda _: api.post(path, json={"input": "x"}, headers=key).json()["run"], range(4)))
    assert len(runs) == 1
    assert api.post(path, json={"input": "other"}, headers=key).status_code == 409


def test_events_stream_through_a_pause_and_pick_up_after_the_last_id(studio, api):
    paused = studio.run(studio.add(GATE), "line\nbreak \u2028")
    path = f"/runs/{paused['run']}/events"
    assert [e["seq"] for e in events_of(api.get(path, headers={"Last-Event-ID": "3"}))] == [4]
    with api.stream("GET", path, params={"follow": True}) as following:
        api.post(f"/interrupts/{paused['interrupts'][0]['id']}", json={"decision": "approve"})
        events = events_of(following)
    stored = [event["seq"] for event in events if "seq" in event]
    assert (stored, events[-1]["output"]) == (list(range(1, len(stored) + 1)), "yes(line\nbreak \u2028)")


def test_cancel_is_final(studio, api):
    paused = studio.run(studio.add(GATE))
    assert api.post(f"/runs/{paused['run']}/cancel").json()["status"] == "cancelled"
    assert api.post(f"/runs/{paused['run']}/resume").status_code == 409
    assert api.post(f"/interrupts/{paused['interrupts'][0]['id']}", json={"decision": "approve"}).status_code == 409


@pytest.mark.parametrize(
    "body", ["{", "[]", '{"input": NaN}', '{"input": "\\ud800"}', '{"\\ud800": 1}', '{"inptu": 1}']
)
def test_a_bad_body_is_refused_in_words(studio, api, body):
    refusal = api.post(f"/flows/{studio.add(GATE)}/runs", content=body, headers={"Content-Type": "application/json"})
    assert (refusal.status_code, type(refusal.json()["detail"])) == (422, str)


@pytest.mark.parametrize("path", ["/runs/nope", "/runs/nope/events", "/flows/nope/export", "/nope"])
def test_what_does_not_exist_is_404(api, path):
    assert api.get(path).status_code == 404


def test_openapi_describes_the_routes(api):
    assert {"/api/health", "/api/runs/{id}/events"} < api.get("/openapi.json").json()["paths"].keys()


def test_a_studio_without_the_tools_records_the_decision_and_the_command_line_carries_on(studio, api, tmp_path):
    def wayline(*arguments):
        command, environment = (
            [*WAYLINE, *arguments, *TOOLS, "--json"],
            {**os.environ, "WAYLINE_HOME": str(studio.home)},
        )
        return json.loads(subprocess.run(command, env=environment, capture_output=True).stdout)

    (tmp_path / "flow.json").write_text(json.dumps(raw([approval("ok"), call("t", "shout")])))
    paused = wayline("run", tmp_path / "flow.json", "hi")
    held = api.post(f"/interrupts/{paused['interrupts'][0]['id']}", json={"decision": "approve", "wait": True}).json()
    assert (held["status"], held["interrupts"], "shout" in held["held_up"]) == ("running", [], True)
    assert wayline("resume", paused["run"])["output"] == studio.output_of(paused["run"]) == "HI"
