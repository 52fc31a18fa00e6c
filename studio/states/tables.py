"""Running a flow over a table: the dialog that starts it, and the page that follows it."""

import base64
from asyncio import to_thread
from dataclasses import dataclass
from functools import lru_cache

import reflex as rx

from engine.errors import NotFound, WaylineError
from engine.flow.validation import validate
from engine.services import Principal
from engine.services.tables import TableRunOptions
from engine.sheets import Sheet, read_sheet
from engine.values import as_text, shorten
from engine.workbench.batches import scheduling
from engine.workbench.batches.outcomes import NOT_STARTED, count_statuses, display_status
from studio.backend import services
from studio.editing.cards import ViewJson
from studio.editing.graph_view import graph_view
from studio.editing.levels import Crumb, level_at_trail
from studio.states.history import PAGE_SIZE, RunListItem
from studio.states.shell import NextEvents, call_service, id_from_url, principal_of, set_query_params, trail_from_url
from studio.states.wording import one_line_summary, time_ago

_PREVIEWED_ROWS, _PREVIEWED_COLUMNS = 3, 6
_ENDED = ("completed", "rejected", "failed")
_STATUSES = (*_ENDED, "cancelled", "paused", "running", NOT_STARTED)


@dataclass
class TablePreview:
    """The first rows of an uploaded table."""

    name: str
    size: int
    columns: list[str]
    cells: list[list[str]]  # the header first
    notes: list[str]
    column: str  # the likeliest input

    @classmethod
    def of(cls, name: str, sheet: Sheet, takes_an_object: bool) -> "TablePreview":
        shown, rows = sheet.columns[:_PREVIEWED_COLUMNS], sheet.rows[:_PREVIEWED_ROWS]
        cells = [shown, *([shorten(as_text(row.get(column, "")), 60) for column in shown] for row in rows)]
        longest_column = max(
            sheet.columns, key=lambda c: sum(len(as_text(row.get(c, ""))) for row in sheet.rows[:50]), default=""
        )
        return cls(name, len(sheet.rows), sheet.columns, cells, sheet.notes, "" if takes_an_object else longest_column)


_NO_FILE = TablePreview("", 0, [], [], [], "")


class TableLaunchState(rx.State):
    """The dialog that starts a batch."""

    is_open: bool = False
    preview: TablePreview = _NO_FILE
    earlier: list[tuple[str, str]] = []  # each batch's id and title
    lacks_model: bool = False
    error: str = ""
    delimiter: str = ""  # the one that the person chose
    has_delimiter: bool = False  # the file is text, and not a workbook or JSON

    _file: tuple[str, bytes] = ("", b"")
    _sheet: Sheet | None = None
    _takes_an_object: bool = False

    @rx.event
    async def open(self) -> None:
        await self._open()

    @rx.event
    def close(self) -> None:
        self._close()

    @rx.event
    async def pick(self, name: str, content: str) -> None:
        await self._open()
        self._file = name, base64.b64decode(content)
        self.has_delimiter = name.lower().endswith((".csv", ".tsv", ".txt"))
        await self._parse_file("")

    @rx.event
    async def choose_delimiter(self, delimiter: str) -> None:
        await self._parse_file(delimiter)

    @rx.event
    async def start(self, form: dict[str, str]) -> NextEvents:
        if not (sheet := self._sheet):  # the second half of a double click
            return None
        flow_id, at_once = id_from_url(self), int(form["concurrency"]) if form["concurrency"].isdecimal() else 1
        concurrency, rehearse = min(max(at_once, 1), scheduling.MAX_CONCURRENCY), form["action"] == "rehearse"
        try:
            id = await services().tables.start(
                await principal_of(self),
                flow_id,
                int(form["version"]),
                getattr(sheet, "__wrapped__", sheet),  # Reflex hands out a proxy, through which every cell is slow
                self.preview.name,
                TableRunOptions(form["column"] or None, concurrency, rehearse=rehearse),
            )
        except WaylineError as error:
            self.error = str(error)
            return None
        self._close()
        return rx.redirect(f"/tables/{id}")

    def _close(self) -> None:
        self.is_open, self.has_delimiter, self._file = False, False, ("", b"")
        self._sheet, self.preview = None, _NO_FILE

    async def _parse_file(self, delimiter: str) -> None:
        self._sheet, self.preview, self.delimiter, self.error = None, _NO_FILE, delimiter, ""
        name, data = self._file
        try:
            self._sheet = sheet = await to_thread(read_sheet, name, data, None, delimiter)
            self.preview = TablePreview.of(name, sheet, self._takes_an_object)
        except WaylineError as error:
            self.error = str(error)

    async def _open(self) -> None:
        flow = await call_service(self, services().flows.get, id_from_url(self))
        document, _ = await to_thread(lambda: validate(flow.raw()))
        self.lacks_model = await call_service(self, services().runs.lacks_model, flow.id, document)
        self._takes_an_object = (document.input_schema or {}).get("type") == "object"
        recent = await call_service(self, services().tables.recent, flow.id, 5)
        self.earlier = [
            (batch.id, f"{batch.source} · {batch.size:,} rows · {time_ago(batch.created)}") for batch in recent
        ]
        self.is_open, self.error = True, ""


class TableState(rx.State):
    """The page of a batch: its counts, its routes and a page of its rows."""

    id: str = ""
    is_missing: bool = False
    name: str = ""
    flow_id: str = ""
    source: str = ""
    rehearsal: bool = False
    notes: list[str] = []
    graph: ViewJson = {}
    crumbs: list[Crumb] = []

    size: int = 0
    ended: int = 0
    waiting: int = 0  # for a person
    is_running: bool = False
    can_resume: bool = False
    held_up: str = ""
    counts: list[tuple[str, int]] = []
    routes: dict[str, int] = {}
    status_filter: str = ""  # a status
    page: int = 0
    has_more: bool = False
    rows: list[RunListItem] = []

    _fingerprint: str = ""  # all that the figures and the rows depend on

    @rx.event
    async def load(self) -> None:
        try:
            table, document, self.notes = await call_service(self, services().tables.details, id_from_url(self))
        except NotFound:
            self.is_missing = True
            return
        level = level_at_trail(document, trail_from_url(self))
        self.graph, self.crumbs = graph_view(level.document, within=level.trail, model=level.model), level.crumbs
        self.id, self.name, self.source, self.size = table.id, table.flow_name, table.source, table.size
        self.flow_id, self.rehearsal, self.is_missing = table.flow_id or "", table.rehearsal, False
        self.status_filter, page = (self.router.url.query_parameters.get(name, "") for name in ("status", "page"))
        self.page = max(int(page[:9]) - 1, 0) if page.isdecimal() else 0
        await self._reload()

    @rx.event
    async def refresh(self) -> None:
        if self.id and not self.is_missing:
            await self._reload()

    @rx.event
    async def apply_filter(self, status: str) -> None:
        await self._show_page("" if status == self.status_filter else status, 0)

    @rx.event
    async def turn_page(self, is_forward: bool) -> None:
        await self._show_page(self.status_filter, max(self.page + (1 if is_forward else -1), 0))

    @rx.event
    async def stop(self) -> None:
        await services().tables.stop(await principal_of(self), self.id)
        await self._reload()

    @rx.event
    async def resume(self) -> None:
        await services().tables.resume(await principal_of(self), self.id)
        await self._reload()

    async def _show_page(self, status_filter: str, page: int) -> None:
        self.status_filter, self.page = status_filter, page
        await set_query_params(self, status=status_filter, page=str(page + 1) if page else "")
        await self._reload()

    async def _reload(self) -> None:
        """While no row runs, a pulse reads only whether anything has changed."""
        tables, id = services().tables, self.id
        progress = await call_service(self, tables.progress, id)
        fingerprint = repr((id, progress, self.status_filter, self.page))
        if fingerprint == self._fingerprint and "running" not in progress.counts:
            return
        self._fingerprint, self.is_running = fingerprint, progress.status == "running" or "running" in progress.counts
        self.held_up = progress.held_up or ""
        runs = await call_service(self, tables.row_runs, id)
        row_statuses = {row: display_status(run) for row, run in runs.items()}
        counts = count_statuses(row_statuses.values(), self.size)
        self.counts = [(name, counts[name]) for name in _STATUSES if name in counts]
        self.ended = sum(counts.get(name, 0) for name in _ENDED)
        self.waiting = await call_service(self, tables.count_waiting, id) if "paused" in counts else 0
        self.can_resume = NOT_STARTED in counts or any(run.can_resume for run in runs.values())
        if (routes := await call_service(self, tables.count_routes, id, runs.values())) != self.routes:
            self.routes = routes
        self.status_filter = self.status_filter if self.status_filter in counts else ""
        selected = sorted(row for row, row_status in row_statuses.items() if self.status_filter in ("", row_status))
        self.page = min(self.page, max(len(selected) - 1, 0) // PAGE_SIZE)
        shown = selected[self.page * PAGE_SIZE :]
        if (
            rows := await call_service(self, _row_items, id, {row: row_statuses[row] for row in shown[:PAGE_SIZE]})
        ) != self.rows:
            self.rows = rows
        self.has_more = len(shown) > PAGE_SIZE


def _row_items(principal: Principal, id: str, row_statuses: dict[int, str]) -> list[RunListItem]:
    listed = []
    for summary in services().tables.row_summaries(principal, id, list(row_statuses)):
        listed.append(line := RunListItem.of(summary.run, f"Row {summary.row + 1}"))
        line.status = row_statuses[summary.row]
        line.outcome = _request_summary(principal, summary.request) if summary.request else line.outcome
    return listed


@lru_cache(maxsize=20 * PAGE_SIZE)  # the list is made anew at each change
def _request_summary(principal: Principal, interrupt: str) -> str:
    return one_line_summary(services().inbox.request_and_decision(principal, interrupt)[0]["value"], 160)
