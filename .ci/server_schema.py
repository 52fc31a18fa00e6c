"""Prints the JSON Schema of what the server sends the browser, from which the browser's types are generated."""

import json
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from typing_extensions import TypedDict

from engine.runtime.journal.event_types import AnyEvent
from engine.services.evaluations import Evaluation, VariantSummary
from engine.services.models import ModelChoices
from studio.editing.inspection import Hints
from studio.editing.variable_tree import Variable
from studio.editing.view_types import DraftView
from studio.states.evaluation import RowView


class Payloads(TypedDict):
    """The roots of the schema. Each type that they reach is exported too."""

    event: AnyEvent
    view: DraftView
    hints: Hints
    variable: Variable
    models: ModelChoices
    evaluation: Evaluation
    variant: VariantSummary
    row: RowView


class WithoutFieldTitles(GenerateJsonSchema):
    """The generator would make a named type of every field that has a title."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


print(json.dumps(TypeAdapter(Payloads).json_schema(schema_generator=WithoutFieldTitles)))
