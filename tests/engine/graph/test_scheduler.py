import threading

from tests.support.flows import agent, approval, flow, router, started, text
from tests.support.model_server import Reply


def test_several_values_become_an_object_in_edge_order():
    run = flow([text("a"), text("b"), text("both", "{{ input }}")], "start>a start>b b>both a>both>end").run("x")
    assert list(run.output.items()) == [("b", "b(x)"), ("a", "a(x)")]


def test_a_join_waits_for_the_longer_branch_and_runs_once():
    run = flow([text("a"), text("b"), text("c"), text("j", "{{ input }}")], "start>a>j start>b>c>j>end").run("x")
    assert run.output == {"a": "a(x)", "c": "c(b(x))"}
    assert started(run).count("j") == 1


def test_a_join_does_not_wait_for_a_branch_that_was_not_taken():
    nodes = [router("r", yes="y"), text("a"), text("b"), text("j")]
    assert flow(nodes, "start>r.yes>a>j>end r.other>b>j").run("y").output == "j(a(y))"


def test_require_all_leaves_out_a_node_that_lacks_a_value():
    nodes = [router("r", yes="y"), text("a"), text("b"), text("j", require="all")]
    run = flow(nodes, "start>r.yes>a>j>end r.other>b>j").run("y")
    assert (run.status, started(run)) == ("completed", ["r", "a"])


def test_without_an_edge_to_end_the_loose_values_are_the_output():
    assert flow([text("a"), text("b")], "start>a start>b").run("x").output == {"a": "a(x)", "b": "b(x)"}


def test_a_cycle_runs_until_its_router_lets_it_out():
    nodes = [text("grow", "{{ input }}!"), router("enough", done="!!!")]
    assert flow(nodes, "start>grow>enough.done>end enough.other>grow").run("x").output == "x!!!"


def test_a_cycle_that_never_leaves_fails_at_max_visits():
    nodes = [text("spin", "x"), router("r", done="never")]
    run = flow(nodes, "start>spin>r.done>end r.other>spin", max_visits=4).run()
    assert (run.error.type, run.error.node, started(run).count("spin")) == ("max-visits", "spin", 4)


def test_two_critics_that_both_send_a_draft_back_cause_one_rewrite():
    nodes = [text("write"), approval("a"), approval("b"), text("send", require="all")]
    edges = "start>write>a.approved>send>end write>b.approved>send a.rejected>write b.rejected>write"
    run = flow(nodes, edges).run("x").reject("a")
    assert started(run).count("write") == 1
    assert started(run.reject("b")).count("write") == 2


def test_last_rounds_yes_does_not_count_for_this_rounds_draft():
    nodes = [text("write"), approval("a"), approval("b"), text("send", require="all"), text("drop")]
    edges = "start>write>a.approved>send>end write>b.approved>send a.rejected>drop b.rejected>write"
    run = flow(nodes, edges).run("x").approve("a").reject("b").reject("a").approve("b")
    assert run.status == "completed"
    assert "send" not in started(run)


def test_a_branch_does_not_wait_for_an_unrelated_one(model):
    slow = threading.Event()
    model.script(Reply("at last", hold=slow))
    stream = flow([agent("slow"), text("a"), text("b")], "start>slow>end start>a>b>end").stream("x")
    for event in stream:
        if (event.type, event.node) == ("node_end", "b"):
            slow.set()
    assert stream.run.output == {"slow": "at last", "b": "b(a(x))"}


def test_a_failure_leaves_by_the_failed_port():
    run = flow([text("bad", "{{ nope }}"), text("mend", "{{ input }}")], "start>bad>end bad.failed>mend>end").run("x")
    assert (run.output["node"], run.output["input"]) == ("bad", "x")
    assert "nope" in run.output["error"]
