"""Routes on a flow's runs over a table."""

from asyncio import to_thread
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from engine.services import Principal
from engine.services.tables import TableRunOptions, TableService
from engine.sheets import read_sheet
from engine.sheets.writing import TableFormat
from engine.workbench.batches import scheduling
from studio.api.files import BINARY_BODY, RawBody, download_response
from studio.api.routing import PooledRoute
from studio.api.rules import authorized_for
from studio.backend import services

router = APIRouter(tags=["tables"], route_class=PooledRoute)


class TableRunResponse(BaseModel):
    """How a flow's run over a table stands."""

    id: str
    status: str = Field(description="running, stopped, or done once every row's run has ended or paused.")
    rows: int
    statuses: dict[str, int]
    routes: dict[str, int] = Field(description="How many rows left by each node:port.")


class StartedTableRun(TableRunResponse):
    """A batch that has just begun."""

    notes: list[str] = Field(description="What was assumed or skipped in reading the table.")


@router.post("/flows/{id}/tables", status_code=201, openapi_extra=BINARY_BODY)
async def start_table(
    principal: Annotated[Principal, authorized_for(TableService.start)],
    id: str,
    file: RawBody,
    column: str | None = None,
    concurrency: Annotated[int, Query(ge=1, le=scheduling.MAX_CONCURRENCY)] = scheduling.CONCURRENCY,
    rehearse: bool = False,
    delimiter: Annotated[str | None, Query(description='A character, "tab", or "none" for one column.')] = None,
) -> StartedTableRun:
    """The body is a CSV, JSON Lines or Excel file. The flow runs once for each row."""
    sheet = await to_thread(read_sheet, "The table", file, column, delimiter)
    options = TableRunOptions(column, concurrency, rehearse=rehearse)
    batch = await services().tables.start(principal, id, "published or draft", sheet, "the table", options)
    return StartedTableRun(**dict(await to_thread(get_table, principal, batch)), notes=sheet.notes)


@router.get("/tables/{id}")
def get_table(principal: Annotated[Principal, authorized_for(TableService.get)], id: str) -> TableRunResponse:
    batch, counts = services().tables.get(principal, id), services().tables.tally(principal, id)
    return TableRunResponse(id=id, status=batch.status, rows=batch.size, statuses=counts.statuses, routes=counts.routes)


@router.get("/tables/{id}/results")
def get_results(
    principal: Annotated[Principal, authorized_for(TableService.results_file)],
    id: str,
    form: Annotated[TableFormat, Query(alias="as")] = "csv",
) -> Response:
    """The table, with how each row has ended."""
    tables = services().tables
    return download_response(
        tables.results_file(principal, id, form), f"{tables.get(principal, id).flow_name} results", form
    )
