"""The list of runs."""

import reflex as rx

from studio.components.basics import empty, loading, pager
from studio.components.lists import dropdown_filter_spec, filter_bar, run_list
from studio.components.shell import shell
from studio.states.history import HistoryState

_STATUSES = [(name, name.capitalize()) for name in ("running", "paused", "completed", "failed", "cancelled")]
_ORIGINS = [
    ("hand", "By hand or API"),
    ("fork", "Forks"),
    ("trial", "Nodes tried alone"),
    ("table", "Rows of tables"),
    ("webhook", "By webhook"),
    ("schedule", "By schedule"),
    ("mail", "By mail"),
    ("openai", "By chat API"),
    ("mcp", "By MCP"),
    ("visitor", "By visitors"),
    ("evaluation", "By evaluations"),
]
_PERIODS = [("24h", "Last 24 hours"), ("7d", "Last 7 days"), ("30d", "Last 30 days")]


def history_page() -> rx.Component:
    nothing = rx.cond(
        HistoryState.is_filtered,
        empty("search-x", "No run matches", rx.el.p("Try another word, flow or status.")),
        empty("list", "No runs yet", rx.el.p("Open a flow and press Run. Every run is listed here, however it began.")),
    )
    listed = rx.fragment(
        filter_bar(
            HistoryState,
            "runs",
            dropdown_filter_spec("status", "Status", "Any status", _STATUSES),
            dropdown_filter_spec("origin", "Started", "Any trigger", _ORIGINS),
            dropdown_filter_spec("since", "Period", "Any time", _PERIODS),
        ),
        rx.cond(HistoryState.runs, run_list(HistoryState.runs), nothing),
        pager(HistoryState.has_newer, HistoryState.has_older, HistoryState.turn_page),
    )
    content = rx.el.main(
        rx.el.header(rx.el.h1("Runs")), rx.cond(HistoryState.is_loaded, listed, loading()), class_name="page close"
    )
    return shell(content, refresh=[HistoryState.refresh])
