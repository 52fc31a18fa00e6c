"""The list of runs, of one flow or of all."""

import json
from contextlib import suppress
from dataclasses import dataclass

import reflex as rx

from engine.errors import WaylineError
from engine.previews import parse_partial_json
from engine.services.history import Filter, RunSummary
from engine.values import as_text, shorten
from studio.backend import services
from studio.states.listing import PAGE_SIZE, filter_from_url, url_with
from studio.states.live import backing_off_refresh
from studio.states.shell import NextEvents, call_service
from studio.states.wording import format_usage, one_line_summary

_ORIGINS = {"table": "Batch", "trial": "One node", "openai": "OpenAI client", "mcp": "MCP", "authoring": "By a model"}


@dataclass
class RunListItem:
    """One line of a list of runs."""

    id: str
    status: str
    title: str
    input: str
    outcome: str
    tags: list[str]
    usage: str
    created: float
    needs_attention: bool = False
    is_published: bool = False  # its flow

    @classmethod
    def of(cls, run: RunSummary, title: str = "") -> "RunListItem":
        """A row of a batch has a `title`, and leaves out what is true of the whole batch."""
        tags = [
            not title and run.rehearsal and "Rehearsal",
            not title and run.origin and _ORIGINS.get(run.origin, run.origin.capitalize()),
            not title and run.started_by,
            run.replaces and "Replacement",
        ]
        outcome = run.error.partition('"message": ')[2].removesuffix("}") if run.error != "null" else run.output
        texts = _summarize_stored_json(run.input), _summarize_stored_json(outcome)
        if run.replaced_by:
            texts = texts[0], f"Replaced by run {run.replaced_by}"
        status = "replaced" if run.replaced_by else "queued" if run.queued else run.status
        figures = format_usage(run.tokens, run.cost), run.created, run.needs_attention, run.is_published
        return cls(run.id, status, title or run.flow_name, *texts, [tag for tag in tags if tag], *figures)


class HistoryState(rx.State):
    """The Runs page."""

    is_loaded: bool = False
    runs: list[RunListItem] = []
    flows: list[tuple[str, str]] = []
    error: str = ""
    is_filtered: bool = False
    has_newer: bool = False
    has_older: bool = False
    selected: list[str] = []
    selects_all_matching: bool = False  # on the other pages too

    @rx.var
    def has_filters(self) -> bool:
        """Before the first flow there is nothing to filter."""
        return bool(self.flows or self.runs or self.is_filtered or self.error)

    @rx.var
    def selectable(self) -> list[str]:
        return [run.id for run in self.runs if run.needs_attention]

    @rx.var
    def may_replace_selected(self) -> bool:
        """Whether a selected run's flow is published. Those on other pages are not known here."""
        return self.selects_all_matching or any(run.is_published for run in self.runs if run.id in self.selected)

    @rx.event
    def toggle_selected(self, id: str) -> None:
        self.selected = [other for other in self.selectable if (other in self.selected) != (other == id)]
        self.selects_all_matching = False

    @rx.event
    def toggle_select_all(self, on_screen: list[str]) -> None:
        """Select or deselect the failed runs on screen. The list may have changed since it was drawn."""
        is_all_selected = len(self.selected) == len(self.selectable)
        self.selected = [] if is_all_selected else [id for id in self.selectable if id in on_screen]
        self.selects_all_matching = False

    @rx.event
    def select_all_matching(self) -> None:
        self.selected, self.selects_all_matching = list(self.selectable), True

    @rx.event
    async def load(self) -> None:
        self._clear_selection()
        await self._load_list()

    @rx.event
    async def refresh(self) -> None:
        await self._load_list()

    @rx.event
    def turn_page(self, is_forward: bool) -> NextEvents:
        """Go to the next or the previous page. It is named by the run beside it, so that new runs do not move it."""
        ids = [run.id for run in self.runs] or [""]
        after, before = (ids[-1], "") if is_forward else ("", ids[0])
        return rx.redirect(url_with(self, "/runs", after=after, before=before))

    def _clear_selection(self) -> None:
        self.selected, self.selects_all_matching = [], False

    async def _load_list(self) -> None:
        try:
            given, filter = self.router.url.query_parameters, filter_from_url(self)
        except WaylineError as error:  # the filters stay on the page, so that it can be mended
            self.error, self.runs, self.has_newer, self.has_older, self.is_loaded = str(error), [], False, False, True
            return
        async with backing_off_refresh(self):
            page = await call_service(
                self, services().history.page, filter, PAGE_SIZE, given.get("after", ""), given.get("before", "")
            )
        self.has_newer, self.has_older = page.has_newer, page.has_older
        if (runs := [RunListItem.of(run) for run in page.runs]) != self.runs:
            self.runs = runs
            self.selected = [id for id in self.selectable if self.selects_all_matching or id in self.selected]
        if (flows := await call_service(self, services().flows.names)) != self.flows:
            self.flows = flows
        self.error, self.is_filtered, self.is_loaded = "", filter != Filter(), True


def _summarize_stored_json(stored: str) -> str:
    """A short text for stored JSON that may be cut off."""
    if stored.startswith(("{", "[")) or '"$file' in stored:
        with suppress(ValueError):
            return one_line_summary(parse_partial_json(stored), 160)
    for text in (stored, *(f'{stored[:-cut]}"' for cut in range(1, 7))):
        with suppress(ValueError):
            return "" if (value := json.loads(text[:1000])) is None else shorten(as_text(value), 160)
    return shorten(stored, 160)
