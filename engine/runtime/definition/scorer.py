"""`Scorer`: how an evaluation grades a flow's output."""

from typing import Annotated

from pydantic import Field

from engine.runtime.definition.converters import to_flow_name
from engine.runtime.definition.fields import ADVANCED, EXPRESSION, FLOW, FlowElement, Schema, converted
from engine.runtime.definition.schemas import to_schema


class Scorer(FlowElement):
    """A grade for each row of an evaluation: a number from 0 to 1, or true or false."""

    name: str = Field(min_length=1, description="Its name in the results, and in a minimum score.")
    score: Annotated[str | None, EXPRESSION] = Field(
        default=None, description="An expression that sees output, input and row."
    )
    flow: Annotated[str | None, FLOW] = converted(
        converter=to_flow_name, default=None, description="A sub-flow as judge. Its input has output, input and row."
    )
    output_schema: Schema = converted(
        converter=to_schema, default=None, description="A JSON Schema that the output must fit."
    )
    label: Annotated[str | None, ADVANCED] = Field(
        default=None, min_length=1, description="The column with the right label, for a confusion matrix."
    )

    @property
    def title(self) -> str:
        """How messages name it."""
        return f'Scorer "{self.name}"'
