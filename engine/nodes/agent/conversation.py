"""An agent's step, turn by turn. On a resume this runs from its top, and each finished call is read back."""

from __future__ import annotations

from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from engine.errors import StepError
from engine.nodes.agent import rehearsal
from engine.nodes.agent.calls import Call, answer_calls, read_calls
from engine.nodes.agent.parts import Handoff, Stage
from engine.nodes.agent.review import review
from engine.nodes.agent.toolset import Offer, offers_of, skills_note
from engine.runtime.asking import ask
from engine.runtime.chat import Message, Question, said, spoken
from engine.runtime.events import Event
from engine.runtime.memory import recall
from engine.runtime.step import Step
from engine.values import as_text, shorten, to_json

if TYPE_CHECKING:
    from engine.nodes.agent.node import Agent

_SUMMARISE = "Summarise this conversation for the colleague who takes it over. Keep every fact that they need."


class Conversation:
    """It belongs to `home`, the node where the step began, whichever agent is `active`."""

    def __init__(self, step: Step, home: Agent) -> None:
        self._step, self._home, self._keeps = step, home, not step.scope.is_fresh
        memory = recall(step.history.memories if self._keeps else {}, step.place)
        start: Any = {"active": memory["active"], "skills": memory["skills"]}
        if home.handoffs or home.skills:
            start = step.remember("start", lambda: start)
        self.active = self._agent(start["active"] if home.handoffs else None) or home
        self.skills: list[str] = list(start["skills"])
        self.results: list[JsonValue] = []  # of this step's tool calls
        self._earlier = memory["messages"] if home.memory else []
        self._messages = [said("user", as_text(step.input))]
        self._sent = self._handoffs = self._revisions = 0  # `_sent` counts the messages that are on record
        self._is_replaced = False

    async def hold(self) -> JsonValue:
        if self._home.handoffs:
            self._step.write_state("active", {"active_agent": self.active.id})
        turns = revisions = 0  # of this attempt; a retry or a resume gets fresh ones
        played: set[tuple[str, int]] = set()
        for number in count(1):
            step = self._step.part(f"turn {number}", self.active)
            if turns == self._home.max_turns:
                message = f"{self._home.title} has no answer after {turns} model calls. Raise its max_turns."
                raise StepError("max-turns", message)
            call, offers = await self._ask(step, played)
            is_fresh = call["seq"] > self._step.attempt_began
            turns += is_fresh
            reply, calls = read_calls(call["messages"][-1], step.key, [*self._earlier, *self._messages])
            self._messages.append(reply)
            self._sent = len(self._messages)
            if calls:
                if direct := await self._act(step, calls, offers):
                    return self._finish(direct.result, [said("assistant", as_text(direct.result) or "(nothing)")])
                continue
            value, feedback = await review(step, self.active, call["messages"][-1]["content"] or "")
            if feedback is None:
                return self._finish(value)
            revisions, self._revisions = revisions + is_fresh, self._revisions + 1
            if revisions > self.active.max_revisions:
                message = (
                    f"{self.active.title} gave no answer that passes, in {revisions} tries. The last one: {feedback}"
                )
                raise StepError("checks", message)
            self._messages.append(said("user", f"Your answer was not accepted. {feedback}\nAnswer again, in full."))
        raise AssertionError("count() has no end")

    async def _ask(self, step: Step, played: set[tuple[str, int]]) -> tuple[Event, dict[str, Offer]]:
        agent, call = self.active, step.recorded("model_call", "call")
        stage_name = call.get("stage") if call else self._stage_name()
        stage = agent.stages.get(stage_name or "", Stage())
        offers = await offers_of(self._step, agent, stage, self.skills, self._handoffs < self._home.max_handoffs)
        if call is None:
            instructions = self._instructions(stage)
            system = [said("system", instructions)] if instructions else []
            question = Question(
                agent.model or step.scope.model,
                [*system, *self._earlier, *self._messages],
                agent.params.model_dump(exclude_none=True),
                [offer.for_model() for offer in offers.values()],
                agent.output_schema,
            )
            names = {"results": self.results, "revision": self._revisions}
            sample = partial(rehearsal.reply, step, agent, stage, offers, played, names)
            about = {
                "instructions": instructions,
                "tools": list(offers),
                **({"stage": stage_name} if stage_name else {}),
            }
            call = await ask(step, "call", question, sample, len(self._messages) - self._sent, **about)
        played.update(rehearsal.played_in(agent, call["messages"][-1]) if step.execution.rehearsal else ())
        return call, offers

    def _stage_name(self) -> str | None:
        chosen = self._step.history.state.get(self.active.stage_key)
        return (
            chosen if isinstance(chosen, str) and chosen in self.active.stages else next(iter(self.active.stages), None)
        )

    def _instructions(self, stage: Stage) -> str:
        agent, step = self.active, self._step
        own = (
            step.render(agent.instructions)
            if agent.stages
            else step.render_once(f"instructions {agent.id}", agent.instructions)
        )
        shape = (
            f"Answer with JSON alone. It must fit this schema: {to_json(agent.output_schema)}"
            if agent.output_schema
            else ""
        )
        parts = [as_text(own), as_text(step.render(stage.instructions)), skills_note(step, agent), shape]
        return "\n\n".join(filter(None, parts))

    async def _act(self, step: Step, calls: list[Call], offers: dict[str, Offer]) -> Call | None:
        """Answer every call. Returns the one whose result is the agent's own, if there is one."""
        await answer_calls(step, self.active, calls, offers, spoken([*self._earlier, *self._messages]))
        self._messages += [call.as_message() for call in calls]
        done = [(call, offers[call.name]) for call in calls if call.error is None]
        self.results += [call.result for call, _ in done]
        self.skills += [
            call.arguments["name"]
            for call, offer in done
            if offer.loads_skill and call.arguments["name"] not in self.skills
        ]
        for _, offer in done:
            if offer.handoff:
                await self._hand_over(step, offer.handoff)
        return next((call for call, offer in done if offer.returns_direct), None)

    async def _hand_over(self, step: Step, handoff: Handoff) -> None:
        if handoff.history != "full":
            latest = as_text(self._step.input)
            if handoff.history == "summary":
                latest = f"Summary of the conversation so far: {await self._summary(step)}\n\nLatest message: {latest}"
            self._earlier, self._messages, self._sent, self._is_replaced = [], [said("user", latest)], 0, True
        if not step.recorded("handoff", "handoff"):
            step.record("handoff", key="handoff", to=handoff.to, history=handoff.history)
        step.write_state("active", {"active_agent": handoff.to})
        self.active, self._handoffs = self._agent(handoff.to) or self._home, self._handoffs + 1

    async def _summary(self, step: Step) -> str:
        lines = "\n".join(f"{m['role']}: {m['content']}" for m in (*self._earlier, *self._messages) if m["content"])
        question = Question(self.active.model or step.scope.model, [said("system", _SUMMARISE), said("user", lines)])
        sample = partial(said, "assistant", shorten(lines, 400))
        call = step.recorded("model_call", "summary") or await ask(
            step, "summary", question, sample, 1, instructions=_SUMMARISE
        )
        return call["messages"][-1]["content"] or lines

    def _finish(self, result: JsonValue, closing: list[Message] | None = None) -> JsonValue:
        home, step = self._home, self._step
        if self._keeps and (home.memory or home.handoffs) and not step.recorded("turns", "turns"):
            kept = (
                {"messages": [*self._messages, *(closing or [])], "skills": self.skills}
                if home.memory
                else {"messages": []}
            )
            step.record(
                "turns", key="turns", place=step.place, active=self.active.id, replaces=self._is_replaced, **kept
            )
        return result

    def _agent(self, id: str | None) -> Agent | None:
        node = self._step.scope.graph.node(id or "")
        return node if isinstance(node, type(self._home)) else None
