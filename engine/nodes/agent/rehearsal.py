"""What an agent says in place of a model: its sample calls, one to a turn, and then its sample answer."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from engine.nodes.agent.parts import Stage
from engine.nodes.agent.toolset import tool_name
from engine.runtime import templates
from engine.runtime.chat import Message, said
from engine.runtime.step import Step
from engine.values import as_text, to_json

if TYPE_CHECKING:
    from engine.nodes.agent.node import Agent


async def reply(
    step: Step, agent: Agent, stage: Stage, offered: Collection[str], played: set[tuple[str, int]], more: dict[str, Any]
) -> Message:
    names = step.names() | more
    for index, call in enumerate(agent.sample_calls):
        is_due = (agent.id, index) not in played and tool_name(call.tool) in offered
        if is_due and (not call.when or await templates.holds(call.when, names)):
            function = {"name": call.tool, "arguments": to_json(await templates.arender(call.args, names))}
            entry = {"id": f"sample_{index}", "type": "function", "function": function}
            return {"role": "assistant", "content": None, "tool_calls": [entry]}
    sample = agent.sample if stage.sample is None else stage.sample
    if sample is None:
        return said("assistant", f'(A rehearsed answer from "{agent.id}", which has no sample.)')
    return said("assistant", as_text(await templates.arender(sample, names)))


def played_in(agent: Agent, reply: Message) -> list[tuple[str, int]]:
    return [(agent.id, int(entry["id"].removeprefix("sample_"))) for entry in reply.get("tool_calls", ())]
