"""The connection type for APIs that have an OpenAPI description."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator

from engine.connections import Connection
from engine.connectors.http.connection import Secret
from engine.connectors.http.urls import origin_of
from engine.connectors.openapi.operations import Operation, OperationIndex, OperationList
from engine.errors import StepError, WaylineError
from engine.files import File, as_reference
from engine.files.file import ID_KEY
from engine.runtime.connectors import HttpRequest
from engine.settings import Settings
from engine.values import pluralize

SAMPLE = "sample-weather"
DescriptionSource = File | str  # a file, its URL, or the id of an upload


class ApiConnection(Connection):
    """An API node calls the operations of an OpenAPI description, or gives them to an agent as tools."""

    type_name = "api"
    noun = "API"
    icon = "cable"
    samples = (SAMPLE,)

    url: str = ""  # that each operation's path is added to
    secret: str = ""  # a name
    title: str = ""
    operation_count: int = 0
    external_references: int = 0

    _source: DescriptionSource | None = None
    _operations: OperationIndex | None = None

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        if url and not (re.fullmatch(r"https?://[^\s@?#{}]+", url) and origin_of(url)):
            raise WaylineError("Write the base URL like https://api.example.com/v1. A key belongs in a secret.")
        return url.rstrip("/")

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, name: str) -> str:
        return name and Secret.check_name(name)

    @classmethod
    def create(cls, name: str, source: DescriptionSource, url: str = "", secret: str = "") -> Self:
        """One whose description is read when it is saved."""
        api = cls(name=name, url=url, secret=secret)
        api._source = source
        return api

    @classmethod
    def forms(cls) -> Mapping[str, type[Connection.Form]]:
        return {"url": _DescriptionUrlForm, "file": _DescriptionFileForm}

    @property
    def source(self) -> DescriptionSource | None:
        """Where its description is, until that has been read."""
        return self._source

    @property
    def operations(self) -> OperationIndex:
        return self._operations or OperationList([])

    def with_operations(self, operations: OperationIndex) -> Self:
        api = self.model_copy()
        api._source, api._operations = None, operations
        return api

    async def test(self) -> str:
        """Ask whether its server answers. No operation is called, and no secret is sent."""
        from engine.connectors.http.client import send
        from engine.connectors.http.statuses import StatusError

        try:
            await send(HttpRequest("HEAD", self.url, [], {}, None, None), lambda _: None, Settings().allowed_hosts)
        except StepError as error:
            if not isinstance(error, StatusError):  # few APIs have anything at their base URL
                raise WaylineError(error.message) from None
        return "Its server answered. No operation was called."

    def summary(self) -> str:
        count = pluralize(self.operation_count, "operation")
        parts = [
            self.title,
            f"{count} at {self.url}" + (f', with the secret "{self.secret}"' if self.secret else ""),
            f"References to other files, which are left out: {n:,}" if (n := self.external_references) else "",
        ]
        return " · ".join(filter(None, parts))

    def audit_detail(self) -> str:
        return f"{self.url} {self.secret}".strip()


@cache
def sample_api() -> ApiConnection:
    """The API that needs no set-up. It blocks."""
    from engine.connectors.openapi.description import read_description

    found = read_description(Path(__file__).with_name("sample-weather.yaml").read_bytes())
    api = ApiConnection(name=SAMPLE, url=found.server, title=found.title, operation_count=len(found.operations))
    return api.with_operations(OperationList([Operation.from_json(text) for text in found.operations]))


_Name = Annotated[str, Field(examples=["crm"])]
_SecretName = Annotated[str, Field(description="If it asks for a key: the name of one of the secrets.")]
_BaseUrl = Annotated[str, Field(title="Base URL", description="If it is not the description's first server.")]


class _DescriptionUrlForm(Connection.Form):
    """The form for a description on the web. No form takes a path, so a request cannot have a file here read."""

    caption = "From a URL"

    name: _Name
    description: str = Field(title="OpenAPI description", examples=["https://example.com/openapi.json"])
    secret: _SecretName = ""
    url: _BaseUrl = ""

    def to_connection(self) -> ApiConnection:
        if not self.description.startswith(("http://", "https://")):
            raise WaylineError("Enter the description's http:// or https:// address, or upload its file.")
        return ApiConnection.create(self.name, self.description, self.url, self.secret)


class _DescriptionFileForm(Connection.Form):
    """The form for a description that has been uploaded."""

    caption = "From a file"

    name: _Name
    file: str = Field(title="OpenAPI description", description="JSON or YAML.", json_schema_extra={"format": "file"})
    secret: _SecretName = ""
    url: _BaseUrl = ""

    @field_validator("file", mode="before")
    @classmethod
    def _to_id(cls, file: Any) -> str:
        if not (reference := as_reference(file)):
            raise ValueError("Upload the file, and give its reference")
        return reference[ID_KEY]

    def to_connection(self) -> ApiConnection:
        return ApiConnection.create(self.name, self.file, self.url, self.secret)
