"""The page of one batch."""

import reflex as rx

from studio.components.basics import button, callout, icon, pager, status, tag
from studio.components.lists import run_list
from studio.components.shell import breadcrumb, not_found, shell
from studio.components.widgets import Canvas, Download, Popover
from studio.states.shell import ShellState
from studio.states.tables import TableState

is_ready = ~TableState.is_missing & (TableState.router.url.path.split("/")[2] == TableState.id)

_FORMATS = {"csv": "CSV", "xlsx": "Excel", "jsonl": "JSON Lines"}


def table_page() -> rx.Component:
    title_content = rx.fragment(
        breadcrumb(TableState.name, TableState.name, TableState.crumbs), rx.el.small(f"over {TableState.source}")
    )
    edit = rx.el.a(
        icon("pencil"),
        rx.el.span("Edit the flow", class_name="optional"),
        aria_label="Edit the flow",
        href=f"/flows/{TableState.flow_id}",
        class_name="button",
    )
    canvas = Canvas.create(
        graph=TableState.graph,
        port_counts=TableState.routes,
        on_open=ShellState.open_sub_flow,
        key=f"{TableState.id} {TableState.graph['within']}",
    )
    gone = rx.cond(TableState.is_missing, not_found("batch", "Check the link."))
    return shell(
        rx.cond(is_ready, rx.el.main(canvas, _rows_with_status_filter(), class_name="workspace"), gone),
        title_content=[rx.cond(is_ready, title_content)],
        tools=[rx.cond(is_ready & TableState.flow_id, edit)],
        refresh=[TableState.refresh],
    )


def _rows_with_status_filter() -> rx.Component:
    def count(found: tuple[str, int]) -> rx.Component:
        label = status(found[0], f"{found[1]} {found[0]}")
        return rx.el.button(
            label,
            on_click=TableState.apply_filter(found[0]),
            aria_pressed=TableState.status_filter == found[0],
            disabled=found[0] == "not started",
        )

    downloads = (
        Download.create(label, path=f"/api/tables/{TableState.id}/results?as={form}", class_name="quiet")
        for form, label in _FORMATS.items()
    )
    progress = rx.el.progress(value=TableState.ended, max=TableState.size)
    waiting = rx.el.a(
        icon("user-check"),
        f"Decide {TableState.waiting} in the inbox",
        href=f"/inbox?flow={TableState.flow_id}",
        class_name="button small",
    )
    header = rx.el.header(
        rx.el.label(f"{TableState.ended} of {TableState.size} rows", progress, class_name="progress"),
        rx.cond(TableState.rehearsal, tag("Rehearsal")),
        rx.el.div(rx.foreach(TableState.counts, count), class_name="chips counts"),
        rx.cond(TableState.waiting, waiting),
        rx.cond(
            TableState.is_running,
            button(icon("square"), "Stop", variant="small", on_click=TableState.stop),
            rx.cond(
                TableState.can_resume,
                button(icon("rotate-cw"), "Resume", variant="small primary", on_click=TableState.resume),
            ),
        ),
        Popover.create(rx.el.span(icon("download"), "Download"), *downloads, class_name="button small"),
    )
    pages = pager(TableState.page > 0, TableState.has_more, TableState.turn_page, "Earlier rows", "Later rows")
    notes = rx.foreach(TableState.notes, lambda note: callout(note, "warning"))
    return rx.el.section(
        header,
        rx.el.div(
            callout(TableState.held_up, "warning"), notes, run_list(TableState.rows), pages, class_name="table-rows"
        ),
        class_name="run-panel",
        aria_label="Rows",
    )
