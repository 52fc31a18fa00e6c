import asyncio
import json
import subprocess
import threading
from collections import Counter

import pytest

from engine.services import LOCAL_USER, Services
from engine.services.evaluations import EvaluationRequest, Variant
from engine.sheets import read_sheet
from engine.store import open_store
from engine.store.db.evaluation_tables import evaluations
from engine.workbench.evaluations.comparison import summarize
from tests.support.evaluations import CORRECT, echo
from tests.support.flows import agent, raw
from tests.support.model_server import Reply
from tests.support.processes import WAYLINE, eventually
from tests.support.workers import WorkerProcess

TABLE = "q,wanted\na,A\nb,B\nc,c\n"
UPPER = echo("{{ input | upper }}", name="Shout")
JUDGED = raw(
    [agent("a", instructions="Answer")],
    scorers=[{"name": "good", "flow": "judge"}],
    flows={"judge": raw([agent("j", instructions="Judge", input="{{ output }}")])},
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(TABLE)
    flows = {"new": UPPER, "old": echo(), "agent": raw([agent("a")], scorers=[CORRECT]), "judged": JUDGED}
    for name, flow in flows.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(flow))


def test_eval_prints_a_table_or_json_and_fails_below_a_minimum(wayline, tmp_path):
    command = "eval", "new.json", "t.csv", "--column", "q", "--against", "old.json"
    done = wayline(*command, "--min", "correct=0.6", "-o", "out.xlsx")
    assert (done.status, done.out.splitlines()[:2]) == (
        0,
        [
            "              new.json                 old.json",
            "correct       0.667 (0.208 to 0.939)   0.333 (0.061 to 0.792)",
        ],
    )
    assert "old.json is better on 1 row and worse on 2. That could be chance" in done.out
    assert [row["old.json: correct"] for row in read_sheet("out", (tmp_path / "out.xlsx").read_bytes()).rows] == [
        *"001"
    ]
    failed = wayline(*command, "--min", "correct=0.7", "--json")
    first, second = failed.json["variants"]
    assert (failed.status, "against_first" in first, second["against_first"]["correct"]["worse"]) == (1, False, 2)
    assert 'scores 0.6667 on "correct", and needs 0.7' in failed.err and failed.json["id"] not in done.err
    assert wayline("resume", failed.json["id"], "--json").json == failed.json


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("new.json t.csv --min corect=0.9", 'There is no scorer "corect". Did you mean "correct"?'),
        ("new.json t.csv --min correct=90", "a number from 0 to 1"),
        ("new.json", "Give either a table's file, or a saved dataset"),
        ("new.json t.csv --version 2", "--version is for a saved flow"),
        ("nothing t.csv", 'There is no file "nothing", and no saved flow'),
        ("new.json t.csv --against gone.json", "gone.json"),
        ("new.json t.csv -o t.csv", "would replace the table itself"),
        ("agent.json t.csv", "agent.json needs a model"),
    ],
)
def test_eval_refuses_with_a_reason(wayline, arguments, message):
    refused = wayline("eval", *arguments.split(), "--json")
    assert (refused.status, refused.out, message in refused.err) == (2, "", True), refused.err


def test_each_model_is_a_variant_and_the_first_stands_in_for_a_missing_default(wayline, model, monkeypatch):
    model.answer = lambda request: request.question.upper() if request.body["model"] == "big" else "c"
    command = (
        "eval",
        "agent.json",
        "t.csv",
        "--column",
        "q",
        "--model",
        "openai/big",
        "--model",
        "openai/small",
        "--json",
    )

    def means():
        return {one["name"]: round(one["scores"]["correct"]["mean"], 2) for one in wayline(*command).json["variants"]}

    assert (wayline(*command, "--estimate").json["runs"], model.requests) == (9, [])
    assert means() == {"agent.json": 0.33, "openai/big": 0.67, "openai/small": 0.33}
    monkeypatch.delenv("WAYLINE_MODEL")
    assert means() == {"openai/big": 0.67, "openai/small": 0.33}


def test_saved_versions_are_evaluated_on_a_dataset_by_command_and_over_http(client, services, published, wayline):
    flow = published(echo(name="Shout"))
    client.put(f"/api/flows/{flow}", json={"version": 1, "flow": UPPER}).raise_for_status()
    services.datasets.create(LOCAL_USER, "Letters", read_sheet("t.csv", TABLE.encode()))
    done = wayline("eval", "Shout", "--dataset", "Letters", "--column", "q", "--against", "published", "--json")
    assert [one["name"] for one in done.json["variants"]] == ["version 2", "version 1"]

    url = f"/api/flows/{flow}/evaluations"
    body = {"dataset": "Letters", "column": "q", "variants": [{}, {"version": 1}]}
    assert client.post(f"{url}/estimate", json=body).json()["runs"] == 6
    assert 'no column "z"' in client.post(url, json=body | {"column": "z"}).json()["detail"]
    [id] = {client.post(url, json=body, headers={"Idempotency-Key": "k"}).json()["id"] for _ in range(2)}
    assert client.post(url, json=body | {"effects": True}, headers={"Idempotency-Key": "k"}).status_code == 409
    one = f"/api/evaluations/{id}"
    eventually(lambda: client.get(one).json()["status"] == "done")
    assert [found["id"] for found in client.get(url).json()] == [id, done.json["id"]]
    assert client.get(one).json()["variants"][1]["scores"] == done.json["variants"][1]["scores"]
    assert [client.post(f"{one}/{action}").json()["status"] for action in ("stop", "resume")] == ["done", "done"]
    page = client.get(f"{one}/rows?show=worse&offset=1").json()
    assert (page["total"], [result["output"] for result in page["rows"][0]["results"]]) == (2, ["B", "b"])
    assert client.get(f"{one}/confusion?variant=1").json()["correct"]["labels"] == ["c", "A", "B", "a", "b"]
    assert client.get(f"{one}/confusion?variant=2").status_code == client.get(f"{one}/rows?scorer=z").status_code == 422
    assert len(client.get(f"{one}/results?as=jsonl").text.splitlines()) == 3
    assert (client.delete(one).status_code, client.get(one).status_code) == (204, 404)


@pytest.fixture
def stuck_judge(model):
    """The judge's first call on the second row hangs. This waits for it, and gives a count of the repeated calls."""
    reached = threading.Event()

    def answer(request):
        if (request.system, request.question) == ("Judge", "b") and not reached.is_set():
            reached.set()
            return Reply("never ends", hold=threading.Event())
        return "true" if request.system == "Judge" else request.question

    def wait():
        assert reached.wait(120)
        return lambda: [call for call, n in Counter((r.system, r.question) for r in model.requests).items() if n > 1]

    model.answer = answer
    return wait


def test_the_same_command_carries_on_after_a_kill_and_repeats_no_finished_call(wayline, model, stuck_judge):
    command = "eval", "judged.json", "t.csv", "--column", "q", "--concurrency", "1", "--json"
    with subprocess.Popen([*WAYLINE, *command], stderr=subprocess.DEVNULL) as process:
        try:
            repeated = stuck_judge()
        finally:
            process.kill()
    done = wayline(*command)
    assert (done.json["variants"][0]["scores"]["good"]["mean"], "1 of 3 rows are done" in done.err) == (1, True)
    assert (repeated(), len(model.requests)) == ([("Judge", "b")], 7)


def test_a_worker_takes_over_an_evaluation_whose_studio_is_gone(postgres, tmp_path):
    studio, store = Services(postgres, is_server=True), open_store(postgres)
    request = EvaluationRequest([Variant()], sheet=read_sheet("t.csv", TABLE.encode()), column="q")

    async def start_and_leave():
        id = await studio.evaluations.start(LOCAL_USER, store.flows.create(UPPER).id, request)
        await asyncio.to_thread(eventually, lambda: len(store.batches.row_runs(id)) == 3)
        return id

    id = asyncio.run(start_and_leave())
    assert store.evaluations.get(id).done == 0
    with store.database.transaction("rows") as connection:  # in place of waiting for its lease to expire
        connection.execute(evaluations.update().values(held_until=0))
    with WorkerProcess(postgres, tmp_path / "worker.log").until_ready():
        eventually(lambda: store.evaluations.get(id).status == "done", seconds=60)
    assert summarize(store, id)[0].scores["correct"].mean == 2 / 3
