"""Recovering failed runs and setting a flow's limits, over HTTP and on the command line."""

import pytest

from tests.support.flows import node, raw, text
from tests.support.processes import eventually

BROKEN = raw([text("first"), text("last", "{{ input.missing.key }}")], name="Orders")
MENDED = raw([text("first"), text("last")], name="Orders")


def fail(client, flow):
    return client.post(f"/api/flows/{flow}/runs", json={"input": "x", "wait": True}).json()["run"]


def mend(client, flow, mended=MENDED):
    client.put(f"/api/flows/{flow}", json={"version": 1, "flow": mended}).raise_for_status()
    client.put(f"/api/flows/{flow}/published", json={"version": 2}).raise_for_status()


def replace_all(client, flow):
    """Replaces the flow's failed runs, and gives the results of their replacements."""
    report = client.post("/api/runs/replace", params={"flow": flow}, json={"all": True}).raise_for_status().json()
    for done in report["done"]:
        client.get(f"/api/runs/{done['replaced_by']}/events")  # which ends with the run
    return [client.get(f"/api/runs/{done['replaced_by']}").json() for done in report["done"]]


def add_hook(client, flow):
    """Adds a webhook, and gives a function that sends it the same delivery each time."""
    hook = client.post(f"/api/flows/{flow}/webhooks", json={"verify": "token"}).raise_for_status().json()
    headers = {"Authorization": f"Bearer {hook['secret']}", "Idempotency-Key": "order 7"}
    return lambda: client.post(f"/api/hooks/{hook['id']}", content="x", headers=headers)


def begin_visit(client, flow):
    url = client.put(f"/api/flows/{flow}/share").json()["url"]
    visits = f"{url[url.index('/p/') :]}/visits"
    return f"{visits}/{client.post(visits).json()['visit']}"


def test_a_webhooks_sender_who_asks_again_gets_the_replacement(client, published):
    send = add_hook(client, flow := published(BROKEN))
    old, elsewhere = send().json()["run"], fail(client, published(BROKEN))
    mend(client, flow)
    [new] = replace_all(client, flow)
    assert (new["origin"], new["replaces"], send().json()["output"]) == ("webhook", old, "last(first(x))")
    assert client.get(f"/api/runs/{old}").json()["replaced_by"] == new["run"]
    assert client.post(f"/api/runs/{old}/resume").status_code == 409
    report = client.post("/api/runs/resume", json={"runs": [old, elsewhere]}).json()
    assert [one["run"] for one in report["done"]] == [elsewhere]
    assert [(one["reason"], one["replaced_by"]) for one in report["skipped"]] == [("replaced", new["run"])]


def test_a_visitor_gets_the_replacements_question(client, published):
    visit = begin_visit(client, flow := published(BROKEN))
    client.post(visit, json={"input": "x"}).raise_for_status()
    eventually(lambda: client.get("/api/runs?status=failed").json())
    mend(client, flow, raw([text("first"), node("ask", "which", question="Which order?", to="visitor")]))
    assert [new["status"] for new in replace_all(client, flow)] == ["paused"]
    assert ("Which order?" in client.get(visit).text, client.get("/api/interrupts").json()) == (True, [])


@pytest.mark.parametrize(
    ("query", "body", "remedy"),
    [
        ("", {}, "Give either"),
        ("", {"runs": ["a"], "all": True}, "Give either"),
        ("?flw=a", {"all": True}, 'Did you mean "flow"?'),
        ("?flow=a", {"runs": ["a"]}, "leave the query out"),
    ],
)
def test_an_unclear_choice_of_runs_is_refused(client, query, body, remedy):
    response = client.post(f"/api/runs/resume{query}", json=body)
    assert (response.status_code, remedy in response.json()["detail"]) == (422, True)


def test_every_door_refuses_a_run_once_the_budget_is_used_up(client, published):
    send = add_hook(client, flow := published(MENDED))
    limits = f"/api/flows/{flow}/limits"
    client.put(limits, json={"runs_at_once": 3}).raise_for_status()
    assert client.put(limits, json={"monthly_budget": True}).status_code == 422
    found = client.put(limits, json={"monthly_budget": 0}).json()
    assert (found["runs_at_once"], found["is_used_up"], client.get("/api/budgets").json()) == (3, True, [found])
    chat = {"model": "orders", "messages": [{"role": "user", "content": "x"}]}
    answers = [
        client.post(f"/api/flows/{flow}/runs", json={}),
        client.post(f"/api/flows/{flow}/published/runs", json={}),
        client.post(f"/api/flows/{flow}/tables", content="a,b\n1,2\n"),
        send(),
        client.post("/v1/responses", json={"model": "orders", "input": "x"}),
        client.post("/v1/chat/completions", json=chat | {"stream": True}),
    ]
    assert {(one.status_code, "used up its monthly budget" in one.text) for one in answers} == {(402, True)}
    assert answers[-1].json()["error"]["code"] == "insufficient_quota"
    assert "used up its monthly budget" in client.get(f"/api/flows/{flow}/triggers").json()[0]["trouble"]
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "orders", "arguments": {"input": "x"}},
    }
    assert (
        "used up its monthly budget"
        in client.post("/mcp", json=call, headers={"Accept": "application/json, text/event-stream"}).text
    )
    client.post(begin_visit(client, flow), json={"input": "x"}).raise_for_status()
    eventually(lambda: "used up its monthly budget" in client.get(f"/api/flows/{flow}/share").text)
    assert client.get("/api/runs").json() == []


def test_the_commands_set_limits_and_do_the_work_without_a_studio(client, published, wayline):
    flow = published(BROKEN)
    old = [fail(client, flow) for _ in range(3)]
    assert wayline("limits", "Orders", "--monthly-budget", "12.5", "--runs-at-once", "1").out.splitlines() == [
        "Budget: $0.00 of $12.50 spent this month",
        "Runs at once: 0 of 1 running, 0 waiting",
    ]
    found = wayline("limits", "Orders", "--monthly-budget", "none", "--json").json
    assert (found["monthly_budget"], found["runs_at_once"]) == (None, 1)
    assert (wayline("recover").status, wayline("limits", "Orders", "--runs-at-once", "many").status) == (2, 2)
    again = wayline("recover", old[0])
    assert (again.status, again.out) == (1, f"{old[0]}  resumed: failed\n")
    mend(client, flow)
    ended = wayline("recover", "--flow", "Orders", "--node", "last", "--published", "--json")
    assert (ended.status, [(one["run"], one["status"]) for one in ended.json["done"]]) == (
        0,
        [(run, "completed") for run in old],
    )
    assert f"replaced by {ended.json['done'][0]['replaced_by']}" in wayline("runs").out
    assert wayline("recover", "--all").err == "No run that needs attention matches.\n"
