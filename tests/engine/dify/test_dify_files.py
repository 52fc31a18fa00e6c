"""Files that cannot be converted, and nodes that cannot."""

import copy
import json
import random

import pytest
import yaml

from engine import Flow, FlowError, dify, limits
from engine.flow.checks import check
from tests.support.dify import (
    answer,
    app,
    assign,
    chat,
    code,
    condition,
    dump,
    end,
    if_else,
    llm,
    node,
    start,
    template,
)

TOOL = node(
    "tool",
    "t",
    provider_name="acme/search/search",
    tool_name="find",
    tool_parameters={"q": {"type": "mixed", "value": "About {{#sys.query#}}"}},
    error_strategy="fail-branch",
)
FILE = chat([start(), llm("模型", "system: 你好\n世界", "user: {{#sys.query#}}"), answer("a", "好")])
LAUGHS = "app: &a0 [x]\n" + "".join(f"k{n}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


def test_a_node_without_an_equal_keeps_its_place_edges_and_settings():
    nodes = [
        TOOL,
        code("js", "function main() {}", {}, code_language="javascript"),
        code("py", "import numpy\ndef main():\n  return {'a': numpy.pi}", {}),
        code("bad", "def main(:", {}),
        template("jinja", "{{ 'a' | urlize }}"),
        node("http-request", "http", url="ftp://a.example"),
        node("if-else", "odd", cases=[{"case_id": "true", "conditions": [condition("t.text", "rhymes with")]}]),
        node("from-the-future", "new"),
    ]
    edges = "s>t>js>py>bad>jinja>http>odd:true>new>a odd:false>a t:fail-branch>a"
    flow, notes = dify.convert(chat([start(), *nodes, answer("a", "{{#t.json#}}")], edges))
    problems = check(flow)[1]
    assert [(one.code, one.node) for one in problems] == [("unconverted", one["id"]) for one in nodes]
    assert notes == [one.message for one in problems]
    causes = ['"find" of "search"', "JavaScript", "needs numpy", "line 1", "urlize", "https://", "rhymes", "future"]
    assert [cause for cause, note in zip(causes, notes, strict=True) if cause not in note] == []
    tool, script = flow["nodes"][:2]
    assert tool["settings"]["tool_parameters"] == TOOL["data"]["tool_parameters"] and flow["layout"]["t"] == [300, 0]
    assert tool["input"] == {"q": "About {{ run.input }}"} and "an object with text, json" in tool["advice"]
    assert script["code"] == "function main() {}" and len(flow["edges"]) == 12
    with pytest.raises(FlowError, match="was not converted"):
        Flow.from_json(json.dumps(flow)).run("hi")


def test_however_it_was_saved_a_file_gives_the_same():
    text = FILE.decode()
    copies = [text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode("utf-16")]
    for data in (*copies, json.dumps(yaml.safe_load(text)).encode()):
        assert dify.read_or_convert(data) == dify.convert(FILE)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", 'no "app"'),
        (b'{"nodes": []}', 'no "app"'),
        (b"app: {name: x}", "cut off"),
        (b"app: [a\nworkflow: }", "nor valid YAML"),
        (FILE[: FILE.index(b"      id: a")], "cut off"),
        (FILE[: FILE.rindex(b"    - data:")], "cut off"),
        (b"app: {}\nworkflow: {graph: {nodes: 3}}", 'damaged: it has a part whose setting "nodes"'),
        (app([start(), end(), end()]), "same id"),
        (app([start(), node("loop", "l", "l")]), "cannot hold it"),
        (LAUGHS.encode(), "aliases"),
        (b"app: " + b"[" * 200, "nested"),
        (b"app: " + b"x" * limits.FLOW_BYTES, "larger than 5 MB"),
        (b"app: [" + b"a," * limits.DIFY_VALUES + b"]", "300,000 values"),
        (dump({"app": {}, "workflow": {"graph": {"nodes": [0] * 1001}}}), "1,000 nodes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(data, words):
    with pytest.raises(FlowError, match=words):
        dify.convert(data)


def test_the_time_limit_also_binds_nodes_that_read_no_variable(monkeypatch):
    monkeypatch.setattr(limits, "DIFY_SECONDS", -1)
    with pytest.raises(FlowError, match="s to convert"):
        dify.convert(app([start(), template("t", "text")]))


def test_a_mangled_app_is_refused_or_has_only_unconverted_errors():
    each = node("iteration", "each", iterator_selector=["conversation", "v"], output_selector=["in", "output"])
    nodes = [start(n="number"), TOOL, llm("m", "user: {{#s.n#}}", memory={"window": {"enabled": True}}), each]
    nodes += [node("iteration-start", "b", "each"), template("in", "{{ x }}", "each", x="each.item")]
    nodes += [
        if_else("i", condition("s.n", ">", "1")),
        node("assigner", "w", items=[assign("conversation.v", "append", 1)]),
    ]
    nodes += [node("http-request", "h", url="https://a.example", body={"type": "json", "data": [{"value": "{}"}]})]
    declared = [{"name": "v", "value_type": "array[number]", "value": []}]
    file = chat([*nodes, answer("a", "{{#m.text#}}")], "s>t>m>each>i:true>w>h>a b>in", conversation_variables=declared)
    whole, chance, converted = yaml.safe_load(file), random.Random(1), 0
    for _ in range(100):
        holders = [mangled := copy.deepcopy(whole)]
        for holder in holders:
            holders += [
                part
                for part in (holder.values() if isinstance(holder, dict) else holder)
                if part and type(part) in (dict, list)
            ]
        holder = chance.choice(holders)
        key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = chance.choice([None, "", "{{", "each", -1, True, [], [[1]], {"a": {}}])
        try:
            flow = dify.convert(json.dumps(mangled).encode()).flow
        except FlowError:
            continue
        converted += 1
        assert {one.code for one in check(flow)[1] if one.severity == "error"} <= {"unconverted"}
    assert converted > 50
