import pytest

from engine import Conflict
from studio.editing.sent_edits import SentEdit
from tests.support.flows import raw, text


def adding(sender, number, after=""):
    place = {"flow": "", "within": "", "seen": 1}
    return SentEdit(
        sender=sender, number=number, after=after, **place, action="change", content={"op": "add", "kind": "wait"}
    )


def test_an_edit_is_due_once_and_only_after_the_one_before_it():
    second = adding("page", 2, after="page 1")
    assert [second.is_due({"page": done}) for done in range(3)] == [False, True, False]
    assert [adding("reloaded", 1, after="page 2").is_due({"page": done}) for done in (1, 2)] == [False, True]


def test_after_a_restart_a_pages_edits_are_neither_repeated_nor_refused_and_anothers_are(opened):
    tab = opened(raw([text("a")]))
    for number in (1, 1, 2, 2, 3):
        tab = tab.another()
        adding("page", number).apply(tab, tab.store, {})
    assert [node["id"] for node in tab.raw()["nodes"]] == ["a", "wait", "wait_2", "wait_3"]
    with pytest.raises(Conflict):
        adding("another page", 1).apply(tab.another(), tab.store, {})
