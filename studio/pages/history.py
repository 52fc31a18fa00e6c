import reflex as rx

from studio.components.basics import empty, loading, pager
from studio.components.lists import choice, filters, run_lines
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
    ("openai", "By chat API"),
    ("mcp", "By MCP"),
]


def history() -> rx.Component:
    is_narrowed = HistoryState.filter.values().join("") != ""  # pyright: ignore[reportAttributeAccessIssue]
    nothing = rx.cond(
        is_narrowed,
        empty("search-x", "No run matches", rx.el.p("Try another word, flow or status.")),
        empty("list", "No runs yet", rx.el.p("Open a flow and press Run. Every run is listed here, however it began.")),
    )
    listed = rx.fragment(
        filters(
            HistoryState,
            "runs",
            choice("status", "Status", HistoryState.filter["status"], "Any status", _STATUSES),
            choice("origin", "Started", HistoryState.filter["origin"], "However started", _ORIGINS),
        ),
        rx.cond(HistoryState.runs, run_lines(HistoryState.runs), nothing),
        pager(rx.Var.create(HistoryState.trail).length() > 0, HistoryState.has_more, HistoryState.turn),
        key=HistoryState.loads,
    )
    content = rx.el.main(
        rx.el.header(rx.el.h1("Runs")), rx.cond(HistoryState.loads, listed, loading()), class_name="page close"
    )
    return shell(content, pulse=[HistoryState.pulse])
