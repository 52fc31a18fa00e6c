"""The names and attributes of trace spans, following OpenTelemetry's semantic conventions for generative AI."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import JsonValue

from engine.origins import shown_origin
from engine.runtime.chat import Message
from engine.runtime.definition.node import Node, find_kind
from engine.runtime.journal.events import Event
from engine.store.db.tables import RunRow
from engine.values import as_text, to_json

Attributes = dict[str, Any]

MAX_TEXT_LENGTH = 20_000  # collectors refuse large batches, and all the spans in them
# Where LiteLLM's name for a provider is not the conventions'.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "ollama_chat": "ollama",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}


@dataclass(frozen=True)
class SpanDescription:
    """The name and attributes of one span."""

    name: str
    attributes: Attributes
    content: Callable[[], Attributes] = dict  # all that people and models wrote; called only if that is asked for
    is_remote: bool = False


def of_run(run: RunRow) -> SpanDescription:
    """Describe the span of a whole run."""
    attributes = {
        "gen_ai.operation.name": "invoke_workflow",
        "gen_ai.agent.name": run.flow_name,
        "gen_ai.workflow.name": run.flow_name,  # what the conventions called it first, and many viewers still read
        "wayline.flow": run.flow_id,
        "wayline.origin": shown_origin(run.origin, run.batch_id),
        "wayline.rehearsal": run.rehearsal,
    }
    return SpanDescription(
        f"invoke_workflow {run.flow_name}", attributes, lambda: _input_attributes(json.loads(run.input))
    )


def of_step(start: Event) -> SpanDescription:
    """Describe a step's span, from its `node_start` event."""
    node, kind = start.node, start["kind"]
    operation = (find_kind(kind) or Node).span_operation
    more = {
        "invoke_agent": {"gen_ai.agent.name": node},
        "execute_tool": {"gen_ai.tool.name": node, "gen_ai.tool.type": "function"},
    }.get(operation or "", {})
    attributes = {"gen_ai.operation.name": operation, "wayline.node": node, "wayline.path": start.path, **more}
    return SpanDescription(
        f"{operation or kind} {node}", attributes, lambda: {"wayline.input": _truncated_text(start["input"])}
    )


def of_model_call(call: Event) -> SpanDescription:
    """Describe the span of a `model_call` event."""
    provider, _, model = call["model"].partition("/")
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": _PROVIDERS.get(provider, provider) if model else "unknown",
        "gen_ai.request.model": model or provider,
        "gen_ai.agent.name": call.node,
        "gen_ai.usage.input_tokens": call["tokens"]["input"],
        "gen_ai.usage.output_tokens": call["tokens"]["output"],
        "wayline.cost": call["cost"],
    }

    def content() -> Attributes:
        *sent, reply = call["messages"]
        response: dict[str, Any] = _convert_message(reply)
        response["finish_reason"] = "tool_call" if reply.get("tool_calls") else "stop"
        if reasoning := call.get("reasoning"):
            response["parts"].insert(0, {"type": "reasoning", "content": _truncated_text(reasoning)})
        instructions = call.get("instructions")
        return {
            "gen_ai.system_instructions": to_json([_text_part(instructions)]) if instructions else None,
            "gen_ai.input.messages": to_json([_convert_message(message) for message in sent]),
            "gen_ai.output.messages": to_json([response]),
        }

    return SpanDescription(f"chat {model or provider}", attributes, content, is_remote=True)


def of_tool_call(call: Event) -> SpanDescription:
    """Describe the span of a `tool_call` event."""

    def content() -> Attributes:
        result = _truncated_text(call["result"]) if "result" in call else None
        return {"gen_ai.tool.call.arguments": _truncated_text(call["arguments"]), "gen_ai.tool.call.result": result}

    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call["tool"]}
    return SpanDescription(f"execute_tool {call['tool']}", attributes | {"gen_ai.tool.type": "function"}, content)


def of_effect(effect: Event) -> SpanDescription:
    """Describe the span of an `effect` event."""

    def content() -> Attributes:
        result = _truncated_text(effect["result"]) if "result" in effect else None
        return {"wayline.request": _truncated_text(effect["request"]), "wayline.result": result}

    attributes = {"wayline.effect": effect["name"], "wayline.node": effect.node}
    return SpanDescription(f"effect {effect['name']}", attributes, content, is_remote=True)


def step_output_attributes(end: Event) -> Attributes:
    """The attributes that hold a step's output."""
    return {"wayline.output": _truncated_text(end["output"])} if "output" in end else {}


def run_output_attributes(output: JsonValue) -> Attributes:
    """The attributes that hold a run's output."""
    response = {"role": "assistant", "parts": [_text_part(output)], "finish_reason": "stop"}
    return {"gen_ai.output.messages": to_json([response])}


def _input_attributes(input: JsonValue) -> Attributes:
    return {"gen_ai.input.messages": to_json([{"role": "user", "parts": [_text_part(input)]}])}


def _convert_message(message: Message) -> dict[str, Any]:
    """A chat message, in the conventions' format."""
    role, content = message["role"], message.get("content")
    if role == "tool":
        response = {
            "type": "tool_call_response",
            "id": message.get("tool_call_id"),
            "response": _truncated_text(content),
        }
        return {"role": role, "parts": [response]}
    calls = [
        {
            "type": "tool_call",
            "id": call.get("id"),
            "name": called["name"],
            "arguments": _truncated_text(called["arguments"]),
        }
        for call in message.get("tool_calls", ())
        if (called := call["function"])
    ]
    return {"role": role, "parts": [_text_part(content), *calls] if content else calls}


def _text_part(value: JsonValue) -> dict[str, str]:
    return {"type": "text", "content": _truncated_text(value)}


def _truncated_text(value: JsonValue) -> str:
    text = as_text(value)
    return text if len(text) <= MAX_TEXT_LENGTH else text[: MAX_TEXT_LENGTH - 1] + "…"
