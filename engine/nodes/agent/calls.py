"""The tool calls of one turn. Whatever the model sent, each call gets one answer, and the history stays valid."""

import hashlib
import time
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from engine.errors import StepError
from engine.files.references import expand_ids, possible_ids_in
from engine.nodes.agent.config import AgentConfig
from engine.nodes.agent.gates import approved_arguments, describe_rejection
from engine.nodes.agent.toolset import AgentTool, safe_tool_name, with_file_ids
from engine.runtime.chat import Message
from engine.runtime.definition.schemas import aschema_mismatch
from engine.runtime.execution.approvals import APPROVERS_ERROR
from engine.runtime.execution.branches import BranchGroup
from engine.runtime.execution.step import Step
from engine.runtime.journal.signals import Rejected
from engine.values import as_text, parse_json, shorten, to_json


@dataclass
class AgentToolCall:
    """One tool call that a model asked for, and its result or error."""

    entry: dict[str, Any]  # in the assistant's message
    arguments: dict[str, Any] = field(default_factory=dict)
    result: JsonValue = None
    error: str | None = None

    @property
    def name(self) -> str:
        return self.entry["function"]["name"]

    def result_message(self) -> Message:
        """The `tool` message that answers this call."""
        self.entry["function"]["arguments"] = to_json(self.arguments)  # what was really called, after any edit
        text = f"Error: {self.error}" if self.error else as_text(self.result) or "(no output)"
        return {"role": "tool", "tool_call_id": self.entry["id"], "content": text}


def parse_tool_calls(reply: Message, seed: str, before: list[Message]) -> tuple[Message, list[AgentToolCall]]:
    """Parse the tool calls in a model's reply. Returns the reply in a form that any provider accepts, and the calls."""
    taken = {entry["id"] for message in before for entry in message.get("tool_calls", ())}
    calls = []
    for index, entry in enumerate(reply.get("tool_calls", ())):
        id = entry.get("id")
        if not id or id in taken:
            id = hashlib.sha256(f"{seed} {index}".encode()).hexdigest()[:9]  # the only form that Mistral takes
        taken.add(id)
        call = AgentToolCall({**entry, "id": id, "function": {"name": safe_tool_name(entry["function"]["name"])}})
        try:
            call.arguments = _parse_arguments(entry["function"]["arguments"])
        except ValueError as error:
            call.error = f"The arguments must be one JSON object, and what was sent {error}."
        calls.append(call)
    if calls:
        return {
            **reply,
            "content": (reply["content"] or "").strip() or None,
            "tool_calls": [c.entry for c in calls],
        }, calls
    return {**reply, "content": reply["content"] if (reply["content"] or "").strip() else "(no answer)"}, []


def _parse_arguments(text: str) -> dict[str, Any]:
    value = parse_json(text) if text.strip() else None
    if not isinstance(value, dict | None):
        raise ValueError(f"is {shorten(text, 60)}")
    return value or {}


async def execute_tool_calls(
    step: Step, agent: AgentConfig, calls: list[AgentToolCall], tools: dict[str, AgentTool], history: list[Message]
) -> None:
    """Execute a turn's tool calls. Handoffs go last, so that the agent that asked for the others also makes them."""
    scope = step.scope.with_names(caller={"id": agent.id, "messages": [*history]})

    def answer(index: int) -> Any:
        return _execute_call(step.part(f"call {index + 1}", scope=scope), calls[index], tools)

    handoffs = [index for index, call in enumerate(calls) if call.name in tools and tools[call.name].handoff]
    others = sorted(set(range(len(calls))).difference(handoffs))
    await BranchGroup(step.journal, answer, agent.concurrency).run(others)
    is_settled = any(calls[index].error is None and tools[calls[index].name].returns_direct for index in others)
    for index in handoffs:
        calls[index].error = "Not transferred, because another call of this turn came first." if is_settled else None
        is_settled = True
        await answer(index)


async def _execute_call(step: Step, call: AgentToolCall, tools: dict[str, AgentTool]) -> None:
    """Execute one tool call and record its result or error, unless the journal already has that."""
    if not (done := step.recorded("tool_call", "result")):
        began, outcome = time.monotonic(), {}
        try:
            tool = await _find_tool_and_check_args(step, call, tools)
            call.arguments = await approved_arguments(step, tool, call.arguments)
            outcome = {"result": await tool.call(step, call.arguments)}
        except StepError as error:
            if error.type == APPROVERS_ERROR:  # no other call by the model could mend that
                raise
            outcome = {"error": error.message}
        except Rejected as rejection:
            outcome = {"error": describe_rejection(rejection)}
        seconds = round(time.monotonic() - began, 3)
        done = step.record(
            "tool_call", key="result", tool=call.name, arguments=call.arguments, **outcome, seconds=seconds
        )
    call.arguments, call.result, call.error = done["arguments"], done.get("result"), done.get("error")


async def _find_tool_and_check_args(step: Step, call: AgentToolCall, tools: dict[str, AgentTool]) -> AgentTool:
    """The tool that a call names. Raises StepError if there is none, or if the arguments do not fit it."""
    if not (tool := tools.get(call.name)):
        raise StepError("tool", f'There is no tool "{call.name}". The tools are: {", ".join(tools) or "none"}.')
    if call.error:
        raise StepError("tool", call.error)
    if with_file_ids(tool.parameters) != tool.parameters and (ids := possible_ids_in(call.arguments)):
        call.arguments = await _with_file_references(step, call.arguments, ids)
    if (tool.gates or not tool.validates_arguments) and (
        reason := await aschema_mismatch(call.arguments, tool.parameters)
    ):
        raise StepError("tool", f'The arguments do not fit "{call.name}": {reason}.')
    return tool


async def _with_file_references(step: Step, arguments: dict[str, Any], ids: set[str]) -> dict[str, Any]:
    """The arguments with the whole reference for each file's id, so that an approver sees which file it is."""

    async def find() -> JsonValue:
        files = await step.context.connectors.files.find(ids)
        return {id: file.as_json() for id, file in files.items()}

    return expand_ids(arguments, await step.once("files", find, read_only=True))
