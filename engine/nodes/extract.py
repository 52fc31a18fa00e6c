"""The `extract` kind, which reads a document's text or a table's rows."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, JsonValue

from engine import limits
from engine.documents import aextract_rows, aextract_text, can_extract
from engine.documents.content import TableOptions
from engine.documents.formats import is_table
from engine.errors import StepError, StoreError, WaylineError
from engine.files import File, as_reference, file_ids_in, references_in
from engine.files.file import ID_KEY
from engine.runtime.definition.fields import ADVANCED, Template
from engine.runtime.definition.node import Node
from engine.runtime.execution.step import Step
from engine.values import TOO_LARGE, size_of

_MAX_NOTICES = 20  # for one file
_ID_HINT = 'As the input, give the "$file" id of a file.'


class Extract(Node):
    """Read a PDF or another document as Markdown, or an Excel or CSV table as rows.

    It reads PDF, Word, PowerPoint, Excel, HTML, mail and plain text. The input is a file, or any value that holds some,
    such as a mail with attachments. A scan has no text: give that to an agent whose model can see.
    """

    icon: ClassVar[str] = "file-text"

    kind: Literal["extract"] = "extract"
    shape: Literal["text", "rows"] = Field(
        default="text",
        validation_alias="as",
        serialization_alias="as",
        title="Read as",
        description="Text is Markdown. Rows are a list of objects, from a CSV, JSON Lines or Excel file.",
    )
    numbers: list[str] = Field(
        default=[],
        title="Columns of numbers",
        description="For rows: the columns to read as numbers. In a CSV file, the others are text.",
    )
    sheet: Annotated[str | None, ADVANCED] = Field(
        default=None, min_length=1, description="For rows: the workbook's sheet. Left out, the longest."
    )
    delimiter: Annotated[str | None, ADVANCED] = Field(
        default=None,
        min_length=1,
        description='For rows: one character, "tab", or "none" for one column. Left out, it is detected.',
    )
    sample: Annotated[Template, ADVANCED] = Field(
        default=None, description="If set, a rehearsal returns this instead of reading the file."
    )

    async def run(self, step: Step) -> JsonValue:
        references = _references(step.input)

        async def read(_request: JsonValue, _key: str) -> JsonValue:
            if not references and isinstance(step.input, dict | list):
                message = f"{self.title} found no file in its input. Give it an upload, an attachment or a download."
                raise StepError("file", message, is_permanent=True)
            files = [await step.open_file(one) for one in references or [step.input]]  # which says that it is no file
            try:
                return await (self._read_rows if self.shape == "rows" else self._read_text)(step, files)
            except StoreError:
                raise
            except WaylineError as error:
                raise StepError("file", f"{self.title} failed: {error}", is_permanent=True) from None

        options = self.model_dump(include={"shape", "numbers", "sheet", "delimiter"}, exclude_defaults=True)
        return await step.effect(
            "request", {"files": references, **options}, read, sample=self.sample, final=True, read_only=True
        )

    async def _read_text(self, step: Step, files: list[File]) -> JsonValue:
        documents, texts, size = self._choose(step, files, can_extract, "document"), [], 0
        for file in documents:
            text = await aextract_text(file)
            self._add_notices(step, file, text.notices if text.markdown.strip() else ["It has no text."])
            texts.append(f"# {file.name}\n\n{text.markdown.strip()}" if len(documents) > 1 else text.markdown)
            if (size := size + len(texts[-1].encode())) > limits.VALUE_BYTES:
                raise WaylineError(f"With {file.name}, the text {TOO_LARGE}. Split it, or add it to a collection.")
        return "\n\n".join(texts)

    async def _read_rows(self, step: Step, files: list[File]) -> JsonValue:
        options, rows, size = TableOptions(self.sheet, self.delimiter, tuple(self.numbers)), [], 0
        for file in self._choose(step, files, is_table, "table"):
            table: Any = await aextract_rows(file, options)
            self._add_notices(step, file, table.notices)
            rows += table.rows
            if (size := size + size_of(table.rows)) > limits.VALUE_BYTES:
                raise WaylineError(f"With {file.name}, the list of rows {TOO_LARGE}. Read the files in a map.")
        return rows

    def _choose(self, step: Step, files: list[File], fits: Callable[[str, str], bool], noun: str) -> list[File]:
        """The files that fit, so that a mail's logo fails nothing. If none does, reading them all says why."""
        chosen = [file for file in files if fits(file.name, file.type)] or files
        for file in files:
            if file not in chosen:
                step.add_notice(f"skipped {file.id}", f"{self.title} skipped {file.name}, which is not a {noun}.")
        return chosen

    def _add_notices(self, step: Step, file: File, notices: list[str]) -> None:
        for number, notice in enumerate(notices[:_MAX_NOTICES]):
            step.add_notice(f"{file.id} {number}", f"{self.title} read {file.name}. {notice}")

    def tool_description(self) -> str:
        gives = "a table's rows" if self.shape == "rows" else "a document's text"
        return f"{super().tool_description() or f'Read {gives}.'} {'' if self.parameters else _ID_HINT}".strip()

    def summary(self) -> str:
        return "Text, as Markdown" if self.shape == "text" else f"Rows of {self.sheet or 'a table'}"


def _references(value: JsonValue) -> list[Any]:
    """The files in a value, each once. A model gives a bare id, or a reference as text."""
    found = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, str):
            found += filter(None, map(as_reference, [item, *file_ids_in(item)]))
        else:
            found += references_in(item)
    return list({reference[ID_KEY]: reference for reference in found}.values())
