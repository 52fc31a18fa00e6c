"""The list of runs."""

import reflex as rx

from studio.components.basics import button, callout, empty, loading, pager
from studio.components.lists import dropdown_filter_spec, filter_bar, run_list
from studio.components.recovery import recover_buttons, recovery_dialog
from studio.components.shell import shell
from studio.components.widgets import Checkbox
from studio.states.history import HistoryState, RunListItem
from studio.states.recovery import RecoveryState

_STATUSES = [(name, name.capitalize()) for name in ("running", "paused", "completed", "failed", "cancelled")]
_ORIGINS = [
    ("hand", "By hand or API"),
    ("fork", "Forks"),
    ("trial", "Nodes tried alone"),
    ("table", "Rows of batches"),
    ("webhook", "By webhook"),
    ("schedule", "By schedule"),
    ("mail", "By mail"),
    ("openai", "By OpenAI clients"),
    ("mcp", "By MCP"),
    ("visitor", "By visitors"),
    ("evaluation", "By evaluations and models"),
    ("authoring", "Rehearsed by models"),
]
_PERIODS = [("24h", "Last 24 hours"), ("7d", "Last 7 days"), ("30d", "Last 30 days")]


def history_page() -> rx.Component:
    advice = rx.el.p("Open a flow and press Run. Every run is listed here, however it began.")
    nothing = rx.cond(
        HistoryState.is_filtered,
        empty("search-x", "No run matches", rx.el.p("Try another word, flow, status or period.")),
        empty("list", "No runs yet", advice, rx.el.a("Go to my flows", href="/", class_name="button")),
    )
    filters = filter_bar(
        HistoryState,
        "runs",
        dropdown_filter_spec("status", "Status", "Any status", _STATUSES),
        dropdown_filter_spec("origin", "Started", "Any trigger", _ORIGINS),
        dropdown_filter_spec("since", "Period", "Any time", _PERIODS),
    )
    listed = rx.fragment(
        rx.cond(HistoryState.has_filters, filters),
        rx.cond(HistoryState.selectable, _bulk_actions()),
        rx.cond(
            HistoryState.runs,
            run_list(HistoryState.runs, _checkbox),
            rx.cond(HistoryState.error, callout(HistoryState.error), nothing),
        ),
        pager(HistoryState.has_newer, HistoryState.has_older, HistoryState.turn_page),
    )
    content = rx.el.main(
        rx.el.header(rx.el.h1("Runs")), rx.cond(HistoryState.is_loaded, listed, loading()), class_name="page close"
    )
    return shell(content, recovery_dialog(), refresh=[HistoryState.refresh])


def _checkbox(run: RunListItem) -> rx.Component:
    box = Checkbox.create(
        custom_attrs={"aria-label": f"Select run {run.id}"},
        checked=rx.Var.create(HistoryState.selected).contains(run.id),
        on_toggle=HistoryState.toggle_selected(run.id),
    )
    return rx.cond(HistoryState.selectable, rx.el.label(rx.cond(run.needs_attention, box)))


def _bulk_actions() -> rx.Component:
    count = rx.Var.create(HistoryState.selected).length()
    is_all_selected = count == HistoryState.selectable.length()
    every = Checkbox.create(
        checked=is_all_selected,
        on_toggle=HistoryState.toggle_select_all(HistoryState.selectable),
    )
    has_other_pages = (HistoryState.has_newer | HistoryState.has_older) & ~HistoryState.selects_all_matching
    widen = button("Select those on every page", variant="small quiet", on_click=HistoryState.select_all_matching)
    buttons = recover_buttons(RecoveryState.ask_about_selected, is_published=HistoryState.may_replace_selected)
    chosen = rx.cond(HistoryState.selects_all_matching, "All that match are selected", f"{count} selected")
    return rx.el.div(
        rx.el.label(every, "Select failed runs"),
        rx.cond(is_all_selected & has_other_pages, widen),
        rx.cond(count > 0, rx.fragment(rx.el.small(chosen), buttons)),
        class_name="bulk-actions of-runs",
    )
