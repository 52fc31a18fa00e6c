"""The base of the kinds that call a web service: their effects, their files and their pages."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, JsonValue

from engine import limits
from engine.connectors.http.bodies import MULTIPART, field_values, holds_file
from engine.errors import StepError
from engine.files import File, is_reference
from engine.files.names import bare_media_type
from engine.nodes.http.paging import PageLink, link_after, request_for_page
from engine.runtime.connectors import HttpRequest
from engine.runtime.definition.fields import ADVANCED
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step
from engine.templates import rendering
from engine.values import TOO_LARGE, shorten, size_of, to_json

BuildRequest = Callable[[], Awaitable[HttpRequest]]
AsFile = Annotated[
    bool, ADVANCED, Field(title="As a file", description="Gives a file even if the response is text, such as a CSV.")
]


class WebServiceNode(Node):
    """A node that sends a request, or one for each page."""

    has_effects: ClassVar[bool] = True
    default_timeout: ClassVar[float | None] = limits.HTTP_SECONDS

    if TYPE_CHECKING:  # each kind declares these after its own fields, which is their place in its form
        next: str | None = None
        items: str | None = None
        max_pages: int = 100
        sample: JsonValue = None

    def time_limit(self) -> float | None:
        """The seconds that one attempt may take. With paging, the default is a limit on each page."""
        return self.timeout if self.next else super().time_limit()

    def output_variables(self, step: Step, result: JsonValue) -> dict[str, JsonValue]:
        """`response` is the last page's. A sample has an empty one."""
        response, number = {"status": 200, "headers": {}, "links": {}, "body": result}, 0
        while page := step.recorded("effect", f"page {(number := number + 1)}"):
            response = page["result"]
        return {"response": response}

    def _is_sampled(self, step: Step, *, read_only: bool) -> bool:
        return self.sample is not None and (step.is_rehearsal or not (read_only or step.may_act))

    async def _call(self, step: Step, recorded: Any, build: BuildRequest, *, read_only: bool) -> JsonValue:
        """The step's result. `recorded` stands for the request in a saved test, and `build` makes it in an effect.

        A response's status and headers are recorded only if the node reads them.
        """
        if self._is_sampled(step, read_only=read_only) or not (self.next or self.items or await self._reads_response()):

            async def fetch_body(_recorded: JsonValue, key: str) -> JsonValue:
                return (await _send(step, await build(), key))["body"]

            return await step.effect(
                "request", recorded, fetch_body, sample=self.sample, final=True, read_only=read_only
            )
        fetch_page = partial(self._fetch_page, step, recorded, build, read_only)
        if self.next or self.items:
            return await self._collect_items(step, fetch_page)
        return (await fetch_page(1, {}))["body"]

    async def _collect_items(self, step: Step, fetch_page: Callable[[int, PageLink], Awaitable[Any]]) -> JsonValue:
        collected: list[JsonValue] = []
        link, size = {}, 0
        for number in range(1, self.max_pages + 1):
            response = await fetch_page(number, link)
            collected += (items := await self._items_of(step, number, response))
            if (size := size + size_of(items)) > limits.VALUE_BYTES:
                message = f'The list that {self.title} collects {TOO_LARGE}. Ask for less, or keep less with "items".'
                raise StepError("http", message, is_permanent=True)
            link = await step.amemoize(f"after page {number}", partial(self._next_link, step, number, response, link))
            if link is None:
                return collected
        message = f"{self.title} has more than {self.max_pages:,} pages. Raise its max_pages, or ask for less."
        raise StepError("http", f'{message} On the last page, "next" must give nothing.', is_permanent=True)

    async def _fetch_page(
        self, step: Step, recorded: Any, build: BuildRequest, read_only: bool, number: int, link: PageLink
    ) -> Any:
        """One page's response. Each is an effect of its own, so a resume or a retry goes on where it stopped."""

        async def fetch(_recorded: JsonValue, key: str) -> JsonValue:
            try:
                async with asyncio.timeout(None if self.time_limit() else limits.HTTP_SECONDS):
                    return await _send(step, request_for_page(await build(), link), key)
            except TimeoutError:
                message = f"{self.title} timed out after {limits.HTTP_SECONDS} s on page {number}."
                raise StepError("timeout", f"{message} Give it a timeout, if that is too short.") from None

        request = recorded | ({"page": link} if link else {})
        return await step.effect(f"page {number}", request, fetch, read_only=read_only)

    async def _items_of(self, step: Step, number: int, response: Any) -> list[JsonValue]:
        template = rendering.as_template(self.items or "response.body")
        items = await step.arender(template, response=response, page=number)
        if not isinstance(items, list | None):
            message = f"Page {number} of {self.title} is not a list, but {shorten(to_json(items))}."
            raise StepError("http", f'{message} Set "items" to its list, as in response.body.data.', is_permanent=True)
        return items or []

    async def _next_link(self, step: Step, number: int, response: Any, link: PageLink) -> PageLink | None:
        if not self.next:
            return None
        response = response | {"links": {"next": None} | response["links"]}  # the last page has none
        found = await step.arender(rendering.as_template(self.next), response=response, page=number)
        return link_after(link, found, self.title)

    async def _reads_response(self) -> bool:
        sources = [source for source in rendering.strings_with_tags(self.output) if "response" in source]
        return bool(sources) and await asyncio.to_thread(any, map(_reads_response, sources))


@lru_cache(maxsize=256)
def _reads_response(source: str) -> bool:
    return any(name.partition(".")[0] == "response" for name in rendering.names_in(source))


async def _send(step: Step, request: HttpRequest, key: str) -> dict[str, JsonValue]:
    """Send a request with its files, and store the file that comes back. Call this inside an effect."""
    needs_key = request.method in ("POST", "PATCH") and request.header("idempotency-key") is None
    headers = request.headers | {"Idempotency-Key": key} if needs_key else request.headers
    request = replace(request, headers=headers, body=await _with_open_files(step, request))
    response = await step.context.connectors.send_http(request)
    return vars(response) | ({"body": await step.save_files(response.body)} if isinstance(response.body, File) else {})


async def _with_open_files(step: Step, request: HttpRequest) -> Any:
    """The body, with a File in place of a reference that is all of it, or a field of a multipart form."""

    async def opened(value: JsonValue) -> JsonValue | File:
        return await step.open_file(value) if is_reference(value) else value

    body, is_multipart = request.body, bare_media_type(request.header("content-type") or "") == MULTIPART
    if is_multipart and isinstance(body, dict) and holds_file(body):
        return {name: [await opened(item) for item in field_values(value)] for name, value in body.items()}
    return await opened(body)
