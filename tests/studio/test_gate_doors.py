"""Setting, passing and overriding a gate over HTTP and on the command line."""

import pytest

from engine.services import LOCAL_USER
from engine.sheets import read_sheet
from tests.support.flows import raw, text
from tests.support.processes import eventually


def shouting(template):
    return raw([text("t", template)], name="Shout", scorers=[{"name": "correct", "score": "output == row.wanted"}])


@pytest.fixture
def flow(services):
    services.datasets.create(LOCAL_USER, "Words", read_sheet("words.csv", b"text,wanted\na,A\n1,1\n"))
    return services.flows.create(LOCAL_USER, shouting("{{ input | upper }}")).id


def test_over_http(client, flow):
    def publish(version, **options):
        return client.put(f"/api/flows/{flow}/published", json={"version": version, **options})

    def evaluate(version):
        id = client.post(f"{path}/evaluations", json={"version": version}).json()["id"]
        eventually(lambda: client.get(f"/api/evaluations/{id}").json()["status"] == "done")
        return client.get(path, params={"version": version}).json()["verdict"]

    path = f"/api/flows/{flow}/gate"
    assert client.get(path).status_code == 404
    gate = client.put(path, json={"dataset": "Words", "column": "text", "minimums": {"correct": 1}}).json()
    assert (gate["scorers"], gate["verdict"]["status"], publish(1).status_code) == (["correct"], "not evaluated", 409)
    assert (evaluate(1)["status"], publish(1).json()["published"]) == ("passed", 1)

    client.put(f"/api/flows/{flow}", json={"version": 1, "flow": shouting("{{ input }}")})
    assert evaluate(2)["scores"] == [{"scorer": "correct", "mean": 0.5, "minimum": 1, "passed": False}]
    assert "0.5 short of 1" in publish(2).json()["detail"]
    overridden = publish(2, override=True, reason="Outage").json()
    assert (overridden["published"], overridden["warnings"][0]["title"]) == (2, "It was published by an override")
    assert (client.delete(path).status_code, client.get(path).status_code) == (204, 404)


def test_on_the_command_line(services, wayline, flow):
    set = wayline("gate", "set", "Shout", "--dataset", "Words", "--column", "text", "--min", "correct=0.9")
    assert "correct at least 0.9. The scorers are pinned as they were in version 1." in set.out
    refused = wayline("publish", "Shout")
    assert (refused.status, "wayline gate run" in refused.err) == (2, True)
    assert [wayline(*command, "Shout").status for command in (["gate", "run"], ["publish"])] == [0, 0]

    services.flows.save(LOCAL_USER, flow, shouting("{{ input }}"), 1)
    assert [wayline(*command, "Shout").status for command in (["gate", "run"], ["publish"])] == [1, 2]
    assert wayline("gate", "show", "Shout", "--json").json["verdict"]["status"] == "failed"
    assert wayline("publish", "Shout", "--override", "--reason", "Outage").status == 0
    assert "Reason: Outage" in wayline("audit").out
    assert "Removed" in wayline("gate", "remove", "Shout").err
    assert "has no gate" in wayline("gate", "show", "Shout").err
