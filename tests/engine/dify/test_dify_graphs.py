"""Converted graphs branch, repeat and keep variables as Dify's do."""

import pytest

from engine import File, dify
from tests.support.dify import (
    answer,
    app,
    assign,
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

FILES = {"logical_operator": "and", "conditions": [{"key": "type", "comparison_operator": "in", "value": ["image"]}]}
NO_PDF = {"conditions": [{"key": "extension", "comparison_operator": "is not", "value": "pdf"}]}
CONDITIONS = [
    *[
        ("text", operator, value, True)
        for operator, value in [("contains", 'o "w'), ("start with", "he"), ("end with", '"')]
    ],
    *[("text", operator, "x", False) for operator in ("contains", "start with", "end with", "is", "empty", "null")],
    *[("text", operator, "x", True) for operator in ("not contains", "is not", "not empty", "not null", "exists")],
    ("text", "is", 'hello "{{#s.word#}}"', True),
    ("word", "in", ["w", "x"], True),
    ("word", "not in", ["w", "x"], False),
    *[("n", operator, "9", True) for operator in ("≠", ">", "≥")],
    *[("n", operator, "9.5", False) for operator in ("=", "<", "≤")],
    ("n", "=", "{{#s.n#}}", True),
    ("flag", "is", "true", True),
    ("flag", "is not", True, False),
    ("tags", "contains", "a", True),
    ("tags", "all of", ["a", "b"], True),
    ("tags", "all of", ["a", "c"], False),
    *[("absent", operator, "1", True) for operator in ("empty", "not contains", "not exists", "is null")],
    *[("no_number", operator, "1", False) for operator in (">", "<", "≠")],
    ("file.extension", "is", ".png", True),
    ("file.type", "in", ["document"], False),
    ("files", "contains", FILES, True),
    ("files", "not contains", FILES, False),
    ("files", "contains", NO_PDF, False),
]


def test_every_operator():
    nodes, edges = [], []
    for n, (name, operator, value, _) in enumerate(CONDITIONS):
        given = {"sub_variable_condition": value} if isinstance(value, dict) else {"value": value}
        nodes += [if_else(f"c{n}", condition(f"s.{name}", operator, **given)), template(f"t{n}", "yes")]
        edges.append(f"s>c{n}:true>t{n}>e c{n}:false>e")
    optional = {"absent": {"required": False}, "no_number": {"type": "number", "required": False}}
    fields = start(
        text="paragraph", word="text-input", n="number", flag="checkbox", tags="array[string]", file="file", **optional
    )
    fields["data"]["variables"].append({"variable": "files", "type": "file-list"})
    results = end(**{str(n): f"t{n}.output" for n in range(len(CONDITIONS))})
    image = File("a.png", b"\x89PNG\r\n\x1a\n")
    input = {"text": 'hello "w"', "word": "w", "n": 10, "flag": True, "tags": ["a", "b"], "file": image}
    output = output_of(
        app([fields, *nodes, results], " ".join(edges)), input | {"files": [File("b.pdf", b"%PDF-"), image]}
    )
    assert [(*case[:3], output[str(n)] == "yes") for n, case in enumerate(CONDITIONS)] == CONDITIONS


def test_cases_are_tried_in_order_and_an_old_node_is_one_case():
    cases = [
        {"case_id": "true", "conditions": [condition("s.n", ">", "10")]},
        {
            "case_id": "u-2",
            "logical_operator": "or",
            "conditions": [condition("s.n", ">", "5"), condition("s.n", "=", "0")],
        },
    ]
    old = node("if-else", "old", logical_operator="and", conditions=[condition("s.n", "<", "0")])
    branches = [template(id, id) for id in ("large", "middle", "negative")]
    first = node("variable-aggregator", "v", output_type="string", variables=[[b["id"], "output"] for b in branches])
    flow = runnable(
        app(
            [start(n="number"), node("if-else", "i", cases=cases), old, *branches, first, end(size="v.output")],
            "s>i:true>large>v>e i:u-2>middle>v i:false>old:true>negative>v",
        )
    )
    outputs = [flow.run({"n": n}).output for n in (11, 6, 0, -1, 3)]
    assert outputs == [{"size": "large"}, {"size": "middle"}, {"size": "middle"}, {"size": "negative"}, {}]


def test_branches_that_meet_run_the_node_once_and_all_ends_count():
    nodes = [start(), template("a", "A"), template("b", "B"), template("c", "{{ b }}C", b="b.output")]
    nodes += [
        template("both", "{{ a }}{{ c }}", a="a.output", c="c.output"),
        end(x="both.output"),
        end("f", y="a.output"),
    ]
    run = runnable(app(nodes, "s>a>both>e s>b>c>both a>f")).run({})
    assert run.output == {"x": "ABC", "y": "A"}
    assert [event.type for event in run.events() if event.get("node") == "both"] == ["node_start", "node_end"]


def test_answers_are_joined_and_a_branch_without_one_says_nothing():
    nodes = [start(), answer("one", "Well, "), if_else("i", condition("sys.query", "is", "go")), answer("two", "go!")]
    flow = runnable(chat(nodes, "s>one>i:true>two"))
    assert [flow.run(text).output for text in ("go", "stop")] == ["Well, go!", "Well, "]
    silent = [
        start(),
        template("private", "hidden"),
        if_else("i", condition("sys.query", "is", "go")),
        answer("a", "ok"),
    ]
    assert runnable(chat(silent, "s>private>i:true>a")).run("stop").output == ""


def test_literal_braces_stay_text():
    text = '{"a":{"b":{{{#sys.query#}}}}} {{name}} {% endraw %} {{{ x {# c #} {{#no pe#}} {'
    assert output_of(chat([start(), answer("a", text)]), "{{ 1 }}") == text.replace("{{#sys.query#}}", "{{ 1 }}")


def test_jinja_is_as_lenient_as_in_dify():
    source = "{# note #}{% for row in state %}{{ row.a }}{{ row.b }}{% if row.b %}!{% endif %};{% endfor %}"
    source += "{{ nope }}{{ n }}\n"
    rows = [{"name": "rows", "value_type": "array[object]", "value": [{"a": 1}, {"a": 2, "b": 3}]}]
    nodes = [start(), template("t", source, state="conversation.rows", n="env.n"), answer("a", "{{#t.output#}}")]
    environment = [{"name": "n", "value_type": "number", "value": 7}]
    assert output_of(chat(nodes, conversation_variables=rows, environment_variables=environment), "hi") == "1;23!;7"


@pytest.mark.parametrize(("version", "counts"), [("0.1.5", "01"), ("0.4.0", "12")])
def test_variables_and_fields_last_for_the_thread(version, counts, tmp_path):
    items = [assign("conversation.log", "append", ("sys", "query")), assign("conversation.n", "+=", 2)]
    items += [assign("conversation.n", "*=", "10"), assign("conversation.copy", "over-write", ("conversation", "n"))]
    old = node(
        "assigner",
        "o",
        assigned_variable_selector=["conversation", "n"],
        write_mode="clear",
        input_variable_selector=[],
    )
    text = "{{#sys.dialogue_count#}} {{#s.name#}} {{#conversation.copy#}} {{#conversation.n#}} {{#conversation.log#}}"
    declared = [{"name": name, "value_type": "number", "value": 1} for name in ("n", "copy")]
    declared.append({"name": "log", "value_type": "array[string]", "value": []})
    nodes = [start(name="text-input"), node("assigner", "w", version="2", items=items), old, answer("a", text)]
    flow = runnable(chat(nodes, version=version, conversation_variables=declared))
    said = [flow.run(one, thread="t", store=tmp_path / "db").output for one in ({"text": "a", "name": "Ann"}, "b")]
    assert said == [f"{counts[0]} Ann 30 0 a", f"{counts[1]} Ann 20 0 a\nb"]


def test_the_operations_on_lists_and_numbers():
    items = [assign("conversation.a", "extend", '["x", "y", "z"]'), assign("conversation.a", "remove-first")]
    items += [assign("conversation.a", "remove-last"), assign("conversation.n", "set", 9)]
    items += [
        assign("conversation.n", "-=", 1),
        assign("conversation.n", "/=", 16),
        assign("conversation.t", "set", "{{x}}"),
    ]
    types = {"a": "array[string]", "n": "number", "t": "string"}
    declared = [{"name": name, "value_type": type} for name, type in types.items()]
    nodes = [start(), node("assigner", "w", items=items), end(**{name: f"conversation.{name}" for name in types})]
    assert output_of(app(nodes, conversation_variables=declared)) == {"a": ["y"], "n": 0.5, "t": "{{x}}"}


def iteration(output, **data):
    return node("iteration", "each", iterator_selector=["s", "items"], output_selector=output.split("."), **data)


@pytest.mark.parametrize(
    ("mode", "expected"), [("continue-on-error", [[6, 0], None, [3, 2]]), ("remove-abnormal-output", [6, 0, 3, 2])]
)
def test_an_iteration_handles_errors_and_flattens(mode, expected):
    source = "import json, requests\ndef main(n, i):\n    # requests.get()\n    return {'r': [6 // n, i]}"
    divide = code("d", source, {"r": "array[number]"}, {"n": "each.item", "i": "each.index"}, parent="each")
    each = iteration("d.r", error_handle_mode=mode, is_parallel=True, start_node_id="first")
    nodes = [start(items="array[number]"), each, node("iteration-start", "first", "each"), divide, end(r="each.output")]
    assert output_of(app(nodes, "s>each>e first>d"), {"items": [1, 0, 2]}) == {"r": expected}


def test_a_body_that_branches_reads_outer_nodes_and_answers():
    body = [
        if_else("i", condition("each.item", "is not", "skip"), parent="each"),
        answer("say", "{{#t.output#}} ", "each"),
    ]
    body.append(template("t", "{{ p }}{{ x }}", "each", p="prefix.output", x="each.item"))
    each = iteration("t.output", start_node_id="i", output_type="array[string]")  # as old files begin a body
    nodes = [start(items="array[string]"), template("prefix", "#"), each, *body]
    nodes += [template("all", "{{ r }}", r="each.output"), answer("a", "{{#all.output#}}")]
    file = chat(nodes, "s>prefix>each>all>a i:true>t>say")
    assert output_of(file, {"text": "", "items": ["a", "skip", "b"]}) == '#a #b ["#a", null, "#b"]'


@pytest.mark.parametrize(("first", "exit_at", "expected"), [(1, 99, 16), (12, 99, 12), (1, 4, 4), (-1, 99, -64)])
def test_a_loop_ends_by_its_condition_its_exit_or_its_count(first, exit_at, expected):
    declared = [{"label": "n", "var_type": "number", "value_type": "variable", "value": ["s", "first"]}]
    loop = node("loop", "l", loop_count=6, loop_variables=declared, break_conditions=[condition("l.n", "≥", "10")])
    body = [node("loop-start", "ls", "l"), node("assigner", "double", "l", items=[assign("l.n", "*=", 2)])]
    body += [if_else("i", condition("l.n", "=", "{{#s.exit_at#}}"), parent="l"), node("loop-end", "out", "l")]
    file = app([start(first="number", exit_at="number"), loop, *body, end(n="l.n")], "s>l>e ls>double>i:true>out")
    assert output_of(file, {"first": first, "exit_at": exit_at}) == {"n": expected}


def test_a_loops_condition_may_read_its_body():
    declared = [{"label": "t", "var_type": "string", "value_type": "constant", "value": "x"}]
    loop = node(
        "loop", "l", loop_count=9, loop_variables=declared, break_conditions=[condition("more.output", "is", "xxx")]
    )
    body = [node("loop-start", "ls", "l"), template("more", "{{ t }}x", "l", t="l.t")]
    body.append(node("assigner", "keep", "l", items=[assign("l.t", "over-write", ("more", "output"))]))
    assert output_of(app([start(), loop, *body, end(t="l.t")], "s>l>e ls>more>keep")) == {"t": "xxx"}


def test_error_strategies():
    source, reads = "def main(n):\n    return {'r': str(1 // n)}", {"n": "s.n"}
    defaults = [{"key": "r", "type": "string", "value": "{{none}}"}]
    nodes = [
        start(n="number"),
        code("d", source, {"r": "string"}, reads, error_strategy="default-value", default_value=defaults),
    ]
    nodes += [template("t", "{{ 4 // n }}", n="s.n"), template("why", "failed: {{ m != '' }}", m="t.error_message")]
    nodes[2]["data"]["error_strategy"] = "fail-branch"
    groups = [{"group_name": "G", "output_type": "string", "variables": [["t", "output"], ["why", "output"]]}]
    nodes.append(node("variable-aggregator", "v", advanced_settings={"group_enabled": True, "groups": groups}))
    flow = runnable(app([*nodes, end(d="d.r", v="v.G.output")], "s>d>t>v>e t:fail-branch>why>v"))
    assert [flow.run({"n": n}).output for n in (1, 0)] == [{"d": "1", "v": "4"}, {"d": "{{none}}", "v": "failed: true"}]


def test_the_list_operator_and_the_document_extractor():
    def on(**settings):
        return {"enabled": True, **settings}

    documents = on(conditions=[{"key": "type", "comparison_operator": "in", "value": ["document"]}])
    files = {"variable": ["sys", "files"], "filter_by": documents, "order_by": on(key="name", value="desc")}
    numbers = {"filter_by": on(conditions=[{"comparison_operator": ">", "value": "1"}]), "extract_by": on(serial="2")}
    nodes = [
        start(numbers="array[number]"),
        node("list-operator", "l", item_var_type="file", limit=on(size=2), **files),
        node("list-operator", "n", item_var_type="number", variable=["s", "numbers"], **numbers),
        node("document-extractor", "all", variable_selector=["l", "result"], is_array_file=True),
        node("document-extractor", "one", variable_selector=["l", "last_record"]),
        end(all="all.text", one="one.text", name="l.first_record.name", n="n.first_record"),
    ]
    given = [*(File(f"{name}.txt", name.encode()) for name in "abc"), File("z.png", b"\x89PNG\r\n\x1a\n")]
    output = output_of(app(nodes, features={"file_upload": on()}), {"files": given, "numbers": [1, 5, 7]})
    assert output == {"all": ["c", "b"], "one": "b", "name": "c.txt", "n": 7}


def test_titles_places_notes_and_dangling_nodes_are_kept():
    tree = '{"root": {"children": [{"type": "paragraph", "children": [{"type": "text", "text": "读我"}]}]}}'
    nodes = [start(), template("1", "a"), template("2", "{{ a }}b", a="1.output"), template("3", "", gone="9.text")]
    for one, title in zip(nodes[1:], ["翻译 ①", "翻译 ①", "🙂"], strict=True):
        one["data"] |= {"title": title, "desc": "Why"}
    nodes += [
        answer("a", "{{#2.output#}}{{#9.text#}}"),
        node("", "n", at=(5, 900), text=tree) | {"type": "custom-note"},
    ]
    flow, notes = dify.convert(chat(nodes, "s>1>2>a 2>9"))
    assert [(one["id"], one["label"]) for one in flow["nodes"]] == [
        ("翻译_1", "翻译 ①"),
        ("翻译_1_2", "翻译 ①"),
        ("a", "a"),
        ("template_transform", "🙂"),
    ]
    assert flow["nodes"][0]["description"] == "Why" and flow["layout"]["翻译_1_2"] == [600, 0]
    assert flow["notes"][0] == {"id": "note-1", "text": "读我", "position": [5, 900]}
    for words in ('"template_transform" never runs', 'a: It reads "9.text"', "翻译_1_2: An edge is left out"):
        assert words in "\n".join(notes)


def test_a_trigger_is_the_start():
    hook = node(
        "trigger-webhook", "s", body=[{"name": "n", "type": "number", "required": True}], headers=[{"name": "X-A"}]
    )
    file = app([hook, end(n="s.n", header="s.X_A")])
    assert output_of(file, {"n": 1}) == {"n": 1, "header": None} and "give it a webhook" in dify.convert(file).notes[0]
    daily = app([node("trigger-schedule", "s", cron_expression="0 9 * * *"), end(run="sys.workflow_run_id")])
    assert output_of(daily)["run"] and '"0 9 * * *"' in dify.convert(daily).notes[0]
    flow = dify.convert(app([node("trigger-plugin", "s"), end(title="s.title")])).flow
    assert flow["nodes"][0]["kind"] == "unconverted" and flow["nodes"][1]["template"] == {
        "title": "{{ nodes.s.title }}"
    }
