"""Running a flow over a table: the dialog that starts it, and the page that follows it."""

import base64
import json
from asyncio import to_thread
from dataclasses import dataclass
from functools import lru_cache

import reflex as rx

from engine.errors import WaylineError
from engine.flow.validation import validate
from engine.values import as_text, shorten
from engine.workbench import batches
from engine.workbench.outcomes import NOT_STARTED, tally
from engine.workbench.sheets import Sheet, read_sheet
from studio.editing.levels import Crumb, descend
from studio.editing.picture import Picture, picture_of
from studio.services import runner
from studio.states.history import PAGE, Listed
from studio.states.shell import Then, flow_at, id_in_address, trail_in_address
from studio.states.wording import ago, gist

_PREVIEWED_ROWS, _PREVIEWED_COLUMNS = 3, 6
_STATUSES = ("completed", "failed", "cancelled", "paused", "running", NOT_STARTED)


@dataclass
class Preview:
    name: str
    size: int
    columns: list[str]
    cells: list[list[str]]  # the header first
    notes: list[str]
    column: str  # the likeliest input

    @classmethod
    def of(cls, name: str, sheet: Sheet, takes_an_object: bool) -> "Preview":
        shown, rows = sheet.columns[:_PREVIEWED_COLUMNS], sheet.rows[:_PREVIEWED_ROWS]
        cells = [shown, *([shorten(as_text(row.get(column, "")), 60) for column in shown] for row in rows)]
        wordiest = max(
            sheet.columns, key=lambda c: sum(len(as_text(row.get(c, ""))) for row in sheet.rows[:50]), default=""
        )
        return cls(name, len(sheet.rows), sheet.columns, cells, sheet.notes, "" if takes_an_object else wordiest)


_NO_FILE = Preview("", 0, [], [], [], "")


class TableLaunchState(rx.State):
    is_open: bool = False
    preview: Preview = _NO_FILE
    earlier: list[tuple[str, str]] = []  # each table run's id and title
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
        await self._read("")

    @rx.event
    async def split_at(self, delimiter: str) -> None:
        await self._read(delimiter)

    @rx.event
    async def start(self, form: dict[str, str]) -> Then:
        if not (sheet := self._sheet):  # the second half of a double click
            return None
        flow_id, at_once = id_in_address(self), int(form["concurrency"]) if form["concurrency"].isdecimal() else 1
        try:
            id = await batches.create(
                runner(),
                await flow_at(self, form["version"]),
                getattr(sheet, "__wrapped__", sheet),  # Reflex hands out a proxy, through which every cell is slow
                self.preview.name,
                column=form["column"] or None,
                concurrency=min(max(at_once, 1), batches.MOST_AT_ONCE),
                flow_id=flow_id,
                rehearse=form["action"] == "rehearse",
            )
        except WaylineError as refusal:
            self.error = str(refusal)
            return None
        batches.carry_on(runner(), id)
        self._close()
        return rx.redirect(f"/tables/{id}")

    def _close(self) -> None:
        self.is_open, self.has_delimiter, self._file = False, False, ("", b"")
        self._sheet, self.preview = None, _NO_FILE

    async def _read(self, delimiter: str) -> None:
        self._sheet, self.preview, self.delimiter, self.error = None, _NO_FILE, delimiter, ""
        name, data = self._file
        try:
            self._sheet = sheet = await to_thread(read_sheet, name, data, None, delimiter)
            self.preview = Preview.of(name, sheet, self._takes_an_object)
        except WaylineError as refusal:
            self.error = str(refusal)

    async def _open(self) -> None:
        store, flow_id = runner().store, id_in_address(self)
        document, _ = await to_thread(lambda: validate(store.flows.raw(flow_id)))
        self.lacks_model = await to_thread(runner().lacks_model, document)
        self._takes_an_object = (document.input_schema or {}).get("type") == "object"
        recent = await to_thread(store.batches.recent, flow_id, 5)
        self.earlier = [(batch.id, f"{batch.source} · {batch.size:,} rows · {ago(batch.created)}") for batch in recent]
        self.is_open, self.error = True, ""


class TableState(rx.State):
    id: str = ""
    is_missing: bool = False
    name: str = ""
    flow_id: str = ""
    source: str = ""
    rehearsal: bool = False
    notes: list[str] = []
    picture: Picture = {}
    crumbs: list[Crumb] = []

    status: str = ""
    size: int = 0
    settled: int = 0
    can_resume: bool = False
    counts: list[tuple[str, int]] = []
    routes: dict[str, int] = {}
    only: str = ""  # a status
    page: int = 0
    has_more: bool = False
    rows: list[Listed] = []

    @rx.event
    async def load(self) -> None:
        store = runner().store
        batch = await to_thread(store.batches.find, id_in_address(self), whole=True)
        self.is_missing = batch is None
        if batch:
            document, _ = await to_thread(lambda: validate(json.loads(batch.document)))
            level = descend(document, trail_in_address(self))
            self.picture, self.crumbs = picture_of(level.document, within=level.trail), level.crumbs
            self.id, self.name, self.source, self.size = batch.id, batch.flow_name, batch.source, batch.size
            self.flow_id, self.rehearsal, self.only, self.page = batch.flow_id or "", batch.rehearsal, "", 0
            self.notes = (await to_thread(json.loads, batch.sheet))["notes"]
            await self._look()

    @rx.event
    async def pulse(self) -> None:
        if self.id and not self.is_missing:
            await self._look()

    @rx.event
    async def narrow(self, status: str) -> None:
        self.only, self.page = "" if status == self.only else status, 0
        await self._look()

    @rx.event
    async def turn(self, is_onward: bool) -> None:
        self.page = max(self.page + (1 if is_onward else -1), 0)
        await self._look()

    @rx.event
    async def stop(self) -> None:
        await to_thread(runner().store.batches.set_status, self.id, "stopped")
        await self._look()

    @rx.event
    async def resume(self) -> None:
        await batches.resume(runner(), self.id)
        await self._look()

    async def _look(self) -> None:
        store, id = runner().store, self.id
        self.status = (await to_thread(store.batches.get, id)).status
        counted, runs = await to_thread(lambda: (tally(store, id), store.batches.statuses(id)))
        self.counts = [(status, counted.statuses[status]) for status in _STATUSES if status in counted.statuses]
        self.settled = sum(count for status, count in self.counts if status not in ("running", NOT_STARTED))
        self.can_resume = bool(counted.statuses.keys() & {"failed", NOT_STARTED})
        self.only = self.only if self.only in counted.statuses else ""
        if counted.routes != self.routes:
            self.routes = counted.routes
        chosen = sorted(row for row, (_, status) in runs.items() if self.only in ("", status))[self.page * PAGE :]
        if (rows := await to_thread(_listed, id, chosen[:PAGE])) != self.rows:
            self.rows = rows
        self.has_more = len(chosen) > PAGE


def _listed(id: str, rows: list[int]) -> list[Listed]:
    listed = []
    for run in runner().store.lists.rows_of(id, rows):
        listed.append(line := Listed.of(run, f"Row {run.batch_row + 1}"))
        line.outcome = _gist_of(run.interrupt) if run.interrupt else line.outcome
    return listed


@lru_cache(maxsize=20 * PAGE)  # the list is made anew every second
def _gist_of(interrupt: str) -> str:
    return gist(json.loads(runner().store.interrupts.get(interrupt).request)["value"], 160)
