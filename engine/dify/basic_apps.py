"""Chat, agent and completion apps, which have no graph. Each is restated as the Dify workflow that does the same."""

import re
from itertools import pairwise
from typing import Any

from engine.dify.settings import Settings

_CONTEXT = "Use these passages where they help:\n<context>\n{{#context#}}\n</context>"


def as_workflow(export: Settings) -> dict[str, Any]:
    """A start node, a search if the app has knowledge, the model, and the answer."""
    config, is_chat = export.section("model_config"), export.section("app").text("mode") != "completion"
    variables = [
        field.section(type).raw | {"type": type} for field in config.sections("user_input_form") for type in field.raw
    ]
    knowledge = config.section("dataset_configs")
    datasets = [one.section("dataset") for one in knowledge.section("datasets").sections("datasets")]
    ids = [dataset.text("id") for dataset in datasets if dataset.get("enabled", True)]
    names = [Settings(variable).text("variable") for variable in variables]
    query = ["sys", "query"] if is_chat else ["start", config.text("dataset_query_variable") or [*names, ""][0]]
    search = {"dataset_ids": ids, "query_variable_selector": query, "multiple_retrieval_config": knowledge.raw}
    agent_mode = config.section("agent_mode")
    model = {
        "model": config.get("model"),
        "prompt_template": _prompts(config, names, has_knowledge=bool(ids)),
        "context": {"enabled": bool(ids), "variable_selector": ["search", "result"]},
        "memory": {"query_prompt_template": "{{#sys.query#}}"} if is_chat else None,
        "vision": {"enabled": True},
        "tools": agent_mode.items("tools") if agent_mode.get("enabled") else [],
        "max_iteration": agent_mode.get("max_iteration"),
    }
    nodes = {
        "start": {"type": "start", "variables": variables},
        **({"search": {"type": "knowledge-retrieval", "title": "Knowledge", **search}} if ids else {}),
        "model": {"type": "llm", "title": "Assistant", **model},
        "answer": {"type": "answer", "answer": "{{#model.text#}}"},
    }
    graph = {
        "nodes": [
            {"id": id, "data": data, "position": {"x": 300 * column, "y": 0}}
            for column, (id, data) in enumerate(nodes.items())
        ],
        "edges": [{"source": source, "target": target} for source, target in pairwise(nodes)],
    }
    return {"graph": graph, "features": config.raw}


def _prompts(config: Settings, variables: list[str], *, has_knowledge: bool) -> list[dict[str, str]]:
    """The app's messages, with its `{{name}}` variables written as a workflow's."""
    messages = [("system", config.text("pre_prompt"))]
    if config.text("prompt_type") == "advanced":
        chat = config.section("chat_prompt_config").sections("prompt")
        completion = config.section("completion_prompt_config").section("prompt").text("text")
        messages = [(one.text("role"), one.text("text")) for one in chat] or [("system", completion)]
    if has_knowledge and not any("{{#context#}}" in text for _, text in messages):
        messages.insert(0, ("system", _CONTEXT))
    references = {name: f"{{{{#start.{name}#}}}}" for name in variables} | {"#query#": "{{#sys.query#}}"}
    return [
        {"role": role, "text": re.sub(r"\{\{(#?\w+#?)\}\}", lambda tag: references.get(tag[1], tag[0]), text)}
        for role, text in messages
    ]
