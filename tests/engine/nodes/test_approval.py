import pytest

from engine import Conflict, WaylineError
from tests.support.flows import approval, flow, pipeline, started, text


def test_it_pauses_with_its_message_and_the_value():
    run = flow([text("draft"), approval("ok", message="Send to {{ run.input }}?"), text("send")]).run("Ann")
    [asked] = run.interrupts
    assert (run.status, asked.node, asked.type) == ("paused", "ok", "approval")
    assert (asked.message, asked.value) == ("Send to Ann?", "draft(Ann)")
    assert run.approve().output == "send(draft(Ann))"


@pytest.mark.parametrize("edit", ["better", "", None, {"b": 1, "a": 2}])
def test_the_approvers_edit_is_what_goes_on(edit):
    assert repr(flow([approval("ok")]).run("draft").approve(value=edit).output) == repr(edit)


def test_an_edit_that_is_not_allowed_decides_nothing():
    run = flow([approval("ok", editable=False)]).run("draft")
    with pytest.raises(WaylineError, match="does not allow edits"):
        run.approve(value="other")
    assert run.approve(value="draft").output == "draft"


def test_a_rejection_leaves_with_the_value_and_the_comment():
    run = flow([approval("ok")], "start>ok.rejected>end").run("draft").reject(comment="too long")
    assert run.output == {"value": "draft", "comment": "too long"}


def test_a_rejection_leaves_by_the_enclosing_nodes_port():
    nodes = [pipeline("outer", pipeline("inner", approval("ok"), text("send"))), text("shelve", "{{ input.comment }}")]
    run = flow(nodes, "start>outer>end outer.rejected>shelve>end").run().reject(comment="no")
    assert run.output == "no"
    assert "send" not in started(run)


def test_a_rejection_that_nothing_takes_is_final_and_is_not_a_failure_to_catch():
    nodes = [pipeline("p", approval("ok")), text("send")]
    run = flow(nodes, "start>p>send p.failed>send").run().reject()
    assert (run.status, run.error.type, run.error.node) == ("failed", "rejected", "ok")
    with pytest.raises(Conflict, match="rejection is final"):
        run.resume()
    assert "send" not in started(run)


def test_it_holds_up_only_what_depends_on_it():
    run = flow([approval("ok"), text("a"), text("b")], "start>ok.approved>end start>a>b>end").run("x")
    assert (run.status, sorted(started(run))) == ("paused", ["a", "b", "ok"])


def test_with_several_waiting_the_caller_must_say_which():
    run = flow([approval("a"), approval("b")], "start>a.approved>end start>b.approved>end").run("x")
    with pytest.raises(WaylineError, match="Say which"):
        run.approve()
    assert run.approve("b", value="B").approve().output == {"a": "x", "b": "B"}


def test_a_rehearsal_does_not_skip_it():
    assert flow([approval("ok")]).run(rehearse=True).status == "paused"
