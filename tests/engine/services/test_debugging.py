"""Breakpoints and pins in a run: wherever a node can be, and never in place of an approval."""

import asyncio

import pytest

from engine import Forbidden, WaylineError
from engine.runs.decisions import Decision
from engine.services import LOCAL_USER, Principal
from engine.services.debugging import Debugging, Pin
from engine.services.history import Filter
from engine.store.datasets.history import Period
from engine.store.runs import projection
from tests.support.flows import agent, approval, call, frame, node, raw, router, text
from tests.support.operations import Site

KIM = Principal("kim", "editor")
INNER = {"inner": raw([text("deep")])}


class Designer(Site):
    async def debug(self, flow, input="x", breaks=(), pins=None, who=LOCAL_USER):
        """A name such as "inner/deep" is the node "deep" of the sub-flow "inner"."""
        pins = [
            (name.split("/"), pin if isinstance(pin, Pin) else Pin(pin, ["out"])) for name, pin in (pins or {}).items()
        ]
        self.flow, terms = self.publish(flow), Debugging([name.split("/") for name in breaks], pins)
        return await self.settled(await self.services.runs.start(who, self.flow, "draft", input, debugging=terms))

    async def decide(self, result, decision="approve", who=LOCAL_USER, at=0, **fields):
        decision = Decision(decision=decision, **fields)
        return await self.settled(await self.services.inbox.decide(who, result.interrupts[at].id, decision))


@pytest.fixture
def site(database, bench):
    return Designer(database, bench.tools)


def waits(result):
    return [(one.type, one.node, one.value) for one in result.interrupts]


def test_a_run_stops_takes_edits_and_steps_in_any_process(site, on_both_databases):
    flow = raw([text("a"), text("b", input="{{ input }}+{{ state.n }}"), text("c"), text("d")], state={"n": 1})

    async def scene():
        stopped = await site.debug(flow, breaks=["b"])
        assert (stopped.status, waits(stopped)) == ("paused", [("breakpoint", "b", "a(x)+1")])
        with pytest.raises(WaylineError, match="Approve it to go on, or cancel the run"):
            await site.decide(stopped, "reject")
        stepped = await site.decide(stopped, "step", state={"n": 2})
        assert (waits(stepped), stepped.state) == ([("breakpoint", "c", "b(a(x)+2)")], {"n": 2})
        return stepped

    stepped = site.play(scene)
    site.services = site.another_process()
    assert site.play(lambda: site.decide(stepped, value="mine")).output == "d(c(mine))"


def test_both_work_in_maps_and_sub_flows(site):
    flow = raw([frame("map", "each", text("a"), node("flow", "sub", flow="inner"))], flows=INNER)

    async def scene():
        stopped = await site.debug(flow, ["p", "q"], breaks=["inner/deep"], pins={"a": "pinned"})
        assert waits(stopped) == [("breakpoint", "deep", "pinned")] * 2
        done = await site.decide(await site.decide(stopped, value="edited"))
        assert (sorted(done.output), done.pins) == (["deep(edited)", "deep(pinned)"], ["a"])

        stopped = await site.debug(flow, ["p", "q", "r"], breaks=["a"], pins={"inner/deep": 7})
        for _ in range(3):
            stopped = await site.decide(stopped)
        assert (stopped.output, stopped.pins) == ([7, 7, 7], ["sub/deep"])

    site.play(scene)


def test_both_work_on_an_agents_node_tools_and_a_function_tool_just_runs(site, model, bench):
    nodes = [agent("boss", tools=["look", "ask_sql", "note"]), text("look"), call("ask_sql", "note")]
    calls = [("look", {"input": "a"}), ("ask_sql", {"input": "b"}), ("note", {"text": "c"})]
    model.script(calls, "Done.")

    async def scene():
        stopped = await site.debug(raw(nodes, "start>boss>end"), breaks=["look"], pins={"ask_sql": "3 rows"})
        assert (stopped.error, waits(stopped)) == (None, [("breakpoint", "look", "a")])
        done = await site.decide(stopped, value="z")
        assert (done.output, done.pins) == ("Done.", ["ask_sql"])

    site.play(scene)
    answers = [message["content"] for message in model.requests[-1].body["messages"] if message["role"] == "tool"]
    assert (answers[:2], bench.log, len(model.requests)) == (["look(z)", "3 rows"], ["c"], 2)


def test_a_pinned_node_makes_no_call_and_a_pinned_router_keeps_its_route(site, model):
    nodes = [agent("draft", save_as="draft"), router("sort", bug="BUG"), text("fix"), text("thank")]
    flow = raw(nodes, "start>draft>sort sort.bug>fix>end sort.other>thank>end")
    done = site.play(lambda: site.debug(flow, pins={"draft": "fine", "sort": Pin("all is well", ["bug"])}))
    assert (done.output, done.pins, done.state) == ("fix(all is well)", ["draft", "sort"], {"draft": "fine"})
    assert model.requests == []


@pytest.mark.parametrize(
    "nodes",
    [
        [approval("held")],
        [frame("map", "held", approval("ok"))],
        [node("flow", "held", flow="gated")],
        [agent("held", tools=[{"use": "note", "approval": True}])],
        [agent("held", tools=["ok"]), approval("ok")],
        [agent("held", tools=["sub"]), node("flow", "sub", flow="gated")],
        [node("reflexion", "held", worker="a", critic="ok"), text("a"), approval("ok")],
        [agent("held", handoffs=["other"]), agent("other", tools=[{"use": "note", "approval": True}])],
    ],
)
def test_a_run_does_not_start_with_a_pin_on_what_holds_an_approval(site, model, nodes):
    edges = "start>held.approved>end" if nodes[0]["kind"] == "approval" else "start>held>end"
    flow = raw(nodes, edges, flows={"gated": raw([approval("ok")])})
    with pytest.raises(WaylineError, match=r"approval.*so it cannot be pinned. Remove its pin"):
        site.play(lambda: site.debug(flow, pins={"held": "yes"}))
    assert site.store.lists.run_ids(Filter(), 10) == []


@pytest.mark.parametrize(
    ("edit", "shown", "sent"),
    [({"value": "y"}, "y", "y 1"), ({"state": {"n": 9}}, {"input": "x", "state": {"n": 9}}, "x 9")],
)
def test_an_edit_after_an_approval_needs_that_approval_again(site, bench, edit, shown, sent):
    send = call("send", "note", {"text": "{{ input }} {{ state.n }}"}, fallback="sent anyway")
    flow = raw([approval("ok"), send], state={"n": 1})

    async def edited():
        asked = await site.decide(await site.decide(await site.debug(flow, breaks=["send"])), **edit)
        assert (waits(asked), asked.state, bench.log) == ([("approval", "send", shown)], {"n": 1}, [])
        return asked

    async def scene():
        assert (await site.decide(await edited(), "reject")).error.type == "rejected"
        assert (await site.decide(await edited())).status == "completed"

    site.play(scene)
    assert bench.log == [sent]


def test_an_edit_of_a_gated_tools_arguments_needs_its_approval_again(site, model, bench):
    flow = raw([agent("boss", tools=[{"use": "send", "approval": True}]), call("send", "note")], "start>boss>end")
    model.script([("send", {"input": "a"})])

    async def scene():
        stopped = await site.decide(await site.debug(flow, breaks=["send"]))
        return await site.decide(stopped, value="b")

    assert (waits(site.play(scene)), bench.log) == ([("approval", "send", "b")], [])


def test_a_breakpoint_is_no_approval(site):
    flow = raw([text("a"), approval("ok"), text("who", "{{ decisions | list }}")])
    services, store = site.services, site.store

    async def scene():
        stopped = await site.debug(flow, breaks=["a", "ok"], who=KIM)
        assert (services.inbox.count_waiting(LOCAL_USER), list(services.inbox.waiting(LOCAL_USER, 9))) == (0, [])
        assert services.inbox.search(LOCAL_USER, Filter(), 9) == []
        assert services.inbox.first_asked_after(KIM, stopped.run, 0) is None
        for other in (Principal("lee", "approver"), Principal("max", "admin"), Principal("kim", "approver")):
            with pytest.raises(Forbidden):
                await site.decide(stopped, who=other)
        asked = await site.decide(await site.decide(stopped, who=KIM, value="y"), who=KIM)
        assert waits(asked) == [("approval", "ok", "a(y)")]
        assert services.inbox.search(LOCAL_USER, Filter(), 9, decided=True) == []
        with pytest.raises(WaylineError, match="not at a breakpoint"):
            await site.decide(asked, state={"n": 1})
        assert (await site.decide(asked)).output == ["ok"]
        assert store.flow_history.count_outcomes(site.flow, Period()) == {}
        fork = await services.runs.fork(KIM, stopped.run, "ok#1", input="z")  # no earlier yes, so no sign-off
        assert [one.message for one in (await site.settled(fork)).interrupts] == [asked.interrupts[0].message]

    site.play(scene)


def test_timeouts_stand_still_and_a_stopped_run_can_be_cancelled(site):
    flow = raw([frame("pipeline", "timed", text("a", timeout=30), timeout=30), text("b")])

    async def scene():
        stopped = await site.debug(flow, breaks=["a", "b"])
        clocks = [event for event in site.store.journal.read(stopped.run) if event.type == "clock"]
        assert [(clock.path, clock["runs_until"]) for clock in clocks] == [("timed#1", 0)]
        await site.decide(stopped)
        cancelled = await site.settled(await site.services.runs.cancel(LOCAL_USER, stopped.run))
        assert (cancelled.status, cancelled.interrupts) == ("cancelled", [])

    site.play(scene)


def test_what_pins_and_edits_made_becomes_no_test_example_or_published_run(site):
    flow, services = raw([text("a"), text("b")]), site.services

    async def scene():
        untouched = await site.decide(await site.debug(flow, breaks=["b"]))
        assert (await asyncio.to_thread(services.history.as_test, KIM, untouched.run))["output"] == "b(a(x))"
        edited = await site.decide(await site.debug(flow, breaks=["b"]), value="y")
        pinned = await site.debug(flow, pins={"a": "p"})
        forked = await site.settled(await services.runs.fork(KIM, pinned.run, "b#1"))
        assert (forked.output, forked.pins) == ("b(p)", ["a"])
        for result in (edited, pinned, forked):
            for use in (services.history.as_test, services.examples.add_run):
                with pytest.raises(WaylineError, match=r"(pin|breakpoint) of .*, so it cannot be"):
                    await asyncio.to_thread(use, KIM, result.run)
        assert site.store.flow_history.started(site.flow, Period(), None, 9) == []
        again = await site.settled(await services.runs.fork(KIM, pinned.run, "a#1"))
        assert (again.output, again.pins) == ("b(a(x))", [])
        with pytest.raises(WaylineError, match="cannot reach the published version"):
            await services.runs.fork(KIM, pinned.run, "b#1", flow="published")
        failed = await site.debug(raw([text("a"), text("b", "{{ input.no.key }}")]), pins={"a": "p"})
        report = await services.recovery.recover(KIM, [failed.run], "replace")
        assert [one.reason for one in report.skipped] == ["experiment"]

    site.play(scene)


def test_an_edit_of_the_state_also_needs_the_approval_that_another_branch_waits_for(site):
    flow = raw([approval("ok"), text("a")], "start>ok.approved>end start>a>end", state={"n": 1})

    async def scene():
        stopped = await site.debug(flow, breaks=["a"])
        at = [one.type for one in stopped.interrupts].index("breakpoint")
        return await site.decide(stopped, at=at, state={"n": 9})

    asked = site.play(scene)
    assert (waits(asked)[-1], asked.state) == (("approval", "a", {"input": "x", "state": {"n": 9}}), {"n": 1})


def test_a_fork_from_the_editor_stops_and_its_own_edit_does_not_cover_a_second(site, bench):
    flow = raw([approval("ok"), call("send", "note"), text("z")])
    terms = Debugging([["send"]], [(["send"], Pin("not sent", ["out"]))])

    async def scene():
        done = await site.decide(await site.debug(flow))
        asked = await site.settled(await site.services.runs.fork(KIM, done.run, "send#1", input="y", debugging=terms))
        stopped = await site.decide(asked)
        assert (waits(asked), waits(stopped)) == ([("approval", "send", "y")], [("breakpoint", "send", "y")])
        again = await site.decide(stopped, value="z", breakpoints=[["z"]])
        assert waits(again) == [("approval", "send", "z")]
        assert waits(await site.decide(again)) == [("breakpoint", "z", "z")]

    site.play(scene)
    assert bench.log == ["x", "z"]


def test_a_run_that_fails_elsewhere_stops_at_the_breakpoint_again_when_it_is_resumed(site):
    flow = raw([text("a"), call("b", "flaky", {"text": "t", "failures": 1})], "start>a>end start>b>end")

    async def scene():
        failed = await site.debug(flow, breaks=["a"])
        assert failed.status == "failed"
        return await site.settled(await site.services.runs.resume(KIM, failed.run))

    assert waits(site.play(scene)) == [("breakpoint", "a", "x")]


def test_only_the_approval_is_announced(site, monkeypatch):
    announced = []
    monkeypatch.setattr(projection, "enqueue", lambda _, event: announced.append(event["kind"]))

    async def scene():
        await site.decide(await site.debug(raw([approval("ok")]), breaks=["ok"]))

    site.play(scene)
    assert announced == ["approval"]


def test_a_pin_between_an_approval_and_what_acts_needs_that_approval_again(site, bench, on_both_databases):
    flow = raw([text("early"), approval("ok"), text("format"), call("send", "note")])

    async def pinned():
        first = await site.debug(flow, pins={"early": "seen", "format": "unseen"})
        asked = await site.decide(first)
        assert (waits(first), waits(asked)) == ([("approval", "ok", "seen")], [("approval", "format", "unseen")])
        assert asked.interrupts[0].message.startswith("This value is pinned, and is used in place of one made from")
        assert (asked.pins, bench.log) == (["early"], [])
        return asked

    async def scene():
        assert (await site.decide(await pinned(), "reject")).error.type == "rejected"
        assert (await site.decide(await pinned())).pins == ["early", "format"]
        harmless = await site.decide(await site.debug(flow, pins={"format": "unseen", "send": "not sent"}))
        assert harmless.output == "not sent"
        assert 'Nobody has approved the pinned output of "format".' in harmless.notices
        for alone in (False, True):
            with pytest.raises(WaylineError, match="A step could now act on it"):
                await site.services.runs.fork(KIM, harmless.run, "send#1", alone=alone)

    site.play(scene)
    assert bench.log == ["unseen"]


@pytest.mark.parametrize(
    ("edges", "asks"),
    [
        ("start>ok.approved>format>keep>end ok.approved>send>end", True),
        ("start>send>end start>ok.approved>format>keep>end", True),
        ("start>ok.approved>format>keep>end ok.rejected>send>end", False),
        ("start>send>ok start>ok.approved>format>keep>end", False),
    ],
)
def test_a_pin_needs_the_approval_again_if_a_parallel_branch_could_act_on_it(site, edges, asks):
    nodes = [approval("ok"), text("format"), text("keep", save_as="v"), call("send", "note", {"text": "{{ state.v }}"})]

    async def scene():
        return await site.decide(await site.debug(raw(nodes, edges, state={"v": ""}), pins={"format": "unseen"}))

    assert waits(site.play(scene)) == ([("approval", "format", "unseen")] if asks else [])


def test_a_map_asks_once_about_its_pins_unless_each_item_has_its_own_approval(site, bench):
    steps = text("format"), call("send", "note")

    async def scene():
        flow = raw([approval("ok"), frame("map", "each", *steps)])
        asked = await site.decide(await site.debug(flow, ["p", "q"], pins={"format": "A"}))
        assert waits(asked) == [("approval", "each", {"format": "A"})]
        assert ((await site.decide(asked)).status, bench.log) == ("completed", ["A", "A"])

        result = await site.debug(raw([frame("map", "each", approval("ok"), *steps)]), ["p", "q"], pins={"format": "B"})
        seen = []
        while result.interrupts:
            seen.append(waits(result)[0][1:])
            result = await site.decide(result)
        assert sorted(seen) == [("format", "B"), ("format", "B"), ("ok", "p"), ("ok", "q")]

    site.play(scene)


def test_an_edit_after_a_pin_asks_each_approval_once_and_a_fork_asks_about_its_pins(site, bench):
    flow = raw([approval("ok"), text("a"), text("format"), call("send", "note")])

    async def scene():
        stopped = await site.decide(await site.decide(await site.debug(flow, breaks=["send"], pins={"format": "A"})))
        asked = await site.decide(stopped, value="B")
        assert [one.message for one in asked.interrupts] == [
            'This value was edited after "ok" had approved. May it go on?'
        ]
        done = await site.decide(asked)
        terms = Debugging(pins=[(["format"], Pin("C", ["out"]))])
        forked = await site.settled(await site.services.runs.fork(KIM, done.run, "a#1", debugging=terms))
        assert (done.status, waits(forked), bench.log) == ("completed", [("approval", "format", "C")], ["B"])

    site.play(scene)


def test_a_router_cannot_be_pinned_to_a_route_around_an_approval(site, bench):
    nodes = [router("size", large="000", chat="?"), approval("ok"), call("pay", "note", {"text": "{{ run.input }}"})]
    edges = "start>size size.large>ok.approved>pay>end size.other>pay size.chat>end"

    def run(port):
        return site.debug(raw(nodes, edges), "5000", pins={"size": Pin("5", [port])})

    async def scene():
        with pytest.raises(WaylineError, match='decides whether "ok" must approve'):
            await run("other")
        assert ((await run("large")).status, (await run("chat")).output, bench.log) == ("paused", "5", [])

    site.play(scene)


def test_a_fork_does_not_take_over_a_pin_that_would_now_hide_an_approval(site, model, bench):
    def flow(**gate):
        inner = agent("boss", tools=[{"use": "note", **gate}])
        return raw([frame("pipeline", "held", inner), call("send", "note")])

    model.script([("note", {"text": "a"})])

    async def scene():
        done = await site.debug(flow(), pins={"held": "pinned"})
        site.publish(flow(approval=True), site.flow)
        return await site.settled(await site.services.runs.fork(KIM, done.run, "send#1", flow="draft"))

    forked = site.play(scene)
    assert (waits(forked), forked.pins, bench.log) == ([("tool", "boss", {"text": "a"})], [], ["pinned"])
