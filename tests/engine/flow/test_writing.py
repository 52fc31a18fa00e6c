import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Flow
from engine.examples import FOLDER, examples
from engine.flow.reading import read
from engine.flow.writing import export
from engine.store import open_store
from tests.support.flows import agent, raw, text

words = st.text(max_size=12)
ids = st.sampled_from(["a", "b", "c", "größe", "步骤"])
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words
values = st.recursive(scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(words, v, max_size=3), max_leaves=6)


def shuffled(required, **optional):
    fields = st.fixed_dictionaries(required, optional=optional)
    return fields.flatmap(lambda found: st.permutations(list(found.items()))).map(dict)


def kind(name, required=None, **optional):
    common = {"label": words, "input": values, "require": st.sampled_from(["any", "all"])}
    return shuffled({"id": ids, "kind": st.just(name), **(required or {})}, **common, **optional)


uses = ids | shuffled({"use": ids}, approval=st.booleans())
routes = shuffled({"name": ids, "value": words}, match=st.sampled_from(["exact", "contains", "prefix"]))
nodes = st.recursive(
    kind(
        "agent",
        instructions=values,
        memory=st.booleans(),
        tools=st.lists(uses, max_size=2),
        stages=st.dictionaries(ids, shuffled({}, tools=st.lists(uses, max_size=2))),
        params=shuffled({}, temperature=st.sampled_from([0, 1.0])),
    )
    | kind("router", routes=st.lists(routes, max_size=3), default=ids, ignore_case=st.booleans())
    | kind("approval", message=words, editable=st.booleans())
    | kind("ask", schema=st.just({"type": "string"}), timeout=st.sampled_from([1, 0.5]))
    | kind("join", **{"as": st.sampled_from(["object", "text"])})
    | kind("set", values=st.dictionaries(words, values, max_size=2), fallback=values)
    | kind("template", {"template": values}),
    lambda inner: kind("pipeline", steps=st.lists(inner, max_size=3)),
    max_leaves=4,
)
flows = shuffled(
    {"nodes": st.lists(nodes, max_size=4)},
    edges=st.lists(shuffled({"from": ids, "to": ids}, port=st.sampled_from(["out", "failed", "a"])), max_size=4),
    name=words,
    flows=st.dictionaries(words, shuffled({}, format=st.just(1), nodes=st.lists(nodes, max_size=2)), max_size=2),
    state=st.dictionaries(words, values, max_size=3),
    max_visits=st.sampled_from([5, 100]),
    layout=st.dictionaries(ids, st.lists(st.integers(-999, 999) | st.just(0.5), min_size=2, max_size=2)),
)


@given(flows)
def test_export_import_export_gives_the_same_bytes(document):
    first = export(read(json.dumps(document)))
    assert export(read(first.encode())) == first
    assert Flow.from_json(json.dumps(document)).to_json() == first
    assert open_store(None).flows.create(read(first)).document == first


@given(values)
def test_a_value_keeps_its_types_and_its_key_order(value):
    exported = read(export(raw([text("t", [value])])))
    assert repr(exported["nodes"][0]["template"]) == repr([value])


def test_the_canonical_form():
    document = {
        "layout": {"a": [1, 2]},
        "edges": [{"to": "a", "port": "out", "from": "start"}],
        "nodes": [{"instructions": "你好", "memory": True, "kind": "agent", "id": "a"}],
        "max_visits": 100,
    }
    assert export(document) == (
        '{\n  "format": 1,\n  "nodes": [\n    {"id": "a", "kind": "agent", "instructions": "你好"}\n  ],\n'
        '  "edges": [\n    {"from": "start", "to": "a"}\n  ],\n  "layout": {\n    "a": [1, 2]\n  }\n}\n'
    )


def test_what_this_version_does_not_know_is_kept():
    document = raw([agent("a", future=[1]), {"id": "b", "kind": "hologram", "x": 1}], later=True)
    assert read(export(document)) == {"format": 1, **document}


@pytest.mark.parametrize("name", examples())
def test_the_gallery_is_in_canonical_form(name):
    assert (FOLDER / f"{name}.json").read_text(encoding="utf-8") == export(examples()[name])


def test_the_triage_example_is_under_3_kb():
    assert (FOLDER / "triage.json").stat().st_size < 3000
