"""Edits from several tabs, late, twice, and over a restart."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from engine import WaylineError
from studio.editing.changes import Add, Arrange, Connect, Delete, DropTarget, Move
from studio.editing.field_edits import EditRows, SetField
from tests.support.flows import approval, node, pipeline, raw, router, text


def typing(node, *path, text, control="text"):
    return SetField(node=node, path=list(path), control=control, text=text)


def ids(tab):
    return [node["id"] for node in tab.raw()["nodes"]]


def test_undo_and_redo_walk_through_every_edit_and_typing_is_one_step(opened):
    tab = opened(raw([text("a")]))
    states = [(tab.row.document, tab.flow.draft.keys)]
    words = [typing("a", "label", text=text) for text in ("H", "Hi")]
    for edits in ([Add(kind="agent")], words, [typing("a", "id", text="b")], [Delete(nodes=["b"])]):
        for edit in edits:
            tab.do(edit)
        states.append((tab.row.document, tab.flow.draft.keys))
    for step, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
        for state in expected:
            tab.do(step)
            assert (tab.row.document, tab.flow.draft.keys) == state


def test_an_edit_follows_its_node_through_renames_a_move_and_a_restart(opened):
    tab = opened(raw([approval("a"), text("b"), pipeline("p")], ""))
    key = tab.key("a")
    other = tab.another()
    other.do(typing("a", "id", text="c"))
    other.do(typing("b", "id", text="a"))
    other.do(Move(id="c", spot=DropTarget(holder="p")))
    tab.restart_the_studio()
    tab.do(typing(key, "not_own", text="true", control="switch"), was="false")
    assert (tab.node("c")["not_own"], "not_own" in tab.node("a")) == (True, False)


def test_an_edit_for_a_deleted_node_does_not_land_on_a_new_one_of_its_id(opened):
    tab = opened(raw([node("wait", "wait", seconds=1)], ""))
    key = tab.key("wait")
    tab.do(Delete(nodes=["wait"]))
    tab.do(Add(kind="wait"))
    for late in (typing(key, "label", text="x"), Connect(source="start", port="out", target=key)):
        with pytest.raises(WaylineError, match="has been removed"):
            tab.do(late)
    tab.do(Delete(nodes=[key]))
    assert ids(tab) == ["wait"]


def test_a_node_that_a_program_adds_does_not_share_the_key_of_a_renamed_one(opened):
    tab = opened(raw([text("a")], ""))
    key = tab.key("a")
    tab.do(typing("a", "id", text="b"))
    tab.store.flows.save(tab.id, raw([text("a"), text("b")], ""), tab.row.version)
    assert (tab.key("b"), tab.key("a") == key) == (key, False)


def test_an_edit_follows_its_row_and_a_row_is_removed_once(opened):
    tab = opened(raw([router("r", x="1", y="2", z="3")], ""))
    first, last = tab.key("r", "routes", 0), tab.key("r", "routes", 2)
    for _ in range(2):
        tab.do(EditRows(node="r", path=["routes"], action="remove", row=first))
    tab.do(typing("r", "routes", last, "value", text="33"), was="3")
    assert [(route["name"], route["value"]) for route in tab.node("r")["routes"]] == [("y", "2"), ("z", "33")]
    for was in ("1", None):
        with pytest.raises(WaylineError, match="row that this was for"):
            tab.do(typing("r", "routes", first, "value", text="late"), was=was)


def test_a_page_names_what_it_adds_and_can_edit_it_before_it_has_the_answer(opened):
    tab = opened(raw([], ""))
    tab.do(Add(kind="router"), key="~node")
    tab.do(EditRows(node="~node", path=["routes"], action="add"), key="~row")
    tab.do(typing("~node", "routes", "~row", "name", text="bug", control="name"))
    assert tab.node("router")["routes"][-1]["name"] == "bug"


@pytest.mark.parametrize("action", ["field", "note"])
def test_a_text_is_not_saved_over_a_newer_one(opened, action):
    tab = opened(raw([text("a", label="old")], notes=[{"id": "note-1", "text": "old", "position": [0, 0]}]))
    place = {"id": "note-1"} if action == "note" else {"node": "a", "path": ["label"], "control": "text"}
    other = tab.another()
    assert other.send(other.edit(action, place | {"text": "theirs"}, was="old")).text == "theirs"
    assert tab.send(tab.edit(action, place | {"text": "mine"}, was="old")).is_conflict
    assert "mine" not in tab.row.document
    assert tab.send(tab.edit(action, place | {"text": "mine"}, was="theirs")).text == "mine"


def test_edits_to_different_nodes_from_many_tabs_at_once_all_stay(opened):
    first = opened(raw([text(f"n{n}") for n in range(6)]))

    def type_in(n):
        tab = first.another()
        for letters in range(1, 6):
            tab.do(typing(f"n{n}", "label", text="x" * letters), was="x" * (letters - 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(type_in, range(6)))
    assert ([node["label"] for node in first.raw()["nodes"]], first.row.version) == (["xxxxx"] * 6, 31)


def test_an_edit_that_is_sent_again_counts_once_after_anothers_and_a_restart(opened):
    tab = opened(raw([], ""))
    adding = tab.edit("change", {"op": "add", "kind": "wait"})
    tab.send(adding)
    tab.another().do(Add(kind="set"))
    tab.restart_the_studio()
    assert (tab.send(adding).refusal, ids(tab)) == (None, ["wait", "set"])


def test_an_edit_for_a_sub_flow_that_is_gone_does_not_land_on_the_flow_round_it(opened):
    tab = opened(raw([node("flow", "f", flow="s")], flows={"s": raw([text("a")])}))
    other, tab.trail = tab.another(), tab.key("f")
    other.do(typing("f", "id", text="g"))
    tab.do(Add(kind="wait"))
    assert (ids(tab), tab.view["graph"]["within"]) == (["a", "wait"], "g")
    other.do(Delete(nodes=["g"]))
    with pytest.raises(WaylineError, match="sub-flow that this was for"):
        tab.do(Add(kind="wait"))


def test_the_version_that_was_on_screen_can_be_kept_after_others_have_edited(opened):
    tab = opened(raw([text("a")]))
    tab.do(typing("a", "label", text="meant"))
    version = tab.row.version
    tab.another().do(typing("a", "label", text="later"))
    tab.send(tab.edit("keep", {"version": version}))
    assert "meant" in tab.store.versions.document(tab.id, version)


def test_an_automatic_layout_is_saved_with_the_first_edit_and_moves_nothing_that_has_a_place(opened):
    tab = opened(raw([text("a"), text("b")]))
    tab.another().do(Arrange(positions={"b": (5, 5)}))
    tab.do(typing("a", "label", text="x"), layout={tab.key("a"): (1, 2), tab.key("b"): (3, 4)})
    assert tab.raw()["layout"] == {"b": [5, 5], "a": [1, 2]}


def test_an_edge_to_a_missing_node_is_listed_and_can_be_removed(opened):
    tab = opened(raw([text("a")], "start>a>end a>nowhere"))
    [loose] = tab.view["looseEdges"]
    tab.do(Delete(edges=[loose["key"]]))
    assert (loose["target"], tab.problems) == ("nowhere", [])


@pytest.mark.parametrize("port", ["x", "other"])
def test_deleting_an_edge_follows_a_rename_of_its_port(opened, port):
    tab = opened(raw([router("r", x="1"), text("b")], f"start>r.{port}>b"))
    key = tab.view["graph"]["edges"][-1]["key"]
    tab.another().do(typing("r", *(("routes", 0, "name") if port == "x" else ("default",)), text="bug"))
    assert tab.edges == ["start:out:r", "r:bug:b"]
    tab.do(Delete(edges=[key]))
    assert tab.edges == ["start:out:r"]
    with pytest.raises(WaylineError, match="changed or removed"):
        tab.do(Delete(edges=[key]))


def test_a_delete_is_refused_if_it_would_take_unseen_work_of_another_tab(opened):
    tab = opened(raw([pipeline("p", text("a")), text("b")]))
    seen = tab.row.version
    tab.another().do(typing(tab.key("a"), "template", text="an hour of work"))
    tab.do(typing(tab.key("b"), "template", text="my own"))
    with pytest.raises(WaylineError, match='"a" was changed elsewhere'):
        tab.do(Delete(nodes=[tab.key("p")]), seen=seen)
    tab.do(Delete(nodes=[tab.key("b")]), seen=seen)
    tab.do(Delete(nodes=[tab.key("p")]), seen=tab.row.version)
    assert ids(tab) == []
