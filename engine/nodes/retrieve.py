"""The `retrieve` kind, which searches a collection of documents."""

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, JsonValue

from engine.runtime.definition.fields import ADVANCED, COLLECTION, RERANKER, Template, reject_unsafe_model_name
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step
from engine.values import as_text


class Retrieve(Node):
    """Find the passages of your documents that fit the input.

    The result is a list, best first. Each passage has `text` and `source`, and from a document with pages also `page`.
    """

    icon: ClassVar[str] = "book-open-text"
    span_operation: ClassVar[str | None] = "retrieval"
    starter: ClassVar[dict[str, JsonValue]] = {"collection": "sample-handbook"}

    kind: Literal["retrieve"] = "retrieve"
    collection: Annotated[str, COLLECTION] = Field(description="A collection from Settings.")
    top_k: int = Field(default=4, gt=0, le=100, title="Passages", description="The most passages to return.")
    rerank: Annotated[str | None, AfterValidator(reject_unsafe_model_name), RERANKER] = Field(
        default=None,
        title="Reranking model",
        description="A model from Settings that reads the best 50 passages, and chooses among them.",
    )
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="If set, a rehearsal returns this instead of searching."
    )

    async def run(self, step: Step) -> JsonValue:
        search: dict[str, JsonValue] = {
            "collection": self.collection,
            "query": as_text(step.input),
            "count": self.top_k,
        }
        if self.rerank and not step.is_rehearsal:
            search["rerank"] = self.rerank
        connectors = step.context.connectors
        return await step.effect(
            "request",
            search,
            lambda search, _: connectors.search(**search),
            sample=self.sample,
            final=True,
            read_only=True,
        )

    def summary(self) -> str:
        return f"Top {self.top_k}{', reranked' if self.rerank else ''}"
