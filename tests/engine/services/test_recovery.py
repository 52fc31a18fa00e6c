"""Failed runs are resumed many at once, or replaced by runs of the published version."""

import asyncio

import pytest

from engine import Conflict, limits
from engine.runs.decisions import Decision
from engine.services import LOCAL_USER, Principal
from engine.services.history import Filter
from engine.services.tables import TableRunOptions
from engine.sheets import read_sheet
from engine.store.runs import pending
from tests.support.flows import agent, approval, call, frame, raw, text
from tests.support.model_server import Reply
from tests.support.operations import Site, until

KIM = Principal("kim", "admin")
APPROVE = Decision(decision="approve")
SEND, BROKEN, MENDED = call("send", "note"), text("last", "{{ input.missing.key }}"), text("last")


@pytest.fixture
def site(database, bench):
    return Site(database, bench.tools)


def reasons(report):
    return {one.run: one.reason for one in report.skipped}


async def replaced(site, run, **options):
    """The result of the run's replacement."""
    report = await site.services.recovery.recover(KIM, [run], "replace", **options)
    assert report.skipped == []
    return await site.settled(report.done[0].replaced_by)


def test_many_are_resumed_a_few_at_a_time_and_hold_up_no_new_run(site, bench, on_both_databases, monkeypatch):
    monkeypatch.setattr(limits, "RECOVERED_AT_ONCE", 2)
    fails_once = call("try", "flaky", {"text": "{{ input }}", "failures": "{{ 0 if input == 'new' else 1 }}"})
    flow = site.publish(raw([fails_once, call("wait", "hold")]))
    other = site.publish(raw([BROKEN]))

    async def scene():
        failed = [await site.start(flow, f"r{number}") for number in range(5)]
        *_, untouched = [await site.settled(run) for run in (*failed, await site.start(other))]
        report = await site.services.recovery.recover(KIM, Filter(flow), "resume")
        assert ([one.run for one in report.done], report.skipped) == (failed, [])
        await until(lambda: {"r0", "r1"} <= bench.gates.keys())
        bench.gates["new"].set()
        assert (await site.run(flow, "new")).output == "new"
        assert bench.gates.keys() == {"r0", "r1", "new"}
        assert (await site.result(failed[4])).held_up.endswith("failed runs are taken up again 2 at a time.")
        again = await site.services.recovery.recover(KIM, failed, "resume")
        assert reasons(again) == dict.fromkeys(failed, "not_failed")
        for number in range(5):
            bench.gates[f"r{number}"].set()
        assert [(await site.settled(run)).output for run in failed] == [f"r{number}" for number in range(5)]
        assert (await site.result(untouched.run)).status == "failed"
        assert site.audit()[-5:] == [("kim", "resumed a failed run of", run) for run in failed]

    site.play(scene)


def test_a_replacement_repeats_no_finished_step_and_is_the_only_one(site, bench, on_both_databases):
    flow = site.publish(raw([SEND, BROKEN]))

    async def scene():
        old = (await site.run(flow, idempotency_key="order 7")).run
        site.publish(raw([SEND, MENDED]), flow)
        tabs = [site.services, site.services, site.another_process(), site.another_process()]
        reports = await asyncio.gather(*(tab.recovery.recover(KIM, [old, old], "replace") for tab in tabs))
        [done] = [one for report in reports for one in report.done]
        new = await site.settled(done.replaced_by)
        assert [(one.reason, one.replaced_by) for report in reports for one in report.skipped] == [
            ("replaced", new.run)
        ] * 3
        assert (new.output, new.replaces, new.notices, bench.log) == ("last(x)", old, [], ["x"])
        assert (await site.result(old)).replaced_by == new.run
        assert await site.start(flow, idempotency_key="order 7") == new.run
        assert site.store.lists.run_ids(Filter(), 9) == [new.run, old]
        assert site.services.recovery.find_failed(KIM, Filter()) == ([], False)
        with pytest.raises(Conflict, match=f"was replaced by run {new.run}"):
            await site.services.runs.resume(KIM, old)
        assert site.audit()[-1] == ("kim", "replaced a failed run of", f"{old} by {new.run}, on version 2")

    site.play(scene)


def test_a_crash_in_the_middle_leaves_each_run_whole_or_untouched(site, monkeypatch):
    flow, insert = site.publish(raw([BROKEN])), pending.insert_events

    async def scene():
        old = [(await site.run(flow)).run for _ in range(3)]
        site.publish(raw([MENDED]), flow)
        inserts = iter([insert, None])  # the second commit breaks off, after its failed run was marked
        monkeypatch.setattr(pending, "insert_events", lambda *given: next(inserts, insert)(*given))
        with pytest.raises(TypeError):
            await site.services.recovery.recover(KIM, old, "replace")
        report = await site.services.recovery.recover(KIM, old, "replace")
        assert (reasons(report), [one.run for one in report.done]) == ({old[0]: "replaced"}, old[1:])
        assert len(site.store.lists.run_ids(Filter(), 9)) == 6

    site.play(scene)


def test_what_has_acted_acts_again_only_if_asked_and_a_new_approval_is_not_skipped(site, bench):
    flow = site.publish(raw([SEND, BROKEN]))

    async def scene():
        old = (await site.run(flow)).run
        site.publish(raw([approval("ok"), SEND, MENDED]), flow)
        [skipped] = (await site.services.recovery.recover(KIM, [old], "replace")).skipped
        assert (skipped.reason, skipped.repeats) == ("repeats_effects", ["send"])
        new = await replaced(site, old, repeat_effects=True)
        assert (new.status, bench.log) == ("paused", ["x"])
        await site.services.inbox.decide(KIM, new.interrupts[0].id, APPROVE)
        assert ((await site.settled(new.run)).output, bench.log) == ("last(x)", ["x", "x"])

    site.play(scene)


@pytest.mark.parametrize(("draft", "asks_again"), [(text("draft"), False), (text("draft", "another"), True)])
def test_a_yes_stands_only_for_the_value_that_was_approved(site, draft, asks_again):
    flow = site.publish(raw([text("draft"), approval("ok"), BROKEN]))

    async def scene():
        old = await site.run(flow)
        await site.settled(await site.services.inbox.decide(KIM, old.interrupts[0].id, APPROVE))
        site.publish(raw([draft, approval("ok"), MENDED]), flow)
        new = await replaced(site, old.run)
        assert ([one.value for one in new.interrupts], new.output) == (
            (["another"], None) if asks_again else ([], "last(draft(x))")
        )

    site.play(scene)


def test_an_agent_and_a_map_keep_what_they_had_done(site, bench, model):
    helper = agent("helper", tools=["note"])
    fails_at_b = call("try", "flaky", {"text": "{{ input }}", "failures": "{{ 1 if input == 'b' else 0 }}"})
    talks, maps = site.publish(raw([helper])), site.publish(raw([frame("map", "each", fails_at_b, concurrency=1)]))
    model.script([("note", {"text": "sent"})], Reply("No.", status=400), "Done.")

    async def scene():
        old = (await site.run(talks)).run
        site.publish(raw([helper | {"instructions": "Be brief."}]), talks)
        assert (await site.services.recovery.recover(KIM, [old], "replace")).skipped[0].repeats == ["note"]
        site.publish(raw([helper, MENDED]), talks)
        assert ((await replaced(site, old)).output, bench.log) == ("last(Done.)", ["sent"])
        new = await replaced(site, (await site.run(maps, ["a", "b", "c"])).run)
        assert (new.output, bench.log) == (["a", "b", "c"], ["sent", "a", "b", "b", "c"])

    site.play(scene)


def test_the_answer_says_why_each_of_the_others_was_left(site):
    asks, fine, secret = (site.publish(raw([node])) for node in (approval("ok"), MENDED, BROKEN))
    draft, stricter = site.store.flows.create(raw([BROKEN])).id, site.publish(raw([BROKEN]))
    site.services.projects.add(KIM, "payroll")
    site.services.projects.move(KIM, secret, "payroll")

    async def scene():
        runs = {flow: await site.run(flow) for flow in (asks, fine, secret, draft, stricter)}
        await site.services.inbox.decide(KIM, runs[asks].interrupts[0].id, Decision(decision="reject"))
        await site.settled(runs[asks].run)
        site.publish(raw([MENDED], input_schema={"type": "object"}), stricter)
        ids, lee = [*(result.run for result in runs.values()), "nothing"], Principal("lee", "editor")
        report = await site.services.recovery.recover(lee, ids, "replace")
        why = ["rejected", "not_failed", "not_found", "not_published", "refused", "not_found"]
        assert (report.done, reasons(report)) == ([], dict(zip(ids, why, strict=True)))
        assert "input_schema" in report.skipped[4].message
        assert site.services.recovery.find_failed(lee, Filter()) == (ids[3:5], False)
        approver = Principal("lee", "editor", (("payroll", "approver"),))
        assert reasons(await site.services.recovery.recover(approver, ids[2:3], "resume")) == {ids[2]: "forbidden"}

    site.play(scene)


def test_replacements_keep_their_thread_and_its_order(site, model, on_both_databases):
    chat = agent("chat", memory=True)
    flow = site.publish(raw([BROKEN, chat]))
    model.answer = lambda request: "Noted."

    async def scene():
        old = [(await site.run(flow, said, thread="t")).run for said in ("one", "two")]
        site.publish(raw([MENDED, chat]), flow)
        report = await site.services.recovery.recover(KIM, old[::-1], "replace")
        assert [(await site.settled(one.replaced_by)).thread for one in report.done] == ["t", "t"]
        await site.run(flow, "three", thread="t")
        asked = [said["content"] for said in model.requests[-1].body["messages"] if said["role"] == "user"]
        assert asked == ["last(one)", "last(two)", "last(three)"]

    site.play(scene)


def test_a_replacement_takes_over_its_row_of_a_table(site, bench):
    flow, tables = site.publish(raw([SEND, BROKEN])), site.services.tables

    async def scene():
        sheet = read_sheet("t.csv", b"name,n\na,1\nb,2\n")
        table = await tables.start(LOCAL_USER, flow, "published", sheet, "t.csv", TableRunOptions("name", 1))
        await until(lambda: tables.progress(KIM, table).counts == {"failed": 2})
        site.publish(raw([SEND, MENDED]), flow)
        new = await replaced(site, tables.row_runs(KIM, table)[1].id)
        await (await tables.resume(KIM, table))
        rows = tables.row_runs(KIM, table)
        assert (rows[0].status, rows[1].status, rows[1].id, bench.log) == ("failed", "completed", new.run, ["a", "b"])

    site.play(scene)


def test_a_call_that_another_branch_cut_off_may_have_acted(site, bench):
    edges = "start>send>end start>last>end"
    fails = call("last", "flaky", {"text": "{{ input }}", "failures": 1})
    flow = site.publish(raw([call("send", "hold"), fails], edges))

    async def scene():
        old = (await site.run(flow)).run
        [skipped] = (await site.services.recovery.recover(KIM, [old], "replace")).skipped
        assert (bench.cancelled, skipped.reason, skipped.repeats) == (["x"], "repeats_effects", ["send"])

    site.play(scene)


def test_the_runs_that_a_search_shows_are_those_that_are_chosen(site):
    failed = asyncio.run(site.run(site.publish(raw([BROKEN], name="Greeter"))))
    assert [row.id for row in site.store.lists.runs(Filter(text="greeter"), 9)] == [failed.run]
    assert site.services.recovery.find_failed(KIM, Filter(text="greeter"), as_shown=True) == ([failed.run], False)
