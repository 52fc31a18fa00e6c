"""What converted nodes and apps ask of a model."""

import io
import json

from PIL import Image

from engine import File, Flow, Index, dify
from tests.support.dify import (
    MODEL,
    answer,
    app,
    chat,
    code,
    condition,
    dump,
    end,
    if_else,
    llm,
    node,
    output_of,
    runnable,
    start,
    variables,
)

MEMORY = {"window": {"enabled": False, "size": 10}, "query_prompt_template": "Q: {{#sys.query#}}"}


def messages(request):
    return [(message["role"], message["content"]) for message in request.body["messages"]]


def test_prompts_and_parameters(model):
    tuned = MODEL | {
        "completion_params": {"temperature": 0.2, "max_output_tokens": 50, "stop": [], "enable_search": True}
    }
    examples = llm(
        "a", 'system: Give {"x": {{y}}}', "user: 1", "assistant: one", "user: {{#s.n#}}{{#s.more#}}", model=tuned
    )
    jinja = {"role": "system", "edition_type": "jinja2", "text": "stale", "jinja2_text": "{{ said | upper }}!"}
    alone = llm("b", prompt_template=[jinja], prompt_config={"jinja2_variables": variables(said="a.text")})
    file = app([start(n="number", more={"required": False}), examples, alone, end(text="b.text")])
    model.script("two", "done")
    assert output_of(file, {"n": 2}) == {"text": "done"}
    first, second = model.requests
    assert messages(first) == [("system", 'Give {"x": {{y}}}\n\nUser: 1\n\nAssistant: one'), ("user", "2")]
    assert (first.body["temperature"], first.body.get("max_tokens") or first.body["max_completion_tokens"]) == (0.2, 50)
    assert messages(second) == [("user", "TWO!")]
    assert "a: These parameters of the model are left out: enable_search." in "\n".join(dify.convert(file).notes)


def test_one_model_remembers_by_itself_and_several_share_the_chat(model, tmp_path):
    def talk(file, *texts):
        flow = runnable(file)
        return [flow.run(text, thread=texts[0], store=tmp_path / "db").output for text in texts]

    model.script("r1", "r2", "r3", "r4", "r5")
    simple = chat([start(), llm("m", "system: Be brief.", memory=MEMORY), answer("a", "{{#m.text#}}")])
    assert [one["kind"] for one in dify.convert(simple).flow["nodes"]] == ["agent"]
    assert talk(simple, "a", "b") == ["r1", "r2"]
    assert [text for _, text in messages(model.requests[1])] == ["Be brief.", "Q: a", "r1", "Q: b"]
    nodes = [start(), if_else("i", condition("sys.query", "contains", "?")), llm("x", "system: X", memory=MEMORY)]
    nodes += [llm("y", "system: Y", memory={"window": {"enabled": True, "size": 1}})]
    nodes += [answer("ax", "{{#x.text#}}."), answer("ay", "{{#y.text#}}")]
    assert talk(chat(nodes, "s>i:false>x>ax i:true>y>ay"), "Hi", "I am Ann", "Who?") == ["r3.", "r4.", "r5"]
    assert messages(model.requests[-1]) == [
        ("system", "Y\n\nThe conversation so far:\nUser: I am Ann\nAssistant: r4."),
        ("user", "Who?"),
    ]


def test_a_classifier_an_extractor_and_structured_output(model):
    classes = [{"id": "1", "name": "Small talk"}, {"id": "2", "name": "订单 orders"}]
    reads = {"model": MODEL, "instruction": "Shop: {{#s.shop#}}"}
    parameters = [{"name": "id", "type": "number", "required": True}, {"name": "tags", "type": "array[string]"}]
    schema = {"schema": {"type": "object", "properties": {"late": {"type": "boolean"}}}}
    nodes = [
        start(q="paragraph", shop="text-input"),
        node("question-classifier", "c", classes=classes, query_variable_selector=["s", "q"], **reads),
        node("parameter-extractor", "p", query=["s", "q"], parameters=parameters, **reads),
        llm("m", "user: {{#p.id#}}", structured_output_enabled=True, structured_output=schema),
        end(name="c.class_name", order="p.id", tags="p.tags", ok="p.__is_success", late="m.structured_output.late"),
        end("other", name="c.class_name"),
    ]
    flow, input = runnable(app(nodes, "s>c:2>p>m>e c:1>other")), {"q": "Where is 7?", "shop": "Bikes"}
    model.script('{"route": "订单_orders"}', '{"id": 7}', '{"late": true}', '{"route": "none"}')
    assert flow.run(input).output == {"name": "订单 orders", "order": 7, "tags": [], "ok": 1, "late": True}
    assert flow.run(input).output == {"name": "Small talk"}
    assert all("Shop: Bikes" in request.text and "Where is 7?" in request.text for request in model.requests[:2])


def test_vision_shows_the_attachments(model):
    sees = llm("m", "system: Describe.", "user: {{#sys.query#}}", vision={"enabled": True})
    flow = runnable(chat([start(), sees, answer("a", "{{#m.text#}}")], features={"file_upload": {"enabled": True}}))
    model.script("Nothing", "A dot")
    assert flow.run("And this?").output == "Nothing" and model.requests[0].question.strip() == "And this?"
    assert flow.run({"text": "This?", "files": [File("a.png", png())]}).output == "A dot"
    assert "data:image/png;base64" in model.requests[1].text


def png():
    Image.new("RGB", (1, 1)).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def basic_app(mode, **config):
    return dump({"app": {"name": "Basic", "mode": mode}, "model_config": {"model": MODEL, **config}})


def test_knowledge_is_context_for_a_prompt_and_passages_for_code(model, tmp_path):
    store = tmp_path / "db"
    Flow.sequence(Index(id="add", collection="knowledge", source="post.md")).run("Parcels take a week.", store=store)
    datasets = {"datasets": {"datasets": [{"dataset": {"enabled": True, "id": "d-1"}}]}}
    model.script("A week")
    assert (
        output_of(basic_app("chat", pre_prompt="Help.", dataset_configs=datasets), "parcels?", store=store) == "A week"
    )
    assert "<context>\nParcels take a week.\n</context>\n\nHelp." in model.requests[0].system
    search = node("knowledge-retrieval", "k", dataset_ids=["a", "b"], query_variable_selector=["s", "q"])
    read = code(
        "c", "def main(r):\n  return {'t': r[0]['title'] + r[0]['content']}", {"t": "string"}, {"r": "k.result"}
    )
    file = app([start(q="paragraph"), search, read, end(t="c.t")])
    assert output_of(file, {"q": "parcels"}, store=store) == {"t": "post.mdParcels take a week."}


def test_chat_and_completion_apps_are_one_agent(model):
    flow, notes = dify.convert(
        basic_app("chat", pre_prompt="Be {{kind}}.", opening_statement="Hi", suggested_questions=["A?"])
    )
    assert [one["kind"] for one in flow["nodes"]] == ["agent"] and flow["input_schema"]["examples"] == ["A?"]
    assert flow["notes"][0]["text"] == "Greeting\n\nHi\n- A?" and "openai/scripted" in notes[-1]
    form = [
        {"select": {"variable": "to", "options": ["French"], "default": "French"}},
        {"paragraph": {"variable": "query"}},
    ]
    model.script("Bonjour", "Salut")
    completion = basic_app("completion", pre_prompt="Into {{to}}: {{query}} {{other}}", user_input_form=form)
    assert output_of(completion, {"query": "Hello"}) == "Bonjour"
    assert output_of(basic_app("chat", pre_prompt="Into {{to}}.", user_input_form=form[:1]), "Hi") == "Salut"
    assert [messages(request) for request in model.requests] == [
        [("user", "Into French: Hello {{other}}")],
        [("system", "Into French."), ("user", "Hi")],
    ]


def test_an_agents_tools_wait_to_be_replaced(model):
    tools = [
        {"enabled": True, "provider_name": "time", "tool_name": "current_time"},
        {"enabled": False, "tool_name": "off"},
    ]
    given = {
        "model": MODEL,
        "instruction": "Plan.",
        "query": "{{#sys.query#}}",
        "tools": tools,
        "maximum_iterations": 3,
    }
    parameters = {name: {"type": "constant", "value": value} for name, value in given.items()}
    agent = node("agent", "m", agent_strategy_provider_name="langgenius/agent/agent", agent_parameters=parameters)
    mode = {"enabled": True, "tools": tools, "max_iteration": 3}
    for file in (
        chat([start(), agent, answer("a", "{{#m.text#}}")]),
        basic_app("agent-chat", pre_prompt="Plan.", agent_mode=mode),
    ):
        flow = dify.convert(file).flow
        assert [(one["kind"], one.get("max_turns")) for one in flow["nodes"]] == [("agent", 4), ("unconverted", None)]
        flow["nodes"][1] = {"id": "current_time", "kind": "template", "template": "noon"}
        model.script([("current_time", {"input": ""})], "It is noon")
        assert Flow.from_json(json.dumps(flow)).run("Time?").output == "It is noon"
        assert (model.requests[-1].system, model.requests[-1].question) == ("Plan.", "noon")


def test_reasoning_that_is_separated_is_not_in_the_text(model):
    model.script("<think>\nHm.\n</think>\n\nYes")
    assert output_of(app([start(), llm("m", "user: Well?", reasoning_format="separated"), end(t="m.text")])) == {
        "t": "Yes"
    }
