"""The overview and the metrics, over HTTP and on the command line."""

import time
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from prometheus_client.parser import text_string_to_metric_families

from engine import limits
from engine.periods import divide
from engine.services.monitoring import metrics
from tests.support.flows import agent, approval, flow, raw, text

GREETER = raw([text("greet", "{{ input.name }}")], name="Greeter")


def start(client, id, input=""):
    return client.post(f"/api/flows/{id}/runs", json={"input": input, "wait": True}).json()


def listed(client, query):
    return [run["run"] for run in client.get(f"/api/runs?{query}").raise_for_status().json()]


def scrape(client):
    response = client.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    families = list(text_string_to_metric_families(response.text))
    assert {family.type for family in families} == {"gauge"}
    samples = [((one.name, *one.labels.values()), one.value) for family in families for one in family.samples]
    assert len(dict(samples)) == len(samples)
    return dict(samples)


def test_an_overview_counts_runs_groups_failures_and_says_what_waits(client, published, model):
    model.answer = lambda request: "Hello"
    greeter, asker = published(GREETER), published(raw([agent("draft"), approval("gate")], name="Asker"))
    start(client, greeter, {"name": "Ann"})
    failed = [start(client, greeter, {"id": number}) for number in range(2)]
    refused, waiting = start(client, asker, "Hi"), start(client, asker, "Hi")
    client.post(f"/api/interrupts/{refused['interrupts'][0]['id']}", json={"decision": "reject", "wait": True})

    seen = client.get("/api/overview?since=2020-01-01T00:00:00Z").json()
    none = dict.fromkeys(["running", "paused", "completed", "failed", "cancelled"], 0)
    assert [(one["flow"], one["flow_id"], one["runs"]) for one in seen["flows"]] == [
        ("Greeter", greeter, none | {"completed": 1, "failed": 2}),
        ("Asker", asker, none | {"paused": 1, "failed": 1}),
    ]
    assert seen["flows"][1]["tokens"] == seen["total"]["tokens"] == 2 * waiting["tokens"] > 0
    [failure], [group] = seen["failures"], seen["waiting"]
    assert (failure["flow"], failure["node"], failure["count"]) == ("Greeter", "greet", 2)
    assert (failure["run"], failure["message"]) == (failed[1]["run"], failed[1]["error"]["message"])
    assert (seen["needs_attention"], seen["rejected"], group["deciders"], group["count"]) == (2, 1, "anyone", 1)
    assert listed(client, failure["query"]) == [failed[1]["run"], failed[0]["run"]]
    assert (listed(client, group["query"]), listed(client, "cause=rejected")) == ([waiting["run"]], [refused["run"]])

    earlier = client.get("/api/overview?until=2020-01-01").json()
    assert (earlier["flows"], earlier["failures"], earlier["waiting"]) == ([], [], seen["waiting"])
    assert (listed(client, "until=2020-01-01"), len(listed(client, "since=1h"))) == ([], 5)
    for query in ("", "since=0001-01-01T00:00:00%2B14:00&until=9999-12-31&zone=Pacific/Kiritimati", "since=99999w"):
        assert client.get(f"/api/overview?{query}").json()["total"]["runs"] == seen["total"]["runs"]
    assert client.get("/api/overview?since=9999-01-01").json()["flows"] == []


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("since=yesterday", 'since is "yesterday", which is not a time. Write it like 2030-01-31'),
        ("until=2027-02-30", 'until is "2027-02-30", which is not a time.'),
        ("since=nan", "not a time"),
        ("since=2027-01-01T09:00:00+01:00", "In a URL, write + as %2B."),
        ("since=2027-01-02&until=2027-01-01", "The period ends before it begins"),
    ],
)
def test_a_bad_period_is_refused_in_words(client, query, words):
    for route in ("overview", "runs"):
        response = client.get(f"/api/{route}?{query}")
        assert response.status_code == 422 and words in response.json()["detail"]


def test_the_series_has_the_days_and_hours_of_the_viewers_time_zone(client):
    def lengths(since, until, zone):
        seen = client.get("/api/overview", params={"since": since, "until": until, "zone": zone}).json()
        ends = [[datetime.fromisoformat(one[end]) for end in ("since", "until")] for one in seen["series"]]
        return seen["unit"], [(until - since).total_seconds() / 3600 for since, until in ends]

    assert lengths("2025-03-29", "2025-04-01", "Europe/Paris") == ("day", [24, 23, 24])
    assert lengths("2025-10-26T01:30", "2025-10-26T04:00", "Europe/Paris") == ("hour", [0.5, 1, 1, 1])
    assert lengths("2025-01-01T00:00Z", "2025-01-01T02:00Z", "Asia/Kathmandu") == ("hour", [0.25, 1, 0.75])
    assert 'There is no time zone "Mars"' in client.get("/api/overview?zone=Mars").json()["detail"]
    zone = ZoneInfo("America/Santiago")  # whose clocks change at midnight
    for days, unit in [(60, "day"), (300, "week"), (1500, "month"), (9000, "year")]:
        found, edges = divide(1.66e9, 1.66e9 + days * 86400, zone)
        assert found == unit and 20 < len(edges) <= 62 and all(one < next for one, next in pairwise(edges))
        assert all(datetime.fromtimestamp(at - 1, zone).day != datetime.fromtimestamp(at, zone).day for at in edges)


def test_the_command_line_sums_up_and_filters(wayline, file, services):
    assert wayline("overview").out.startswith("No runs since ")
    for input, status in [('{"name": "Ann"}', 0), ("{}", 1), ("{}", 1)]:
        done = wayline("run", file(GREETER), "--input-json", input)
        assert done.status == status, done.err
    wayline("run", file(raw([approval("gate")], name="Asker")), "x")
    assert len(wayline("runs", "--json").json) == 4
    seen, lines = wayline("overview", "--json").json, [line.split() for line in wayline("overview").out.splitlines()]
    assert ["Greeter", "1", "2", "0", "0", "0", "0", "$0.00"] in lines
    cause = seen["failures"][0]["cause"]
    assert ["2", "Greeter", "at", "greet", cause] in lines
    assert lines[-1][:3] == ["1", "for", "anyone,"]
    for options, count in [
        (["--cause", cause, "--since", "1h"], 2),
        (["--needs-attention"], 2),
        (["--flow", "unsaved:Greeter", "--status", "completed"], 1),
        (["--node", "gate"], 0),
    ]:
        assert len(wayline("runs", *options, "--json").json) == count
    assert wayline("runs", "--until", "2020-01-01").err == "No run matches.\n"
    refused = wayline("overview", "--since", "soon")
    assert refused.status == 2 and "not a time" in refused.err


def test_metrics_have_every_status_of_every_flow_and_keep_names_as_text(client, published, home, monkeypatch):
    name = 'A "b"\\n\n} 1\nwayline_runs{é'
    odd, twins = published(GREETER | {"name": name}), [published(raw([approval("a")], name="Twin")) for _ in range(2)]
    began = time.time()
    start(client, odd, {}), start(client, twins[0])
    monkeypatch.setattr(limits, "OTHER_FLOWS_IN_METRICS", 1)
    for unsaved in ("Often", "Often", "Once", "Also once"):
        flow([text("t")], name=unsaved).run("x", store=home / "wayline.db")

    seen = scrape(client)
    assert {key[1:]: count for key, count in seen.items() if key[0] == "wayline_runs" and count} == {
        (name, odd, "failed"): 1,
        ("Twin", twins[0], "paused"): 1,
        ("Often", "", "completed"): 2,
        ("(other)", "", "completed"): 2,
    }
    assert seen["wayline_runs", "Twin", twins[1], "failed"] == seen["wayline_cost_dollars", "Twin", twins[1]] == 0
    assert (seen["wayline_waiting_requests",], seen["wayline_queued_runs",]) == (1, 0)
    assert 0 < seen["wayline_oldest_waiting_request_age_seconds",] <= time.time() - began + 0.001


def test_only_a_large_studio_keeps_its_count_between_scrapes(client, published, monkeypatch):
    id, counts = published(raw([approval("a")], name="A")), []
    monkeypatch.setattr(metrics, "_MANY_RUNS", 1)
    for _ in range(3):
        start(client, id)
        seen = scrape(client)
        counts.append((seen["wayline_runs", "A", id, "paused"], seen["wayline_waiting_requests",]))
    assert counts == [(1, 1), (2, 2), (2, 3)]
