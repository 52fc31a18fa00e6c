"""The `index` kind, which adds a document to a collection."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, JsonValue

from engine.errors import StepError
from engine.files import File, as_reference, references_in
from engine.runtime.definition.fields import ADVANCED, TEMPLATE, Template, reject_unsafe_collection_name
from engine.runtime.definition.node import Fact, Node
from engine.runtime.execution.step import Step
from engine.values import as_text


class Index(Node):
    """Add a file or a text to a collection, so that Retrieve finds it.

    It replaces the document of the same source. The result has `collection`, `source` and the number of `passages`.
    """

    icon: ClassVar[str] = "book-plus"
    starter: ClassVar[dict[str, JsonValue]] = {"collection": "documents"}
    has_effects: ClassVar[bool] = True

    kind: Literal["index"] = "index"
    collection: Annotated[str, AfterValidator(reject_unsafe_collection_name)] = Field(
        description="Its name. It is created if there is none."
    )
    source: Annotated[str | None, TEMPLATE] = Field(
        default=None, description="The document's name. Left out, it is the file's."
    )
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="The result in a rehearsal, which never changes the collection."
    )

    async def run(self, step: Step) -> JsonValue:
        source = await step.render_once("source", self.source)
        source = "" if source is None else as_text(source).strip()
        if step.is_rehearsal and self.sample is None:
            name = (as_reference(step.input) or {}).get("name", "")
            return {"collection": self.collection, "source": source or name, "passages": 1}

        async def add(_request: JsonValue, _key: str) -> JsonValue:
            file = await self._as_file(step, has_source=bool(source))
            passages = await step.context.connectors.add_document(self.collection, source or file.name, file)
            return {"collection": self.collection, "source": source or file.name, "passages": passages}

        request: JsonValue = {"collection": self.collection, "source": source, "content": step.input}
        return await step.effect("request", request, add, sample=self.sample, final=True)

    async def _as_file(self, step: Step, has_source: bool) -> File:
        if as_reference(step.input):
            return await step.open_file(step.input)
        if any(references_in(step.input)):
            remedy = 'Set its "input" to the file, or use a Map for several.'
            raise StepError("index", f"{self.title} was given a value with files in it. {remedy}", is_permanent=True)
        if not has_source:
            message = f'{self.title} was given a text, which has no name. Set its "source".'
            raise StepError("index", message, is_permanent=True)
        return File("text.md", "" if step.input is None else as_text(step.input).replace("\0", ""))

    def summary(self) -> str:
        return f"As {self.source}" if self.source else ""

    def facts(self) -> list[Fact]:
        return [Fact("book-open-text", self.collection)]
