import pytest

from engine import WaylineError
from studio.editing.changes import Add
from studio.editing.unconverted import Replace
from tests.support.flows import pipeline, raw, text


def unconverted(id="u", **fields):
    return {"id": id, "kind": "unconverted", "original": "a tool", "settings": {"a": 1}, **fields}


def test_a_replacement_keeps_the_id_the_place_the_edges_and_the_input(opened):
    common = {"label": "Tidy", "input": {"q": "{{ input }}"}, "retry": 2}
    tab = opened(raw([unconverted(code="let a\n\nreturn a", **common), text("b")]) | {"layout": {"u": [5, 6]}})
    edges = tab.edges
    tab.do(Replace(id="u", by=Add(kind="code")))
    code = "# The original, to be rewritten:\n# let a\n#\n# return a\n"
    assert tab.node("u") == {"id": "u", "kind": "code", "code": code, **common}
    assert (tab.edges, tab.raw()["layout"]) == (edges, {"u": [5, 6]})
    with pytest.raises(WaylineError, match="replaced already"):
        tab.do(Replace(id="u", by=Add(kind="agent")))
    tab.do("undo")
    tab.do(Replace(id="u", by=Add(kind="approval")))
    assert tab.edges == ["start:out:u", "u:approved:b", "b:out:end"]


@pytest.mark.parametrize("kind", ["router", "approval"])
def test_branches_need_a_kind_that_has_them(opened, kind):
    edges = [{"from": "start", "to": "u"}, *({"from": "u", "port": port, "to": "end"} for port in ("yes", "else"))]
    tab = opened({"nodes": [unconverted(branches=["yes", "else"])], "edges": edges})
    with pytest.raises(WaylineError, match="a router or an approval"):
        tab.do(Replace(id="u", by=Add(kind="template")))
    tab.do(Replace(id="u", by=Add(kind=kind)))
    assert {"yes", "else"} <= set(tab.document.node("u").ports())
    assert tab.edges == ["start:out:u", "u:yes:end", "u:else:end"]


def test_a_step_is_replaced_where_it_is(opened):
    tab = opened(raw([pipeline("p", unconverted(), text("b"))]))
    with pytest.raises(WaylineError, match="is a step"):
        tab.do(Replace(id="u", by=Add(kind="router")))
    tab.do(Replace(id="u", by=Add(kind="http")))
    assert [(step["id"], step["kind"]) for step in tab.node("p")["steps"]] == [("u", "http"), ("b", "template")]
