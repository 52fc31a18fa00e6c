"""What a flow's decisions, ratings and runs become: the counts of an approval, and the rows of a dataset."""

import asyncio
import math
import time

import pytest

from engine import Conflict, File, NotFound, WaylineError
from engine.runs.decisions import Decision
from engine.services import LOCAL_USER as ME
from engine.services import Principal, Services
from engine.services.examples import Period, Selection, period_of
from engine.sheets import read_sheet
from tests.support.flows import agent, approval, node, raw, text
from tests.support.model_server import Reply

KIM, LEE = Principal("kim", "editor"), Principal("lee", "editor")
YES = {"decision": "approve"}


def edit(value, **more):
    return {"decision": "approve", "value": value, **more}


def no(comment="", **more):
    return {"decision": "reject", "comment": comment, **more}


class Scene:
    """A saved flow, and its runs."""

    def __init__(self, services, document):
        self.services, self.id = services, services.flows.create(ME, document).id

    def run(self, input, *decisions, fork=None, **options):
        """Each decision is a dict, or a principal and a dict."""

        async def play():
            runs = self.services.runs
            id = await (runs.fork(ME, *fork) if fork else runs.start(ME, self.id, "draft", input, **options))
            for decision in decisions:
                who, fields = decision if isinstance(decision, tuple) else (ME, decision)
                await self.services.inbox.decide(who, (await runs.wait(ME, id)).interrupts[0].id, Decision(**fields))
            return (await runs.wait(ME, id)).run

        return asyncio.run(play())

    def counts(self, period=None):
        found = self.services.examples.approval_counts(ME, self.id, period or period_of())
        return {one.step: {name: n for name, n in vars(one).items() if n and name != "step"} for one in found}

    def collect(self, source="decisions", into=None, **choices):
        self.added = self.services.examples.collect(ME, self.id, Selection(source, period_of(), **choices), into)
        return self.added

    def rows(self, *columns):
        found = self.services.datasets.sheet(ME, self.added.dataset.id)[1].rows
        return [tuple(row.get(name) for name in columns or ("input", "expected", "decision")) for row in found]


@pytest.fixture
def services(database):
    return Services(database)


def test_edits_and_refusals_become_examples_and_nothing_else_does(services, on_both_databases):
    scene = Scene(services, raw([text("a"), approval("ok", choices=["escalate"])], name="Replies"))
    scene.run("fine", YES | {"comment": 'Its "value": good'})
    scene.run("same", edit("a(same)"))
    edited = scene.run("typo", edit("Mended", comment="Spelling"))
    scene.run("null", edit(None))
    scene.run("rude", no("Too rude"))
    scene.run("hint", no("Nearly", suggestion={"total": 90}))
    scene.run("hard", {"decision": "choose", "value": "escalate"})
    scene.run("waits")
    scene.run("rehearsed", no(), rehearse=True)
    scene.run(None, no(), fork=(edited, "a"))

    assert scene.counts() == {"ok": {"decided": 7, "unchanged": 2, "edited": 2, "rejected": 2, "chosen": 1}}
    assert scene.counts(Period(time.time() + 1)) == scene.counts(period_of(None, "2020-01-01")) == {}
    made = scene.collect().dataset
    assert (made.name, made.input_column, made.flow_id) == ("Replies: decisions", "input", scene.id)
    assert scene.rows("input", "expected", "decision", "comment") == [
        ("hard", "", "escalate", ""),
        ("hint", {"total": 90}, "rejected", "Nearly\n\nSuggested edit:\nTotal: 90"),
        ("rude", "", "rejected", "Too rude"),
        ("null", None, "edited", ""),
        ("typo", "Mended", "edited", "Spelling"),
    ]
    assert scene.added.notes == ["The expected answer is not known for 2 of the new rows. Fill it in."]
    assert scene.rows("proposed", "step", "run")[-1] == ("a(typo)", "ok", edited)


def test_collecting_again_adds_only_what_is_new_and_respects_the_edits(services):
    scene = Scene(services, raw([text("a"), approval("ok")]))
    with pytest.raises(WaylineError, match="Nobody has edited or rejected"):
        scene.collect()
    assert services.datasets.all(ME) == []
    first, _ = scene.run("1", edit("one")), scene.run("2", edit("two"))
    id = scene.collect().dataset.id
    assert (scene.collect().dataset.revision, scene.added.skipped) == (1, 2)
    services.datasets.remove_row(ME, id, 2)
    services.datasets.rename_column(ME, id, "expected", "answer")
    services.datasets.remove_column(ME, id, "step")
    scene.run("3", edit("three"))
    assert scene.collect().dataset.columns == ["input", "answer", "proposed", "decision", "comment", "run"]
    assert scene.rows("input", "answer") == [("2", "two"), ("3", "three")]
    assert [len(services.examples.add_run(ME, first, id).rows) for _ in range(2)] == [1, 0]


def test_a_quorums_request_counts_once_and_waits_only_for_those_who_have_not_approved(services, on_both_databases):
    for name in ("kim", "lee"):
        services._store.accounts.add(name, None, "admin", actor=None)
    scene = Scene(services, raw([text("a"), approval("ok", quorum=2)]))
    scene.run("1", (KIM, YES), (LEE, YES))
    scene.run("2", (KIM, edit("two", comment="Shorter")), (LEE, edit("2!")), (KIM, YES | {"comment": "Fine"}))
    scene.run("3", (KIM, edit("three")), (LEE, no("Worse")))
    scene.run("4", (KIM, edit("undecided")))
    assert scene.counts() == {"ok": {"decided": 3, "unchanged": 1, "edited": 1, "rejected": 1}}
    scene.collect()
    assert scene.rows("proposed", "expected", "decision", "comment") == [
        ("a(3)", "", "rejected", "Worse"),
        ("a(2)", "2!", "edited", "Shorter\nFine"),
    ]
    assert [services.inbox.count_waiting(who) for who in (KIM, LEE)] == [0, 1]


def test_a_value_is_followed_through_sign_offs_and_later_values_are_kept_apart(services):
    scene = Scene(services, raw([text("a"), approval("lead"), approval("legal"), text("b"), approval("send")]))
    scene.run("1", edit("one"), edit("One."), YES)
    scene.run("2", YES, YES, edit("later"))
    assert "later approvals were left out: 1" in scene.collect().notes[0]
    assert scene.rows("proposed", "expected") == [("a(1)", "One.")]
    assert "from a later approval" in scene.collect(step="send").notes[0]
    assert scene.rows("proposed", "expected", "step") == [("b(a(2))", "later", "send")]


def test_a_rejection_expects_the_redraft_once_that_is_approved(services):
    nodes = [text("a", "{{ input.comment or 'draft' }}"), approval("ok")]
    scene = Scene(services, raw(nodes, "start>a>ok.approved>end ok.rejected>a"))
    run = scene.run({"comment": ""}, no("better"))
    scene.collect()
    assert scene.rows("proposed", "expected") == [("draft", "")]

    async def approve():
        await services.inbox.decide(ME, (await services.runs.result(ME, run)).interrupts[0].id, Decision(**YES))
        await services.runs.wait(ME, run)

    asyncio.run(approve())
    scene.collect()
    assert scene.rows("proposed", "expected", "decision") == [("draft", "better", "rejected")]


def test_tool_calls_and_sub_flows_count_by_their_place_and_questions_and_expiry_do_not(services, model):
    model.answer = lambda request: (
        "Done"
        if request.body["messages"][-1]["role"] == "tool"
        else Reply(calls=[("calculate", {"expression": "1+1"})])
    )
    nodes = [
        node("ask", "q", question="Go?"),
        agent("sum", tools=[{"use": "calculate", "approval": True}]),
        node("flow", "sub", flow="inner"),
    ]
    scene = Scene(services, raw(nodes, flows={"inner": raw([approval("ok", expires_after=0.001)])}))
    scene.run("x", no())
    run = scene.run("y", {"decision": "answer", "value": "yes"}, edit({"expression": "2+2"}))
    while not scene.counts().get("sub/ok"):
        services._store.interrupts.expire_due([run])
    assert scene.counts() == {"sum": {"decided": 1, "edited": 1}, "sub/ok": {"expired": 1}}
    assert scene.collect().notes == []
    assert scene.rows("proposed", "expected") == [({"expression": "1+1"}, {"expression": "2+2"})]


def test_runs_are_chosen_by_status_and_go_into_the_input_column_without_their_secrets(services, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "from-the-environment")
    scene = Scene(services, raw([text("a", "{{ input.password }} {{ 1 // input.n }}")]))
    scene.run({"password": "hunter2hunter2", "n": 1, "note": "from-the-environment"})
    scene.run({"password": "", "n": 0})
    id = services.datasets.create(ME, "Mine", read_sheet("t.csv", b"case\nold\n")).id
    services.datasets.choose_input(ME, id, "case")
    scene.collect("runs", id, status="completed")
    redacted = {"password": "[secret]", "n": 1, "note": "[secret]"}
    assert scene.rows("case", "expected") == [("old", ""), (redacted, "[secret] 1")]
    scene.collect("runs", limit=1)
    assert scene.rows("expected", "decision") == [("", "failed")] and "1 // 0" in scene.rows("comment")[0][0]


def test_a_full_dataset_takes_the_latest(services, monkeypatch):
    monkeypatch.setattr("engine.store.datasets.editing.MAX_ROWS", 2)
    scene = Scene(services, raw([text("a")]))
    for input in "123":
        scene.run(input)
    assert scene.collect("runs").notes == ["The dataset is full, so the oldest 1 were left out."]
    assert scene.rows("input") == [("3",), ("2",)]


def test_a_rows_file_outlives_its_run(services, monkeypatch):
    scene, stranger = Scene(services, raw([text("a", "x")])), File("b.txt", "private")
    file = services.files.upload(ME, File("a.txt", "Dear Sam"))
    services.files.upload(KIM, stranger)
    id = services.examples.add_run(ME, scene.run([file.as_json(), stranger.as_json()])).dataset.id
    monkeypatch.setattr("engine.store.runs.retention._cutoff", lambda days: math.inf)
    later = time.time() + 10 * 24 * 3600
    monkeypatch.setattr("time.time", lambda: later)
    assert services._store.retention.prune(1) == 1
    services._store.files.prune_expired()
    held = services.datasets.files(ME, id, [file.id, stranger.id])
    assert [b"".join(one.chunks()) for one in held.values()] == [b"Dear Sam"]


def test_rows_never_have_more_readers_than_their_runs(services):
    services.projects.add(ME, "payroll")
    scene, other = Scene(services, raw([text("a")])), Scene(services, raw([text("a")]))
    run, open_to_all = scene.run("salary"), services.datasets.create(ME, "Open").id
    id = scene.collect("runs").dataset.id
    with pytest.raises(Conflict, match="runs of another flow"):
        services.examples.add_run(ME, other.run("x"), id)
    services.projects.move(ME, scene.id, "payroll")
    assert [one.id for one in services.datasets.all(KIM)] == [open_to_all]
    with pytest.raises(Conflict, match="not in the same project"):
        services.examples.add_run(ME, run, open_to_all)
    with pytest.raises(NotFound):
        services.examples.add_run(KIM, other.run("x"), id)


def test_a_replacement_has_the_approval_that_it_took_over_and_makes_no_second_row(services, on_both_databases):
    steps, store = [text("a"), approval("ok"), text("b")], services._store
    scene = Scene(services, raw([*steps, text("c", "{{ input.missing.key }}")]))
    old = scene.run("x", edit("better"))
    mended = store.flows.save(scene.id, raw([*steps, approval("last")]), store.flows.version_of(scene.id))
    store.versions.publish(scene.id, mended.version, actor=None)

    async def replace():
        new = (await services.recovery.recover(ME, [old], "replace")).done[0].replaced_by
        await services.inbox.decide(ME, (await services.runs.wait(ME, new)).interrupts[0].id, Decision(**edit("sent")))
        return (await services.runs.wait(ME, new)).run

    new = asyncio.run(replace())
    for source, run in (("decisions", old), ("runs", new)):
        scene.collect(source)
        assert scene.rows("proposed", "expected", "run") == [("a(x)", "better", run)]


def test_a_period_is_written_as_for_the_list_of_runs():
    assert period_of("7d").since == pytest.approx(time.time() - 7 * 86400, abs=60)
    assert period_of(0, 1.5) == (0, 1.5)
    with pytest.raises(WaylineError, match="ends before it begins"):
        period_of("2030-01-02", "2030-01-01")
