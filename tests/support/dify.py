"""Small Dify apps, written as Dify exports them."""

from itertools import pairwise

import yaml

from engine import Flow, dify
from engine.flow.writing import export

MODEL = {"provider": "langgenius/openai/openai", "name": "scripted", "mode": "chat", "completion_params": {}}


def node(type, id, parent=None, at=None, **data):
    drawn = {"id": id, "data": {"type": type, "title": id, **data}, "type": "custom"}
    return drawn | ({"parentId": parent} if parent else {}) | ({"position": {"x": at[0], "y": at[1]}} if at else {})


def start(**fields):
    """Each field is its type, or its settings."""
    settings = {name: {"type": one} if isinstance(one, str) else one for name, one in fields.items()}
    return node("start", "s", variables=[{"variable": name, "required": True, **one} for name, one in settings.items()])


def variables(**selectors):
    return [{"variable": name, "value_selector": selector.split(".")} for name, selector in selectors.items()]


def end(id="e", **outputs):
    return node("end", id, outputs=variables(**outputs))


def answer(id, text, parent=None):
    return node("answer", id, parent, answer=text)


def llm(id, *messages, **data):
    prompts = [dict(zip(("role", "text"), message.split(": ", 1), strict=True)) for message in messages]
    return node("llm", id, **{"model": MODEL, "prompt_template": prompts, **data})


def template(id, source, parent=None, **selectors):
    return node("template-transform", id, parent, template=source, variables=variables(**selectors))


def code(id, source, outputs, reads=None, **data):
    types = {name: {"type": type} for name, type in outputs.items()}
    fields = {"code": source, "code_language": "python3", "outputs": types, "variables": variables(**reads or {})}
    return node("code", id, **fields | data)


def condition(selector, operator, value="", **more):
    return {"variable_selector": selector.split("."), "comparison_operator": operator, "value": value, **more}


def if_else(id, *conditions, parent=None):
    return node("if-else", id, parent, cases=[{"case_id": "true", "logical_operator": "and", "conditions": conditions}])


def assign(target, operation, value=None):
    """An assignment. A tuple is a variable."""
    kind = "variable" if isinstance(value, tuple) else "constant"
    return {"variable_selector": target.split("."), "operation": operation, "input_type": kind, "value": value}


def app(nodes, edges=None, mode="workflow", version="0.4.0", **workflow):
    """The file. Edges are chains such as "s>a>b a:true>c". Without them, the nodes form one chain."""
    chains = [chain.split(">") for chain in edges.split()] if edges else [[one["id"] for one in nodes]]
    links = [
        {"source": a.partition(":")[0], "sourceHandle": a.partition(":")[2] or "source", "target": b.partition(":")[0]}
        for chain in chains
        for a, b in pairwise(chain)
    ]
    placed = [{"position": {"x": 300 * number, "y": 0}} | one for number, one in enumerate(nodes)]
    graph = {"edges": links, "nodes": placed, "viewport": {"zoom": 1}}
    return dump({"app": {"name": "App", "mode": mode}, "version": version, "workflow": {"graph": graph, **workflow}})


def chat(nodes, edges=None, **workflow):
    return app(nodes, edges, "advanced-chat", **workflow)


def dump(export):
    return yaml.safe_dump(export, allow_unicode=True).encode()


def runnable(file):
    """The converted flow, which must have no problem."""
    flow = Flow.from_json(export(dify.convert(file).flow))
    assert flow.check() == [], flow.check()
    return flow


def output_of(file, input=None, **options):
    run = runnable(file).run(input or {}, **options)
    assert run.error is None, run.error
    return run.output
