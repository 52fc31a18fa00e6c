"""The `mcp` kind, which lists or calls the tools of an MCP server."""

from collections.abc import Awaitable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue

from engine import limits
from engine.connectors.mcp.connection import McpServer
from engine.errors import StepError
from engine.runtime.definition.fields import ADVANCED, Template
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step


class Mcp(Node):
    """Give an agent the tools of an MCP server.

    As a step of its own, with one name in `tools`, it calls that tool with its input as the arguments. Otherwise it
    lists the tools.
    """

    caption: ClassVar[str] = "MCP"
    icon: ClassVar[str] = "plug"
    starter: ClassVar[dict[str, JsonValue]] = {"server": "sample-clock"}
    has_effects: ClassVar[bool] = True
    default_timeout: ClassVar[float | None] = limits.TOOL_SECONDS

    kind: Literal["mcp"] = "mcp"
    server: Annotated[str, McpServer.reference()] = Field(description="A server from Settings.")
    tools: list[str] = Field(default=[], description="The tools to offer. Left empty, all are.")
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="If set, a rehearsal returns this instead of calling the tool."
    )

    async def run(self, step: Step) -> JsonValue:
        if len(self.tools) != 1:
            return await self.own_tools(step)
        if not isinstance(step.input, dict):
            raise StepError("mcp", f'{self.title} needs an object of arguments for "{self.tools[0]}". Set its "input".')
        call: JsonValue = {"server": self.server, "tool": self.tools[0], "arguments": step.input}
        connectors = step.context.connectors
        is_sampled = step.is_rehearsal and self.sample is not None  # which needs no server
        reads = (
            step.is_contained and not is_sampled and await connectors.is_mcp_tool_read_only(self.server, *self.tools)
        )

        def send(call: Any, _key: str) -> Awaitable[JsonValue]:
            return connectors.call_mcp_tool(**call)

        return await step.effect("request", call, send, sample=self.sample, final=True, read_only=reads)

    async def own_tools(self, step: Step) -> list[Any]:
        async def listed() -> list[Any]:
            tools = await step.context.connectors.list_mcp_tools(self.server)
            names = [tool["name"] for tool in tools]
            if absent := ", ".join(name for name in self.tools if name not in names):
                raise StepError(
                    "mcp", f'The server "{self.server}" has no tool {absent}. It has: {", ".join(names)}.', self.id
                )
            return [tool for tool in tools if not self.tools or tool["name"] in self.tools]

        return await step.once(f"tools of {self.id}", listed, read_only=True)

    def narrowed_to(self, tool: str) -> Self:
        return self.model_copy(update={"tools": [tool]})

    def summary(self) -> str:
        return ", ".join(self.tools) or "All tools"
