"""Converted templates, code and conditions, on values that are missing, null or of an unexpected form."""

import jinja2
import pytest

from engine import File, Flow, WaylineError, dify
from engine.flow.writing import export
from engine.services.visiting.settings import FlowFront
from tests.support.dify import (
    answer,
    app,
    chat,
    code,
    condition,
    end,
    if_else,
    node,
    output_of,
    runnable,
    start,
    template,
)

DATA = {
    "s": "Hello wide world",
    "n": 3,
    "f": 2.5,
    "o": {"a": 1},
    "rows": [{"t": "A", "v": 1}, {"t": "B", "v": 2}],
    "e": [],
}


def rendered(source):
    reads = {name: f"s.data.{name}" for name in DATA}
    return output_of(
        app([start(data="json_object"), template("t", source, **reads), end(o="t.output")]), {"data": DATA}
    )


@pytest.mark.parametrize(
    "source",
    [
        "{{ s[:3] }} {% set n = n + 1 %}{{ n }} {{ rows[n - 4].t }}{{ rows[0].no }}{{ rows[7] }}{{ e | first }}",
        '{{ o.no or "x" }}{{ o.no ~ "y" }}{{ o.no | trim }}{{ "z" if o.no }}{% for x in o.no %}!{% endfor %}',
        '{% for r in rows %}{% if r.no == "a" or "a" in r.no %}!{% else %}{{ r.v }}{% endif %}{% endfor %}',
        '{% if no is defined %}!{% endif %}{{ no | default("d") }}{{ no }}{{ input }}{{ 1 if o.no is undefined }}',
        '{{ "%.2f" % f }} {{ "%s-%d" % (s, o.a) }} {{ n % 2 }} {{ s | wordcount }} {{ s | int }} {{ "7" | int }}',
        '{{ s | truncate(8, true, "..", 0) }} {{ s | truncate(9, leeway=0) }} {{ s | wordwrap(5) }}',
        "{% set ns = namespace(sum=0) %}{% for r in rows if r.v %}{% set ns.sum = ns.sum + r.v %}{{ r.t ~ r.no }}"
        "{{ ', ' if not loop.last }}{% else %}none{% endfor %} = {{ ns.sum }}\n",
        "{% set list = [] %}{% for k, v in o.items() %}{% for r in rows %}{% set _ = list.append((k, loop.index)) %}"
        "{% endfor %}{% endfor %}{{ list }} {{ list | length }} {{ s[1:4].zfill(5) }} {{ no | default('d') }}",
        "{% if n > 5 %}a{% elif 'w' in s and o is mapping %}{{ s.rsplit(' ', 1) | join('+') | upper }}{% endif %}",
        "{% set ns = namespace() %}{% set t = 0 %}{% for s in rows %}{% set t = t + s.v %}{{ t }}{% if s.v == 1 %}"
        "{% set x = 'one' %}{% endif %}{{ x }},{% endfor %}{{ t }} {{ s }} {{ s | int }} {{ 0 | default(1, false) }}"
        "{% set round = 2 %}{{ f | round }}",
        "a  {#- one -#}\n b {# two #} c {% set z = '{# three #}' %}{{ z }}",
        "{% for r in rows %}{{ loop.previtem.t if loop.previtem }}{{ loop.index }}{% endfor %}",
    ],
)
def test_a_template_gives_what_jinja2_gives(source):
    assert rendered(source) == {"o": jinja2.Template(source).render(DATA)}


def test_a_null_result_is_empty():
    types = {"text": "string", "number": "number", "items": "array[string]"}
    nulls = code("c", "def main():\n    return dict.fromkeys(['text', 'number', 'items'], None)", types)
    never = [condition("c.text", operator, "a") for operator in ("contains", "start with", "end with", "is")]
    never += [condition("c.number", operator, "1") for operator in (">", "≠")]
    never += [
        condition("c.items", "contains", "a"),
        condition("c.text", "contains", ""),
        condition("c.text", "not null"),
    ]
    test = node("if-else", "i", cases=[{"case_id": "true", "logical_operator": "or", "conditions": never}])
    each = node("iteration", "each", iterator_selector=["c", "items"], output_selector=["each", "item"])
    said = answer("a", "<{{#c.text#}}{{#c.number#}}{{#c.items#}}{{#each.output#}}>")
    assert output_of(chat([start(), nulls, test, each, said], "s>c>i:false>each>a"), "hi") == "<>"


def test_code_is_adapted_to_the_sandbox():
    source = """\
import requests  # not needed
from datetime import datetime
from urllib.parse import (quote,
    unquote)

def main(skipped):
    "No requests, and no del a['x']"
    a = json.loads('{"x": 1, "y": {"z": 2}}')
    del a["y"]['z']  # gone
    return {"r": [a, skipped, datetime.utcnow().year > 2000, datetime.utcfromtimestamp(0).year]}
"""
    nodes = [start(n="number"), if_else("i", condition("s.n", "<", ".5")), template("t", "x")]
    nodes += [code("c", source, {"r": "array"}, {"skipped": "t.output"}), end(r="c.r")]
    file = app(nodes, "s>i:true>t>c>e i:false>c")
    assert output_of(file, {"n": 1}) == {"r": [{"x": 1, "y": {}}, None, True, 1970]}
    assert output_of(file, {"n": 0.25})["r"][1] == "x"


def test_what_code_would_fail_on_is_noted():
    source = "import re\ndef main(f):\n    return {'r': re.sub('a', lambda m: 'b', 'a').encode('gbk')}"
    notes = dify.convert(app([start(f="file"), code("c", source, {}, {"f": "s.f"}), end()])).notes
    assert "re.sub, the encoding gbk" in notes[0] and "only name, type and size" in notes[1]


def test_code_that_leaves_out_a_variable_gets_the_default():
    defaults = {"error_strategy": "default-value", "default_value": [{"key": "r", "type": "string", "value": "d"}]}
    file = app([start(), code("c", "def main():\n    return {}", {"r": "string"}, **defaults), end(r="c.r")])
    assert output_of(file) == {"r": "d"}


def test_fields_keep_their_defaults_and_schemas():
    shape = {"type": "json_object", "json_schema": '{"type": "object", "required": ["a"]}'}
    flow = runnable(app([start(n={"type": "number", "default": 0}, o=shape), end(n="s.n")]))
    assert flow.run({"o": {"a": 1}}).output == {"n": 0}
    with pytest.raises(WaylineError, match="'a' is a required property"):
        flow.run({"o": {}})


def test_a_chat_with_fields_is_still_a_chat_and_answers_in_text():
    flow = dify.convert(chat([start(n="number"), answer("a", "{{#s.n#}}")])).flow
    assert FlowFront.of(flow).takes_text
    runs = [Flow.from_json(export(flow)).run(input) for input in ({"text": "hi", "n": 7}, "hi")]
    assert [run.output for run in runs] == ["7", ""]


def test_files_keep_their_type_through_a_group_and_a_stale_extractor():
    groups = [{"group_name": "G", "output_type": "file", "variables": [["s", "one"]]}]
    nodes = [start(one="file", many="file-list"), node("document-extractor", "d", variable_selector=["s", "many"])]
    nodes.append(node("variable-aggregator", "g", advanced_settings={"group_enabled": True, "groups": groups}))
    input = {"one": File("a.csv", b"a"), "many": [File("b.txt", b"b"), File("c.txt", b"c")]}
    assert output_of(app([*nodes, end(x="g.G.output.extension", t="d.text")]), input) == {"x": ".csv", "t": ["b", "c"]}


def test_what_a_deleted_iteration_left_behind_is_no_obstacle():
    flow, notes = dify.convert(
        app([start(), node("iteration-start", "b", "gone"), template("t", "x", "gone"), end()], "s>e b>t")
    )
    assert [one["id"] for one in flow["nodes"]] == ["e", "t"] and '"t" never runs' in notes[0]
