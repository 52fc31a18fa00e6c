"""Each way in which a change can weaken an approval is reported, and harmless changes are not."""

import pytest

from engine.examples import examples
from engine.flow.validation import validate
from engine.flow.weakening import weakened_approvals

OK = {"id": "ok", "kind": "approval"}
PAY = {"id": "pay", "kind": "http", "method": "POST", "url": "https://bank.example.com"}
NOTE = {"id": "note", "kind": "template", "template": "x"}
GUARDED = "start>ok ok.approved>pay pay>end"


def flow(wires, *nodes, **more):
    """`wires` are edges such as "ok.approved>pay"."""
    ends = [(*source.partition("."), target) for source, target in (wire.split(">") for wire in wires.split())]
    edges = [{"from": source, "port": port or None, "to": target} for source, _, port, target in ends]
    return {"nodes": list(nodes), "edges": edges, **more}


def findings(old, new):
    (before, problems), (after, more) = validate(old), validate(new)
    assert problems + more == []
    return " ".join(weakened_approvals(before, after))


def agent(*tools, **more):
    return {"id": "clerk", "kind": "agent", "tools": list(tools), **more}


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ({"approvers": ["kim"]}, {}, "can be decided by anyone"),
        ({"approvers": ["kim", "lee"]}, {"approvers": ["kim"]}, "is decided by kim, in place of kim, lee"),
        ({}, {"invite": ["x@example.com"]}, "also be decided by x@example.com"),
        ({"quorum": 2}, {}, "from 1 in place of 2"),
        ({"not_own": True}, {}, "whoever started"),
        ({"expires_after": 60}, {"expires_after": 60, "on_expiry": "approve"}, "by itself after 60"),
        ({"expires_after": 60, "on_expiry": "approve"}, {"expires_after": 1, "on_expiry": "approve"}, "after 1 "),
        ({"show": "{{ run.input }}"}, {}, "something else"),
    ],
)
def test_weaker_rules_are_reported_for_an_approval_and_for_a_gate(old, new, said):
    assert said in findings(flow(GUARDED, OK | old, PAY), flow(GUARDED, OK | new, PAY))
    gated = (flow("start>clerk", agent({"use": "pay", "approval": rules or True}), PAY) for rules in (old, new))
    assert said in findings(*gated)


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (flow("start>pay pay>end", PAY), 'Approval "ok" is removed.'),
        (flow("start>pay pay>end", OK, PAY), 'Approval "ok" is no longer reached.'),
        (flow(f"{GUARDED} start>pay", OK, PAY), '"pay" can run without the approval "ok".'),
        (flow(f"{GUARDED} ok.rejected>pay", OK, PAY), '"pay" can run without'),
        (flow(f"{GUARDED} ok.failed>pay", OK, PAY), '"pay" can run without'),
        (flow("start>pay pay>ok ok.approved>end", OK, PAY), '"pay" can run without'),
        (flow("start>send send>ok ok.approved>end", OK, PAY | {"id": "send"}), '"send" can run without'),
        (flow(f"{GUARDED} start>clerk", OK, PAY, agent("pay")), '"pay" can run without'),
        (flow(f"{GUARDED} start>end", OK, PAY), "can finish without"),
        (flow(GUARDED, OK | {"output": "{{ state.other }}"}, PAY), "other than what was approved"),
        (flow(f"{GUARDED} ok.rejected>note note>end", OK | {"quorum": 2, "message": "Pay?"}, PAY, NOTE), ""),
        (flow("start>note note>ok ok.rejected>note ok.approved>pay pay>end", OK, PAY, NOTE), ""),
    ],
)
def test_a_way_round_an_approval_is_reported(new, said):
    found = findings(flow(GUARDED, OK, PAY), new)
    assert said in found if said else found == ""


def test_an_approval_in_a_frame_or_a_sub_flow_guards_what_follows():
    def framed(kind, *steps):
        return flow("start>box box>end", {"id": "box", "kind": kind, "steps": list(steps)})

    def calling(inner, **more):
        return flow("start>call call>pay", {"id": "call", "kind": "flow", "flow": "f", **more}, PAY, flows={"f": inner})

    for new in (framed("pipeline", PAY, OK), framed("parallel", OK, PAY)):
        assert '"pay" can run without' in findings(framed("pipeline", OK, PAY), new)
    asks = flow("start>ok ok.approved>end", OK)
    for new in (calling(asks, fallback="x"), calling(flow("start>ok ok.approved>end ok.rejected>end", OK))):
        assert '"pay" can run without' in findings(calling(asks), new)
    both = "start>ok start>note ok.approved>pay note>pay"
    assert "without" in findings(flow(both, OK, NOTE, PAY | {"require": "all"}), flow(both, OK, NOTE, PAY))


def test_sending_more_runs_round_an_approval_is_reported():
    def routed(limit, wires):
        routes = [{"name": name, "match": "expression", "value": f"input > {limit}"} for name in ("big", "huge")]
        router = {"id": "size", "kind": "router", "routes": routes, "default": "small"}
        return flow(f"start>size size.huge>ok ok.approved>pay {wires}", router, OK, PAY, NOTE)

    old = routed(100, "size.big>ok size.small>pay")
    assert "new rules" in findings(old, routed(9000, "size.big>ok size.small>pay"))
    assert '"size" by "big" can go round' in findings(old, routed(100, "size.big>pay size.small>pay"))
    assert findings(old, routed(100, "size.big>ok size.small>note note>pay")) == ""


def test_a_gate_that_is_taken_off_or_narrowed_is_reported():
    gated = {"use": "refund", "approval": True}
    old = flow("start>clerk", agent(gated))
    staged = agent(stages={"one": {"tools": [gated]}, "two": {"tools": ["refund"]}})
    for new in (agent("refund"), staged):
        assert (
            findings(old, flow("start>clerk", new)) == 'The approval of the calls from "clerk" to "refund" is removed.'
        )
    assert "only when args.sum > 5" in findings(
        old, flow("start>clerk", agent(gated | {"approval": {"when": "args.sum > 5"}}))
    )
    direct = {"id": "now", "kind": "tool", "tool": "refund"}
    assert 'The tool "refund" can run without' in findings(old, flow("start>clerk clerk>now", agent(gated), direct))


def test_no_example_is_weaker_than_itself():
    assert {findings(example, example) for example in examples().values()} == {""}
