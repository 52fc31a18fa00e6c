"""The `http` kind, which calls a web service."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.connectors.http.bodies import FORM, MULTIPART, holds_file
from engine.connectors.http.connection import Secret
from engine.errors import Problem, StepError
from engine.files import is_reference
from engine.files.names import bare_media_type
from engine.nodes.http.base import AsFile, WebServiceNode
from engine.nodes.http.paging import MaxPages, NextPage, PageItems
from engine.redaction import REMOVED_SECRET
from engine.runtime.connectors import HttpRequest
from engine.runtime.definition.fields import ADVANCED, MULTILINE, TEMPLATE, Template, Templates
from engine.runtime.definition.node import Fact
from engine.runtime.execution.step import Step
from engine.templates import rendering
from engine.templates.contexts import LIKE_JSON, Syntax, form_syntax
from engine.text import declared_charset
from engine.values import as_text, size_of, to_form_pairs

_HEADER_BYTES = 1_000_000
_NO_PARTS = {"url": "", "query": {}, "headers": {}, "body": None}


class Http(WebServiceNode):
    """Call a web service, and pass on its response.

    A JSON response is parsed, and a binary one is a file. Its `output` also sees `response.status`, `response.headers`
    and `response.links`. A status of 400 or more fails the step. It may call only public addresses, and those in
    WAYLINE_ALLOW_HOSTS.
    """

    caption: ClassVar[str] = "HTTP"
    icon: ClassVar[str] = "globe"
    starter: ClassVar[dict[str, JsonValue]] = {"url": ""}

    kind: Literal["http"] = "http"
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] = Field(
        default="GET", description="The HTTP method."
    )
    url: Annotated[str, TEMPLATE] = Field(title="URL", description="Values put into it are percent-encoded.")
    query: Templates = Field(default={}, description="Added to the URL. A list repeats its name.")
    headers: Templates = Field(default={}, description="Keep keys out of these: use a secret.")
    body: Annotated[Template, MULTILINE] = Field(
        default=None,
        description="An object is sent as JSON, or as the Content-Type header says. In text, values are escaped. "
        "A file is sent as it is.",
    )
    form: Annotated[dict[str, JsonValue] | str, TEMPLATE] = Field(
        default={}, description="Fields to send in place of a body. They may be files."
    )
    secret: Annotated[str | None, Secret.reference()] = Field(
        default=None, description="The name of a secret from Settings."
    )
    next: NextPage = None
    items: PageItems = None
    max_pages: MaxPages = 100
    as_file: AsFile = False
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="If set, a rehearsal returns this instead of sending the request."
    )

    async def run(self, step: Step) -> JsonValue:
        # A rehearsal may lack the values that the request is made of.
        is_get = self.method == "GET"
        is_sampled = self._is_sampled(step, read_only=is_get)
        parts: Any = _NO_PARTS if is_sampled else await step.amemoize("request", lambda: self.render_request(step))
        headers = {name: as_text(value) for name, value in parts["headers"].items() if value is not None}
        query = to_form_pairs(parts["query"])
        request = HttpRequest(self.method, parts["url"], query, headers, parts["body"], self.secret, self.as_file)

        async def build() -> HttpRequest:
            return request

        return await self._call(step, request.as_json(), build, read_only=is_get)

    async def render_request(self, step: Step) -> JsonValue:
        """Render the request's parts. Each value is escaped for its context, so that it stays one value."""

        async def render(template: JsonValue, syntax: Syntax) -> JsonValue:
            return await rendering.arender(template, step.variables(), syntax if isinstance(template, str) else "text")

        if REMOVED_SECRET.search(str([self.url, self.query, self.headers, self.body, self.form])):
            message = f"{self.title} sent nothing, since a key in it was not copied from Dify. Give it a secret."
            raise StepError("http", message, is_permanent=True)
        url, query = as_text(await render(self.url.strip(), "url")), await step.arender(self.query)
        headers: dict[str, JsonValue] = {}
        for name, template in self.headers.items():
            headers[name] = await render(template, _syntax_of_header(name, template))
            if sum(map(size_of, headers.values())) > _HEADER_BYTES:
                raise StepError("http", f"{self.title} has over {_HEADER_BYTES:,} bytes of headers. Use the body.")
        type_header = next((name for name in headers if name.lower() == "content-type"), "Content-Type")
        content_type = as_text(headers.get(type_header) or "")
        if self.form:
            body = await self._render_form(step)
            fitting = (MULTIPART,) if holds_file(body) else (FORM, MULTIPART)
            headers[type_header] = content_type if bare_media_type(content_type) in fitting else fitting[0]
        else:
            body = await render(self.body, _syntax_of_body(content_type, self.body))
        return {"url": url, "query": query, "headers": headers, "body": body}

    async def _render_form(self, step: Step) -> dict[str, JsonValue]:
        form = await step.arender(self.form)
        if isinstance(form, dict) and not is_reference(form):
            return form
        message = f'The "form" of {self.title} needs names. Make it an object, such as {{"file": "{{{{ input }}}}"}}.'
        raise StepError("http", message, is_permanent=True)

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        is_relative = self.secret and self.url.lstrip()[:1] in ("", "/", "?")  # to a secret that is a URL
        if not (is_relative or self.url.lstrip().lower().startswith(("http://", "https://", "{"))):
            yield Problem(
                "error", "invalid-field", self.id, f'{self.title} needs a "url" that begins with https:// or http://.'
            )
        if self.form and self.body is not None:
            yield Problem("error", "invalid-field", self.id, f'{self.title} has a "form" and a "body". Remove one.')

    def summary(self) -> str:
        return _host_and_path(self.url)[1]

    def facts(self) -> list[Fact]:
        request = Fact("", f"{self.method} {_host_and_path(self.url)[0]}")
        return [request, *([Fact("key-round", self.secret)] if self.secret else [])]


def _host_and_path(url: str) -> tuple[str, str]:
    """A URL's template without its scheme, credentials and query. It may be no valid URL until it is rendered."""
    found = re.match(r"(?:\w+://)?(?:[^/?#]*@)?((?:\{\{[^{}]*\}\}|[^/?#])*)([^?#]*)", url.strip())
    assert found, "every part is optional"
    return found[1], found[2].rstrip("/")


def _syntax_of_header(name: str, template: JsonValue) -> Syntax:
    return "cookie" if name.lower() == "cookie" else "json" if _looks_like_json(template) else "header"


def _syntax_of_body(content_type: str, template: JsonValue) -> Syntax:
    media_type = bare_media_type(content_type)
    if "json" in media_type or (not media_type and _looks_like_json(template)):
        return "json"
    if media_type.endswith("urlencoded"):
        return form_syntax(declared_charset(content_type) or "utf-8")
    return "xml" if media_type.endswith("xml") else "text"


def _looks_like_json(template: JsonValue) -> bool:
    return isinstance(template, str) and LIKE_JSON.match(template) is not None
