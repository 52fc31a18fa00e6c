"""Undo and redo take back one tab's own change, on top of what others have done since."""

import json
import random

import pytest

from engine import WaylineError
from engine.flow.writing import canonical
from engine.services import LOCAL_USER
from studio.editing.changes import Add, Arrange, Connect, Delete, DropTarget, Move
from studio.editing.clipboard import Paste
from studio.editing.field_edits import EditRows, SetField
from studio.editing.flow_json import ids_in, walk
from studio.editing.links import Attach
from studio.editing.notes import AddNote, WriteNote
from studio.editing.replacement import content_digest
from studio.editing.sub_flows import Group
from tests.support.flows import agent, pipeline, raw, router, text

NOTE = {"id": "note-1", "text": "old", "position": [0, 0]}
FLOW = raw(
    [text("a"), text("b", "{{ nodes.a }}"), router("r", x="1", y="2"), pipeline("p", *map(text, "stu")), agent("g")],
    "start>a>b>r r.x>p>end r.y>g>end",
    notes=[NOTE],
    layout={id: [300 * n, 0] for n, id in enumerate(["start", *"abrpg", "end"])},
)


def typing(node, *path, text, control="text"):
    return SetField(node=node, path=list(path), control=control, text=text)


def rename(old, new):
    return typing(old, "id", text=new, control="name")


def connect(source, target, port="out"):
    return Connect(source=source, port=port, target=target)


def into(holder, before=None):
    return DropTarget(holder=holder, before=before)


def accept(flow):
    return lambda tab: tab.send(tab.edit("accept", {"flow": flow, "digest": content_digest(tab.raw())}))


def within(node, edit):
    def do(tab):
        tab.trail = node
        tab.do(edit)
        tab.trail = ""

    return do


def do(tab, edits):
    for edit in edits if isinstance(edits, list) else [edits]:
        edit(tab) if callable(edit) else tab.do(edit)


ADD = Add(kind="template", name="n")
PASTE = Paste(text=json.dumps(raw([text("c"), text("d")], "c>d")))
PROPOSAL = accept({"nodes": [*FLOW["nodes"][:-1], agent("g", label="Proposed"), text("n")], "edges": FLOW["edges"]})
LABEL = typing("a", "label", text="theirs")

# One's own edit, then the other's, and if they differ, the other's as they would be without one's own.
MERGES = {
    "another field": (typing("a", "template", text="mine"), LABEL),
    "another field of an object": (
        typing("", "budget", "cost", text="1", control="number"),
        typing("", "budget", "tokens", text="5", control="number"),
    ),
    "another field of a row that has moved": (
        typing("r", "routes", 1, "value", text="mine"),
        [EditRows(node="r", path=["routes"], action="up", row=1), typing("r", "routes", 0, "name", text="z")],
    ),
    "a rename that they have used": (
        rename("a", "z"),
        [typing("g", "instructions", text="{{ nodes.z }}"), connect("z", "g")],
        [typing("g", "instructions", text="{{ nodes.a }}"), connect("a", "g")],
    ),
    "a template whose node they have renamed": (typing("b", "template", text="{{ nodes.a }}!"), rename("a", "z")),
    "a deleted node whose neighbour they have renamed": (Delete(nodes=["b"]), rename("a", "z")),
    "a deleted node whose neighbour they have deleted": (Delete(nodes=["g"]), Delete(nodes=["r"])),
    "two ids that they have swapped": (Delete(nodes=["r"]), [rename("a", "z"), rename("b", "a"), rename("z", "b")]),
    "a renamed route that they have wired": (
        typing("r", "routes", 0, "name", text="bug"),
        connect("r", "g", "bug"),
        connect("r", "g", "x"),
    ),
    "nesting": (Move(id="b", spot=into("p")), typing("b", "label", text="theirs")),
    "reordering": (Move(id="u", spot=into("p", "t")), Add(kind="wait", spot=into("p", "s"))),
    "a paste": (PASTE, [LABEL, Add(kind="wait")]),
    "a sub-flow": (Group(nodes=["a", "b"]), within("sub_flow_1", LABEL), LABEL),
    "a proposal": (PROPOSAL, typing("g", "instructions", text="theirs")),
    "a note": (WriteNote(id="note-1", text="mine"), Arrange(positions={"note-1": (5, 5)})),
    "a layout": (Arrange(positions={"a": (1, 1), "b": (2, 2)}), Arrange(positions={"a": (3, 3)})),
    "a new node that they have only moved": (ADD, [Arrange(positions={"n": (3, 3)}), LABEL], LABEL),
}


@pytest.mark.parametrize("case", MERGES)
def test_undo_leaves_what_the_others_edits_alone_give_and_redo_brings_both_back(opened, case):
    mine, *theirs = MERGES[case]
    tab, alone = opened(FLOW), opened(FLOW)
    do(tab, mine)
    do(tab.another(), theirs[0])
    do(alone, theirs[-1])
    both = tab.raw()
    tab.do("undo")
    assert tab.raw() == alone.raw()
    tab.do("redo")
    assert tab.raw() == both


GATE = [Add(kind="approval", name="ok"), connect("a", "ok"), connect("ok", "b", "approved")]
CONFLICTS = {
    'the "label" of "a" has been changed': (typing("a", "label", text="mine"), LABEL),
    'the "text" of a note has been changed': (WriteNote(id="note-1", text="mine"), WriteNote(id="note-1", text="no")),
    '"n" has been changed': (ADD, typing("n", "label", text="theirs")),
    '"n" has been renamed to "z"': (ADD, rename("n", "z")),
    'the edge from "a" to "n" has been drawn': (ADD, connect("a", "n")),
    "reads nodes.n, but there is no such node": (ADD, typing("g", "instructions", text="{{ nodes.n }}")),
    'would break .*"g".*"n"': (ADD, Attach(source="g", role="tools", target="n")),
    '"wait" has been put into "n"': (Add(kind="pipeline", name="n"), Add(kind="wait", spot=into("n"))),
    'has been put into the sub-flow "Sub-flow 1"': (Group(nodes=["a", "b"]), within("sub_flow_1", ADD)),
    'another node has been given the id "g"': (Delete(nodes=["g"]), Add(kind="wait", name="g")),
    'the "steps" of "p" have been reordered': (Move(id="u", spot=into("p", "t")), Move(id="u", spot=into("p", "s"))),
    'the place that "s" came from': (Move(id="s", spot=DropTarget()), Delete(nodes=["p"])),
    '"g" has been made a step': (Delete(edges=["g:out:end"]), Move(id="g", spot=into("p"))),
    'the edge from "r" to "a" has been drawn': (
        EditRows(node="r", path=["routes"], action="add"),
        connect("r", "a", "route_3"),
    ),
    'it uses "a", which has been replaced': (
        typing("b", "template", text="mine"),
        [Delete(nodes=["a"]), Add(kind="wait", name="a")],
    ),
    "moved, removed or changed back": (typing("g", "label", text="mine"), Delete(nodes=["g"])),
    'the "label" of "g" has been changed': (PROPOSAL, typing("g", "label", text="theirs")),
    'can run without the approval "ok"': (Delete(edges=["a:out:b"]), GATE),
    'the edge from "n" to "ok" has been drawn': (
        Add(kind="template", name="n", spot=DropTarget(edge="a:out:b")),
        Add(kind="approval", name="ok", spot=DropTarget(edge="n:out:b")),
    ),
    'weaken an approval. .*"s" can run without': (
        Move(id="s", spot=into("p")),
        Add(kind="approval", name="ok", spot=into("p", "s")),
    ),
}


@pytest.mark.parametrize("reason", CONFLICTS)
def test_a_step_that_would_harm_the_others_work_is_refused_and_earlier_ones_can_still_be_undone(opened, reason):
    mine, theirs = CONFLICTS[reason]
    tab = opened(FLOW)
    tab.do(AddNote(id="note-2", position=(0, 0)))
    do(tab, mine)
    do(tab.another(), theirs)
    both = tab.raw()
    with pytest.raises(WaylineError, match=f"^That edit was not undone: .*{reason}.* Undo again"):
        tab.do("undo")
    assert tab.raw() == both
    tab.do("undo")
    assert tab.raw() == both | {"notes": both["notes"][:1]}


def test_undoing_a_restore_brings_the_draft_back_with_an_approval_that_was_added_since(opened):
    tab = opened(FLOW)
    tab.send(tab.edit("keep", {"version": 1}))
    do(tab, [ADD, rename("g", "z")])
    tab.send(tab.edit("restore", {"version": 1}))
    tab.another().do(Add(kind="approval", name="ok", spot=DropTarget(edge="a:out:b")))
    tab.do("undo")
    assert ids_in(tab.raw()["nodes"]) == {*"abrpstuzn", "ok"}
    assert {"a:out:ok", "ok:approved:b", "r:y:z"} <= set(tab.edges) and "a:out:b" not in tab.edges


def test_ones_own_approval_can_be_undone_and_typing_stays_one_step_while_another_edits(opened):
    tab, alone = opened(FLOW), opened(FLOW)
    tab.do(Add(kind="approval", spot=DropTarget(edge="a:out:b")))
    for word in ("H", "Hi", "Hi!"):
        tab.do(typing("a", "label", text=word))
        for editor in (tab.another(), alone):
            editor.do(typing("b", "label", text=word))
    do(tab, ["undo", "undo"])
    assert tab.raw() == alone.raw()


def test_a_refused_undo_that_is_sent_again_does_not_undo_the_step_before_it(opened):
    tab = opened(FLOW)
    do(tab, [ADD, typing("a", "label", text="mine")])
    tab.another().do(LABEL)
    undo = tab.edit("undo")
    for _ in range(2):
        assert "not undone" in tab.send(undo).refusal
    assert tab.node("n")


def random_edit(rng, tab, own, name):
    """An edit of the nodes whose ids `own` accepts, with the key for what it adds. It names nodes by their keys."""
    flow = tab.raw()
    nodes = [node for node, _ in walk(flow["nodes"]) if own(node["id"])]
    if not nodes:
        return Add(kind="template", name=name)
    tops = [node["id"] for node in flow["nodes"] if own(node["id"])] or ["start"]
    one, frame = rng.choice(nodes), rng.choice([node for node in nodes if "steps" in node] or nodes)
    key, top, other = tab.key(one["id"]), tab.key(rng.choice(tops)), tab.key(rng.choice(tops))
    edges = [edge["key"] for edge in tab.view["graph"]["edges"] if all(map(own, edge["ids"]))]
    step = rng.choice([None, *(tab.key(step["id"]) for step in frame.get("steps", []))])
    spot = into(tab.key(frame["id"]), step) if frame["kind"] == "pipeline" else DropTarget()
    return rng.choice(
        [
            Add(kind=rng.choice(["template", "pipeline"]), name=name, spot=rng.choice([spot, DropTarget()])),
            Add(kind="template", name=name, spot=DropTarget(edge=rng.choice(edges or [None]))),
            typing(key, rng.choice(["label", "save_as"]), text=name),
            typing(key, "input", text=f"{{{{ nodes.{rng.choice(nodes)['id']} }}}} {name}"),
            rename(key, name),
            connect(top, other),
            Move(id=key, spot=rng.choice([spot, DropTarget()])),
            Arrange(positions={top: (rng.randrange(900), 0)}),
            Delete(nodes=[key]) if rng.random() < 0.5 else Delete(edges=edges[:1]),
            AddNote(id=f"note-{name}", text=name, position=(0, 0)),
        ]
    )


def attempt(tab, edit, **more):
    try:
        tab.do(edit, **more)
    except WaylineError:
        return False
    return True


def two_halves():
    halves = [[text(f"{who}1"), pipeline(f"{who}2", text(f"{who}3"), text(f"{who}4")), text(f"{who}5")] for who in "ab"]
    layout = {f"{who}{n}": [n, 0] for who in "ab" for n in (1, 2, 5)}
    return raw([*halves[0], *halves[1]], "start>a1>a2>a5>end start>b1>b2>b5>end", layout=layout)


def unordered(flow):
    """The order of the nodes on the canvas, of the edges and of the notes depends on who was first."""
    lists = {field: sorted(map(json.dumps, flow.get(field, []))) for field in ("nodes", "edges", "notes")}
    return canonical(flow) | lists


def can_undo(tab):
    return bool(tab.editor.undo_history(tab.editor.drafts.latest(LOCAL_USER, tab.id), tab.sender).undoable)


@pytest.mark.parametrize("seed", range(2))
def test_undoing_all_of_ones_own_edits_leaves_what_the_others_edits_alone_give(opened, seed):
    rng, tab, alone = random.Random(seed), opened(two_halves()), opened(two_halves())
    other = tab.another()
    for n in range(40):
        editor, who = rng.choice([(tab, "a"), (other, "b")])
        edit = random_edit(rng, editor, lambda id, who=who: id.startswith(who), f"{who}_{n}")
        edit = rng.choice([edit, edit, edit, "undo", "redo"])
        is_done = attempt(editor, edit, key=f"~{n}")
        assert is_done or edit not in ("undo", "redo")
        if editor is other:
            assert attempt(alone, edit, key=f"~{n}") == is_done
    while can_undo(tab):
        tab.do("undo")
    assert unordered(tab.raw()) == unordered(alone.raw())


@pytest.mark.parametrize("seed", range(2))
def test_among_edits_of_the_same_nodes_no_undo_loses_the_others_work_or_breaks_the_flow(opened, seed):
    rng, tab = random.Random(seed), opened(two_halves())
    editors, undone = {"a": tab, "b": tab.another()}, 0
    deleted_by_hand = {"a": set(), "b": set()}

    def work_of(who):
        """Each text and node that they have made has a name of its own."""
        nodes = [node for node, _ in walk(tab.raw()["nodes"])]
        texts = [node.get(field, "").split(" ")[-1] for node in nodes for field in ("id", "label", "save_as", "input")]
        return {text for text in texts + [note["text"] for note in tab.raw().get("notes", [])] if f"{who}_" in text}

    for n in range(60):
        who, other = rng.sample("ab", 2)
        theirs = work_of(other)
        if rng.random() < 0.6:
            attempt(editors[who], random_edit(rng, tab, lambda id: id not in ("start", "end"), f"{who}_{n}"))
            deleted_by_hand[who] |= theirs - work_of(other)  # a redo may delete that again
            continue
        undone += attempt(editors[who], rng.choice(["undo", "undo", "redo"]))
        assert theirs - work_of(other) <= deleted_by_hand[who]
        assert not {problem.code for problem in tab.problems} & {"duplicate-id", "unknown-node", "unknown-port"}
    assert undone
