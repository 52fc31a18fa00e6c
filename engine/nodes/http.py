from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import quote

from pydantic import Field, JsonValue

from engine import limits
from engine.errors import Problem, StepError
from engine.runtime import templates
from engine.runtime.fields import ADVANCED, MULTILINE, SECRET, TEMPLATE, Template, Templates
from engine.runtime.node import Node
from engine.runtime.outside import Request
from engine.runtime.step import Step
from engine.values import as_text


class Http(Node):
    """Call a web service, and pass on its response.

    A JSON response is parsed. A status of 400 or more fails the step. It may call only public addresses, and those in
    WAYLINE_ALLOW_HOSTS.
    """

    caption: ClassVar[str] = "HTTP"
    icon: ClassVar[str] = "globe"
    starter: ClassVar[dict[str, JsonValue]] = {"url": ""}
    default_timeout: ClassVar[float | None] = limits.HTTP_SECONDS

    kind: Literal["http"] = "http"
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"] = Field(default="GET", description="The verb.")
    url: Annotated[str, TEMPLATE] = Field(title="URL", description="Values put into it are percent-encoded.")
    query: Templates = Field(default={}, description="Added to the URL. A list repeats its name.")
    headers: Templates = Field(default={}, description="Keep keys out of these: use a secret.")
    body: Annotated[Template, MULTILINE] = Field(default=None, description="Text is sent as it is, the rest as JSON.")
    secret: Annotated[str | None, SECRET] = Field(default=None, description="The name of a secret from Settings.")
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="With this, a rehearsal sends nothing, and gives it."
    )

    async def run(self, step: Step) -> JsonValue:
        if step.execution.rehearsal and self.sample is not None:
            return step.render(self.sample)
        parts: dict[str, Any] = step.remember("request", lambda: self._rendered(step))
        headers = {name: as_text(value) for name, value in parts["headers"].items() if value is not None}
        if self.method in ("POST", "PATCH") and "idempotency-key" not in map(str.lower, headers):
            headers["Idempotency-Key"] = step.key  # a request that was in flight at a crash is sent again
        query = [
            (name, as_text(item))
            for name, value in parts["query"].items()
            for item in (value if isinstance(value, list) else [value])
            if item is not None
        ]
        await step.commit()
        return await step.execution.outside.send(
            Request(self.method, parts["url"], query, headers, parts["body"], self.secret)
        )

    def _rendered(self, step: Step) -> JsonValue:
        url = as_text(templates.render(self.url.strip(), step.names(), self._escape))
        return {"url": url, **{name: step.render(getattr(self, name)) for name in ("query", "headers", "body")}}

    def _escape(self, text: str, position: int) -> str:
        if position == 0 and self.url.lstrip().startswith("{{"):  # the address itself, or its beginning
            return text
        if text in (".", ".."):
            raise StepError("http", f'{self.title} will not put "{text}" into its URL, where it would change the path.')
        return quote(text, safe=":")

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        if not self.url.lstrip().lower().startswith(("http://", "https://", "{")):
            yield Problem(
                "error", "invalid-field", self.id, f'{self.title} needs a "url" that begins with https:// or http://.'
            )

    def summary(self) -> str:
        return f"{self.method} {self.url}"
