"""The `flow` kind, which runs a sub-flow."""

from typing import Annotated, ClassVar, Literal

from pydantic import JsonValue

from engine.errors import StepError
from engine.runtime.definition.converters import to_flow_name
from engine.runtime.definition.fields import FLOW, converted
from engine.runtime.definition.node import Node
from engine.runtime.definition.schemas import aschema_mismatch
from engine.runtime.execution.step import Step


class SubFlow(Node):
    """Run another flow as one step.

    It has its own `nodes`, and shares the run's `state`. Its own initial state fills in any missing variables.
    """

    caption: ClassVar[str] = "Sub-flow"
    icon: ClassVar[str] = "workflow"
    only_combines: ClassVar[bool] = True
    starter: ClassVar[dict[str, JsonValue]] = {"flow": ""}

    kind: Literal["flow"] = "flow"
    flow: Annotated[str, FLOW] = converted(
        converter=to_flow_name, description="One of this file's sub-flows. A saved flow is copied in."
    )

    async def run(self, step: Step) -> JsonValue:
        from engine.runtime.execution.graph_executor import GraphExecutor  # networkx is slow to import

        graph = step.scope.graph.sub_flow(self.flow)
        assert graph, "the checks have seen to this"
        if reason := await aschema_mismatch(step.input, graph.input_schema):
            raise StepError("value", f'{self.title} got an input that "{self.flow}" does not take: {reason}.')
        step.write_state(
            "defaults", {key: value for key, value in graph.state.items() if key not in step.history.state}
        )
        return await GraphExecutor(
            step.context, step.scope.for_flow(graph, self.id, step.path), step.input, step.path
        ).run()

    def summary(self) -> str:
        return self.flow
