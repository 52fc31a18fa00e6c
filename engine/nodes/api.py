"""The `api` kind, which lists or calls the operations of an API that has an OpenAPI description."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue

from engine import limits
from engine.connectors.openapi import connection
from engine.connectors.openapi.operations import Operation
from engine.connectors.openapi.requests import build_request
from engine.errors import Problem, StepError, did_you_mean
from engine.nodes.http.base import AsFile, WebServiceNode
from engine.nodes.http.paging import MaxPages, NextPage, PageItems
from engine.runtime.connectors import HttpRequest
from engine.runtime.definition.fields import ADVANCED, Template
from engine.runtime.execution.step import Step


class Api(WebServiceNode):
    """Call an operation of an API, or give an agent its operations as tools.

    As a step of its own, with one name in `operations`, it calls that with its input as the arguments: parameters by
    name, and the request's body under `body`. Otherwise it lists the operations. A response is treated as `http` does.
    """

    caption: ClassVar[str] = "API"
    icon: ClassVar[str] = "cable"
    starter: ClassVar[dict[str, JsonValue]] = {"api": connection.SAMPLE}

    kind: Literal["api"] = "api"
    api: Annotated[str, connection.ApiConnection.reference()] = Field(title="API", description="An API from Settings.")
    operations: list[str] = Field(default=[], description="The operations to offer. Left empty, all are.")
    next: NextPage = None
    items: PageItems = None
    max_pages: MaxPages = 100
    as_file: AsFile = False
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="If set, a rehearsal returns this instead of sending the request."
    )

    @property
    def server(self) -> str:
        """What an agent's tools are told apart by, if two have one name."""
        return self.api

    async def run(self, step: Step) -> JsonValue:
        if len(self.operations) != 1:
            return await self.own_tools(step)

        async def build() -> HttpRequest:
            api = await self._load_api(step)
            [operation] = await asyncio.to_thread(self._find_operations, api)
            if not isinstance(step.input, dict) and operation.schema["required"]:
                message = f'{self.title} needs an object of arguments for "{operation.id}". Set its "input".'
                raise StepError("api", message, is_permanent=True)
            arguments = step.input if isinstance(step.input, dict) else {}
            request = await asyncio.to_thread(build_request, operation, api.url, api.secret or None, arguments)
            return replace(request, as_file=self.as_file)

        recorded = {"api": self.api, "operation": self.operations[0], "arguments": step.input}
        return await self._call(step, recorded, build, read_only=step.is_contained and await self._is_get(step))

    async def own_tools(self, step: Step) -> list[Any]:
        async def listed() -> list[Any]:
            try:
                api = await self._load_api(step)
            except StepError:
                if not (self._is_sampled(step, read_only=True) and self.operations):
                    raise
                anything = {"type": "object", "properties": {}}  # a rehearsal needs nothing to be set up
                return [{"name": id, "description": "", "parameters": anything} for id in self.operations]
            return [operation.as_tool() for operation in await asyncio.to_thread(self._find_operations, api)]

        return await step.once(f"tools of {self.id}", listed, read_only=True)

    def narrowed_to(self, tool: str) -> Self:
        return self.model_copy(update={"operations": [tool]})

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        if not self.api:
            yield Problem(
                "error",
                "invalid-field",
                self.id,
                f'{self.title} needs an "api". Choose one, or add one in Settings, under APIs.',
            )

    def summary(self) -> str:
        return ", ".join(self.operations) or "All operations"

    async def _is_get(self, step: Step) -> bool:
        if self._is_sampled(step, read_only=True):  # a rehearsal needs nothing to be set up
            return False
        [operation] = await asyncio.to_thread(self._find_operations, await self._load_api(step))
        return operation.method.upper() == "GET"

    async def _load_api(self, step: Step) -> connection.ApiConnection:
        try:
            return await step.connection(connection.ApiConnection, self.api)
        except StepError:
            if self.api != connection.SAMPLE:
                raise
        return await asyncio.to_thread(connection.sample_api)

    def _find_operations(self, api: connection.ApiConnection) -> list[Operation]:
        if not self.operations:
            if api.operation_count > limits.API_TOOLS:
                count = f"{api.operation_count:,} operations, and a model takes at most {limits.API_TOOLS}"
                raise self._error(f'The API "{self.api}" has {count}. Name those that it needs in "operations".')
            return api.operations.search("", limits.API_TOOLS)[0]
        found = api.operations.get(self.operations)
        if (absent := next((id for id in self.operations if id not in found), None)) is not None:
            remedy = did_you_mean(absent, api.operations.ids()) or f" `wayline api list {self.api}` shows them."
            raise self._error(f'The API "{self.api}" has no operation "{absent}".{remedy}')
        return [found[id] for id in dict.fromkeys(self.operations)]

    def _error(self, message: str) -> StepError:
        return StepError("api", message, self.id, is_permanent=True)
