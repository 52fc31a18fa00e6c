"""The order of a node's form, and the variables of the large editor."""

from typing import Annotated, Literal

import pytest
from pydantic import Field

from engine import Flow, Node, Templated
from engine.connectors.http.connection import Secret
from engine.runtime.definition.node import KINDS
from engine.runtime.journal.history import History
from studio.editing.field_edits import SetField
from studio.editing.form import blank_form
from studio.editing.template_scope import TemplateScope
from studio.editing.variable_tree import variable_tree
from tests.support.flows import agent, frame, raw, text

ODD_KEYS = [
    "order id",
    'a "b"',
    "a\\b",
    "größe",
    "名前",
    "}}",
    "2nd",
    "",
    "items",
    "if",
    "none",
    "a.b",
    "a\nb",
    "😀",
    "·a·",
]


def names(kind):
    return [section.name for section in blank_form(kind) if not section.is_advanced]


def flattened(variables):
    return {one.expression: one for top in variables for one in [top, *flattened(top.children).values()]}


def scope_of(tab, id, last=None):
    return TemplateScope(tab.flow.level, tab.document.node(id), last)


def run(tab, input):
    return History(Flow.from_json(tab.row.document).run(input).events())


def test_a_form_leads_with_the_main_field_and_ends_with_the_id_and_label():
    wanted = {"agent": "instructions", "router": "routes", "approval": "message", "http": "url", "sql": "query"}
    wanted |= {"mail": "body", "api": "api", "join": "as", "code": "code", "map": "over"}
    assert {kind: names(KINDS[kind])[0] for kind in wanted} == wanted
    assert {tuple(names(kind)[-2:]) for kind in KINDS.values()} == {("id", "label")}


def test_a_plug_ins_form_is_ordered_in_the_same_way(monkeypatch):
    monkeypatch.setattr("engine.runtime.definition.node.KINDS", {})

    class Post(Node):
        kind: Literal["post"] = "post"
        colour: str = Field("", json_schema_extra={"advanced": True})
        account: Annotated[str, Secret.reference()] = ""
        pinned: bool = False
        words: Templated = ""

    assert names(Post) == ["words", "account", "pinned", "id", "label"]


def test_every_variable_reads_its_own_value_whatever_its_key(opened):
    tab = opened(raw([text("1st", "{{ input }}"), text("b")]))
    scope = scope_of(tab, "b", run(tab, {"rows": [{key: number for number, key in enumerate(ODD_KEYS)}]}))
    found = flattened(scope.variables("template"))['nodes["1st"].rows[0]'].children
    assert [(one.name, one.value) for one in found] == [(key, str(number)) for number, key in enumerate(ODD_KEYS)]
    for one in found:
        assert scope.preview("template", f"{{{{ {one.expression} }}}}") == one.value
        assert scope.preview("template", f"{{% if true %}}{{{{ {one.expression} }}}}{{% endif %}}") == one.value


def test_without_a_run_the_names_come_from_the_schemas(opened):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    nodes = [agent("a", output_schema=schema, save_as="kept"), text("b"), text("later")]
    found = flattened(scope_of(opened(raw(nodes, input_schema=schema)), "b").variables("template"))
    assert {"input.city", "nodes.a.city", "run.input.city", "state.kept", "now"} <= found.keys()
    assert not {"nodes.b", "nodes.later", "decisions"} & found.keys()
    assert {one.value for one in found.values()} == {None}


@pytest.mark.parametrize("over", [{}, {"over": "{{ input | reverse | list }}"}])
def test_in_a_map_all_values_are_those_of_one_item(opened, over):
    rounds = frame("loop", "again", text("b", "x"), max_rounds=2)
    tab = opened(raw([frame("map", "each", text("a", "{{ item.n }}"), rounds, **over)]))
    scope, last = scope_of(tab, "b", run(tab, [{"n": 5}, {"n": 6}])), "5" if over else "6"
    found = flattened(scope.variables("template"))
    assert [found[name].value for name in ("item.n", "nodes.a", "index", "round")] == [last, last, "1", "2"]
    assert scope.preview("template", "{{ item.n }} in round {{ round }}") == f"{last} in round 2"


def test_a_large_value_is_cut_and_crowds_out_no_other():
    wide = {f"k{outer}": {f"k{inner}": "x" * 1000 for inner in range(100)} for outer in range(300)}
    found = flattened(variable_tree({"wide": wide, "long": list(range(5000)), "small": {"a": 1}}))
    assert len(found) < 3100
    assert (found["wide"].omitted, found["long"].omitted, found["small.a"].value) == (100, 4990, "1")
    assert len(found["wide.k0.k0"].value) < 130


def test_each_change_of_a_schema_is_one_undo_step(opened):
    tab = opened(raw([agent("a")]))
    for type in ("string", "number"):
        tab.do(SetField(node="a", path=["output_schema"], control="schema", text=f'{{"type": "{type}"}}'))
    tab.do("undo")
    assert tab.node("a")["output_schema"] == {"type": "string"}
