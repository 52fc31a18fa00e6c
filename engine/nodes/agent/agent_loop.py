"""The agent loop. On a resume it runs again from the start, and reads each finished call from the journal."""

import asyncio
from functools import partial
from itertools import count
from typing import Any

from pydantic import JsonValue

from engine.errors import StepError
from engine.nodes.agent import rehearsal
from engine.nodes.agent.calls import AgentToolCall, execute_tool_calls, parse_tool_calls
from engine.nodes.agent.config import AgentConfig, Handoff, Stage
from engine.nodes.agent.instructions import current_stage, render_instructions
from engine.nodes.agent.review import review_answer
from engine.nodes.agent.toolset import AgentTool, available_tools
from engine.runtime.chat import Message, ModelRequest, text_message, text_only_messages
from engine.runtime.execution.model_calls import call_model
from engine.runtime.execution.step import Step
from engine.runtime.journal.events import Event
from engine.runtime.journal.memory import get_memory, handoff_marker, visible_messages
from engine.values import as_text, shorten

_SUMMARY_PROMPT = "Summarise this conversation for the colleague who takes it over. Keep every fact that they need."


class AgentLoop:
    """Runs one step of an agent: it calls the model, executes tool calls and checks answers until one passes.

    The conversation belongs to `owner`, the node where the step began, whichever agent is `active`.
    """

    def __init__(self, step: Step, owner: AgentConfig) -> None:
        self._step, self._owner, self._uses_memory = step, owner, not step.scope.is_fresh
        memory = get_memory(step.history.memories if self._uses_memory else {}, step.place)
        start: Any = {"active": memory["active"], "skills": memory["skills"]}
        if owner.handoffs or owner.skills:
            start = step.memoize("start", lambda: start)
        self.active = self._find_agent(start["active"] if owner.handoffs else None) or owner
        self.skills: list[str] = list(start["skills"])
        self.results: list[JsonValue] = []  # of this step's tool calls
        self._remembered, self._messages = memory["messages"], [text_message("user", as_text(step.input))]
        self._unrecorded = 1  # how many of the messages no recorded call holds yet
        self._handoffs = self._revisions = 0

    async def run(self) -> JsonValue:
        """Take turns until there is an answer that passes, and return it."""
        if self._owner.handoffs:
            self._step.write_state("active", {"active_agent": self.active.id})
        turns = revisions = 0  # of this attempt; a retry or a resume gets fresh ones
        used_samples: set[tuple[str, int]] = set()
        for number in count(1):
            step = self._step.part(f"turn {number}", self.active)
            if turns == self._owner.max_turns:
                message = f"{self._owner.title} has no answer after {turns} model calls. Raise its max_turns."
                raise StepError("max-turns", message)
            call, tools = await self._call_model(step, used_samples)
            is_fresh = call["seq"] > self._step.attempt_seq
            turns += is_fresh
            reply, calls = parse_tool_calls(call["messages"][-1], step.key, [*self._remembered, *self._messages])
            self._messages.append(reply)
            self._unrecorded = len(calls) or 1  # their answers, or feedback
            if calls:
                if direct := await self._run_tool_calls(step, calls, tools):
                    return self._save_memory_and_return(
                        direct.result, text_message("assistant", as_text(direct.result) or "(nothing)")
                    )
                continue
            value, feedback = await review_answer(step, self.active, call["messages"][-1]["content"] or "")
            if feedback is None:
                return self._save_memory_and_return(value)
            revisions, self._revisions = revisions + is_fresh, self._revisions + 1
            if revisions > self.active.max_revisions:
                message = (
                    f"{self.active.title} gave no answer that passes, in {revisions} tries. The last one: {feedback}"
                )
                raise StepError("checks", message)
            self._messages.append(
                text_message("user", f"Your answer was not accepted. {feedback}\nAnswer again, in full.")
            )
        raise AssertionError("count() has no end")

    async def _call_model(self, step: Step, used_samples: set[tuple[str, int]]) -> tuple[Event, dict[str, AgentTool]]:
        """Make this turn's model call, unless it is recorded. Returns its event, and the tools that were offered."""
        agent, call = self.active, step.recorded("model_call", "call")
        stage_name = call.get("stage") if call else current_stage(step, agent)
        stage = agent.stages.get(stage_name or "", Stage())
        may_hand_off, offered = self._handoffs < self._owner.max_handoffs, call.get("tools") if call else None
        tools = await available_tools(self._step, agent, stage, self.skills, may_hand_off, offered)
        if call is None:
            instructions = await render_instructions(self._step, agent, stage)
            system = [text_message("system", instructions)] if instructions else []
            request = ModelRequest(
                agent.model or step.scope.model,
                [*system, *self._visible_messages()],
                agent.params.for_request(),
                [tool.definition() for tool in tools.values()],
                agent.output_schema,
                current=len(visible_messages(self._messages)),
            )
            names = {"results": list(self.results), "revision": self._revisions + step.scope.revision}
            sample = partial(rehearsal.sample_reply, step, agent, stage, tools, used_samples, names)
            about = {"instructions": instructions, "tools": list(tools), "stage": stage_name}
            call = await call_model(step, "call", request, sample, self._unrecorded, **about)
        used_samples.update(rehearsal.used_sample_call_keys(agent, call["messages"][-1]) if step.is_rehearsal else ())
        return call, tools

    async def _run_tool_calls(
        self, step: Step, calls: list[AgentToolCall], tools: dict[str, AgentTool]
    ) -> AgentToolCall | None:
        """Execute a turn's tool calls. Returns the one whose result is the agent's own, if there is one."""
        await execute_tool_calls(step, self.active, calls, tools, text_only_messages(self._visible_messages()))
        self._messages += [call.result_message() for call in calls]
        done = [(call, tools[call.name]) for call in calls if call.error is None]
        self.results += [call.result for call, _ in done]
        self.skills += [
            call.arguments["name"]
            for call, tool in done
            if tool.loads_skill and call.arguments["name"] not in self.skills
        ]
        for _, tool in done:
            if tool.handoff:
                await self._hand_off(step, tool.handoff)
        return next((call for call, tool in done if tool.returns_direct), None)

    async def _hand_off(self, step: Step, handoff: Handoff) -> None:
        """Make another agent the active one, with as much of the history as the handoff allows."""
        opening = None if handoff.history == "full" else as_text(self._step.input)
        if handoff.history == "summary":
            summary = await self._summarise_history(step)
            opening = f"Summary of the conversation so far: {summary}\n\nLatest message: {opening}"
        self._messages.append(handoff_marker(opening))
        self._unrecorded = self._unrecorded if opening is None else 1
        if not step.recorded("handoff", "handoff"):
            step.record("handoff", key="handoff", to=handoff.to, history=handoff.history)
        step.write_state("active", {"active_agent": handoff.to})
        self.active, self._handoffs = self._find_agent(handoff.to) or self._owner, self._handoffs + 1

    async def _summarise_history(self, step: Step) -> str:
        """Have the model summarise the conversation, for a handoff."""
        lines = "\n".join(f"{m['role']}: {m['content']}" for m in self._visible_messages() if m["content"])
        request = ModelRequest(
            self.active.model or step.scope.model,
            [text_message("system", _SUMMARY_PROMPT), text_message("user", lines)],
        )
        sample = partial(asyncio.sleep, 0, text_message("assistant", shorten(lines, 400)))
        call = step.recorded("model_call", "summary") or await call_model(
            step, "summary", request, sample, 1, instructions=_SUMMARY_PROMPT
        )
        return call["messages"][-1]["content"] or lines

    def _save_memory_and_return(self, result: JsonValue, *closing: Message) -> JsonValue:
        """Save the step's messages to the agent's memory, and return the result."""
        owner, step = self._owner, self._step
        if self._uses_memory and (owner.memory or owner.handoffs) and not step.recorded("turns", "turns"):
            kept = {"messages": [*self._messages, *closing], "skills": self.skills, "active": self.active.id}
            step.record("turns", key="turns", place=step.place, **kept)
        return result

    def _visible_messages(self) -> list[Message]:
        return visible_messages([*(self._remembered if self.active.memory else []), *self._messages])

    def _find_agent(self, id: str | None) -> AgentConfig | None:
        node = self._step.scope.graph.node(id or "")
        return node if isinstance(node, AgentConfig) else None
