"""The `file` kind, which makes a file."""

import asyncio
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import Field, JsonValue

from engine.documents.formats import extension_of
from engine.documents.writing import TABLE_EXTENSIONS, check_writable, make_file
from engine.errors import Problem, StepError, StoreError, WaylineError
from engine.files import File, is_reference
from engine.files.names import BINARY, media_type_of, safe_name
from engine.runtime.definition.fields import MULTILINE, TEMPLATE, Template
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step
from engine.templates import rendering
from engine.templates.contexts import LIKE_JSON, Syntax
from engine.values import as_text

_MARKUP = ("html", "htm", "xhtml", "xml", "svg")


class MakeFile(Node):
    """Make a text, CSV or Excel file, to download, attach or send.

    Rows become a table if the name ends in .csv, .tsv or .xlsx. A text is written as it is, and any other value as
    JSON. A file gets the new name.
    """

    caption: ClassVar[str] = "File"
    icon: ClassVar[str] = "file-output"
    starter: ClassVar[dict[str, JsonValue]] = {"name": "result.txt"}

    kind: Literal["file"] = "file"
    name: Annotated[str, TEMPLATE] = Field(
        min_length=1, title="File name", description="Its extension decides the format."
    )
    content: Annotated[Template, MULTILINE] = Field(
        default=None, description="The default is the input. In CSV, HTML, XML and JSON, values are escaped."
    )

    async def run(self, step: Step) -> JsonValue:
        # A slash is more often part of a value, as in "2030/01", than a folder.
        name = safe_name(as_text(await step.arender(self.name)).replace("/", "-").replace("\\", "-"))
        content = step.input
        if self.content is not None:
            rendered = await rendering.arender(self.content, step.variables(), self._syntax(name))
            content = step.validate_value(rendered, is_combined=True)

        async def write(_request: JsonValue, _key: str) -> JsonValue:
            try:
                if is_reference(content):
                    return await step.save_files(await _renamed(await step.open_file(content), name))
                return await step.save_files(await make_file(name, content))
            except StoreError:
                raise
            except WaylineError as error:
                raise StepError("file", f"{self.title} failed: {error}", is_permanent=True) from None

        return await step.effect("request", {"name": name, "content": content}, write, final=True, read_only=True)

    def _syntax(self, name: str) -> Syntax:
        if not isinstance(self.content, str):
            return "text"
        if (extension := extension_of(name)) in TABLE_EXTENSIONS:
            return "json" if LIKE_JSON.match(self.content) else "csv"
        return "xml" if extension in _MARKUP else "json" if extension == "json" else "text"

    def problems(self, wired: set[str]) -> Iterator[Problem]:
        if isinstance(self.content, str) and "{{" not in self.content:  # any other content may turn out to be a file
            try:
                check_writable(self.name)
            except WaylineError as error:
                yield Problem("error", "invalid-field", self.id, f'{self.title} has a "name" that is wrong. {error}')

    def tool_description(self) -> str:
        is_table = extension_of(self.name) in TABLE_EXTENSIONS and self.content is None and not self.parameters
        hint = "As the input, give its rows as a JSON list of objects." if is_table else ""
        return f"{super().tool_description() or 'Make a file of the input.'} {hint}".strip()

    def summary(self) -> str:
        return self.name


async def _renamed(file: File, name: str) -> File:
    if file.type != BINARY and media_type_of(name) not in (BINARY, file.type, media_type_of(file.name)):
        raise WaylineError(
            f"{file.name} cannot be turned into {name}. Keep its extension, or extract its content first."
        )
    media_type = file.type if media_type_of(name) == BINARY else media_type_of(name)
    content_type = f"{media_type}; charset={file.charset}" if file.charset else media_type
    return await asyncio.to_thread(File.from_chunks, name, file.chunks(), content_type)
