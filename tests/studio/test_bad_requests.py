"""No request gets a 500. schemathesis makes them up from the API's own description."""

import json

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error

from engine.store import open_store
from studio.api import create_api
from tests.support.evaluations import stopped_evaluation
from tests.support.flows import approval, raw, text
from tests.support.outside import add_webhook, publish
from tests.support.processes import Studio
from tests.support.team import add_team, bearer

SCHEMA = schemathesis.openapi.from_dict(create_api().openapi())
SCHEMA.config.generation.update(modes=list(schemathesis.GenerationMode))
AWKWARD = ["\0", "\ud800", "a" * 5000, "", "%", 10**30, -1, 1e308, None, [[[[]]]], {"\ud800": "\0"}]


@pytest.fixture(scope="module")
def target(built_site, tmp_path_factory):
    home = tmp_path_factory.mktemp("target") / "home"
    admin = bearer(add_team(home)["admin"])  # with no accounts, a made-up first one would lock the others out
    with Studio(home, WAYLINE_RATE_LIMIT="1000000/minute") as studio:
        studio.admin = admin
        studio.api.headers.update(admin)
        studio.api.get("/health").raise_for_status()  # schemathesis would not wait for the back end to load
        yield studio
        assert studio.log == ""


def real_id(studio, path):
    """So that a request gets further than a 404."""
    flow = publish(studio, raw([text("a"), approval("ok")], name="Target"))
    match path.split("/")[2]:
        case "runs":
            return studio.run(flow)["run"]
        case "interrupts":
            return studio.run(flow)["interrupts"][0]["id"]
        case "tables":
            return studio.api.post(f"/flows/{flow}/tables", content="a\n1\n").json()["id"]
        case "evaluations":
            return stopped_evaluation(open_store(studio.home / "wayline.db"), flow)
        case "hooks" | "triggers":
            return add_webhook(studio.api, flow)["id"]
    return flow


def real_parameters(studio, path):
    if path.startswith("/p/"):
        link = studio.api.put(f"/flows/{real_id(studio, '/api/flows')}/share").json()["url"]
        visit = studio.api.post(f"{link}/visits").json()["visit"]
        is_stream = path.endswith("/events")  # which would rightly stay open
        return {"token": link.rpartition("/")[2]} | ({"visit": visit} if "{visit}" in path and not is_stream else {})
    return {"id": real_id(studio, path)} if "{id}" in path else {}


# Saving a connection is left to its own tests: a made-up address must never be sent anything.
SAVING = ["PUT /api/channels/{name}", "POST /api/connections/{type}"]
OPERATIONS = [found.ok() for found in SCHEMA.exclude(name=SAVING).get_all_operations()]


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_made_up_requests(target, operation):
    real = real_parameters(target, operation.path)
    modes = hypothesis.strategies.one_of(
        [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode][
            : 1 + bool(operation.body or operation.query)
        ]
    )

    @hypothesis.settings(max_examples=20, phases=[hypothesis.Phase.generate])
    @hypothesis.given(modes)
    def send(case):
        if real:
            case.path_parameters.update(real)
        if case.query:
            case.query.pop("follow", None)  # such a stream rightly stays open
        case.call_and_validate(
            base_url=target.url, headers=target.admin, checks=[not_a_server_error], proxies={"http": ""}
        )

    send()


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/flows/{id}/runs", {"input": "x", "thread": "t"}),
        ("/api/flows/{id}/excerpt", {"nodes": ["a"], "within": ""}),
        ("/api/runs/{id}/fork", {"step": "a", "input": "y"}),
        ("/api/interrupts/{id}", {"decision": "answer", "value": "y", "comment": ""}),
        ("/api/session", {"name": "a", "password": "b"}),
    ],
)
def test_values_that_a_generator_does_not_think_of(target, path, body):
    url = target.url + path.format(id=real_id(target, path))
    for name in body:
        for value in AWKWARD:
            sent = target.api.post(
                url, content=json.dumps(body | {name: value}), headers={"Content-Type": "application/json"}
            )
            assert sent.status_code < 500, (name, value)
    for content in ("[" * 100_000, b"\xff\xfe", '{"input": NaN}', '{"input": ' + "9" * 10_000 + "}"):
        assert target.api.post(url, content=content, headers={"Content-Type": "application/json"}).status_code in (
            400,
            422,
        )
