"""Routes on datasets, their rows and their columns."""

from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field
from starlette.responses import StreamingResponse

from engine.errors import NotFound
from engine.services import Principal
from engine.services.datasets import Added, Dataset, DatasetService
from engine.sheets import MAX_ROWS, read_sheet
from engine.sheets.writing import TableFormat
from studio.api.bodies import RequestBody
from studio.api.files import BINARY_BODY, RawBody, download_response
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.api.uploads import Preview, file_response
from studio.backend import services

router = APIRouter(prefix="/datasets", tags=["datasets"], route_class=PooledRoute)

Reader = Annotated[Principal, authorized_for(DatasetService.get)]
Editor = Annotated[Principal, authorized_for(DatasetService.set_cells)]
FileName = Annotated[str, Query(max_length=255, description="The file's name, whose ending can tell its format.")]
Delimiter = Annotated[str | None, Query(description='A character, "tab", or "none" for one column.')]


class DatasetResponse(BaseModel):
    """A dataset, without its rows."""

    id: str
    name: str
    project: str | None
    flow: str | None = Field(description="The id of the flow whose runs it holds.")
    columns: list[str]
    input_column: str | None
    rows: int
    revision: int = Field(description="It rises with every change to the rows or the columns.")
    updated: float

    @classmethod
    def of(cls, dataset: Dataset) -> "DatasetResponse":
        return cls(**dataset.as_json())


class AddedResponse(DatasetResponse):
    """A dataset that has been given rows."""

    added: int
    skipped: int = Field(description="The rows that it has already, or had until someone removed them.")
    notes: list[str] = Field(description="What was assumed, or left out.")

    @classmethod
    def after(cls, added: Added) -> "AddedResponse":
        return cls(**added.dataset.as_json(), added=len(added.rows), skipped=added.skipped, notes=added.notes)


class RowResponse(BaseModel):
    """One row of a dataset."""

    id: int = Field(description="It stays when other rows are removed.")
    number: int = Field(description="Its place, from 1.")
    cells: dict[str, Any]


class PageResponse(BaseModel):
    """Some of a dataset's rows."""

    dataset: DatasetResponse
    rows: list[RowResponse]
    total: int = Field(description="How many rows match the search.")


class DatasetChange(RequestBody):
    """What is left out stays as it is."""

    name: str | None = None
    input_column: str | None = None


class NewRows(RequestBody):
    """Rows, each with its cells by column."""

    rows: list[dict[str, Any]] = Field(max_length=MAX_ROWS)


class CellChange(RequestBody):
    """New values for some of a row's cells."""

    cells: dict[str, Any]
    revision: int = Field(description="The dataset's, when the row was read. A later change is never overwritten.")


class ColumnName(RequestBody):
    """A column's new name."""

    name: str


@router.get("")
def list_datasets(principal: Reader, flow: str | None = None) -> list[DatasetResponse]:
    """With `flow`, those on which that flow can be evaluated."""
    datasets = services().datasets
    return list(map(DatasetResponse.of, datasets.for_flow(principal, flow) if flow else datasets.all(principal)))


@router.post("", status_code=201, openapi_extra=BINARY_BODY)
def create_dataset(
    principal: Editor,
    body: RawBody,
    name: str = "",
    file: FileName = "",
    project: str | None = None,
    flow: Annotated[str | None, Query(description="Put it in this flow's project.")] = None,
    delimiter: Delimiter = None,
    empty: Annotated[bool, Query(description="Begin with no rows, and ignore the body.")] = False,
) -> AddedResponse:
    """The body is a CSV, JSON Lines or Excel file."""
    project = services().projects.of_flow(principal, flow) if flow else project or None
    sheet = None if empty else read_sheet(file or "The table", body, None, delimiter)
    dataset = services().datasets.create(principal, name or PurePath(file).stem or "Dataset", sheet, project=project)
    notes = sheet.notes if sheet else []
    return AddedResponse(**dataset.as_json(), added=dataset.size, skipped=0, notes=notes)


@router.get("/{id}")
def get_dataset(principal: Reader, id: str) -> DatasetResponse:
    return DatasetResponse.of(services().datasets.get(principal, id))


@router.patch("/{id}")
def change_dataset(principal: Editor, id: str, change: DatasetChange) -> DatasetResponse:
    if "input_column" in change.model_fields_set:
        services().datasets.choose_input(principal, id, change.input_column)
    if change.name is not None:
        services().datasets.rename(principal, id, change.name)
    return get_dataset(principal, id)


@router.delete("/{id}", status_code=204)
def delete_dataset(principal: Editor, id: str) -> None:
    services().datasets.delete(principal, id)


@router.get("/{id}/export")
def export_dataset(principal: Reader, id: str, form: Annotated[TableFormat, Query(alias="as")] = "csv") -> Response:
    datasets = services().datasets
    return download_response(datasets.export(principal, id, form), datasets.get(principal, id).name, form)


@router.post("/{id}/import", openapi_extra=BINARY_BODY)
def append_file(
    principal: Editor, id: str, body: RawBody, file: FileName = "", delimiter: Delimiter = None
) -> AddedResponse:
    """The body is a CSV, JSON Lines or Excel file. Rows that an earlier file has brought are skipped."""
    services().datasets.get(principal, id)
    sheet = read_sheet(file or "The table", body, None, delimiter)
    return AddedResponse.after(services().datasets.append(principal, id, sheet))


@router.get("/{id}/files/{file}", response_class=StreamingResponse)
def get_dataset_file(principal: Reader, id: str, file: str, preview: Preview = False) -> StreamingResponse:
    """A file that one of the cells refers to."""
    if found := services().datasets.files(principal, id, [file]).get(file):
        return file_response(found, preview)
    raise NotFound("The dataset has no file with that id. Take the id from one of its cells.")


@router.get("/{id}/rows")
def list_rows(
    principal: Reader,
    id: str,
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
    search: str = "",
) -> PageResponse:
    page = services().datasets.page(principal, id, limit, offset, search)
    rows = [RowResponse(**vars(row)) for row in page.rows]
    return PageResponse(dataset=DatasetResponse.of(page.dataset), rows=rows, total=page.total)


@router.post("/{id}/rows", status_code=201)
def add_rows(principal: Editor, id: str, new: NewRows) -> AddedResponse:
    return AddedResponse.after(services().datasets.add_rows(principal, id, new.rows))


@router.patch("/{id}/rows/{row}")
def set_cells(principal: Editor, id: str, row: int, change: CellChange) -> DatasetResponse:
    return DatasetResponse.of(services().datasets.set_cells(principal, id, row, change.cells, change.revision))


@router.delete("/{id}/rows/{row}")
def remove_row(principal: Editor, id: str, row: int, revision: int | None = None) -> DatasetResponse:
    """With `revision`, a row that has changed since then is not removed."""
    return DatasetResponse.of(services().datasets.remove_row(principal, id, row, revision))


@router.post("/{id}/columns", status_code=201)
def add_column(principal: Editor, id: str, new: ColumnName) -> DatasetResponse:
    return DatasetResponse.of(services().datasets.add_column(principal, id, new.name))


@router.patch("/{id}/columns")
def rename_column(principal: Editor, id: str, column: str, new: ColumnName) -> DatasetResponse:
    return DatasetResponse.of(services().datasets.rename_column(principal, id, column, new.name))


@router.delete("/{id}/columns")
def remove_column(principal: Editor, id: str, column: str) -> DatasetResponse:
    return DatasetResponse.of(services().datasets.remove_column(principal, id, column))
