"""The dialog that starts a run over a table."""

import reflex as rx

from engine.sheets import TABLE_BYTES
from engine.workbench.batches import scheduling
from studio.components.basics import actions, callout, icon, labelled, submit
from studio.components.widgets import FilePicker, Form, Modal
from studio.states.tables import TableLaunchState

preview = TableLaunchState.preview

_DELIMITERS = {"": "Automatic", ",": "Comma", ";": "Semicolon", "tab": "Tab", "|": "Bar", "none": "None: one column"}


def concurrency_field() -> rx.Component:
    """The field for how many rows of a table or a dataset run at once."""
    most, default = scheduling.MAX_CONCURRENCY, str(scheduling.CONCURRENCY)
    number = rx.el.input(name="concurrency", type="number", min=1, max=most, default_value=default, required=True)
    return labelled("Rows at once", number)


def table_dialog() -> rx.Component:
    pick = FilePicker.create(
        icon("upload"),
        rx.cond(preview.name, "Choose another", "Choose a file"),
        limit=TABLE_BYTES,
        on_pick=TableLaunchState.pick,
    )
    about = rx.cond(
        preview.name,
        rx.el.p(rx.el.strong(preview.name), f" · {preview.size} {rx.cond(preview.size == 1, 'row', 'rows')}"),
        rx.el.p("The flow runs once for each row of a CSV, JSON Lines or Excel file.", class_name="muted"),
    )
    delimiter = rx.el.select(
        *(rx.el.option(title, value=value) for value, title in _DELIMITERS.items()),
        value=TableLaunchState.delimiter,
        on_change=TableLaunchState.choose_delimiter,
    )
    return Modal.create(
        rx.el.div(about, pick, class_name="line"),
        rx.cond(TableLaunchState.has_delimiter, labelled("Delimiter", delimiter)),
        rx.cond(
            preview.name,
            _table_run_form(),
            rx.fragment(callout(TableLaunchState.error), rx.cond(TableLaunchState.earlier, _earlier_table_runs())),
        ),
        open=TableLaunchState.is_open,
        heading="Run over a table",
        on_close=TableLaunchState.close,
        class_name="wide",
    )


def _table_run_form() -> rx.Component:
    cells = rx.el.table(
        rx.el.thead(rx.el.tr(rx.foreach(preview.cells[0], lambda name: rx.el.th(name)))),
        rx.el.tbody(rx.foreach(preview.cells[1:], lambda row: rx.el.tr(rx.foreach(row, lambda cell: rx.el.td(cell))))),
        class_name="grid-table",
        aria_label="The first rows",
    )
    column = rx.el.select(
        rx.el.option("The whole row, as an object", value=""),
        rx.foreach(preview.columns, lambda name: rx.el.option(name, value=name)),
        name="column",
        default_value=preview.column,
    )
    lacks_model = TableLaunchState.lacks_model
    return Form.create(
        rx.foreach(preview.notes, lambda note: callout(note, "warning")),
        cells,
        rx.el.div(labelled("Input", column), concurrency_field(), class_name="two-columns"),
        callout(rx.cond(lacks_model, "No model is connected, so this can only be a rehearsal.", ""), "note"),
        callout(TableLaunchState.error),
        actions(
            submit("Rehearse", "rehearse", icon_name="drama"),
            submit("Start", "run", "primary", "play", disabled=lacks_model),
        ),
        on_send=TableLaunchState.start,
        uses_draft=True,
        key=f"{preview.name} {preview.columns}",
    )


def _earlier_table_runs() -> rx.Component:
    links = rx.foreach(TableLaunchState.earlier, lambda batch: rx.el.a(batch[1], href=f"/tables/{batch[0]}"))
    return rx.el.section(rx.el.small("Earlier"), links, class_name="choices")
