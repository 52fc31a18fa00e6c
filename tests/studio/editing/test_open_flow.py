import pytest

from engine import Conflict
from studio.editing.changes import Add, Delete
from studio.editing.entries import SetField
from tests.support.flows import raw, text


def label(text):
    return SetField(node="a", path=["label"], control="text", text=text)


def test_undo_and_redo_walk_through_every_edit_and_typing_is_one_step(opened):
    tab = opened(raw([text("a")]))
    states = [tab.row.document]
    for edits in ([Add(kind="agent")], [label("H"), label("Hi")], [Delete(nodes=["a"])]):
        for edit in edits:
            tab.do(edit, typing_in="label" if len(edits) > 1 else None)
        states.append(tab.row.document)
    for step, expected in ((tab.undo, states[-2::-1]), (tab.redo, states[1:])):
        for document in expected:
            step(tab.row.version)
            assert tab.another().row.document == document


def test_a_stale_tab_is_told_and_overwrites_nothing_not_even_by_undo(opened):
    stale = opened(raw([text("a")]))
    stale.do(label("mine"))
    stale.another().do(label("theirs"))
    with pytest.raises(Conflict, match="another tab"):
        stale.do(label("mine again"))
    stale.undo(stale.row.version)
    assert stale.node("a")["label"] == "theirs"


def test_an_automatic_layout_is_saved_with_the_first_edit_and_not_before(opened):
    tab = opened(raw([text("a")]))
    tab.laid_out({"a": (1, 2)})
    assert "layout" not in tab.another().raw()
    tab.do(label("x"))
    assert tab.another().raw()["layout"] == {"a": [1, 2]}
