import time
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.nodes.agent.calls import ask_model, rehearse
from engine.nodes.agent.params import Params
from engine.runtime.chat import Answer, Message
from engine.runtime.events import Event
from engine.runtime.fields import ADVANCED, MULTILINE, ModelName, Template
from engine.runtime.node import Node
from engine.runtime.step import Step
from engine.values import as_text


class Agent(Node):
    """Ask a language model, and pass on its answer."""

    icon: ClassVar[str] = "sparkles"

    kind: Literal["agent"] = "agent"
    instructions: Annotated[Template, MULTILINE] = Field(
        default="", description="The system message. The step's input is the user message."
    )
    model: ModelName = Field(default=None, description="Overrides the flow's model.")
    sample: Annotated[Template, MULTILINE] = Field(
        default=None, title="Sample answer", description="What it answers in a rehearsal, which calls no model."
    )
    memory: Annotated[bool, ADVANCED] = Field(default=True, description="It sees its own earlier turns in this run.")
    params: Annotated[Params, ADVANCED] = Field(default_factory=Params, description="Temperature and the like.")

    async def run(self, step: Step) -> JsonValue:
        call = step.recorded("model_call", "turn 1") or await self._call(step, "turn 1")
        return call["messages"][-1]["content"]

    async def _call(self, step: Step, key: str) -> Event:
        instructions = as_text(step.render_once("instructions", self.instructions))
        system = [{"role": "system", "content": instructions}] if instructions else []
        remembers = self.memory and not step.scope.is_fresh
        earlier = step.history.model_calls[step.scope.within, self.id] if remembers else []
        remembered = [message for call in earlier for message in call["messages"]]
        question = {"role": "user", "content": as_text(step.input)}
        began = time.monotonic()
        answer = await self._answer(step, [*system, *remembered, question])
        return step.record(
            "model_call",
            key=key,
            model=answer.model,
            instructions=instructions,
            remembered=len(remembered),
            messages=[question, {"role": "assistant", "content": answer.text}],  # only what this call added
            tokens={"input": answer.input_tokens, "output": answer.output_tokens},
            cost=answer.cost,
            seconds=round(time.monotonic() - began, 3),
        )

    async def _answer(self, step: Step, messages: list[Message]) -> Answer:
        if not step.execution.rehearsal:
            return await ask_model(
                step, self.model or step.scope.model, messages, self.params.model_dump(exclude_none=True)
            )
        if self.sample is None:
            return await rehearse(step, f'(A rehearsed answer from "{self.id}", which has no sample.)')
        return await rehearse(step, as_text(step.render(self.sample)))

    def summary(self) -> str:
        return as_text(self.instructions)

    def calls_model(self) -> bool:
        return True
