"""The `ask` kind, which pauses for a person's answer."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.runtime.definition.fields import MULTILINE, Schema, Template, converted
from engine.runtime.definition.node import Fact, Node
from engine.runtime.definition.schemas import to_schema
from engine.runtime.execution.step import Step
from engine.values import as_text


class Ask(Node):
    """Pause until a person answers a question."""

    icon: ClassVar[str] = "message-circle-question"
    starter: ClassVar[dict[str, JsonValue]] = {"question": "What should happen next?"}
    asks_a_person: ClassVar[bool] = True

    kind: Literal["ask"] = "ask"
    question: Annotated[Template, MULTILINE] = Field(default="{{ input }}", description="What the person is asked.")
    answer_schema: Schema = converted(
        converter=to_schema,
        default=None,
        alias="schema",
        title="Answer",
        description="The schema that an answer must match. It also defines the form.",
    )
    to: Literal["staff", "visitor"] = Field(
        default="staff",
        title="Asked of",
        description="A visitor answers in the flow's shared page. In a run that has no visitor, staff answer.",
    )

    async def run(self, step: Step) -> JsonValue:
        question = as_text(await step.render_once("question", self.question))
        terms = {"to": self.to} if self.to == "visitor" else {}
        return step.interrupt("ask", message=question, value=step.input, schema=self.answer_schema, **terms)["value"]

    def summary(self) -> str:
        return as_text(self.question)

    def facts(self) -> list[Fact]:
        return [Fact("users", "The visitor")] if self.to == "visitor" else []
